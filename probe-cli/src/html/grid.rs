//! Regions and phases by rank and by thread, for the heat map and the stacked bars.
//!
//! The files are read a second time, one rank after another, so that only the cells are ever kept of all ranks.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use probe_report::Profile;
use probe_report::profile::{Merger, Owner, Split, Subprofile};
use serde::Serialize;

use super::index::Index;
use crate::export::interrupt;
use crate::history::Stretch;
use crate::runs;

/// Beyond this, neighbours share a column.
const MOST_COLUMNS: usize = 256;
const MOST_CELLS: usize = 5000 * MOST_COLUMNS;
/// For the threads of a run that has a grid of ranks too.
const MOST_SECOND_CELLS: usize = 500 * MOST_COLUMNS;
/// A larger grid keeps each time only in [`STEPS`] of its row's longest.
const MOST_EXACT_CELLS: usize = 20_000;
const STEPS: u64 = 250;
const MOST_PHASES: usize = 200;

#[derive(Serialize)]
pub struct Grid {
    /// `rank` or `thread`.
    by: &'static str,
    per_column: usize,
    columns: Vec<Column>,
    /// By the region's number. A shared column has the longest time of its owners, so that a slow one still shows.
    self_ns: Vec<Row>,
    total_ns: Vec<Row>,
    /// In the order of the report. A shared column has the sum.
    phases: Vec<Vec<u64>>,
}

#[derive(Serialize)]
struct Column {
    first: String,
    last: String,
}

/// A cell's time is its number of `steps` of the `longest`.
#[derive(Debug, PartialEq, Serialize)]
struct Row {
    longest: u64,
    steps: u64,
    cells: Vec<u64>,
}

impl Row {
    fn of(mut cells: Vec<u64>, exact: bool) -> Self {
        let longest = cells.iter().copied().max().unwrap_or(0);
        let steps = if exact { longest } else { longest.min(STEPS) };
        // Zero stays for those who never entered the region.
        for cell in cells.iter_mut().filter(|cell| **cell > 0) {
            *cell = ((u128::from(*cell) * u128::from(steps) + u128::from(longest / 2)) / u128::from(longest)) as u64;
            *cell = (*cell).max(1);
        }
        Self { longest, steps, cells }
    }
}

/// A grid of ranks if there are several, and one of threads if there are more of those.
pub fn read(profile: &Profile, files: &[PathBuf], stretch: &Stretch, index: &Index) -> Result<Vec<Grid>> {
    let ranks = profile.ranks.present.count() as usize;
    let threads: usize = profile.processes.iter().map(|process| process.threads.len()).sum();
    let mut by_rank = (ranks > 1).then(|| Builder::new("rank", ranks, MOST_CELLS, profile, index));
    let cells = if by_rank.is_some() { MOST_SECOND_CELLS } else { MOST_CELLS };
    let mut by_thread = (threads > ranks.max(1)).then(|| Builder::new("thread", threads, cells, profile, index));
    if by_rank.is_none() && by_thread.is_none() {
        return Ok(Vec::new());
    }
    each_rank(files, stretch, |rank, part| {
        if let Some((grid, rank)) = by_rank.as_mut().zip(rank) {
            grid.add(rank.to_string(), &part.subprofiles);
        }
        let Some(grid) = &mut by_thread else { return };
        let named = |subprofile| Some((identify_thread(part, subprofile, profile.processes.len() > 1)?, subprofile));
        let mut threads: Vec<_> = part.subprofiles.iter().filter_map(named).collect();
        threads.sort_by_key(|&((order, _), _)| order);
        for ((_, name), subprofile) in threads {
            grid.add(name, std::slice::from_ref(subprofile));
        }
    })?;
    Ok(by_rank.into_iter().chain(by_thread).map(Builder::finish).collect())
}

/// Visits the profile of each rank, split by thread. The files are in order of rank.
fn each_rank(files: &[PathBuf], stretch: &Stretch, mut visit: impl FnMut(Option<u32>, &Profile)) -> Result<()> {
    let mut processes = files.iter().filter_map(|path| stretch.cut(runs::load(path).ok()?).ok()?).peekable();
    while let Some(rank) = processes.peek().map(|process| process.facts.rank) {
        let mut merger = Merger::new(Split::Thread);
        while let Some(process) = processes.next_if(|process| process.facts.rank == rank) {
            interrupt::check()?;
            merger.add(&process);
        }
        visit(rank, &merger.finish());
    }
    Ok(())
}

