//! What changed between two runs.
//!
//! Each [`Side`] is read from a report's JSON, `matching` pairs their regions, and `statistics` judges each pair. The
//! [`Diff`] is then printed as text, as Markdown or as JSON; `words` has what the first two share.

pub mod json;
pub mod markdown;
mod matching;
mod metric;
mod region;
mod saved;
mod scaling;
mod side;
mod statistics;
pub mod text;
mod words;

use anyhow::{Result, ensure};
pub use metric::Metric;
use probe_report::text::time;
use region::{Group, Region};
use scaling::Scaling;
use serde::Serialize;
pub use side::Side;
use statistics::Test;

/// The chance that noise alone makes any region of a diff count as changed.
const SIGNIFICANCE: f64 = 0.05;
/// Without a threshold, a change of this many percent is worth a word even where noise may explain it.
const NOTABLE_PERCENT: f64 = 5.0;

/// Noise is not worth a row under this share of the largest total.
const NEGLIGIBLE_SHARE: f64 = 0.01;
/// The numbers of calls differ if one is so many times the other.
const OTHER_NUMBER_OF_CALLS: f64 = 1.1;

/// What to compare.
pub struct Question {
    /// `None` for the mean, and for the latency of async regions beside it.
    pub metric: Option<Metric>,
    pub fail_above_percent: Option<f64>,
    pub globs: String,
    /// A row is left out if its total is below this on both sides.
    pub min_time_ns: u64,
}

impl Question {
    fn metric(&self) -> Metric {
        self.metric.unwrap_or(Metric::Mean)
    }

    fn figures(&self) -> impl Iterator<Item = (Group, Metric)> {
        let latencies = self.metric.is_none().then_some((Group::Latencies, Metric::Latency));
        let intervals = self.metric().of_intervals().map(|metric| (Group::Intervals, metric));
        [(Group::Regions, self.metric())].into_iter().chain(latencies).chain(intervals)
    }
}

pub struct Diff<'a> {
    metric: Metric,
    fail_above_percent: Option<f64>,
    old: &'a Side,
    new: &'a Side,
    /// The regressions, then by verdict, then the largest change first.
    pairs: Vec<Pair<'a>>,
    removed: Vec<&'a Region>,
    added: Vec<&'a Region>,
    /// If the sides differ in their number of ranks.
    scaling: Option<Scaling<'a>>,
}

