//! Systems without samples and perf events.

use std::ops::Range;

use probe_format::metrics::PerfEvent;

use super::Delayed;
use crate::sys::{Code, Count, Interrupt, Refusal};

pub const CODE_BUFFER_BYTES: usize = 0;

pub enum Timers {}

pub enum Counter {}

pub fn on_interrupt(_: fn(Interrupt)) -> Result<(), Refusal> {
    Err(Refusal::Unsupported)
}

pub fn samples_kernel() -> bool {
    false
}

pub fn code_at(_: usize, _: &mut [u8]) -> Option<Code<'_>> {
    None
}

pub fn is_still_mapped(_: &Range<usize>, _: &[u8]) -> bool {
    false
}

impl Timers {
    pub fn start(_: u64, _: &Delayed) -> Option<Self> {
        None
    }

    pub fn weight(&mut self, _: Interrupt) -> u64 {
        match *self {}
    }
}

impl Counter {
    pub fn open(_: &PerfEvent, _: bool) -> Result<Self, Refusal> {
        Err(Refusal::Unsupported)
    }

    pub fn read(&self) -> Option<Count> {
        match *self {}
    }
}
