//! The figures of each kind of row.

use std::collections::BTreeMap;

use probe_format::Kind;
use probe_format::metrics::{self, Amounts};
use probe_report::profile::{self, Inside, Number};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::mpi::Efficiency;
use super::ranks::Spread;

#[derive(Serialize)]
pub struct Region {
    calls: u64,
    timed_calls: u64,
    open_calls: u64,
    total_ns: u64,
    self_ns: u64,
    #[serde(flatten)]
    cpu_time: Option<CpuTime>,
    estimated: bool,
    self_estimated: bool,
    throttled: bool,
    min_ns: u64,
    p50_ns: u64,
    p99_ns: u64,
    max_ns: u64,
    #[serde(flatten)]
    future: Option<Future>,
    #[serde(flatten)]
    metrics: Metrics,
    #[serde(skip_serializing_if = "Option::is_none")]
    inside: Option<Vec<Part>>,
    #[serde(flatten)]
    forwarding: Option<Forwarding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unexplained_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mpi: Option<Efficiency>,
    #[serde(flatten)]
    spread: Option<Spread>,
}

/// What a run has measured beside calls and times.
#[derive(Clone, Copy)]
pub struct Measured {
    pub flags: u64,
    pub cpu_time: bool,
    /// Whether samples are to be listed.
    pub inside: bool,
}

#[derive(Serialize)]
struct Part {
    function: String,
    file: String,
    line: u32,
    samples: u64,
    cpu_ns: u64,
}

impl Measured {
    fn parts(self, inside: &Inside, self_cpu_ns: u64) -> Option<Vec<Part>> {
        let part = |profile::Part { place, samples, cpu_ns }| Part {
            function: place.function.clone(),
            file: place.file.clone(),
            line: place.line,
            samples,
            cpu_ns,
        };
        self.inside.then(|| inside.parts(self.cpu_time.then_some(self_cpu_ns)).into_iter().map(part).collect())
    }
}

#[derive(Serialize)]
struct CpuTime {
    cpu_ns: u64,
    self_cpu_ns: u64,
}

impl CpuTime {
    fn of([cpu_ns, self_cpu_ns]: [u64; 2]) -> Self {
        Self { cpu_ns, self_cpu_ns }
    }
}

#[derive(Serialize)]
struct Future {
    wait_ns: u64,
    polls: u64,
    cancelled: u64,
    pending_calls: u64,
    latency_ns: u64,
    latency_p50_ns: u64,
    latency_p99_ns: u64,
    latency_max_ns: u64,
}

/// The figures that a run with these flags has measured.
struct Metrics(Amounts, u64);

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Self(amounts, flags), mut map) = (self, to.serialize_map(None)?);
        for (index, figure) in metrics::measured_in_nodes(*flags) {
            map.serialize_entry(figure.key, &amounts.get(index))?;
        }
        for (key, index) in [("metrics", Amounts::total as fn(_) -> _), ("self_metrics", Amounts::own)] {
            let counts = metrics::counted(*flags).map(|(event, about)| (about.figure.key, amounts.get(index(event))));
            let counts = BTreeMap::from_iter(counts);
            if !counts.is_empty() {
                map.serialize_entry(key, &counts)?;
            }
        }
        map.end()
    }
}

#[derive(Serialize)]
struct Forwarding {
    forwarded: u64,
    held_back: u64,
}

impl Region {
    pub fn of(row: &profile::Region, measured: Measured) -> Self {
        Self {
            calls: row.calls,
            timed_calls: row.timed_calls(),
            open_calls: row.open,
            total_ns: row.total_ns,
            self_ns: row.self_ns,
            cpu_time: measured.cpu_time.then_some(CpuTime::of(row.measured_cpu_ns())),
            estimated: row.estimated,
            self_estimated: row.self_estimated,
            throttled: row.throttled,
            min_ns: row.min_ns,
            p50_ns: row.percentile_ns(50),
            p99_ns: row.percentile_ns(99),
            max_ns: row.max_ns,
            future: row.is_async().then(|| Future {
                wait_ns: row.wait_ns,
                polls: row.polls,
                cancelled: row.cancelled,
                pending_calls: row.pending,
                latency_ns: row.total_latency_ns(),
                latency_max_ns: row.latencies.percentile(100),
                latency_p50_ns: row.latencies.percentile(50),
                latency_p99_ns: row.latencies.percentile(99),
            }),
            forwarding: (row.forwarded | row.held_back != 0)
                .then_some(Forwarding { forwarded: row.forwarded, held_back: row.held_back }),
            metrics: Metrics(row.amounts.clone(), measured.flags),
            inside: measured.parts(&row.inside, row.measured_cpu_ns()[1]),
            lost_ns: row.lost_ns,
            unexplained_ns: row.unexplained_ns,
            mpi: row.efficiency.map(Efficiency::of),
            spread: Spread::of(row.spread, true),
        }
    }
}

