//! `probe fit`: from a run, the list of functions to build out.

use std::path::PathBuf;

use anyhow::Result;
use probe_format::{Allowance, values};
use probe_report::profile::Split;

use crate::export::Output;
use crate::fit::Fit;
use crate::runs::{self, RunArgs};
use crate::shell;
use crate::terminal::warn;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// What the probes that stay may add to the CPU time [default: 5%]
    #[arg(long, value_name = "P", allow_hyphen_values = true, value_parser = share)]
    overhead: Option<u64>,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn share(text: &str) -> Result<u64, &'static str> {
    values::budget(text).ok_or("expected a percentage above 0 and up to 100, as in 5%")
}

pub fn execute(args: &Args) -> Result<()> {
    let files = args.run.files()?;
    let allowance = args.overhead.map_or(Allowance::USUAL, |millionths| Allowance { millionths });
    let fit = Fit::new(&runs::profile(&files, Split::Whole)?, allowance)?;
    let mut output = Output::create(&args.output, &files)?;
    let is_stream = output.is_stream();
    output.write(fit.list().as_bytes())?;
    output.finish()?;
    warn(fit.summary());
    if !is_stream {
        warn(format_args!("build with PROBE_BUILD_SKIP={}", shell::quote(&args.output.to_string_lossy())));
    }
    Ok(())
}
