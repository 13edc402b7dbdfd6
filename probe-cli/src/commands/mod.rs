//! One file for each command.

mod report;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the profile of a finished, killed or running program
    Report(report::Args),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Report(args) => report::execute(&args)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
