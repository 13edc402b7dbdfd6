//! Short and long regions for a budget. It prints its own measurements.

use std::hint::black_box;

use probe::region;
use probe_tests::scenario::linger;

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

/// Time off the core mostly falls in untimed calls, and goes to the caller. So an estimate is nearer to this.
fn cpu_ns() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call fills in the struct.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

#[region]
fn all() {
    assert_eq!((0..200_000).map(wrapper).sum::<u64>(), 199_999 * 200_000);
    assert_eq!(fibonacci(24), 46_368);
    (0..100).for_each(|_| long());
    let start = cpu_ns();
    black_box((0..100_000).map(periodic).max());
    println!(r#"{{"periodic": {}}}"#, cpu_ns() - start);
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("reset") => {
            all();
            probe::reset();
            (0..10).for_each(|value| _ = wrapper(value));
        }
        Some("tiny") => {
            probe::scope!("loop");
            (0..2_000_000).for_each(|value| _ = tiny(value));
        }
        _ => all(),
    }
}
