//! The rows of a profile.

use std::fmt;
use std::sync::Arc;

use probe_format::layout::{mpi, octave};
use probe_format::metrics::Amounts;
use probe_format::{Kind, Probe};

use super::distribution::{self, Distribution};
use super::{Efficiency, Inside, Spinning, Spread};
use crate::process::Buckets;

/// A message names a row's probe by its index in the sender's catalog, so the row's own copy is not sent.
#[cfg(feature = "reduction")]
fn unsent_probe() -> Arc<Probe> {
    Arc::new(Probe::made_up(""))
}

/// A region, wherever it was called from.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Region {
    /// What it is.
    #[cfg_attr(feature = "reduction", serde(skip, default = "unsent_probe"))]
    pub probe: Arc<Probe>,
    /// Calls that have ended.
    pub calls: u64,
    /// Calls that have not. Their time so far is in the total and the self time.
    pub open: u64,
    /// The time of outermost calls; for a future, of its polls.
    pub total_ns: u64,
    /// The part of that outside any region or interval below.
    pub self_ns: u64,
    /// The part of the total in which its thread was on a core and outside MPI; all of it, where that was not measured.
    pub cpu_ns: u64,
    /// The same part of the self time.
    pub self_cpu_ns: u64,
    /// What those two leave out.
    pub spinning: Spinning,
    /// The part of the rest in which the thread could have run, as far as that is known.
    pub preempted_ns: u64,
    /// Whether its times rest on a sample of its calls, under a budget.
    pub estimated: bool,
    /// Whether its self time does, or rests on a callee's estimate.
    pub self_estimated: bool,
    /// Whether the throttle switched it off in any process. Its later time there is its callers'.
    pub throttled: bool,
    /// Whether it calls itself, directly or through others.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub recursive: bool,
    /// The shortest ended call.
    pub min_ns: u64,
    /// The longest ended call.
    pub max_ns: u64,
    /// The times of ended calls.
    pub durations: Distribution,
    /// A future's polls.
    pub polls: u64,
    /// Futures dropped before they were ready. They count as calls too.
    pub cancelled: u64,
    /// The time between the polls of ended futures.
    pub wait_ns: u64,
    /// The part of that in which they awaited no other async region.
    pub own_wait_ns: u64,
    /// That, and the time of its polls outside those of other async regions.
    pub own_latency_ns: u64,
    /// Futures that are between two polls now.
    pub pending: u64,
    /// The sum of the latencies. A file of the first release has none.
    pub latency_ns: u64,
    /// The times from a future's first poll to its end.
    pub latencies: Distribution,
    /// What the metrics counted.
    pub amounts: Amounts,
    /// The samples of its self time, if they were named.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub inside: Inside,
    /// Its total over the ranks, if there are several.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub spread: Option<Spread>,
    /// The time for which other ranks waited because its self time was uneven, summed over them.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub lost_ns: Option<u64>,
    /// For an MPI call, its share of the time in MPI that no imbalance explains.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub unexplained_ns: Option<u64>,
    /// If it holds MPI calls, how well the ranks used their time in it.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub efficiency: Option<Efficiency>,
    /// What its untimed calls cost, under a budget.
    pub counting_ns: u64,
    /// Calls or polls that were passed on to other profilers, open ones included.
    pub forwarded: u64,
    /// Those that the spam rule held back.
    pub held_back: u64,
}

impl Region {
    pub(super) fn new(probe: Arc<Probe>) -> Self {
        Self {
            probe,
            calls: 0,
            open: 0,
            total_ns: 0,
            self_ns: 0,
            cpu_ns: 0,
            self_cpu_ns: 0,
            spinning: Spinning::default(),
            preempted_ns: 0,
            estimated: false,
            self_estimated: false,
            throttled: false,
            recursive: false,
            min_ns: 0,
            max_ns: 0,
            durations: Distribution::default(),
            polls: 0,
            cancelled: 0,
            wait_ns: 0,
            own_wait_ns: 0,
            own_latency_ns: 0,
            pending: 0,
            latency_ns: 0,
            latencies: Distribution::default(),
            amounts: Amounts::default(),
            inside: Inside::default(),
            spread: None,
            lost_ns: None,
            unexplained_ns: None,
            efficiency: None,
            counting_ns: 0,
            forwarded: 0,
            held_back: 0,
        }
    }

    /// The part of the self time in which its thread was off its core.
    pub fn waiting_ns(&self) -> u64 {
        self.self_ns.saturating_sub(self.self_cpu_ns)
    }

