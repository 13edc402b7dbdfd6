//! What a probe costs, as a multiple of two raw readings of the CPU's counter.
//!
//! A mode is fixed for a process, so each cell of the table is a child process. That child also times the same loop
//! without a probe and with two raw readings, in turns, so that every ratio is from one process and one moment.

#[cfg(not(feature = "library"))]
mod cases;
mod counter;
mod measure;

use std::error::Error;
use std::path::Path;
use std::process::Command;

use cases::{CASES, Case};
#[cfg(feature = "library")]
use probe_bench::cases;
use probe_format::Image;
use probe_report::process::{Liveness, State};
use probe_report::{Process, Profile};

/// The variable of each column: off, statistics, a trace, and a budget.
const MODES: [Option<(&str, &str)>; 4] =
    [None, Some(("PROBE_MODE", "stats")), Some(("PROBE_MODE", "trace")), Some(("PROBE_BUDGET", "2%"))];
const RUNS: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, index] = &arguments[..]
        && flag == "--child"
    {
        let sample = measure::sample(&CASES[index.parse::<usize>()?]);
        println!("{} {} {}", sample.ratio, sample.readings_ns, sample.calls);
        return Ok(());
    }

    println!("| case | threads | off | statistics | trace | 2% budget | trace bytes |\n|---|--:|--:|--:|--:|--:|--:|");
    let mut readings = Vec::new();
    let wanted = |case: &Case| arguments.is_empty() || arguments.iter().any(|word| case.name.contains(word));
    for (index, case) in CASES.iter().enumerate().filter(|(_, case)| wanted(case)) {
        let mut runs = MODES.map(|_| Vec::new());
        for _ in 0..RUNS {
            for (runs, mode) in runs.iter_mut().zip(MODES) {
                runs.push(run_child(index, mode)?);
            }
        }
        readings.extend(runs.iter().flatten().map(|run| run.readings_ns));
        let [off, statistics, trace, budget] =
            runs.each_ref().map(|runs| median(runs.iter().map(|run| run.ratio).collect()));
        let bytes = median(runs[2].iter().map(|run| run.bytes_a_call).collect());
        println!(
            "| {} | {} | {off:.2} | {statistics:.2} | {trace:.2} | {budget:.2} | {bytes:.1} |",
            case.name, case.threads
        );
    }
    println!("\nTwo raw readings took {:.1} ns. Each figure is the median of {RUNS} runs.", median(readings));
    Ok(())
}

struct Run {
    ratio: f64,
    readings_ns: f64,
    bytes_a_call: f64,
}

fn run_child(case: usize, mode: Option<(&str, &str)>) -> Result<Run, Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.env_clear().args(["--child", &case.to_string()]);
    if let Some((name, value)) = mode {
        command.env(name, value).env("PROBE_OUT", directory.path()).env("PROBE_REPORT", "off");
    }
    let output = command.output()?;
    let numbers: Vec<f64> =
        str::from_utf8(&output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let [ratio, readings_ns, calls] = numbers[..] else {
        return Err(format!("the child failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    };
    let bytes = if mode.is_some() { check_file(directory.path(), calls as u64)? } else { 0 };
    Ok(Run { ratio, readings_ns, bytes_a_call: bytes as f64 / calls })
}

/// A figure counts only if every call was recorded. Returns the file's size.
fn check_file(directory: &Path, calls: u64) -> Result<u64, Box<dyn Error>> {
    let mut file = std::fs::File::open(directory.read_dir()?.next().ok_or("there is no run file")??.path())?;
    let process = Process::parse(&Image::read(&mut file)?, Liveness::certain(State::Killed))?;
    let recorded: u64 = Profile::of(&process).catalog.iter().map(|listed| listed.count).sum();
    if recorded != calls || process.shortfalls.lost_events != 0 {
        return Err(format!("{recorded} of {calls} calls were recorded; {:?}", process.shortfalls).into());
    }
    Ok(file.metadata()?.len())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
