//! Short and long regions for a budget. It prints its own measurements.

use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use probe::{Region, region};
use probe_tests::scenario::{linger, timed};

#[region]
fn tiny(value: u64) -> u64 {
    black_box(value)
}

#[region]
fn wrapper(value: u64) -> u64 {
    tiny(value) + tiny(value)
}

#[region]
fn fibonacci(n: u64) -> u64 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[region]
fn descend(depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box(descend(depth - 1)) + 1 }
}

#[region]
fn long() {
    linger(2);
}

fn work(rounds: u64) -> u64 {
    (0..rounds).fold(0, |sum, round| black_box(sum ^ round))
}

/// Every eighth call does all the work, so a fixed gap could see only those calls or none.
#[region]
fn periodic(call: u64) -> u64 {
    work(if call.is_multiple_of(8) { 800 } else { 0 })
}

#[region]
fn all() {
    assert_eq!((0..200_000).map(wrapper).sum::<u64>(), 199_999 * 200_000);
    assert_eq!(fibonacci(24), 46_368);
    (0..100).for_each(|_| long());
    (0..100_000).for_each(|call| _ = periodic(call));
}

#[region]
async fn thrice() {
    let mut left = 2;
    std::future::poll_fn(|_| {
        black_box(work(200) + tiny(left));
        left = left.wrapping_sub(1);
        if left == u64::MAX { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[region]
async fn once() {}

fn poll(future: Pin<&mut impl Future>) {
    _ = future.poll(&mut Context::from_waker(Waker::noop()));
}

/// Of every ten futures, one is dropped after two polls.
#[region]
fn futures() {
    for call in 0..50_000 {
        poll(pin!(once()));
        let mut future = pin!(thrice());
        (0..2).for_each(|_| poll(future.as_mut()));
        if call % 10 != 0 {
            poll(future);
        }
    }
}

fn begin(_: u32) -> Pin<Box<impl Future>> {
    let mut future = Box::pin(thrice());
    poll(future.as_mut());
    future
}

/// Futures that begin here and end on another thread, after a pause has begun.
fn moved_futures() {
    let mut begun: Vec<_> = (0..20_000).map(begin).collect();
    std::thread::spawn(move || {
        begun.iter_mut().for_each(|future| poll(future.as_mut()));
        probe::pause();
        begun.iter_mut().for_each(|future| poll(future.as_mut()));
    })
    .join()
    .unwrap();
}

/// Prints their time, which only the outermost calls can tell.
fn descents() {
    let start = Instant::now();
    (0..50).for_each(|_| assert_eq!(descend(3999), 3999));
    println!("{}", start.elapsed().as_nanos());
}

/// Futures that are under way when the figures start afresh.
fn outlasting_futures(restart: fn()) {
    long();
    linger(100);
    let mut begun: Vec<_> = (0..20_000).map(begin).collect();
    restart();
    (0..2).for_each(|_| begun.iter_mut().for_each(|future| poll(future.as_mut())));
}

/// Returns in the child alone.
fn fork() {
    // SAFETY: the program has one thread of its own, and the parent only waits and exits.
    unsafe {
        if libc::fork() != 0 {
            let mut status = -1;
            libc::wait(&mut status);
            std::process::exit(i32::from(status != 0));
        }
    }
}

#[region]
fn resetting(resets: bool) {
    tiny(0);
    if resets {
        probe::reset();
        black_box(work(2000));
    }
}

/// Resets inside a call so often that one of them was to stand for others. Prints each one's total, and its own time.
fn reset_inside_calls() {
    let times = (0..100).map(|_| {
        (0..600).for_each(|_| resetting(false));
        let ((), own) = timed(|| resetting(true));
        let snapshot = probe::snapshot();
        let row = snapshot.regions().iter().find(|row| row.path.ends_with("resetting")).unwrap();
        assert_eq!(row.calls, 1);
        [row.total_ns, own]
    });
    println!("{:?}", Vec::from_iter(times));
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("reset") => {
            all();
            probe::reset();
            (0..10).for_each(|value| _ = wrapper(value));
        }
        Some("namesakes") => {
            probe::scope!("loop");
            let [busy, rare] = ["a::cache::get", "b::cache::get"].map(|name| Region::named(name).register());
            drop(rare.enter());
            (0..2_000_000).for_each(|_| drop(busy.enter()));
        }
        Some("descend") => descents(),
        Some("reset-futures") => outlasting_futures(probe::reset),
        Some("fork-futures") => outlasting_futures(fork),
        Some("reset-inside") => reset_inside_calls(),
        Some("futures") => futures(),
        Some("moved-futures") => moved_futures(),
        Some("tiny") => {
            probe::scope!("loop");
            (0..2_000_000).for_each(|value| _ = tiny(value));
        }
        _ => all(),
    }
}
