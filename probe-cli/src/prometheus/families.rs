//! The metrics. Their names and labels are a contract: later releases only add to them.

use std::sync::LazyLock;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Family {
    pub name: &'static str,
    pub kind: Kind,
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Counter,
    Gauge,
    Histogram(Scale),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scale {
    Seconds,
    Numbers,
}

impl Scale {
    /// The upper bounds of the buckets, in nanoseconds or as they are. They never change, so series can be summed.
    pub fn bounds(self) -> &'static [u64] {
        fn decades(first: u64, decades: u32, hundredths: &[u64]) -> Vec<u64> {
            let within = |decade| hundredths.iter().map(move |step| first * 10u64.pow(decade) * step / 100);
            (0..decades).flat_map(within).chain([first * 10u64.pow(decades)]).collect()
        }
        static SECONDS: LazyLock<Vec<u64>> =
            LazyLock::new(|| decades(1000, 8, &[100, 125, 160, 200, 250, 320, 400, 500, 630, 800]));
        static NUMBERS: LazyLock<Vec<u64>> = LazyLock::new(|| decades(1, 12, &[100, 200, 500]));
        if self == Self::Seconds { &SECONDS } else { &NUMBERS }
    }

    /// In the unit that Prometheus is given.
    pub fn convert(self, value: u128) -> f64 {
        value as f64 / if self == Self::Seconds { 1e9 } else { 1.0 }
    }
}

const fn family(name: &'static str, kind: Kind, labels: &'static [&'static str], help: &'static str) -> Family {
    Family { name, kind, labels, help }
}

pub static START: Family =
    family("probe_start_time_seconds", Kind::Gauge, &[], "When the figures of the latest process began, in Unix time.");
pub static PROCESSES: Family =
    family("probe_running_processes", Kind::Gauge, &[], "Processes that are still recording.");
pub static FOLDED: Family =
    family("probe_folded_names", Kind::Gauge, &[], "Regions, events and counters that have no series of their own.");
pub static CALLS: Family = family("probe_calls_total", Kind::Counter, &["region"], "Calls that have ended.");
pub static BUSY: Family =
    family("probe_busy_seconds_total", Kind::Counter, &["region"], "Time on a thread in a region and its callees.");
pub static CPU: Family =
    family("probe_cpu_seconds_total", Kind::Counter, &["region"], "Time on a core in a region, outside its callees.");
pub static WAITING: Family = family(
    "probe_waiting_seconds_total",
    Kind::Counter,
    &["region"],
    "Time for which a thread was off its core in a region, outside its callees.",
);
pub static PENDING: Family = family(
    "probe_pending_seconds_total",
    Kind::Counter,
    &["region"],
    "Time between the polls of futures that have ended.",
);
pub static CANCELLED: Family =
    family("probe_cancelled_total", Kind::Counter, &["region"], "Futures that were dropped before they were ready.");
pub static TASKS: Family =
    family("probe_pending_calls", Kind::Gauge, &["region"], "Futures that are between two polls.");
pub static LATENCY: Family = family(
    "probe_latency_seconds",
    Kind::Histogram(Scale::Seconds),
    &["region"],
    "Time from the beginning of a call to its end.",
);
pub static EVENTS: Family =
    family("probe_events_total", Kind::Counter, &["event", "outcome"], "Instants, and intervals that have ended.");
pub static INTERVALS: Family =
    family("probe_interval_seconds", Kind::Histogram(Scale::Seconds), &["event", "outcome"], "Lengths of intervals.");
pub static SUMS: Family = family("probe_amount_total", Kind::Counter, &["counter"], "The value of a sum.");
pub static GAUGES: Family = family("probe_level", Kind::Gauge, &["counter"], "The value of a gauge.");
pub static TIMED: Family = family("probe_timed_seconds_total", Kind::Counter, &["counter"], "The time of a timer.");
pub static TIMINGS: Family =
    family("probe_timings_total", Kind::Counter, &["counter"], "How often a timer was stopped.");
pub static VALUES: Family =
    family("probe_values", Kind::Histogram(Scale::Numbers), &["counter"], "The values of a histogram.");
