//! One run of a program that has named scenarios, and what it left behind.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::Command;

use probe_format::Image;
use probe_report::Process;
use probe_report::process::{Liveness, State};
use probe_report::trace::{Span, Step, Timeline};
use serde_json::Value;
use tempfile::TempDir;

/// The variables for statistics in a run file.
pub const STATS: &str = "PROBE_OUT=probe-runs";
/// The variables for a trace.
pub const TRACE: &str = "PROBE_MODE=trace";

/// A program that has ended well, in a directory of its own.
pub struct Run {
    directory: TempDir,
    /// What it printed.
    pub stdout: String,
    /// Its warnings and its table.
    pub stderr: String,
}

impl Run {
    /// Both the arguments and the variables, which read `NAME=value`, are parted by blanks.
    #[track_caller]
    pub fn of(program: Command, arguments: &str, variables: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self { directory, stdout: String::new(), stderr: String::new() }.and(program, arguments, variables)
    }

    /// Runs another program in the same directory.
    #[track_caller]
    pub fn and(self, mut program: Command, arguments: &str, variables: &str) -> Self {
        let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        let output =
            program.args(arguments.split_whitespace()).envs(pairs).current_dir(&self.directory).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "`{arguments}` with `{variables}` failed ({}):\n{stderr}", output.status);
        Self { stdout, stderr, ..self }
    }

    /// The program's output, as JSON.
    pub fn said(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The files that it wrote.
    pub fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.directory.path().join("probe-runs")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// What the `probe` command prints about the run.
    #[track_caller]
    pub fn probe(&self, arguments: &str) -> String {
        let output = crate::probe().args(arguments.split(' ')).current_dir(&self.directory).output().unwrap();
        assert!(output.status.success(), "probe {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What the `probe` command prints with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.probe(&format!("{arguments} --json"))).unwrap()
    }

    /// The process in the only run file, and its intervals and instants in the order of their ends.
    pub fn trace(&self) -> (Process, Vec<Span>) {
        let [path] = &self.files()[..] else { panic!("not one run file: {:?}", self.files()) };
        let mut file = File::open(path).unwrap();
        let image = Image::read(&mut file).unwrap();
        let process = Process::parse(&image, Liveness::certain(State::Killed)).unwrap();
        let mut spans = Vec::new();
        let damaged = Timeline::open(file, &image).unwrap().replay(process.end_tick, |step| {
            if let Step::End(span) | Step::Instant(span) = step {
                spans.push(span.clone());
            }
            Ok::<_, io::Error>(())
        });
        assert_eq!((damaged.unwrap(), process.damage), (0, None));
        (process, spans)
    }

    /// The trace's spans as [`labels`](label) and details.
    pub fn details(&self) -> Vec<(String, String)> {
        let (process, spans) = self.trace();
        let describe = |span: &Span| {
            let payload = span.payload.as_deref();
            let outcome = payload.and_then(|payload| payload.outcome(&process));
            let details = payload.map(|payload| payload.details(&process));
            (labelled(&process.probes[&span.probe].path, outcome), details.unwrap_or_default())
        };
        spans.iter().map(describe).collect()
    }

    /// How often each [`label`] is in the trace.
    pub fn traced_counts(&self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        self.details().into_iter().for_each(|(label, _)| *counts.entry(label).or_default() += 1);
        counts
    }
}

fn labelled(path: &str, outcome: Option<&str>) -> String {
    let name = path.rsplit("::").next().unwrap();
    outcome.map_or(name.to_owned(), |outcome| format!("{name} ({outcome})"))
}

/// The end of a JSON row's path, and its outcome, as in `steal (fail)`.
pub fn label(row: &Value) -> String {
    labelled(row["path"].as_str().unwrap(), row["outcome"].as_str())
}

/// A report's rows of all four kinds.
pub fn rows(report: &Value) -> impl Iterator<Item = &Value> {
    ["regions", "events", "phases", "counters"].into_iter().flat_map(|list| report[list].as_array().unwrap())
}

/// The only row with this [`label`].
#[track_caller]
pub fn row<'a>(report: &'a Value, wanted: &str) -> &'a Value {
    match rows(report).filter(|row| label(row) == wanted).collect::<Vec<_>>()[..] {
        [row] => row,
        _ => panic!("not one row {wanted:?} among {:?}", rows(report).map(label).collect::<Vec<_>>()),
    }
}

/// A whole number that must be there. Two `Option`s or `Value`s compare without complaint when a key is missing.
#[track_caller]
pub fn number(object: &Value, key: &str) -> u64 {
    object[key].as_u64().unwrap_or_else(|| panic!("no number `{key}` in {object}"))
}

/// The [`number`] under `key` in the only row with this [`label`].
#[track_caller]
pub fn figure(report: &Value, label: &str, key: &str) -> u64 {
    number(row(report, label), key)
}

/// Each row's value if it is a counter, and else its calls or its count.
pub fn counts(report: &Value) -> BTreeMap<String, u64> {
    let count = |row: &Value| ["value", "calls", "count"].iter().find_map(|key| row[key].as_u64()).unwrap();
    rows(report).map(|row| (label(row), count(row))).collect()
}

/// What [`counts`] is compared with.
pub fn expected<const N: usize>(counts: [(&str, u64); N]) -> BTreeMap<String, u64> {
    counts.into_iter().map(|(label, count)| (label.to_owned(), count)).collect()
}

/// Checks nanoseconds against the program's own `[least, most]`, with a hundredth to spare for the clocks' rates.
#[track_caller]
pub fn assert_between(nanos: &Value, bounds: &Value) {
    let [nanos, least, most] = [nanos, &bounds[0], &bounds[1]].map(|number| number.as_f64().unwrap());
    assert!((least * 0.99..=most * 1.01).contains(&nanos), "{nanos} ns is not within {bounds}");
}

/// For the programs: lets time pass, and returns how many nanoseconds did.
pub fn linger(milliseconds: u64) -> u64 {
    timed(|| std::thread::sleep(std::time::Duration::from_millis(milliseconds))).1
}

/// For the programs: this thread's CPU time.
pub fn cpu_time() -> std::time::Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only the time.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// For the programs: the result of `work`, and the nanoseconds that it took.
pub fn timed<R>(work: impl FnOnce() -> R) -> (R, u64) {
    let started = std::time::Instant::now();
    (work(), started.elapsed().as_nanos() as u64)
}
