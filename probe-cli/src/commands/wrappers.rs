//! `probe wrappers`: what `--mpi` loads, for a job that `probe run` does not start.

use crate::{mpi, terminal};

pub fn execute() -> anyhow::Result<()> {
    terminal::print(&format!("{}\n", mpi::library()?.display()))
}
