//! The largest regions' figures by period, for the chart over time.
//!
//! The periods are those of one process. The others' figures are spread evenly over their own periods to fit.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use probe_report::profile::Region;
use probe_report::{Process, Profile};
use serde::Serialize;

use super::index::Index;
use crate::export::interrupt;
use crate::history::{History, Stretch};
use crate::runs;

/// Regions with a series of their own, by CPU time and then by waiting.
const MOST_SERIES: [usize; 2] = [6, 9];
/// Each takes as long to read as a whole report, once for each period.
const MOST_FILES: usize = 16;

#[derive(Serialize)]
pub struct Periods {
    /// From the start of the run. There is one more than there are periods.
    edges_ns: Vec<u64>,
    /// The last is for all other regions.
    series: Vec<Series>,
    /// How many of the run's files are in it, and how many there are.
    files: [usize; 2],
}

#[derive(Serialize)]
struct Series {
    probe: Option<usize>,
    /// For each period: the self CPU time, the waiting, and the calls.
    figures: Vec<Figures>,
}

type Figures = [u64; 3];

/// A process's figures of each series so far, at each moment that it has them for.
type Course = Vec<(u64, Vec<Figures>)>;

/// `None` unless there are several periods.
pub fn read(profile: &Profile, files: &[PathBuf], axis: &Stretch, index: &Index) -> Result<Option<Periods>> {
    let probes = largest(profile, index);
    let mut courses = Vec::new();
    for loaded in files.iter().step_by(files.len().div_ceil(MOST_FILES)).filter_map(|path| runs::load(path).ok()) {
        courses.push(course(&History::read(loaded)?, axis, &probes, index)?);
    }
    let moments = || courses.iter().flatten().map(|&(nanos, _)| nanos);
    let [from, to] = profile.stretch().unwrap_or([moments().min().unwrap_or(0), moments().max().unwrap_or(0)]);
    let longest = courses.iter().max_by_key(|course| course[course.len() - 1].0.saturating_sub(course[0].0));
    let inner = longest.into_iter().flatten().map(|&(nanos, _)| nanos).filter(|nanos| (from + 1..to).contains(nanos));
    let mut edges_ns: Vec<_> = [from].into_iter().chain(inner).chain([to]).collect();
    edges_ns.dedup();
    let series = probes.iter().copied().map(Some).chain([None]).enumerate().map(|(place, probe)| {
        let of_period = |edges: &[u64]| {
            let of_each = courses.iter().map(|course| [0, 1].map(|end| so_far(course, place, edges[end])));
            of_each.fold([0u64; 3], |sums, [before, after]| {
                [0, 1, 2].map(|at| sums[at].saturating_add(after[at].saturating_sub(before[at])))
            })
        };
        Series { probe, figures: edges_ns.windows(2).map(of_period).collect() }
    });
    let (series, files) = (series.collect(), [courses.len(), files.len()]);
    Ok((edges_ns.len() > 2 && !probes.is_empty()).then_some(Periods { edges_ns, series, files }))
}

fn largest(profile: &Profile, index: &Index) -> Vec<usize> {
    let (mut rows, mut chosen) = (Vec::from_iter(profile.regions()), Vec::new());
    let figures: [fn(&Region) -> u64; 2] = [|row| row.self_cpu_ns, Region::waiting_ns];
    for (figure, most) in figures.into_iter().zip(MOST_SERIES) {
        rows.sort_by_key(|row| Reverse(figure(row)));
        let taken = rows.iter().take(most - chosen.len()).take_while(|row| figure(row) > 0).count();
        chosen.extend(rows.drain(..taken).map(|row| index.number(&row.probe)));
    }
    chosen
}

fn course(history: &History, axis: &Stretch, probes: &[usize], index: &Index) -> Result<Course> {
    let nothing = vec![[0u64; 3]; probes.len() + 1];
    let moment = |process: &Process| {
        let mut sums = nothing.clone();
        for row in Profile::of(process).regions() {
            let number = index.number(&row.probe);
            let sum = &mut sums[probes.iter().position(|&probe| probe == number).unwrap_or(probes.len())];
            *sum = [0, 1, 2].map(|at| sum[at].saturating_add([row.self_cpu_ns, row.waiting_ns(), row.calls][at]));
        }
        (axis.nanos(process, process.end_tick), sums)
    };
    let mut course = vec![(axis.nanos(&history.process, history.process.start_tick), nothing.clone())];
    for snapshot in history.snapshots.iter().filter(|snapshot| snapshot.steps.is_none()) {
        interrupt::check()?;
        course.extend(history.at(snapshot)?.as_ref().map(moment));
    }
    course.push(moment(&history.process));
    Ok(course)
}

fn so_far(course: &Course, series: usize, nanos: u64) -> Figures {
    let next = course.partition_point(|&(moment, _)| moment <= nanos);
    let [(begin, before), (end, after)] = [next.saturating_sub(1), next.min(course.len() - 1)].map(|at| &course[at]);
    let part = nanos.saturating_sub(*begin) as f64 / end.saturating_sub(*begin).max(1) as f64;
    let gained = |at: usize| (after[series][at].saturating_sub(before[series][at]) as f64 * part.min(1.0)) as u64;
    [0, 1, 2].map(|at| before[series][at].saturating_add(gained(at)))
}
