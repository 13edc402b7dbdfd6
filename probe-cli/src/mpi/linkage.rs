//! Whether the wrappers can reach the MPI of the programs that a command names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::preload::programs;
use crate::terminal::warn;

/// Every MPI defines it, and no tool that wraps one does.
const MARK: &str = "PMPI_Init";

/// What a script starts, the wrappers check themselves.
pub fn check(wrappers: &Path, command: &[OsString]) -> Result<()> {
    let Some(own) = shared_mpi(wrappers) else {
        anyhow::bail!(
            "this MPI has no shared library, and a static one cannot be intercepted; set MPICC to one that has"
        );
    };
    let own_base = base_of_open_mpi(wrappers);
    for program in programs::files(command) {
        if let Some((its, own)) = base_of_open_mpi(&program).zip(own_base.as_ref()).filter(|(its, own)| its != *own) {
            warn(format_args!(
                "{} uses {}, but the wrappers use {}. A program that loads its MPI late, as Python does, would get \
                 theirs; set MPICC to the C compiler of the program's MPI",
                program.display(),
                its.display(),
                own.display()
            ));
        }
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

/// `None` for a file that is no program or library.
fn defines_mpi(path: &Path) -> Option<bool> {
    programs::look_at(path, |binary| programs::defines(binary, MARK))
}

/// The MPI that the loader gives a file.
fn shared_mpi(path: &Path) -> Option<PathBuf> {
    let may_be = |library: &Path| library.file_name().is_some_and(|name| name.to_string_lossy().contains("mpi"));
    programs::libraries(path).into_iter().find(|library| may_be(library) && defines_mpi(library) == Some(true))
}

/// The releases of Open MPI share the name of their main library. This one tells them apart, and launchers have it too.
fn base_of_open_mpi(path: &Path) -> Option<PathBuf> {
    defines_mpi(path)?;
    let is_base =
        |library: &PathBuf| library.file_name().is_some_and(|it| it.to_string_lossy().starts_with("libopen-pal"));
    programs::libraries(path).into_iter().find(is_base)?.canonicalize().ok()
}
