//! Makes calls for `tests/forward.rs` and `tools/nsys.sh` to find in other profilers. Its argument names a scenario.

use std::pin::pin;
use std::sync::mpsc::channel;
use std::task::{Context, Poll, Waker};
use std::thread;

use probe::{Guard, Region, region};
use probe_tests::scenario::{linger, timed};

#[derive(probe::Event)]
struct Tick;

#[derive(probe::Event)]
#[event(outcome = Went)]
struct Nested;

#[derive(probe::Outcome)]
enum Went {
    Well,
}

#[derive(probe::Event)]
struct Apart;

fn enter(name: &str) -> Guard {
    Region::named(name).register().enter()
}

fn call(name: &str) {
    drop(enter(name));
}

#[region]
fn step(times: u32) {
    (0..times).for_each(|_| call("leaf"));
}

#[region(name = "recurse")]
fn recurse(depth: u32, milliseconds: u64) {
    if depth > 1 {
        recurse(depth - 1, milliseconds);
    } else {
        linger(milliseconds);
    }
}

#[region(name = "task")]
async fn task(mut pending: u32) {
    std::future::poll_fn(|_| {
        pending.checked_sub(1).map_or(Poll::Ready(()), |left| {
            pending = left;
            Poll::Pending
        })
    })
    .await;
}

fn poll(future: impl Future, times: u32) {
    let mut future = pin!(future);
    (0..times).for_each(|_| drop(future.as_mut().poll(&mut Context::from_waker(Waker::noop()))));
}

fn tour() {
    let _main = enter("main");
    step(2);
    let nested = Nested.begin();
    Tick.emit();
    nested.end(Went::Well);
    drop(Region::named("carrier").register().enter_with(Tick));
    poll(task(1), 2);
    call("zero\0byte größe");
    let apart = [Apart.begin_detached(), Apart.begin_detached()];
    let worker = thread::spawn(move || {
        step(1);
        apart.into_iter().rev().for_each(drop);
    });
    worker.join().unwrap();
}

fn misuses() {
    let _ = std::panic::catch_unwind(|| {
        let _guards = (enter("unwound"), Nested.begin());
        std::panic::resume_unwind(Box::new(()));
    });
    let (early, late) = (enter("early"), enter("late"));
    drop(early);
    drop(late);
    #[region(name = "taker")]
    fn take(moved: Guard) {
        drop(moved);
        call("after");
    }
    take(enter("moved"));
    poll(task(5), 1);
    thread::spawn(|| std::mem::forget(enter("leaked"))).join().unwrap();
}

fn controls() {
    let before = enter("before");
    probe::pause();
    call("hidden");
    Tick.emit();
    drop(Apart.begin_detached());
    drop(before);
    let outlasting = enter("outlasting");
    probe::resume();
    call("inside");
    probe::set_level(-1);
    let unrecorded = enter("unrecorded");
    drop(outlasting);
    probe::set_level(0);
    drop(unrecorded);
    call("last");
}

fn reset() {
    let _open = enter("open");
    (0..5).for_each(|_| call("leaf"));
    probe::reset();
    (0..3).for_each(|_| call("leaf"));
}

fn finish() {
    let ((entered, has_entered), (finished, has_finished)) = (channel(), channel());
    let _open = (enter("outer"), enter("inner"), Apart.begin_detached());
    let worker = thread::spawn(move || {
        let _open = (enter("worker"), enter("waiting"));
        entered.send(()).unwrap();
        has_finished.recv().unwrap()
    });
    has_entered.recv().unwrap();
    probe::finish();
    call("too late");
    finished.send(()).unwrap();
    worker.join().unwrap();
}

fn exit() {
    let _open = (enter("outer"), enter("inner"), Apart.begin_detached());
    std::process::exit(0);
}

fn fork() {
    let open = (enter("parent"), Apart.begin_detached());
    // SAFETY: the program has one thread, and the status may be null.
    unsafe {
        if libc::fork() == 0 {
            call("child");
            drop(open);
            libc::exit(0);
        }
        libc::wait(std::ptr::null_mut());
    }
}

/// Prints the nanoseconds around one call, during which the stand-in calls marked code and takes its time.
fn call_back() {
    extern "C" fn slowly() {
        call("called back");
        linger(20);
    }
    // SAFETY: the stand-in is preloaded, and its function has this type.
    let set: extern "C" fn(extern "C" fn()) =
        unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"stand_in_call_back".as_ptr())) };
    set(slowly);
    let before = std::fs::create_dir(".").unwrap_err().raw_os_error();
    let ((), nanos) = timed(|| call("quick"));
    assert_eq!(std::io::Error::last_os_error().raw_os_error(), before);
    println!("{nanos}");
}

/// Prints the names of the ROCTX libraries that are loaded after a call.
fn libraries() {
    call("leaf");
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let names = maps.lines().filter_map(|line| line.rsplit('/').next()).filter(|name| name.contains("roctx"));
    println!("{:?}", Vec::from_iter(std::collections::BTreeSet::from_iter(names)));
}

/// The first probe is in a signal handler. Prints whether a back end was loaded there.
fn first_in_handler() {
    #[region]
    extern "C" fn handler(_: i32) {}
    // SAFETY: the handler is a safe function.
    unsafe {
        libc::signal(libc::SIGUSR1, handler as *const () as usize);
        libc::raise(libc::SIGUSR1);
    }
    println!("{}", std::fs::read_to_string("/proc/self/maps").unwrap().contains("roctx"));
    call("afterwards");
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "tour" => tour(),
        "misuses" => misuses(),
        "controls" => controls(),
        "reset" => reset(),
        "finish" => finish(),
        "exit" => exit(),
        "fork" => fork(),
        "call-back" => call_back(),
        "first-in-handler" => first_in_handler(),
        "libraries" => libraries(),
        "libraries-after-dlopen" => {
            // SAFETY: the name ends in a zero byte, and the stand-in has no constructors.
            assert!(
                !unsafe { libc::dlopen(c"libroctx64.so.4".as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) }.is_null()
            );
            libraries();
        }
        "refused" => call("refused"),
        "recursion" => recurse(11, 0),
        "long-then-recursion" => {
            recurse(1, 20);
            println!("{}", probe::snapshot().regions()[0].total_ns);
            recurse(11, 0);
        }
        "threads" => (0..300).for_each(|_| thread::spawn(|| step(3)).join().unwrap()),
        "many" => {
            step(25);
            (0..12).for_each(|_| Nested.begin().end(Went::Well));
            (0..12).for_each(|_| Tick.emit());
            poll(task(13), 14);
        }
        "hot" => {
            let hot = Region::named("hot").register();
            (0..20_000).for_each(|_| drop(hot.enter()));
        }
        "many-intervals" => drop((0..17_000).map(|_| Apart.begin_detached()).collect::<Vec<_>>()),
        other => panic!("no such scenario: {other}"),
    }
}
