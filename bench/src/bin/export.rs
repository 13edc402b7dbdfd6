//! The time and the peak memory of `probe export`, on a recorded trace of 100 million calls and on a tenth of that.
//!
//! Usage: `export [--command FILE] [FORMAT..]`, by default a fresh release build, and `perfetto parquet`. It fails if
//! one of those two misses its goal. The trace and each export are written under `TMPDIR`, and removed again.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs, io, thread};

use probe_format::Image;
use probe_report::process::{Liveness, State};
use probe_report::{Process, Profile};

const SIZES: [u64; 2] = [10_000_000, 100_000_000];
const THREADS: u64 = 2;
const CALLS_IN_A_STEP: u64 = 100;
const FORMATS_WITH_A_GOAL: [&str; 2] = ["perfetto", "parquet"];
const MAX_MEGABYTES: f64 = 200.0;
/// Of CPU time, which other work on the machine changes far less than the wall clock.
const MIN_MILLIONS_A_SECOND: f64 = 5.0;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let mut formats: Vec<_> = env::args().skip(1).collect();
    if let [flag, calls] = &formats[..]
        && flag == "--child"
    {
        make_calls(calls.parse()?);
        return Ok(());
    }
    let probe = match &formats[..] {
        [flag, _, ..] if flag == "--command" => formats.drain(..2).skip(1).collect(),
        _ => build_command()?,
    };
    if formats.is_empty() {
        formats.extend(FORMATS_WITH_A_GOAL.map(String::from));
    }

    let mut missed = Vec::new();
    println!("| format | calls | size | wall time | CPU time | calls a CPU second | peak memory |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for calls in SIZES {
        let (run, millions) = (record(calls)?, calls as f64 / 1e6);
        for format in &formats {
            let scratch = tempfile::tempdir()?;
            let mut export = Command::new(&probe);
            export.arg("export").arg(run.path()).args(["--format", format, "-o"]).arg(scratch.path().join("export"));
            let Cost { wall_seconds, cpu_seconds, peak_megabytes } = measure(&mut export)?;
            let (size, rate) = (bytes_in(scratch.path())? as f64 / 1e6, millions / cpu_seconds);
            println!(
                "| `{format}` | {millions} million | {size:.0} MB | {wall_seconds:.1} s | {cpu_seconds:.1} s \
                 | {rate:.1} million | {peak_megabytes:.0} MB |"
            );
            let meets_goal = peak_megabytes < MAX_MEGABYTES && rate >= MIN_MILLIONS_A_SECOND;
            if FORMATS_WITH_A_GOAL.contains(&format.as_str()) && !meets_goal {
                missed.push(format!("{format} at {millions} million calls"));
            }
        }
    }
    if missed.is_empty() { Ok(()) } else { Err(format!("the goal was missed by {}", missed.join(", ")).into()) }
}

fn build_command() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let target = env::var_os("CARGO_TARGET_DIR").map_or(Ok(root.join("target")), std::path::absolute)?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--release", "--package", "probe-cli", "--target-dir"]).arg(&target);
    if cargo.current_dir(root).status()?.success() { Ok(target.join("release/probe")) } else { Err("no build".into()) }
}

/// A directory with a trace that has all of that many calls.
fn record(calls: u64) -> Result<tempfile::TempDir> {
    let run = tempfile::tempdir()?;
    let mut child = Command::new(env::current_exe()?);
    child.args(["--child", &calls.to_string()]).env_clear().env("PROBE_OUT", run.path());
    measure(child.envs([("PROBE_MODE", "trace"), ("PROBE_REPORT", "off")]))?;
    let path = fs::read_dir(run.path())?.next().ok_or("nothing was recorded")??.path();
    let process = Process::parse(&Image::read(&mut fs::File::open(path)?)?, Liveness::certain(State::Unknown))?;
    let recorded: u64 = Profile::of(&process).regions().map(|region| region.calls).sum();
    if recorded == calls && process.shortfalls.lost_events == 0 { Ok(run) } else { Err("the trace lacks calls".into()) }
}

fn make_calls(calls: u64) {
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| (0..calls / THREADS / CALLS_IN_A_STEP).for_each(|index| advance_one_step(index, 0.1)));
        }
    });
}

/// With all below it, [`CALLS_IN_A_STEP`] calls.
#[probe::region]
fn advance_one_step(index: u64, time_step: f64) {
    (0..33).for_each(|row| relax_row(index + row, time_step));
}

#[probe::region]
fn relax_row(row: u64, time_step: f64) {
    black_box(apply_stencil(row, time_step) + residual_norm(row, time_step));
}

#[probe::region]
fn apply_stencil(row: u64, time_step: f64) -> f64 {
    black_box(row as f64) * time_step
}

#[probe::region]
fn residual_norm(row: u64, tolerance: f64) -> f64 {
    black_box(row as f64) - tolerance
}

struct Cost {
    wall_seconds: f64,
    cpu_seconds: f64,
    peak_megabytes: f64,
}

/// As the kernel accounts for the child, with the system's time for its writes.
fn measure(command: &mut Command) -> Result<Cost> {
    let started = Instant::now();
    let pid = command.spawn()?.id() as libc::pid_t;
    // SAFETY: zeros are a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to locals, and nothing else waits for this child.
    if unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } != pid || status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Cost {
        wall_seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6,
    })
}

fn bytes_in(path: &Path) -> io::Result<u64> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.len())
    }
}
