//! Merges ranks that share no files: each takes in its children's sums, and hands its own to its parent.
//!
//! What one rank holds grows with the number of distinct rows, and not with the number of ranks. Both ends run the
//! same release, so the encoding of a message is no contract.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use probe_format::layout::VERSION;
use serde::{Deserialize, Serialize};

use super::{Merger, Origin, Profile, RankSet, Ranks, Split, Summary, ThreadSummary};
use crate::process::{Liveness, Process, Shortfalls, State, Usage};

/// How many programs, and values of one key of the metadata, are kept. A report lists no more.
const MOST_VARIANTS: usize = 3;

/// The sums of some ranks.
pub struct Reduction {
    merger: Merger,
    processes: Processes,
}

/// What is kept of their processes.
#[derive(Default, Serialize, Deserialize)]
struct Processes {
    present: RankSet,
    programs: BTreeSet<String>,
    metadata: BTreeMap<String, BTreeSet<String>>,
    threads: u64,
    wall_ns: u64,
    usage: Option<Usage>,
    flags: u64,
    shortfalls: Shortfalls,
}

impl Reduction {
    /// Starts from a rank's own process, if that recorded anything.
    pub fn new(own: Option<&Process>) -> Self {
        let mut merger = Merger::new(Split::Whole);
        own.inspect(|process| merger.add(process));
        merger.whole().turn_to(None);
        Self { merger, processes: own.map(Processes::of).unwrap_or_default() }
    }

    /// The message for its parent.
    pub fn into_message(self) -> Vec<u8> {
        // Only a sequence of unknown length can fail to encode, and an empty message reads as missing ranks.
        postcard::to_allocvec(&(VERSION, self.processes, self.merger.into_sent())).unwrap_or_default()
    }

    /// Takes in a child's message. If that cannot be read, its ranks stay missing.
    pub fn absorb(&mut self, message: &[u8]) -> Option<()> {
        let (version, processes, sent): (u64, Processes, _) = postcard::from_bytes(message).ok()?;
        if version != VERSION || processes.present.ranges().iter().any(RangeInclusive::is_empty) {
            return None;
        }
        self.merger.absorb(sent)?;
        self.processes.absorb(processes);
        Some(())
    }

    /// The profile of a job of `size` ranks, unless none recorded anything. Its few processes stand for all.
    pub fn finish(self, size: u32) -> Option<Profile> {
        let processes = (0..MOST_VARIANTS).map(|index| self.processes.stand_in(index)).collect::<Option<_>>()?;
        let ranks =
            Ranks { present: self.processes.present, size: Some(size), origin: Origin::Reduction, ..Ranks::default() };
        Some(self.merger.finish_for(processes, ranks))
    }
}

impl Processes {
    fn of(process: &Process) -> Self {
        let facts = &process.facts;
        Self {
            present: facts.rank.into_iter().collect(),
            programs: [facts.program.clone()].into(),
            metadata: facts.metadata.iter().map(|(key, value)| (key.clone(), [value.clone()].into())).collect(),
            threads: process.threads.iter().map(|thread| thread.occupants.max(1)).sum(),
            wall_ns: process.wall_ns(),
            usage: process.usage,
            flags: process.flags,
            shortfalls: process.shortfalls,
        }
    }

    fn absorb(&mut self, other: Self) {
        let keep_some = |kept: &mut BTreeSet<String>, more: BTreeSet<String>| {
            *kept = kept.union(&more).take(MOST_VARIANTS).cloned().collect();
        };
        let recorded = [&*self, &other].into_iter().filter(|ranks| !ranks.programs.is_empty());
        self.usage = Usage::of_all(recorded.map(|ranks| ranks.usage));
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
        let all = ThreadSummary {
            name: String::new(),
            tid: 0,
            occupants: self.threads,
            ended: true,
            open: Vec::new(),
            tasks: Vec::new(),
            position: Default::default(),
        };
        Some(Summary {
            facts,
            liveness: Liveness::certain(State::Exited),
            started_unix_ns: 0,
            last_sign: Default::default(),
            wall_ns: self.wall_ns,
            stretch: None,
            usage: self.usage.map(|usage| if index == 0 { usage } else { Usage::default() }),
            call_cost_ns: 0,
            steps: 0,
            slowest_steps: Vec::new(),
            flags: self.flags,
            damaged: false,
            unlisted_tasks: 0,
            shortfalls: if index == 0 { self.shortfalls } else { Shortfalls::default() },
            threads: Vec::from_iter((index == 0 && self.threads > 0).then_some(all)),
        })
    }
}
