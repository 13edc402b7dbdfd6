//! For settings that are fixed for a process: the benchmark runs itself again with each.

use std::error::Error;
use std::process::Command;

pub fn is_child() -> bool {
    std::env::args().nth(1).is_some_and(|flag| flag == "--child")
}

/// Returns the figures that the child prints, one on each line.
pub fn run_child((variable, value): (&str, &str)) -> Result<Vec<f64>, Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--child").env_clear().env("PROBE_OUT", directory.path());
    let output = command.envs([("PROBE_REPORT", "off"), (variable, value)]).output()?;
    if !output.status.success() || !output.stderr.is_empty() {
        return Err(format!("the child failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(str::from_utf8(&output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
