//! The report on stderr, once the command has ended.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use probe_format::layout::header::flag;
use probe_report::Profile;
use probe_report::profile::{Merger, Split};
use probe_report::text::{self, Options, View};

use super::Job;
use crate::environment::inherited;
use crate::naming::Namer;
use crate::runs::{self, RunArgs};
use crate::terminal::{self, warn};
use crate::{advice, shell};

const ROWS_ON_A_TERMINAL: usize = 25;

/// What `PROBE_REPORT` asks for, or `None` for no report.
pub fn wanted_view() -> Option<View> {
    let Some(value) = inherited("PROBE_REPORT") else { return Some(View::Table) };
    match value.to_ascii_lowercase().to_str() {
        Some("off") => None,
        Some("tree") => Some(View::Tree),
        Some("table") => Some(View::Table),
        _ => {
            warn(format_args!("ignoring PROBE_REPORT=`{}`: expected `table`, `tree` or `off`", value.display()));
            Some(View::Table)
        }
    }
}

/// This saves the samples' names too, before a build can replace the binaries.
pub fn named_profile(files: &[PathBuf]) -> Result<Profile> {
    let (mut merger, mut namer) = (Merger::new(Split::Whole), Namer::saving());
    runs::each(files, |mut loaded| {
        namer.name(&loaded.path, &mut loaded.process);
        merger.consume(loaded.into_process());
        Ok(())
    })?;
    namer.warn_of_addresses();
    Ok(merger.finish())
}

pub fn print(job: &Job, profile: &Profile, files: &[PathBuf], view: View, directory: &Path, name: &str) -> Result<()> {
    let style = terminal::style(io::stderr());
    let most_rows = io::stderr().is_terminal().then_some(ROWS_ON_A_TERMINAL);
    let tables =
        text::render(profile, &Options { view, most_rows, style, has_all_regions: true, ..Options::default() });
    let run = RunArgs::new(directory.to_owned(), Some(name.to_owned()));
    let saved = text::paragraph(&format!("Saved in {} as the run {name}.", directory.display()), style);
    // Not wrapped, so that each can be copied.
    let next = next_steps(&run, profile).map(|line| line + "\n").concat();
    let typed: Vec<_> = job.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let advice = advice::render(&advice::advise(profile, files, &run, Some(&typed)), style);
    Ok(write!(io::stderr(), "\n{tables}\n{saved}{next}{advice}")?)
}

fn next_steps(run: &RunArgs, profile: &Profile) -> [String; 3] {
    let inside = if profile.has(flag::SAMPLES) {
        shell::on_run("report", run, ["--inside"])
    } else {
        "run again with --sample".to_owned()
    };
    let timeline = if profile.has(flag::TRACED) {
        shell::on_run("export", run, ["--format", "perfetto", "-o", "run.pftrace"])
    } else {
        "run again with --trace".to_owned()
    };
    [
        format!("Call tree:  {}", shell::on_run("report", run, ["--tree"])),
        format!("Inside:     {inside}"),
        format!("Timeline:   {timeline}"),
    ]
}
