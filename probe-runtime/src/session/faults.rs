//! The one line that a process says when the system fails its recorder, and memory set aside for the report.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys;
use crate::text::warn;

/// What a report allocates whatever its size, with the steps in which allocators grow.
const BASE_BYTES: usize = 2 << 20;
/// What it may allocate for each published byte: twice what printing a large tree was seen to take.
const BYTES_PER_BYTE: usize = 32;
const RESERVE_BYTES: usize = 8 << 20;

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
    sys::Reserve::new(RESERVE_BYTES)
}

pub(super) fn can_afford_report(published_bytes: usize) -> bool {
    can_afford(published_bytes.saturating_mul(BYTES_PER_BYTE))
}

/// Whether the program's allocator has this much and a little more. Its failure later on would abort the program.
pub(super) fn can_afford(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let granted = trial.try_reserve_exact(bytes.saturating_add(BASE_BYTES));
    std::hint::black_box(trial);
    granted.is_ok()
}
