//! One side of a diff: each region's figure in each repeat.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use probe_format::layout::EXTENSION;
use probe_format::{Error, Kind, Probe};
use probe_report::profile::Split;
use probe_report::text;
use statrs::statistics::{Data, Median, Statistics};

use super::Metric;
use super::saved::{Process, Report, Row};
use crate::history::Stretch;
use crate::json;
use crate::repeats::profile_and_repeats;
use crate::runs::{self, RunArgs};

pub struct Side {
    /// The path, as the user gave it.
    pub(super) source: String,
    /// One, for a run without repeats.
    pub(super) repeats: usize,
    pub(super) regions: Vec<Region>,
    pub(super) budget_percent: Option<f64>,
    processes: Vec<Process>,
    lacks_ranks: bool,
}

pub struct Region {
    /// Only the name, the path and the place are known.
    pub probe: Probe,
    /// The metric in each repeat that has it. There is at least one.
    pub values: Vec<f64>,
    /// Whether any of them rests on a budget's sample.
    pub estimated: bool,
    /// Whether the throttle stopped it in any repeat, so that its figures say nothing of a change.
    pub throttled: bool,
}

impl Side {
    /// Reads a run, or the saved JSON of one.
    pub fn load(path: &Path, run_name: Option<&str>, metric: Metric) -> Result<Self> {
        let source = path.display().to_string();
        let report = if is_run(path) {
            // By way of its JSON, so that a run and its saved report cannot differ.
            let files = RunArgs::new(path.to_owned(), run_name.map(str::to_owned)).files()?;
            let (whole, repeats) = profile_and_repeats(&files, Split::Whole, &Stretch::whole(), None)?;
            Report::read(json::report(&whole, &repeats, json::Extra::default(), &[])?.as_bytes())
        } else {
            File::open(path).map_err(Into::into).and_then(Report::read)
        };
        let side = report.and_then(|report| Self::of(report, source.clone(), metric)).context(source.clone())?;
        if let Some(name) = run_name.map(str::trim) {
            ensure!(side.distinct(|process| &process.run).contains(name), "{source}: no run is named `{name}`");
        }
        Ok(side)
    }

    fn of(report: Report, source: String, metric: Metric) -> Result<Self> {
        let mut repeats: Vec<_> = report.repeats.iter().map(|repeat| &repeat.regions).collect();
        if repeats.is_empty() {
            repeats.push(&report.regions);
        }
        // A scope and a future may share both name and path, and then count as one.
        let mut rows = BTreeMap::<_, (&Row, Vec<Vec<&Row>>)>::new();
        for (index, repeat) in repeats.iter().enumerate() {
            for row in *repeat {
                let entry = rows.entry((&row.path, &row.name));
                entry.or_insert_with(|| (row, vec![Vec::new(); repeats.len()])).1[index].push(row);
            }
        }
        ensure!(!rows.is_empty(), "the run has no regions to compare");
        let is_shared = report.estimated_metrics.iter().any(|name| name == metric.name());
        let regions = rows.into_values().map(|(first, by_repeat)| {
            let values = by_repeat.iter().filter_map(|rows| metric.of(rows).transpose()).collect::<Result<_, _>>();
            let estimated = is_shared || by_repeat.iter().flatten().any(|row| metric.is_estimated(row));
            let throttled = by_repeat.iter().flatten().any(|row| row.throttled);
            Ok(Region { probe: probe(first), estimated, throttled, values: values.map_err(|cause| anyhow!(cause))? })
        });
        let regions = regions.collect::<Result<_>>()?;
        let lacks_ranks = report.ranks.is_some_and(|ranks| !ranks.missing.is_empty());
        let Report { budget_percent, processes, .. } = report;
        Ok(Self { source, repeats: repeats.len(), regions, budget_percent, processes, lacks_ranks })
    }

    /// Why its figures are partial, if they are.
    pub(super) fn shortcomings(&self) -> impl Iterator<Item = &'static str> {
        let is_unfinished = self.distinct(|process| &process.state).iter().any(|&state| state != "exited");
        let is_damaged = self.processes.iter().any(|process| process.damaged || process.incomplete);
        let causes = [
            (is_unfinished, "was killed or had not ended"),
            (is_damaged, "has a damaged or incomplete file"),
            (self.lacks_ranks, "lacks some of its ranks"),
        ];
        causes.into_iter().filter_map(|(applies, cause)| applies.then_some(cause))
    }

    /// The values that one fact has among the processes.
    pub(super) fn distinct(&self, fact: fn(&Process) -> &str) -> BTreeSet<&str> {
        self.processes.iter().map(fact).filter(|value| !value.is_empty()).collect()
    }

    pub(super) fn metadata(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut values = BTreeMap::<_, BTreeSet<_>>::new();
        for (key, value) in self.processes.iter().flat_map(|process| &process.metadata) {
            values.entry(key.as_str()).or_default().insert(value.as_str());
        }
        values
    }
}

impl Region {
    pub fn median(&self) -> f64 {
        Data::new(self.values.clone()).median()
    }

    pub fn show(&self, metric: Metric) -> String {
        text::marked(metric.show(self.median()), self.estimated)
    }

    /// The standard deviation over the repeats, in percent of their mean.
    pub fn noise_percent(&self) -> Option<f64> {
        let (deviation, mean) = (self.values.iter().std_dev(), self.values.iter().mean());
        (self.values.len() > 1).then(|| if mean > 0.0 { 100.0 * deviation / mean } else { 0.0 })
    }
}

/// A run file may have been renamed, and a damaged one is to be called so.
fn is_run(path: &Path) -> bool {
    let starts_as_one = || match runs::identify(path) {
        Ok(_) => true,
        Err(error) => matches!(error.downcast_ref(), Some(Error::Damaged(_) | Error::Newer(_))),
    };
    path.is_dir() || path.extension().is_some_and(|extension| extension == EXTENSION) || starts_as_one()
}

fn probe(row: &Row) -> Probe {
    let (path, file, line) = (row.path.clone(), row.file.clone(), row.line.map_or(0, |line| line as u32));
    Probe { kind: Kind::Function, path, file, line, ..Probe::made_up(&row.name) }
}
