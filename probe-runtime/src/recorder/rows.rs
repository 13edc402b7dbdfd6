//! A thread's rows: one for each outcome of an event, each phase and each counter that it has met.

use probe_format::layout::{octave, pair, row, thread};

use super::histogram::Histogram;
use super::{Recorder, lock};
use crate::catalog::{Detail, Site};
use crate::memory::{Arena, Key, Table, address};
use crate::sys::Word;

/// One field's share of a sum.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Addend {
    Integer(i128),
    Float(f64),
}

pub(super) struct Rows {
    /// Those that the present thread has come to.
    met: Table<Row>,
    of_earlier_threads: Table<Row>,
}

impl Rows {
    pub const fn new() -> Self {
        Self { met: Table::new(), of_earlier_threads: Table::new() }
    }

    /// For a new thread. Shows `changed` each block that the last one may have written to.
    pub fn hand_over(&self, arena: &Arena, mut changed: impl FnMut(&'static [Word])) -> Option<()> {
        self.met.drain_into(&self.of_earlier_threads, arena, |row| {
            row.values.blocks().chain([row.block]).for_each(&mut changed);
        })
    }
}

pub(super) struct Row {
    block: &'static [Word],
    pub words: &'static [Word; row::SUMS],
    sums: &'static [[Word; 2]],
    /// The id of the probe whose fields it sums.
    pub id: u32,
    /// A histogram counter's values, or the lengths of intervals.
    pub values: Histogram,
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
    pub(super) fn count_interval(&self, row: &Row, ticks: u64, outermost: bool, sums: [&[Addend]; 2]) {
        row.count(if outermost { ticks } else { 0 });
        row.words[row::MAX].raise(ticks);
        row.add_sums(sums);
        row.values.known_bucket(ticks).or_else(|| self.add_interval_octave(row, ticks)).inspect(|bucket| bucket.add(1));
    }

    #[cold]
    #[inline(never)]
    fn add_interval_octave(&self, row: &Row, ticks: u64) -> Option<&'static Word> {
        let [probe, outcome] = [row::IDS, row::OUTCOME].map(|at| row.words[at].get() as u32);
        self.unless_missed(row.values.bucket(ticks, (probe, octave::INTERVALS.wrapping_add(outcome)), &self.memory))
    }

    #[inline(always)]
    pub(super) fn known_row(&self, site: &Site, outcome: u32) -> Option<&'static Row> {
        self.rows.met.get(key(site, site, outcome))
    }

    /// `name` differs from `event` for a payload under a run-time name.
    #[inline(always)]
    pub(super) fn row(&self, name: &'static Site, event: &'static Site, outcome: u32) -> Option<&'static Row> {
        self.rows.met.get(key(name, event, outcome)).or_else(|| self.meet_row(name, event, outcome))
    }

    #[cold]
    fn meet_row(&self, name: &'static Site, event: &'static Site, outcome: u32) -> Option<&'static Row> {
        let (Rows { met, of_earlier_threads }, key) = (&self.rows, key(name, event, outcome));
        let new = || met.get_or(key, &self.memory.arena, || self.as_upkeep(|| self.new_row(name, event, outcome)));
        self.unless_missed(met.recall(key, of_earlier_threads, &self.memory.arena).or_else(new))
    }

    fn new_row(&self, name: &'static Site, event: &'static Site, outcome: u32) -> Option<&'static Row> {
        let named = self.probe_of_call(name, "")?;
        let probe = self.probe_of_call(event, "")?;
        let sums = if let Detail::Event(schema) = event.detail() { schema.sums(outcome) } else { 0 };
        let block =
            self.memory.pages.block(row::KIND, row::SUMS + 2 * sums, [pair(named.id, probe.id), outcome.into()])?;
        let (words, sums) = block.split_first_chunk()?;
        if event.kind.is_counter() {
            probe.counter.add_share(words, &self.words[thread::EPOCH], lock()?.catalog.arena())?;
        }
        self.memory.arena.keep(Row {
            block,
            words,
            sums: sums.as_chunks().0,
            id: probe.id,
            values: Histogram::default(),
        })
    }
}
