//! What the process and its threads have used of the machine.

use std::mem;

use super::{checked, flavour};

/// A thread's CPU clock, which other threads of the process may read too.
pub type CpuClock = libc::clockid_t;

/// That of whichever thread reads it.
pub const OWN_CPU_CLOCK: CpuClock = libc::CLOCK_THREAD_CPUTIME_ID;

/// A system call. `None` if the system refuses it, or the thread has gone.
pub fn cpu_ns(clock: CpuClock) -> Option<u64> {
    // SAFETY: zeros are a valid `timespec`, which the call fills in.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        checked(|| libc::clock_gettime(clock, &mut time)).ok().map(|_| time)
    }?;
    Some((time.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec as u64))
}

pub(super) fn resources(whose: libc::c_int) -> Option<libc::rusage> {
    // SAFETY: zeros are a valid `rusage`, which the call fills in.
    unsafe {
        let mut used = mem::zeroed();
        checked(|| libc::getrusage(whose, &mut used)).ok().map(|_| used)
    }
}

/// The process's CPU time in nanoseconds, and its peak resident memory in bytes. On Linux that peak starts at what the
/// process that started it had.
pub fn process_usage() -> Option<(u64, u64)> {
    let used = resources(libc::RUSAGE_SELF)?;
    let nanos = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
    Some((nanos(used.ru_utime) + nanos(used.ru_stime), used.ru_maxrss as u64 * flavour::RSS_UNIT_BYTES))
}
