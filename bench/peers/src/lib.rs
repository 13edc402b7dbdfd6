//! What the programs in `bin/` share. `calls` and `builds` print the tables; each `with-*` is one tool's subject.

pub mod cases;
#[path = "../../src/counter.rs"]
mod counter;
pub mod probe_tool;
pub mod subject;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Every figure is the median of this many runs.
pub const RUNS: usize = 5;

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Prints an error as text, where `main` would quote and escape it.
pub fn exit_code(result: Result<()>) -> ExitCode {
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Another program of this package.
pub fn sibling(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot start {:?}: {error}", command.get_program()))?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds this package for release, which `cargo run` does for one program only. Returns Cargo's JSON messages.
pub fn build(targets: &str) -> Result<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--locked", "--message-format=json-render-diagnostics", targets]);
    output(cargo.args(["--manifest-path", env!("CARGO_MANIFEST_PATH")]).stderr(std::process::Stdio::inherit()))
}

pub fn print_header(first: &str, columns: &[&str]) {
    println!("| {first} | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}

pub fn print_row(first: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {first} | {} |", Vec::from_iter(cells).join(" | "));
}
