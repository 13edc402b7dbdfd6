//! What a program can do to its own run, and learn from it.

use std::collections::BTreeMap;

use probe_tests::program;
use probe_tests::scenario::{Run, STATS, TRACE, assert_between, counts, expected, label, row, rows};
use serde_json::{Value, json};

const CLOCKS: [&str; 2] = ["PROBE_CLOCK=auto", "PROBE_CLOCK=monotonic"];
const LASTING: [&str; 5] = ["call", "Nested (well)", "Apart (well)", "Busy", "task"];

fn run(scenario: &str, variables: &str) -> Run {
    Run::of(program(env!("CARGO_BIN_EXE_control")), scenario, variables)
}

/// The counts of what lasts, of what happens at one instant, and the gauge's value.
fn everything(lasting: u64, instants: u64, gauge: u64) -> BTreeMap<String, u64> {
    let mut counts = expected([("Tick", instants), ("SUM", instants), ("SIZES", instants), ("DEPTH", gauge)]);
    counts.extend(LASTING.map(|label| (label.to_owned(), lasting)));
    counts
}

fn counts_but_the_timer(report: &Value) -> BTreeMap<String, u64> {
    let mut counts = counts(report);
    counts.remove("TIMER");
    counts
}

/// The report's counts as a trace has them: without counters, and with a future's polls and cancellings for its calls.
fn counts_to_trace(report: &Value) -> BTreeMap<String, u64> {
    let figure = |row: &Value| ["polls", "calls", "count"].iter().find_map(|key| row[key].as_u64()).unwrap();
    let count = |row: &Value| figure(row) + row["cancelled"].as_u64().unwrap_or(0);
    rows(report).filter(|row| row["kind"].is_null()).map(|row| (label(row), count(row))).collect()
}

/// Each of two of everything, and the run itself, lasted as long as the program says.
#[track_caller]
fn assert_two_of_everything_lasted(report: &Value, bounds: &Value) {
    let twice = json!([0, 1].map(|end| 2 * bounds[end].as_u64().unwrap()));
    let figures = ["total_ns", "total_ns", "total_ns", "total_ns", "wait_ns"];
    for (label, figure) in LASTING.into_iter().zip(figures).chain([("TIMER", "value")]) {
        let row = row(report, label);
        let busy = if figure == "wait_ns" { row["total_ns"].as_u64().unwrap() } else { 0 };
        assert_between(&json!(row[figure].as_u64().unwrap() + busy), &twice);
    }
    assert_between(&report["processes"][0]["wall_ns"], bounds);
    assert_eq!(report["processes"][0]["misuses"], 0);
}

#[test]
fn only_what_lies_wholly_in_a_pause_is_not_counted() {
    for clock in CLOCKS {
        let run = run("pause-counts", &format!("{TRACE} {clock}"));
        let report = run.json("report");
        assert_eq!(counts_but_the_timer(&report), everything(5, 3, 8));
        assert_eq!((&row(&report, "TIMER")["count"], &row(&report, "DEPTH")["peak"]), (&json!(5), &json!(12)));
        assert_eq!(run.traced_counts(), counts_to_trace(&report));
        assert!(run.trace().1.iter().all(|span| !span.unfinished));
    }
}

#[test]
fn paused_time_is_left_out_on_all_threads() {
    for clock in CLOCKS {
        let run = run("pause-times", &format!("{STATS} {clock}"));
        assert_two_of_everything_lasted(&run.json("report"), &run.said());
    }
}

#[test]
fn a_run_may_start_in_a_pause_and_end_just_after_one() {
    let run = run("pause-edges", TRACE);
    assert_eq!(counts(&run.json("report")), expected([("Busy", 2), ("DEPTH", 1)]));
    assert_eq!(run.traced_counts(), expected([("Busy", 2)]));
}

#[test]
fn the_trace_agrees_with_the_report_through_pauses_at_any_moment() {
    let run = run("storm", TRACE);
    let report = run.json("report");
    assert_eq!(run.traced_counts(), counts_to_trace(&report));
    assert_eq!((&row(&report, "DEPTH")["value"], &report["processes"][0]["misuses"]), (&json!(9001), &json!(0)));
}

#[test]
fn a_reset_zeroes_all_threads_and_keeps_the_trace() {
    for clock in CLOCKS {
        let run = run("reset", &format!("{TRACE} {clock}"));
        let report = run.json("report");
        assert_eq!(counts_but_the_timer(&report), everything(2, 2, 7));
        assert_eq!((&row(&report, "Tick")["sums"]["amount"], &row(&report, "DEPTH")["peak"]), (&json!(20), &json!(11)));
        assert_two_of_everything_lasted(&report, &run.said());
        let traced = run.traced_counts();
        assert_eq!(["call", "Nested (well)", "Apart (well)", "Busy", "Tick"].map(|label| traced[label]), [7; 5]);
    }
}

#[test]
fn the_program_sets_the_level_unless_the_variable_says_off() {
    for (variables, calls) in [("", [4, 1]), ("PROBE_LEVEL=0", [4, 1]), ("PROBE_LEVEL=2", [5, 2])] {
        let run = run("levels", variables);
        assert_eq!(run.said(), json!(calls), "{variables}");
        assert!(run.stderr.contains("fine") && run.files().is_empty(), "{}", run.stderr);
    }
    for variables in ["PROBE_LEVEL=off", "PROBE_LEVEL=-1 PROBE_MODE=trace", "SCOREPLVL=-1"] {
        let run = run("levels", variables);
        assert_eq!((run.said(), &*run.stderr, run.files().len()), (json!([0, 0]), "", 0), "{variables}");
    }
}

