//! `--mpi`: wrappers over MPI's profiling interface, which are loaded into every rank before its MPI.

mod build;
mod linkage;
mod source;
mod table;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::recording::inherited;
pub use build::library;

const PRELOAD: &str = "LD_PRELOAD";
/// Open MPI's other way to hand variables on. It refuses a job that uses both.
const LISTED_VARIABLES: &str = "OMPI_MCA_mca_base_env_list";

/// The variable that loads the wrappers, once they are built and fit the command's programs.
pub fn preload(command: &[OsString]) -> Result<(OsString, OsString)> {
    let library = library()?;
    linkage::check(&library, command)?;
    // Last, since a sanitizer has to be first.
    let all = Vec::from_iter(inherited(PRELOAD).into_iter().chain([library.into()]));
    Ok((PRELOAD.into(), all.join(":".as_ref())))
}

/// Open MPI gives other machines only the variables that it is told to. Other launchers get the command as it is.
pub fn hand_on_variables(command: Command) -> Command {
    if !is_open_mpi(Path::new(command.get_program())) {
        return command;
    }
    let given = || command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let all = given().map(|(name, _)| name.to_owned()).chain(std::env::vars_os().map(|(name, _)| name));
    let mut names =
        Vec::from_iter(all.filter(|name| name == PRELOAD || name.as_encoded_bytes().starts_with(b"PROBE_")));
    names.sort();
    names.dedup();
    let mut changed = Command::new(command.get_program());
    changed.envs(given());
    if let Some(listed) = inherited(LISTED_VARIABLES) {
        changed.env(LISTED_VARIABLES, [&[listed][..], &names].concat().join(";".as_ref())).args(command.get_args());
    } else if command.get_args().any(|word| word == "mca_base_env_list") {
        return command;
    } else {
        // Each program of a job has options of its own, after a `:`.
        let options = || names.iter().flat_map(|name| ["-x".as_ref(), name.as_os_str()]);
        changed.args(options());
        for word in command.get_args() {
            changed.arg(word).args(options().filter(|_| word == ":"));
        }
    }
    changed
}

fn is_open_mpi(program: &Path) -> bool {
    let may_be = program.file_stem().is_some_and(|name| ["mpirun", "mpiexec", "orterun"].iter().any(|it| name == *it));
    let version = may_be.then(|| Command::new(program).arg("--version").output().ok()).flatten();
    version.is_some_and(|output| String::from_utf8_lossy(&output.stdout).contains("open-mpi"))
}
