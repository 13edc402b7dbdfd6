//! Published memory: little-endian atomic words, which another thread or process may copy at any moment.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sys::hint::seldom;

/// One word of the run file. The recorder never follows what it reads here, so damage to the file cannot crash it.
#[derive(Default)]
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        u64::from_le(self.0.load(Relaxed))
    }

    /// Reads a word, and all that was written before it was [published](Self::publish).
    pub fn acquire(&self) -> u64 {
        u64::from_le(self.0.load(Acquire))
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value.to_le(), Relaxed);
    }

    /// The last store of something that takes several.
    #[inline(always)]
    pub fn publish(&self, value: u64) {
        self.0.store(value.to_le(), Release);
    }

    /// For a word with one writer.
    #[inline(always)]
    pub fn add(&self, more: u64) {
        self.set(self.get().wrapping_add(more));
    }

    /// For a word with one writer.
    #[inline(always)]
    pub fn raise(&self, value: u64) {
        // SAFETY: only this thread writes the word, so nothing races with a plain read. Unlike an atomic one, that
        // can be a part of the comparison.
        if value > u64::from_le(unsafe { self.0.as_ptr().read() }) {
            seldom();
            self.set(value);
        }
    }

    /// For a word with several writers. Returns the value before.
    #[inline]
    pub fn update_shared(&self, change: impl Fn(u64) -> u64) -> u64 {
        let (Ok(before) | Err(before)) =
            self.0.fetch_update(Relaxed, Relaxed, |raw| Some(change(u64::from_le(raw)).to_le()));
        u64::from_le(before)
    }

    /// For a word with several writers.
    pub fn add_shared(&self, more: u64) {
        self.update_shared(|value| value.wrapping_add(more));
    }
}
