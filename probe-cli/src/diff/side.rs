//! One side of a diff: each region's figure in each repeat.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use probe_format::layout::EXTENSION;
use probe_format::{Error, Filter};
use probe_report::profile::Split;
use statrs::statistics::{Data, Median};

use super::Question;
use super::region::{Group, Region};
use super::saved::{Process, Report};
use crate::history::Stretch;
use crate::json;
use crate::repeats::profile_and_repeats;
use crate::runs::{self, RunArgs};

pub struct Side {
    /// The path, as the user gave it.
    pub(super) source: String,
    /// One, for a run without repeats.
    pub(super) repeats: usize,
    /// One, for a run without ranks.
    pub(super) ranks: u32,
    pub(super) regions: Vec<Region>,
    pub(super) budget_percent: Option<f64>,
    processes: Vec<Process>,
    lacks_ranks: bool,
}

impl Side {
    /// Reads a run, or the saved JSON of one.
    pub fn load(path: &Path, run_name: Option<&str>, question: &Question) -> Result<Self> {
        let source = path.display().to_string();
        let report = if is_run(path) {
            // By way of its JSON, so that a run and its saved report cannot differ.
            let files = RunArgs::new(path.to_owned(), run_name.map(str::to_owned)).files()?;
            let (whole, repeats) = profile_and_repeats(&files, Split::Whole, &Stretch::whole(), None)?;
            Report::read(json::report(&whole, &repeats, json::Extra::default(), &[])?.as_bytes())
        } else {
            File::open(path).map_err(Into::into).and_then(Report::read)
        };
        let side = report.and_then(|report| Self::of(report, source.clone(), question)).context(source.clone())?;
        if let Some(name) = run_name.map(str::trim) {
            ensure!(side.distinct(|process| &process.run).contains(name), "{source}: no run is named `{name}`");
        }
        Ok(side)
    }

    fn of(report: Report, source: String, question: &Question) -> Result<Self> {
        let mut repeats = Vec::from_iter(report.repeats.iter().map(|repeat| [&repeat.regions[..], &repeat.events]));
        if repeats.is_empty() {
            repeats.push([&report.regions, &report.events]);
        }
        let (mut regions, repeat_count) = (Vec::new(), repeats.len());
        for (group, metric) in question.figures() {
            let lists = Vec::from_iter(repeats.iter().map(|lists| lists[usize::from(group == Group::Intervals)]));
            let is_shared = report.estimated_metrics.iter().any(|name| name == metric.name());
            regions.extend(Region::all(&lists, group, metric, is_shared)?);
        }
        let what = if question.metric().is_latency() { "async regions" } else { "regions" };
        ensure!(!regions.is_empty(), "the run has no {what} to compare");
        regions.retain(|region| region.probe.passes(Filter::new(&question.globs)));
        // Not every launcher tells the job's size.
        let seen = report.processes.iter().filter_map(|process| Some(process.rank? + 1.0));
        let ranks = seen.chain(report.ranks.as_ref().and_then(|ranks| ranks.size)).fold(1.0, f64::max) as u32;
        let lacks_ranks = report.ranks.is_some_and(|ranks| !ranks.missing.is_empty());
        let Report { budget_percent, processes, .. } = report;
        Ok(Self { source, repeats: repeat_count, ranks, regions, budget_percent, processes, lacks_ranks })
    }

    /// That of the longest process, as the median of the repeats.
    pub(super) fn elapsed_ns(&self) -> Option<f64> {
        let mut longest = BTreeMap::<_, f64>::new();
        for process in &self.processes {
            let so_far = longest.entry(process.repeat.map(f64::to_bits)).or_default();
            *so_far = so_far.max(process.wall_ns?);
        }
        (!longest.is_empty()).then(|| Data::new(Vec::from_iter(longest.into_values())).median())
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

/// A run file may have been renamed, and a damaged one is to be called so.
fn is_run(path: &Path) -> bool {
    let starts_as_one = || match runs::identify(path) {
        Ok(_) => true,
        Err(error) => matches!(error.downcast_ref(), Some(Error::Damaged(_) | Error::Newer(_))),
    };
    path.is_dir() || path.extension().is_some_and(|extension| extension == EXTENSION) || starts_as_one()
}
