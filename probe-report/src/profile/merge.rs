//! Adds processes to a profile one at a time, so that thousands need not be in memory together.

#[cfg(feature = "reduction")]
pub(super) mod transfer;

use std::borrow::Borrow;
use std::ops::RangeInclusive;

use probe_format::collections::Map;
use probe_format::cost;

use super::catalog::Catalog;
use super::members::Members;
use super::misuse::{Misuses, Strays};
use super::mpi::MpiSums;
use super::sums::{ProfileSums, Source};
use super::{OpenCall, Owner, Profile, Ranks, Split, Summary, ThreadSummary, WaitingTask};
use crate::process::{Open, Process, Thread};

/// By their owners. An [`Owner`] is not the key: the compiled search branches on its unused bytes, which is
/// harmless, but would show as an error to whoever runs a program under Valgrind.
#[derive(Default)]
struct Subprofiles(Map<[u64; 3], (Owner, ProfileSums)>);

impl Subprofiles {
    fn of(&mut self, owner: Owner) -> &mut ProfileSums {
        let key = match owner {
            Owner::All => [0, 0, 0],
            Owner::Rank(None) => [1, 0, 0],
            Owner::Rank(Some(rank)) => [2, rank.into(), 0],
            Owner::Thread { process, thread } => [3, process as u64, thread as u64],
            Owner::Process(process) => [4, process as u64, 0],
            Owner::Steps { first, last, .. } => [5, first, last],
        };
        &mut self.0.get_or_insert_with(key, || (owner, ProfileSums::default())).1
    }
}

/// Builds a [`Profile`].
pub struct Merger {
    split: Split,
    processes: Members,
    catalog: Catalog,
    subprofiles: Subprofiles,
    misuses: Misuses,
    mpi: MpiSums,
}

impl Merger {
    /// An empty profile.
    pub fn new(split: Split) -> Self {
        let (processes, catalog, subprofiles, misuses, mpi) = Default::default();
        Self { split, processes, catalog, subprofiles, misuses, mpi }
    }

    /// Adds a file's process. Those of several copies of the runtime in one process become one.
    ///
    /// The processes of one rank must follow each other, or the spreads take them for several ranks.
    pub fn add(&mut self, process: &Process) {
        self.add_threads(process, Vec::from_iter(&process.threads));
    }

    /// As [`Self::add`], and frees each thread's tree as the merged one grows.
    pub fn consume(&mut self, mut process: Process) {
        let threads = std::mem::take(&mut process.threads);
        self.add_threads(&process, threads);
    }

    /// Under [`Split::Step`], adds what a process did in some of its steps. It has to be [added](Self::add) too.
    pub fn add_steps(&mut self, steps: RangeInclusive<u64>, to_end: bool, part: &Process) {
        let indices = self.catalog.list_all(part);
        let source = Source { process: part, indices: &indices, catalog: &self.catalog.listed };
        let sums = self.subprofiles.of(Owner::Steps { first: *steps.start(), last: *steps.end(), to_end });
        part.threads.iter().for_each(|thread| sums.add_thread(&source, thread));
    }

    fn add_threads(&mut self, process: &Process, threads: Vec<impl Borrow<Thread>>) {
        if self.split == Split::Whole {
            self.whole().turn_to(process.facts.rank);
        }
        let indices = self.catalog.list_all(process);
        let source = Source { process, indices: &indices, catalog: &self.catalog.listed };
        let mut strays = Strays::default();
        threads.iter().for_each(|thread| self.misuses.add_thread(&source, thread.borrow(), &mut strays));
        self.misuses.add_strays(strays);
        self.mpi.add(&source, &Vec::from_iter(threads.iter().map(Borrow::borrow)));

        let summaries = threads.iter().map(|thread| summarise_thread(&source, thread.borrow())).collect();
        let (index, numbers) = self.processes.add(summarise(process, summaries));
        if self.split == Split::Step {
            return;
        }
        let owner = |thread: Option<usize>| match self.split {
            Split::Whole | Split::Step => Owner::All,
            Split::Rank => Owner::Rank(process.facts.rank),
            Split::Thread => thread.map_or(Owner::Process(index), |thread| Owner::Thread { process: index, thread }),
        };
        for (number, thread) in numbers.into_iter().zip(threads) {
            self.subprofiles.of(owner(Some(number))).add_thread(&source, thread.borrow());
        }
        if !process.gauges.is_empty() {
            self.subprofiles.of(owner(None)).add_gauges(&source);
        }
    }

