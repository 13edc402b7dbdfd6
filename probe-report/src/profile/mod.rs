//! The processes of a run as one profile, in nanoseconds.
//!
//! Probes are the same across processes when their kind, name and path are. Figures are summed in a
//! [`Subprofile`]: one for the whole run, or one for each thread or rank.

mod catalog;
mod categories;
mod distribution;
mod inside;
mod language;
mod members;
mod merge;
mod misuse;
mod mpi;
mod ranks;
mod recursion;
#[cfg(feature = "reduction")]
mod reduction;
mod rows;
mod spinning;
mod spread;
mod sums;
mod tree;

use std::sync::Arc;

pub use categories::Category;
pub use distribution::Distribution;
pub use inside::{ENOUGH_SAMPLES, Inside, Part};
pub use merge::Merger;
pub use misuse::{Cause, Misuse};
pub use mpi::{Efficiency, Loss, Mpi, Peers, Stall};
pub use ranks::{Origin, RankSet, Ranks};
#[cfg(feature = "reduction")]
pub use reduction::Reduction;
pub use rows::{Counter, Event, Number, Phase, Region, TreeNode};
pub use spinning::Spinning;
pub use spread::Spread;

use probe_format::collections::Map;
use probe_format::cost::without_overhead;
use probe_format::{Filter, Kind, Probe};

use crate::process::{Facts, LastSign, Liveness, Position, Shortfalls, Usage};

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
    /// A subprofile for each step or range of steps, as [`Merger::add_steps`] is given them.
    Step,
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
    /// Everyone's, in some steps of the main loop.
    Steps {
        /// The number of the first.
        first: u64,
        /// That of the last.
        last: u64,
        /// Whether what the program did after its last step is in them too.
        to_end: bool,
    },
}

/// The figures of the whole run, or of one rank or thread. Only what was reached has a row.
#[derive(Clone, Debug)]
pub struct Subprofile {
    /// Whose they are.
    pub owner: Owner,
    /// The time inside outermost calls, summed over threads. Self times add up to it, before any filter.
    pub busy_ns: u64,
    /// The part of that in which threads were on their cores; all of it, where that was not measured.
    pub cpu_ns: u64,
    /// Whether it was measured, by all processes.
    pub has_cpu_time: bool,
    /// The longest time that a process's figures here cover.
    pub wall_ns: u64,
    /// How many regions, and rows of the tree, [`Profile::trim`] has left out.
    pub left_out: [usize; 2],
    /// An estimate of what the probes took.
    pub overhead_ns: u64,
    /// The overhead budget in millionths, or zero for none.
    pub budget_millionths: u64,
    /// Regions, the largest self time first.
    pub regions: Vec<Region>,
    /// The largest first; empty before [`Profile::sum_categories`].
    pub categories: Vec<Category>,
    /// The call tree. A parent comes before its children.
    pub tree: Vec<TreeNode>,
    /// Each caller and callee that are part of a recursion. The tree lacks the calls that lead back to an open region.
    pub recursions: Vec<[Arc<Probe>; 2]>,
    /// Events, by name and outcome.
    pub events: Vec<Event>,
    /// Phases, those of one enum together.
    pub phases: Vec<Phase>,
    /// Counters, by name.
    pub counters: Vec<Counter>,
}

impl Subprofile {
    /// The part of its regions' waiting that is known to have been for a core.
    pub fn preempted_ns(&self) -> u64 {
        self.regions.iter().fold(0, |sum, row| sum.saturating_add(row.preempted_ns))
    }

    /// The CPU time that MPI calls took, which [`Self::cpu_ns`] leaves out.
    pub fn spinning_ns(&self) -> u64 {
        self.regions.iter().fold(0, |sum, row| sum.saturating_add(row.spinning.self_ns()))
    }

    /// The time between the polls of its futures, counted once where they await each other.
    pub fn own_wait_ns(&self) -> u64 {
        self.tree.iter().fold(0, |sum, node| sum.saturating_add(node.own_wait_ns))
    }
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

/// A future that is between two polls, and waits for no marked one.
#[derive(Clone, Debug)]
pub struct WaitingTask {
    /// The futures that it is in, outermost first, and then itself. Their times are since their first polls.
    pub open: Vec<OpenCall>,
    /// The time since its latest poll.
    pub idle_ns: u64,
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
    /// The waiting futures that it was the last to poll.
    pub tasks: Vec<WaitingTask>,
    /// Where it is among the other ranks. What it waits for holds only while its innermost call is one of MPI's.
    pub position: Position,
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
    /// When and how it was last heard of.
    pub last_sign: LastSign,
    /// The time that its statistics cover.
    pub wall_ns: u64,
    /// If they are of only a part of the run: the nanoseconds from its start.
    pub stretch: Option<[u64; 2]>,
    /// What it has used, if that was measured.
    pub usage: Option<Usage>,
    /// What a timed call costs in real code.
    pub call_cost_ns: u64,
    /// How many steps of its main loop have ended.
    pub steps: u64,
    /// The number and the nanoseconds of the slowest few, in no order.
    pub slowest_steps: Vec<(u64, u64)>,
    /// Its [`probe_format::layout::header::flag`]s.
    pub flags: u64,
    /// Whether a part of its file could not be trusted.
    pub damaged: bool,
    /// What was not recorded as asked.
    pub shortfalls: Shortfalls,
    /// How many futures wait beyond those that its threads list.
    pub unlisted_tasks: u64,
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
    /// Whether the throttle switched it off in any process.
    pub throttled: bool,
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
    /// The job as a whole, if the MPI wrappers recorded it.
    pub mpi: Option<Arc<Mpi>>,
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

