//! The recorder's warnings.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Bounded, write_stderr};

static FAULT_WAS_TOLD: AtomicBool = AtomicBool::new(false);

/// One line on stderr, in one write, so that ranks do not interleave.
pub fn warn(message: fmt::Arguments) {
    write_stderr(Bounded::format(&mut [0; 2048], format_args!("probe: {message}\n")).as_bytes());
}

/// One fault of the system tends to bring others, so only the first is told. Reports have notes on what is missing.
pub fn warn_of_fault(message: fmt::Arguments) {
    if !FAULT_WAS_TOLD.swap(true, Relaxed) {
        warn(message);
    }
}

/// For a forked child, which tells of its own first fault.
pub fn forget_faults() {
    FAULT_WAS_TOLD.store(false, Relaxed);
}

/// Passes on the result of asking the system for memory.
pub fn unless_out_of_memory<T>(memory: Option<T>) -> Option<T> {
    if memory.is_none() {
        warn_of_fault(format_args!(
            "the recorder is out of memory, and misses the probes that need more; check `ulimit -v`"
        ));
    }
    memory
}
