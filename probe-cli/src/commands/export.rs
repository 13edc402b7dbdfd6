//! `probe export`: a run's timeline in another tool's format.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use probe_format::Filter;

use crate::export::{Csv, Output, Perfetto, Selection, TracedRun, parse_duration};
use crate::runs::RunArgs;
use crate::terminal::warn;

/// Viewers fail from about this size.
const VIEWABLE_MEGABYTES: u64 = 500;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A trace for Perfetto's viewer and trace processor
    Perfetto,
    /// A header, and a row for each interval or instant
    Csv,
}

#[derive(clap::Args)]
#[command(after_help = "A time T takes ns, us, ms or s, as in 1.5ms; a bare number is seconds.")]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The format to write
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Start this long after the start of the run
    #[arg(long, value_name = "T", value_parser = parse_duration, allow_hyphen_values = true)]
    from: Option<u64>,
    /// Stop this long after the start of the run
    #[arg(long, value_name = "T", value_parser = parse_duration, allow_hyphen_values = true)]
    to: Option<u64>,
    /// Keep only the paths that match, as in 'heat::*,-*::len'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    filter: Vec<String>,
    /// Leave out instants, and intervals shorter than this
    #[arg(long, value_name = "T", value_parser = parse_duration, allow_hyphen_values = true)]
    min_duration: Option<u64>,
}

pub fn execute(args: &Args) -> Result<()> {
    let globs = args.filter.join(",");
    let selection = Selection {
        window: args.from.unwrap_or(0)..args.to.unwrap_or(u64::MAX),
        filter: Filter::new(&globs),
        min_duration: args.min_duration.unwrap_or(0),
    };
    ensure!(!selection.window.is_empty(), "--to must be later than --from; both count from the start of the run");
    let files = args.run.files()?;
    let run = TracedRun::survey(&files)?;
    let mut output = Output::create(&args.output, &files)?;
    match args.format {
        Format::Perfetto => run.export(&selection, &mut Perfetto::new(&mut output)?)?,
        Format::Csv => run.export(&selection, &mut Csv::new(&mut output)?)?,
    }
    let megabytes = output.finish()? / 1_000_000;
    if megabytes > VIEWABLE_MEGABYTES {
        warn(format_args!(
            "the export has {megabytes} MB, and viewers fail from about {VIEWABLE_MEGABYTES} MB; \
             narrow it with --from and --to, --min-duration or --filter"
        ));
    }
    Ok(())
}
