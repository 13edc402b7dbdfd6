//! Looking at, and steering, programs that run, hang or were killed.

#![cfg(target_os = "linux")]

mod set;
mod stacks;
mod steady;
mod terminal;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use probe_tests::{probe, program, report_json};
use serde_json::Value;
use tempfile::tempdir;

const LIVE: &str = env!("CARGO_BIN_EXE_live");

/// A program that has said that it is ready. It does not outlive its test.
struct Live {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Live {
    fn start(scenario: &str, directory: &Path, variables: &[(&str, &str)]) -> Self {
        let ours = [("PROBE_RUN", "live"), ("PROBE_REPORT", "off")];
        Self::of(program(LIVE).arg(scenario).env("PROBE_OUT", directory).envs(ours).envs(variables.iter().copied()))
    }

    fn of(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut live = Self { output: BufReader::new(child.stdout.take().unwrap()), child };
        assert_eq!(live.line(), "ready");
        live
    }

    fn line(&mut self) -> String {
        self.output.by_ref().lines().next().expect("the program prints a line").unwrap()
    }

    /// What it prints after a line of input.
    fn answer(&mut self) -> String {
        writeln!(self.child.stdin.as_mut().unwrap()).unwrap();
        self.line()
    }

    fn round(&mut self) {
        assert_eq!(self.answer(), "done");
    }

    fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.child.id().cast_signed());
        kill(pid, signal).unwrap();
        if signal == Signal::SIGSTOP {
            waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
        }
    }

    fn finish(&mut self) {
        assert!(self.child.wait().unwrap().success());
    }

    fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The limit only turns a hang into a failure.
#[track_caller]
fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// The status, stdout and stderr.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn calls(report: &Value, path: &str) -> u64 {
    let row = report["regions"].as_array().unwrap().iter().find(|row| row["path"] == path);
    row.map_or(0, |row| row["calls"].as_u64().unwrap())
}

/// The state of a lone `deadlock`, and its time so far in the barrier.
fn in_barrier(directory: &Path) -> (String, Duration) {
    let process = &report_json(directory)["processes"][0];
    let call = &process["threads"][0]["open"][2];
    assert_eq!(call["path"], "live::barrier");
    (process["state"].as_str().unwrap().to_owned(), Duration::from_nanos(call["open_ns"].as_u64().unwrap()))
}

#[test]
fn a_hang_keeps_its_time_when_the_program_is_stopped_and_when_it_is_killed() {
    let (directory, start) = (tempdir().unwrap(), Instant::now());
    let mut live = Live::start("deadlock", directory.path(), &[]);
    let hung = Duration::from_secs(2);
    // The file alone, as it would be read after a kill.
    let recorded = || probe_tests::profile_of(directory.path()).processes[0].threads[0].open[2].open_ns;
    until("the heartbeat has recorded the hang", || Duration::from_nanos(recorded()) >= hung);

    live.signal(Signal::SIGSTOP);
    let (first, second) = (in_barrier(directory.path()), in_barrier(directory.path()));
    assert_eq!((&*first.0, &*second.0), ("running", "running"));
    assert!(hung <= first.1 && first.1 < second.1, "{first:?}, {second:?}");

    live.kill();
    let (state, time) = in_barrier(directory.path());
    assert!(state == "killed" && hung <= time && time < start.elapsed(), "{state} after {time:?}");
    let (_, text, _) = outcome(probe().arg("report").arg(directory.path()));
    assert!(text.starts_with("live (killed)") && text.contains("2 threads, killed: worker\n"), "{text}");
    assert!(text.contains(" s   barrier\n"), "{text}");
}

#[test]
fn reading_in_a_loop_neither_fails_nor_disturbs_the_program() {
    for variables in [&[][..], &[("PROBE_MODE", "ring"), ("PROBE_TRACE_LIMIT", "1M")], &[("PROBE_CHECKPOINT", "10ms")]]
    {
        let directory = tempdir().unwrap();
        let mut live = Live::start("busy", directory.path(), variables);
        let (mut seen, mut advances) = (0, 0);
        until("the count has moved often", || {
            let (status, json, warnings) = outcome(probe().args(["report", "--json"]).arg(directory.path()));
            assert_eq!((status, &*warnings), (0, ""));
            let report: Value = serde_json::from_str(&json).unwrap();
            let now = calls(&report, "live::round");
            assert!(now >= seen && report["processes"][0]["state"] == "running", "after {seen}: {report}");
            (seen, advances) = (now, advances + u32::from(now > seen));
            advances == 25
        });
        live.finish();
        let (rounds, report) = (live.line().parse::<u64>().unwrap(), report_json(&directory));
        assert_eq!([calls(&report, "live::round"), calls(&report, "live::fine")], [rounds, 3 * rounds]);
    }
}