    pub(super) fn whole(&mut self) -> &mut ProfileSums {
        self.subprofiles.of(Owner::All)
    }

    /// The profile of all that was added.
    pub fn finish(mut self) -> Profile {
        let processes = std::mem::take(&mut self.processes).finish();
        let ranks = Ranks::of(&processes);
        let mpi = std::mem::take(&mut self.mpi).finish(&self.catalog.listed);
        let mut profile = self.finish_for(processes, ranks);
        for whole in profile.subprofiles.iter_mut().filter(|subprofile| subprofile.owner == Owner::All) {
            mpi.iter().for_each(|mpi| mpi.annotate(&mut whole.regions));
        }
        Profile { mpi: mpi.map(Into::into), ..profile }
    }

    pub(super) fn finish_for(mut self, processes: Vec<Summary>, ranks: Ranks) -> Profile {
        if self.split == Split::Whole {
            self.whole().spread_over(ranks.present.count());
        }
        self.subprofiles.0.values().flat_map(|(_, sums)| sums.counts()).for_each(|row| self.catalog.count(row));
        let misuses = self.misuses.finish(&self.catalog.listed);
        let subprofiles =
            self.subprofiles.0.into_sorted_values().into_iter().map(|(owner, sums)| sums.finish(owner)).collect();
        Profile { processes, catalog: self.catalog.finish(), subprofiles, ranks, misuses, mpi: None }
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
        let (mut catalog, mut sums, mut misuses) = <(Catalog, ProfileSums, Misuses)>::default();
        let indices = catalog.list_all(process);
        let source = Source { process, indices: &indices, catalog: &catalog.listed };
        let (mut strays, mut summaries) = (Strays::default(), Vec::new());
        each_thread(&mut |thread| {
            misuses.add_thread(&source, thread, &mut strays);
            sums.add_thread(&source, thread);
            summaries.push(summarise_thread(&source, thread));
        });
        sums.add_gauges(&source);
        misuses.add_strays(strays);
        sums.counts().for_each(|row| catalog.count(row));
        Self {
            processes: vec![summarise(process, summaries)],
            misuses: misuses.finish(&catalog.listed),
            catalog: catalog.finish(),
            subprofiles: vec![sums.finish(Owner::All)],
            ranks: Ranks::of_one(&process.facts),
            mpi: None,
        }
    }
}

fn summarise(process: &Process, threads: Vec<ThreadSummary>) -> Summary {
    Summary {
        facts: process.facts.clone(),
        liveness: process.liveness,
        started_unix_ns: process.clock.first.unix_ns,
        last_sign: process.last_sign,
        wall_ns: process.wall_ns(),
        stretch: process.stretch,
        usage: process.usage,
        call_cost_ns: process
            .clock
            .nanos(cost::in_real_code(process.costs.of_timed(1)).saturating_add(process.costs.of_perf_events(1))),
        steps: process.steps.ended,
        slowest_steps: process.slowest_steps(),
        flags: process.flags,
        damaged: process.damage.is_some(),
        shortfalls: process.shortfalls,
        unlisted_tasks: process.unlisted_tasks,
        threads,
    }
}

fn summarise_thread(source: &Source, thread: &Thread) -> ThreadSummary {
    let Process { clock, end_tick, .. } = source.process;
    let call = |open: &Open| {
        let (probe, open_ns) = (source.probe(open.probe)?.1.clone(), clock.nanos(open.ticks));
        Some(OpenCall { probe, open_ns, timed: open.timed, began_tick: end_tick.saturating_sub(open.ticks) })
    };
    let calls = |open: &[Open]| Vec::from_iter(open.iter().filter_map(call));
    let tasks =
        thread.tasks.iter().map(|task| WaitingTask { open: calls(&task.open), idle_ns: clock.nanos(task.idle) });
    let Thread { tid, occupants, ended, .. } = *thread;
    ThreadSummary {
        name: thread.name.clone(),
        tid,
        occupants,
        ended,
        open: calls(&thread.open),
        tasks: tasks.collect(),
        position: thread.position.clone(),
    }
}
