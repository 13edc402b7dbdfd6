//! Programs that change as they run.

use std::time::Duration;
use std::{env, thread};

use probe::region;

fn sleep(milliseconds: u64) {
    thread::sleep(Duration::from_millis(milliseconds));
}

#[region]
fn work(milliseconds: u64) {
    sleep(milliseconds);
}

#[region]
fn early() {}

#[region]
fn late() {}

#[region]
fn tick() {}

/// Prints the nanoseconds of the run at which it turns slower.
#[region]
fn turn_slower(then_hang: bool) {
    (0..100).for_each(|_| (work(5), early()).1);
    let turned_ns = probe::snapshot().wall_ns();
    (0..33).for_each(|_| (work(15), late()).1);
    println!("{turned_ns}");
    while std::hint::black_box(then_hang) {
        work(15);
    }
}

/// Step `n` has `n + 1` calls on this thread, and one on a new thread.
#[region]
fn uneven_steps(steps: u64) {
    for step in 0..steps {
        (0..=step).for_each(|_| tick());
        thread::spawn(|| work(1)).join().unwrap();
        probe::step();
    }
    late();
}

fn many_steps(steps: u64, slow: u64) {
    for step in 0..steps {
        if step == slow {
            work(400)
        } else {
            tick()
        }
        probe::step();
    }
}

fn main() {
    let number = |place| env::args().nth(place).unwrap().parse().unwrap();
    match &*env::args().nth(1).unwrap() {
        "slower" => turn_slower(false),
        "slower-then-hang" => turn_slower(true),
        "steps" => uneven_steps(number(2)),
        "many-steps" => many_steps(number(2), number(3)),
        "reset" => {
            many_steps(3, 0);
            probe::reset();
            many_steps(2, 1);
        }
        other => panic!("there is no scenario `{other}`"),
    }
}
