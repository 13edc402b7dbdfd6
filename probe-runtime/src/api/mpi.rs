//! One run, one time axis and one report for all ranks of an MPI job. This needs the feature `mpi`.
//!
//! Both calls are collective: every rank makes them, also one that records nothing, on a thread that may use MPI. They
//! talk on a copy of the world communicator, so they cannot meet the program's messages.
//!
//! ```no_run
//! let universe = mpi::initialize().unwrap();
//! probe::mpi::init();
//! // The program's work.
//! probe::mpi::finish();
//! drop(universe);
//! ```
//!
//! The ranks form a tree that is log2(ranks) deep, and each sets its clock by the fastest of 20 to 500 round trips to
//! its parent. Each level can be wrong by half that trip, so a faster message can still seem to arrive early. A killed
//! job keeps the first measurement. Rank 0's table lists at most three values for each key of the metadata.

use mpi::environment::{is_finalized, is_initialized};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use probe_format::Language;

use super::ranks::{self, Mpi, World};

/// Gives all ranks one run name, unless `PROBE_RUN` is set, notes each one's rank, and aligns their clocks.
///
/// Call it once, after MPI is initialised. At any other time it warns and does nothing.
pub fn init() {
    ranks::init(&Linked, Language::Rust);
}

/// Measures the clocks' drift, ends the run, and prints one report for all ranks on rank 0.
///
/// Call it once, before MPI is finalised. It needs no file, and without [`init`] it does that call's work first.
/// Outside MPI's lifetime it warns, and ends the run of this process alone, as [`crate::finish`] does.
pub fn finish() {
    ranks::finish(&Linked, Language::Rust);
}

struct Linked;

impl Mpi for Linked {
    fn has_begun_and_ended(&self) -> [bool; 2] {
        [is_initialized(), is_finalized()]
    }

    fn copy_world(&self) -> Box<dyn World> {
        Box::new(SimpleCommunicator::world().duplicate())
    }
}

impl World for SimpleCommunicator {
    fn rank_and_size(&self) -> [u32; 2] {
        [self.rank(), self.size()].map(i32::unsigned_abs)
    }

    fn send(&self, to: u32, message: &[u8]) {
        self.process_at_rank(to.cast_signed()).send(message);
    }

    fn receive(&self, from: u32, message: &mut [u8]) {
        self.process_at_rank(from.cast_signed()).receive_into(message);
    }
}
