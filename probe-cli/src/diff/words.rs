//! What the text and the Markdown both say. Only [`Diff::facts`] and the labels hold users' text.

use std::collections::{BTreeMap, BTreeSet};

use probe_report::text::{Labels, Start, count, counted, some_of, time};

use super::region::{Group, Region};
use super::statistics::METHOD;
use super::{Diff, Metric, Pair, SIGNIFICANCE, Side, Verdict, scaling};

pub const HEADINGS: [&str; 6] = ["old", "new", "change", "noise", "p", "verdict"];

impl Pair<'_> {
    /// A rise above the threshold fails the check all the same.
    pub(super) fn lacks_verdict(&self) -> bool {
        self.mix_differs && !self.is_regression
    }
}

impl Diff<'_> {
    /// The answer, in a sentence.
    pub(super) fn summary(&self) -> String {
        let (title, all) = (self.metric.title(), self.compared());
        let number_of = |verdict| {
            let number = self.shown().filter(|pair| pair.verdict == verdict && !pair.lacks_verdict()).count();
            (number > 0).then(|| format!("{} {}", count(number as u64), self.word(verdict)))
        };
        let numbers = [Verdict::Increased, Verdict::Decreased, Verdict::Uncertain, Verdict::Unchanged].map(number_of);
        let others = [
            (self.shown().filter(|pair| pair.lacks_verdict()).count(), "with another mix of calls"),
            (self.pairs.len() - self.shown().count(), "negligible"),
        ];
        let others = others.map(|(number, what)| (number > 0).then(|| format!("{} {what}", count(number as u64))));
        let numbers = numbers.into_iter().chain(others).flatten().collect::<Vec<_>>().join(", ");
        let compared = match &*numbers {
            "" => format!("Compared the {title} of {all}."),
            _ => format!("Compared the {title} of {all}: {numbers}."),
        };
        let may_have_risen = self.shown().any(|pair| pair.verdict == Verdict::Uncertain && pair.change_percent > 0.0);
        match (self.fail_above_percent, self.regressions()) {
            (None, _) => compared,
            (Some(limit), 0) if self.shown().any(Pair::lacks_verdict) => {
                format!("No regression above {limit}% among what can be compared. {compared}")
            }
            (Some(limit), 0) if may_have_risen => {
                format!("No rise above {limit}% stands out from the noise. {compared}")
            }
            (Some(limit), 0) => format!("No regression above {limit}%. {compared}"),
            (Some(limit), some) => format!("{} above {limit}%. {compared}", counted(some, "regression", "regressions")),
        }
    }

    /// The answer for runs of different numbers of ranks. `name` gives a region's label, as text.
    pub(super) fn scaling_summary(&self, name: impl Fn(&Region) -> String) -> Option<String> {
        let scaling = self.scaling.as_ref()?;
        let (worst, ends_ns) = scaling.causes();
        let ends =
            ends_ns.map(|nanos| format!(" Starting and ending MPI costs {} more than its share.", time(nanos as u64)));
        let cause = worst
            .map(|worst| format!(" {} holds it back most, by {}.", name(worst.region), time(worst.excess_ns as u64)));
        Some(scaling.summary() + &cause.unwrap_or_default() + &ends.unwrap_or_default())
    }

    fn compared(&self) -> String {
        let number = |group| self.pairs.iter().filter(|pair| pair.new.group == group).count();
        let mut words = counted(number(Group::Regions), "region", "regions");
        if let intervals @ 1.. = number(Group::Intervals) {
            words += &format!(" and {}", counted(intervals, "interval", "intervals"));
        }
        if let latencies @ 1.. = number(Group::Latencies) {
            words += &format!(", and the latency of {}", counted(latencies, "async region", "async regions"));
        }
        words
    }

    fn word(&self, verdict: Verdict) -> &'static str {
        match (verdict, self.metric.is_time()) {
            (Verdict::Increased, true) => "slower",
            (Verdict::Increased, false) => "more",
            (Verdict::Decreased, true) => "faster",
            (Verdict::Decreased, false) => "fewer",
            (Verdict::Uncertain, _) => "uncertain",
            (Verdict::Unchanged, _) => "unchanged",
            (Verdict::Untested, _) => "",
            (Verdict::Throttled, _) => "throttled",
        }
    }

    /// What each side is, and its metadata: a heading, the old value and the new.
    pub(super) fn facts(&self) -> Vec<[String; 3]> {
        let row =
            |heading: &str, value: &dyn Fn(&Side) -> String| [heading.to_owned(), value(self.old), value(self.new)];
        let mut rows = vec![
            row("from", &|side| side.source.clone()),
            row("program", &|side| listed(&side.distinct(|process| &process.program))),
            row("host", &|side| listed(&side.distinct(|process| &process.host))),
            row("ranks", &|side| {
                if self.old.ranks.max(self.new.ranks) > 1 { count(side.ranks) } else { String::new() }
            }),
            row("budget", &|side| side.budget_percent.map(|percent| format!("{percent}%")).unwrap_or_default()),
            row("repeats", &|side| count(side.repeats as u64)),
        ];
        rows.retain(|[_, old, new]| !old.is_empty() || !new.is_empty());
        let metadata = [self.old, self.new].map(Side::metadata);
        for key in metadata.iter().flat_map(|side| side.keys()).collect::<BTreeSet<_>>() {
            let [old, new] = metadata.each_ref().map(|side| side.get(key).map(listed).unwrap_or_default());
            rows.push([(*key).to_owned(), old, new]);
        }
        rows
    }

    /// Labels that tell apart the new side's regions and those that have gone.
    pub(super) fn labels(&self, start: Start) -> impl Fn(&Region) -> String {
        let all = || self.new.regions.iter().chain(self.removed.iter().copied());
        // The figures and the outcomes of one probe share its label.
        let key = |region: &Region| (region.probe.name.clone(), region.probe.path.clone());
        let probes = BTreeMap::from_iter(all().map(|region| (key(region), &region.probe)));
        let labels = Labels::new(probes.values().copied(), start);
        move |region| {
            let label = labels.of(probes.get(&key(region)).copied().unwrap_or(&region.probe));
            match &region.outcome {
                Some(outcome) => format!("{label} ({outcome})"),
                None if region.group == Group::Latencies => format!("{label} (latency)"),
                None if region.is_async && matches!(region.metric, Metric::Mean | Metric::P99 | Metric::Total) => {
                    format!("{label} (busy)")
                }
                None => label.to_owned(),
            }
        }
    }

    /// One for each of the [`HEADINGS`].
    pub(super) fn cells(&self, pair: &Pair) -> [String; 6] {
        let change = match pair.change_percent {
            f64::INFINITY => "from 0".to_owned(),
            0.0 => "0%".to_owned(),
            percent => format!("{percent:+.1}%"),
        };
        let noise =
            pair.noise_percent.map(|noise| if noise < 1000.0 { format!("±{noise:.1}%") } else { "vast".to_owned() });
        let p_value = pair.p_value.map(|p| if p < 0.001 { "<0.001".to_owned() } else { format!("{p:.3}") });
        let verdict = match pair {
            Pair { is_regression: true, .. } => "regression",
            Pair { mix_differs: true, .. } => "other mix",
            _ => self.word(pair.verdict),
        };
        let [old, new] = [pair.old, pair.new].map(Region::show);
        [old, new, change, noise.unwrap_or_default(), p_value.unwrap_or_default(), verdict.to_owned()]
    }

    /// How the verdicts came about, and what puts them in doubt.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = vec![if self.is_tested() { method() } else { self.want_of_repeats() }];
        notes.extend(self.scaling.is_some().then(|| scaling::NOTE.to_owned()));
        if let negligible @ 1.. = self.pairs.len() - self.shown().count() {
            let rows = counted(negligible, "uncertain row", "uncertain rows");
            notes.push(format!("Not shown: {rows} with under 1% of the largest total. `--json` has all."));
        }
        if let Some(pair) =
            self.pairs.iter().filter(|pair| pair.mix_differs).max_by(|a, b| a.new.total_ns.total_cmp(&b.new.total_ns))
        {
            let rows = counted(self.pairs.iter().filter(|pair| pair.mix_differs).count(), "row", "rows");
            let [old, new] = [pair.old, pair.new].map(|region| count(region.calls.round() as u64));
            notes.push(format!(
                "The mix of calls differs in {rows}, so those means cannot be compared: the largest has {old} calls against \
                 {new}, and its calls differ in length. Run the same work on both sides, or give each kind of call its own region."
            ));
        }
        if self.shown().any(|pair| pair.verdict == Verdict::Uncertain) {
            notes.push(
                "Noise may explain an uncertain change: more repeats or a quieter machine would tell.".to_owned(),
            );
        }
        if self.old.regions.iter().chain(&self.new.regions).any(|region| region.estimated) {
            let why = if self.metric.is_time() {
                "a sample of the calls, for PROBE_BUDGET"
            } else {
                "a part of the time, for want of counters"
            };
            notes.push(format!("Figures marked ~ are estimated from {why}."));
        }
        if self.old.regions.iter().chain(&self.new.regions).any(|region| region.throttled) {
            notes.push(
                "A throttled region has only its first calls, and is not judged. Its later time is its callers'."
                    .to_owned(),
            );
        }
        if self.metric.is_time() && self.old.budget_percent != self.new.budget_percent {
            notes.push("The runs differ in their budget, and so in how much of their times is the probes'.".to_owned());
        }
        for (which, side) in [("old", self.old), ("new", self.new)] {
            notes.extend(
                side.shortcomings().map(|cause| format!("The {which} run {cause}, so its figures are partial.")),
            );
        }
        notes
    }

    fn want_of_repeats(&self) -> String {
        let which = match (self.old.repeats > 1, self.new.repeats > 1) {
            (true, _) => "The new run has no",
            (_, true) => "The old run has no",
            _ => "Neither run has",
        };
        let decides = if self.fail_above_percent.is_some() { ", and the threshold alone decides" } else { "" };
        format!(
            "{which} repeats, so this diff cannot tell a change from noise{decides}. \
             Record both with `probe run --repeat 5`."
        )
    }
}

fn method() -> String {
    format!(
        "Figures are medians of the repeats, and noise is the change that their spread could explain. \
         A change counts if p is at most {SIGNIFICANCE} by {METHOD} for the number of regions."
    )
}

fn listed(values: &BTreeSet<&str>) -> String {
    some_of(values.iter().copied().collect())
}
