//! How near a budget's estimates come. On a real clock, one sampled call that loses its core can throw them.

use probe_tests::program;
use probe_tests::scenario::{Run, STATS, figure, number, rows};

fn run(scenario: &str, budget: &str) -> Run {
    let variables = format!("{STATS} PROBE_CLOCK=monotonic PROBE_BUDGET={budget}");
    Run::of(program(env!("CARGO_BIN_EXE_estimates")), scenario, &variables)
}

fn spent(run: &Run) -> u64 {
    run.said().as_u64().unwrap()
}

#[track_caller]
fn assert_near(estimate: u64, truth: u64, percent: u64) {
    assert!(estimate.abs_diff(truth) * 100 <= truth * percent, "{estimate} ns is not within {percent}% of {truth} ns");
}

#[test]
fn periodic_work_does_not_fool_the_sample_and_self_times_add_up() {
    let run = run("periodic", "5");
    let report = run.json("report");
    assert!(figure(&report, "periodic", "timed_calls") < 50_000, "{}", run.stderr);
    assert_near(figure(&report, "periodic", "total_ns"), spent(&run), 15);
    assert_near(rows(&report).map(|row| number(row, "self_ns")).sum(), figure(&report, "all", "total_ns"), 1);
}

#[test]
fn one_long_poll_among_many_short_ones_stands_for_others_too() {
    let run = run("heavy-poll", "2%");
    let report = run.json("report");
    assert!(figure(&report, "mostly_idle", "timed_calls") < 2000, "{}", run.stderr);
    assert_near(figure(&report, "mostly_idle", "total_ns"), spent(&run), 15);
}

#[test]
fn a_sampled_future_stands_for_the_busy_and_the_waiting_time_of_others() {
    let run = run("futures", "2%");
    let (report, spent) = (run.json("report"), run.said());
    assert!(figure(&report, "thrice", "timed_calls") < 20_000, "{}", run.stderr);
    assert_near(figure(&report, "thrice", "total_ns"), number(&spent, "busy"), 15);
    assert_near(figure(&report, "thrice", "wait_ns"), number(&spent, "wait"), 15);
}

#[test]
fn a_rare_long_callee_adds_to_its_callers_once_and_leaves_their_self_times() {
    for (scenario, callee) in [("miss", "load"), ("miss-recursive", "load"), ("miss-interval", "Fetch")] {
        let run = run(scenario, "0.1%");
        let report = run.json("report");
        let [own, total, timed] = ["self_ns", "total_ns", "timed_calls"].map(|key| figure(&report, "lookup", key));
        assert!(timed < 10_000, "{}", run.stderr);
        assert_near(own, spent(&run), 5);
        assert_near(total, own + figure(&report, callee, "total_ns"), 1);
    }
}

#[test]
fn long_calls_that_recur_stand_for_those_that_were_missed() {
    let run = run("bursts", "2%");
    let report = run.json("report");
    assert!(figure(&report, "write", "timed_calls") < 600_000, "{}", run.stderr);
    assert_near(figure(&report, "write", "total_ns"), spent(&run), 25);
}

#[test]
fn an_open_untimed_call_does_not_take_its_callers_time() {
    let run = run("exit", "0.1%");
    let report = run.json("report");
    assert_eq!(report["processes"][0]["threads"][0]["open"][1]["timed"], false);
    // The cost of counting stays with the caller.
    assert_near(figure(&report, "late", "self_ns"), spent(&run) + number(&report, "overhead_ns"), 5);
    assert_eq!(figure(&report, "serve", "open_calls"), 1);
    let open = &run.json("stacks")["stacks"][0]["open"];
    assert_eq!([&open[0]["timed"], &open[1]["timed"]], [true, false]);
    let stacks = run.probe("stacks");
    let is_bound = |name| stacks.lines().any(|line| line.ends_with(name) && line.contains("under "));
    assert_eq!(["late", "serve"].map(is_bound), [false, true], "{stacks}");
}
