//! `--mpi`: wrappers over MPI's profiling interface, which are loaded into every rank before its MPI.

mod build;
mod linkage;
mod source;
mod table;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

pub use build::library;

/// The wrappers, once they are built and fit the command's programs.
pub fn library_for(command: &[OsString]) -> Result<PathBuf> {
    let library = library()?;
    linkage::check(&library, command)?;
    Ok(library)
}
