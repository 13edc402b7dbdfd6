//! Keeps a sample of a thread's rounds, in which a reader sees which rank was the slowest each time, and in what.
//!
//! Totals hide an imbalance that moves from rank to rank. The ranks never talk to each other about this, yet they keep
//! nearly the same rounds: a round's priority is its length, which is alike on all, over a random number that comes from
//! the collective before it. So long rounds are always kept, and of the rest a fair share.

use std::cell::Cell;

use probe_format::layout::mpi::{self, rounds};
use probe_format::layout::{header, pair};

use crate::memory::Table;
use crate::recorder::history::{TIMES_ITS_COST, cost_of};
use crate::recorder::node::RegionStats;
use crate::recorder::{Recorder, lock};
use crate::sys::Word;

const SHARES: usize = rounds::SHARES.end - rounds::SHARES.start;
/// Summing a node's self time takes about as long as a snapshot of so many words.
const WORDS_FOR_A_NODE: usize = 4;
/// A round is expected to be kept if one of so many times the mean length would be.
const MARGIN: u64 = 8;

pub(super) struct Rounds {
    /// What the present round began with, or zero before the first.
    border: Cell<u64>,
    began: Cell<u64>,
    ticks_in_mpi: Cell<u64>,
    has_collective_in_step: Cell<bool>,
    epoch: Cell<u64>,
    ended: Cell<u64>,
    sample: Cell<Option<&'static Sample>>,
    /// By the id of a probe.
    self_times: Table<SelfTime>,
    /// The active tick at which those were summed. That is too slow to do before each of many short rounds.
    summed_at: Cell<u64>,
}

struct Sample {
    words: &'static [Word],
    priorities: &'static [Cell<u64>],
    /// The entry with the least priority.
    next: Cell<usize>,
}

struct SelfTime {
    id: u32,
    is_mpi: bool,
    before: Cell<u64>,
    now: Cell<u64>,
}

/// Spreads the bits of a number, as SplitMix64 does.
fn mix(number: u64) -> u64 {
    let number = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ number >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ number >> 31
}

/// Of a round that began with `border`.
fn priority(border: u64, ticks: u64) -> u64 {
    ((1 << 32) / ((mix(border) >> 40) + 1)).saturating_mul(ticks)
}

impl Rounds {
    pub fn new() -> Self {
        let (border, began, ticks_in_mpi, has_collective_in_step, epoch, ended, sample, summed_at) = Default::default();
        let self_times = Table::new();
        Self { border, began, ticks_in_mpi, has_collective_in_step, epoch, ended, sample, self_times, summed_at }
    }

    #[inline]
    pub fn add_call(&self, ticks: u64) {
        self.ticks_in_mpi.update(|sum| sum.saturating_add(ticks));
    }

    pub fn pass_collective(&self, recorder: &Recorder, border: u64, now: u64) {
        self.has_collective_in_step.set(true);
        self.pass(recorder, border, recorder.session.header[header::STEPS].get(), now);
    }

    /// Collectives are the better borders, since a program may count its steps on one rank only.
    pub fn pass_step(&self, recorder: &Recorder, step: u64, now: u64) {
        if !self.has_collective_in_step.take() && self.border.get() != 0 {
            self.pass(recorder, mix(self.border.get()) | 1, step, now);
        }
    }

    fn pass(&self, recorder: &Recorder, border: u64, step: u64, now: u64) -> Option<()> {
        // Under a budget, the lengths of single calls are not known.
        let sample = recorder.options.budget_millionths.is_none().then(|| self.sample(recorder))??;
        let (first, ticks) = (self.border.replace(border), now.saturating_sub(self.began.replace(now)));
        let useful = ticks.saturating_sub(self.ticks_in_mpi.take());
        let epoch = recorder.control.get().epoch;
        if self.epoch.replace(epoch) != epoch || first == 0 {
            sample.restart(epoch, now);
            self.ended.set(0);
            self.sum_self_times(recorder, now);
            return None;
        }
        self.ended.update(|ended| ended + 1);
        sample.words[rounds::SPAN[1]].set(now);
        let mean = now.saturating_sub(sample.words[rounds::SPAN[0]].get()) / self.ended.get();
        let cost = cost_of(WORDS_FOR_A_NODE * recorder.tree.size(), recorder.session);
        if priority(first, ticks) > sample.least() {
            let head = [now, ticks, useful, step];
            let shares = self.sum_self_times(recorder, now);
            sample.keep(
                priority(first, ticks),
                mix(first.wrapping_add(mix(border))).max(1),
                head.into_iter().chain(shares),
            );
        } else if now.saturating_sub(self.summed_at.get()) / (2 * TIMES_ITS_COST) >= cost
            || priority(border, mean.saturating_mul(MARGIN)) > sample.least()
        {
            self.sum_self_times(recorder, now);
        }
        Some(())
    }

