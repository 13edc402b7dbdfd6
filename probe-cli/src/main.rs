//! The `probe` command: runs instrumented programs, reports their profiles and exports their timelines.

mod advice;
mod commands;
mod diff;
mod environment;
mod export;
mod fit;
mod history;
mod html;
mod json;
mod liveness;
mod marking;
mod mpi;
mod naming;
mod preload;
mod prometheus;
mod recording;
mod repeats;
mod runs;
mod selection;
mod serve;
mod shell;
mod slowest;
mod supervise;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Run instrumented programs, and read what they recorded.
///
/// Profile any crate with `probe cargo run --release`. Or mark functions with `#[probe::region]`, and start the program
/// with `probe run -- CMD`. Each process writes a run file, by default into the directory probe-runs. The other commands
/// read those files, whether the program has exited, was killed or is still running.
#[derive(Parser)]
#[command(name = "probe", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    match marking::stand_in().unwrap_or_else(|| Cli::parse().command.execute()) {
        Ok(status) => status,
        Err(error) if terminal::reader_has_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::warn(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
