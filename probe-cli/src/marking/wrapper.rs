//! This program as Cargo's wrapper around rustc, and as its rustdoc.
//!
//! A package that does not compile with marks is compiled as it is, so that an error of the user's reads as under
//! Cargo. If that succeeds, it is tried with lints off and no marks in macros, and last is left unmarked.

use std::cell::Cell;
use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Output};

use anyhow::{Context, Result, anyhow, ensure};

use super::invocation::Invocation;
use super::mirror::Mirror;
use super::place::{self, Place, choice_variable};
use super::runtime::{LIBRARY, Runtime};
use super::scan::Reach;
use crate::supervise::exit_code;
use crate::terminal::warn;

/// `None` unless this program was started under the name of a stand-in.
pub fn stand_in() -> Option<Result<ExitCode>> {
    let mut words = env::args_os();
    let tool = PathBuf::from(words.next()?);
    let is_rustdoc = tool.ends_with(place::RUSTDOC);
    if !is_rustdoc && !tool.ends_with(place::RUSTC) {
        return None;
    }
    let (place, runtime) = (Place::of_tool(&tool)?, Runtime(env::var_os(place::RUNTIME).unwrap_or_default().into()));
    let search = format!("-Ldependency={}", runtime.libraries().display());
    if is_rustdoc {
        let rustdoc = env::var_os(place::OWN_RUSTDOC).unwrap_or_else(|| "rustdoc".into());
        return Some(become_command(&Vec::from_iter([rustdoc].into_iter().chain(words).chain([search.into()]))));
    }
    let words = Vec::from_iter(env::var_os(place::OWN_WRAPPER).filter(|own| !own.is_empty()).into_iter().chain(words));
    let Some(call) = Invocation::parse(&words) else { return Some(become_command(&words)) };
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let mirror = place.own("mirrors").join(call.unit());
    let status = Unit {
        call: call.with([search]).with_line_tables(),
        package,
        runtime,
        mirror,
        lacks_runtime: Cell::new(false),
    }
    .compile();
    Some(status.map(exit_code))
}

fn become_command(words: &[OsString]) -> Result<ExitCode> {
    let (program, arguments) = words.split_first().context("no compiler was named")?;
    Err(Command::new(program).args(arguments).exec()).with_context(|| format!("cannot run `{}`", program.display()))
}

/// One crate to compile.
struct Unit {
    call: Invocation,
    package: String,
    runtime: Runtime,
    mirror: PathBuf,
    /// The recorder did not build, perhaps only for want of a network.
    lacks_runtime: Cell<bool>,
}

impl Unit {
    fn compile(&self) -> Result<ExitStatus> {
        let variable = choice_variable(&self.package);
        let choice = env::var(&variable).ok();
        let is_chosen = choice.as_ref().and_then(|choice| choice.rsplit_once('\t')).is_some_and(|(_, folder)| {
            folder.is_empty() || env::var_os("CARGO_MANIFEST_DIR").is_some_and(|own| Path::new(&own) == folder)
        });
        let runs_in_the_build = self.call.crate_name().starts_with("build_script_")
            || self.call.values("--extern").any(|name| name == "proc_macro");
        let status = match () {
            () if !is_chosen || runs_in_the_build => self.call.run(Command::status)?,
            () if self.package == place::RUNTIME_PACKAGE => self.compile_front()?,
            () => self.compile_marked()?,
        };
        if status.success() {
            self.call.amend_dependencies(&variable, &self.mirror.to_string_lossy(), self.lacks_runtime.get())?;
        }
        Ok(status)
    }

    fn with_runtime(&self) -> Result<Invocation> {
        let library = self.runtime.build(self.call.rustc(), self.call.values("--target").next());
        let library = library.inspect_err(|_| self.lacks_runtime.set(true))?;
        Ok(self.call.clone().with([format!("--extern={LIBRARY}={}", library.display())]))
    }

