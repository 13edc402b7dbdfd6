//! Programs and run files of earlier releases still work. `released/README.md` describes them.

use std::fs;
use std::path::PathBuf;

use probe_tests::scratch::repository;
use probe_tests::{probe, program, report_json};
use serde_json::Value;

fn run(name: &str) -> PathBuf {
    repository().join("tests/released").join(name)
}

/// The folders of all releases' runs that have this file.
fn runs_with(file: &str) -> Vec<String> {
    let of_release = |release| {
        let names = fs::read_dir(run(release)).unwrap().map(|entry| entry.unwrap().file_name());
        let names = names.map(|name| format!("{release}/{}", name.display()));
        let names = Vec::from_iter(names.filter(|name| run(name).join(file).exists()));
        assert!(!names.is_empty(), "{release} has no {file}");
        names
    };
    ["format-1", "second"].map(of_release).concat()
}

/// Objects may have gained keys; all else is equal.
#[track_caller]
fn assert_still_has(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let now = now.get(key).unwrap_or_else(|| panic!("{place} has lost `{key}`"));
                assert_still_has(now, then, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len(), "the length of {place}");
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_still_has(now, then, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn run_files_give_the_reports_that_they_gave() {
    for name in &runs_with("report.json") {
        let then = serde_json::from_slice(&fs::read(run(name).join("report.json")).unwrap()).unwrap();
        assert_still_has(&report_json(run(name)), &then, name);
    }
}

#[test]
fn run_files_give_the_timelines_that_they_gave() {
    for name in &runs_with("timeline.csv") {
        let output = probe().args(["export", "--format", "csv", "-o", "-"]).arg(run(name)).output().unwrap();
        let now = String::from_utf8(output.stdout).unwrap();
        let then = fs::read_to_string(run(name).join("timeline.csv")).unwrap();
        assert_eq!(now.get(now.len().saturating_sub(then.len())..), Some(&*then), "{name}");
    }
}

#[test]
fn saved_reports_still_serve_as_baselines() {
    for name in &runs_with("report.json") {
        let (baseline, mut diff) = (run(name).join("report.json"), probe());
        let output = diff.args(["diff", "--fail-above", "1%"]).arg(baseline).arg(run(name)).output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_released_programs_record_what_they_recorded() {
    assert_records(env!("CARGO_BIN_EXE_api_0_1"), "format-1/trace");
    assert_records(env!("CARGO_BIN_EXE_api_second"), "second/trace");
}

fn assert_records(path: &str, name: &str) {
    let (directory, mut command) = (tempfile::tempdir().unwrap(), program(path));
    let output = command.env("PROBE_MODE", "trace").env("PROBE_OUT", directory.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let counts = |report: Value| {
        let rows = ["regions", "events", "phases", "counters"].map(|section| report[section].as_array().unwrap());
        let figures = |row: &Value| ["path", "outcome", "calls", "count", "sums"].map(|key| row[key].to_string());
        let mut rows: Vec<_> = rows.into_iter().flatten().map(figures).collect();
        rows.sort();
        rows
    };
    assert_eq!(counts(report_json(directory.path())), counts(report_json(run(name))));
}
