//! `--by step`. Processes keep different snapshots, so the ranges are those that all of them can give.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use probe_report::profile::{Merger, Split};
use probe_report::{Process, Profile};

use super::History;
use crate::naming::Namer;
use crate::runs;
use crate::terminal::warn;

/// Each section's title says what this event's row would.
const STEP_PATH: &str = "probe::step";

fn has_steps(process: &Process) -> bool {
    process.steps.ended > process.steps.first
}

pub fn profile_by_step(files: &[PathBuf], mut namer: Option<Namer>) -> Result<Profile> {
    let borders = Borders::find(files)?;
    let (mut merger, mut without_steps) = (Merger::new(Split::Step), 0);
    runs::each(files, |mut loaded| {
        namer.iter_mut().for_each(|namer| namer.name(&loaded.path, &mut loaded.process));
        merger.add(&loaded.process);
        without_steps += usize::from(!has_steps(&loaded.process));
        if has_steps(&loaded.process) { borders.add_ranges(&History::read(loaded)?, &mut merger) } else { Ok(()) }
    })?;
    namer.into_iter().for_each(Namer::warn_of_addresses);
    let mut profile = merger.finish();
    ensure!(
        !profile.subprofiles.is_empty(),
        "the run has no steps; call {} at the end of each step of the main loop, or use --from and --to",
        profile.language().call("step")
    );
    if without_steps > 0 {
        warn(format_args!("{without_steps} of the {} run files have no steps, and are in no section", files.len()));
    }
    profile.subprofiles.iter_mut().for_each(|section| section.events.retain(|row| row.probe.path != STEP_PATH));
    Ok(profile)
}

struct Borders {
    /// The numbers of the steps that begin a range, in every process that came so far.
    common: BTreeSet<u64>,
    /// The first step of any process, and the most that any has ended.
    first: u64,
    ended: u64,
}

impl Borders {
    fn find(files: &[PathBuf]) -> Result<Self> {
        let mut of_each = Vec::new();
        for loaded in files.iter().filter_map(|path| runs::load(path).ok()).filter(|loaded| has_steps(&loaded.process))
        {
            let History { process, snapshots, .. } = History::read(loaded)?;
            of_each.push((process.steps, BTreeSet::from_iter(snapshots.iter().filter_map(|snapshot| snapshot.steps))));
        }
        let mut common = BTreeSet::from_iter(of_each.iter().flat_map(|(_, own)| own).copied());
        for (steps, own) in &of_each {
            common.retain(|border| own.contains(border) || !(steps.first + 1..=steps.ended).contains(border));
        }
        let all = || of_each.iter().map(|(steps, _)| steps);
        let (first, ended) = (all().map(|steps| steps.first).min(), all().map(|steps| steps.ended).max());
        Ok(Self { common, first: first.unwrap_or(0), ended: ended.unwrap_or(0) })
    }

    fn add_ranges(&self, history: &History, merger: &mut Merger) -> Result<()> {
        let mut first = self.common.range(..=history.process.steps.first).next_back().copied().unwrap_or(self.first);
        let mut earlier = None::<Process>;
        let mut add = |steps, to_end, later: &Process, earlier: &Option<Process>| match earlier {
            Some(earlier) => merger.add_steps(steps, to_end, &later.since(earlier)),
            None => merger.add_steps(steps, to_end, later),
        };
        for snapshot in &history.snapshots {
            let Some(border) = snapshot.steps.filter(|border| *border > first && self.common.contains(border)) else {
                continue;
            };
            let Some(later) = history.at(snapshot)? else { continue };
            add(first..=border - 1, false, &later, &earlier);
            (first, earlier) = (border, Some(later));
        }
        // A process that stopped early has its rest in the range that the others were in.
        let next = self.common.range(history.process.steps.ended.saturating_add(1)..).next().copied();
        let last = next.unwrap_or(self.ended).saturating_sub(1).max(first);
        add(first..=last, next.is_none(), &history.process, &earlier);
        Ok(())
    }
}
