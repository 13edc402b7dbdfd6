//! `probe export`: a run in another tool's format.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use probe_format::{Filter, values};

use crate::export::stacks::{CallTree, Weight, folded, pprof};
use crate::export::{
    Chrome, Csv, Directory, MassiveLogger, Otf2, Otf2Library, Output, Parquet, Perfetto, Progress, Ranks, Selection,
    TracedRun, cannot_write, interrupt,
};
use crate::history::{Stretch, StretchArgs};
use crate::prometheus::{self, Ledger};
use crate::runs::{self, RunArgs};
use crate::terminal::warn;

/// Viewers fail from about this size.
const VIEWABLE_MEGABYTES: u64 = 500;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A trace for Perfetto's viewer and trace processor
    Perfetto,
    /// JSON trace events, which most timeline viewers read
    Chrome,
    /// A header, and a row for each interval or instant
    Csv,
    /// The CSV of MassiveLogger's viewer
    Massivelogger,
    /// A directory with an OTF2 archive; needs libotf2 3.x
    Otf2,
    /// A directory of tables for DuckDB or Spark, partitioned by rank
    Parquet,
    /// Calls, self time, CPU time and allocations by stack; needs no trace
    Pprof,
    /// Self time by stack, for flame graphs; needs no trace
    Folded,
    /// Totals and latency histograms in Prometheus's text format; needs no trace
    Prometheus,
}

#[derive(clap::Args)]
#[command(after_help = "A time T takes ns, us, ms, s, m or h, as in 1.5ms or 1h30m; a bare number is seconds.")]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The format to write
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The file to write, or - for stdout; for otf2 and parquet, the directory
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    stretch: StretchArgs,
    /// The time that folded stacks have, and that pprof shows first [default: time]
    #[arg(long, ignore_case = true)]
    metric: Option<Weight>,
    /// Keep only these ranks, as in 0-3,7
    #[arg(long, value_name = "LIST", value_parser = Ranks::parse, allow_hyphen_values = true)]
    ranks: Vec<Ranks>,
    /// Keep only the paths that match, as in 'heat::*,-*::len'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true, value_parser = crate::selection::globs)]
    filter: Vec<String>,
    /// Leave out instants, and intervals shorter than this
    #[arg(long, value_name = "T", value_parser = values::duration, allow_hyphen_values = true)]
    min_duration: Option<u64>,
    /// The libotf2 to load, if not the system's
    #[arg(long, value_name = "FILE")]
    otf2_library: Option<PathBuf>,
}

pub fn execute(args: &Args) -> Result<()> {
    let globs = args.filter.join(",");
    let selection = Selection {
        window: args.stretch.window()?,
        filter: Filter::new(&globs),
        min_duration: args.min_duration.unwrap_or(0),
    };
    let has_stacks = matches!(args.format, Format::Pprof | Format::Folded);
    ensure!(args.metric.is_none() || has_stacks, "--metric is only for --format pprof and folded");
    ensure!(args.otf2_library.is_none() || args.format == Format::Otf2, "--otf2-library is only for --format otf2");
    let files = args.run.files()?;
    let job = Job { args, selection, chosen: Ranks::choose(&args.ranks, &files)?, files };
    let result = match args.format {
        Format::Perfetto => job.timeline(|run, out, bar| run.export(&job.selection, Perfetto::new(out)?, bar)),
        Format::Chrome => job.timeline(|run, out, bar| run.export(&job.selection, Chrome::new(out)?, bar)),
        Format::Csv => job.timeline(|run, out, bar| run.export(&job.selection, Csv::new(out)?, bar)),
        Format::Massivelogger => job.timeline(|run, out, bar| run.export(&job.selection, MassiveLogger::new(out), bar)),
        Format::Otf2 => job.otf2(),
        Format::Parquet => job.parquet(),
        Format::Pprof => job.stacks(pprof::write),
        Format::Folded => job.stacks(folded::write),
        Format::Prometheus => job.prometheus(),
    };
    interrupt::resume()?;
    result
}

