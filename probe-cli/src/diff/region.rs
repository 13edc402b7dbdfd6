//! One figure of one region or interval, in each repeat of a run.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use probe_format::{Kind, Probe};
use probe_report::text;
use statrs::statistics::{Data, Median};

use super::Metric;
use super::saved::Row;

/// Calls differ in kind if their times are so many times apart.
const WIDE_SPREAD: f64 = 3.0;
/// The same if their mean is so many times their median, since a few take most of the time.
const WIDE_SKEW: f64 = 1.5;

/// Rows are matched, and listed in the JSON, within these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// The regions, by the metric that was chosen.
    Regions,
    /// The async ones again, by their latency, if no metric was chosen.
    Latencies,
    Intervals,
}

pub struct Region {
    /// Only the name, the path and the place are known.
    pub probe: Probe,
    pub outcome: Option<String>,
    pub group: Group,
    pub metric: Metric,
    /// The metric in each repeat that has it. There is at least one.
    pub values: Vec<f64>,
    /// In a repeat, on average. For a latency it includes the time between polls.
    pub total_ns: f64,
    /// In a repeat, on average.
    pub calls: f64,
    /// The total on the rank that has most of it, as the median of the repeats.
    pub slowest_rank_ns: f64,
    /// The part of its total that is outside its callees.
    pub self_share: f64,
    /// Under the MPI wrappers: its self time over all ranks, with waits moved to the regions that caused them.
    pub blamed_ns: Option<f64>,
    /// Whether its calls are of such different lengths that a figure per call depends on their mix.
    pub is_varied: bool,
    pub is_async: bool,
    /// Whether any of the values rests on a budget's sample.
    pub estimated: bool,
    /// Whether the throttle stopped it in any repeat, so that its figures say nothing of a change.
    pub throttled: bool,
}

impl Region {
    /// One for each region that has the metric in any repeat. `is_shared` says that the metric is a perf event which
    /// shared a counter, so that all its values are estimates.
    pub fn all(repeats: &[&[Row]], group: Group, metric: Metric, is_shared: bool) -> Result<Vec<Self>> {
        let has_metric = |row: &&Row| match group {
            // An instant has no time, and an interval of the first release no percentile.
            Group::Intervals => {
                row.total_ns > Some(0.0) && row.calls > Some(0.0) && (metric != Metric::P99 || row.p99_ns.is_some())
            }
            _ => !metric.is_latency() || row.wait_ns.is_some(),
        };
        // A scope and a future may share both name and path, and then count as one.
        let mut rows = BTreeMap::<_, (&Row, Vec<Vec<&Row>>)>::new();
        for (index, repeat) in repeats.iter().enumerate() {
            for row in repeat.iter().filter(has_metric) {
                let entry = rows.entry((&row.path, &row.name, &row.outcome));
                entry.or_insert_with(|| (row, vec![Vec::new(); repeats.len()])).1[index].push(row);
            }
        }
        let regions = rows.into_values().map(|(first, by_repeat)| {
            let values = by_repeat.iter().filter_map(|rows| metric.of(rows).transpose()).collect::<Result<_, _>>();
            let rows = || by_repeat.iter().flatten();
            let mean = |figure: &dyn Fn(&Row) -> Option<f64>| {
                rows().filter_map(|row| figure(row)).sum::<f64>() / repeats.len() as f64
            };
            let pending_ns = if metric.is_latency() { mean(&|row| row.wait_ns) } else { 0.0 };
            let on_slowest_rank =
                by_repeat.iter().map(|rows| rows.iter().filter_map(|row| row.rank_max_ns.or(row.total_ns)).sum());
            let (path, file, line) = (first.path.clone(), first.file.clone(), first.line.map_or(0, |line| line as u32));
            Ok(Self {
                probe: Probe { kind: Kind::Function, path, file, line, ..Probe::made_up(&first.name) },
                outcome: first.outcome.clone(),
                group,
                metric,
                values: values.map_err(|cause| anyhow!(cause))?,
                total_ns: mean(&|row| row.total_ns) + pending_ns,
                calls: mean(&|row| row.calls),
                slowest_rank_ns: Data::new(Vec::from_iter(on_slowest_rank)).median(),
                self_share: mean(&|row| row.self_ns) / mean(&|row| row.total_ns).max(1.0),
                blamed_ns: first.lost_ns.map(|_| mean(&|row| row.unexplained_ns.or(Some(row.self_ns? + row.lost_ns?)))),
                is_varied: 2 * rows().filter(|row| is_varied(row, metric) == Some(true)).count() > rows().count(),
                is_async: rows().any(|row| row.wait_ns.is_some()),
                estimated: is_shared || rows().any(|row| metric.is_estimated(row)),
                throttled: rows().any(|row| row.throttled),
            })
        });
        regions.filter(|region| !region.as_ref().is_ok_and(|region| region.values.is_empty())).collect()
    }

    pub fn median(&self) -> f64 {
        Data::new(self.values.clone()).median()
    }

    pub fn show(&self) -> String {
        text::marked(self.metric.show(self.median()), self.estimated)
    }
}

fn is_varied(row: &Row, metric: Metric) -> Option<bool> {
    let (least, median, p99) = if metric.is_latency() {
        (None, row.latency_p50_ns?, row.latency_p99_ns?)
    } else {
        (row.min_ns, row.p50_ns?, row.p99_ns?)
    };
    let mean = if metric.is_latency() { Metric::Latency } else { Metric::Mean }.of(&[row]).ok()??;
    Some(
        p99 >= WIDE_SPREAD * median
            || mean >= WIDE_SKEW * median
            || least.is_some_and(|least| median >= WIDE_SPREAD * least),
    )
}
