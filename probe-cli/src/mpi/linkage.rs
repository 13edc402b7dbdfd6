//! Whether the wrappers can reach the MPI of the programs that a command names.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use object::{Object, ObjectSymbol, ReadCache};

use crate::terminal::warn;

/// Every MPI defines it, and no tool that wraps one does.
const MARK: &str = "PMPI_Init";

/// Any word may be a program, since each launcher has its own options. What a script starts, the wrappers check themselves.
pub fn check(wrappers: &Path, command: &[OsString]) -> Result<()> {
    let Some(own) = shared_mpi(wrappers) else {
        anyhow::bail!(
            "this MPI has no shared library, and a static one cannot be intercepted; set MPICC to one that has"
        );
    };
    for program in command.iter().filter_map(|word| locate(Path::new(word))) {
        match defines_mpi(&program) {
            None => {}
            Some(true) => warn(format_args!(
                "{} has its MPI linked statically, so its calls cannot be intercepted; link it with the shared library",
                program.display()
            )),
            Some(false) => {
                let its = shared_mpi(&program).unwrap_or_else(|| own.clone());
                ensure!(
                    its.file_name() == own.file_name(),
                    "{} uses {}, but the wrappers are for {}; set MPICC to the C compiler of the program's MPI",
                    program.display(),
                    its.display(),
                    own.display()
                );
            }
        }
    }
    Ok(())
}

/// A launcher looks in the working directory too.
fn locate(word: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").filter(|_| word.components().count() == 1).unwrap_or_default();
    std::env::split_paths(&path).chain([".".into()]).map(|folder| folder.join(word)).find(|file| file.is_file())
}

/// `None` for a file that is no program or library.
fn defines_mpi(path: &Path) -> Option<bool> {
    let contents = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&contents).ok()?;
    Some(file.dynamic_symbols().chain(file.symbols()).any(|symbol| symbol.is_definition() && symbol.name() == Ok(MARK)))
}

/// The MPI that the loader gives a file.
fn shared_mpi(path: &Path) -> Option<PathBuf> {
    let listing = Command::new("ldd").arg(path).env_remove("LD_PRELOAD").output().ok()?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let libraries = listing.lines().filter_map(|line| line.split_once(" => ")).filter(|(name, _)| name.contains("mpi"));
    let mut paths = libraries.filter_map(|(_, place)| Some(PathBuf::from(place.rsplit_once(" (")?.0)));
    paths.find(|path| defines_mpi(path) == Some(true))
}