/// One region on both sides.
struct Pair<'a> {
    old: &'a Region,
    new: &'a Region,
    /// Infinite if it rose from zero.
    change_percent: f64,
    /// How large a change in that direction noise could explain. A significant one is larger, and no other is.
    noise_percent: Option<f64>,
    /// Corrected for the number of regions.
    p_value: Option<f64>,
    verdict: Verdict,
    is_regression: bool,
    /// It is uncertain, and too small a part of the run to matter.
    is_negligible: bool,
    /// The sides have different numbers of calls that differ in length, so a figure per call may mean nothing.
    mix_differs: bool,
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
    pub fn new(old: &'a Side, new: &'a Side, question: &Question) -> Result<Self> {
        ensure!(
            !old.regions.is_empty() || !new.regions.is_empty(),
            "{} matches the filter `{}`; a glob matches a whole path, as `*::step` does, and `probe list` shows the paths",
            if question.metric().is_latency() { "no async region" } else { "nothing" },
            question.globs
        );
        let matching::Matches { mut pairs, mut removed, mut added } = matching::pair_up(&old.regions, &new.regions);
        ensure!(
            !pairs.is_empty(),
            "no region of {} has the name or the path of one of {}; are they runs of the same program?",
            old.source,
            new.source
        );
        let is_long = |region: &Region| region.total_ns >= question.min_time_ns as f64;
        pairs.retain(|(old, new)| is_long(old) || is_long(new));
        ensure!(!pairs.is_empty(), "no region has a total of {} or more; lower --min-time", time(question.min_time_ns));
        for unmatched in [&mut removed, &mut added] {
            unmatched.retain(|region| region.group != Group::Latencies && is_long(region));
        }

        let tests = Vec::from_iter(
            pairs.iter().map(|(old, new)| statistics::test(&old.values, &new.values, new.metric.error())),
        );
        let corrected = statistics::holm(&Vec::from_iter(tests.iter().map(|test| test.map(|test| test.p_value))));
        let (metric, fail_above_percent) = (question.metric(), question.fail_above_percent);
        let mut diff = Self { metric, fail_above_percent, old, new, pairs: Vec::new(), removed, added, scaling: None };
        let tested = tests.into_iter().zip(corrected).map(|(test, corrected)| test.zip(corrected));
        diff.pairs = pairs.into_iter().zip(tested).map(|((old, new), tested)| diff.judge(old, new, tested)).collect();
        diff.find_negligible();
        diff.scaling = Scaling::new([old, new], &diff.pairs, &diff.removed, &diff.added);
        diff.pairs.sort_by(|a, b| {
            let group = |pair: &Pair| (!pair.is_regression, pair.verdict);
            group(a).cmp(&group(b)).then(b.change_percent.abs().total_cmp(&a.change_percent.abs()))
        });
        Ok(diff)
    }

    /// The test comes with its corrected p-value, and the factor of that correction.
    fn judge(&self, old: &'a Region, new: &'a Region, tested: Option<(Test, (f64, f64))>) -> Pair<'a> {
        let (before, after) = (old.median(), new.median());
        let change_percent = if before == after { 0.0 } else { (after - before) * 100.0 / before };
        // The table has the medians, so those must show the change too, and not only the means that were tested.
        let of_medians = after.ln_1p() - before.ln_1p();
        let (is_significant, margin) = tested.map_or((false, None), |(test, (p_value, factor))| {
            let margin = test.margin(SIGNIFICANCE / factor);
            let is_significant = p_value <= SIGNIFICANCE && of_medians * test.difference.signum() > margin;
            (is_significant, Some(margin + if is_significant { 0.0 } else { (of_medians - test.difference).abs() }))
        });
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
        let calls_differ = old.calls.max(new.calls) > OTHER_NUMBER_OF_CALLS * old.calls.min(new.calls);
        Pair {
            old,
            new,
            change_percent,
            noise_percent: margin.map(|margin| 100.0 * margin.copysign(of_medians).exp_m1().abs()),
            p_value: tested.map(|(_, (p_value, _))| p_value),
            verdict,
            is_regression,
            is_negligible: false,
            mix_differs: new.metric.is_per_call()
                && verdict != Verdict::Throttled
                && calls_differ
                && (old.is_varied || new.is_varied),
        }
    }

    fn find_negligible(&mut self) {
        let total_ns = |pair: &Pair| pair.old.total_ns.max(pair.new.total_ns);
        let largest_ns = |group| self.pairs.iter().filter(|it| it.new.group == group).map(total_ns).fold(0.0, f64::max);
        let (busy_ns, latency_ns) = (largest_ns(Group::Regions), largest_ns(Group::Latencies));
        for pair in self.pairs.iter_mut().filter(|pair| pair.verdict == Verdict::Uncertain) {
            let largest_ns = if pair.new.group == Group::Latencies { latency_ns } else { busy_ns };
            pair.is_negligible = pair.new.metric.is_time() && total_ns(pair) < NEGLIGIBLE_SHARE * largest_ns;
        }
    }

    /// The pairs that a person is shown.
    fn shown(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.pairs.iter().filter(|pair| !pair.is_negligible)
    }

    fn is_tested(&self) -> bool {
        self.old.repeats > 1 && self.new.repeats > 1
    }

    pub fn regressions(&self) -> usize {
        self.pairs.iter().filter(|pair| pair.is_regression).count()
    }
}
