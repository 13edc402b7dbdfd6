//! A fixed amount of arithmetic in a few regions, for `probe diff` to compare.
//!
//! The arguments are the rounds, the work of `solve` in percent of the usual, and names for further, empty regions.
//! With `WAIT` set it sleeps in place of the work, which other load on the machine disturbs far less.

use std::hint::black_box;
use std::time::Duration;
use std::{env, thread};

use probe::{Region, region};

/// Each step needs the last one's result, so the time is proportional to the steps.
fn churn(steps: u64) {
    if env::var_os("WAIT").is_some() {
        return thread::sleep(Duration::from_micros(3 * steps));
    }
    black_box((0..steps).fold(1.0_f64, |value, _| black_box(value * 0.999 + 0.5).sqrt()));
}

#[region]
fn assemble() {
    churn(10_000);
}

#[region]
fn solve(percent: u64) {
    churn(200 * percent);
}

#[region]
fn smooth() {
    churn(15_000);
}

#[region]
fn measure() {
    churn(5_000);
}

#[region]
fn main() {
    let mut arguments = env::args().skip(1);
    let mut number = || arguments.next().and_then(|text| text.parse::<u64>().ok()).expect("ROUNDS PERCENT [NAME]..");
    let (rounds, percent) = (number(), number());
    probe::metadata("rounds", rounds.to_string());
    for _ in 0..rounds {
        assemble();
        solve(percent);
        smooth();
        measure();
    }
    for name in arguments {
        drop(Region::named(&name).register().enter());
    }
}