/// Its place in the order of creation, which the order of first probes need not be, and its name.
fn identify_thread(profile: &Profile, subprofile: &Subprofile, with_process: bool) -> Option<((usize, u32), String)> {
    let Owner::Thread { process: place, thread } = subprofile.owner else { return None };
    let process = &profile.processes[place];
    let thread = &process.threads[thread];
    let name = if thread.name.is_empty() { format!("tid {}", thread.tid) } else { thread.name.clone() };
    let name = match process.facts.rank {
        _ if !with_process => name,
        Some(rank) => format!("{name} of rank {rank}"),
        None => format!("{name} of pid {}", process.facts.pid),
    };
    Some(((place, thread.tid), name))
}

struct Builder<'a> {
    index: &'a Index<'a>,
    by: &'static str,
    per_column: usize,
    owners: usize,
    columns: Vec<Column>,
    self_ns: Vec<Vec<u64>>,
    total_ns: Vec<Vec<u64>>,
    phases: Vec<Vec<u64>>,
    /// By the phase's number.
    phase_rows: HashMap<usize, usize>,
}

impl<'a> Builder<'a> {
    fn new(by: &'static str, owners: usize, most_cells: usize, profile: &Profile, index: &'a Index) -> Self {
        let subprofile = &profile.subprofiles[0];
        let per_column = owners.div_ceil(MOST_COLUMNS);
        let rows = vec![Vec::new(); subprofile.regions.len().min(most_cells / owners.div_ceil(per_column))];
        let phases = subprofile.phases.iter().take(MOST_PHASES);
        Self {
            index,
            by,
            per_column,
            owners: 0,
            columns: Vec::new(),
            self_ns: rows.clone(),
            total_ns: rows,
            phases: vec![Vec::new(); phases.len()],
            phase_rows: phases.map(|row| index.number(&row.probe)).zip(0..).collect(),
        }
    }

    /// The next owner, whose figures are the sum of these subprofiles.
    fn add(&mut self, name: String, subprofiles: &[Subprofile]) {
        let column = self.owners / self.per_column;
        self.owners += 1;
        if let Some(shared) = self.columns.get_mut(column) {
            shared.last = name;
        } else {
            self.columns.push(Column { first: name.clone(), last: name });
            self.self_ns.iter_mut().chain(&mut self.total_ns).chain(&mut self.phases).for_each(|row| row.push(0));
        }
        let mut sums = vec![(0u64, 0u64); self.self_ns.len()];
        for region in subprofiles.iter().flat_map(|subprofile| &subprofile.regions) {
            if let Some(sum) = sums.get_mut(self.index.number(&region.probe)) {
                *sum = (sum.0.saturating_add(region.self_ns), sum.1.saturating_add(region.total_ns));
            }
        }
        for (row, (self_ns, total_ns)) in sums.into_iter().enumerate() {
            self.self_ns[row][column] = self.self_ns[row][column].max(self_ns);
            self.total_ns[row][column] = self.total_ns[row][column].max(total_ns);
        }
        for phase in subprofiles.iter().flat_map(|subprofile| &subprofile.phases) {
            if let Some(&row) = self.phase_rows.get(&self.index.number(&phase.probe)) {
                self.phases[row][column] = self.phases[row][column].saturating_add(phase.total_ns);
            }
        }
    }

    fn finish(self) -> Grid {
        let exact = self.self_ns.len() * self.columns.len() <= MOST_EXACT_CELLS;
        let rows = |rows: Vec<Vec<u64>>| rows.into_iter().map(|cells| Row::of(cells, exact)).collect();
        let Self { by, per_column, columns, self_ns, total_ns, phases, .. } = self;
        Grid { by, per_column, columns, self_ns: rows(self_ns), total_ns: rows(total_ns), phases }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_keeps_the_longest_and_tells_little_from_nothing() {
        let cells = vec![0, 1, u64::MAX / 2, u64::MAX];
        assert_eq!(Row::of(cells.clone(), false), Row { longest: u64::MAX, steps: 250, cells: vec![0, 1, 125, 250] });
        assert_eq!(Row::of(cells.clone(), true).cells, cells);
        assert_eq!(Row::of(vec![0, 0], false), Row { longest: 0, steps: 0, cells: vec![0, 0] });
    }
}
