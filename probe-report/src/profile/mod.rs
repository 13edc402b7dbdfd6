//! The processes of a run as one profile, in nanoseconds.
//!
//! Probes are the same across processes when their kind, name and path are. Figures are summed in a
//! [`Subprofile`]: one for the whole run, or one for each thread or rank.

mod catalog;
mod distribution;
mod members;
mod merge;
mod misuse;
mod ranks;
#[cfg(feature = "reduction")]
mod reduction;
mod rows;
mod spread;
mod sums;

use std::sync::Arc;

pub use distribution::Distribution;
pub use merge::Merger;
pub use misuse::{Cause, Misuse};
pub use ranks::{Origin, RankSet, Ranks};
#[cfg(feature = "reduction")]
pub use reduction::Reduction;
pub use rows::{Counter, Event, Number, Phase, Region, TreeNode};
pub use spread::Spread;

use probe_format::collections::Map;
use probe_format::{Filter, Kind, Probe};

use crate::process::{Facts, Liveness, Shortfalls};

/// How figures are split into subprofiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Split {
    /// One subprofile for everything.
    #[default]
    Whole,
    /// A subprofile for each thread of each process.
    Thread,
    /// A subprofile for each rank.
    Rank,
}

/// Whose figures a subprofile has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// Everyone's.
    All,
    /// Those of a rank, or of the processes without one.
    Rank(Option<u32>),
    /// Those of one thread.
    Thread {
        /// An index into [`Profile::processes`].
        process: usize,
        /// An index into [`Summary::threads`].
        thread: usize,
    },
    /// The gauges of a process, which belong to none of its threads.
    Process(usize),
}

/// The figures of the whole run, or of one rank or thread. Only what was reached has a row.
#[derive(Clone, Debug)]
pub struct Subprofile {
    /// Whose they are.
    pub owner: Owner,
    /// The time inside outermost calls, summed over threads. Self times add up to it, before any filter.
    pub busy_ns: u64,
    /// An estimate of what the probes took.
    pub overhead_ns: u64,
    /// The overhead budget in millionths, or zero for none.
    pub budget_millionths: u64,
    /// Regions, the largest self time first.
    pub regions: Vec<Region>,
    /// The call tree. A parent comes before its children.
    pub tree: Vec<TreeNode>,
    /// Events, by name and outcome.
    pub events: Vec<Event>,
    /// Phases, those of one enum together.
    pub phases: Vec<Phase>,
    /// Counters, by name.
    pub counters: Vec<Counter>,
}

/// A call that has not ended.
#[derive(Clone, Debug)]
pub struct OpenCall {
    /// Its region or event.
    pub probe: Arc<Probe>,
    /// Its time so far.
    pub open_ns: u64,
    /// If a budget left it untimed, that is only the most that it can be.
    pub timed: bool,
    /// When it began, which orders the calls that several copies of the runtime have seen on one thread.
    pub began_tick: u64,
}

/// A thread, and where it is or was.
#[derive(Clone, Debug)]
pub struct ThreadSummary {
    /// Its name.
    pub name: String,
    /// Its id in the system.
    pub tid: u32,
    /// How many threads' figures these are. In a program that starts very many, later ones reuse the records of others.
    pub occupants: u64,
    /// Whether it has ended.
    pub ended: bool,
    /// Its open calls, outermost first.
    pub open: Vec<OpenCall>,
}

/// A process, apart from its figures.
#[derive(Clone, Debug)]
pub struct Summary {
    /// Who it is.
    pub facts: Facts,
    /// Whether it is still there.
    pub liveness: Liveness,
    /// When it began to record, in Unix nanoseconds.
    pub started_unix_ns: u64,
    /// The time that its statistics cover.
    pub wall_ns: u64,
    /// Its [`probe_format::layout::header::flag`]s.
    pub flags: u64,
    /// Whether a part of its file could not be trusted.
    pub damaged: bool,
    /// What was not recorded as asked.
    pub shortfalls: Shortfalls,
    /// Its threads.
    pub threads: Vec<ThreadSummary>,
}