    /// The project's own runtime becomes a front for ours.
    fn compile_front(&self) -> Result<ExitStatus> {
        let front = || {
            let mut features = self.call.values("--cfg").filter_map(|option| option.strip_prefix("feature="));
            let feature = features.find(|feature| *feature != "\"outlined\"");
            ensure!(feature.is_none(), "it has the feature {}", feature.unwrap_or_default());
            Ok(self.with_runtime()?.with_root(self.runtime.front().display().to_string()).without_lints())
        };
        let is_library = self.call.values("--crate-type").next().is_some();
        let front = is_library.then(front).and_then(|front| {
            let tell =
                |reason| warn(format_args!("the project's own runtime records apart from our marks: {reason:#}"));
            front.map_err(tell).ok()
        });
        front.as_ref().unwrap_or(&self.call).run(Command::status)
    }

    /// Only the outcome that stands is shown, since Cargo starts on dependents as soon as rustc announces a file.
    fn compile_marked(&self) -> Result<ExitStatus> {
        let marked = match self.try_marked(Reach::MacrosToo) {
            Ok(marked) if marked.status.signal().is_some() => return show(&marked),
            Ok(marked) if marked.status.success() => return show(&self.with_plain_warnings(marked)?),
            Ok(marked) => marked,
            Err(reason) => return self.compile_unmarked(reason),
        };
        let plain = self.call.run(Command::output)?;
        // The error is the user's own, or else the marks' doing and perhaps only that of a lint or a macro.
        if !plain.status.success() || self.try_marked(Reach::PlainItems).is_ok_and(|again| again.status.success()) {
            return show(&plain);
        }
        self.compile_unmarked(anyhow!("with marks, {}", first_error(&marked.stderr)))
    }

    /// Warnings about marked text have pieces of the marks in their lines, and the wrong offsets for tools.
    fn with_plain_warnings(&self, marked: Output) -> Result<Output> {
        fn lines(output: &Output, diagnostics: bool) -> impl Iterator<Item = &[u8]> {
            let all = output.stderr.split_inclusive(|&byte| byte == b'\n');
            all.filter(move |line| line.starts_with(br#"{"$message_type":"diagnostic""#) == diagnostics)
        }
        if lines(&marked, true).next().is_none() {
            return Ok(marked);
        }
        let folder = tempfile::tempdir()?;
        let plain = self.call.only_checking(folder.path()).run(Command::output)?;
        Ok(Output { stderr: Vec::from_iter(lines(&plain, true).chain(lines(&marked, false))).concat(), ..marked })
    }

    fn try_marked(&self, reach: Reach) -> Result<Output> {
        let call = self.with_runtime()?;
        let mirror = Mirror::write(&self.mirror, &call, reach)?;
        let call = mirror.redirect(call);
        if reach == Reach::PlainItems { call.without_lints() } else { call }.run(Command::output)
    }

    fn compile_unmarked(&self, reason: anyhow::Error) -> Result<ExitStatus> {
        let status = self.call.run(Command::status)?;
        if status.success() {
            warn(format_args!("`{}` ({}) is built unmarked: {reason:#}", self.package, self.call.root()));
        }
        Ok(status)
    }
}

fn show(output: &Output) -> Result<ExitStatus> {
    io::stdout().write_all(&output.stdout)?;
    io::stderr().write_all(&output.stderr)?;
    Ok(output.status)
}

/// Cargo has rustc print JSON.
fn first_error(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let mut messages = text.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let Some(error) = messages.find(|message| message["level"] == "error") else { return "rustc fails".to_owned() };
    let span = &error["spans"][0];
    let place = span["file_name"].as_str().map(|file| format!(" at {file}:{}", span["line_start"]));
    let message = error["message"].as_str().and_then(|message| message.lines().next()).unwrap_or_default();
    format!("rustc says \"{message}\"{}", place.unwrap_or_default())
}
