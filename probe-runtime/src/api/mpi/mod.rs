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

mod clocks;
mod membership;
mod reduce;
mod tree;

use std::sync::{Mutex, PoisonError};

use mpi::environment::{is_finalized, is_initialized};

use crate::sys::warn;
use crate::{control, recorder};
use clocks::Alignment;
use tree::Tree;

enum Stage {
    Apart,
    Joined(Alignment),
    Finished,
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::Apart);

/// Gives all ranks one run name, unless `PROBE_RUN` is set, notes each one's rank, and aligns their clocks.
///
/// Call it once, after MPI is initialised. At any other time it warns and does nothing.
pub fn init() {
    let mut stage = STAGE.lock().unwrap_or_else(PoisonError::into_inner);
    let mistake = match *stage {
        Stage::Apart => outside_mpi(),
        Stage::Joined(_) => Some("twice"),
        Stage::Finished => Some("after `probe::mpi::finish()`"),
    };
    match mistake {
        Some(when) => warn(format_args!("`probe::mpi::init()` was called {when}, and does nothing")),
        None => *stage = Stage::Joined(recorder::suspended(|| join(&Tree::of_world()))),
    }
}

/// Measures the clocks' drift, ends the run, and prints one report for all ranks on rank 0.
///
/// Call it once, before MPI is finalised. It needs no file, and without [`init`] it does that call's work first.
/// Outside MPI's lifetime it warns, and ends the run of this process alone, as [`crate::finish`] does.
pub fn finish() {
    let mut stage = STAGE.lock().unwrap_or_else(PoisonError::into_inner);
    let alignment = match std::mem::replace(&mut *stage, Stage::Finished) {
        Stage::Apart => None,
        Stage::Joined(alignment) => Some(alignment),
        Stage::Finished => return warn(format_args!("`probe::mpi::finish()` was called twice, and does nothing")),
    };
    if let Some(when) = outside_mpi() {
        warn(format_args!("`probe::mpi::finish()` was called {when}, and ends the run of this process alone"));
        return control::finish();
    }
    let tree = recorder::suspended(|| {
        let tree = Tree::of_world();
        match alignment {
            Some(alignment) => membership::store(&alignment.measure_again(&tree)),
            None => drop(join(&tree)),
        }
        tree
    });
    // The file is sealed first, so that it is whole even if another rank dies during the reduction.
    let asked = membership::keep_quiet();
    control::finish();
    recorder::suspended(move || reduce::report(&tree, asked));
}

fn outside_mpi() -> Option<&'static str> {
    match (is_initialized(), is_finalized()) {
        (_, true) => Some("after MPI was finalised"),
        (false, _) => Some("before MPI was initialised"),
        _ => None,
    }
}

fn join(tree: &Tree) -> Alignment {
    membership::join(tree);
    let alignment = Alignment::measure(tree, membership::source());
    membership::store(&alignment);
    alignment
}
