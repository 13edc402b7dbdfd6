//! A thread's share of the published memory. It takes the lock only for a new page.

use std::cell::Cell;

use probe_format::layout::{forwarded, lead, node, octave, page, row, tally};

use super::lock;
use crate::memory::{Arena, List};
use crate::store::{blocks, publish_block};
use crate::sys::Word;

const FIRST_WORDS: usize = 512;
const MOST_WORDS: usize = 8192;

pub(super) struct Pages {
    pub slot: u32,
    free: Cell<&'static [Word]>,
    next_words: Cell<usize>,
    /// The list of blocks in each page.
    all: Cell<List<&'static [Word]>>,
    /// A copy of all blocks as one page, and after it room to spare.
    saved: Cell<&'static [Cell<u64>]>,
}

impl Pages {
    pub fn new(slot: u32) -> Self {
        Self {
            slot,
            free: Cell::new(&[]),
            next_words: Cell::new(FIRST_WORDS),
            all: Cell::default(),
            saved: Cell::default(),
        }
    }

    /// Pages that no reader sees, as long as `words` last.
    pub fn private(words: &'static [Word]) -> Self {
        Self { free: Cell::new(words), ..Self::new(0) }
    }

    /// Publishes a block of `length` words: its lead word, `body`, and zeros.
    pub fn block(&self, kind: u16, length: usize, body: impl IntoIterator<Item = u64>) -> Option<&'static [Word]> {
        if self.free.get().len() < length {
            self.grow(self.next_words.get().max(length + page::BLOCKS))?;
        }
        let (block, rest) = self.free.get().split_at_checked(length)?;
        self.free.set(rest);
        publish_block(block, kind, body);
        Some(block)
    }

    /// As [`Self::block`], with the length in the type.
    pub fn fixed<const N: usize>(&self, kind: u16, body: impl IntoIterator<Item = u64>) -> Option<&'static [Word; N]> {
        self.block(kind, N, body)?.first_chunk()
    }

    fn grow(&self, words: usize) -> Option<()> {
        let mut all = self.all.get();
        let mut shared = lock()?;
        let page = shared.store.as_mut()?.busy_block(page::KIND, words, [self.slot.into()])?;
        let list = all.push(shared.catalog.arena(), page.get(page::BLOCKS..)?)?;
        self.all.set(all);
        self.free.set(list);
        self.next_words.set(MOST_WORDS.min(self.next_words.get() * 2));
        Some(())
    }

    /// Keeps a copy of the figures, so that a thread that takes over can tell its own from them.
    pub fn save(&self, arena: &Arena) -> Option<()> {
        let all = || self.all.get().iter().flat_map(|list| blocks(list)).flat_map(|(_, block)| block);
        let length = page::BLOCKS + all().count();
        if self.saved.get().len() < length {
            self.saved.set(arena.slice(2 * length, |_| Cell::new(0))?);
        }
        let words = [lead(page::KIND, length), self.slot.into()].into_iter().chain(all().map(Word::get));
        self.saved.get().iter().zip(words).for_each(|(copy, word)| copy.set(word));
        Some(())
    }

    pub fn saved(&self) -> impl Iterator<Item = u64> + use<> {
        self.saved.get().iter().map(Cell::get)
    }

    pub fn zero_figures(&self) {
        for (kind, block) in self.all.get().iter().flat_map(|list| blocks(list)) {
            let first_figure = match kind {
                node::KIND => node::CALLS,
                tally::KIND => tally::INVERTED_MIN,
                octave::KIND => octave::COUNTS,
                row::KIND => row::COUNT,
                forwarded::KIND => forwarded::CALLS,
                _ => continue,
            };
            block.iter().skip(first_figure).for_each(|word| word.set(0));
        }
    }
}
