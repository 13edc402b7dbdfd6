//! The recorder's sources, which the command carries, and their build.
//!
//! `runtime/` has links to the crates. Their manifests go by another name there, or `cargo package` would leave them out.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, File, include_dir};
use serde_json::Value;

use super::place::{Place, RUNTIME_PACKAGE};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime");

/// The name under which marked crates know the runtime. They may have another `probe`.
pub const LIBRARY: &str = "__probe";
/// Makes a crate follow `PROBE_BUILD_SKIP`. The runtime itself is built without that, so that a fit does not rebuild it.
pub const FOLLOW_THE_FIT: &str = "::__probe::__private::__skip_list!(::__probe::__private);";

/// Cargo gives only a dependency's library a name that is its own for each compiler and target.
const ROOT_PACKAGE: &str = r#"
[package]
name = "carrier"
edition = "2024"

[lib]
path = "empty.rs"

[dependencies]
probe-runtime = { path = "probe-runtime", features = ["outlined"] }

[profile.recorder]
inherits = "release"
lto = false
panic = "unwind"
"#;
/// Bitcode is for the user's LTO, and the metadata keeps our `libc` apart from theirs.
const FLAGS: &str = "-Cembed-bitcode=yes\x1f-Cmetadata=probe\x1f--cap-lints=allow";

/// The folder that the sources are unpacked and built in.
pub struct Runtime(pub PathBuf);

fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}

impl Runtime {
    pub fn unpack(place: &Place) -> io::Result<Self> {
        let (files, mut hasher) = (files(&SOURCES), DefaultHasher::new());
        files.iter().for_each(|file| (file.path(), file.contents()).hash(&mut hasher));
        let runtime = Self(place.own(&format!("runtime-{:016x}", hasher.finish())));
        if runtime.0.exists() {
            return Ok(runtime);
        }
        fs::create_dir_all(place.own(""))?;
        let draft = tempfile::tempdir_in(place.own(""))?;
        let write = |path: &Path, contents: &[u8]| {
            let path = draft.path().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, contents))
        };
        for file in files {
            match file.path().file_name().and_then(|name| name.to_str()) {
                Some("workspace.toml") => write("Cargo.toml".as_ref(), root_manifest(file).as_bytes())?,
                Some("workspace.lock") => write("Cargo.lock".as_ref(), file.contents())?,
                Some("manifest.toml") => write(&file.path().with_file_name("Cargo.toml"), file.contents())?,
                _ => write(file.path(), file.contents())?,
            }
        }
        write("empty.rs".as_ref(), b"")?;
        write("front.rs".as_ref(), format!("pub use {LIBRARY}::*;\n{FOLLOW_THE_FIT}\n").as_bytes())?;
        // Another `probe cargo` may have been faster.
        fs::rename(&draft, &runtime.0).or_else(|error| if runtime.0.exists() { Ok(()) } else { Err(error) })?;
        Ok(runtime)
    }

    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().display().to_string()
    }

    /// Has a link to each library that has been built, since all that depends on a marked crate must find them.
    pub fn libraries(&self) -> PathBuf {
        self.0.join("libraries")
    }

    /// What is compiled in place of a project's own `probe-runtime`, so that its marks and ours share one recorder.
    pub fn front(&self) -> PathBuf {
        self.0.join("front.rs")
    }

    /// Returns the path of its library. Cargo knows if there is nothing to do, and lets one wrapper build at a time.
    pub fn build(&self, rustc: &str, target: Option<&str>) -> Result<PathBuf> {
        let host = || Command::new(rustc).args(["--print", "host-tuple"]).output();
        let target = match target {
            Some(target) => target.to_owned(),
            None => String::from_utf8(host()?.stdout)?.trim().to_owned(),
        };
        ensure!(!target.is_empty(), "the recorder needs Rust {} or later", env!("CARGO_PKG_RUST_VERSION"));
        let mut cargo = Command::new(env::var_os("CARGO").context("Cargo did not say where it is")?);
        let is_the_projects =
            |name: &str| ["CARGO_PROFILE_", "CARGO_BUILD_", "PROBE_BUILD_SKIP"].iter().any(|it| name.starts_with(it));
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_the_projects)) {
            cargo.env_remove(name);
        }
        cargo.envs([("RUSTC", rustc), ("RUSTC_WRAPPER", ""), ("RUSTC_WORKSPACE_WRAPPER", "")]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", FLAGS);
        cargo.envs(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, self.0.join("target"))));
        cargo.args([
            "build",
            "--quiet",
            "--color=never",
            "--profile=recorder",
            "--message-format=json-render-diagnostics",
        ]);
        // Away from the project, whose configuration may allow only its own vendored crates.
        cargo.args(["--target", &target]).arg("--manifest-path").arg(self.0.join("Cargo.toml")).current_dir("/");
        let output = cargo.output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let error = said.lines().find(|line| line.starts_with("error")).unwrap_or_default();
        let cause = said.rsplit_once("Caused by:").and_then(|(_, cause)| cause.trim().lines().next());
        let cause = cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
        ensure!(output.status.success(), "the recorder does not build for {target}: {error}{cause}");
        self.link_libraries(&output.stdout)?.context("Cargo did not name the recorder's library")
    }

    fn link_libraries(&self, messages: &[u8]) -> Result<Option<PathBuf>> {
        let mut own = None;
        fs::create_dir_all(self.libraries())?;
        for message in serde_json::Deserializer::from_slice(messages).into_iter::<Value>() {
            let message = message?;
            for file in message["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str).map(Path::new) {
                let made = symlink(file, self.libraries().join(file.file_name().unwrap_or_default()));
                made.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
                let is_runtime = message["manifest_path"]
                    .as_str()
                    .is_some_and(|it| it.ends_with(&format!("{RUNTIME_PACKAGE}/Cargo.toml")));
                if is_runtime && file.extension().is_some_and(|extension| extension == "rlib") {
                    own = Some(file.to_owned());
                }
            }
        }
        Ok(own)
    }
}

/// Our workspace's, without the members that are not carried.
fn root_manifest(workspace: &File) -> String {
    let lines = workspace.contents_utf8().unwrap_or_default().lines();
    let kept = lines.filter(|line| !line.starts_with("members =") && !line.starts_with("exclude ="));
    Vec::from_iter(kept).join("\n") + ROOT_PACKAGE
}
