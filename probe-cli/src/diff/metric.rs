//! The figure that is compared.

use std::sync::LazyLock;

use clap::builder::PossibleValue;
use probe_format::metrics::PERF_EVENTS;
use probe_report::text::{count, time};

use super::saved::Row;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Mean,
    Total,
    SelfTime,
    Cpu,
    P99,
    Latency,
    LatencyP99,
    Calls,
    Allocs,
    /// A perf event outside callees, by its name.
    Counted(&'static str),
}

impl clap::ValueEnum for Metric {
    fn value_variants<'a>() -> &'a [Self] {
        use Metric::{Allocs, Calls, Counted, Cpu, Latency, LatencyP99, Mean, P99, SelfTime, Total};
        static ALL: LazyLock<Vec<Metric>> = LazyLock::new(|| {
            let events = PERF_EVENTS.iter().map(|event| Counted(event.figure.key));
            [Mean, Total, SelfTime, Cpu, P99, Latency, LatencyP99, Calls, Allocs].into_iter().chain(events).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

impl Metric {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::Total => "total",
            Self::SelfTime => "self",
            Self::Cpu => "cpu",
            Self::P99 => "p99",
            Self::Latency => "latency",
            Self::LatencyP99 => "latency-p99",
            Self::Calls => "calls",
            Self::Allocs => "allocs",
            Self::Counted(name) => name,
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Counted(name) => name,
            Self::Mean => "mean time per call",
            Self::Total => "total time",
            Self::SelfTime => "self time",
            Self::Cpu => "self CPU time",
            Self::P99 => "99th percentile of the time per call",
            Self::Latency => "mean latency",
            Self::LatencyP99 => "99th percentile of the latency",
            Self::Calls => "number of calls",
            Self::Allocs => "number of allocations",
        }
    }

    /// The figure of the rows that one region has in one repeat, or why the report lacks it.
    ///
    /// A region that did not run has a total of zero, but no time per call.
    pub(super) fn of(self, rows: &[&Row]) -> Result<Option<f64>, &'static str> {
        let sum = |figure: fn(&Row) -> Option<f64>| rows.iter().try_fold(0.0, |sum, row| Some(sum + figure(row)?));
        let longest =
            |figure: fn(&Row) -> Option<f64>| rows.iter().try_fold(0.0, |most, row| Some(figure(row)?.max(most)));
        let total = || sum(|row| row.total_ns).ok_or("a region has no `total_ns`");
        let calls = || sum(|row| row.calls).ok_or("a region has no `calls`");
        Ok(Some(match self {
            _ if self.is_per_call() && rows.is_empty() => return Ok(None),
            Self::Latency | Self::LatencyP99 if calls()? == 0.0 => return Ok(None),
            // A report of the first release has only the two parts.
            Self::Latency => {
                let latency = sum(|row| row.latency_ns.or(Some(row.total_ns? + row.wait_ns?)));
                latency.ok_or("an async region has no `total_ns`")? / calls()?
            }
            Self::LatencyP99 => longest(|row| row.latency_p99_ns).ok_or("an async region has no `latency_p99_ns`")?,
            Self::Mean => total()? / (calls()? + sum(|row| row.open_calls).unwrap_or(0.0)).max(1.0),
            Self::Total => total()?,
            Self::SelfTime => sum(|row| row.self_ns).ok_or("a region has no `self_ns`")?,
            Self::Cpu => sum(|row| row.self_cpu_ns)
                .ok_or("CPU time was not measured, as in a run of the first release or with PROBE_METRICS=none")?,
            Self::P99 => longest(|row| row.p99_ns).ok_or("a region has no `p99_ns`")?,
            Self::Calls => calls()?,
            Self::Allocs => sum(|row| row.allocs)
                .ok_or("allocations were not counted; that takes `probe::Allocator` as the global allocator")?,
            Self::Counted(name) => rows
                .iter()
                .try_fold(0.0, |sum, row| Some(sum + row.self_metrics.get(name)?.0?))
                .ok_or("that event was not counted; record the run with `probe run --metrics` and its name")?,
        }))
    }

    /// Whether a row's figure rests on a budget's sample.
    pub(super) fn is_estimated(self, row: &Row) -> bool {
        if matches!(self, Self::SelfTime | Self::Cpu) { row.self_estimated } else { self.is_time() && row.estimated }
    }

    /// The relative standard error that no number of repeats removes: a percentile is the middle of a bucket.
    pub(super) fn error(self) -> f64 {
        if matches!(self, Self::P99 | Self::LatencyP99) { 0.025 } else { 0.0 }
    }

    pub(super) fn is_per_call(self) -> bool {
        matches!(self, Self::Mean | Self::P99) || self.is_latency()
    }

    pub(super) fn is_latency(self) -> bool {
        matches!(self, Self::Latency | Self::LatencyP99)
    }

    /// What stands for it in an interval, if anything does.
    pub(super) fn of_intervals(self) -> Option<Self> {
        match self {
            Self::Mean | Self::Latency => Some(Self::Mean),
            Self::P99 | Self::LatencyP99 => Some(Self::P99),
            Self::Total => Some(Self::Total),
            _ => None,
        }
    }

    pub(super) fn is_time(self) -> bool {
        !matches!(self, Self::Calls | Self::Allocs | Self::Counted(_))
    }

    pub(super) fn show(self, value: f64) -> String {
        let whole = value.round() as u64;
        match self {
            _ if !self.is_time() => count(whole),
            // Whole nanoseconds would hide a change of several percent.
            Self::Mean if value < 99.95 => format!("{value:.1} ns"),
            _ => time(whole),
        }
    }
}
