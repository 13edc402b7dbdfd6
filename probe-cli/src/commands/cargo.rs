//! `probe cargo`: a profile of any crate, with no edit.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, PathBuf};
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result, anyhow, bail, ensure};
use probe_format::{Allowance, skip_list};
use probe_report::profile::Split;
use probe_report::text::{counted, exact_percent};

use crate::environment::inherited;
use crate::fit::Fit;
use crate::marking::Project;
use crate::recording::{self, Job, RecordArgs};
use crate::supervise::Supervisor;
use crate::terminal::warn;
use crate::{runs, shell};

const THAT_RUN: [&str; 6] = ["run", "r", "test", "t", "bench", "nextest"];
const THAT_BUILD: [&str; 2] = ["build", "b"];
/// Only what is far too short goes in the trial, so that it is quick and still counts all that a fit could keep.
const TRIAL_THROTTLE: &str = "50%";

#[derive(clap::Args)]
pub struct Args {
    /// Run twice: once to learn which functions can afford a probe, and once for true figures
    #[arg(long)]
    fit: bool,
    /// Mark these dependencies too, as in 'png,flate2'; '-NAME' leaves a package unmarked
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true, value_parser = crate::selection::globs)]
    mark: Vec<String>,
    #[command(flatten)]
    record: RecordArgs,
    /// Cargo's command and its arguments: run, test, bench, build or nextest
    #[arg(value_name = "ARGS", required = true, trailing_var_arg = true)]
    cargo: Vec<OsString>,
}

impl Args {
    /// Whether Cargo is to run what it builds. Other commands would publish, install or rewrite marked code.
    fn runs_programs(&self) -> Result<bool> {
        let own = || self.cargo.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--");
        let command = own().find(|word| !word.starts_with('+')).unwrap_or_default();
        if !THAT_RUN.iter().chain(&THAT_BUILD).any(|known| *known == command) {
            bail!("`probe cargo` takes `run`, `test`, `bench`, `build` or `nextest`, not `{command}`");
        }
        let only_looks = own().any(|word| ["--no-run", "--help", "-h"].contains(&&*word))
            || (command == "nextest" && !own().any(|word| word == "run" || word == "r" || word == "bench"));
        Ok(THAT_RUN.contains(&&*command) && !only_looks)
    }

    /// What advice puts after `probe cargo` and its own flags.
    fn line(&self) -> String {
        let marks = (!self.mark.is_empty()).then(|| shell::option("--mark", &self.mark.join(",")));
        shell::line(
            marks.into_iter().flatten().chain(self.cargo.iter().map(|word| word.to_string_lossy().into_owned())),
        )
    }
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let runs_programs = args.runs_programs()?;
    ensure!(runs_programs || !args.fit, "--fit learns from a run, so it needs `run`, `test`, `bench` or `nextest`");
    let project = Project::prepare(&args.cargo, &args.mark.join(","))?;
    let own_list = inherited(skip_list::VARIABLE).map(path::absolute).transpose()?;
    let mut supervisor = Supervisor::new()?;
    let job = |list: Option<PathBuf>| {
        let entries =
            list.as_ref().map(|list| skip_list::read(list).map_err(|problem| anyhow!(problem))).transpose()?;
        let mut variables = project.variables.clone();
        variables.extend(list.map(|list| (skip_list::VARIABLE.into(), list.into())));
        variables.push(("PROBE_CARGO".into(), args.line().into()));
        anyhow::Ok((Job { command: project.command.clone(), variables, builds_first: true }, entries))
    };

    if args.fit {
        let status = learn(&project, &job(own_list.clone())?.0, &args.record, &mut supervisor)?;
        if let Some(failure) = status {
            return Ok(supervisor.finish(failure, || {})?);
        }
    }
    let is_kept = !args.fit && own_list.is_none() && project.fit().exists();
    let (job, entries) = job(if args.fit || is_kept { Some(project.fit()) } else { own_list })?;
    if let Some(entries) = entries.as_ref().filter(|_| is_kept) {
        warn(format_args!(
            "keeping the last fit, which builds out {}; --fit makes a new one, and deleting {} drops it",
            counted(entries.len(), "function", "functions"),
            project.fit().display()
        ));
    }
    if !runs_programs {
        let status = supervisor.run_to_end(&mut job.command()).context("cannot run `cargo`")?;
        let place = project.target_directory().display();
        let tell = || warn(format_args!("the marked build is in {place}; `probe run` records it"));
        let has_built = status.success() && !args.cargo.iter().any(|word| word == "--help" || word == "-h");
        return Ok(supervisor.finish(status, || has_built.then(tell).unwrap_or_default())?);
    }
    let throttle = entries.is_none().then(|| exact_percent(Allowance::USUAL.millionths));
    let flags = args.record.with_default_throttle(throttle);
    // Only samples can tell apart the functions that a fit has built out.
    recording::record(&if args.fit { flags.with_samples() } else { flags }, &job, supervisor)
}

/// Runs the trial and writes the fit. Returns the trial's status if there is nothing to go on with.
fn learn(project: &Project, job: &Job, flags: &RecordArgs, supervisor: &mut Supervisor) -> Result<Option<ExitStatus>> {
    warn("--fit runs the program twice: first to learn which functions can afford a probe, and then for true figures");
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let start = input.stream_position().ok();
    if input.metadata().is_ok_and(|input| input.file_type().is_fifo()) {
        warn("what the first run reads from the pipe on stdin is gone for the second; a file there is read twice");
    }
    let directory = project.trial_directory();
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    fs::create_dir_all(&directory)?;
    let mut trial = job.command();
    trial.env("PROBE_OUT", &directory).env_remove("PROBE_BUDGET").env_remove("PROBE_SAMPLE").envs(flags.selection());
    trial.envs([("PROBE_REPORT", "off"), ("PROBE_MODE", "stats"), ("PROBE_THROTTLE", TRIAL_THROTTLE)]);
    // The fit has to allow for what reading events costs.
    trial.envs(flags.metrics());
    let status = supervisor.run_to_end(&mut trial).context("cannot run `cargo`")?;
    let files = recording::without_build_scripts(runs::files_in(&directory)?);
    if status.signal().is_some() || supervisor.is_interrupted() || (files.is_empty() && !status.success()) {
        return Ok(Some(status));
    }
    ensure!(!files.is_empty(), "the first run called no marked function, so there is nothing to fit");
    let fit = Fit::new(&runs::profile(&files, Split::Whole)?, Allowance::USUAL)?;
    fs::write(project.fit(), fit.list())?;
    fs::remove_dir_all(&directory)?;
    warn(fit.summary());
    start.map(|start| input.seek(SeekFrom::Start(start))).transpose()?;
    Ok(None)
}
