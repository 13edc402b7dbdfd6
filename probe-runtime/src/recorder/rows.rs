//! A thread's rows: one for each outcome of an event, each phase and each counter that it has met.

use probe_format::Kind;
use probe_format::layout::{octave, pair, row, thread};

use super::histogram::Histogram;
use super::{Recorder, lock};
use crate::catalog::{Detail, Site};
use crate::memory::{Key, address};
use crate::sys::Word;

/// One field's share of a sum.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Addend {
    Integer(i128),
    Float(f64),
}

pub(super) struct Row {
    pub words: &'static [Word; row::SUMS],
    sums: &'static [[Word; 2]],
    /// The id of the probe whose fields it sums.
    pub id: u32,
    /// For a histogram counter.
    pub values: Option<&'static Histogram>,
}

impl Row {
    #[inline(always)]
    pub fn count(&self, amount: u64) {
        self.words[row::COUNT].add(1);
        self.words[row::TOTAL].add(amount);
    }

    #[inline(always)]
    pub fn count_with_max(&self, amount: u64) {
        self.count(amount);
        self.words[row::MAX].raise(amount);
    }

    #[inline(always)]
    pub fn count_interval(&self, ticks: u64, outermost: bool, sums: [&[Addend]; 2]) {
        self.count(if outermost { ticks } else { 0 });
        self.words[row::MAX].raise(ticks);
        self.add_sums(sums);
    }

    #[inline(always)]
    pub fn add_sums(&self, [own, exit]: [&[Addend]; 2]) {
        let mut sums = self.sums.iter();
        own.iter().zip(&mut sums).for_each(|(addend, sum)| add(sum, *addend));
        exit.iter().zip(sums).for_each(|(addend, sum)| add(sum, *addend));
    }
}

/// The second word changes only when the first wraps, so that a reader who sees one without the other is seldom wrong.
#[inline(always)]
fn add([low, wraps]: &[Word; 2], addend: Addend) {
    match addend {
        Addend::Float(more) => low.set((f64::from_bits(low.get()) + more).to_bits()),
        Addend::Integer(more) => {
            let sum = more.saturating_add((low.get() as i64).into());
            low.set(sum as u64);
            let beyond = sum.wrapping_sub((sum as i64).into()) >> 64;
            if beyond != 0 {
                wraps.set((wraps.get() as i64).saturating_add(beyond as i64) as u64);
            }
        }
    }
}

#[inline(always)]
fn key(name: &Site, event: &Site, outcome: u32) -> Key {
    [address(name), outcome as usize, address(event)]
}

impl Recorder {
    #[inline(always)]
    pub(super) fn known_row(&self, site: &Site, outcome: u32) -> Option<&'static Row> {
        self.rows.get(key(site, site, outcome))
    }

    /// `name` differs from `event` for a payload under a run-time name.
    #[inline(always)]
    pub(super) fn row(&self, name: &'static Site, event: &'static Site, outcome: u32) -> Option<&'static Row> {
        self.unless_missed(
            self.rows.get_or(key(name, event, outcome), &self.arena, || self.new_row(name, event, outcome)),
        )
    }

    fn new_row(&self, name: &'static Site, event: &'static Site, outcome: u32) -> Option<&'static Row> {
        let named = self.probe_of_call(name, "")?;
        let probe = self.probe_of_call(event, "")?;
        let sums = if let Detail::Event(schema) = event.detail() { schema.sums(outcome) } else { 0 };
        let block = self.pages.block(row::KIND, row::SUMS + 2 * sums, [pair(named.id, probe.id), outcome.into()])?;
        let (words, sums) = block.split_first_chunk()?;
        if event.kind.is_counter() {
            probe.counter.add_share(words, &self.words[thread::EPOCH], lock()?.catalog.arena())?;
        }
        let histogram = || self.arena.keep(Histogram::new(probe.id, octave::VALUES));
        let values = if event.kind == Kind::Histogram { Some(histogram()?) } else { None };
        self.arena.keep(Row { words, sums: sums.as_chunks().0, id: probe.id, values })
    }
}
