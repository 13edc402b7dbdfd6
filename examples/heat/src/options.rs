//! The command line, read by hand so that the example builds with nothing but probe.

use crate::plate::Plate;

pub const USAGE: &str = "\
Solves the heat equation on a square plate, and checks the result against the analytic solution.

Usage: heat [--size N] [--steps N] [--threads N]

  --size N     points along each side, up to 16384 [default: 512]
  --steps N    time steps [default: 8000]
  --threads N  worker threads, up to 1024 and at most one for each row [default: 4]

Set PROBE_LEVEL to 0, 1, 2 or 3 for a profile; higher is finer.";

/// Two grids of this size take 4 GiB.
const MAX_SIZE: usize = 16_384;
const MAX_STEPS: usize = 1_000_000_000;
const MAX_THREADS: usize = 1024;

pub enum Request {
    Help,
    Solve { plate: Plate, threads: usize },
}

pub fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Request, String> {
    let mut plate = Plate { size: 512, steps: 8000 };
    let mut threads = None;
    while let Some(argument) = arguments.next() {
        let (flag, attached) = argument.split_once('=').map_or((&*argument, None), |(flag, text)| (flag, Some(text)));
        let mut number = |most| count(flag, attached.map(String::from).or_else(|| arguments.next()), most);
        match flag {
            "--size" => plate.size = number(MAX_SIZE)?,
            "--steps" => plate.steps = number(MAX_STEPS)?,
            "--threads" => threads = Some(number(MAX_THREADS)?),
            "--help" | "-h" => return Ok(Request::Help),
            _ => return Err(format!("unknown argument {argument:?}; the options are --size, --steps and --threads")),
        }
    }
    match threads.unwrap_or(plate.size.min(4)) {
        threads if threads <= plate.size => Ok(Request::Solve { plate, threads }),
        threads => Err(format!("{threads} threads cannot share {} rows; lower --threads or raise --size", plate.size)),
    }
}

fn count(flag: &str, text: Option<String>, most: usize) -> Result<usize, String> {
    let needs = format!("{flag} needs a whole number from 1 to {most}");
    let Some(text) = text else { return Err(needs) };
    text.trim().parse().ok().filter(|number| (1..=most).contains(number)).ok_or(format!("{needs}, not {text:?}"))
}
