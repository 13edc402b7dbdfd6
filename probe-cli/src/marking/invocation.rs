//! One call of rustc by Cargo, and what Cargo reads of it afterwards.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

#[derive(Clone)]
pub struct Invocation {
    /// Any further wrappers, and then rustc.
    programs: Vec<String>,
    pub arguments: Vec<String>,
    /// Whether they came in a file, being too long for a command line.
    in_file: bool,
    /// The place of the crate's root among them.
    root: usize,
}

impl Invocation {
    /// `None` for anything but the compiling of one of Cargo's crates, such as `-vV` or a build script's trial.
    pub fn parse(words: &[OsString]) -> Option<Self> {
        let words = words.iter().map(|word| word.to_str().map(str::to_owned)).collect::<Option<Vec<_>>>()?;
        let (programs, given) = words.split_at(words.iter().position(|word| word.starts_with(['-', '@']))?);
        let mut arguments = Vec::new();
        for word in given {
            match word.strip_prefix('@') {
                Some(file) => arguments.extend(fs::read_to_string(file).ok()?.lines().map(str::to_owned)),
                None => arguments.push(word.clone()),
            }
        }
        let root = 2 + arguments.get(2..)?.iter().position(|word| !word.starts_with('-'))?;
        let in_file = given.iter().any(|word| word.starts_with('@'));
        let call = Self { programs: programs.to_vec(), arguments, in_file, root };
        let is_cargos =
            call.arguments[0] == "--crate-name" && call.arguments[1] == env::var("CARGO_CRATE_NAME").ok()?;
        (is_cargos && !programs.is_empty() && call.values("--emit").any(|it| it.contains("dep-info"))).then_some(call)
    }

    pub fn rustc(&self) -> &str {
        self.programs.last().map_or("", String::as_str)
    }

    pub fn crate_name(&self) -> &str {
        &self.arguments[1]
    }

    pub fn root(&self) -> &str {
        &self.arguments[self.root]
    }

    /// Those of an option, whether it is written with a space or with `=`.
    pub fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        (0..self.arguments.len()).filter_map(move |at| match self.arguments[at].strip_prefix(option)? {
            "" => self.arguments.get(at + 1).map(String::as_str),
            joined => joined.strip_prefix('='),
        })
    }

    /// The crate's name with Cargo's hash, which no other unit of the build has.
    pub fn unit(&self) -> String {
        let extra = self.values("-C").find_map(|option| option.strip_prefix("extra-filename="));
        format!("{}{}", self.crate_name(), extra.unwrap_or_default())
    }

    pub fn with_root(mut self, root: String) -> Self {
        self.arguments[self.root] = root;
        self
    }

    pub fn with(mut self, more: impl IntoIterator<Item = String>) -> Self {
        self.arguments.extend(more);
        self
    }

    /// For the names of samples. rustc takes the last of each option, so a profile that asks for more has its way.
    pub fn with_line_tables(mut self) -> Self {
        self.arguments.insert(self.root + 1, "-Cdebuginfo=1".to_owned());
        self.with(["-Cstrip=none".to_owned()])
    }

    /// rustc takes the first of these.
    pub fn without_lints(mut self) -> Self {
        self.arguments.insert(self.root + 1, "--cap-lints=allow".to_owned());
        self
    }

    /// Makes no code, and leaves what it does write in `folder`.
    pub fn only_checking(&self, folder: &Path) -> Self {
        let mut call = self.clone();
        for (at, word) in call.arguments.iter_mut().enumerate().skip(1) {
            match &*self.arguments[at - 1] {
                "--out-dir" => *word = folder.display().to_string(),
                "-C" if word.starts_with("incremental=") => *word = format!("incremental={}", folder.display()),
                _ if word.starts_with("--emit=") => *word = "--emit=metadata".to_owned(),
                _ => {}
            }
        }
        call
    }

    pub fn run<T>(&self, how: impl FnOnce(&mut Command) -> std::io::Result<T>) -> Result<T> {
        let mut command = Command::new(&self.programs[0]);
        // A procedural macro may use a marked library, and its calls are no part of the run.
        command.args(&self.programs[1..]).env("PROBE_LEVEL", "off");
        let file = self.in_file.then(tempfile::NamedTempFile::new).transpose()?;
        match &file {
            Some(file) => {
                file.as_file().write_all(self.arguments.join("\n").as_bytes())?;
                command.arg(format!("@{}", file.path().display()))
            }
            None => command.args(&self.arguments),
        };
        how(&mut command).with_context(|| format!("cannot run `{}`", self.programs[0]))
    }

    /// Makes Cargo watch a variable too, and the real files in place of those under a `mirror`. With `retry`, it
    /// finds the variable changed at its next build.
    pub fn amend_dependencies(&self, variable: &str, mirror: &str, retry: bool) -> Result<()> {
        let path = PathBuf::from(self.values("--out-dir").next().unwrap_or(".")).join(self.unit() + ".d");
        let listed = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let value = env::var(variable).ok().filter(|_| !retry);
        let value = value.map(|value| format!("={}", value.replace('\\', r"\\"))).unwrap_or_default();
        let listed = listed.replace(&format!("{}/", mirror.replace(' ', r"\ ")), "/");
        Ok(fs::write(&path, format!("{listed}\n# env-dep:{variable}{value}\n"))?)
    }
}
