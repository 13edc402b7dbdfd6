//! `--from` and `--to`, for the commands that show figures.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use probe_format::layout::header::flag;
use probe_format::values;
use probe_report::Process;
use probe_report::text::time;

use super::History;
use crate::runs::{self, Loaded};
use crate::terminal::warn;

#[derive(clap::Args)]
pub struct StretchArgs {
    /// Start this long after the start of the run, as in 1.5s or 1h30m
    #[arg(long, value_name = "T", value_parser = values::duration, allow_hyphen_values = true)]
    from: Option<u64>,
    /// Stop this long after the start of the run
    #[arg(long, value_name = "T", value_parser = values::duration, allow_hyphen_values = true)]
    to: Option<u64>,
}

impl StretchArgs {
    pub fn is_given(&self) -> bool {
        self.from.or(self.to).is_some()
    }

    /// In nanoseconds from the start of the run.
    pub fn window(&self) -> Result<Range<u64>> {
        let window = self.from.unwrap_or(0)..self.to.unwrap_or(u64::MAX);
        ensure!(
            !window.is_empty(),
            "the window is {}: --to must be later than --from; both count from the start of the run",
            if window.start == window.end { "empty" } else { "reversed" }
        );
        Ok(window)
    }
}

/// A part of a run, or all of it.
pub struct Stretch {
    window: Option<Range<u64>>,
    /// When the earliest process of each repeat started, since each repeat has its own stretch.
    origins: HashMap<Option<u32>, u64>,
}

impl Stretch {
    pub fn whole() -> Self {
        Self { window: None, origins: HashMap::new() }
    }

    /// All of the run, with a time axis.
    pub fn with_axis(files: &[PathBuf]) -> Self {
        let mut origins = HashMap::new();
        for process in files.iter().filter_map(|path| runs::identify(path).ok()) {
            let origin = origins.entry(process.facts.repeat).or_insert(u64::MAX);
            *origin = process.clock.common_ns(process.clock.first.tick).min(*origin);
        }
        Self { window: None, origins }
    }

    /// `files` are all of the run's.
    pub fn new(args: &StretchArgs, files: &[PathBuf]) -> Result<Self> {
        let window = Some(args.window()?).filter(|_| args.is_given());
        Ok(if window.is_some() { Self { window, ..Self::with_axis(files) } } else { Self::whole() })
    }

    /// A tick of a process, in nanoseconds from the start of the run.
    pub fn nanos(&self, process: &Process, tick: u64) -> u64 {
        process.clock.common_ns(tick).saturating_sub(self.origins.get(&process.facts.repeat).copied().unwrap_or(0))
    }

    /// As [`runs::each`], with what each process did in the stretch. Those that did not run then are passed over.
    pub fn each(&self, files: &[PathBuf], mut visit: impl FnMut(PathBuf, Process) -> Result<()>) -> Result<()> {
        let Some(window) = &self.window else {
            return runs::each(files, |loaded| visit(loaded.path.clone(), loaded.into_process()));
        };
        let (mut covered, mut is_inside, mut is_cut) = ([u64::MAX, 0], false, false);
        runs::each(files, |loaded| {
            let (path, process) = (loaded.path.clone(), &loaded.process);
            ensure!(
                process.has(flag::HISTORY),
                "{}: the file has no history for --from and --to, since an earlier release wrote it; record the run again",
                path.display()
            );
            let [start, end] = self.extent(process);
            (covered, is_cut) = ([covered[0].min(start), covered[1].max(end)], is_cut | process.has(flag::HISTORY_CUT));
            let Some(part) = self.cut(loaded)? else { return Ok(()) };
            is_inside = true;
            visit(path, part)
        })?;
        if !is_inside {
            let asked = if window.start >= covered[1] { ("--from", window.start) } else { ("--to", window.end) };
            let [start, end] = covered.map(time);
            bail!("{} {} is outside the run, which has figures from {start} to {end}", asked.0, time(asked.1));
        }
        if is_cut {
            warn("the run file had no room for all of its history, so the stretch may be wider than was asked");
        }
        Ok(())
    }

    fn extent(&self, process: &Process) -> [u64; 2] {
        [process.start_tick, process.end_tick].map(|tick| self.nanos(process, tick))
    }

    /// What a process did between the two moments on file that are nearest to the window's ends, if it ran then.
    pub fn cut(&self, loaded: Loaded) -> Result<Option<Process>> {
        let Some(window) = &self.window else { return Ok(Some(loaded.into_process())) };
        let [start, end] = self.extent(&loaded.process);
        if window.start >= end || window.end <= start {
            return Ok(None);
        }
        let mut history = History::read(loaded)?;
        loop {
            let inner = history.snapshots.iter().map(|snapshot| self.nanos(&history.process, snapshot.tick));
            let moments: Vec<_> = [start].into_iter().chain(inner).chain([end]).collect();
            let ends = nearest(&moments, window);
            // The first moment and the last need no snapshot.
            let places = ends.map(|end| end.checked_sub(1).filter(|&place| place < history.snapshots.len()));
            let [earlier, later] =
                places.map(|place| place.map(|place| history.at(&history.snapshots[place])).transpose());
            match (earlier?, later?, places) {
                (Some(None), _, [Some(gone), _]) | (_, Some(None), [_, Some(gone)]) => {
                    drop(history.snapshots.remove(gone))
                }
                (earlier, later, _) => {
                    let later = later.flatten().unwrap_or(history.process);
                    let part = earlier.flatten().map(|earlier| later.since(&earlier)).unwrap_or(later);
                    return Ok(Some(Process { stretch: Some(ends.map(|end| moments[end])), ..part }));
                }
            }
        }
    }
}

/// The places of the moments nearest to a window's ends. If those are one, of the two around its middle.
fn nearest(moments: &[u64], window: &Range<u64>) -> [usize; 2] {
    let place = |time: u64| (0..moments.len()).min_by_key(|&place| moments[place].abs_diff(time)).unwrap_or(0);
    let [from, to] = [window.start, window.end].map(place);
    if from < to {
        return [from, to];
    }
    let middle = window.start.midpoint(window.end);
    let after = moments.partition_point(|&moment| moment <= middle).clamp(1, moments.len() - 1);
    [after - 1, after]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_window_moves_to_the_nearest_moments_and_is_never_empty() {
        let ends =
            [0..u64::MAX, 14..26, 16..24, 11..12, 18..19, 29..90, 0..1].map(|it| super::nearest(&[0, 10, 20, 30], &it));
        assert_eq!(ends, [[0, 3], [1, 3], [2, 3], [1, 2], [1, 2], [2, 3], [0, 1]]);
    }
}
