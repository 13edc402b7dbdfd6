//! A run as one page that needs no other file and no network.
//!
//! The page carries two documents: the output of `probe report --json` without its repeats and peers, and the [`Views`], which
//! have what only a picture can show. Each view has a bound on its size. The script in `page/` draws both, and
//! `page/types.js` has their shapes.

mod document;
mod grid;
mod histogram;
mod index;
mod inside;
mod matrix;
mod periods;
mod stacks;
mod timeline;
mod tree;

use std::path::PathBuf;

use anyhow::Result;
use probe_report::Profile;
use probe_report::profile::{Merger, Split};
use probe_report::text::{CALLS_OF_A_REQUEST, Synopsis, latency_is_the_answer};
use serde::Serialize;

use crate::export::interrupt;
use crate::history::Stretch;
use crate::naming::Namer;
use crate::runs::RunArgs;
use crate::{advice, json, liveness, shell};
use histogram::Histogram;
use index::Index;

#[derive(Serialize)]
struct Views<'a> {
    headline: &'a str,
    efficiency: Option<&'a str>,
    hang: &'a [String],
    warning: Option<&'a str>,
    basis: Option<&'a str>,
    waiting: Option<&'a str>,
    hottest: Option<&'a str>,
    latency_leads: bool,
    notes: &'a [String],
    busy_ns: u64,
    /// `None` if it was not measured.
    cpu_ns: Option<u64>,
    /// By the numbers that the views know probes by. A region's number is its place in the report.
    labels: &'a [String],
    /// These five are in the order of the report's rows.
    regions: Vec<Region>,
    event_probes: Vec<usize>,
    event_means_ns: Vec<u64>,
    phase_probes: Vec<usize>,
    counter_values: Vec<Option<Histogram>>,
    flame: tree::Flame,
    periods: Option<periods::Periods>,
    grids: Vec<grid::Grid>,
    matrix: Option<matrix::Matrix>,
    stacks: Vec<stacks::Group>,
    /// The threads and processes that are in none of those groups.
    without_stacks: Vec<String>,
    timeline: Option<timeline::Timeline>,
    export_command: String,
    report_command: String,
    /// The machine on which the page was made, where its commands find the run.
    commands_host: &'a str,
    /// What comes before each command, to change to the directory that its paths start from.
    commands_prefix: String,
}

#[derive(Serialize)]
struct Region {
    mean_ns: u64,
    recursive: bool,
    durations: Option<Histogram>,
    latencies: Option<Histogram>,
    /// `None` where it would be no share of the requests' latency.
    own_latency_ns: Option<u64>,
    inside: Option<inside::Inside>,
    #[serde(flatten)]
    neighbours: tree::Neighbours,
    #[serde(flatten)]
    outside_mpi: Option<CpuTime>,
}

/// It takes the place of the report's, which has the time that MPI spun.
#[derive(Serialize)]
struct CpuTime {
    cpu_ns: u64,
    self_cpu_ns: u64,
}

/// The page of these files, which `run` chose.
pub fn page(run: &RunArgs, all_files: &[PathBuf], stretch: &Stretch, show_progress: bool) -> Result<String> {
    let (profile, files) = read(all_files, stretch)?;
    let named = run.naming(&profile);
    let subprofile = &profile.subprofiles[0];
    let (synopsis, index) = (Synopsis::of(&profile), Index::of(&profile));
    let regions = subprofile.regions.iter().zip(tree::neighbours(subprofile, &index)).map(|(row, neighbours)| Region {
        mean_ns: row.mean_ns(),
        recursive: row.recursive,
        durations: Histogram::of_times(
            row.durations.counts().iter().map(|&(nanos, count)| (nanos.max(row.min_ns).min(row.max_ns), count)),
        ),
        latencies: Histogram::of_times(row.latencies.counts().iter().copied()),
        own_latency_ns: (row.latency_ns > 0 && row.calls >= CALLS_OF_A_REQUEST).then_some(row.own_latency_ns),
        inside: inside::Inside::of(row, subprofile),
        neighbours,
        outside_mpi: (row.spinning.total_ns() > 0)
            .then_some(CpuTime { cpu_ns: row.cpu_ns, self_cpu_ns: row.self_cpu_ns }),
    });
    let counter_values =
        subprofile.counters.iter().map(|row| Histogram::of_integers(row.buckets().map(|(low, _, count)| (low, count))));
    let (stacks, without_stacks) =
        if profile.stretch().is_none() { stacks::groups(&profile, &index) } else { Default::default() };
    let directory = std::env::current_dir().map(|directory| shell::quote(&directory.to_string_lossy()));
    let views = Views {
        headline: &synopsis.headline,
        efficiency: synopsis.efficiency.as_deref(),
        hang: &synopsis.hang,
        warning: synopsis.warning.as_deref(),
        waiting: synopsis.waiting.as_deref(),
        hottest: synopsis.hottest.as_deref(),
        latency_leads: latency_is_the_answer(subprofile),
        basis: synopsis.basis.as_deref(),
        notes: &synopsis.notes,
        busy_ns: subprofile.busy_ns,
        cpu_ns: subprofile.has_cpu_time.then_some(subprofile.cpu_ns),
        labels: index.labels(),
        regions: regions.collect(),
        event_probes: subprofile.events.iter().map(|row| index.number(&row.probe)).collect(),
        event_means_ns: subprofile.events.iter().map(|row| row.mean_ns()).collect(),
        phase_probes: subprofile.phases.iter().map(|row| index.number(&row.probe)).collect(),
        counter_values: counter_values.collect(),
        flame: tree::Flame::of(subprofile, &index),
        periods: periods::read(&profile, &files, &Stretch::with_axis(all_files), &index)?,
        grids: grid::read(&profile, &files, stretch, &index)?,
        matrix: matrix::Matrix::of(&profile),
        stacks,
        without_stacks,
        timeline: timeline::read(&profile, [all_files, &files], &index, show_progress)?,
        export_command: shell::on_run("export", &named, ["--format", "perfetto", "-o", "trace.pftrace"]),
        report_command: shell::on_run("report", &named, [""; 0]),
        commands_host: &liveness::HOST,
        commands_prefix: directory.map(|directory| format!("cd {directory} && ")).unwrap_or_default(),
    };
    let advice = if profile.stretch().is_none() { advice::advise(&profile, &files, run, None) } else { Vec::new() };
    let report = json::report(&profile, &[], json::Extra::default(), &advice)?;
    document::assemble(&synopsis.headline, &report, &views)
}

/// Also returns the files that could be read, so that later passes do not name the others again.
fn read(files: &[PathBuf], stretch: &Stretch) -> Result<(Profile, Vec<PathBuf>)> {
    let (mut merger, mut readable) = (Merger::new(Split::Whole), Vec::new());
    let mut namer = Namer::default();
    stretch.each(files, |path, mut process| {
        namer.name(&path, &mut process);
        merger.add(&process);
        readable.push(path);
        Ok(interrupt::check()?)
    })?;
    namer.warn_of_addresses();
    Ok((merger.finish(), readable))
}
