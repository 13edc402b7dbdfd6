//! `PROBE_SAMPLE`, and the names that the command gives its samples. `tests/tools/samples.sh` has the other languages.

use std::fs;
use std::path::Path;
use std::process::Command;

use probe_tests::child::{Ended, Started};
use probe_tests::scenario::{number, row};
use probe_tests::{probe, program};
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_sampled");

fn run(scenario: &str, variables: &str) -> Ended {
    Started::new(program(PROGRAM), scenario, &format!("PROBE_SAMPLE=500us {variables}")).wait().went_well()
}

/// For a run that gets one warning, which is returned too.
fn warned(scenario: &str, variables: &str) -> (Ended, String) {
    let run = Started::new(program(PROGRAM), scenario, variables).wait();
    assert!(run.status.success() && run.warnings().len() == 1, "{}", run.stderr);
    let warning = run.warnings()[0].to_owned();
    (run, warning)
}

fn inside(run: &Ended, options: &str) -> Value {
    serde_json::from_slice(&run.probe(format!("report --inside --json {options}").trim()).0).unwrap()
}

fn parts(region: &Value) -> &[Value] {
    region["inside"].as_array().unwrap()
}

/// The percentage of a region's self CPU time in the functions whose names end so.
fn share(region: &Value, ending: &str) -> u64 {
    let found = parts(region).iter().filter(|part| part["function"].as_str().unwrap().ends_with(ending));
    found.map(|part| number(part, "cpu_ns")).sum::<u64>() * 100 / number(region, "self_cpu_ns")
}

#[track_caller]
fn assert_shares(region: &Value, expected: &[(&str, u64)]) {
    for &(function, percent) in expected {
        assert!(share(region, function).abs_diff(percent) <= 15, "{function} is not {percent}% of {region:#}");
    }
}

#[test]
fn a_self_time_is_shared_out_among_its_functions_with_or_without_perf_event() {
    for (scenario, variables) in [("shares", ""), ("container", ""), ("shares", "PROBE_BUDGET=2% PROBE_MODE=trace")] {
        let report = inside(&run(scenario, variables), "");
        let solve = row(&report, "solve");
        assert_shares(solve, &[("sampled::heavy", 75), ("inlined", 25), ("light", 0)]);
        assert_shares(row(&report, "refine"), &[("sampled::light", 50), ("sampled::refine", 50)]);
        assert!(parts(solve).is_sorted_by_key(|part| u64::MAX - number(part, "cpu_ns")));
        let sum: u64 = parts(solve).iter().map(|part| number(part, "cpu_ns")).sum();
        assert!(sum.abs_diff(number(solve, "self_cpu_ns")) < 100, "{solve:#}");
        let source = fs::read_to_string(parts(solve)[0]["file"].as_str().unwrap()).unwrap();
        let line = source.lines().nth(number(&parts(solve)[0], "line") as usize - 1).unwrap();
        assert!(line.contains("burn!") || line.contains("left"), "{line}");
    }
}

#[test]
fn every_view_leads_to_the_hot_function_and_marks_estimates() {
    let run = run("shares", "PROBE_SAMPLE=4ms");
    assert!(run.stderr.contains("`probe report --inside` names them"), "{}", run.stderr);
    let report = run.text("report");
    assert!(
        report.contains("Hottest by samples: `sampled::heavy` (~") && report.contains("inside `solve`)"),
        "{report}"
    );
    let advice = report.lines().find(|line| line.starts_with("Advice: `solve` has")).expect(&report);
    assert!(advice.contains("% in `sampled::heavy` (most at sampled.rs:") && advice.ends_with("--inside"), "{advice}");
    assert!(!report.contains("Allocating"), "{report}");
    let table = run.text("report --inside");
    let line = |ending| table.lines().find(|line| line.ends_with(ending)).expect(&table);
    assert!(line("├ sampled::heavy").trim().starts_with('~') && !line(" solve").contains('~'), "{table}");
    line(" glance (too few samples)");
    assert!(row(&run.report(), "solve").get("inside").is_none());

    let folded = String::from_utf8(run.probe("export --format folded --metric cpu -o -").0).unwrap();
    let nanos = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap();
    let heavy = folded.lines().find(|line| line.starts_with("fn sampled::solve();sampled::heavy ")).expect(&folded);
    let all = run.report()["regions"].as_array().unwrap().iter().map(|row| number(row, "self_cpu_ns")).sum();
    assert!(folded.lines().map(nanos).sum::<u64>().abs_diff(all) < 1000 && nanos(heavy) > all / 3, "{folded}");
    assert!(!folded.contains(";sampled::refine "), "a region's own code stays in its frame: {folded}");
}

#[test]
fn time_in_the_kernel_goes_to_the_system_call() {
    let report = inside(&run("kernel", ""), "");
    assert_shares(row(&report, "in_kernel"), &[("read", 75), ("light", 25)]);
}

#[test]
fn the_advice_adds_up_the_allocators_functions() {
    let report = run("churns", "").text("report");
    let advice = report.lines().find(|line| line.starts_with("Advice: ")).expect(&report);
    assert!(advice.contains("Allocating and freeing memory takes ~") && advice.contains("inside `churns`"), "{advice}");
}

#[test]
fn the_probes_own_time_is_called_so() {
    let report = inside(&run("too-fine", ""), "");
    assert!(share(row(&report, "tiny"), "[probes]") > 50, "{report:#}");
}

