//! What the MPI wrappers have recorded beside their regions.

use std::ops::Range;

use probe_format::collections::Set;
use probe_format::layout::halves;
use probe_format::layout::header::{self, flag};
use probe_format::layout::mpi::{self, Exchange, position, rounds};
use probe_format::words::Block;

use super::{Process, Thread};

/// What a thread's latest MPI call waited for, and how far the thread has come.
#[derive(Clone, Debug, Default)]
pub struct Position(Vec<u64>);

impl Position {
    pub(super) fn parse(block: Block) -> Self {
        Self(block.words[..block.words.len().min(position::WORDS)].to_vec())
    }

    /// Whether the thread has made any call.
    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    /// How many exchanges the call waits for.
    pub fn count(&self) -> u64 {
        self.0.get(position::COUNT).copied().unwrap_or(0)
    }

    /// The first few of them.
    pub fn awaited(&self) -> impl Iterator<Item = Exchange> {
        let all = self.0.get(position::AWAITED).unwrap_or_default().as_chunks().0;
        all.iter().zip(0..self.count()).map(|(&words, _)| Exchange::decode(words))
    }

    /// The number of the latest collective that was begun on a communicator, if the thread is known to be a member.
    pub fn collectives_on(&self, communicator: u64) -> Option<u64> {
        let all = self.0.get(position::COMMUNICATORS)?.as_chunks().0;
        all.iter().find(|&&[id, _]| id == communicator).map(|&[_, number]| number)
    }
}

/// One of the rounds that a thread has kept, as [`rounds`] describes it.
pub struct Round {
    /// What it is known by on all ranks.
    pub key: u64,
    /// Its active ticks.
    pub span: Range<u64>,
    /// Those outside MPI.
    pub useful: u64,
    /// The number of its step.
    pub step: u64,
    /// The largest self times among those: a probe's id or zero for no region, and its ticks.
    pub parts: Vec<(u32, u64)>,
}

impl Process {
    /// Whether the probe with this id is a call of the MPI library.
    pub fn is_mpi_call(&self, id: u32) -> bool {
        self.has(flag::MPI) && self.probes.get(&id).is_some_and(|probe| mpi::is_call(&probe.category, &probe.name))
    }

    /// Whether it is one of the calls that lie outside [`Self::mpi_window`].
    pub fn begins_or_ends_mpi(&self, id: u32) -> bool {
        self.is_mpi_call(id) && self.probes.get(&id).is_some_and(|probe| mpi::begins_or_ends(&probe.name))
    }

    /// The MPI calls that it came to, but that a filter kept off. After a reset or in a stretch, that is not known.
    pub fn unrecorded_mpi_calls<'a>(&'a self, threads: &[&Thread]) -> impl Iterator<Item = &'a str> + use<'a> {
        let recorded = Set::from_iter(threads.iter().flat_map(|thread| thread.nodes.values()).map(|node| node.probe));
        let is_off = move |id: u32| self.is_mpi_call(id) && !self.begins_or_ends_mpi(id) && !recorded.contains(&id);
        let is_whole = self.stretch.is_none() && self.start_tick == self.clock.first.tick;
        self.probes.iter().filter(move |(id, probe)| is_whole && probe.reached && is_off(**id)).map(|(_, it)| &*it.name)
    }

    /// The part of the window between the return of `MPI_Init` and the call of `MPI_Finalize`.
    pub fn mpi_window(&self) -> Option<Range<u64>> {
        let [began, ended] = self.mpi_span;
        let end = if ended == 0 { self.window.end } else { ended.min(self.window.end) };
        Some(began.max(self.window.start)..end).filter(|window| began != 0 && !window.is_empty())
    }

    /// The active ticks that a thread's rounds are a sample of, and those of them that lie in the window.
    pub fn rounds(&self, thread: &Thread) -> Option<(Range<u64>, Vec<Round>)> {
        let is_its =
            |words: &&Vec<u64>| words.get(rounds::SLOT..=rounds::EPOCH) == Some(&[thread.slot.into(), self.epoch]);
        let (words, window) = (self.round_blocks.iter().find(is_its)?, self.mpi_window()?);
        let entries = words.get(rounds::ENTRIES..)?.as_chunks::<{ rounds::ENTRY_WORDS }>().0;
        let all = entries.iter().take(rounds::MOST).filter(|entry| entry[rounds::KEY] != 0).map(|entry| {
            let (end, useful) = (entry[rounds::END], entry[rounds::USEFUL].min(entry[rounds::TICKS]));
            let part = |(id, share)| (id, (u128::from(useful) * u128::from(share) / u128::from(rounds::WHOLE)) as u64);
            Round {
                key: entry[rounds::KEY],
                span: end.saturating_sub(entry[rounds::TICKS])..end,
                useful,
                step: entry[rounds::STEP],
                parts: entry[rounds::SHARES].iter().copied().map(halves).map(part).collect(),
            }
        });
        let [first, last] = rounds::SPAN.map(|at| words[at]);
        let inside = all.filter(|round| window.start <= round.span.start && round.span.end <= window.end);
        Some((first.max(window.start)..last.min(window.end), inside.collect()))
    }
}

/// When and how a process was last heard of.
#[derive(Clone, Copy, Debug, Default)]
pub struct LastSign {
    /// On the run's common axis.
    pub at_ns: u64,
    /// For how much longer it may have lived, if it was killed.
    pub doubt_ns: u64,
    /// The signal of a fault that came just before, or [`header::ABORT`], if the MPI wrappers saw one.
    pub fault: Option<u8>,
    /// Whether it has initialised MPI, and not finalised it.
    pub is_in_mpi: bool,
}

impl LastSign {
    pub(super) fn parse(image: &probe_format::Image, clock: &probe_format::Clock, end_tick: u64) -> Self {
        /// A program that handles its faults, as a JVM does, lives on after one. Any other may first print a backtrace.
        const FATAL_WITHIN_NS: u64 = 10_000_000_000;
        /// A heartbeat can be late on a busy machine.
        const LATENESS_NS: u64 = 50_000_000;
        let (fault, [began, ended]) = (image.header(header::FAULT), header::MPI_SPAN.map(|at| image.header(at)));
        let is_fatal = fault != 0 && clock.nanos(end_tick.saturating_sub(fault)) < FATAL_WITHIN_NS;
        let heartbeat_ns = header::heartbeat_ns(clock.nanos(end_tick.saturating_sub(clock.first.tick)));
        Self {
            at_ns: clock.common_ns(if is_fatal { fault } else { end_tick }),
            doubt_ns: (2 * heartbeat_ns + LATENESS_NS).saturating_add(image.header(header::CHECKPOINT_NS)),
            fault: is_fatal.then_some(fault as u8),
            is_in_mpi: began != 0 && ended == 0,
        }
    }
}
