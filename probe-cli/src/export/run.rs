//! The traces of a run's processes on one time axis, and a word on whatever is missing from them.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use probe_format::Clock;
use probe_format::layout::header::flag;
use probe_report::trace::Timeline;
use probe_report::{Process, text};

use super::job::Job;
use super::select::{Selection, Selector};
use super::{Progress, Sink};
use crate::runs::{self, Loaded};
use crate::terminal::warn;

const HOW_TO_TRACE: &str = "record one with `probe run --trace -- COMMAND`, or with PROBE_MODE=trace";

/// The files of a run in which at least one process was traced.
pub struct TracedRun<'a> {
    files: &'a [PathBuf],
    /// When each process of the whole run started.
    starts: Vec<(&'a PathBuf, u64)>,
    /// When the earliest did.
    origin_unix_ns: u64,
    pub(super) job: Job,
}

/// Places one process's ticks on the run's axis: nanoseconds from the start of its earliest process.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    clock: Clock,
    origin_unix_ns: u64,
}

impl Axis {
    #[inline]
    pub fn nanos(&self, tick: u64) -> u64 {
        self.clock.common_ns(tick.max(self.clock.first.tick)).saturating_sub(self.origin_unix_ns)
    }
}

/// Keeps the two apart, so that a full disk is not blamed on the run file.
enum Failure {
    Reading(io::Error),
    Writing(anyhow::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Reading(error)
    }
}

impl<'a> TracedRun<'a> {
    /// Looks at the statistics only. Unreadable files are named later, when they are exported.
    pub fn survey(files: &'a [PathBuf]) -> Result<Self> {
        let (mut starts, mut traced) = (Vec::new(), false);
        for (path, process) in files.iter().filter_map(|path| Some((path, runs::identify(path).ok()?))) {
            starts.push((path, process.clock.common_ns(process.clock.first.tick)));
            traced |= process.flags & flag::TRACED != 0;
        }
        if !traced {
            // If no file can be read, that is the better error.
            runs::each(files, |_| Ok(()))?;
            bail!("this run has no trace; {HOW_TO_TRACE}");
        }
        let origin_unix_ns = starts.iter().map(|start| start.1).min().unwrap_or(0);
        Ok(Self { files, starts, origin_unix_ns, job: Job::default() })
    }

    /// Only these of its files are exported. The axis stays that of the whole run. This aligns an MPI job's clocks.
    pub fn only(self, files: &'a [PathBuf]) -> Result<Self> {
        let job = Job::read(files)?;
        let start =
            |&(path, own): &(&PathBuf, u64)| job.clock(path).map_or(own, |clock| clock.common_ns(clock.first.tick));
        Ok(Self { files, origin_unix_ns: self.starts.iter().map(start).min().unwrap_or(0), job, ..self })
    }

    /// Where the axis starts.
    pub fn origin_unix_ns(&self) -> u64 {
        self.origin_unix_ns
    }

    fn axis(&self, path: &Path, process: &Process) -> Axis {
        Axis { clock: self.job.clock(path).unwrap_or(process.clock), origin_unix_ns: self.origin_unix_ns }
    }

    /// Streams what is selected into `sink`.
    pub fn export<S: Sink>(&self, selection: &Selection, mut sink: S, mut progress: Progress) -> Result<()> {
        let (mut events, mut exported, mut end, mut traced, mut sampled) = (0, 0, 0, false, false);
        let (mut flags, mut shortened) = (0, 0);
        runs::each(self.files, |Loaded { path, file, image, process }| {
            let place = path.display();
            progress.begin_file(&path)?;
            if !process.has(flag::TRACED) {
                progress.warn(format_args!("{place}: this process has no trace (left out)"));
                return Ok(());
            }
            traced = true;
            sampled |= process.has_estimates();
            flags |= process.flags;
            let unreadable = |error| anyhow::Error::new(error).context(format!("cannot read {place}"));
            let timeline = Timeline::open(progress.watch(file), &image).map_err(unreadable)?;
            events += timeline.events();
            let axis = self.axis(&path, &process);
            end = axis.nanos(process.end_tick).max(end);
            let mut selector =
                Selector::start(selection, &process, axis, (&self.job, self.job.member(&path)), &mut sink)?;
            let broken = match timeline.replay(process.end_tick, |step| selector.take(step).map_err(Failure::Writing)) {
                Ok(broken) => broken,
                Err(Failure::Reading(error)) => return Err(unreadable(error)),
                Err(Failure::Writing(error)) => return Err(error),
            };
            let [items, cut] = selector.finish()?;
            (exported, shortened) = (exported + items, shortened + cut);
            losses(&process, broken).for_each(|loss| progress.warn(format_args!("{place}: {loss}")));
            sink.end_process()
        })?;
        ensure!(traced, "these ranks have no trace; {HOW_TO_TRACE}");
        sink.finish()?;
        drop(progress);
        if shortened > 0 {
            let intervals = text::counted(shortened, "interval lacks its", "intervals lack their");
            warn(format_args!("{intervals} start or end; only the part that is in the trace is shown"));
        }
        if sampled {
            warn("the trace has only a sample of the short calls, for PROBE_BUDGET; `probe report` counts them all");
        }
        super::warn_of_throttle(flags);
        if let ranks @ 1.. = self.job.uncountable()
            && S::HAS_FLOWS
        {
            warn(format_args!(
                "the messages of {} have no arrows, since the trace lacks some: a ring, a budget, a pause or a filter does that",
                text::counted(ranks, "rank", "ranks")
            ));
        }
        match (events, exported) {
            (0, 0) => warn("the export is empty, because the trace has no events; `probe list` shows what was reached"),
            (_, 0) => warn(format_args!(
                "the export is empty, because nothing passes --from, --to, --filter and --min-duration; \
                 the run lasts {:.1?}, and `probe list` shows its paths",
                Duration::from_nanos(end)
            )),
            _ => {}
        }
        Ok(())
    }
}

/// What a trace lacks, in sentences.
pub fn losses(process: &Process, broken_chunks: u64) -> impl Iterator<Item = String> {
    [
        text::lost_events(process.shortfalls.lost_events, process.flags),
        (broken_chunks > 0).then(|| format!("damaged or missing chunks, which leave gaps in time: {broken_chunks}")),
    ]
    .into_iter()
    .flatten()
}
