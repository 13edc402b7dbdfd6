//! What changed between two runs.
//!
//! Each [`Side`] is read from a report's JSON, `matching` pairs their regions, and `statistics` judges each pair. The
//! [`Diff`] is then printed as text, as Markdown or as JSON; `words` has what the first two share.

pub mod json;
pub mod markdown;
mod matching;
mod metric;
mod saved;
mod side;
mod statistics;
pub mod text;
mod words;

use anyhow::{Result, ensure};
pub use metric::Metric;
use serde::Serialize;
use side::Region;
pub use side::Side;

/// The chance that noise alone makes any region of a diff count as changed.
const SIGNIFICANCE: f64 = 0.05;
/// Without a threshold, a change of this many percent is worth a word even where noise may explain it.
const NOTABLE_PERCENT: f64 = 5.0;

pub struct Diff<'a> {
    metric: Metric,
    fail_above_percent: Option<f64>,
    old: &'a Side,
    new: &'a Side,
    /// The regressions, then by verdict, then the largest change first.
    pairs: Vec<Pair<'a>>,
    removed: Vec<&'a Region>,
    added: Vec<&'a Region>,
}

/// One region on both sides.
struct Pair<'a> {
    old: &'a Region,
    new: &'a Region,
    /// Infinite if it rose from zero.
    change_percent: f64,
    /// Corrected for the number of regions.
    p_value: Option<f64>,
    verdict: Verdict,
    is_regression: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Increased,
    Decreased,
    /// A notable change, which noise may explain.
    Uncertain,
    Unchanged,
    /// A side has no repeats.
    Untested,
    /// A side has only its first calls.
    Throttled,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a Side, new: &'a Side, metric: Metric, fail_above_percent: Option<f64>) -> Result<Self> {
        let matching::Matches { pairs, removed, added } = matching::pair_up(&old.regions, &new.regions);
        ensure!(
            !pairs.is_empty(),
            "no region of {} has the name or the path of one of {}; are they runs of the same program?",
            old.source,
            new.source
        );
        let test = |(old, new): &(&Region, &Region)| statistics::test(&old.values, &new.values, metric.error());
        let p_values = statistics::holm(&pairs.iter().map(test).collect::<Vec<_>>());
        let mut diff = Self { metric, fail_above_percent, old, new, pairs: Vec::new(), removed, added };
        diff.pairs = pairs.into_iter().zip(p_values).map(|((old, new), p)| diff.judge(old, new, p)).collect();
        diff.pairs.sort_by(|a, b| {
            let group = |pair: &Pair| (!pair.is_regression, pair.verdict);
            group(a).cmp(&group(b)).then(b.change_percent.abs().total_cmp(&a.change_percent.abs()))
        });
        Ok(diff)
    }

    fn judge(&self, old: &'a Region, new: &'a Region, p_value: Option<f64>) -> Pair<'a> {
        let (before, after) = (old.median(), new.median());
        let change_percent = if before == after { 0.0 } else { (after - before) * 100.0 / before };
        let is_significant = p_value.is_some_and(|p| p <= SIGNIFICANCE);
        let verdict = match change_percent {
            _ if old.throttled || new.throttled => Verdict::Throttled,
            _ if !self.is_tested() => Verdict::Untested,
            change if is_significant && change > 0.0 => Verdict::Increased,
            change if is_significant && change < 0.0 => Verdict::Decreased,
            change if change.abs() > self.fail_above_percent.unwrap_or(NOTABLE_PERCENT) => Verdict::Uncertain,
            _ => Verdict::Unchanged,
        };
        let is_regression = matches!(verdict, Verdict::Increased | Verdict::Untested)
            && self.fail_above_percent.is_some_and(|limit| change_percent > limit);
        Pair { old, new, change_percent, p_value, verdict, is_regression }
    }

    fn is_tested(&self) -> bool {
        self.old.repeats > 1 && self.new.repeats > 1
    }

    pub fn regressions(&self) -> usize {
        self.pairs.iter().filter(|pair| pair.is_regression).count()
    }
}
