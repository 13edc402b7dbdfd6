//! `probe diff`: what changed between two runs, and whether that fails a check.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use probe_report::text::Start;

use crate::diff::{self, Diff, Metric, Question, Side};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The baseline: a run file, a directory for its newest run, or saved `probe report --json` output
    old: PathBuf,
    /// What to compare with it, in any of those forms
    new: PathBuf,
    /// The figure to compare; `mean` is the time per call, and `cpu` and the events are outside callees
    /// [default: mean, and latency too for async regions]
    #[arg(long, ignore_case = true)]
    metric: Option<Metric>,
    /// Compare only the paths that these globs let in, as in 'heat::*,-*::len'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true, value_parser = crate::selection::globs)]
    filter: Vec<String>,
    /// Leave out the regions whose total is below this in both runs, as in 10ms
    #[arg(long, value_name = "T", allow_hyphen_values = true, value_parser = probe_format::values::duration)]
    min_time: Option<u64>,
    /// Exit with status 1 if a region's figure rose by more than this, as in 5%
    #[arg(long, value_name = "P", allow_hyphen_values = true, value_parser = percentage)]
    fail_above: Option<f64>,
    /// Take the run of this name from OLD, not the newest
    #[arg(long, value_name = "NAME")]
    old_run: Option<String>,
    /// Take the run of this name from NEW, not the newest
    #[arg(long, value_name = "NAME")]
    new_run: Option<String>,
    /// Show whole signatures, not the shortest labels
    #[arg(long)]
    full: bool,
    /// Print JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    let percent = percent.filter(|percent| percent.is_finite() && percent.is_sign_positive());
    percent.ok_or("expected a percentage of 0 or more, as in 5% or 2.5%")
}

pub fn execute(args: &Args) -> anyhow::Result<ExitCode> {
    let (globs, min_time_ns) = (args.filter.join(","), args.min_time.unwrap_or(0));
    let question = Question { metric: args.metric, fail_above_percent: args.fail_above, globs, min_time_ns };
    let old = Side::load(&args.old, args.old_run.as_deref(), &question)?;
    let new = Side::load(&args.new, args.new_run.as_deref(), &question)?;
    if args.old == args.new && args.old_run == args.new_run {
        terminal::warn("both sides are the same run; --old-run NAME picks an earlier one from a directory");
    }
    let diff = Diff::new(&old, &new, &question)?;
    let start = Start::of(args.full);
    let output = if args.json {
        diff::json::render(&diff)?
    } else if args.markdown {
        diff::markdown::render(&diff, start)
    } else {
        diff::text::render(&diff, start, terminal::style(io::stdout()))
    };
    // A regression fails the check even if the output goes to `head`.
    terminal::print(&output).or_else(|error| if terminal::reader_has_left(&error) { Ok(()) } else { Err(error) })?;
    Ok(ExitCode::from(u8::from(diff.regressions() > 0)))
}
