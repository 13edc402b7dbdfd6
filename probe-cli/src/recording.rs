//! Runs a command with recording on, and prints one report when it has ended. `probe run` and `probe cargo` share this.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, IsTerminal, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use anyhow::{Context, Result};
use probe_format::layout::header::flag;
use probe_format::values::{self, Doubt};
use probe_report::Profile;
use probe_report::process::Facts;
use probe_report::profile::{Merger, Split};
use probe_report::text::{self, Options, View};

use crate::naming::Namer;
use crate::preload::{self, drhook};
use crate::runs::{self, RunArgs};
use crate::supervise::{self, Supervisor};
use crate::terminal::{self, warn};
use crate::{advice, liveness, mpi, shell};

const ROWS_ON_A_TERMINAL: usize = 25;
/// How long the rest of a job gets to die of the signal that ended the command, before it is reported as running.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

#[derive(clap::Args, Clone)]
pub struct RecordArgs {
    /// Record probes up to this level: a number, `all` or `off` [default: PROBE_LEVEL or SCOREPLVL, else all]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = level)]
    level: Option<String>,
    /// Record every call too, for a timeline
    #[arg(long)]
    trace: bool,
    /// Record every MPI call too, with no rebuild: who waits for whom, and how much is sent
    #[arg(long)]
    mpi: bool,
    /// Record the regions of a program that was built with the real DrHook, with no rebuild
    #[arg(long)]
    drhook: bool,
    /// Record only the paths that these globs let in, as in 'heat::*,-*::len'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true, value_parser = crate::selection::globs)]
    filter: Vec<String>,
    /// Time only a sample of the calls of regions too short for this overhead, as in 2%
    #[arg(long, value_name = "P", value_parser = budget)]
    budget: Option<String>,
    /// Switch off the regions too short to afford, until probes cost about this share, as in 5%; or `off`
    #[arg(long, value_name = "P", value_parser = throttle)]
    throttle: Option<String>,
    /// What to measure beside calls and times: `cpu`, `none`, or events to add, of page-faults, context-switches,
    /// instructions, cycles, cache-misses and branch-misses [default: PROBE_METRICS, else cpu]
    #[arg(long, value_name = "LIST", value_parser = metrics)]
    metrics: Option<String>,
    /// Sample where the CPU time goes inside regions; with an interval, as in --sample=500us; or --sample=off
    #[arg(long, value_name = "INTERVAL", num_args = 0..=1, require_equals = true, default_missing_value = "on", value_parser = sample)]
    sample: Option<String>,
    /// Run the command this many times as one run, so that `probe diff` can tell a change from noise
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = repeats)]
    repeat: Option<u32>,
    /// The directory for run files [default: PROBE_OUT, else probe-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl RecordArgs {
    /// With this throttle, unless the user has chosen one or a budget.
    pub fn with_default_throttle(&self, throttle: Option<String>) -> Self {
        let has_chosen = self.budget.is_some() || inherited("PROBE_BUDGET").or(inherited("PROBE_THROTTLE")).is_some();
        Self { throttle: self.throttle.clone().or(throttle.filter(|_| !has_chosen)), ..self.clone() }
    }

    /// With samples, unless the user has chosen otherwise.
    pub fn with_samples(self) -> Self {
        Self { sample: self.sample.or_else(|| inherited("PROBE_SAMPLE").is_none().then(|| "on".to_owned())), ..self }
    }

    pub fn asks_for_samples(&self) -> bool {
        self.sample.is_some()
    }

    fn who_writes(&self) -> &'static str {
        if self.mpi {
            "a rank records if it calls MPI_Init in a shared library, since a static MPI cannot be intercepted, and if \
             it is marked or probe-c is installed"
        } else if self.drhook {
            "a program writes one if it calls the DrHook of a shared fiat, and DR_HOOK is not off"
        } else {
            "a program writes one if it reaches a probe, and its level is not off. Rust needs `probe cargo` or \
             `#[probe::region]`; C, C++ and Fortran need probe-c, or --mpi; DrHook's regions need DR_HOOK=1, or --drhook"
        }
    }

    /// The variable for `--metrics`.
    pub fn metrics(&self) -> Option<(&'static str, &str)> {
        Some(("PROBE_METRICS", self.metrics.as_deref()?))
    }

    /// The variables that say which probes record.
    pub fn selection(&self) -> impl Iterator<Item = (&'static str, String)> {
        let all = inherited("PROBE_LEVEL").or_else(|| inherited("SCOREPLVL")).is_none().then(|| "all".to_owned());
        let level = self.level.clone().or(all).map(|level| ("PROBE_LEVEL", level));
        level.into_iter().chain((!self.filter.is_empty()).then(|| ("PROBE_FILTER", self.filter.join(","))))
    }
}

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

