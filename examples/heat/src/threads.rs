//! A thread for each strip, joined to its neighbours by channels.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::{process, thread};

use probe::region;

use crate::plate::Plate;
use crate::solver::{self, Side, Solution, Team};

/// Solves the plate on `count` threads, at least one and at most one for each row.
#[region]
pub fn run_workers(plate: Plate, count: usize) -> Solution {
    let mut teams: Vec<Neighbours> = (0..count).map(|_| Neighbours::default()).collect();
    for lower in 1..count {
        let ((down, from_above), (up, from_below)) = (channel(), channel());
        teams[lower - 1].below = Some(Link { outgoing: down, incoming: from_below });
        teams[lower].above = Some(Link { outgoing: up, incoming: from_above });
    }
    let parent = probe::parent();
    let start = |(index, mut team)| {
        let work = move || {
            let _inside = parent.adopt();
            solver::solve(plate, plate.strip(index, count), &mut team)
        };
        thread::Builder::new().name(format!("worker-{index}")).spawn(work).unwrap_or_else(|error| {
            eprintln!("heat: cannot start thread {} of {count}: {error}; ask for fewer with --threads", index + 1);
            process::exit(2)
        })
    };
    let workers: Vec<_> = teams.into_iter().enumerate().map(start).collect();
    let solutions: Vec<_> = workers.into_iter().map(|worker| worker.join().expect("a worker panicked")).collect();
    solutions[0]
}

struct Link {
    outgoing: Sender<Vec<f64>>,
    incoming: Receiver<Vec<f64>>,
}

#[derive(Default)]
struct Neighbours {
    above: Option<Link>,
    below: Option<Link>,
}

impl Neighbours {
    fn link(&self, side: Side) -> Option<&Link> {
        match side {
            Side::Above => self.above.as_ref(),
            Side::Below => self.below.as_ref(),
        }
    }
}

impl Team for Neighbours {
    fn send(&mut self, to: Side, row: &[f64]) {
        if let Some(link) = self.link(to) {
            link.outgoing.send(row.to_vec()).expect("a neighbour has stopped");
        }
    }

    #[region(level = 3)]
    fn receive(&mut self, from: Side, row: &mut [f64]) {
        if let Some(link) = self.link(from) {
            row.copy_from_slice(&link.incoming.recv().expect("a neighbour has stopped"));
        }
    }

    /// The largest so far goes down the strips, and the answer comes back up.
    #[region(level = 1)]
    fn largest(&mut self, value: f64) -> f64 {
        let mut message = [value];
        self.receive(Side::Above, &mut message);
        message[0] = message[0].max(value);
        self.send(Side::Below, &message);
        self.receive(Side::Below, &mut message);
        self.send(Side::Above, &message);
        message[0]
    }
}
