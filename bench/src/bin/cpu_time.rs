//! What CPU time adds to calls of each length, and what `adopt` and `step` cost.
//!
//! The metrics are fixed for a process. So each child compares marked calls with unmarked ones in short rounds, which
//! takes out the machine's changes of speed, and the table has the difference between children with and without.

#[path = "../child.rs"]
mod child;
#[path = "../counter.rs"]
mod counter;

use std::error::Error;
use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use child::{is_child, median, run_child};
use counter::counter;

const LENGTHS_NS: [u64; 8] = [1_000, 3_000, 10_000, 30_000, 100_000, 200_000, 400_000, 1_000_000];
const ROUND_NS: u64 = 2_000_000;
const ROUNDS: usize = 31;
const RUNS: usize = 11;
const TINY_CALLS: u64 = 50_000;

#[inline(never)]
fn bare(turns: u64) -> u64 {
    (0..turns).fold(1, |value: u64, turn| black_box(value.wrapping_mul(31) ^ turn))
}

#[probe::region]
#[inline(never)]
fn marked(turns: u64) -> u64 {
    bare(turns)
}

#[probe::region]
fn parent() -> probe::Parent {
    probe::parent()
}

/// Nanoseconds a call. The sleep keeps the recorder reading the CPU clock as often as it ever does.
fn round(calls: u64, mut call: impl FnMut() -> u64) -> f64 {
    thread::sleep(Duration::from_micros(300));
    marked(0);
    let start = Instant::now();
    for _ in 0..calls {
        black_box(call());
    }
    start.elapsed().as_nanos() as f64 / calls as f64
}

/// What marking adds to a call of this length, in percent of what `time` measures.
fn added_percent(length_ns: u64, time: impl Fn(fn(u64) -> u64, u64) -> f64) -> f64 {
    let turns = (length_ns as f64 * 1e6 / round(1, || bare(1_000_000))) as u64;
    median((0..ROUNDS).map(|_| 100.0 * (time(marked, turns) / time(bare, turns) - 1.0)).collect())
}

fn added_in_a_row(length_ns: u64) -> f64 {
    added_percent(length_ns, |call, turns| round(ROUND_NS / length_ns, || call(black_box(turns))))
}

/// For calls of 20 µs that each follow a short sleep. Only the time awake counts.
fn added_between_sleeps() -> f64 {
    added_percent(20_000, |call, turns| {
        let awake = |_| {
            thread::sleep(Duration::from_micros(60));
            let start = Instant::now();
            black_box(call(black_box(turns)));
            start.elapsed().as_secs_f64()
        };
        (0..50).map(awake).sum()
    })
}

/// In units of two raw readings of the counter.
fn cost(calls: u64, call: impl FnMut() -> u64 + Copy) -> f64 {
    let ratio = |_| (round(calls, call) - round(calls, || bare(0))) / round(TINY_CALLS, || counter() ^ counter());
    median((0..ROUNDS).map(ratio).collect())
}

fn child() {
    let parent = parent();
    let adopt = || {
        let _inside = black_box(parent).adopt();
        bare(0)
    };
    let step = || {
        probe::step();
        bare(0)
    };
    let costs = [cost(TINY_CALLS, || marked(0)), cost(TINY_CALLS, adopt), cost(TINY_CALLS / 10, step)];
    let percents = LENGTHS_NS.map(added_in_a_row).into_iter().chain([added_between_sleeps()]);
    costs.into_iter().chain(percents).for_each(|figure| println!("{figure}"));
}

fn main() -> Result<(), Box<dyn Error>> {
    if is_child() {
        child();
        return Ok(());
    }
    let runs = (0..RUNS).map(|_| Ok([run_child(("PROBE_METRICS", "cpu"))?, run_child(("PROBE_METRICS", "none"))?]));
    let runs = runs.collect::<Result<Vec<_>, Box<dyn Error>>>()?;
    let both = |at: usize| [0, 1].map(|side| median(runs.iter().map(|run| run[side][at]).collect()));

    println!("| in two readings | with CPU time | without | added |\n|---|--:|--:|--:|");
    let names = ["a tiny call", "`adopt`", "`step`"];
    for (name, [with, without]) in names.into_iter().zip((0..).map(both)) {
        println!("| {name} | {with:.2} | {without:.2} | {:.2} |", with - without);
    }
    println!("\n| a call of, µs | with CPU time | without | added |\n|---|--:|--:|--:|");
    let lengths = LENGTHS_NS.map(|length_ns| (length_ns / 1000).to_string());
    let lengths = lengths.into_iter().chain(["20, each after a sleep of 60".to_owned()]);
    for (length, [with, without]) in lengths.zip((names.len()..).map(both)) {
        println!("| {length} | {with:.1}% | {without:.1}% | {:.1}% |", with - without);
    }
    Ok(())
}
