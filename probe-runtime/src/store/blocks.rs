//! Blocks of published words, and the block that holds a thread's trace chunk.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU16;

use probe_format::layout::{appended, lead, live_chunk};

use crate::sys::Word;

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
    /// One thread has it at a time. Checkpoints read the words under it, and write none.
    pub one_writer: PhantomData<Cell<()>>,
}

impl LiveChunk {
    pub const WORDS: usize = size_of::<Self>() / 8;

    /// Takes over words that nothing else in this process reads as words from then on.
    pub fn over(words: &'static [Word]) -> Option<&'static Self> {
        // SAFETY: the size and the alignment fit, and both types are atomics that any bits are valid for.
        words.first_chunk::<{ Self::WORDS }>().map(|words| unsafe { &*words.as_ptr().cast() })
    }

    /// The first `words` words as plain data.
    ///
    /// # Safety
    /// Nothing may write to the chunk while the result is in use.
    pub(super) unsafe fn as_bytes(&self, words: usize) -> &[[u8; 8]] {
        // SAFETY: the range is inside `self`, and the caller rules out writes.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), words.min(Self::WORDS)) }
    }
}
