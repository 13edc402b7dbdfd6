//! Libraries that are loaded into a program which was built without them: the MPI wrappers, and our DrHook.

pub mod drhook;
pub mod programs;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::environment::inherited;

const PRELOAD: &str = "LD_PRELOAD";
const PROBE_C: &str = "libprobe_c.so";
/// How the variables begin that every rank needs.
const OURS: [&[u8]; 2] = [b"PROBE_", b"DR_HOOK"];
/// Open MPI's other way to hand variables on. It refuses a job that uses both.
const LISTED_VARIABLES: &str = "OMPI_MCA_mca_base_env_list";

/// The variable that loads these after the user's own, since a sanitizer has to be first.
pub fn variable(libraries: Vec<PathBuf>) -> (OsString, OsString) {
    let all = Vec::from_iter(inherited(PRELOAD).into_iter().chain(libraries.into_iter().map(OsString::from)));
    (PRELOAD.into(), all.join(":".as_ref()))
}

/// The variable is a list that has no quotes.
pub fn can_name(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().iter().any(|byte| b" :".contains(byte))
}

/// With its folder if that is known, since a launcher may hand other machines another search path.
pub fn probe_c() -> PathBuf {
    let asked = Command::new("pkg-config").args(["--variable=libdir", "probe"]).output();
    let installed =
        asked.ok().and_then(|output| shlex::split(str::from_utf8(&output.stdout).ok()?)).map(|words| words.join(" "));
    let searched = inherited("LD_LIBRARY_PATH").unwrap_or_default();
    let mut folders = installed
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .into_iter()
        .chain(std::env::split_paths(&searched));
    folders.find_map(|folder| folder.join(PROBE_C).canonicalize().ok()).unwrap_or_else(|| PROBE_C.into())
}

/// Open MPI gives other machines only the variables that it is told to. Other launchers get the command as it is.
pub fn hand_on_variables(command: Command) -> Command {
    if !is_open_mpi(Path::new(command.get_program())) {
        return command;
    }
    let given = || command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let all = given().map(|(name, _)| name.to_owned()).chain(std::env::vars_os().map(|(name, _)| name));
    let mut names = Vec::from_iter(
        all.filter(|name| name == PRELOAD || OURS.iter().any(|start| name.as_encoded_bytes().starts_with(start))),
    );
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
