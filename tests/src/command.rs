//! The real command and real programs, with nothing inherited that would change what they record or print.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

/// Our own variables, and those of MPI launchers and schedulers.
const CLEARED_PREFIXES: [&str; 14] = [
    "PROBE_",
    "OMPI_",
    "MPI_LOCAL",
    "PMI_",
    "PMIX_",
    "SLURM_",
    "MV2_",
    "PALS_",
    "ALPS_",
    "FLUX_",
    "PBS_",
    "LSB_",
    "JSM_",
    "TORCHELASTIC_",
];
const CLEARED_NAMES: [&str; 3] = ["SCOREPLVL", "COLUMNS", "NO_COLOR"];

/// A program, such as `env!("CARGO_BIN_EXE_name")`, in a clean environment.
pub fn program(path: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(path);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if CLEARED_NAMES.contains(&&*text) || CLEARED_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            command.env_remove(&name);
        }
    }
    command
}

/// The `probe` command.
pub fn probe() -> Command {
    program(built("--bin=probe", "probe"))
}

/// The program of a package under `examples/`.
pub fn example(name: &str) -> Command {
    program(built(&format!("--bin={name}"), name))
}

/// The shared library of `tests/plugin.rs`.
pub fn plugin() -> PathBuf {
    built("--example=probe_test_plugin", "probe_test_plugin")
}

/// What `probe report --json` says of a run file or a directory.
pub fn report_json(run: impl AsRef<Path>) -> Value {
    let output = probe().args(["report", "--json"]).arg(run.as_ref()).output().expect("probe starts");
    assert!(output.status.success(), "probe report failed: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).expect("the report is JSON")
}

/// Cargo builds only a package's own programs for its tests, so others are built here, once for each test process.
/// With `--workspace`, dependencies get the features that they have in `cargo test`, and need no second build.
fn built(selection: &str, name: &str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(name.to_owned()).or_insert_with(|| build(selection, name)).clone()
}

fn build(selection: &str, name: &str) -> PathBuf {
    let output = program(env!("CARGO"))
        .args(["build", "--message-format=json-render-diagnostics", "--workspace", selection])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .expect("cargo starts");
    assert!(output.status.success(), "{name} does not build:\n{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    let product = |message: Value| {
        let is_library = message["target"]["crate_types"][0] == "cdylib";
        if is_library { &message["filenames"][0] } else { &message["executable"] }.as_str().map(PathBuf::from)
    };
    messages
        .filter(|message| message["target"]["name"] == name)
        .find_map(product)
        .expect("that is a program or a shared library")
}
