//! Work under a parent from another thread, task or process.

use std::pin::pin;
use std::sync::{Barrier, mpsc};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{env, mem, thread};

use probe::{Parent, region};

fn sleep(milliseconds: u64) {
    thread::sleep(Duration::from_millis(milliseconds));
}

fn on_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

fn under(parent: Parent, work: impl FnOnce()) {
    let _inside = parent.adopt();
    work();
}

#[region]
fn leaf() {}

#[region]
fn work() {
    sleep(30);
    leaf();
}

#[region]
fn solve() {
    let parent = probe::parent();
    thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| under(parent, work)))));
}

#[region]
fn owner() -> Parent {
    probe::parent()
}

#[region]
fn other_owner() -> Parent {
    probe::parent()
}

/// Takes another job in its middle, as a pool's thread does while it waits.
#[region]
fn job(stolen: Option<Parent>) {
    match stolen {
        Some(parent) => under(parent, || job(None)),
        None => sleep(60),
    }
    leaf();
}

/// Half of each level runs on another thread, and half on this one.
#[region]
fn divide(depth: u32) {
    let parent = probe::parent();
    match depth {
        0 => sleep(2),
        _ => {
            on_thread(|| under(parent, || divide(depth - 1)));
            under(parent, || divide(depth - 1));
        }
    }
}

#[region]
fn relay() -> Parent {
    probe::parent()
}

#[region]
async fn serve() {
    struct Closes;
    impl Drop for Closes {
        fn drop(&mut self) {
            leaf();
        }
    }
    let _connection = Closes;
    std::future::poll_fn(|_| {
        leaf();
        Poll::<()>::Pending
    })
    .await;
}

#[region]
fn executor(parent: Parent) {
    let mut task = pin!(parent.around(serve()));
    for _ in 0..2 {
        assert!(task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        work();
    }
}

fn stale() {
    let (of_ended_thread, of_none) = (on_thread(owner), probe::parent());
    probe::reset();
    under(of_ended_thread, leaf);
    job(Some(of_none));
    // A guard that is leaked ends with the call around it, or with its thread.
    on_thread(|| mem::forget(of_ended_thread.adopt()));
    {
        probe::scope!("leaks");
        mem::forget(of_ended_thread.adopt());
    }
    work();
}

fn fork() {
    let parent = owner();
    let inherited = parent.adopt();
    // SAFETY: there is one thread of the program's, and the child leaves by `exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        under(parent, work);
        drop(inherited);
        std::process::exit(0);
    }
    // SAFETY: the status may be null.
    assert_eq!(unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) }, child);
}

#[region]
fn thief(parent: Parent, ready: mpsc::Sender<()>) {
    under(parent, || {
        work();
        probe::scope!("stuck");
        ready.send(()).unwrap();
        Barrier::new(2).wait();
    });
}

fn main() {
    match &*env::args().nth(1).unwrap() {
        "threads" => solve(),
        "stolen" => {
            let (own, stolen) = (owner(), other_owner());
            on_thread(|| under(own, || job(Some(stolen))));
        }
        "divide" => divide(5),
        "relay" => _ = (0..1000).fold(Parent::default(), |parent, _| on_thread(|| (parent.adopt(), relay()).1)),
        "task" => executor(owner()),
        "stale" => stale(),
        "fork" => fork(),
        "hang" => {
            let (parent, (sender, ready)) = (owner(), mpsc::channel());
            thread::spawn(move || thief(parent, sender));
            ready.recv().unwrap();
        }
        other => panic!("there is no scenario `{other}`"),
    }
}
