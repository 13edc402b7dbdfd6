//! Runs that a report can easily get wrong. The argument picks one.

use std::hint::black_box;
use std::sync::mpsc;
use std::{env, process, thread};

use probe::{Event, region};

fn main() {
    match env::args().nth(1).as_deref() {
        Some("recursion") => recursion(),
        Some("long") => long(),
        Some("threads") => threads(),
        other => panic!("no scenario is named {other:?}"),
    }
}

#[region]
fn fib(n: u32) -> u32 {
    if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
}

#[region]
fn even(n: u32) -> bool {
    n == 0 || odd(n - 1)
}

#[region]
fn odd(n: u32) -> bool {
    leaf();
    n != 0 && even(n - 1)
}

#[region]
fn leaf() {}

/// Each calls the other, but never while that is open.
#[region]
fn read(is_outer: bool) {
    is_outer.then(|| write(false));
}

#[region]
fn write(is_outer: bool) {
    is_outer.then(|| read(false));
}

#[derive(Event)]
struct Nested;

fn nest(depth: u32) {
    let _interval = Nested.begin();
    (depth > 0).then(|| nest(depth - 1));
}

fn recursion() {
    nest(20);
    black_box((fib(10), even(100)));
    read(true);
    write(true);
}

#[derive(Event)]
struct Upload;

#[region]
fn step() {
    (0..5000).for_each(|_| leaf());
}

/// Fills many chunks, on a thread that ends and then on one that does not. Each chunk ends inside a `step`.
fn long() {
    let steps = || (0..60).for_each(|_| step());
    let upload = Upload.begin_detached();
    // Enough for the chunk with that beginning to be written before the limit.
    (0..4).for_each(|_| step());
    let worker = move || {
        steps();
        drop(upload);
    };
    thread::Builder::new().name("worker".into()).spawn(worker).unwrap().join().unwrap();
    steps();
}

/// The threads reach their first probes in the reverse order of their creation. All are killed: three in a region, and
/// the main thread outside any.
fn threads() {
    let (arrived, arrivals) = mpsc::channel();
    let spawn = |number| {
        let ((start, turn), arrived) = (mpsc::channel(), arrived.clone());
        let work = move || {
            turn.recv().unwrap();
            probe::scope!("stuck");
            arrived.send(()).unwrap();
            loop {
                thread::park();
            }
        };
        thread::Builder::new().name(format!("worker-{number}")).spawn(work).unwrap();
        start
    };
    for start in [0, 1, 2].map(spawn).iter().rev() {
        start.send(()).unwrap();
        arrivals.recv().unwrap();
    }
    leaf();
    process::abort();
}
