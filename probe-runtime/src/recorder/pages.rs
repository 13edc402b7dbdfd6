//! A thread's share of the published memory. It takes the lock only for a new page.

use std::cell::Cell;

use probe_format::layout::{first_figure, lead, page};

use super::lock;
use crate::memory::{Arena, Chain, Table, address};
use crate::store::{blocks, publish_block};
use crate::sys::Word;

const FIRST_WORDS: usize = 512;
const MOST_WORDS: usize = 2048;

/// All the memory that one recorder draws on.
pub(super) struct Memory {
    pub arena: Arena,
    pub pages: Pages,
}

pub(super) struct Pages {
    pub slot: u32,
    free: Cell<&'static [Word]>,
    next_words: Cell<usize>,
    /// The list of blocks in each page.
    all: Cell<Chain<&'static [Word]>>,
    /// Copies of blocks as they were when the present thread took over, by their addresses.
    saved: Table<[Cell<u64>]>,
}

impl Pages {
    pub fn new(slot: u32) -> Self {
        Self {
            slot,
            free: Cell::new(&[]),
            next_words: Cell::new(FIRST_WORDS),
            all: Cell::new(Chain::EMPTY),
            saved: Table::new(),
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

    /// The lists of blocks, for other threads to copy. There must be one already.
    pub fn lists(&self) -> Chain<&'static [Word]> {
        self.all.get()
    }

    pub fn used_bytes(&self) -> usize {
        self.all.get().iter().map(|list| size_of_val(*list)).sum::<usize>() - size_of_val(self.free.get())
    }

    fn blocks(&self) -> impl Iterator<Item = (u16, &'static [Word])> + use<> {
        self.all.get().iter().flat_map(|list| blocks(list))
    }

    /// Keeps a copy of a block, so that a thread that takes over can tell its own figures from these.
    pub fn save(&self, block: &'static [Word], arena: &Arena) -> Option<()> {
        let make = || Some(&*arena.slice(block.len(), |_| Cell::new(0))?);
        let copy = self.saved.get_or([address(block), 0, 0], arena, make)?;
        copy.iter().zip(block).for_each(|(copy, word)| copy.set(word.get()));
        Some(())
    }

    /// The copies as one page.
    pub fn saved(&self) -> impl Iterator<Item = u64> {
        let copies = || self.blocks().filter_map(|(_, block)| self.saved.get([address(block), 0, 0])).flatten();
        [lead(page::KIND, page::BLOCKS + copies().count()), self.slot.into()].into_iter().chain(copies().map(Cell::get))
    }

    pub fn zero_figures(&self) {
        for (kind, block) in self.blocks() {
            let Some(first) = first_figure(kind) else { continue };
            block.iter().skip(first).for_each(|word| word.set(0));
            let copy = self.saved.get([address(block), 0, 0]).unwrap_or_default();
            copy.iter().skip(first).for_each(|word| word.set(0));
        }
    }
}
