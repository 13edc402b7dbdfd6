//! Regions in places where little is allowed.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Barrier, mpsc};
use std::{fs, ptr, thread};

use probe::{Region, region};
use probe_tests::child::{run_files, wait_until};

use crate::processes::{childs_work, fork, in_child, reap};
use crate::{argument, step, steps};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "signal-storm" => signal_storm,
        "fork-in-handler" => fork_in_handler,
        "signal-in-malloc" => signal_in_malloc,
        "signals-blocked" => signals_blocked,
        "allocator" => allocator,
        "fork-under-allocator" => fork_under_allocator,
        "destructors" => destructors,
        "still-running" => still_running,
        "errno" => errno,
        "float-traps" => float_traps,
        "c-thread" => c_thread,
        "overwrite" => overwrite,
        _ => return None,
    })
}

static HANDLED: AtomicU64 = AtomicU64::new(0);

#[region]
extern "C" fn handler(_: c_int) {
    HANDLED.fetch_add(1, SeqCst);
}

fn handle_signals(handler: extern "C" fn(c_int)) {
    // SAFETY: the handler is a safe function.
    unsafe { libc::signal(libc::SIGUSR1, handler as *const () as usize) };
}

/// Sends this thread one signal after another while it does `work`.
fn while_signalled(handler: extern "C" fn(c_int), work: impl FnOnce()) {
    // SAFETY: the call takes no arguments.
    let (target, done) = (unsafe { libc::pthread_self() }, AtomicBool::new(false));
    handle_signals(handler);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                thread::sleep(std::time::Duration::from_micros(20));
                // SAFETY: the target outlives this scope.
                unsafe { libc::pthread_kill(target, libc::SIGUSR1) };
            }
        });
        work();
        done.store(true, SeqCst);
    });
}

/// Prints how many signals it handled, and how many steps it took meanwhile on plain and on cold paths.
fn signal_storm() {
    let mut taken = 0;
    while_signalled(handler, || {
        while HANDLED.load(SeqCst) < 2000 {
            drop(Region::named(format!("name{}", taken % 3000)).register().enter());
            steps(10);
            taken += 1;
        }
    });
    println!("[{}, {}]", HANDLED.load(SeqCst), taken * 10);
}

/// Most of the handlers interrupt a probe, and each child goes back into it.
fn fork_in_handler() {
    const FORKS: u64 = 20;
    static IS_CHILD: AtomicBool = AtomicBool::new(false);
    extern "C" fn forking(_: c_int) {
        if HANDLED.fetch_add(1, SeqCst) < FORKS {
            fork().map_or_else(|| IS_CHILD.store(true, SeqCst), reap);
        }
    }
    steps(1000);
    while_signalled(forking, || {
        while HANDLED.load(SeqCst) < FORKS && !IS_CHILD.load(SeqCst) {
            steps(100);
        }
        if IS_CHILD.load(SeqCst) {
            childs_work();
            std::process::exit(0);
        }
    });
}

/// The first probe is in a handler, which has most likely interrupted `malloc` under its lock.
fn signal_in_malloc() {
    while_signalled(handler, || {
        while HANDLED.load(SeqCst) == 0 {
            // SAFETY: the call takes the allocator's locks, and keeps them for a while.
            unsafe { libc::malloc_trim(0) };
        }
    });
    step();
    await_heartbeat();
}

fn await_heartbeat() {
    let name = |task: std::io::Result<fs::DirEntry>| fs::read_to_string(task?.path().join("comm"));
    wait_until(|| fs::read_dir("/proc/self/task").unwrap().flat_map(name).any(|name| name.trim() == "probe-heartbeat"));
}

/// As in many servers' workers. It looks like a handler, and is none.
fn signals_blocked() {
    handle_signals(handler);
    // SAFETY: the set is initialised before it is read.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
    }
    step();
    await_heartbeat();
}

/// Once it is `MARKED`, each allocation is a region under a lock that is not re-entrant.
struct Locking;

#[global_allocator]
static ALLOCATOR: Locking = Locking;
static MARKED: AtomicBool = AtomicBool::new(false);
static LOCKED: AtomicBool = AtomicBool::new(false);

extern "C" fn lock_allocator() {
    while LOCKED.swap(true, SeqCst) {
        thread::yield_now();
    }
}

extern "C" fn unlock_allocator() {
    LOCKED.store(false, SeqCst);
}

#[region]
fn under_lock() {}