#[derive(Serialize)]
pub struct Node {
    parent: Option<usize>,
    depth: usize,
    adopted: bool,
    throttled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait_ns: Option<u64>,
    calls: u64,
    open_calls: u64,
    total_ns: u64,
    self_ns: u64,
    #[serde(flatten)]
    cpu_time: Option<CpuTime>,
    estimated: bool,
    self_estimated: bool,
    #[serde(flatten)]
    metrics: Metrics,
    #[serde(skip_serializing_if = "Option::is_none")]
    inside: Option<Vec<Part>>,
    #[serde(flatten)]
    spread: Option<Spread>,
}

impl Node {
    pub fn of(node: &profile::TreeNode, parent: Option<(usize, &Self)>, measured: Measured) -> Self {
        Self {
            parent: parent.map(|(index, _)| index),
            depth: parent.map_or(0, |(_, parent)| parent.depth + 1),
            calls: node.calls,
            open_calls: node.open,
            total_ns: node.total_ns,
            self_ns: node.self_ns,
            cpu_time: measured.cpu_time.then_some(CpuTime::of(node.measured_cpu_ns())),
            adopted: node.adopted,
            wait_ns: (node.wait_ns > 0).then_some(node.wait_ns),
            throttled: node.throttled,
            estimated: node.estimated,
            self_estimated: node.self_estimated,
            metrics: Metrics(node.amounts.clone(), measured.flags),
            inside: measured.parts(&node.inside, node.measured_cpu_ns()[1]),
            spread: Spread::of(node.spread.as_deref().copied(), true),
        }
    }
}

#[derive(Serialize)]
pub struct Event<'a> {
    outcome: Option<&'a str>,
    count: u64,
    open: u64,
    total_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    p50_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    p99_ns: Option<u64>,
    max_ns: u64,
    sums: BTreeMap<&'a str, Sum>,
    #[serde(skip_serializing_if = "Option::is_none")]
    held_back: Option<u64>,
    #[serde(flatten)]
    spread: Option<Spread>,
}

/// A float that is not finite becomes `null`.
#[derive(Serialize)]
#[serde(untagged)]
enum Sum {
    Integer(i128),
    Float(f64),
}

impl<'a> Event<'a> {
    pub fn of(row: &'a profile::Event) -> Self {
        let sums = row.sums.iter().map(|(field, total)| match *total {
            Number::Integer(total) => (field.as_str(), Sum::Integer(total)),
            Number::Float(total) => (field.as_str(), Sum::Float(total)),
        });
        let &profile::Event { count, total_ns, max_ns, .. } = row;
        Self {
            outcome: row.outcome.as_deref(),
            count,
            open: row.open,
            total_ns,
            p50_ns: row.percentile_ns(50),
            p99_ns: row.percentile_ns(99),
            max_ns,
            sums: sums.collect(),
            held_back: (row.held_back > 0).then_some(row.held_back),
            spread: Spread::of(row.spread, total_ns > 0),
        }
    }
}

#[derive(Serialize)]
pub struct Phase<'a> {
    group: &'a str,
    count: u64,
    total_ns: u64,
    #[serde(flatten)]
    spread: Option<Spread>,
}

impl<'a> Phase<'a> {
    pub fn of(row: &'a profile::Phase) -> Self {
        Self { group: &row.probe.group, count: row.count, total_ns: row.total_ns, spread: Spread::of(row.spread, true) }
    }
}

#[derive(Serialize)]
pub struct Counter<'a> {
    kind: &'static str,
    description: &'a str,
    value: i128,
    #[serde(flatten)]
    of_kind: OfKind,
    #[serde(flatten)]
    spread: Option<Spread>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum OfKind {
    Sum { count: u64 },
    Gauge { peak: i128 },
    Timer { count: u64, max_ns: i128 },
    Histogram { count: u64, sum: u128, p50: u64, p99: u64, max: i128, buckets: Vec<Bucket> },
}

#[derive(Serialize)]
struct Bucket {
    low: u64,
    high: u64,
    count: u64,
}

impl<'a> Counter<'a> {
    pub fn of(row: &'a profile::Counter) -> Self {
        let &profile::Counter { value, count, sum, peak, .. } = row;
        let of_kind = match row.probe.kind {
            Kind::Gauge => OfKind::Gauge { peak },
            Kind::Timer => OfKind::Timer { count, max_ns: peak },
            Kind::Histogram => {
                let buckets = row.buckets().map(|(low, high, count)| Bucket { low, high, count }).collect();
                OfKind::Histogram { count, sum, p50: row.percentile(50), p99: row.percentile(99), max: peak, buckets }
            }
            _ => OfKind::Sum { count },
        };
        let spread = Spread::of(row.spread, row.probe.kind == Kind::Timer);
        Self { kind: row.probe.kind.word(), description: &row.probe.description, value, of_kind, spread }
    }
}
