//! Runs on clocks of its own, for `PROBE_CLOCK=monotonic`. The linker prefers these functions to the C library's.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Barrier, LazyLock};

use probe::{Region, region};

const SECOND: u64 = 1_000_000_000;
const WORKS: u8 = 0;
const REFUSED: u8 = 1;
const COARSE: u8 = 2;

static NOW_NS: AtomicU64 = AtomicU64::new(1_700_000_000 * SECOND);
static SLEPT_NS: AtomicU64 = AtomicU64::new(0);
static CPU_CLOCK: AtomicU8 = AtomicU8::new(WORKS);
/// The heartbeat sleeps until the main thread has met it here twice.
static HEARTBEAT: LazyLock<Barrier> = LazyLock::new(|| Barrier::new(2));

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: libc::clockid_t, time: &mut MaybeUninit<libc::timespec>) -> libc::c_int {
    let now = NOW_NS.fetch_add(50, Relaxed);
    let now = match (clock, CPU_CLOCK.load(Relaxed)) {
        (libc::CLOCK_MONOTONIC | libc::CLOCK_REALTIME, _) => now,
        (_, WORKS) => now - SLEPT_NS.load(Relaxed),
        (_, COARSE) => now / 10_000_000 * 10_000_000,
        _ => return -1,
    };
    time.write(libc::timespec { tv_sec: (now / SECOND) as _, tv_nsec: (now % SECOND) as _ });
    0
}

#[unsafe(no_mangle)]
extern "C" fn nanosleep(_: *const libc::timespec, _: *mut libc::timespec) -> libc::c_int {
    HEARTBEAT.wait();
    HEARTBEAT.wait();
    0
}

#[region]
fn compute(seconds: u64) {
    NOW_NS.fetch_add(seconds * SECOND, Relaxed);
}

#[region]
fn rest(seconds: u64) {
    SLEPT_NS.fetch_add(seconds * SECOND, Relaxed);
    NOW_NS.fetch_add(seconds * SECOND, Relaxed);
}

/// A heartbeat every two minutes. Of those, the first half of the week works for 30 s, and the second for 90 s.
fn week() {
    let others: Vec<_> = (0..200).map(|number| Region::named(format!("other {number}")).register()).collect();
    for round in 0..7 * 24 * 30 {
        HEARTBEAT.wait();
        let working = if round < 7 * 12 * 30 { 30 } else { 90 };
        compute(working);
        rest(120 - working);
        others.iter().skip(round % 20).step_by(20).for_each(|region| drop(region.enter()));
        HEARTBEAT.wait();
    }
}

fn main() {
    match &*std::env::args().nth(1).unwrap() {
        "week" => return week(),
        "refused" => CPU_CLOCK.store(REFUSED, Relaxed),
        "coarse" => CPU_CLOCK.store(COARSE, Relaxed),
        "refused-later" => {
            compute(1);
            CPU_CLOCK.store(REFUSED, Relaxed);
        }
        other => panic!("there is no scenario `{other}`"),
    }
    rest(2);
}
