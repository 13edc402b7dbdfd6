//! `PROBE_BUDGET`: counts stay exact, and times are marked estimates that still add up.

mod estimates;
mod rare_work;

use probe_tests::scenario::{Run, counts, expected, figure, number, row};
use probe_tests::{probe, program};

const PROGRAM: &str = env!("CARGO_BIN_EXE_budget");

fn run(scenario: &str, variables: &str) -> Run {
    Run::of(program(PROGRAM), scenario, &format!("PROBE_OUT=probe-runs {variables}"))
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
        // Self CPU, waiting, total, mean, p50, p99 and max; in the tree, the branch's CPU for the last three. Of a
        // caller, the first two alone.
        for (region, marks, in_tree) in [("tiny", 7, 5), ("wrapper", 7, 5), ("long", 0, 0), ("all", 2, 2)] {
            for (table, marks) in [(&run.stderr, marks), (&run.probe("report --tree"), in_tree)] {
                let line = table.lines().find(|line| line.ends_with(&format!(" {region}"))).unwrap();
                assert_eq!(line.matches('~').count(), marks, "{table}");
            }
            assert_eq!(["estimated", "self_estimated"].map(|key| &row(&report, region)[key]), [marks > 2, marks > 0]);
        }
        assert_eq!(report["budget_percent"], 2.0);
    }
}

/// Each call lasts long, but only because of those inside it.
#[test]
fn deep_recursion_of_short_steps_is_sampled_and_keeps_its_total() {
    let run = run("descend", "PROBE_BUDGET=2%");
    let (report, own) = (run.json("report"), run.said().as_u64().unwrap());
    assert_eq!(counts(&report), expected([("descend", 200_000)]));
    assert!(figure(&report, "descend", "timed_calls") < 20_000, "{report}");
    assert!((own / 4..=own * 21 / 20).contains(&figure(&report, "descend", "total_ns")), "{own} in {report}");
}

#[test]
fn futures_that_outlast_a_reset_or_a_fork_are_all_timed() {
    for scenario in ["reset-futures", "fork-futures"] {
        for clock in ["auto", "monotonic"] {
            let run = run(scenario, &format!("PROBE_BUDGET=2% PROBE_CLOCK={clock}"));
            let reports = run.files().into_iter().map(|file| run.json(&format!("report {}", file.display())));
            let later = reports.max_by_key(|report| report["processes"][0]["started"].as_str().unwrap().to_owned());
            let (report, keys) = (later.unwrap(), ["calls", "timed_calls", "polls"]);
            assert_eq!(keys.map(|key| figure(&report, "thrice", key)), [20_000, 20_000, 40_000]);
            for key in ["total_ns", "max_ns", "latency_p99_ns"] {
                let wall = report["processes"][0]["wall_ns"].as_u64().unwrap();
                assert!(figure(&report, "thrice", key) <= wall * 21 / 20, "{key} in {report}");
            }
        }
    }
}

#[test]
fn a_sampled_call_that_outlasts_a_reset_stands_for_itself_alone() {
    let times: Vec<[u64; 2]> = serde_json::from_value(run("reset-inside", "PROBE_BUDGET=0.1%").said()).unwrap();
    assert!(times.len() == 100 && times.iter().all(|&[total, own]| total <= own * 11 / 10), "{times:?}");
}

#[test]
fn futures_are_sampled_whole_and_their_counts_are_exact() {
    for clock in ["auto", "monotonic"] {
        let run = run("futures", &format!("PROBE_BUDGET=2% PROBE_MODE=trace PROBE_CLOCK={clock}"));
        let report = run.json("report");
        assert_eq!(
            counts(&report),
            expected([("futures", 1), ("once", 50_000), ("thrice", 50_000), ("tiny", 145_000)])
        );
        let [timed, polls, cancelled] = ["timed_calls", "polls", "cancelled"].map(|key| figure(&report, "thrice", key));
        assert_eq!((polls, cancelled), (145_000, 5000));
        assert!((128..50_000).contains(&timed) && figure(&report, "once", "timed_calls") < 25_000, "{}", run.stderr);
        assert!((2 * timed..=3 * timed).contains(&run.traced_counts()["thrice"]));
        assert_eq!(figure(&report, "once", "wait_ns"), 0);
        let lines = run.stderr.lines().filter(|line| line.ends_with(" thrice"));
        // Every time in both tables, the percentiles and the maxima too.
        assert_eq!(Vec::from_iter(lines.map(|line| line.matches('~').count())), [6, 7], "{}", run.stderr);
    }
}

#[test]
fn an_untimed_future_stays_so_on_another_thread_and_counts_if_it_ends_in_a_pause() {
    let report = run("moved-futures", "PROBE_BUDGET=2%").json("report");
    let [calls, polls, cancelled] = ["calls", "polls", "cancelled"].map(|key| figure(&report, "thrice", key));
    assert_eq!((calls, polls, cancelled), (20_000, 40_000, 0));
    assert!(figure(&report, "thrice", "timed_calls") < 20_000);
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
    assert!(number(&report, "overhead_ns") > number(&over.json("report"), "overhead_ns"));
}

#[test]
fn the_suggested_filter_spares_a_region_whose_path_ends_alike() {
    let note = run("namesakes", "PROBE_BUDGET=0.02%").stderr;
    assert!(note.contains("budget of 0.02%") && note.contains("'-a::cache::get'"), "{note}");
}

#[test]
fn the_whole_filter_keeps_a_long_earlier_one_and_leaves_out_what_counting_costs() {
    let earlier = "-*::long,".repeat(10_000) + "-*::periodic";
    let over = run("all", &format!("PROBE_BUDGET=0.01% PROBE_FILTER={earlier}"));
    assert!(over.stderr.contains("by adding ',-budget::"), "{}", over.stderr);
    let filter = over.json("report")["budget_filter"].as_str().unwrap().to_owned();
    let mut added: Vec<_> = filter.strip_prefix(&earlier).unwrap().split(',').collect();
    added.sort_unstable();
    assert_eq!(added, ["", "-budget::fibonacci", "-budget::tiny", "-budget::wrapper"]);

    let mended = run("all", &format!("PROBE_BUDGET=0.01% PROBE_FILTER={filter}")).json("report");
    assert_eq!((counts(&mended), mended.get("budget_filter")), (expected([("all", 1)]), None));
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