#[test]
fn samples_are_off_unless_asked_for() {
    let (refused, warning) = warned("pool", "PROBE_OUT=probe-runs PROBE_SAMPLE=1ns");
    assert!(warning.contains("from 50us to 10s"), "{warning}");
    let spaced = probe().args(["run", "--sample", "500us", "true"]).output().unwrap();
    assert!(String::from_utf8(spaced.stderr).unwrap().contains("--sample=500us"));
    for run in [run("pool", "PROBE_OUT=probe-runs PROBE_SAMPLE=off"), refused] {
        let (table, told) = run.probe("report --inside");
        assert!(
            told.contains("`probe run --sample`") && String::from_utf8(table).unwrap().contains(" refine\n"),
            "{told}"
        );
        assert_eq!(run.number(), 0, "no thread has a timer");
    }
}

#[test]
fn threads_have_their_own_samples_and_give_their_timers_back() {
    let run = run("pool", "");
    assert!(run.number() <= 1, "{}", run.stdout);
    let report = inside(&run, "--by thread");
    let rows = report["regions"].as_array().unwrap().iter().filter(|row| row["path"] == "sampled::refine");
    assert_eq!(rows.inspect(|row| assert_shares(row, &[("light", 50)])).count(), 3);
}

#[test]
fn samples_follow_resets_pauses_and_steps() {
    let report = inside(&run("window", ""), "");
    assert!(share(row(&report, "window"), "light") > 85 && share(row(&report, "window"), "heavy") == 0, "{report:#}");
    let report = inside(&run("stages", ""), "--by step");
    for (step, function) in ["heavy", "light"].into_iter().enumerate() {
        assert_shares(&report["regions"][step], &[(function, 100)]);
    }
}

#[test]
fn samples_can_be_read_live_and_after_a_kill() {
    let started = Started::new(program(PROGRAM), "endless", "PROBE_SAMPLE=on");
    probe_tests::child::wait_until(|| {
        let live = probe().args(["report", "--inside"]).arg(started.path("probe-runs")).output().unwrap();
        String::from_utf8(live.stdout).unwrap().contains("Hottest by samples: `sampled::heavy`")
    });
    assert_shares(row(&inside(&started.kill(), ""), "endless"), &[("heavy", 100)]);
}

#[test]
fn the_program_sees_no_interrupted_call_and_keeps_its_signals() {
    let report = inside(&run("sleeps", "PROBE_SAMPLE=50us"), "");
    assert!(parts(row(&report, "sleeps")).iter().map(|part| number(part, "samples")).sum::<u64>() > 20, "{report:#}");
    let profiled = run("own-profiler", "");
    assert!((30..90).contains(&profiled.number()), "600 ms have 60 of its own signals, not {}", profiled.stdout);
    assert_shares(row(&inside(&profiled, ""), "solve"), &[("heavy", 75)]);
    let (taken, warning) = warned("own-signal", "PROBE_SAMPLE=on");
    assert!(warning.contains("its own for SIGURG") && taken.number() == 0, "{warning}");
    assert!(run("blocked", "").text("report").contains("some threads took no samples"));
}

#[test]
fn time_without_samples_is_not_given_to_the_functions_that_have_some() {
    let report = inside(&run("blocked-later", ""), "");
    assert_shares(row(&report, "goes_deaf"), &[("[not sampled]", 75), ("light", 25)]);
}

#[test]
fn a_fork_samples_for_itself_and_an_exec_is_left_alone() {
    let run = run("forks", "PROBE_SAMPLE=50us");
    let report = inside(&run, "");
    assert_eq!((run.stdout.trim(), run.files().len()), ("survived", 2));
    assert_shares(row(&report, "forks"), &[("heavy", 100)]);
    assert_shares(row(&report, "refine"), &[("light", 50)]);
}

/// What `report --inside` prints, and what it warns of.
fn read(runs: &Path) -> (String, String) {
    let output = probe().args(["report", "--inside"]).arg(runs).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn names_stay_with_a_run_and_are_never_taken_from_another_build() {
    let directory = tempfile::tempdir().unwrap();
    let [binary, runs, moved] = ["my program", "runs", "moved"].map(|name| directory.path().join(name));
    let copy = |from: &str| assert!(Command::new("cp").arg(from).arg(&binary).status().unwrap().success());
    copy(PROGRAM);
    let mut record = probe();
    record.args(["run", "--sample", "--out"]).arg(&runs).arg(&binary).arg("shares").env("PROBE_REPORT", "off");
    assert!(record.status().unwrap().success());
    fs::rename(&runs, &moved).unwrap();
    copy(env!("CARGO_BIN_EXE_waits"));
    let (table, told) = read(&moved);
    assert!(table.contains("├ sampled::heavy") && !told.contains("my program"), "{table}{told}");

    let names = probe_tests::child::run_files(&moved)[0].with_extension("names");
    fs::write(&names, "{").unwrap();
    assert!(read(&moved).1.contains(".names: EOF"));
    fs::remove_file(names).unwrap();
    for cause in ["has been rebuilt", "is gone"] {
        let (table, told) = read(&moved);
        assert!(table.contains("my program+0x") && !table.contains("::"), "{table}");
        assert!(told.lines().count() == 1 && told.contains(cause) && told.contains("probe run --sample"), "{told}");
        let _ = fs::remove_file(&binary);
    }
}
