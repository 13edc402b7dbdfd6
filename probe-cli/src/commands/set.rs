//! `probe set`: changes what the running processes of a run record.

mod mailbox;

use std::fs;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::{Uid, geteuid};
use probe_format::Filter;
use probe_report::process::{Facts, State};
use probe_report::text::{self, Style, name_processes};

use crate::recording;
use crate::runs::{self, RunArgs};
use crate::terminal::{self, warn};
use mailbox::{Change, Mailbox};

/// A recorder looks for a request once a second.
const PATIENCE: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// Checking whether a silent process is still there costs more than a look for its answer.
const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
/// A recorder reads 64 KiB of a request.
const MOST_FILTER_BYTES: usize = 60_000;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// Record probes up to this level: a number, `all` or `off`
    #[arg(long, value_name = "N", group = "change", allow_negative_numbers = true, value_parser = recording::level)]
    level: Option<String>,
    /// Record only the paths that these globs let in, as in 'heat::*,-*::len'; '' clears the filter
    #[arg(long, value_name = "GLOBS", group = "change", allow_hyphen_values = true)]
    filter: Vec<String>,
    /// Bring back the throttled regions, and throttle anew to this share, as in 20%; or `off`
    #[arg(long, value_name = "P", group = "change", value_parser = recording::throttle)]
    throttle: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Waiting,
    Taken,
    Ended,
}

/// A process that was running when the command began.
struct Target {
    facts: Facts,
    mailbox: Mailbox,
    request: u64,
    outcome: Outcome,
}

pub fn execute(args: &Args) -> Result<()> {
    let filter = (!args.filter.is_empty()).then(|| checked_filter(&args.filter.join(","))).transpose()?;
    let change = Change { level: args.level.clone(), filter, throttle: args.throttle.clone() };
    let mut targets = targets(&args.run, &change)?;
    let total = targets.len();
    for (done, target) in targets.iter_mut().enumerate() {
        target.request = target.mailbox.post(&change).with_context(|| match done {
            0 => "nothing was changed".to_owned(),
            _ => format!("only {done} of {total} processes were asked"),
        })?;
    }
    wait(&mut targets, &change)?;
    tell(&targets, &change)
}

fn checked_filter(globs: &str) -> Result<String> {
    ensure!(!globs.contains(['\n', '\r']), "the filter has a line break; separate globs with commas");
    ensure!(
        globs.len() <= MOST_FILTER_BYTES,
        "the filter is longer than {MOST_FILTER_BYTES} bytes; use `*` to shorten it"
    );
    crate::selection::globs(globs).map_err(anyhow::Error::msg)?;
    Ok(if Filter::new(globs).globs().next().is_some() { globs.trim() } else { "" }.to_owned())
}

fn targets(run: &RunArgs, change: &Change) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    let filter = Filter::new(change.filter.as_deref().unwrap_or_default());
    let mut admits_any = filter.globs().next().is_none();
    runs::each(&run.files()?, |runs::Loaded { path, process, .. }| {
        // The recorder looks beside the file itself, not beside a link to it.
        let mailbox = fs::canonicalize(&path).and_then(Mailbox::beside).with_context(|| path.display().to_string())?;
        if process.liveness.state != State::Running {
            // An inferred death may be a process that is only stopped.
            if !process.liveness.inferred {
                mailbox.clear();
            }
            return Ok(());
        }
        let (user, owner) = (geteuid(), Uid::from_raw(mailbox.owner));
        ensure!(
            user == owner || user.is_root(),
            "{}: only the run's owner can change it; it belongs to user {owner}, and you are user {user}",
            path.display()
        );
        admits_any = admits_any || process.probes.values().any(|probe| probe.passes(filter));
        targets.push(Target { facts: process.facts, mailbox, request: 0, outcome: Outcome::Waiting });
        Ok(())
    })?;
    ensure!(!targets.is_empty(), "no process of this run is running; `probe report` shows what it recorded");
    if !admits_any {
        warn("the filter lets in no probe that is known so far; a glob matches a whole path, as `*::step` does");
    }
    Ok(targets)
}

fn wait(targets: &mut [Target], change: &Change) -> Result<()> {
    let (start, mut checked) = (Instant::now(), Instant::now());
    loop {
        let last = start.elapsed() >= PATIENCE;
        let check = last || checked.elapsed() >= BETWEEN_CHECKS;
        for target in targets.iter_mut().filter(|target| target.outcome == Outcome::Waiting) {
            target.look(change, check)?;
        }
        if last || targets.iter().all(|target| target.outcome != Outcome::Waiting) {
            return Ok(());
        }
        if check {
            checked = Instant::now();
        }
        thread::sleep(BETWEEN_LOOKS);
    }
}

impl Target {
    fn look(&mut self, change: &Change, check: bool) -> Result<()> {
        // Before the answer is read, so that one given just before the end counts.
        let running = |loaded: runs::Loaded| loaded.process.liveness.state == State::Running;
        let ended = check && !runs::load(&self.mailbox.run_file).is_ok_and(running);
        if self.mailbox.answer() >= self.request {
            self.outcome = Outcome::Taken;
            self.mailbox.clear_if_answered();
        } else if ended {
            self.outcome = Outcome::Ended;
        } else if check {
            self.mailbox.repeat_if_gone(change, self.request)?;
        }
        if ended {
            self.mailbox.clear();
        }
        Ok(())
    }
}

fn tell(targets: &[Target], change: &Change) -> Result<()> {
    let those = |outcome| {
        let mut facts = targets.iter().filter(|it| it.outcome == outcome).map(|target| &target.facts).peekable();
        facts.peek().is_some().then(|| name_processes(facts, false))
    };
    if let Some(taken) = those(Outcome::Taken) {
        terminal::print(&text::paragraph(&format!("Set {change} in {taken}."), Style::default()))?;
    }
    if let Some(waiting) = those(Outcome::Waiting) {
        warn(format_args!(
            "no answer within {} s from {waiting}; the request stays, and a stopped process takes it when it goes on",
            PATIENCE.as_secs()
        ));
    }
    if let Some(ended) = those(Outcome::Ended) {
        let message = format!("{ended} ended before taking the request");
        ensure!(targets.iter().any(|target| target.outcome != Outcome::Ended), message);
        warn(message);
    }
    Ok(())
}
