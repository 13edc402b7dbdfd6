//! The command line, read by hand so that the example builds with nothing but probe.

use std::ops::RangeInclusive;

use crate::plate::Plate;

pub const USAGE: &str = "\
Solves the heat equation on a square plate, and checks the result against the analytic solution.

Usage: heat [--size N] [--steps N] [--threads N | --mpi [--imbalance P]]

  --size N       points along each side, up to 16384 [default: 512]
  --steps N      time steps [default: 8000]
  --threads N    worker threads, up to 1024 and at most one for each row [default: 4]
  --mpi          a worker on each MPI rank, in a build with `--features mpi`
  --imbalance P  the first rank gets P percent fewer rows than the last [default: 25]

Set PROBE_LEVEL to 0, 1, 2 or 3 for a profile; higher is finer.";

/// Two grids of this size take 4 GiB.
const MAX_SIZE: usize = 16_384;
const MAX_STEPS: usize = 1_000_000_000;
const MAX_THREADS: usize = 1024;
#[cfg(feature = "mpi")]
const USUAL_IMBALANCE: usize = 25;

pub enum Request {
    Help,
    Solve {
        plate: Plate,
        threads: usize,
    },
    #[cfg(feature = "mpi")]
    SolveOnRanks {
        plate: Plate,
        imbalance: usize,
    },
}

pub fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Request, String> {
    let mut plate = Plate { size: 512, steps: 8000 };
    let (mut threads, mut on_ranks, mut imbalance) = (None, false, None);
    while let Some(argument) = arguments.next() {
        let (flag, attached) = argument.split_once('=').map_or((&*argument, None), |(flag, text)| (flag, Some(text)));
        let mut number = |range| count(flag, attached.map(String::from).or_else(|| arguments.next()), range);
        match flag {
            "--size" => plate.size = number(1..=MAX_SIZE)?,
            "--steps" => plate.steps = number(1..=MAX_STEPS)?,
            "--threads" => threads = Some(number(1..=MAX_THREADS)?),
            "--mpi" => on_ranks = true,
            "--imbalance" => imbalance = Some(number(0..=99)?),
            "--help" | "-h" => return Ok(Request::Help),
            _ => {
                return Err(format!(
                    "unknown argument {argument:?}; the options are --size, --steps, --threads, --mpi and --imbalance"
                ));
            }
        }
    }
    match (on_ranks, threads, imbalance) {
        (false, _, None) => on_threads(plate, threads),
        (false, _, Some(_)) => Err("--imbalance is between ranks; add --mpi".to_owned()),
        (true, Some(_), _) => Err("--mpi has one thread on each rank; leave out --threads".to_owned()),
        #[cfg(feature = "mpi")]
        (true, None, _) => Ok(Request::SolveOnRanks { plate, imbalance: imbalance.unwrap_or(USUAL_IMBALANCE) }),
        #[cfg(not(feature = "mpi"))]
        (true, None, _) => Err("--mpi needs a build with `--features mpi`".to_owned()),
    }
}

fn on_threads(plate: Plate, threads: Option<usize>) -> Result<Request, String> {
    match threads.unwrap_or(plate.size.min(4)) {
        threads if threads <= plate.size => Ok(Request::Solve { plate, threads }),
        threads => Err(format!("{threads} threads cannot share {} rows; lower --threads or raise --size", plate.size)),
    }
}

fn count(flag: &str, text: Option<String>, range: RangeInclusive<usize>) -> Result<usize, String> {
    let needs = format!("{flag} needs a whole number from {} to {}", range.start(), range.end());
    let Some(text) = text else { return Err(needs) };
    text.trim()
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|number| range.contains(number))
        .ok_or(format!("{needs}, not {text:?}"))
}
