//! `PROBE_BUDGET`: counts stay exact, and times are marked estimates that still add up.

use probe_tests::scenario::{Run, counts, expected, row, rows};
use probe_tests::{probe, program};
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_budget");

fn run(scenario: &str, variables: &str) -> Run {
    Run::of(program(PROGRAM), scenario, &format!("PROBE_OUT=probe-runs {variables}"))
}

fn figure(report: &Value, region: &str, key: &str) -> u64 {
    row(report, region)[key].as_u64().unwrap()
}

#[test]
fn counts_are_exact_and_only_short_regions_are_sampled() {
    let calls = [
        ("all", 1),
        ("wrapper", 200_000),
        ("tiny", 400_000),
        ("fibonacci", 150_049),
        ("long", 100),
        ("periodic", 100_000),
    ];
    for clock in ["auto", "monotonic"] {
        let run = run("all", &format!("PROBE_BUDGET=2% PROBE_MODE=trace PROBE_CLOCK={clock}"));
        let report = run.json("report");
        assert_eq!(counts(&report), expected(calls));
        assert_eq!(figure(&report, "long", "timed_calls"), 100);
        for short in ["wrapper", "tiny"] {
            assert!(
                (64..figure(&report, short, "calls") / 4).contains(&figure(&report, short, "timed_calls")),
                "{}",
                run.stderr
            );
        }
        let timed = calls.map(|(region, _)| (region, figure(&report, region, "timed_calls")));
        assert_eq!(run.traced_counts(), expected(timed));
        let marked =
            |region: &str| run.stderr.lines().any(|line| line.ends_with(&format!(" {region}")) && line.contains('~'));
        assert_eq!(["tiny", "wrapper", "long", "all"].map(marked), [true, true, false, false], "{}", run.stderr);
    }
}

/// An estimate is thrown when a sampled call loses its core, so one quiet run among several is enough.
#[test]
fn periodic_work_does_not_fool_the_sample_and_self_times_add_up() {
    let mut seen = Vec::new();
    let agrees = (0..10).any(|_| {
        let run = run("all", "PROBE_BUDGET=5");
        let report = run.json("report");
        let (own, total) = (run.said()["periodic"].as_u64().unwrap(), figure(&report, "all", "total_ns"));
        let self_times: u64 = rows(&report).map(|row| row["self_ns"].as_u64().unwrap()).sum();
        assert!(figure(&report, "periodic", "timed_calls") < 100_000);
        seen.push(run.stdout + &run.stderr);
        figure(&report, "periodic", "total_ns").abs_diff(own) < own * 3 / 10 && self_times.abs_diff(total) < total / 20
    });
    assert!(agrees, "{}", seen.concat());
}

#[test]
fn after_a_reset_no_call_stands_for_earlier_ones() {
    let report = run("reset", "PROBE_BUDGET=2%").json("report");
    assert_eq!(counts(&report), expected([("wrapper", 10), ("tiny", 20)]));
    assert_eq!(["wrapper", "tiny"].map(|region| figure(&report, region, "timed_calls")), [10, 20]);
}

#[test]
fn the_report_says_what_probes_cost_and_what_to_leave_out() {
    let over = run("tiny", "PROBE_BUDGET=0.1%");
    assert!(
        over.stderr.contains("over the budget of 0.1%") && over.stderr.contains("'-budget::tiny'"),
        "{}",
        over.stderr
    );
    let mended = run("tiny", "PROBE_BUDGET=0.1% PROBE_FILTER=-budget::tiny");
    assert!(!mended.stderr.contains("Note"), "{}", mended.stderr);

    let unlimited = run("tiny", "");
    let report = unlimited.json("report");
    assert!(unlimited.stderr.contains("Probes took about") && !unlimited.stderr.contains('~'), "{}", unlimited.stderr);
    assert_eq!(figure(&report, "tiny", "timed_calls"), 2_000_000);
    assert!(report["overhead_ns"].as_u64() > over.json("report")["overhead_ns"].as_u64());
}

#[test]
fn the_flag_sets_the_budget_and_bad_budgets_are_refused() {
    let run = Run::of(probe(), &format!("run --budget 2.5% -- {PROGRAM} tiny"), "");
    assert!(figure(&run.json("report"), "tiny", "timed_calls") < 1_000_000);
    for bad in ["0", "101%", "two", "-1"] {
        let output = probe().args(["run", &format!("--budget={bad}"), "--", "true"]).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        let run = Run::of(program(PROGRAM), "tiny", &format!("PROBE_BUDGET={bad}"));
        assert!(run.stderr.lines().count() == 1 && run.stderr.contains("as in `2%`"), "{}", run.stderr);
    }
}
