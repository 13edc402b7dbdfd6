//! What to try next: a few findings about a run, each with its evidence and a command to copy.
//!
//! Each rule has a floor in absolute time as well as a share, so that a short or a noisy run gets no advice.
//!
//! The rules, in the order in which they are tried:
//!
//! - **An MPI job crashed or hangs.** A rank ended first; or ranks wait in a cycle, or over twice as long as that call
//!   ever did. The two other rules for MPI then keep quiet.
//! - **Misused guards.** Any misuse.
//! - **Regions too short for their cost.** Those that lose over 2% to their probes cost 5% of the CPU time and 1 ms, or
//!   5 ms in a program that mostly waits, with no budget or throttle. It suggests a filter if leaving out four paths
//!   brings that to 2%, else a budget if counting costs no more than that, else the throttle.
//! - **Threads that lack a core.** They waited for one for 50 ms and a quarter of their CPU time, and wanted 1.2 times
//!   the cores that the process may use. With cores enough: 500 ms and half.
//! - **A region that makes ranks wait.** Imbalance costs 8% of the job and 20 ms.
//! - **Time in MPI that no imbalance explains.** It is 20% of the job, 20 ms, and half as much as the imbalance.
//! - **A poll that blocks its executor.** Polls take 10 ms on average, or in the slowest 1% of calls; or one took
//!   100 ms; or half of the busy time and 50 ms were off a core, in calls of 2 ms. The async regions that it awaits do
//!   not count, the dropping of a cancelled call does, and an async `main` is exempt.
//! - **Async calls that queue.** Two were pending at once on average, in 30 calls or more, and the median took 2 ms and
//!   four times the fastest that cannot have been cancelled.
//! - **Rare slow calls.** The slowest 1% of an async region's 100 or more calls take 10 ms and five times the median,
//!   and neither of the last two rules explains that.
//! - **A contended region.** Several threads were blocked in it for 40% of the elapsed time and 50 ms, in eight calls
//!   or more, and their other time fills the run about once, as when they take turns.
//! - **A thread, or without `--mpi` a rank, that holds the rest up.** Its time in a region exceeds its peers' mean by
//!   20% of the elapsed time and 20 ms. Peers came to the region by the same chain of calls. The slow one must have
//!   spent half of the elapsed time there, and not for want of a core. A lead is not blamed if nine tenths of it are
//!   off a core and the peers spend next to nothing there, since it is then probably waiting for them.
//! - **A busy allocator.** 15% of the samples, and 25 of them, are in `malloc` and its kin.
//! - **What is inside a large self time.** One region has 20% of the CPU time, 20 ms and 25 samples to itself,
//!   and a blocked rank does not cost the job more.
//! - **A large self time.** One region has 20 ms and 40% of the CPU time to itself, or of all time if the program
//!   mostly waits, and the program came to regions that only the level kept off.
//! - **Too much marked by `probe cargo`.** A region was throttled, or the rows are distorted.

mod allocator;
mod balance;
mod detail;
mod inside;
mod latency;
mod mpi;
mod polls;
mod rerun;
mod waiting;

use std::path::PathBuf;

use probe_format::Probe;
use probe_format::characters::escape;
use probe_report::Profile;
use probe_report::profile::{Merger, Split, Subprofile};
use probe_report::text::{self, Labels, Style, counted, glob};
use serde::Serialize;

use crate::runs::{self, RunArgs};
use crate::shell;
pub use polls::blocker;

const MOST_LINES: usize = 3;
/// Each is read a second time, split by thread.
const MOST_PROCESSES_TO_SPLIT: usize = 8;
const MILLISECOND: u64 = 1_000_000;

/// One line of advice. Both texts hold users' names, so they are escaped for wherever they are shown.
#[derive(Debug, Serialize)]
pub struct Advice {
    /// What was found and its evidence, ending in a colon that leads to the command.
    pub finding: String,
    /// Quoted for a shell.
    pub command: String,
}

/// What the rules look at.
struct Subject<'a> {
    profile: &'a Profile,
    subprofile: &'a Subprofile,
    labels: Labels,
    /// Why an MPI job did not get on, if it crashed or hangs.
    stop: Option<String>,
    files: &'a [PathBuf],
    run: &'a RunArgs,
    typed: Option<&'a [String]>,
}

impl Subject<'_> {
    /// The command that shows a probe under its callers.
    fn callers_command(&self, probe: &Probe) -> String {
        shell::on_run("report", self.run, ["--tree", "--filter", &glob(&probe.path)])
    }

    /// The profiles of the first few processes, each split by thread; none if no process has several threads.
    fn by_thread(&self) -> impl Iterator<Item = Profile> {
        let has_threads = self.profile.processes.iter().any(|process| process.threads.len() > 1);
        self.files.iter().take(if has_threads { MOST_PROCESSES_TO_SPLIT } else { 0 }).filter_map(|path| {
            let mut merger = Merger::new(Split::Thread);
            merger.consume(runs::load(path).ok()?.into_process());
            Some(merger.finish())
        })
    }
}

/// At most three findings; those that put the figures in doubt come first.
///
/// `profile` is the unsplit and unfiltered profile of `files`, which `run` chose. `typed` is the command that started
/// the run, where that is known; else it is put together from the files.
pub fn advise(profile: &Profile, files: &[PathBuf], run: &RunArgs, typed: Option<&[String]>) -> Vec<Advice> {
    let [subprofile] = &profile.subprofiles[..] else { return Vec::new() };
    let run = &run.naming(profile);
    let labels = text::short_labels(profile);
    let subject =
        Subject { profile, subprofile, stop: mpi::why_it_stopped(profile, &labels), labels, files, run, typed };
    let rules = [
        mpi::stop,
        misuse,
        detail::too_fine,
        waiting::lack_of_cores,
        mpi::imbalance,
        mpi::transfer,
        polls::blocking,
        latency::queue,
        latency::tail,
        waiting::contention,
        balance::straggler,
        allocator::busy,
        inside::large_self_time,
        detail::too_coarse,
    ];
    // Last, where the eye ends up, since all else is in doubt until it is followed.
    let fit = detail::unfitted(&subject);
    rules.iter().filter_map(|rule| rule(&subject)).take(MOST_LINES - usize::from(fit.is_some())).chain(fit).collect()
}

/// For the end of a report. A command is never wrapped, so that it can be copied.
pub fn render(advice: &[Advice], style: Style) -> String {
    let lines = advice.iter().map(|Advice { finding, command }| match style.width {
        Some(_) => format!("{}    {command}\n", text::paragraph(&format!("Advice: {finding}"), style)),
        None => format!("Advice: {}  {command}\n", escape(finding)),
    });
    if advice.is_empty() { String::new() } else { format!("\n{}", lines.collect::<String>()) }
}

/// The report's notes name the regions and say what to change. The tree shows what was counted under them.
fn misuse(subject: &Subject) -> Option<Advice> {
    let misuses = subject.profile.processes.iter().map(|process| process.shortfalls.misuses);
    let misuses = Some(misuses.fold(0, u64::saturating_add)).filter(|&misuses| misuses > 0)?;
    let what = subject.profile.language().open_call();
    let misused = counted(misuses, &format!("misused {what} puts"), &format!("misused {what}s put"));
    let finding = format!("{misused} the times in doubt. Look for calls under the wrong caller:");
    Some(Advice { finding, command: shell::on_run("report", subject.run, ["--tree"]) })
}
