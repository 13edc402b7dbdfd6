//! A snapshot's rows. Their fields are named as the keys of `probe report --json` are.

use std::collections::BTreeMap;

use probe_format::metrics::{ALLOCATIONS, Amounts, counted};
use probe_report::profile::{Counter, Event, Phase, Region};

use crate::api::counter::CounterKind;

/// A region's figures. Times are summed over threads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegionRow {
    /// A function's whole signature, or the name that it was given.
    pub name: String,
    /// What filters match.
    pub path: String,
    /// Its level.
    pub level: u8,
    /// Its category.
    pub category: String,
    /// Its source file.
    pub file: String,
    /// Its line there.
    pub line: u32,
    /// Calls that have ended.
    pub calls: u64,
    /// Those of them whose time was measured.
    pub timed_calls: u64,
    /// The time of outermost calls, open ones included; for a future, of its polls.
    pub total_ns: u64,
    /// The part of that outside any region or interval below.
    pub self_ns: u64,
    /// The part of the total in which its thread was on a core. The rest is waiting. `None` if it was not measured.
    pub cpu_ns: Option<u64>,
    /// The same part of the self time.
    pub self_cpu_ns: Option<u64>,
    /// Whether its times rest on a sample of its calls, under a budget.
    pub estimated: bool,
    /// Whether its self time does, or rests on a callee's estimate.
    pub self_estimated: bool,
    /// Whether `PROBE_THROTTLE` switched it off. Its later time is its callers'.
    pub throttled: bool,
    /// The shortest ended call.
    pub min_ns: u64,
    /// The median, within 4%.
    pub p50_ns: u64,
    /// The 99th percentile, within 4%.
    pub p99_ns: u64,
    /// The longest ended call.
    pub max_ns: u64,
    /// The time between the polls of ended futures.
    pub wait_ns: u64,
    /// A future's polls.
    pub polls: u64,
    /// Futures dropped before they were ready. They count as calls too.
    pub cancelled: u64,
    /// The median time from a future's first poll to its end.
    pub latency_p50_ns: u64,
    /// The 99th percentile of that.
    pub latency_p99_ns: u64,
    /// Allocations outside any region below, under an [`Allocator`](crate::Allocator).
    pub allocs: u64,
    /// The bytes that they asked for.
    pub alloc_bytes: u64,
    /// The count of each event of `PROBE_METRICS` in its outermost calls, by name.
    pub metrics: Vec<(&'static str, u64)>,
    /// The part of that outside any region below.
    pub self_metrics: Vec<(&'static str, u64)>,
}

/// The figures of one outcome of an event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EventRow {
    /// The event's name, or that of the region whose payload it was.
    pub name: String,
    /// What filters match.
    pub path: String,
    /// The variant of an enum outcome in snake case, or `abandoned`.
    pub outcome: Option<String>,
    /// Instants and ended intervals.
    pub count: u64,
    /// The time of the intervals.
    pub total_ns: u64,
    /// The longest of them.
    pub max_ns: u64,
    /// The totals of the fields marked `#[event(sum)]`. Those of integers are exact up to 2^53.
    pub sums: BTreeMap<String, f64>,
}

/// A phase's figures. They include the present one's time so far.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PhaseRow {
    /// The enum and the variant, or the name that it was given.
    pub name: String,
    /// What filters match.
    pub path: String,
    /// How often it was entered.
    pub count: u64,
    /// The time in it.
    pub total_ns: u64,
}

/// A counter's figures.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CounterRow {
    /// The name of its static.
    pub name: String,
    /// What filters match.
    pub path: String,
    /// Its kind.
    pub kind: CounterKind,
    /// A sum, a gauge's value, a timer's nanoseconds, or the number of values in a histogram.
    pub value: i128,
    /// A gauge's highest value.
    pub peak: Option<i64>,
    /// A histogram's buckets that are not empty.
    pub buckets: Vec<Bucket>,
}

/// How many of a histogram's values were in a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bucket {
    /// The range's lowest value.
    pub low: u64,
    /// Its highest.
    pub high: u64,
    /// How many values were in it.
    pub count: u64,
}

impl RegionRow {
    pub(super) fn new(row: &Region, has_cpu_time: bool, flags: u64) -> Self {
        let counts = |index: fn(usize) -> usize| {
            counted(flags).map(|(event, about)| (about.figure.key, row.amounts.get(index(event)))).collect()
        };
        let [allocs, alloc_bytes] = row.amounts.of(&ALLOCATIONS);
        Self {
            name: row.probe.name.clone(),
            path: row.probe.path.clone(),
            level: row.probe.level,
            category: row.probe.category.clone(),
            file: row.probe.file.clone(),
            line: row.probe.line,
            calls: row.calls,
            timed_calls: row.timed_calls(),
            total_ns: row.total_ns,
            self_ns: row.self_ns,
            cpu_ns: has_cpu_time.then_some(row.measured_cpu_ns()[0]),
            self_cpu_ns: has_cpu_time.then_some(row.measured_cpu_ns()[1]),
            estimated: row.estimated,
            self_estimated: row.self_estimated,
            throttled: row.throttled,
            min_ns: row.min_ns,
            p50_ns: row.percentile_ns(50),
            p99_ns: row.percentile_ns(99),
            max_ns: row.max_ns,
            wait_ns: row.wait_ns,
            polls: row.polls,
            cancelled: row.cancelled,
            latency_p50_ns: row.latencies.percentile(50),
            latency_p99_ns: row.latencies.percentile(99),
            allocs,
            alloc_bytes,
            metrics: counts(Amounts::total),
            self_metrics: counts(Amounts::own),
        }
    }
}

impl EventRow {
    pub(super) fn new(row: &Event) -> Self {
        let Event { count, total_ns, max_ns, .. } = *row;
        let sums = row.sums.iter().map(|(field, sum)| (field.clone(), sum.as_f64())).collect();
        let (name, path) = (row.probe.name.clone(), row.probe.path.clone());
        Self { name, path, outcome: row.outcome.clone(), count, total_ns, max_ns, sums }
    }
}

impl PhaseRow {
    pub(super) fn new(row: &Phase) -> Self {
        Self { name: row.probe.name.clone(), path: row.probe.path.clone(), count: row.count, total_ns: row.total_ns }
    }
}

impl CounterRow {
    pub(super) fn new(row: &Counter) -> Option<Self> {
        let kind = CounterKind::of(row.probe.kind)?;
        Some(Self {
            name: row.probe.name.clone(),
            path: row.probe.path.clone(),
            kind,
            value: row.value,
            peak: (kind == CounterKind::Gauge).then_some(row.peak as i64),
            buckets: row.buckets().map(|(low, high, count)| Bucket { low, high, count }).collect(),
        })
    }
}