    fn sample(&self, recorder: &Recorder) -> Option<&'static Sample> {
        let make = || {
            let (length, slot) = (rounds::ENTRIES + rounds::MOST * rounds::ENTRY_WORDS, recorder.memory.pages.slot);
            let words = lock()?.store.as_mut()?.busy_block(rounds::KIND, length, [slot.into()])?;
            let priorities = recorder.memory.arena.slice(rounds::MOST, |_| Cell::new(0))?;
            recorder.memory.arena.keep(Sample { words, priorities, next: Cell::new(0) })
        };
        self.sample.set(self.sample.get().or_else(|| recorder.unless_missed(make())));
        self.sample.get()
    }

    /// Returns the largest shares of the time outside MPI since the last time, as [`rounds::SHARES`] has them.
    #[cold]
    fn sum_self_times(&self, recorder: &Recorder, now: u64) -> [u64; SHARES] {
        let add = |stats: &RegionStats, ticks: u64| {
            let (probe, arena) = (stats.probe?, &recorder.memory.arena);
            let own = self.self_times.get_or([probe.id as usize, 0, 0], arena, || {
                let is_mpi = mpi::is_call(probe.site.category_name(), probe.name);
                arena.keep(SelfTime { id: probe.id, is_mpi, before: Cell::new(0), now: Cell::new(0) })
            })?;
            own.now.update(|sum| sum.wrapping_add(ticks));
            Some(())
        };
        recorder.tree.nodes().for_each(|node| _ = add(node.stats, node.self_ticks()));
        // A node has the time of a call only once that has ended.
        recorder.stack.downwards().fold(0, |inner, frame| {
            add(frame.node().stats, frame.ticks_until(now).wrapping_sub(inner));
            frame.ticks_until(now)
        });

        let elapsed = now.saturating_sub(self.summed_at.replace(now));
        let (mut largest, mut useful, mut outside) = ([(0, 0); SHARES], elapsed, elapsed);
        let mut offer = |entry: (u64, u32)| {
            largest.iter_mut().min().into_iter().for_each(|least| *least = entry.max(*least));
        };
        for own in self.self_times.values() {
            let sum = own.now.take();
            let ticks = (sum.wrapping_sub(own.before.replace(sum)) as i64).max(0) as u64;
            outside = outside.saturating_sub(ticks);
            if own.is_mpi { useful = useful.saturating_sub(ticks) } else { offer((ticks, own.id)) }
        }
        offer((outside, 0));
        largest.map(|(ticks, id)| {
            pair(id, (u128::from(ticks.min(useful)) * u128::from(rounds::WHOLE) / u128::from(useful.max(1))) as u32)
        })
    }
}

impl Sample {
    fn entries(&self) -> &'static [[Word; rounds::ENTRY_WORDS]] {
        self.words[rounds::ENTRIES..].as_chunks().0
    }

    fn least(&self) -> u64 {
        self.priorities[self.next.get()].get()
    }

    fn restart(&self, epoch: u64, now: u64) {
        self.entries().iter().for_each(|entry| entry[rounds::KEY].set(0));
        self.priorities.iter().for_each(|priority| priority.set(0));
        rounds::SPAN.into_iter().for_each(|at| self.words[at].set(now));
        self.words[rounds::EPOCH].publish(epoch);
    }

    /// The key goes first and comes last, so that a kill leaves no mixture of two rounds.
    fn keep(&self, priority: u64, key: u64, rest: impl Iterator<Item = u64>) {
        let entry = &self.entries()[self.next.get()];
        entry[rounds::KEY].set(0);
        entry[rounds::END..].iter().zip(rest).for_each(|(word, value)| word.publish(value));
        entry[rounds::KEY].publish(key);
        self.priorities[self.next.get()].set(priority);
        self.next.set((0..rounds::MOST).min_by_key(|&place| self.priorities[place].get()).unwrap_or(0));
    }
}