/// A probe of the catalog.
#[derive(Clone, Debug)]
pub struct Listed {
    /// What it is.
    pub probe: Arc<Probe>,
    /// Whether any process came to it, even while it was off.
    pub reached: bool,
    /// Whether anything was recorded for it.
    pub recorded: bool,
    /// How often it was called, emitted, entered or added to.
    pub count: u64,
}

/// The profile of a run.
#[derive(Clone, Debug)]
pub struct Profile {
    /// Its processes, in the order in which they were added.
    pub processes: Vec<Summary>,
    /// Every probe, by path. A generic function is listed by its instantiations, if it has any.
    pub catalog: Vec<Listed>,
    /// Its figures, in the order of their owners. With [`Split::Whole`] there is exactly one subprofile.
    pub subprofiles: Vec<Subprofile>,
    /// Its ranks.
    pub ranks: Ranks,
    /// The misuses that its files name. Those of the first release only count them, in [`Summary::shortfalls`].
    pub misuses: Vec<Misuse>,
}

impl Profile {
    /// Whether its rows have a [`Spread`]: it has several ranks, and is not split.
    pub fn has_spreads(&self) -> bool {
        self.ranks.present.count() > 1 && self.subprofiles.iter().any(|subprofile| subprofile.owner == Owner::All)
    }

    /// The regions of all subprofiles.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.subprofiles.iter().flat_map(|subprofile| &subprofile.regions)
    }

    /// The longest time that any process's statistics cover, summed over the repeats.
    pub fn wall_ns(&self) -> u64 {
        self.wall_ns_by_repeat().values().copied().fold(0, u64::saturating_add)
    }

    /// The process that ran longest, whose settings stand for the run's.
    pub fn longest_process(&self) -> Option<&Summary> {
        self.processes.iter().max_by_key(|process| process.wall_ns)
    }

    /// The largest overhead budget of its processes, in percent.
    pub fn budget_percent(&self) -> Option<f64> {
        self.budget_millionths().map(|millionths| millionths as f64 / 10_000.0)
    }

    pub(crate) fn budget_millionths(&self) -> Option<u64> {
        self.subprofiles
            .iter()
            .map(|subprofile| subprofile.budget_millionths)
            .max()
            .filter(|&millionths| millionths > 0)
    }

    /// How many repeats it has: one, unless they were numbered.
    pub fn repeats(&self) -> usize {
        self.wall_ns_by_repeat().len()
    }

    fn wall_ns_by_repeat(&self) -> Map<Option<u32>, u64> {
        let mut longest = Map::<_, u64>::default();
        for process in &self.processes {
            let of_repeat = longest.get_or_default(process.facts.repeat);
            *of_repeat = process.wall_ns.max(*of_repeat);
        }
        longest
    }

    /// The [`probe_format::layout::header::flag`]s that any process has.
    pub fn flags(&self) -> u64 {
        self.processes.iter().fold(0, |flags, process| flags | process.flags)
    }

    /// Whether any process has one of them.
    pub fn has(&self, flag: u64) -> bool {
        self.flags() & flag != 0
    }

    /// Frees most of a large tree that is not to be shown. Tables and advice need only its futures, its intervals, the
    /// mark of a full tree, and the chains that have a real share of the time.
    pub fn thin_trees(&mut self) {
        for Subprofile { tree, busy_ns, .. } in &mut self.subprofiles {
            let is_plain = |probe: &Probe| matches!(probe.kind, Kind::Function | Kind::Scope);
            sums::prune(tree, |node| {
                node.total_ns >= *busy_ns / 100_000 || !node.probe.as_deref().is_some_and(is_plain)
            });
        }
    }

    /// Keeps the rows whose path is in. The tree keeps their callers too, so that it stays a tree.
    pub fn retain(&mut self, filter: Filter) {
        let admits = |probe: &Probe| filter.admits(&probe.path);
        self.catalog.retain(|listed| admits(&listed.probe));
        for subprofile in &mut self.subprofiles {
            subprofile.regions.retain(|row| admits(&row.probe));
            subprofile.events.retain(|row| admits(&row.probe));
            subprofile.phases.retain(|row| admits(&row.probe));
            subprofile.counters.retain(|row| admits(&row.probe));
            sums::prune(&mut subprofile.tree, |node| node.probe.as_deref().is_some_and(admits));
        }
    }
}
