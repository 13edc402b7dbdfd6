//! What it costs to merge many ranks: `merge PROBE [RANKS]`, where `PROBE` is a release build of the command.
//!
//! Each rank is a real process, which enters the regions in an order and a number of times of its own. In the second
//! kind of job it does so in ten steps, each of which leaves a snapshot, sends to 26 peers and ends in a collective.
//! The status is 1 if the report is wrong, or takes more than its share of 5 s and 500 MB for 4,096 ranks.

#[path = "../../../tests/stand_ins/wrappers.rs"]
mod wrappers;

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use probe_format::layout::mpi::Exchange;
use wrappers::{Function, collective, message, recorder};

const STEPS: usize = 10;
const PEERS: usize = 26;
const REGIONS: usize = 200;
const USUAL_RANKS: usize = 4096;
const REPEATS: usize = 3;
const MOST_TIME: Duration = Duration::from_secs(5);
const MOST_BYTES: u64 = 500_000_000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Cost {
    elapsed: Duration,
    cpu: Duration,
    peak_bytes: u64,
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let (probe, ranks) = match &arguments[..] {
        [flag, rank] if flag == "--rank" => {
            work(&regions(rank.parse()?), 0..20);
            return Ok(ExitCode::SUCCESS);
        }
        [flag, rank] if flag == "--mpi-rank" => {
            be_mpi_rank(rank.parse()?, env::var("PMI_SIZE")?.parse()?);
            return Ok(ExitCode::SUCCESS);
        }
        [probe] => (probe, USUAL_RANKS),
        [probe, ranks] => (probe, ranks.parse::<usize>()?.max(20)),
        _ => return Err("usage: merge PROBE [RANKS], where PROBE is a release build of the command".into()),
    };
    println!(" ranks      files    elapsed        CPU  peak memory  peers and history");
    let mut passed = true;
    for (ranks, has_mpi) in [(ranks.div_ceil(10), false), (ranks, false), (ranks, true)] {
        let directory = tempfile::tempdir()?;
        let megabytes = record(directory.path(), ranks, has_mpi)? as f64 / 1e6;
        let costs = (0..REPEATS).map(|_| merge(probe, directory.path(), ranks)).collect::<Result<Vec<_>>>()?;
        let Cost { elapsed, cpu, peak_bytes } = costs.into_iter().min_by_key(|cost| cost.elapsed).ok_or("no repeat")?;
        let (seconds, cpu, peak) = (elapsed.as_secs_f64(), cpu.as_secs_f64(), peak_bytes as f64 / 1e6);
        println!("{ranks:6} {megabytes:7.0} MB {seconds:8.2} s {cpu:8.2} s {peak:9.1} MB  {has_mpi}");
        let shares = ranks.div_ceil(USUAL_RANKS) as u32;
        passed &= elapsed < MOST_TIME * shares && peak_bytes < MOST_BYTES * u64::from(shares);
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Each with its number of calls.
fn regions(rank: usize) -> Vec<(probe::Region, usize)> {
    let region =
        |number| (probe::Region::named(&format!("solver::stage_{number}")).register(), 10 + (rank + number) % 10);
    (0..REGIONS).map(|index| region((index + rank) % REGIONS)).collect()
}

fn work(regions: &[(probe::Region, usize)], calls: std::ops::Range<usize>) {
    for (region, most) in regions {
        for call in calls.start..calls.end.min(*most) {
            let _call = region.enter();
            (0..call * 20).for_each(|step| _ = black_box(step));
        }
    }
}

fn be_mpi_rank(rank: usize, size: usize) {
    let ([send, reduce], regions) = ([c"MPI_Isend", c"MPI_Allreduce"].map(Function::new), regions(rank));
    (recorder().begin)(rank as u32, size as u32, false);
    for step in 0..STEPS {
        work(&regions, 2 * step..2 * step + 2);
        (1..=PEERS).for_each(|away| send.call(message(Exchange::SEND, ((rank + away) % size) as u32, 4096), || {}));
        reduce.call(collective(step as u64 + 1), || {});
        probe::step();
    }
    (recorder().end)();
}

/// Returns the bytes of all files.
fn record(directory: &Path, ranks: usize, has_mpi: bool) -> Result<u64> {
    for rank in (0..ranks).map(|rank| rank.to_string()) {
        let mut command = Command::new(env::current_exe()?);
        command.args([if has_mpi { "--mpi-rank" } else { "--rank" }, &rank]).env_clear();
        command.envs(has_mpi.then_some(("LD_PRELOAD", ""))).env("PROBE_OUT", directory).env("PROBE_REPORT", "off");
        command.env("PROBE_RUN", "merge").env("PMI_RANK", &rank).env("PMI_SIZE", ranks.to_string());
        if !command.status()?.success() {
            return Err(format!("rank {rank} failed").into());
        }
    }
    fs::read_dir(directory)?.map(|entry| Ok(entry?.metadata()?.len())).sum()
}

fn merge(probe: &str, directory: &Path, ranks: usize) -> Result<Cost> {
    let start = Instant::now();
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 256 && exec "$0" report "$1""#, probe]).arg(directory).env_remove("COLUMNS");
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let report = io::read_to_string(child.stdout.take().ok_or("no pipe")?)?.replace(',', "");
    // SAFETY: zeros are a valid `rusage`, and the call only fills in that and the status.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        (status, usage)
    };
    let elapsed = start.elapsed();
    if status != 0 || !report.contains(&format!(": {ranks} ranks")) || report.matches("% ").count() < 2 * REGIONS {
        return Err(format!("the report does not have {ranks} ranks of {REGIONS} regions:\n{report}").into());
    }
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok(Cost { elapsed, cpu: time(usage.ru_utime) + time(usage.ru_stime), peak_bytes: usage.ru_maxrss as u64 * 1024 })
}
