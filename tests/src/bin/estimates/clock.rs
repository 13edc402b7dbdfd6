//! Takes the place of the system's clocks, for a run with `PROBE_CLOCK=monotonic`.
//!
//! Time passes only when the main thread spends some or reads the clock. The recorder's random gaps are seeded from
//! the clock, so a run gives the same figures on any machine and under any load.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const READING_NS: u64 = 50;
const SECOND: u64 = 1_000_000_000;

static NOW_NS: AtomicU64 = AtomicU64::new(1_700_000_000 * SECOND);

thread_local! {
    /// Zero on the recorder's own thread, which wakes by the real time.
    static COST_OF_READING: Cell<u64> = const { Cell::new(0) };
}

/// To be called on the main thread before the first probe.
pub fn start() {
    COST_OF_READING.set(READING_NS);
}

/// Lets time pass, and returns how much.
pub fn spend(nanos: u64) -> u64 {
    NOW_NS.fetch_add(nanos, Relaxed);
    nanos
}

/// The linker prefers it to the C library's.
#[unsafe(no_mangle)]
extern "C" fn clock_gettime(_: libc::clockid_t, time: &mut std::mem::MaybeUninit<libc::timespec>) -> libc::c_int {
    let now = NOW_NS.fetch_add(COST_OF_READING.get(), Relaxed);
    time.write(libc::timespec { tv_sec: (now / SECOND) as _, tv_nsec: (now % SECOND) as _ });
    0
}
