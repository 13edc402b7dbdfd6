//! A small program for the tests of the command and its tables. Its first argument says what it does.

use std::hint::black_box;
use std::{env, fmt, io, process, thread};

use probe::{Region, region};

struct Grid<T>(Vec<T>);

#[region(level = 2)]
impl<T: Copy> Grid<T> {
    fn at(&self, index: usize) -> T {
        self.0[index]
    }
}

struct Span;

#[region(level = 1)]
impl fmt::Debug for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Span")
    }
}

#[region(level = 1)]
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("span")
    }
}

#[region(level = 1, category = "task")]
fn step(cells: usize) {
    let (single, double) = (Grid(vec![1f32; cells]), Grid(vec![1f64; cells]));
    black_box((0..cells).map(|index| single.at(index)).sum::<f32>());
    black_box(double.at(0));
}

/// Three steps here, and one on each of two threads with one name.
#[region]
fn solve() {
    (0..3).for_each(|_| step(10));
    black_box(format!("{Span} {Span:?}"));
    for _ in 0..2 {
        thread::Builder::new().name("worker".to_owned()).spawn(|| step(10)).unwrap().join().unwrap();
    }
}

/// Says that it is here, and stays until its input ends.
#[region]
fn wait() {
    println!("waiting");
    io::read_to_string(io::stdin()).unwrap();
}

/// Opens a region for each name, each inside the last.
fn nest(names: impl Iterator<Item = String>) {
    let guards: Vec<_> = names.map(|name| Region::named(&name).register().enter()).collect();
    guards.into_iter().rev().for_each(drop);
}

#[region]
fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let number = || arguments[1].parse::<u16>().unwrap();
    match arguments.first().map(String::as_str) {
        None => solve(),
        Some("wait") => {
            solve();
            wait();
        }
        Some("exit") => process::exit(number().into()),
        Some("deep") => nest((0..number()).map(|depth| format!("depth {depth}"))),
        Some("named") => {
            let name = arguments[1].clone();
            thread::Builder::new().name(name.clone()).spawn(|| nest([name].into_iter())).unwrap().join().unwrap();
        }
        Some(other) => panic!("no such task: {other}"),
    }
}