    /// The CPU time of its total and of its self time, with what MPI spent on a core.
    pub fn measured_cpu_ns(&self) -> [u64; 2] {
        [self.cpu_ns.saturating_add(self.spinning.total_ns()), self.self_cpu_ns.saturating_add(self.spinning.self_ns())]
    }

    /// Whether it is a call of the MPI library, if the wrappers recorded the run.
    pub fn is_mpi_call(&self) -> bool {
        mpi::is_call(&self.probe.category, &self.probe.name)
    }

    /// [`Self::lost_ns`]. Without the MPI wrappers it is a guess from the ranks' totals, to which waiting looks the same.
    pub fn lost_or_guess_ns(&self) -> u64 {
        let guess = |spread: Spread| {
            u128::from(spread.max.saturating_sub(spread.mean)) * u128::from(self.self_ns)
                / u128::from(spread.mean.max(1))
        };
        self.lost_ns.or(self.spread.map(|spread| guess(spread).try_into().unwrap_or(u64::MAX))).unwrap_or(0)
    }

    /// What a job would gain without it: its self CPU time, and the time in MPI that is put down to it.
    pub fn cost_ns(&self) -> u64 {
        self.lost_ns.into_iter().chain(self.unexplained_ns).fold(self.self_cpu_ns, u64::saturating_add)
    }

    /// Its ranks' totals, without the MPI calls inside it. Those would make every rank look alike.
    pub fn spread_of_work(&self) -> Option<Spread> {
        self.efficiency.and_then(|efficiency| efficiency.useful).or(self.spread)
    }

    /// How often its probe ran: for each call, or for each poll of a future.
    pub fn entries(&self) -> u64 {
        self.calls.max(self.polls)
    }

    /// The calls whose time was measured.
    pub fn timed_calls(&self) -> u64 {
        self.durations.count().min(self.calls)
    }

    /// The mean time of a call, the open ones too. Under recursion the total lacks the inner calls, so the mean is that
    /// of the histogram, within 4%.
    pub fn mean_ns(&self) -> u64 {
        let mean_ns = match self.durations.mean() {
            Some(mean_ns) if self.recursive => mean_ns.min(self.max_ns),
            _ => self.total_ns / self.calls.saturating_add(self.open).max(1),
        };
        // A call that has only just begun is not a short one.
        mean_ns.max(self.min_ns)
    }

    /// The time that `percent` of the ended calls took at most, within 4%.
    pub fn percentile_ns(&self, percent: u8) -> u64 {
        self.durations.percentile(percent).max(self.min_ns).min(self.max_ns)
    }

    /// Whether its calls have a latency apart from their busy time.
    pub fn is_async(&self) -> bool {
        self.probe.kind == Kind::Future && (!self.probe.is_span || self.wait_ns > 0)
    }

    /// The time from beginning to end of each ended call: for an async region, its latency.
    pub fn elapsed(&self) -> &Distribution {
        if self.probe.kind == Kind::Future { &self.latencies } else { &self.durations }
    }

    /// The sum of the latencies of ended futures.
    pub fn total_latency_ns(&self) -> u64 {
        if self.latency_ns > 0 || self.calls == 0 {
            self.latency_ns
        } else {
            self.total_ns.saturating_add(self.wait_ns)
        }
    }
}

/// A region or an interval under one chain of callers. A recursive call counts at the node of the outermost one.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct TreeNode {
    /// What it is; `None` for the node that holds the calls for which a thread's tree had no more room.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub probe: Option<Arc<Probe>>,
    /// The index of its caller.
    pub parent: Option<usize>,
    /// Calls that have ended.
    pub calls: u64,
    /// Calls that have not.
    pub open: u64,
    /// The time of outermost calls.
    pub total_ns: u64,
    /// The time outside any call below.
    pub self_ns: u64,
    /// The part of the total in which its thread was on a core and outside MPI; all of it, where that was not measured.
    pub cpu_ns: u64,
    /// The same part of the self time.
    pub self_cpu_ns: u64,
    /// What those two leave out.
    pub spinning: Spinning,
    /// The self CPU time of it and of all below it, on whichever thread.
    pub branch_cpu_ns: u64,
    /// The time between the polls of its ended futures.
    pub wait_ns: u64,
    /// The part of that in which they awaited no other async region.
    pub own_wait_ns: u64,
    /// Whether the throttle switched its region off.
    pub throttled: bool,
    /// Whether its region calls itself, so that its calls may include some that other regions made.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub recursive: bool,
    /// Whether its calls ran beside their parent, which their threads had adopted.
    pub adopted: bool,
    /// Whether its times rest on a sample of its calls, under a budget.
    pub estimated: bool,
    /// Whether its self time does, or rests on a callee's estimate.
    pub self_estimated: bool,
    /// What the metrics counted.
    pub amounts: Amounts,
    /// The samples of its self time, if they were named.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub inside: Inside,
    /// Its total over the ranks, if there are several. Boxed, since a tree may have millions of nodes without one.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub spread: Option<Box<Spread>>,
}

