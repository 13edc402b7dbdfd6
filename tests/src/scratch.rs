//! Scratch Cargo packages that depend on probe as a user's package would.

use std::fs;
use std::path::{Path, PathBuf};

use crate::program;

/// A package of binaries. It keeps its files between test runs, so that Cargo rebuilds only what changed.
pub struct Package {
    root: PathBuf,
    target: PathBuf,
    manifest: String,
    fresh_lock_file: bool,
}

/// What `cargo build` did.
pub struct Build {
    /// Whether it exited with 0.
    pub succeeded: bool,
    /// The compiler's errors and warnings.
    pub diagnostics: String,
    binaries: PathBuf,
}

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests are a folder of the workspace")
}

/// Makes `path` an empty directory.
pub fn empty_directory(path: PathBuf) -> PathBuf {
    if path.exists() {
        fs::remove_dir_all(&path).unwrap();
    }
    fs::create_dir_all(&path).unwrap();
    path
}

impl Package {
    /// A package under `scratch`, which is usually `CARGO_TARGET_TMPDIR`. Packages with the same `target` share their
    /// compiled dependencies, so they should be built with the same variables, and their binaries named apart.
    pub fn new(scratch: impl AsRef<Path>, target: &str, name: &str, edition: &str) -> Self {
        let shared = scratch.as_ref().join(target);
        let manifest = format!("[workspace]\n\n[package]\nname = {name:?}\nedition = {edition:?}\nautobins = false\n");
        let manifest = manifest + "\n[profile.dev]\ndebug = false\nincremental = false\n";
        Package { root: shared.join(name), target: shared.join("target"), manifest, fresh_lock_file: false }
    }

    /// Depends on the runtime, under the key `probe-runtime` or another that renames it.
    pub fn runtime(self, key: &str) -> Self {
        let path = repository().join("probe-runtime");
        let renamed = if key == "probe-runtime" { "" } else { "package = \"probe-runtime\"\n" };
        self.dependency(key, &format!("{renamed}path = {path:?}"))
    }

    /// Depends on the crates that the shapes use. They turn on features of the macros' dependencies, so a package that
    /// shares the shapes' `target` without them has the macros and the runtime compiled again.
    pub fn with_the_shapes_dependencies(self) -> Self {
        self.dependency("async-trait", "version = \"0.1\"")
            .dependency("tracing", "version = \"0.1\"")
            .dependency("tokio", "version = \"1\"\nfeatures = [\"rt\", \"rt-multi-thread\", \"macros\"]")
    }

    /// Adds a dependency, given the lines of its table.
    pub fn dependency(mut self, key: &str, table: &str) -> Self {
        self.manifest += &format!("\n[dependencies.{key}]\n{table}\n");
        self
    }

    /// Allows one of the compiler's lints in all its binaries.
    pub fn allow(mut self, lint: &str) -> Self {
        self.manifest += &format!("\n[lints.rust.{lint}]\nlevel = \"allow\"\n");
        self
    }

    /// Leaves the symbols out of its binaries, so that any name in them is text of the program.
    pub fn stripped(mut self, name: &str) -> Self {
        self.manifest += &format!("\n[profile.dev.package.{name}]\nstrip = true\n");
        self
    }

    /// Adds a binary whose source stays where it is.
    pub fn binary(mut self, name: &str, source: &Path) -> Self {
        self.manifest += &format!("\n[[bin]]\nname = {name:?}\npath = {source:?}\n");
        self
    }

    /// Resolves dependencies anew, instead of starting from the repository's lock file.
    pub fn with_fresh_lock_file(self) -> Self {
        Package { fresh_lock_file: true, ..self }
    }

    /// Builds every binary, with these environment variables.
    pub fn build(&self, variables: &[(&str, &str)]) -> Build {
        fs::create_dir_all(&self.root).unwrap();
        fs::write(self.root.join("Cargo.toml"), &self.manifest).unwrap();
        let lock_file = self.root.join("Cargo.lock");
        if !self.fresh_lock_file {
            fs::copy(repository().join("Cargo.lock"), lock_file).unwrap();
        } else if lock_file.exists() {
            fs::remove_file(lock_file).unwrap();
        }
        let output = program(env!("CARGO"))
            .args(["build", "--quiet", "--keep-going", "--color=never", "--target-dir"])
            .arg(&self.target)
            .current_dir(&self.root)
            .envs(variables.iter().copied())
            .output()
            .expect("cargo starts");
        let diagnostics = String::from_utf8_lossy(&output.stderr).into_owned();
        Build { succeeded: output.status.success(), diagnostics, binaries: self.target.join("debug") }
    }
}

impl Build {
    /// Panics unless the build succeeded without a warning.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert!(self.succeeded && self.diagnostics.is_empty(), "the build was not clean:\n{}", self.diagnostics);
        self
    }

    /// The path of a binary.
    pub fn binary(&self, name: &str) -> PathBuf {
        self.binaries.join(name).with_extension(std::env::consts::EXE_EXTENSION)
    }
}
