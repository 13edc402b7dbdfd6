//! Where a counter's value is, so that reading one does not take a snapshot of everything.

use std::cell::Cell;

use probe_format::layout::{gauge, row};

use crate::memory::{Arena, List};
use crate::store::Store;
use crate::sys::Word;

/// A part of each probe, touched under the lock only.
#[derive(Default)]
pub struct Shares {
    /// What the program chose, which overrides the variables.
    pub attached: Cell<Option<bool>>,
    /// How many guards hold it attached, which overrides that choice.
    pub holders: Cell<usize>,
    /// Each thread's row, with the epoch that it dates from.
    rows: Cell<List<(&'static [Word; row::SUMS], &'static Word)>>,
    gauge: Cell<Option<&'static [Word; gauge::WORDS]>>,
}

impl Shares {
    pub fn add_share(&self, row: &'static [Word; row::SUMS], epoch: &'static Word, arena: &Arena) -> Option<()> {
        let mut rows = self.rows.get();
        rows.push(arena, (row, epoch))?;
        self.rows.set(rows);
        Some(())
    }

    /// The sum of one word of the threads' rows, without those that have yet to follow a reset.
    pub fn sum(&self, word: usize, epoch: u64) -> u64 {
        let current = self.rows.get().iter().filter(|(_, dated)| dated.acquire() == epoch);
        current.fold(0, |sum, (row, _)| sum.wrapping_add(row[word].get()))
    }

    /// A gauge's words, which all threads share. They are published at the first call.
    pub fn gauge(&self, probe: u32, store: &mut Store) -> Option<&'static [Word; gauge::WORDS]> {
        if self.gauge.get().is_none() {
            self.gauge.set(store.busy_block(gauge::KIND, gauge::WORDS, [probe.into()])?.first_chunk());
        }
        self.gauge.get()
    }

    pub fn value_and_peak(&self) -> [i64; 2] {
        [gauge::VALUE, gauge::PEAK].map(|at| self.gauge.get().map_or(0, |words| words[at].get() as i64))
    }

    /// For a new session, after a fork.
    pub fn forget(&self) {
        self.rows.take();
        self.gauge.take();
    }

    pub fn restart_peak(&self) {
        self.gauge.get().inspect(|words| words[gauge::PEAK].set(words[gauge::VALUE].get()));
    }
}
