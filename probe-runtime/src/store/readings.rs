//! The readings of the clocks in a session's header: the first, and two later ones that are written in turn.
//!
//! So a reader, or a kill, never meets a latest reading that is half written.

use probe_format::Reading;
use probe_format::layout::header::{FIRST_READING, LATER_READINGS, LATEST};

use crate::sys::Word;

/// Over the header's words.
#[derive(Clone, Copy)]
pub struct Readings<'a>(pub &'a [Word]);

impl Readings<'_> {
    pub fn first(self) -> Reading {
        self.read(FIRST_READING)
    }

    pub fn latest(self) -> Reading {
        self.read(LATER_READINGS[(self.0[LATEST].acquire() & 1) as usize])
    }

    pub fn set_first(self, reading: Reading) {
        self.write(FIRST_READING, reading);
    }

    /// For one writer at a time.
    pub fn set_latest(self, reading: Reading) {
        let spare = (self.0[LATEST].get() ^ 1) & 1;
        self.write(LATER_READINGS[spare as usize], reading);
        self.0[LATEST].publish(spare);
    }

    fn read(self, at: usize) -> Reading {
        let [tick, monotonic_ns, unix_ns] = std::array::from_fn(|index| self.0[at + index].get());
        Reading { tick, monotonic_ns, unix_ns }
    }

    fn write(self, at: usize, Reading { tick, monotonic_ns, unix_ns }: Reading) {
        self.0[at..].iter().zip([tick, monotonic_ns, unix_ns]).for_each(|(word, value)| word.set(value));
    }
}
