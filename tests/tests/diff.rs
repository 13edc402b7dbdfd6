//! `probe run --repeat` and `probe diff`. Verdicts are tested on written reports, so that none depends on speed.

mod input;
mod repeats;
mod scaling;
mod verdicts;

use std::fs;
use std::process::Command;

use probe_tests::probe;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const ARITHMETIC: &str = env!("CARGO_BIN_EXE_arithmetic");

struct Folder(TempDir);

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempdir().unwrap())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = probe();
        command.current_dir(&self.0).args(arguments);
        command
    }

    fn probe(&self, arguments: &[&str]) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), out, err }
    }

    fn record(&self, out: &str, repeats: &str, arguments: &[&str]) {
        let ran = self.probe(&[&["run", "--out", out, "--repeat", repeats, "--", ARITHMETIC], arguments].concat());
        assert_eq!(ran.status, 0, "{}", ran.err);
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn diff(&self, old: &Value, new: &Value, flags: &[&str]) -> Outcome {
        self.write("old.json", old.to_string());
        self.write("new.json", new.to_string());
        self.probe(&[&["diff", "old.json", "new.json"], flags].concat())
    }
}

impl Outcome {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}", self.err))
    }

    fn assert_refused(&self, cause: &str) {
        assert!(self.status == 2 && self.out.is_empty() && self.err.contains(cause), "{cause}: {}", self.err);
    }
}

/// A row of ten calls.
fn row(name: &str, path: &str, mean_ns: u64) -> Value {
    json!({ "name": name, "path": path, "calls": 10, "total_ns": 10 * mean_ns, "self_ns": mean_ns, "p99_ns": 2 * mean_ns })
}

fn single(rows: &[Value]) -> Value {
    json!({ "schema": 1, "regions": rows })
}

/// Each region with its mean in five repeats.
fn repeated(regions: &[(&str, [u64; 5])]) -> Value {
    let rows = |repeat: usize| Value::from_iter(regions.iter().map(|(name, means)| row(name, name, means[repeat])));
    json!({ "schema": 1, "regions": rows(0), "repeats": Value::from_iter((0..5).map(|at| json!({ "regions": rows(at) }))) })
}

#[test]
#[ignore = "measures real times for a minute or two: tests/long/diff.sh"]
fn twenty_trials_of_a_program_that_computes() {
    tell_a_slower_region_from_noise(&[ARITHMETIC, "200"]);
}

#[test]
#[ignore = "measures real times for a minute or two: tests/long/diff.sh"]
fn twenty_trials_of_a_program_that_waits() {
    tell_a_slower_region_from_noise(&["env", "WAIT=1", ARITHMETIC, "1"]);
}

/// The command lacks its last argument, the work of `solve`.
fn tell_a_slower_region_from_noise(command: &[&str]) {
    let (mut false_alarms, mut caught, mut noise) = (0, 0, Vec::new());
    for _ in 0..20 {
        let folder = Folder::new();
        for (side, percent) in [("same", "100"), ("old", "100"), ("slower", "120")] {
            let ran = folder.probe(&[&["run", "--repeat=5", "--out", side, "--"], command, &[percent]].concat());
            assert_eq!(ran.status, 0, "{}", ran.err);
        }
        let [same, slower] =
            ["same", "slower"].map(|new| folder.probe(&["diff", "old", new, "--fail-above=5%", "--json"]));
        assert!(same.status < 2 && slower.status < 2, "{}{}", same.err, slower.err);
        false_alarms += same.status;
        let json = slower.json();
        let solve = json["matched"].as_array().unwrap().iter().find(|row| row["path"] == "arithmetic::solve").unwrap();
        caught += i32::from(slower.status == 1 && solve["regression"] == true);
        let values = || solve["old_values"].as_array().unwrap().iter().map(|value| value.as_f64().unwrap());
        noise.push(100.0 * (values().fold(0.0, f64::max) / values().fold(f64::MAX, f64::min) - 1.0));
    }
    noise.sort_by(f64::total_cmp);
    println!("of 20 trials, {false_alarms} failed an unchanged program and {caught} caught the slower region");
    println!(
        "its slowest repeat exceeded the fastest by {:.1}% in the median trial, {:.1}% at most",
        noise[10], noise[19]
    );
    assert!(false_alarms <= 1 && caught >= 19);
}