impl TreeNode {
    pub(super) fn is_empty(&self) -> bool {
        self.calls | self.open | self.total_ns == 0
    }

    /// As [`Region::measured_cpu_ns`].
    pub fn measured_cpu_ns(&self) -> [u64; 2] {
        [self.cpu_ns.saturating_add(self.spinning.total_ns()), self.self_cpu_ns.saturating_add(self.spinning.self_ns())]
    }

    /// The part of the self time in which its thread was off its core.
    pub fn waiting_ns(&self) -> u64 {
        self.self_ns.saturating_sub(self.self_cpu_ns)
    }
}

/// The total of a field.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub enum Number {
    /// Of integers.
    Integer(i128),
    /// Of floats.
    Float(f64),
}

impl Number {
    /// The nearest float.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(a.saturating_add(b)),
            _ => Self::Float(self.as_f64() + other.as_f64()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(out),
            Self::Float(number) => number.fmt(out),
        }
    }
}

/// One outcome of an event; or the payloads of a region, under the region's name.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Event {
    /// What it is.
    #[cfg_attr(feature = "reduction", serde(skip, default = "unsent_probe"))]
    pub probe: Arc<Probe>,
    /// The variant in snake case, or `abandoned`.
    pub outcome: Option<String>,
    /// Instants and ended intervals.
    pub count: u64,
    /// Threads on which a nested interval is open.
    pub open: u64,
    /// The time of the intervals, nested open ones included.
    pub total_ns: u64,
    /// The longest ended one.
    pub max_ns: u64,
    /// Whether its intervals lie inside each other.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub recursive: bool,
    /// The lengths of the ended ones.
    pub durations: Distribution,
    /// Intervals that were held back from other profilers. That is before their outcome is known, so any of an event's
    /// rows may have them.
    pub held_back: u64,
    /// The summed fields by name, in their order.
    pub sums: Vec<(String, Number)>,
    /// Its total over the ranks, if there are several; its count if it took no time.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub spread: Option<Spread>,
}

impl Event {
    /// The mean time of an interval, as [`Region::mean_ns`].
    pub fn mean_ns(&self) -> u64 {
        match self.durations.mean() {
            Some(mean_ns) if self.recursive => mean_ns.min(self.max_ns),
            _ => self.total_ns / self.count.saturating_add(self.open).max(1),
        }
    }

    /// The time that `percent` of its intervals took at most, within 4%. `None` for instants, and in the first release.
    pub fn percentile_ns(&self, percent: u8) -> Option<u64> {
        (self.durations.count() > 0).then(|| self.durations.percentile(percent).min(self.max_ns))
    }
}

/// A phase.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Phase {
    /// What it is.
    #[cfg_attr(feature = "reduction", serde(skip, default = "unsent_probe"))]
    pub probe: Arc<Probe>,
    /// How often it was entered.
    pub count: u64,
    /// The time in it.
    pub total_ns: u64,
    /// Its total over the ranks, if there are several.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub spread: Option<Spread>,
}

/// A counter of any kind.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Counter {
    /// What it is.
    #[cfg_attr(feature = "reduction", serde(skip, default = "unsent_probe"))]
    pub probe: Arc<Probe>,
    /// A sum, a gauge's value, a timer's nanoseconds, or the number of values in a histogram.
    pub value: i128,
    /// How often it was added to, started or recorded in; zero for a gauge.
    pub count: u64,
    /// The sum of a histogram's values.
    pub sum: u128,
    /// A gauge's peak in any one process, a timer's longest time, or a histogram's largest value.
    pub peak: i128,
    /// Its value over the ranks, if there are several; a gauge's peak.
    #[cfg_attr(feature = "reduction", serde(skip))]
    pub spread: Option<Spread>,
    pub(super) buckets: Buckets,
}

impl Counter {
    /// A histogram's buckets that are not empty: the lowest value, the highest, and the count.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64, u64)> {
        self.buckets.iter().map(|&(bucket, count)| {
            let (low, high) = octave::bounds(bucket.into());
            (low, high, count)
        })
    }

    /// The value that `percent` of a histogram's values were at most, within 3.2%.
    pub fn percentile(&self, percent: u8) -> u64 {
        let (low, high) = octave::bounds(distribution::percentile(&self.buckets, percent).unwrap_or(0).into());
        low.midpoint(high).min(self.peak as u64)
    }
}
