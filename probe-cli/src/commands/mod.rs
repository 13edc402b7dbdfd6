//! One file for each command.

mod export;
mod report;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the profile of a finished, killed or running program
    Report(report::Args),
    /// Write the timeline of a traced run for Perfetto, or as CSV
    Export(export::Args),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Report(args) => report::execute(&args)?,
            Self::Export(args) => export::execute(&args)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
