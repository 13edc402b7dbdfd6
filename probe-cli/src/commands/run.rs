//! `probe run`: any command with recording on.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::recording::{self, Job, RecordArgs};
use crate::supervise::Supervisor;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    record: RecordArgs,
    /// The command and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn execute(args: &Args) -> anyhow::Result<ExitCode> {
    let first = args.command[0].to_str().filter(|first| probe_format::values::duration(first).is_ok());
    if let Some(interval) = first.filter(|_| args.record.asks_for_samples() && args.command.len() > 1) {
        anyhow::bail!("an interval follows --sample with a `=`, as in --sample={interval}");
    }
    let job = Job { command: args.command.clone(), variables: Vec::new(), builds_first: false };
    recording::record(&args.record, &job, Supervisor::new()?)
}