// SAFETY: every call goes to `System` unchanged.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if MARKED.load(SeqCst) {
            lock_allocator();
            under_lock();
            unlock_allocator();
        }
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Four threads make 20,000 allocations each. The allocator stays marked through the report at exit.
fn allocator() {
    let marked = Barrier::new(4);
    let work = || {
        marked.wait();
        MARKED.store(true, SeqCst);
        (0..20_000).for_each(|number| drop(black_box(Box::new(number))));
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
}

/// A fork waits for the allocator's lock, whose holder then comes to its first probe.
fn fork_under_allocator() {
    static FORKING: AtomicBool = AtomicBool::new(false);
    extern "C" fn before_fork() {
        FORKING.store(true, SeqCst);
        lock_allocator();
    }
    // SAFETY: the hooks are safe functions.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(unlock_allocator), Some(unlock_allocator)) };
    step();
    lock_allocator();
    let holder = thread::spawn(|| {
        wait_until(|| FORKING.load(SeqCst));
        under_lock();
        unlock_allocator();
    });
    in_child(childs_work);
    holder.join().unwrap();
}

struct Local;

impl Drop for Local {
    #[region(name = "in_local")]
    fn drop(&mut self) {}
}

thread_local!(static LOCAL: Local = const { Local });

#[region]
extern "C" fn in_key(_: *mut c_void) {}

/// Ten threads with a key from before the recorder's own and one from after it. Half meet no probe until they end.
fn destructors() {
    let key = || {
        let mut key = 0;
        // SAFETY: the destructor is a safe function.
        assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(in_key)) }, 0);
        key
    };
    let keys = [key(), (step(), key()).1];
    for number in 0..10 {
        let work = move || {
            LOCAL.with(|_| {});
            // SAFETY: the keys are live, and their values are never followed.
            keys.iter().for_each(|&key| _ = unsafe { libc::pthread_setspecific(key, ptr::dangling()) });
            steps(number % 2);
        };
        thread::spawn(work).join().unwrap();
    }
    LOCAL.with(|_| {});
}

/// Exits under threads that record, make names and start others.
fn still_running() {
    let (started, starts) = mpsc::channel();
    let works: [fn(u32); 3] = [
        |_| steps(1000),
        |round| drop(Region::named(format!("name{}", round % 5000)).register().enter()),
        |_| thread::spawn(step).join().unwrap(),
    ];
    for work in works {
        let started = started.clone();
        thread::spawn(move || {
            probe::scope!("endless");
            (0..30).for_each(work);
            started.send(()).unwrap();
            (30..u32::MAX).for_each(work);
        });
    }
    starts.iter().take(works.len()).for_each(drop);
}

fn errno() {
    let check = || {
        // SAFETY: the pointer is this thread's `errno`.
        let errno = unsafe { libc::__errno_location() };
        for _ in 0..100_000 {
            // SAFETY: as above.
            unsafe {
                errno.write_volatile(libc::EDOM);
                step();
                assert_eq!(errno.read_volatile(), libc::EDOM);
            }
        }
    };
    crate::limit(libc::RLIMIT_FSIZE as _, argument(2));
    check();
    thread::spawn(check).join().unwrap();
}

#[derive(probe::Event)]
struct Weighed {
    #[event(sum)]
    kilograms: f64,
}

probe::counters! {
    static SIZES: Histogram;
}

fn float_traps() {
    unsafe extern "C" {
        safe fn feenableexcept(traps: c_int) -> c_int;
    }
    // All of them: the C library leaves out the bits that name none.
    feenableexcept(-1);
    Weighed { kilograms: 0.0 }.emit();
    SIZES.record(0);
    steps(3);
    probe::scope!("never finished");
    println!("{}", probe::snapshot().regions().len());
    std::process::exit(0);
}

fn c_thread() {
    extern "C" fn run(_: *mut c_void) -> *mut c_void {
        // SAFETY: the name ends in a zero byte.
        unsafe { libc::pthread_setname_np(libc::pthread_self(), c"from-c".as_ptr()) };
        step();
        ptr::null_mut()
    }
    // SAFETY: the thread is joined once, after it was made.
    unsafe {
        let mut thread = std::mem::zeroed();
        assert_eq!(libc::pthread_create(&mut thread, ptr::null(), run, ptr::null_mut()), 0);
        libc::pthread_join(thread, ptr::null_mut());
    }
}

/// Overwrites one in so many words of its own live file with what looks like pointers and lengths, and goes on.
fn overwrite() {
    let (one_in, mut random) = (argument::<u32>(2), fastrand::Rng::with_seed(argument(3)));
    probe::scope!("outer");
    for round in 0..3 {
        steps(20_000);
        SIZES.record(round);
        (0..100).for_each(|_| thread::spawn(step).join().unwrap());
        let file = fs::File::options().write(true).open(&run_files("probe-runs".as_ref())[0]).unwrap();
        for offset in (0..file.metadata().unwrap().len().min(1 << 20) / 8).map(|word| word * 8) {
            if random.u32(..one_in) == 0 {
                let word = [0x7fff_dead_b000, 8, u64::MAX, random.u64(..)][random.usize(..4)];
                file.write_all_at(&word.to_le_bytes(), offset).unwrap();
            }
        }
        probe::pause();
        probe::resume();
        black_box((probe::snapshot(), probe::stack(), SIZES.get()));
    }
    probe::reset();
    steps(20_000);
    println!("survived");
}