struct Job<'a> {
    args: &'a Args,
    selection: Selection<'a>,
    /// All of the run's.
    files: Vec<PathBuf>,
    /// Those of `--ranks`.
    chosen: Vec<PathBuf>,
}

impl Job<'_> {
    fn survey(&self) -> Result<TracedRun<'_>> {
        TracedRun::survey(&self.files)?.only(&self.chosen)
    }

    fn file(&self, write: impl FnOnce(&mut Output, Progress) -> Result<()>) -> Result<u64> {
        let mut output = Output::create(&self.args.output, &self.files)?;
        // What reads a stream may be drawing on the same terminal.
        let progress = Progress::new(&self.chosen, !output.is_stream());
        write(&mut output, progress)?;
        output.finish()
    }

    fn timeline(&self, write: impl FnOnce(&TracedRun, &mut Output, Progress) -> Result<()>) -> Result<()> {
        let run = self.survey()?;
        self.file(|output, progress| write(&run, output, progress)).map(warn_if_too_large)
    }

    fn stacks(&self, write: fn(&CallTree, Weight, &mut Output) -> Result<()>) -> Result<()> {
        ensure!(
            self.args.min_duration.is_none(),
            "--min-duration needs a timeline, and this format has totals; \
             leave it out, or choose a format such as perfetto or parquet"
        );
        let (stretch, weight) =
            (Stretch::new(&self.args.stretch, &self.files)?, self.args.metric.unwrap_or(Weight::Time));
        let export = |output: &mut _, progress| {
            write(
                &CallTree::read(&self.chosen, &stretch, self.selection.filter, progress)?.having(weight)?,
                weight,
                output,
            )
        };
        self.file(export).map(drop)
    }

    fn prometheus(&self) -> Result<()> {
        ensure!(
            self.args.min_duration.is_none() && !self.args.stretch.is_given(),
            "this format has the totals so far, and takes no --from, --to or --min-duration"
        );
        let mut ledger = Ledger::new(&self.args.filter.join(","));
        runs::each(&self.chosen, |loaded| {
            ledger.read(&loaded.path, loaded.process);
            Ok(())
        })?;
        let write = |output: &mut Output, _| {
            let earlier = (!output.is_stream()).then(|| fs::read_to_string(&self.args.output).ok()).flatten();
            output.write(prometheus::not_below(&ledger.text()?, &earlier.unwrap_or_default()).as_bytes())
        };
        self.file(write).map(drop)
    }

    fn directory(&self, write: impl FnOnce(PathBuf, Progress) -> Result<()>) -> Result<u64> {
        let directory = Directory::create(&self.args.output)?;
        let written = write(directory.path(), Progress::new(&self.chosen, true));
        written.map_err(|error| error.context(cannot_write(&self.args.output)))?;
        directory.finish()
    }

    fn otf2(&self) -> Result<()> {
        let run = self.survey()?;
        let library = Otf2Library::load(self.args.otf2_library.as_deref())?;
        self.directory(|path, progress| run.export(&self.selection, Otf2::new(library, &path, &run)?, progress))
            .map(warn_if_too_large)
    }

    /// No size is too large for this one.
    fn parquet(&self) -> Result<()> {
        let (run, has_ranks) = (self.survey()?, Ranks::any_in(&self.chosen));
        self.directory(|path, progress| run.export(&self.selection, Parquet::new(path, has_ranks), progress)).map(drop)
    }
}

fn warn_if_too_large(bytes: u64) {
    let megabytes = bytes / 1_000_000;
    if megabytes > VIEWABLE_MEGABYTES {
        warn(format_args!(
            "the export has {megabytes} MB, and viewers fail from about {VIEWABLE_MEGABYTES} MB; \
             narrow it with --from and --to, --ranks, --min-duration or --filter"
        ));
    }
}
