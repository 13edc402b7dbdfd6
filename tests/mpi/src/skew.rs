//! Gives this process wrong clocks, as another machine would have, by taking the place of the C library's function.

use std::sync::OnceLock;

const SECOND: i64 = 1_000_000_000;
/// For each rank, the offset in seconds and the drift in hundredths.
const SKEWS: [(i64, i64); 4] = [(2, 0), (0, -2), (3, 1), (1, 2)];

/// The true monotonic time at which the drift began, the offset and the drift.
static SKEW: OnceLock<(i64, i64, i64)> = OnceLock::new();

pub fn start(rank: usize) {
    let (seconds, drift) = SKEWS[rank % SKEWS.len()];
    SKEW.get_or_init(|| (true_ns(libc::CLOCK_MONOTONIC), seconds * SECOND, drift));
}

fn true_ns(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    unsafe { libc::syscall(libc::SYS_clock_gettime, clock, &raw mut time) };
    time.tv_sec * SECOND + time.tv_nsec
}

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: libc::clockid_t, time: &mut libc::timespec) -> libc::c_int {
    let error =
        |&(since, offset, drift): &(i64, i64, i64)| offset + (true_ns(libc::CLOCK_MONOTONIC) - since) * drift / 100;
    let nanos = SKEW.get().map_or(0, error) + true_ns(clock);
    (time.tv_sec, time.tv_nsec) = (nanos / SECOND, nanos % SECOND);
    0
}
