//! Reads the files of a run again and again, and works out what happened in between.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use probe_format::collections::Map;
use probe_report::process::State;
use probe_report::profile::{Merger, Split};
use probe_report::{Process, Profile};

use crate::runs;

/// A run at one moment.
pub struct Sample {
    pub totals: Profile,
    /// What happened since the sample before, once there has been time to see that.
    pub recent: Option<Profile>,
    /// Files of the run that are damaged or gone.
    pub unreadable: usize,
}

pub struct Sampler {
    run: String,
    /// Where further processes of the run may appear.
    directory: Option<PathBuf>,
    /// The files whose run is known, be it this one or another.
    sorted: HashSet<PathBuf>,
    members: Vec<Member>,
}

struct Member {
    path: PathBuf,
    rank: Option<u32>,
    history: History,
}

impl Sampler {
    pub fn new(files: Vec<PathBuf>, directory: Option<&Path>) -> Result<Self> {
        let run = runs::identify(&files[0]).with_context(|| files[0].display().to_string())?.facts.run;
        let sorted = files.iter().cloned().collect();
        let member = |path: PathBuf| {
            let rank = runs::identify(&path).ok().and_then(|process| process.facts.rank);
            Member { path, rank, history: History::default() }
        };
        let members = files.into_iter().map(member).collect();
        Ok(Self { run, directory: directory.map(Path::to_owned), sorted, members })
    }

    pub fn sample(&mut self) -> Sample {
        self.find_newcomers();
        let (mut totals, mut recent) = (Merger::new(Split::Whole), None);
        let mut unreadable = 0;
        for Member { path, history, .. } in &mut self.members {
            let Ok(process) = runs::load(path).map(runs::Loaded::into_process) else {
                unreadable += 1;
                continue;
            };
            unreadable += usize::from(process.damage.is_some());
            totals.add(&process);
            if let Some(change) = history.advance(process) {
                recent.get_or_insert_with(|| Merger::new(Split::Whole)).add(&change);
            }
        }
        Sample { totals: totals.finish(), recent: recent.map(Merger::finish), unreadable }
    }

    fn find_newcomers(&mut self) {
        for (path, facts) in runs::newcomers(self.directory.as_deref(), &mut self.sorted) {
            if facts.run == self.run {
                self.members.push(Member { path, rank: facts.rank, history: History::default() });
            }
        }
        // A merger needs the processes of a rank together.
        self.members.sort_by_key(|member| member.rank);
    }
}

/// The latest moment of a process, and its latest change: a file of checkpoints stays the same for several samples.
#[derive(Default)]
pub struct History {
    latest: Option<Process>,
    change: Option<Process>,
}

impl History {
    /// What the process did in its latest interval; nothing at first sight, and nothing once it has been seen to end.
    pub fn advance(&mut self, mut process: Process) -> Option<Process> {
        let state = process.liveness.state;
        if let Some(before) = self.latest.take().filter(|latest| latest.end_tick < process.end_tick) {
            self.change = Some(Process { probes: Map::default(), ..process.since(&before) });
        } else if state != State::Running {
            self.change = None;
        }
        // Thousands of processes are kept, so they are kept without their probes' names.
        let probes = std::mem::take(&mut process.probes);
        let change = self.change.clone().map(|change| Process { probes, ..change });
        // The file of one that has exited will not change again.
        self.latest = (state != State::Exited).then_some(process);
        change
    }
}