pub fn level(text: &str) -> Result<String, &'static str> {
    let level = text.trim().to_ascii_lowercase();
    let accepted = level == "all" || level == "off" || level.parse::<i128>().is_ok();
    if accepted { Ok(level) } else { Err("expected a whole number, `all` or `off`") }
}

fn budget(text: &str) -> Result<String, &'static str> {
    values::budget(text).map(|_| text.trim().to_owned()).ok_or("expected a percentage above 0 and up to 100, as in 2%")
}

pub fn throttle(text: &str) -> Result<String, String> {
    values::throttle(text).map(|_| text.trim().to_owned()).ok_or_else(|| format!("expected {}", values::THROTTLES))
}

fn metrics(text: &str) -> Result<String, String> {
    values::metrics(text, &mut |_| {}).map(|_| text.to_owned()).ok_or_else(|| format!("expected {}", values::METRICS))
}

fn sample(text: &str) -> Result<String, String> {
    values::sample_interval(text)
        .map(|_| text.to_owned())
        .ok_or_else(|| format!("expected {}", values::SAMPLE_INTERVALS))
}

fn repeats(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().ok().filter(|&repeats| repeats > 0).ok_or("expected a whole number above 0, as in 5")
}

pub fn record(args: &RecordArgs, job: &Job, mut supervisor: Supervisor) -> Result<ExitCode> {
    let libraries =
        [args.mpi.then(|| mpi::library_for(&job.command)), args.drhook.then(|| drhook::library_for(&job.command))];
    let libraries = libraries.into_iter().flatten().collect::<Result<Vec<_>>>()?;
    let preload = (!libraries.is_empty()).then(|| preload::variable(libraries));
    let directory = directory(args);
    fs::create_dir_all(&directory)
        .with_context(|| format!("cannot make the directory {} (choose another with --out)", directory.display()))?;
    let variable = inherited("PROBE_RUN").map_or_else(fresh_name, |name| name.to_string_lossy().into_owned());
    let (name, _) = Facts::split_run(&variable);
    let view = wanted_view();
    let amounts = amounts(args);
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
        let profile = named_profile(&files)?;
        if args.mpi && !profile.has(flag::MPI) {
            warn(format_args!("no MPI call was recorded; {}", args.who_writes()));
        }
        view.map_or(Ok(()), |view| report(job, &profile, &files, view, &directory, name))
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

fn directory(args: &RecordArgs) -> PathBuf {
    let flag = args.out.as_ref().and_then(trimmed).map(|path| ("--out", path));
    let Some((source, path)) = flag.or_else(|| Some(("PROBE_OUT", inherited("PROBE_OUT")?))) else {
        return runs::DEFAULT_DIRECTORY.into();
    };
    if let Some(doubt) = Doubt::of_directory(path.as_encoded_bytes()) {
        warn(format_args!("{source}={path:?} {doubt}"));
    }
    path.into()
}

/// The budget, the throttle and the trace limit for the command. A doubtful one gets its warning here and is passed on with its unit,
/// so that the command's processes do not each warn again.
fn amounts(args: &RecordArgs) -> Vec<(&'static str, String)> {
    let text = |variable| Some((variable, inherited(variable)?.into_string().ok()?));
    let with_unit = |(source, text): (&str, String), doubt_of: fn(&str) -> Option<Doubt>, unit| match doubt_of(&text) {
        Some(doubt) => {
            warn(format_args!("{source}={text:?} {doubt}"));
            text + unit
        }
        None => text,
    };
    let shares = [("--budget", &args.budget, "PROBE_BUDGET"), ("--throttle", &args.throttle, "PROBE_THROTTLE")];
    let shares = shares.into_iter().filter_map(|(flag, value, variable)| {
        let given = value.clone().map(|value| (flag, value)).or_else(|| text(variable))?;
        Some((variable, with_unit(given, |text| Doubt::of_budget(text), "%")))
    });
    let limit =
        text("PROBE_TRACE_LIMIT").map(|given| (given.0, with_unit(given, |text| Doubt::of_trace_limit(text), "B")));
    shares.chain(limit).collect()
}

/// A variable as the recorder reads it: trimmed, and unset if empty.
pub fn inherited(variable: &str) -> Option<OsString> {
    env::var_os(variable).and_then(trimmed)
}

/// A value as the recorder will read it.
fn trimmed(value: impl AsRef<OsStr>) -> Option<OsString> {
    let value = value.as_ref();
    Some(value.to_str().map_or(value, |text| text.trim().as_ref()).to_owned()).filter(|value| !value.is_empty())
}

/// The time, and random digits for runs that start together on several machines.
fn fresh_name() -> String {
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(['-', ':'], "");
    format!("{time}-{:08x}", RandomState::new().hash_one(std::process::id()) as u32)
}

fn wanted_view() -> Option<View> {
    let Some(value) = inherited("PROBE_REPORT") else { return Some(View::Table) };
    match value.to_ascii_lowercase().to_str() {
        Some("off") => None,
        Some("tree") => Some(View::Tree),
        Some("table") => Some(View::Table),
        _ => {
            warn(format_args!("ignoring PROBE_REPORT=`{}`: expected `table`, `tree` or `off`", value.display()));
            Some(View::Table)
        }
    }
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

/// This saves the samples' names too, before a build can replace the binaries.
fn named_profile(files: &[PathBuf]) -> Result<Profile> {
    let (mut merger, mut namer) = (Merger::new(Split::Whole), Namer::saving());
    runs::each(files, |mut loaded| {
        namer.name(&loaded.path, &mut loaded.process);
        merger.consume(loaded.into_process());
        Ok(())
    })?;
    namer.warn_of_addresses();
    Ok(merger.finish())
}

fn report(job: &Job, profile: &Profile, files: &[PathBuf], view: View, directory: &Path, name: &str) -> Result<()> {
    let style = terminal::style(io::stderr());
    let most_rows = io::stderr().is_terminal().then_some(ROWS_ON_A_TERMINAL);
    let tables =
        text::render(profile, &Options { view, most_rows, style, has_all_regions: true, ..Options::default() });
    let run = RunArgs::new(directory.to_owned(), Some(name.to_owned()));
    let saved = text::paragraph(&format!("Saved in {} as the run {name}.", directory.display()), style);
    // Not wrapped, so that each can be copied.
    let next = next_steps(&run, profile).map(|line| line + "\n").concat();
    let typed: Vec<_> = job.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let advice = advice::render(&advice::advise(profile, files, &run, Some(&typed)), style);
    Ok(write!(io::stderr(), "\n{tables}\n{saved}{next}{advice}")?)
}

fn next_steps(run: &RunArgs, profile: &Profile) -> [String; 3] {
    let inside = if profile.has(flag::SAMPLES) {
        shell::on_run("report", run, ["--inside"])
    } else {
        "run again with --sample".to_owned()
    };
    let timeline = if profile.has(flag::TRACED) {
        shell::on_run("export", run, ["--format", "perfetto", "-o", "run.pftrace"])
    } else {
        "run again with --trace".to_owned()
    };
    [
        format!("Call tree:  {}", shell::on_run("report", run, ["--tree"])),
        format!("Inside:     {inside}"),
        format!("Timeline:   {timeline}"),
    ]
}
