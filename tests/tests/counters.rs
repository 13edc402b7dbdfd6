//! Counters: their values, their selection, and their use by name.

use probe_tests::program;
use probe_tests::scenario::{Run, STATS, assert_between, counts, row};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_counters");

fn run(scenario: &str, variables: &str) -> Run {
    Run::of(program(PROGRAM), scenario, variables)
}

/// What the program's `get` calls give, taken from the report.
fn values(report: &Value) -> Value {
    let [sum, gauge, histogram] = ["BYTES_SENT", "QUEUE_DEPTH", "MESSAGE_SIZE"].map(|name| row(report, name));
    json!([sum["value"], gauge["value"], gauge["peak"], histogram["value"]])
}

#[test]
fn each_kind_reports_its_figures() {
    let run = run("few", STATS);
    let report = run.json("report");
    assert_eq!([run.said(), values(&report)], [json!([4110, 4, 5, 4]), json!([4110, 4, 5, 4])]);
    let kinds = report["counters"].as_array().unwrap().iter().map(|row| row["kind"].clone());
    assert_eq!(kinds.collect::<Value>(), json!(["sum", "sum", "timer", "histogram", "gauge"]));
    assert_eq!(row(&report, "BYTES_SENT")["description"], "Bytes handed to the network.");
    let buckets = row(&report, "MESSAGE_SIZE")["buckets"].as_array().unwrap().iter();
    let buckets = buckets.map(|bucket| json!([bucket["low"], bucket["high"], bucket["count"]]));
    assert_eq!(buckets.collect::<Value>(), json!([[0, 0, 1], [7, 7, 2], [4096, 4351, 1]]));
    for (figure, name) in
        [("4,110", "BYTES_SENT"), ("5", "QUEUE_DEPTH"), ("4", "MATCH_TIME"), ("4,096", "MESSAGE_SIZE")]
    {
        let shows = |line: &str| line.ends_with(name) && line.split(' ').any(|cell| cell == figure);
        assert!(run.stderr.lines().any(shows), "{}", run.stderr);
    }
}

#[test]
fn a_peak_may_be_below_zero() {
    let report = run("below-zero", STATS).json("report");
    let gauge = row(&report, "QUEUE_DEPTH");
    assert_eq!([&gauge["value"], &gauge["peak"]], [-7, -5]);
}

#[test]
fn a_timing_that_is_open_at_a_fork_counts_in_the_parent_alone() {
    assert_eq!(row(&run("fork", STATS).json("report"), "MATCH_TIME")["count"], 3);
}

#[test]
fn counters_are_exact_under_contention_and_after_their_threads() {
    for (scenario, sends, bytes) in
        [("contend", 160_000, 8 * (0..20_000).sum::<u64>()), ("come-and-go", 600, 300 * 601)]
    {
        let run = run(scenario, STATS);
        let report = run.json("report");
        // Whichever thread was last to add had all others' sends below it, some perhaps still with their 2.
        let peak = run.said()[2].as_u64().unwrap();
        assert!((sends + 1..=sends + 20).contains(&peak), "{peak}");
        assert_eq!(run.said(), json!([bytes, sends, peak, sends]));
        assert_eq!(values(&report), run.said());
        let histogram = row(&report, "MESSAGE_SIZE");
        let in_buckets: u64 =
            histogram["buckets"].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()).sum();
        assert_eq!(
            json!([in_buckets, histogram["sum"], row(&report, "MATCH_TIME")["count"]]),
            json!([sends, bytes, sends])
        );
    }
}

#[test]
fn many_short_threads_share_recorders() {
    let report = run("come-and-go", STATS).json("report");
    let threads = report["processes"][0]["threads"].as_array().unwrap();
    assert_eq!(threads.iter().map(|thread| thread["occupants"].as_u64().unwrap()).sum::<u64>(), 600);
    assert!(threads.len() < 300, "{}", threads.len());
}

#[test]
fn a_timer_converts_when_it_is_read_and_may_end_on_another_thread() {
    for clock in ["auto", "monotonic"] {
        let run = run("time", &format!("{STATS} PROBE_CLOCK={clock}"));
        let (said, report) = (run.said(), run.json("report"));
        for nanos in [&said["read"][0], &said["read"][1], &row(&report, "MATCH_TIME")["value"]] {
            assert_between(nanos, &said["bounds"]);
        }
    }
}

