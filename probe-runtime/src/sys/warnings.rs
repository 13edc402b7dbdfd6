//! The recorder's warnings.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use super::{Bounded, write_stderr};

const MAX_LINE_BYTES: usize = 2048;

static FAULT_WAS_TOLD: AtomicBool = AtomicBool::new(false);
/// The lines that have had to wait. Each such warning is given once in a process, so the room is never used again.
static WAITED: [AtomicU8; 64 << 10] = [const { AtomicU8::new(0) }; _];
static WAITED_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// While warnings wait: the start and the end of this thread's lines in [`WAITED`].
    static WAITING: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// One line on stderr, in one write, so that ranks do not interleave.
#[inline(never)]
pub fn warn(message: fmt::Arguments) {
    let mut buffer = [0; MAX_LINE_BYTES];
    let line = Bounded::format(&mut buffer, format_args!("probe: {message}\n")).as_bytes();
    match WAITING.get().and_then(|(start, end)| Some((start, end, WAITED.get(end..end + line.len())?))) {
        Some((start, end, room)) => {
            room.iter().zip(line).for_each(|(place, &byte)| place.store(byte, Relaxed));
            WAITED_BYTES.store(end + line.len(), Relaxed);
            WAITING.set(Some((start, end + line.len())));
        }
        None => write_stderr(line),
    }
}

/// Has this thread's warnings wait until [`take_warnings`]. It is for the holder of the lock, and so for one thread at
/// a time: a full stderr blocks the writer, and whoever reads it may need the lock first.
pub fn hold_warnings_back() {
    let end = WAITED_BYTES.load(Relaxed);
    WAITING.set(Some((end, end)));
}

pub fn take_warnings() -> Warnings {
    Warnings(WAITING.take().and_then(|(start, end)| WAITED.get(start..end)).unwrap_or_default())
}

/// Lines that are printed when this is dropped.
#[derive(Default)]
pub struct Warnings(&'static [AtomicU8]);

impl Drop for Warnings {
    fn drop(&mut self) {
        self.0.split_inclusive(|byte| byte.load(Relaxed) == b'\n').for_each(print);
    }
}

#[inline(never)]
fn print(line: &[AtomicU8]) {
    let mut buffer = [0; MAX_LINE_BYTES];
    buffer.iter_mut().zip(line).for_each(|(place, byte)| *place = byte.load(Relaxed));
    write_stderr(buffer.get(..line.len()).unwrap_or(&buffer));
}

/// One fault of the system tends to bring others, so only the first is told. Reports have notes on what is missing.
#[inline(never)]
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
