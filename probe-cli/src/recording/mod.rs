//! Runs a command with recording on, and prints one report when it has ended. `probe run` and `probe cargo` share this.

mod args;
mod report;

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, IsTerminal};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use probe_format::layout::header::flag;
use probe_report::process::Facts;
use probe_report::text::View;

use crate::environment::inherited;
use crate::preload::{self, drhook};
use crate::supervise::{self, Supervisor};
use crate::terminal::warn;
use crate::{liveness, mpi, runs};
pub use args::{RecordArgs, level, throttle};

/// How long the rest of a job gets to die of the signal that ended the command, before it is reported as running.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

/// What to run.
pub struct Job {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    /// Whether it is Cargo, which may fail before anything runs, and says why itself.
    pub builds_first: bool,
}

impl Job {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(self.variables.iter().cloned());
        command
    }
}

pub fn record(args: &RecordArgs, job: &Job, mut supervisor: Supervisor) -> Result<ExitCode> {
    let libraries =
        [args.mpi.then(|| mpi::library_for(&job.command)), args.drhook.then(|| drhook::library_for(&job.command))];
    let libraries = libraries.into_iter().flatten().collect::<Result<Vec<_>>>()?;
    let preload = (!libraries.is_empty()).then(|| preload::variable(libraries));
    let directory = args.directory();
    fs::create_dir_all(&directory)
        .with_context(|| format!("cannot make the directory {} (choose another with --out)", directory.display()))?;
    let variable = inherited("PROBE_RUN").map_or_else(fresh_name, |name| name.to_string_lossy().into_owned());
    let (name, _) = Facts::split_run(&variable);
    let view = report::wanted_view();
    let amounts = args.amounts();
    let earlier = runs::files_in(&directory)?;

    let absolute = path::absolute(&directory)?;
    let mut run_as = |variable: &str| {
        let mut command = command(args, job, &absolute, variable, view);
        command.envs(amounts.clone()).envs(preload.clone());
        command.envs(args.drhook.then(drhook::variables).into_iter().flatten());
        let status =
            supervisor.run_to_end(&mut if preload.is_some() { preload::hand_on_variables(command) } else { command });
        status.with_context(|| format!("cannot run `{}`", job.command[0].display()))
    };
    let status = match args.repeat {
        None => run_as(&variable)?,
        Some(repeats) => repeat(repeats, name, &earlier, run_as)?,
    };

    let conclude = || {
        let signal = supervise::fatal_signal(status);
        if let Some(signal) = &signal {
            warn(format_args!("the command was ended by {signal}"));
        }
        let files = match new_files(&directory, &earlier, name) {
            Ok(Some(files)) => files,
            Ok(None) | Err(_) if job.builds_first && !status.success() => return Ok(()),
            Ok(None) if preload.is_some() && !status.success() => {
                anyhow::bail!("the command failed, and wrote no run file to {}", directory.display())
            }
            Ok(None) => {
                anyhow::bail!("the command wrote no run file to {}; {}", directory.display(), args.who_writes())
            }
            Err(error) => return Err(error),
        };
        // A launcher may return from a failed job before its ranks are gone.
        if signal.is_some() || (preload.is_some() && !status.success()) {
            wait_for_deaths(&files);
        }
        if view.is_none()
            && !files.iter().any(|path| runs::identify(path).is_ok_and(|it| it.flags & flag::SAMPLES != 0))
        {
            return Ok(());
        }
        let profile = report::named_profile(&files)?;
        if args.mpi && !profile.has(flag::MPI) {
            warn(format_args!("no MPI call was recorded; {}", args.who_writes()));
        }
        view.map_or(Ok(()), |view| report::print(job, &profile, &files, view, &directory, name))
    };
    // Whatever went wrong with the report, the status is the command's.
    Ok(supervisor.finish(status, || conclude().unwrap_or_else(|error| warn(format_args!("{error:#}"))))?)
}

/// Stops at the first failure. The numbers go on from the run's earlier repeats, so that two programs can take turns.
fn repeat(
    repeats: u32,
    name: &str,
    earlier: &[PathBuf],
    mut run_as: impl FnMut(&str) -> Result<ExitStatus>,
) -> Result<ExitStatus> {
    let facts = earlier.iter().filter_map(|path| Some(runs::identify(path).ok()?.facts));
    let last = facts.filter(|facts| facts.run == name).filter_map(|facts| facts.repeat).max().unwrap_or(0);
    for number in 1..=repeats {
        if repeats > 1 && io::stderr().is_terminal() {
            warn(format_args!("repeat {number} of {repeats}"));
        }
        let status = run_as(&format!("{name}{}{}", Facts::REPEAT_MARK, last.saturating_add(number)))?;
        if !status.success() {
            warn(format_args!("stopping at repeat {number} of {repeats}, which did not succeed"));
            return Ok(status);
        }
    }
    Ok(ExitStatus::default())
}

/// The time, and random digits for runs that start together on several machines.
fn fresh_name() -> String {
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(['-', ':'], "");
    format!("{time}-{:08x}", RandomState::new().hash_one(std::process::id()) as u32)
}

fn command(args: &RecordArgs, job: &Job, directory: &Path, name: &str, view: Option<View>) -> Command {
    let mut command = job.command();
    command.envs(args.selection()).env("PROBE_OUT", directory).env("PROBE_RUN", name).env("PROBE_REPORT", "off");
    // A program that cannot save its statistics has the only copy of them, and prints what was asked of us.
    let rescue = match view {
        Some(View::Tree) => "tree",
        Some(_) => "table",
        None => "off",
    };
    command.env("PROBE_RESCUE", rescue);
    command.envs(args.metrics());
    command.envs(args.sample.iter().map(|interval| ("PROBE_SAMPLE", interval)));
    if args.trace {
        command.env("PROBE_MODE", "trace");
    }
    command
}

/// The files that the command wrote. Earlier ones are not opened, and others' are told apart by the run's name.
fn new_files(directory: &Path, earlier: &[PathBuf], name: &str) -> Result<Option<Vec<PathBuf>>> {
    let mut paths = runs::files_in(directory)?;
    paths.retain(|path| earlier.binary_search(path).is_err());
    let paths = without_build_scripts(paths);
    let runs = if paths.is_empty() { Vec::new() } else { runs::group(&paths)? };
    Ok(runs.into_iter().find(|run| run.name == name).map(|run| run.files))
}

/// Removes the files of Cargo's build scripts, which record if they use a marked library, and returns the others.
pub fn without_build_scripts(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let is_script =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"build-script-"));
    paths.retain(|path| !(is_script(path) && fs::remove_file(path).is_ok()));
    paths
}

fn wait_for_deaths(files: &[PathBuf]) {
    let start = Instant::now();
    for path in files {
        while start.elapsed() < TIME_TO_DIE && File::open(path).is_ok_and(|file| liveness::is_locked(&file)) {
            thread::sleep(Duration::from_millis(10));
        }
    }
}
