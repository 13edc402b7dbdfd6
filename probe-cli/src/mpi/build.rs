//! Compiles the wrappers, once for each MPI.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest, Sha256};

use super::source;
use crate::environment::inherited;
use crate::preload::{self, probe_c};

const LIBRARY: &str = "libprobe_mpi.so";
/// `-fexceptions` ends a call's region when a C++ error handler throws.
const FLAGS: [&str; 6] = ["-std=gnu11", "-O2", "-fPIC", "-fexceptions", "-shared", "-pthread"];

/// The path of the wrappers for the MPI of `MPICC`, or of the `mpicc` on the PATH.
pub fn library() -> Result<PathBuf> {
    let compiler = Compiler::find()?;
    let cache = cache()?;
    let unusable =
        || format!("cannot keep the MPI wrappers in {}; set XDG_CACHE_HOME to another folder", cache.display());
    fs::create_dir_all(&cache).with_context(unusable)?;
    let sources = tempfile::tempdir().context("cannot make a folder to build the MPI wrappers in")?;
    let (files, mut key) = (source::files(&probe_c()), Sha256::new());
    for (name, contents) in &files {
        fs::write(sources.path().join(name), contents)?;
        key.update(contents);
    }
    // The header's macros have the MPI's version, and the command line its place. Not every compiler has `-show`.
    key.update(compiler.run(sources.path(), &["-E", "-dM", "wrappers.h"])?.stdout);
    key.update(compiler.run(sources.path(), &["-show"]).map(|output| output.stdout).unwrap_or_default());
    let folder = cache.join(String::from_iter(key.finalize()[..8].iter().map(|byte| format!("{byte:02x}"))));
    if !folder.join(LIBRARY).exists() {
        let c_files = files.iter().filter_map(|(name, _)| name.to_str().filter(|name| name.ends_with(".c")));
        let arguments = Vec::from_iter(FLAGS.into_iter().chain(c_files).chain(["-o", LIBRARY, "-ldl"]));
        compiler.run(sources.path(), &arguments)?;
        install(&sources.path().join(LIBRARY), &folder).with_context(unusable)?;
    }
    Ok(folder.join(LIBRARY))
}

/// By a rename, since other jobs may be loading or building the same.
fn install(built: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(built, &draft)?;
    Ok(draft.persist(folder.join(LIBRARY))?)
}

fn cache() -> Result<PathBuf> {
    let home = || Some(std::env::home_dir()?.join(".cache"));
    let cache = inherited("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
    let cache =
        std::path::absolute(cache.context("there is no home folder for the MPI wrappers; set XDG_CACHE_HOME")?)?;
    ensure!(
        preload::can_name(&cache),
        "LD_PRELOAD cannot name a file in {}, for its space or colon; set XDG_CACHE_HOME to another folder",
        cache.display()
    );
    Ok(cache.join("probe/mpi"))
}

struct Compiler {
    program: OsString,
    /// `MPICC` may have some, as in `mpicc -cc=clang`.
    options: Vec<String>,
}

impl Compiler {
    fn find() -> Result<Self> {
        let given = inherited("MPICC").unwrap_or_else(|| "mpicc".into());
        let words = given.to_str().filter(|_| !Path::new(&given).exists()).and_then(shlex::split).unwrap_or_default();
        let (program, options) = words.split_first().map_or((given, &[][..]), |(first, rest)| (first.into(), rest));
        // It runs in another folder.
        let is_path = program.as_encoded_bytes().contains(&b'/');
        Ok(Self {
            program: if is_path { std::path::absolute(program)?.into() } else { program },
            options: options.to_vec(),
        })
    }

    fn run(&self, folder: &Path, arguments: &[&str]) -> Result<Output> {
        let name = self.program.display();
        let output = Command::new(&self.program).args(&self.options).args(arguments).current_dir(folder).output().map_err(|error| {
            anyhow!("cannot run `{name}` to build the MPI wrappers ({error}); load your MPI's module, or name its C compiler in MPICC")
        })?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        let cause = complaints.lines().find(|line| line.contains("error")).map(str::to_owned);
        // Open MPI's compiler explains itself in a paragraph between two rules.
        let words = || complaints.lines().filter(|line| !line.starts_with("--")).take(2).map(str::trim);
        let cause = cause.unwrap_or_else(|| Vec::from_iter(words()).join(" "));
        ensure!(
            output.status.success(),
            "`{name}` cannot build the MPI wrappers ({}); MPICC has to name the C compiler of the program's MPI",
            if cause.is_empty() { "it gave no reason" } else { cause.trim() }
        );
        Ok(output)
    }
}
