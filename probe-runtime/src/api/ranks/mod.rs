//! The two collective calls that give a job one run, one time axis and one report, over any language's way to MPI.

mod clocks;
mod membership;
mod reduce;
mod tree;

use std::sync::{Mutex, PoisonError};

use probe_format::Language;

use crate::sys::warn;
use crate::{control, recorder};
use clocks::Alignment;
use tree::Tree;

pub trait Mpi {
    /// Whether it has been initialised, and finalised.
    fn has_begun_and_ended(&self) -> [bool; 2];
    /// Collective, as is dropping the copy.
    fn copy_world(&self) -> Box<dyn World>;
}

pub trait World {
    fn rank_and_size(&self) -> [u32; 2];
    fn send(&self, to: u32, message: &[u8]);
    /// The message has just this length.
    fn receive(&self, from: u32, message: &mut [u8]);
}

enum Stage {
    Apart,
    Joined(Alignment),
    Finished,
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::Apart);

pub fn init(mpi: &dyn Mpi, language: Language) {
    let mut stage = STAGE.lock().unwrap_or_else(PoisonError::into_inner);
    let mistake = match *stage {
        Stage::Apart => outside(mpi).map(str::to_owned),
        Stage::Joined(_) => Some("twice".to_owned()),
        Stage::Finished => Some(format!("after {}", language.call("mpi::finish"))),
    };
    match mistake {
        Some(when) => warn(format_args!("{} was called {when}, and does nothing", language.call("mpi::init"))),
        None => *stage = Stage::Joined(recorder::suspended(|| join(&Tree::new(mpi.copy_world())))),
    }
}

pub fn finish(mpi: &dyn Mpi, language: Language) {
    let mut stage = STAGE.lock().unwrap_or_else(PoisonError::into_inner);
    let name = || language.call("mpi::finish");
    let alignment = match std::mem::replace(&mut *stage, Stage::Finished) {
        Stage::Apart => None,
        Stage::Joined(alignment) => Some(alignment),
        Stage::Finished => return warn(format_args!("{} was called twice, and does nothing", name())),
    };
    if let Some(when) = outside(mpi) {
        warn(format_args!("{} was called {when}, and ends the run of this process alone", name()));
        return control::finish();
    }
    let tree = recorder::suspended(|| {
        let tree = Tree::new(mpi.copy_world());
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

fn outside(mpi: &dyn Mpi) -> Option<&'static str> {
    match mpi.has_begun_and_ended() {
        [_, true] => Some("after MPI was finalised"),
        [false, _] => Some("before MPI was initialised"),
        _ => None,
    }
}

fn join(tree: &Tree) -> Alignment {
    membership::join(tree);
    let alignment = Alignment::measure(tree, membership::source());
    membership::store(&alignment);
    alignment
}
