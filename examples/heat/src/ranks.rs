//! An MPI rank for each strip, with counters of its messages.

use std::ops::Range;
use std::process::ExitCode;

use mpi::collective::SystemOperation;
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use probe::region;

use crate::plate::Plate;
use crate::solver::{self, Side, Team};

/// A neighbour is at most a step behind, so few rows are ever on their way.
const BUFFERED_ROWS: usize = 16;
const BYTES_AROUND_A_MESSAGE: usize = 1024;

probe::counters! {
    /// Halo rows sent to a neighbour.
    static MESSAGES_SENT: Sum;
    /// The bytes in them.
    static BYTES_SENT: Sum;
    /// Points of the plate, times their steps.
    static POINTS_UPDATED: Sum;
}

#[derive(probe::Event)]
#[event(level = 2)]
struct Sent {
    peer: i32,
}

#[derive(probe::Event)]
#[event(level = 2)]
struct Received {
    peer: i32,
}

/// Solves this rank's strip. Rank 0 checks the result.
pub fn run(plate: Plate, imbalance: usize) -> ExitCode {
    let mut universe = mpi::initialize().expect("MPI is initialised only here");
    universe.set_buffer_size(BUFFERED_ROWS * (size_of::<f64>() * (plate.size + 2) + BYTES_AROUND_A_MESSAGE));
    let mut team = Neighbours(universe.world());
    let (rank, count) = (team.0.rank() as usize, team.0.size() as usize);
    if count > plate.size {
        if rank == 0 {
            eprintln!("heat: {count} ranks cannot share {} rows; start fewer or raise --size", plate.size);
        }
        return ExitCode::from(2);
    }

    probe::mpi::init();
    let rows = uneven_strip(plate, rank, count, imbalance);
    POINTS_UPDATED.add((rows.len() * plate.size * plate.steps) as u64);
    let solution = solver::solve(plate, rows, &mut team);
    probe::mpi::finish();
    if rank == 0 { crate::check(plate, solution) } else { ExitCode::SUCCESS }
}

/// Strips grow evenly from the first to the last, and the first is `imbalance` percent lower. Each has a row at least.
fn uneven_strip(plate: Plate, rank: usize, count: usize, imbalance: usize) -> Range<usize> {
    let weight = |rank| (100 - imbalance) * (count - 1).max(1) + imbalance * rank;
    let weight_before = |rank| (0..rank).map(weight).sum::<usize>();
    let first_row = |rank| 1 + rank + (plate.size - count) * weight_before(rank) / weight_before(count);
    first_row(rank)..first_row(rank + 1)
}

struct Neighbours(SimpleCommunicator);

impl Neighbours {
    fn peer(&self, side: Side) -> Option<Process<'_>> {
        let rank = match side {
            Side::Above => self.0.rank() - 1,
            Side::Below => self.0.rank() + 1,
        };
        (0..self.0.size()).contains(&rank).then(|| self.0.process_at_rank(rank))
    }
}

impl Team for Neighbours {
    fn send(&mut self, to: Side, row: &[f64]) {
        if let Some(peer) = self.peer(to) {
            Sent { peer: peer.rank() }.emit();
            MESSAGES_SENT.add(1);
            BYTES_SENT.add(size_of_val(row) as u64);
            peer.buffered_send(row);
        }
    }

    #[region(level = 3)]
    fn receive(&mut self, from: Side, row: &mut [f64]) {
        if let Some(peer) = self.peer(from) {
            peer.receive_into(row);
            Received { peer: peer.rank() }.emit();
        }
    }

    #[region(level = 1)]
    fn largest(&mut self, value: f64) -> f64 {
        let mut largest = value;
        self.0.all_reduce_into(&value, &mut largest, SystemOperation::max());
        largest
    }
}
