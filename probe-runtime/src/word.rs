//! Published memory: little-endian atomic words, which another thread or process may copy at any moment.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU64};

use probe_format::layout::{appended, lead, live_chunk};

use crate::hint::seldom;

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
        if value > self.get() {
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

/// Fills a zeroed block and then writes its lead word, so that a reader sees all of it or nothing.
pub fn publish_block(block: &[Word], kind: u16, body: impl IntoIterator<Item = u64>) {
    let Some((first, rest)) = block.split_first() else { return };
    rest.iter().zip(body).for_each(|(word, value)| word.set(value));
    first.publish(lead(kind, block.len()));
}

/// The published blocks of a list, each with its kind.
pub fn blocks(mut list: &[Word]) -> impl Iterator<Item = (u16, &[Word])> {
    std::iter::from_fn(move || {
        let lead = list.first()?.acquire();
        let block = list.split_off(..(lead >> 32) as usize).filter(|block| !block.is_empty())?;
        Some((lead as u16, block))
    })
}

/// The trace chunk that a thread is filling, laid out as the block that it will be appended as.
#[repr(C)]
pub struct LiveChunk {
    pub head: [Word; appended::BODY],
    pub units: [AtomicU16; live_chunk::UNITS],
}

impl LiveChunk {
    pub const WORDS: usize = size_of::<Self>() / 8;

    /// Takes over words that nothing else in this process reads as words from then on.
    pub fn over(words: &'static [Word]) -> Option<&'static Self> {
        // SAFETY: the size and the alignment fit, and both types are atomics that any bits are valid for.
        words.first_chunk::<{ Self::WORDS }>().map(|words| unsafe { &*words.as_ptr().cast() })
    }

    /// The first `words` words as plain data. Only the thread that writes the chunk may call this.
    pub fn read<R>(&self, words: usize, read: impl FnOnce(&[[u8; 8]]) -> R) -> R {
        // SAFETY: the range is inside `self`, and its one writer is busy here until `read` returns.
        read(unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), words.min(Self::WORDS)) })
    }
}
