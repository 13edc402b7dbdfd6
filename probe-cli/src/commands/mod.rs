//! One file for each command.

mod cargo;
mod completions;
mod diff;
mod export;
mod fit;
mod html;
mod list;
mod man;
mod report;
mod run;
mod serve;
mod set;
mod slowest;
mod stacks;
mod top;
mod wrappers;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Mark every function of a Cargo project without changing it, run it, and print its profile
    Cargo(cargo::Args),
    /// Run a command with recording on, and print its profile
    Run(run::Args),
    /// Print the profile of a finished, killed or running program
    Report(report::Args),
    /// List every probe in the program, also those that were never reached
    List(list::Args),
    /// Write the list of functions that are too short to afford a probe, for PROBE_BUILD_SKIP
    Fit(fit::Args),
    /// Show where every thread and waiting task is or was, and for how long
    Stacks(stacks::Args),
    /// Show the slowest calls of a region in a trace, and why they were slow
    Slowest(slowest::Args),
    /// Watch a running program in the terminal
    Top(top::Args),
    /// Change the level, the filter or the throttle of a running program
    Set(set::Args),
    /// Show what changed between two runs, and fail on a regression
    Diff(diff::Args),
    /// Write the profile as one page for a browser, which needs no network
    Html(html::Args),
    /// Write a timeline or a profile for another tool, such as Perfetto, Vampir, DuckDB or pprof
    Export(export::Args),
    /// Serve a running program's metrics for Prometheus, and its page
    Serve(serve::Args),
    /// Build the wrappers of `run --mpi`, and print their path for LD_PRELOAD in a batch script
    Wrappers,
    /// Print the completion script for a shell
    Completions(completions::Args),
    /// Print the manual page
    Man,
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cargo(args) => return cargo::execute(&args),
            Self::Run(args) => return run::execute(&args),
            Self::Report(args) => report::execute(&args)?,
            Self::List(args) => list::execute(&args)?,
            Self::Fit(args) => fit::execute(&args)?,
            Self::Stacks(args) => stacks::execute(&args)?,
            Self::Slowest(args) => slowest::execute(&args)?,
            Self::Serve(args) => serve::execute(args)?,
            Self::Top(args) => top::execute(&args)?,
            Self::Set(args) => set::execute(&args)?,
            Self::Diff(args) => return diff::execute(&args),
            Self::Html(args) => html::execute(&args)?,
            Self::Export(args) => export::execute(&args)?,
            Self::Completions(args) => completions::execute(&args)?,
            Self::Wrappers => wrappers::execute()?,
            Self::Man => man::execute()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
