//! Regions whose right figures are known. The argument picks a scenario; some print their own measurements.
//!
//! A measurement is a pair: the time just inside a region and just outside it. The region's own lies between, however
//! long the program was off its core.

use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use probe::{Region, region};
use probe_tests::scenario::timed;
use serde_json::json;

fn main() {
    match std::env::args().nth(1).as_deref().unwrap_or("switches") {
        "switches" => switches::all(),
        "footprint" => footprint(),
        "spin" => spin::all(),
        "recursion" => recursion::all(),
        "futures" => futures::all(),
        "misuse" => misuse::all(),
        "fiber" => misuse::fiber_switch(),
        "named" => named(),
        "exit" => leave(),
        other => panic!("no scenario is named {other}"),
    }
}

/// Returns the time that it really took, which noise may make much longer.
fn spin_for(micros: u64) -> u64 {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(micros) {}
    start.elapsed().as_nanos() as u64
}

mod switches {
    use probe::region;

    #[region]
    fn coarse() {}

    #[region(level = 1, category = "task")]
    fn medium() {}

    #[region(level = 2, category = "internal")]
    fn fine() {}

    #[region(level = 255)]
    fn finest() {}

    pub fn all() {
        coarse();
        medium();
        fine();
        finest();
        println!("done");
    }
}

fn footprint() {
    let count = |directory| std::fs::read_dir(directory).unwrap().count();
    let before = count("/proc/self/fd");
    switches::all();
    let _guard = Region::named("by hand").register().enter();
    println!("{} threads, {} new descriptors", count("/proc/self/task"), count("/proc/self/fd") - before);
}

#[region]
mod spin {
    use super::{json, spin_for, timed};

    fn long() -> u64 {
        spin_for(200_000)
    }

    fn varied(micros: u64) -> u64 {
        spin_for(micros)
    }

    pub fn all() {
        let long = timed(long);
        let varied: Vec<_> = (0..200).map(|call| timed(|| varied(500 + 10 * call))).collect();
        println!("{}", json!({ "long": long, "varied": varied }));
    }
}

#[region]
mod recursion {
    use super::{json, spin_for, timed};

    /// The stack goes a, b, a, c, b: no node of a plain tree holds both calls of `b`.
    fn a(again: bool, own: &mut [u64; 3]) {
        own[0] += spin_for(20_000);
        if again { b(true, own) } else { c(own) }
    }

    fn b(again: bool, own: &mut [u64; 3]) {
        own[1] += spin_for(30_000);
        if again {
            a(false, own);
        }
    }

    fn c(own: &mut [u64; 3]) {
        own[2] += spin_for(50_000);
        b(false, own);
    }

    pub fn all() {
        let mut own = [0; 3];
        let ((), outside) = timed(|| a(true, &mut own));
        let unaccounted = outside - own.iter().sum::<u64>();
        println!("{}", json!(own.map(|inside| [inside, inside + unaccounted])));
    }
}

fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

async fn yield_once() {
    let mut polled = false;
    std::future::poll_fn(|_| if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

mod futures {
    use super::*;

    #[region]
    async fn busy_twice(busy: &mut u64) {
        *busy += spin_for(30_000);
        yield_once().await;
        *busy += spin_for(30_000);
    }

    #[region]
    async fn outer() {
        inner().await;
    }

    #[region]
    async fn inner() {
        yield_once().await;
    }

    #[region]
    async fn panicking() {
        yield_once().await;
        std::panic::resume_unwind(Box::new(()));
    }

    #[region]
    fn between_polls() {
        spin_for(80_000);
    }

    pub fn all() {
        // First, so that the recorder's start is not in the time of a poll.
        assert!(!poll(pin!(outer())));
        let mut busy = 0;
        let mut future = Box::pin(busy_twice(&mut busy));
        let ((), first) = timed(|| assert!(!poll(future.as_mut())));
        between_polls();
        let last_poll = move || timed(|| assert!(poll(future.as_mut())));
        let ((), second) = std::thread::scope(|threads| threads.spawn(last_poll).join().unwrap());
        drop(outer());
        let mut future = Box::pin(panicking());
        assert!(!poll(future.as_mut()));
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| poll(future.as_mut()))).is_err());
        println!("{}", json!([busy, first + second]));
    }
}

mod misuse {
    use super::*;

    fn guard(name: &str) -> probe::Guard {
        Region::named(name).register().enter()
    }

    #[region]
    fn leaks() {
        std::mem::forget(guard("leaked"));
    }

    #[region]
    fn consumes(moved: probe::Guard) -> u64 {
        drop(moved);
        spin_for(40_000)
    }

    #[region]
    async fn holds() {
        probe::scope!("held");
        yield_once().await;
    }

    #[region]
    fn afterwards() {}

    /// What a library of fibers does to a stack with a guard on it.
    struct Fiber(#[allow(dead_code, reason = "it is only dropped")] probe::Guard);

    // SAFETY: a guard holds only a number. The recorder has to cope with this.
    unsafe impl Send for Fiber {}

    #[region]
    fn resumes(fiber: Fiber) {
        drop(fiber);
        afterwards();
    }

    #[region]
    pub fn fiber_switch() {
        let fiber = Fiber(guard("moved"));
        std::thread::spawn(|| resumes(fiber)).join().unwrap();
    }

    pub fn all() {
        leaks();
        let (first, second) = (guard("first"), guard("second"));
        drop(first);
        drop(second);
        let moved = guard("moved");
        let consumed = timed(|| consumes(moved));
        let mut future = pin!(holds());
        assert!(!poll(future.as_mut()));
        afterwards();
        assert!(poll(future));
        afterwards();
        println!("{}", json!(consumed));
    }
}

fn named() {
    let handle = Region::named(String::from("kernel 7")).level(2).category(String::from("task")).register();
    assert_eq!(handle, Region::named("kernel 7").register());
    assert_ne!(handle, Region::named("kernel 8").register());
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| (0..1000).for_each(|_| drop(black_box(handle).enter())));
        }
    });
    // More than the short records of a trace have ids for.
    (0..70_000).for_each(|number| drop(Region::named(format!("step {number}")).level(3).register().enter()));
    for entry in probe::catalog().iter().filter(|entry| entry.path.starts_with("kernel") || entry.level == 255) {
        println!("{} at level {} in {}", entry.path, entry.level, entry.category);
    }
}

#[region]
fn leave() {
    probe::scope!("leaving");
    println!("{}", spin_for(20_000));
    std::process::exit(3);
}
