//! The `probe` command: runs instrumented programs, reports their profiles and exports their timelines.

mod advice;
mod commands;
mod export;
mod json;
mod liveness;
mod runs;
mod selection;
mod shell;
mod supervise;
mod terminal;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Run instrumented Rust programs, and read what they recorded.
#[derive(Parser)]
#[command(name = "probe", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    match Cli::parse().command.execute() {
        Ok(status) => status,
        Err(error) if reader_has_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::warn(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// As in `probe report | head -1`.
fn reader_has_left(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == io::ErrorKind::BrokenPipe)
}
