//! The one line that a process says when the system fails its recorder, and memory set aside for the report.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys;
use crate::text::warn;

/// What a report allocates whatever its size, with the steps in which allocators grow.
const BASE_BYTES: usize = 2 << 20;
/// What it allocates at most for each published byte.
const BYTES_PER_BYTE: usize = 12;

static TOLD: AtomicBool = AtomicBool::new(false);

/// One fault tends to bring others, so only the first is told. Reports have notes on what is missing.
pub fn tell(message: fmt::Arguments) {
    if !TOLD.swap(true, Relaxed) {
        warn(message);
    }
}

/// For a forked child, which has its own line.
pub(super) fn forget() {
    TOLD.store(false, Relaxed);
}

/// Passes on the result of asking the system for memory.
pub fn unless_out_of_memory<T>(memory: Option<T>) -> Option<T> {
    if memory.is_none() {
        tell(format_args!("the recorder is out of memory, and misses the probes that need more; check `ulimit -v`"));
    }
    memory
}

/// Address space that is never touched, and goes back to the system just before the report.
pub(super) fn reserve_for_report() -> Option<sys::Reserve> {
    sys::Reserve::new(2 * BASE_BYTES)
}

/// Whether the program's allocator can serve a report. Its failure in the middle of one would abort the program.
pub(super) fn can_afford_report(published_bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let granted = trial.try_reserve_exact(published_bytes.saturating_mul(BYTES_PER_BYTE).saturating_add(BASE_BYTES));
    std::hint::black_box(trial);
    granted.is_ok()
}
