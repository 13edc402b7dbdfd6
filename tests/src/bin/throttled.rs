//! Programs with regions that are far too short for their probes.

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use probe::{Region, region};

#[region]
fn tiny<T>(value: T) -> T {
    black_box(value)
}

#[region]
fn rare() {}

#[region]
fn long() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(500) {}
}

/// The inner calls of a recursion are in no total until the outermost ends.
#[region]
fn round(left: u32, named: Region) {
    for value in 0..2000 {
        tiny(value);
        tiny(value as u8);
        drop(named.enter());
    }
    rare();
    long();
    if left > 1 {
        round(left - 1, named);
    }
}

fn main() {
    let named = Region::named("named").register();
    match &*env::args().nth(1).unwrap() {
        "one" => round(200, named),
        "threads" => (0..200).for_each(|_| thread::spawn(move || round(1, named)).join().unwrap()),
        "few" => round(1, named),
        "until-stdin-ends" => {
            let reader = thread::spawn(|| io::stdin().lines().count());
            while !reader.is_finished() {
                round(1, named);
            }
        }
        other => panic!("no such scenario: {other}"),
    }
}
