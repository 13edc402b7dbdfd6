//! Merges ranks that share no files: each takes in its children's sums, and hands its own to its parent.
//!
//! What one rank holds grows with the number of distinct rows, and not with the number of ranks.

use std::collections::{BTreeMap, BTreeSet};

use super::wire::{Wire, wire_struct};
use super::{Merger, Origin, Profile, RankSet, Ranks, Split, Summary, ThreadSummary};
use crate::Process;
use crate::process::{Liveness, Shortfalls, State};

/// How many programs, and values of one key of the metadata, are kept. A report lists no more.
const MOST_VARIANTS: usize = 3;

/// The sums of some ranks.
pub struct Reduction {
    merger: Merger,
    roll: Roll,
}

/// What is kept of their processes.
#[derive(Default)]
struct Roll {
    present: RankSet,
    programs: BTreeSet<String>,
    metadata: BTreeMap<String, BTreeSet<String>>,
    threads: u64,
    wall_ns: u64,
    flags: u64,
    shortfalls: Shortfalls,
}
wire_struct!(Roll: present, programs, metadata, threads, wall_ns, flags, shortfalls);

impl Reduction {
    /// Starts from a rank's own process, if that recorded anything.
    pub fn new(own: Option<&Process>) -> Self {
        let mut merger = Merger::new(Split::Whole);
        own.inspect(|process| merger.add(process));
        merger.whole().turn_to(None);
        Self { merger, roll: own.map(Roll::of).unwrap_or_default() }
    }

    /// The message for its parent.
    pub fn into_message(self) -> Vec<u8> {
        let mut message = Vec::new();
        probe_format::layout::VERSION.put(&mut message);
        self.roll.put(&mut message);
        self.merger.put(&mut message);
        message
    }

    /// Takes in a child's message. If that cannot be read, its ranks stay missing.
    pub fn absorb(&mut self, mut message: &[u8]) -> Option<()> {
        u64::take(&mut message).filter(|&version| version == probe_format::layout::VERSION)?;
        let roll = Roll::take(&mut message)?;
        self.merger.absorb(&mut message)?;
        self.roll.absorb(roll);
        Some(())
    }

    /// The profile of a job of `size` ranks, unless none recorded anything. Its few processes stand for all.
    pub fn finish(self, size: u32) -> Option<Profile> {
        let processes = (0..MOST_VARIANTS).map(|index| self.roll.stand_in(index)).collect::<Option<_>>()?;
        let ranks =
            Ranks { present: self.roll.present, size: Some(size), origin: Origin::Reduction, ..Ranks::default() };
        Some(self.merger.finish_for(processes, ranks))
    }
}

impl Roll {
    fn of(process: &Process) -> Self {
        let facts = &process.facts;
        Self {
            present: facts.rank.into_iter().collect(),
            programs: [facts.program.clone()].into(),
            metadata: facts.metadata.iter().map(|(key, value)| (key.clone(), [value.clone()].into())).collect(),
            threads: process.threads.iter().map(|thread| thread.occupants.max(1)).sum(),
            wall_ns: process.wall_ns(),
            flags: process.flags,
            shortfalls: process.shortfalls,
        }
    }

    fn absorb(&mut self, other: Self) {
        let keep_some = |kept: &mut BTreeSet<String>, more: BTreeSet<String>| {
            *kept = kept.union(&more).take(MOST_VARIANTS).cloned().collect();
        };
        self.present = RankSet::of_ranges([self.present.ranges(), other.present.ranges()].concat());
        keep_some(&mut self.programs, other.programs);
        for (key, values) in other.metadata {
            keep_some(self.metadata.entry(key).or_default(), values);
        }
        self.threads = self.threads.saturating_add(other.threads);
        self.wall_ns = self.wall_ns.max(other.wall_ns);
        self.flags |= other.flags;
        self.shortfalls.add(other.shortfalls);
    }

    /// Each has one variant of the program and of the metadata, and the first has all counts.
    fn stand_in(&self, index: usize) -> Option<Summary> {
        let variant = |all: &BTreeSet<String>| all.iter().cycle().nth(index).cloned();
        let mut facts = crate::process::Facts { program: variant(&self.programs)?, ..Default::default() };
        facts.metadata.extend(self.metadata.iter().filter_map(|(key, values)| Some((key.clone(), variant(values)?))));
        let all = ThreadSummary { name: String::new(), tid: 0, occupants: self.threads, ended: true, open: Vec::new() };
        Some(Summary {
            facts,
            liveness: Liveness::certain(State::Exited),
            started_unix_ns: 0,
            wall_ns: self.wall_ns,
            flags: self.flags,
            damaged: false,
            shortfalls: if index == 0 { self.shortfalls } else { Shortfalls::default() },
            threads: Vec::from_iter((index == 0 && self.threads > 0).then_some(all)),
        })
    }
}
