//! A work-stealing fork-join pool, with typed events, phases and counters. It solves N queens, and sorts.
//!
//! | `PROBE_LEVEL` | adds |
//! |---|---|
//! | 0 | each worker, the counters, and the tasks under the names that they get at run time |
//! | 1 | the workers' phases, and the serial code inside the tasks |
//! | 2 | steals by outcome, and each task's stay in a queue |
//! | 3 | pushes and pops |
//!
//! `PROBE_CATEGORIES` chooses among the problems' code (`user`), the tasks (`task`) and the pool (`internal`).
//!
//! ```sh
//! PROBE_LEVEL=2 cargo run --release -p scheduler
//! ```

mod pool;
mod probes;
mod queens;
mod sort;

use std::process::ExitCode;

use clap::{Parser, value_parser};

/// Solves N queens and sorts random numbers on a work-stealing pool. Set PROBE_LEVEL to 0, 1, 2 or 3 for a profile.
#[derive(Parser)]
struct Options {
    /// Worker threads, up to 256
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=256))]
    workers: u32,
    /// The side of the chess board, up to 18
    #[arg(long, value_name = "N", default_value_t = 14, value_parser = value_parser!(u32).range(1..=18))]
    queens: u32,
    /// How many numbers to sort, up to 100000000
    #[arg(long, value_name = "N", default_value_t = 4_000_000, value_parser = value_parser!(u32).range(..=100_000_000))]
    numbers: u32,
}

fn main() -> ExitCode {
    let Options { workers, queens, numbers } = Options::parse();
    probe::metadata("workers", workers);

    let ((solutions, sorted), logs) = pool::run(workers, move |worker| {
        (queens::count_solutions(worker, queens), sort::sort(worker, sort::random_numbers(numbers)))
    });
    if !sorted.is_sorted() || sorted.len() != numbers as usize {
        eprintln!("scheduler: the numbers are not sorted");
        return ExitCode::FAILURE;
    }

    println!("{queens} queens: {solutions} solutions; {numbers} numbers sorted");
    for (index, log) in logs.iter().enumerate() {
        let window = log.window.as_secs_f64() * 1e3;
        println!("worker-{index}: {} tasks, {} steals, window {window:.3} ms", log.tasks, log.steals);
    }
    println!("successful steals: {}", logs.iter().map(|log| log.steals).sum::<u64>());
    ExitCode::SUCCESS
}
