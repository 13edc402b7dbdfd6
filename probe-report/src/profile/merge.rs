//! Adds processes to a profile one at a time, so that thousands need not be in memory together.

#[cfg(feature = "reduction")]
pub(super) mod transfer;

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use probe_format::collections::{Map, Set, sort_by};
use probe_format::{Kind, Probe};

use super::members::Members;
use super::misuse::{Misuses, Strays};
use super::sums::{ProfileSums, Source};
use super::{Listed, OpenCall, Owner, Profile, Ranks, Split, Summary, ThreadSummary};
use crate::process::Process;
use crate::process::Thread;

/// A probe, as a key that is equal across processes.
struct SameProbe(Arc<Probe>);

impl PartialEq for SameProbe {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for SameProbe {}

impl PartialOrd for SameProbe {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for SameProbe {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.identity().cmp(&other.0.identity())
    }
}

impl Hash for SameProbe {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.identity().hash(hasher);
    }
}

/// By their owners. An [`Owner`] is not the key: the compiled search branches on its unused bytes, which is
/// harmless, but would show as an error to whoever runs a program under Valgrind.
#[derive(Default)]
struct Subprofiles(Map<[usize; 3], (Owner, ProfileSums)>);

impl Subprofiles {
    fn of(&mut self, owner: Owner) -> &mut ProfileSums {
        let key = match owner {
            Owner::All => [0, 0, 0],
            Owner::Rank(None) => [1, 0, 0],
            Owner::Rank(Some(rank)) => [2, rank as usize, 0],
            Owner::Thread { process, thread } => [3, process, thread],
            Owner::Process(process) => [4, process, 0],
        };
        &mut self.0.get_or_insert_with(key, || (owner, ProfileSums::default())).1
    }
}

/// Builds a [`Profile`].
pub struct Merger {
    split: Split,
    processes: Members,
    catalog: Vec<Listed>,
    /// The probes of the catalog, in its order.
    indices: Set<SameProbe>,
    /// The indices of generic functions that have an instantiation.
    instantiated: Set<usize>,
    subprofiles: Subprofiles,
    misuses: Misuses,
}

impl Merger {
    /// An empty profile.
    pub fn new(split: Split) -> Self {
        let (processes, catalog, indices, instantiated, subprofiles, misuses) = Default::default();
        Self { split, processes, catalog, indices, instantiated, subprofiles, misuses }
    }

    /// Adds a file's process. Those of several copies of the runtime in one process become one.
    ///
    /// The processes of one rank must follow each other, or the spreads take them for several ranks.
    pub fn add(&mut self, process: &Process) {
        if self.split == Split::Whole {
            self.whole().turn_to(process.facts.rank);
        }
        let indices = self.list_all(process);
        let source = Source { process, indices: &indices, catalog: &self.catalog };
        let mut strays = Strays::default();
        process.threads.iter().for_each(|thread| self.misuses.add_thread(&source, thread, &mut strays));
        self.misuses.add_strays(strays);

        let threads = process.threads.iter().map(|thread| summarise_thread(&source, thread)).collect();
        let (index, threads) = self.processes.add(summarise(process, threads));
        let owner = |thread: Option<usize>| match self.split {
            Split::Whole => Owner::All,
            Split::Rank => Owner::Rank(process.facts.rank),
            Split::Thread => thread.map_or(Owner::Process(index), |thread| Owner::Thread { process: index, thread }),
        };
        for (number, thread) in threads.into_iter().zip(&process.threads) {
            self.subprofiles.of(owner(Some(number))).add_thread(&source, thread);
        }
        if !process.gauges.is_empty() {
            self.subprofiles.of(owner(None)).add_gauges(&source);
        }
    }

    /// Returns the index in the catalog of each of its probes, by id.
    fn list_all(&mut self, process: &Process) -> Map<u32, usize> {
        let indices: Map<_, _> = process.probes.iter().map(|(&id, probe)| (id, self.list(probe))).collect();
        for (id, probe) in process.probes.iter().filter(|(_, probe)| probe.kind.is_region()) {
            let origin = probe.origin.and_then(|origin| indices.get(&origin));
            self.instantiated.extend(origin.copied().filter(|&origin| origin != indices[id]));
        }
        indices
    }