#[test]
fn what_is_open_when_it_is_switched_off_ends_as_it_began() {
    let run = run("switched-off", TRACE);
    let report = run.json("report");
    assert_eq!(LASTING.map(|label| counts(&report)[label]), [1, 1, 1, 1, 3]);
    assert_eq!(["polls", "cancelled"].map(|key| &row(&report, "task")[key]), [5, 1]);
    assert_eq!(row(&report, "TIMER")["count"], 1);
    assert_eq!(run.traced_counts(), counts_to_trace(&report));
}

#[test]
fn finish_reports_at_once_and_only_once() {
    let run = run("finish", TRACE);
    let (table, rest) = run.stderr.split_once("after the finish\n").unwrap();
    assert!(table.contains("finish (open)") && rest.is_empty(), "{}", run.stderr);
    let (report, mut wanted) = (run.json("report"), everything(1, 1, 1));
    wanted.insert("finish".to_owned(), 0);
    assert_eq!((counts_but_the_timer(&report), &report["processes"][0]["state"]), (wanted, &json!("exited")));
    assert_eq!(run.traced_counts()["Tick"], 1);
    assert_eq!(self::run("finish", "").stderr, "after the finish\n");
}

#[test]
fn metadata_keeps_the_latest_value_also_from_before_the_run() {
    let noted = json!({ "grid": "512x512", "steps": "20", "größe": "a\n\u{1b}[31m" });
    assert_eq!(run("metadata", STATS).json("report")["processes"][0]["metadata"], noted);
    let table = run("metadata", "").stderr;
    assert!(
        table.contains("grid = 512x512\n") && table.contains("steps = 20\n") && !table.contains('\u{1b}'),
        "{table}"
    );
}

#[test]
fn the_stack_has_this_threads_open_and_recorded_calls() {
    let stack = run("stack", "PROBE_LEVEL=1").stdout;
    let lines: Vec<_> = stack.lines().map(|line| line.rsplit_once(" at tests/src/bin/control/").unwrap().0).collect();
    assert!(lines[0].starts_with("  0: fn control::inside::coarse"), "{stack}");
    assert_eq!(lines[1..], ["  1: Nested", r"  2: in\nner\u{1b}[2J"]);
    assert_eq!(run("stack", "").stdout, "");
}

#[test]
fn the_catalog_has_every_kind_without_recording() {
    let run = run("catalog", "");
    let paths = ["inside::fine", "inside::too fine", "probes::Tick", "probes::Stage::Busy", "probes::TIMER"];
    let kinds = paths.map(|path| run.said()[format!("control::{path}")].clone());
    assert_eq!((json!(kinds), &*run.stderr), (json!(["Region 2", "Region 5", "Event 0", "Phase 0", "Counter 0"]), ""));
}

#[test]
fn a_snapshot_has_the_reports_rows_and_a_threads_has_its_own() {
    let run = run("snapshot", STATS);
    let (said, report) = (run.said(), run.json("report"));
    assert_eq!(counts_but_the_timer(&said["all"]), everything(3, 3, 3));
    for own in rows(&said["all"]) {
        own.as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(value, &row(&report, &label(own))[key], "{key}"));
    }
    assert_eq!(said["text"], run.stderr);
    for (whose, times) in [("own", 1), ("other", 2)] {
        let mut wanted = everything(times, times, 0);
        wanted.remove("DEPTH");
        assert_eq!(counts_but_the_timer(&said[whose]), wanted);
    }
    assert_eq!(self::run("snapshot", "").said()["text"], "Nothing is being recorded.\n");
}

#[test]
fn since_has_what_happened_between_two_snapshots() {
    let said = run("since", "").said();
    for (snapshot, labels) in [("open", ["call", "Nested", "Busy"]), ("ended", ["call", "Nested (well)", "Busy"])] {
        labels.iter().for_each(|label| assert_between(&row(&said[snapshot], label)["total_ns"], &said["bounds"]));
    }
    // A phase counts when it is entered, which was before the earlier snapshot.
    let mut wanted = everything(1, 1, 4);
    wanted.insert("Busy".to_owned(), 0);
    assert_eq!(counts_but_the_timer(&said["ended"]), wanted);
    assert_eq!(counts_but_the_timer(&said["whole"]), everything(4, 4, 4));
    assert_eq!(counts_but_the_timer(&said["reset"]), everything(1, 1, 5));
}

#[test]
fn allocations_count_for_the_innermost_region_and_the_recorders_own_do_not() {
    let run = run("allocate", TRACE);
    let report = run.json("report");
    let allocations = |label| json!([row(&report, label)["allocs"], row(&report, label)["alloc_bytes"]]);
    let regions = ["allocate", "coarse", "looking on", "with an interval"];
    assert_eq!(json!(regions.map(allocations)), json!([[2, 400], [1, 1000], [0, 0], [1, 8]]));
    assert!(run.stderr.contains("allocs"), "{}", run.stderr);

    let tree = run.json("report --tree");
    let of_node = |node: &serde_json::Value| json!([node["allocs"], node["alloc_bytes"]]);
    let nodes = tree["tree"].as_array().unwrap();
    assert_eq!(json!(nodes.iter().take(3).map(of_node).collect::<Vec<_>>()), json!([[2, 400], [1, 1000], [0, 0]]));
    assert!(run.probe("report --tree").contains("allocs"));
}