#[test]
fn counters_of_one_path_merge_across_ranks() {
    let rank = |rank| format!("{STATS} PROBE_RUN=job OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE=2");
    let report = run("few", &rank(0)).and(program(PROGRAM), "few", &rank(1)).json("report");
    assert_eq!(values(&report), json!([8220, 8, 5, 8]));
}

#[test]
fn the_variable_chooses_counters_by_name_or_path() {
    for (list, recorded) in [
        ("BYTES_*", "BYTES_READ,BYTES_SENT,few"),
        ("counters::disk::*,QUEUE_DEPTH", "BYTES_READ,QUEUE_DEPTH,few"),
        ("-M*,-*::disk::*", "BYTES_SENT,QUEUE_DEPTH,few"),
        ("ALL", "BYTES_READ,BYTES_SENT,MATCH_TIME,MESSAGE_SIZE,QUEUE_DEPTH,few"),
        ("None", "few"),
    ] {
        let run = run("few", &format!("{STATS} PROBE_COUNTERS={list}"));
        assert_eq!(counts(&run.json("report")).into_keys().collect::<Vec<_>>().join(","), recorded);
        assert!(!run.stderr.contains("no counter matches"), "{}", run.stderr);
    }
}

#[test]
fn the_variable_alone_records_counters_only() {
    let alone = run("few", "PROBE_COUNTERS=BYTES_SENT");
    assert_eq!(alone.said(), json!([4110, 0, 0, 0]));
    assert!(alone.stderr.contains("BYTES_SENT") && !alone.stderr.contains("few"), "{}", alone.stderr);
    for variables in ["", "PROBE_COUNTERS=none", "PROBE_COUNTERS=all PROBE_LEVEL=off"] {
        let run = run("few", variables);
        assert_eq!((run.said(), &*run.stderr), (json!([0, 0, 0, 0]), ""), "{variables}");
    }
}

#[test]
fn a_name_that_matches_nothing_gets_one_warning() {
    let run = run("few", "PROBE_COUNTERS=BYTES_SNET,QUEUE_DEPTH");
    let warnings: Vec<_> = run.stderr.lines().filter(|line| line.contains("PROBE_COUNTERS")).collect();
    assert!(matches!(warnings[..], [line] if line.contains("BYTES_SNET")), "{}", run.stderr);
    assert_eq!(run.said(), json!([0, 4, 5, 0]));
    let empty = self::run("few", "PROBE_COUNTERS=BYTES_SNET").stderr;
    assert!(empty.split_once("Nothing was recorded").unwrap().1.contains("PROBE_COUNTERS"), "{empty}");
}

#[test]
fn a_program_describes_attaches_and_detaches_counters_by_name() {
    let described = json!([
        ["BYTES_SENT", "counters::BYTES_SENT", "sum", "Bytes handed to the network."],
        ["MATCH_TIME", "counters::MATCH_TIME", "timer", ""],
        ["MESSAGE_SIZE", "counters::MESSAGE_SIZE", "histogram", ""],
        ["QUEUE_DEPTH", "counters::QUEUE_DEPTH", "gauge", ""],
        ["BYTES_READ", "counters::disk::BYTES_READ", "sum", ""],
    ]);
    for (variables, seen) in [
        ("", json!([[false, 0, 0], [true, 10, 0], [false, 10, 0]])),
        ("PROBE_LEVEL=0", json!([[true, 1, 1], [true, 11, 2], [false, 11, 3]])),
        ("PROBE_COUNTERS=MESSAGE_SIZE", json!([[false, 0, 1], [true, 10, 2], [false, 10, 3]])),
        ("PROBE_LEVEL=off", json!([[false, 0, 0], [false, 0, 0], [false, 0, 0]])),
    ] {
        assert_eq!(run("by-name", variables).said(), json!({ "counters": described, "seen": seen }), "{variables}");
    }
}

#[test]
fn guards_hold_a_counter_attached_and_then_leave_it_to_the_latest_choice() {
    for (variables, sum, others) in
        [("", 101_011, 0), ("PROBE_LEVEL=0", 101_111, 7), ("PROBE_COUNTERS=M*", 101_011, 7), ("PROBE_LEVEL=off", 0, 0)]
    {
        assert_eq!(run("held", variables).said(), json!([sum, others]), "{variables}");
    }
}