    fn list(&mut self, probe: &Arc<Probe>) -> usize {
        let index = self.indices.position_or_add(SameProbe(probe.clone()));
        if index == self.catalog.len() {
            self.catalog.push(Listed { probe: probe.clone(), reached: false, recorded: false, count: 0 });
        }
        self.catalog[index].reached |= probe.reached;
        index
    }

    pub(super) fn whole(&mut self) -> &mut ProfileSums {
        self.subprofiles.of(Owner::All)
    }

    /// The profile of all that was added.
    pub fn finish(mut self) -> Profile {
        let processes = std::mem::take(&mut self.processes).finish();
        let ranks = Ranks::of(&processes);
        self.finish_for(processes, ranks)
    }

    pub(super) fn finish_for(mut self, processes: Vec<Summary>, ranks: Ranks) -> Profile {
        if self.split == Split::Whole {
            self.whole().spread_over(ranks.present.count());
        }
        self.into_profile(processes, ranks)
    }

    fn into_profile(mut self, processes: Vec<Summary>, ranks: Ranks) -> Profile {
        for (index, count) in self.subprofiles.0.values().flat_map(|(_, sums)| sums.counts()) {
            let listed = &mut self.catalog[index];
            (listed.reached, listed.recorded, listed.count) = (true, true, listed.count.saturating_add(count));
        }
        let misuses = self.misuses.finish(&self.catalog);
        let stands_for_others = |index, listed: &Listed| {
            listed.probe.kind == Kind::Phases || (!listed.recorded && self.instantiated.contains(&index))
        };
        let listed = self.catalog.into_iter().enumerate().filter(|(index, listed)| !stands_for_others(*index, listed));
        let mut catalog: Vec<_> = listed.map(|(_, listed)| listed).collect();
        sort_by(&mut catalog, |a, b| (&a.probe.path, &a.probe.name).cmp(&(&b.probe.path, &b.probe.name)));
        let subprofiles =
            self.subprofiles.0.into_sorted_values().into_iter().map(|(owner, sums)| sums.finish(owner)).collect();
        Profile { processes, catalog, subprofiles, ranks, misuses }
    }
}

type EachThread<'a> = &'a dyn Fn(&mut dyn FnMut(&Thread));

impl Profile {
    /// The unsplit profile of one process. A program that calls only this does not link what compares processes.
    pub fn of(process: &Process) -> Self {
        Self::of_threads(process, &|add| process.threads.iter().for_each(add))
    }

    /// As [`Self::of`], with threads that need not be in memory together.
    pub(crate) fn of_threads(process: &Process, each_thread: EachThread) -> Self {
        let mut merger = Merger::new(Split::Whole);
        let indices = merger.list_all(process);
        let source = Source { process, indices: &indices, catalog: &merger.catalog };
        let (sums, mut strays, mut summaries) = (merger.subprofiles.of(Owner::All), Strays::default(), Vec::new());
        each_thread(&mut |thread| {
            merger.misuses.add_thread(&source, thread, &mut strays);
            sums.add_thread(&source, thread);
            summaries.push(summarise_thread(&source, thread));
        });
        sums.add_gauges(&source);
        merger.misuses.add_strays(strays);
        merger.into_profile(vec![summarise(process, summaries)], Ranks::of_one(&process.facts))
    }
}

fn summarise(process: &Process, threads: Vec<ThreadSummary>) -> Summary {
    Summary {
        facts: process.facts.clone(),
        liveness: process.liveness,
        started_unix_ns: process.clock.first.unix_ns,
        wall_ns: process.wall_ns(),
        flags: process.flags,
        damaged: process.damage.is_some(),
        shortfalls: process.shortfalls,
        threads,
    }
}

fn summarise_thread(source: &Source, thread: &Thread) -> ThreadSummary {
    let open = thread.open.iter().filter_map(|open| {
        let (probe, open_ns) = (source.probe(open.probe)?.1.clone(), source.process.clock.nanos(open.ticks));
        Some(OpenCall {
            probe,
            open_ns,
            timed: open.timed,
            began_tick: source.process.end_tick.saturating_sub(open.ticks),
        })
    });
    let Thread { tid, occupants, ended, .. } = *thread;
    ThreadSummary { name: thread.name.clone(), tid, occupants, ended, open: open.collect() }
}
