//! A program to look at while it runs. It prints `ready` once it is where its argument says, and ends with its input.

use std::hint::black_box;
use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::{env, thread};

use probe::region;

const DEPTH: u32 = 100_000;

#[region]
fn main() {
    match env::args().nth(1).as_deref() {
        Some("deadlock") => deadlock(),
        Some("deep") => deep(),
        Some("busy") => busy(),
        Some("serve") => serve(),
        Some("in-and-out") => in_and_out(),
        Some("fork") => fork(),
        Some("fork-later") => fork_later(),
        other => panic!("no such scenario: {other:?}"),
    }
}

fn hang() {
    println!("ready");
    io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

/// Returns once the thread has called [`stay`].
fn start(name: &str, work: fn(&Sender<()>)) {
    let (arrived, arrival) = mpsc::channel();
    thread::Builder::new().name(name.into()).stack_size(256 << 20).spawn(move || work(&arrived)).unwrap();
    arrival.recv().unwrap();
}

fn stay(arrived: &Sender<()>) {
    arrived.send(()).unwrap();
    loop {
        thread::park();
    }
}

/// Rank 3 waits for a message, and the others for rank 3.
fn deadlock() {
    thread::Builder::new().name("loader".into()).spawn(coarse).unwrap().join().unwrap();
    start("logger", |arrived| {
        coarse();
        stay(arrived);
    });
    (0..2).for_each(|_| start("worker", wait_for_work));
    probe::scope!("exchange");
    if env::var("PMI_RANK").is_ok_and(|rank| rank == "3") { receive() } else { barrier() }
}

#[region]
fn wait_for_work(arrived: &Sender<()>) {
    stay(arrived);
}

#[region]
fn receive() {
    hang();
}

#[region]
fn barrier() {
    hang();
}

fn deep() {
    start("cycle", |arrived| ping(DEPTH, arrived));
    start("irregular", |arrived| irregular(DEPTH, arrived));
    hang();
}

#[region]
fn ping(depth: u32, arrived: &Sender<()>) {
    pong(depth - 1, arrived);
}

#[region]
fn pong(depth: u32, arrived: &Sender<()>) {
    if depth == 1 { stay(arrived) } else { ping(depth - 1, arrived) }
}

/// The parity of the bits gives a sequence in which nothing comes three times running.
fn irregular(depth: u32, arrived: &Sender<()>) {
    let _call = probe::Region::named(["left", "right"][depth.count_ones() as usize % 2]).register().enter();
    if depth == 1 { stay(arrived) } else { irregular(depth - 1, arrived) }
}

/// Prints its own count of the calls of [`round`].
fn busy() {
    let stop = AtomicBool::new(false);
    let rounds = thread::scope(|scope| {
        round();
        let worker =
            scope.spawn(|| (0u64..).take_while(|_| !stop.load(Relaxed)).map(|_| round()).fold(1u64, |n, ()| n + 1));
        hang();
        stop.store(true, Relaxed);
        worker.join().unwrap()
    });
    println!("{rounds}");
}

#[region]
fn round() {
    coarse();
    (0..3).for_each(|_| fine());
}

#[region]
fn coarse() {
    black_box((0..black_box(2000u64)).sum::<u64>());
}

#[region(level = 2)]
fn fine() {
    black_box((0..black_box(200u64)).sum::<u64>());
}

/// One round for each line of input.
fn serve() {
    println!("ready");
    for _ in io::stdin().lines() {
        round();
        println!("done");
    }
}

#[derive(probe::Event)]
struct Held;

/// The lines of input begin and end a call with an interval inside, in turn. After each, a second thread makes a call.
fn in_and_out() {
    let (region, mut call) = (probe::Region::named("held").register(), None);
    let (next, turns) = mpsc::channel();
    thread::spawn(|| {
        for word in turns {
            coarse();
            println!("{word}");
        }
    });
    next.send("ready").unwrap();
    for _ in io::stdin().lines() {
        // A tuple drops its first part first.
        call = call.is_none().then(|| region.enter()).map(|guard| (Held.begin(), guard));
        next.send("done").unwrap();
    }
}

/// Forks at the first line of input.
fn fork_later() {
    println!("ready");
    io::stdin().read_line(&mut String::new()).unwrap();
    fork();
}

/// The child serves, and the parent waits for it.
fn fork() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn wait(status: *mut i32) -> i32;
    }
    // SAFETY: the program has no other thread of its own, and `wait` takes a null pointer.
    if unsafe { fork() != 0 && wait(std::ptr::null_mut()) > 0 } {
        return;
    }
    probe::scope!("child");
    serve();
}