    /// The CPU time of all its processes and the largest peak of memory, if all have them.
    pub fn usage(&self) -> Option<Usage> {
        Usage::of_all(self.processes.iter().map(|process| process.usage))
    }

    /// How many futures wait beyond those that its threads list.
    pub fn unlisted_tasks(&self) -> u64 {
        self.processes.iter().fold(0, |sum, process| sum.saturating_add(process.unlisted_tasks))
    }

    /// Whether its rows tell running from waiting.
    pub fn has_cpu_time(&self) -> bool {
        self.subprofiles.iter().all(|subprofile| subprofile.has_cpu_time)
    }

    /// What the probes took, and the CPU time that the program would have taken without them, where that is known.
    pub fn overhead(&self) -> (u64, Option<u64>) {
        let sum = |figure: fn(&Subprofile) -> u64| self.subprofiles.iter().map(figure).fold(0, u64::saturating_add);
        // A running process's own figure is as old as its heartbeat.
        let in_regions = if self.has_cpu_time() { sum(|subprofile| subprofile.cpu_ns) } else { 0 };
        let overhead_ns = sum(|subprofile| subprofile.overhead_ns);
        let Some(cpu_ns) = self.usage().map(|usage| usage.cpu_ns.max(in_regions)) else { return (overhead_ns, None) };
        let bare_ns = without_overhead(cpu_ns, overhead_ns);
        (cpu_ns - bare_ns, Some(bare_ns.max(1)))
    }

    /// If its figures are of only a part of the run: the nanoseconds from its start.
    pub fn stretch(&self) -> Option<[u64; 2]> {
        let all = self.processes.iter().filter_map(|process| process.stretch);
        all.reduce(|[from, to], [other_from, other_to]| [from.min(other_from), to.max(other_to)])
    }

    /// Whether no process has ended the step of this number, which is then what followed the last.
    pub fn is_after_steps(&self, step: u64) -> bool {
        self.processes.iter().all(|process| process.steps <= step)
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
            tree::prune(tree, |node| {
                node.total_ns >= *busy_ns / 100_000 || !node.probe.as_deref().is_some_and(is_plain)
            });
        }
    }

    /// Leaves out the regions and the branches whose share, of the CPU time, of all time and of the time between polls, is under so many
    /// millionths, and the rows of the tree that have `depth` callers or more. A region goes by its total if `by_total`.
    pub fn trim(&mut self, millionths: u64, by_total: bool, depth: usize) {
        for subprofile in &mut self.subprofiles {
            let all_wait_ns = subprofile.own_wait_ns();
            let Subprofile { regions, tree, left_out, cpu_ns, busy_ns, .. } = subprofile;
            let counts =
                |part: u64, whole: u64| u128::from(part) * 1_000_000 >= u128::from(whole) * u128::from(millionths);
            let is_large = |cpu, all| (*cpu_ns > 0 && counts(cpu, *cpu_ns)) || counts(all, *busy_ns);
            let waits_much = |wait_ns| wait_ns > 0 && counts(wait_ns, all_wait_ns);
            let before = [regions.len(), tree.len()];
            regions.retain(|row| {
                waits_much(row.wait_ns)
                    || if by_total {
                        is_large(row.cpu_ns, row.total_ns)
                    } else {
                        is_large(row.self_cpu_ns, row.self_ns)
                    }
            });
            tree::prune(tree, |node| is_large(node.branch_cpu_ns, node.total_ns) || waits_much(node.wait_ns));
            let mut depths: Vec<usize> = Vec::with_capacity(tree.len());
            tree::prune(tree, |node| {
                depths.push(node.parent.map_or(0, |parent| depths[parent] + 1));
                depths.last() < Some(&depth)
            });
            *left_out = [before[0] - regions.len(), before[1] - tree.len()];
        }
    }

    /// Keeps the rows whose path is in. The tree keeps their callers too, so that it stays a tree.
    pub fn retain(&mut self, filter: Filter) {
        let admits = |probe: &Probe| probe.passes(filter);
        self.catalog.retain(|listed| admits(&listed.probe));
        for subprofile in &mut self.subprofiles {
            subprofile.regions.retain(|row| admits(&row.probe));
            subprofile.events.retain(|row| admits(&row.probe));
            subprofile.phases.retain(|row| admits(&row.probe));
            subprofile.counters.retain(|row| admits(&row.probe));
            tree::prune(&mut subprofile.tree, |node| node.probe.as_deref().is_some_and(admits));
        }
    }
}
