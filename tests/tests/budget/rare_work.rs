//! What a short region does only now and then is counted in its place, and its time is neither missed nor multiplied.

use std::collections::BTreeMap;

use probe_tests::scenario::{Run, STATS, counts, expected, figure, label, number, row, rows};
use probe_tests::{probe, program};
use serde_json::{Value, json};

const BUDGET: &str = "PROBE_BUDGET=0.1%";

fn run(scenario: &str, variables: &str) -> Run {
    Run::of(program(env!("CARGO_BIN_EXE_rare_work")), scenario, &format!("{STATS} {variables}"))
}

/// The calls under each chain of callers.
fn tree(report: &Value) -> BTreeMap<Vec<&str>, u64> {
    let mut chains: Vec<Vec<_>> = Vec::new();
    let rows = report["tree"].as_array().unwrap();
    for row in rows {
        let mut chain = row["parent"].as_u64().map_or_else(Vec::new, |parent| chains[parent as usize].clone());
        chain.push(row["name"].as_str().unwrap());
        chains.push(chain);
    }
    chains.into_iter().zip(rows.iter().map(|row| row["calls"].as_u64().unwrap())).collect()
}

#[test]
fn a_random_walk_has_the_same_tree_and_sees_the_same_stacks() {
    let exact = run("walk", "");
    let exact_report = exact.json("report --tree");
    for variables in ["PROBE_CLOCK=auto", "PROBE_CLOCK=monotonic", "PROBE_MODE=trace"] {
        let sampled = run("walk", &format!("{BUDGET} {variables}"));
        let report = sampled.json("report --tree");
        assert!(tree(&report) == tree(&exact_report), "{variables}");
        assert_eq!((&sampled.stdout, &report["processes"][0]["misuses"]), (&exact.stdout, &json!(0)));
        assert!(rows(&report).filter(|row| row["estimated"] == true).count() > 100, "too few regions were sampled");
    }
}

#[test]
fn a_rare_long_callee_is_measured_and_its_callers_hold_it() {
    for (scenario, callee) in [("miss", "load"), ("miss-recursive", "load"), ("miss-interval", "Fetch")] {
        let run = run(scenario, BUDGET);
        let report = run.json("report");
        let measured = figure(&report, callee, "total_ns");
        assert!((500_000_000..=run.said().as_u64().unwrap() * 101 / 100).contains(&measured), "{}", run.stderr);
        assert_ne!(row(&report, callee)["estimated"], true);
        assert!(figure(&report, "serve", "total_ns") >= measured);
    }
}

#[test]
fn long_calls_that_recur_add_up_to_no_more_than_the_run() {
    let report = run("bursts", "PROBE_BUDGET=2%").json("report");
    assert!(figure(&report, "write", "total_ns") <= number(&report["processes"][0], "wall_ns"));
}

#[test]
fn a_leaf_that_outlasts_a_reset_counts_and_is_timed_from_then() {
    let run = run("reset", BUDGET);
    let report = run.json("report");
    assert_eq!(counts(&report), expected([("late", 1), ("lookup", 1)]));
    assert!(figure(&report, "lookup", "total_ns") >= run.said().as_u64().unwrap() * 99 / 100, "{}", run.stderr);
}

#[test]
fn an_open_call_with_long_callees_leaves_its_regions_self_time() {
    let report = run("exit-after-loads", BUDGET).json("report");
    let [own, total] = ["self_ns", "total_ns"].map(|key| figure(&report, "lookup", key));
    assert!(own > 300_000 && total.abs_diff(own + figure(&report, "load", "total_ns")) < 1000, "{report}");
    assert!(figure(&report, "late", "self_ns") > 200_000_000, "{report}");
}

#[test]
fn a_region_that_turns_recursive_has_no_more_leaves_anywhere() {
    let [exact, sampled] = ["", BUDGET].map(|variables| run("reentry", variables).json("report --tree"));
    assert_eq!(tree(&sampled), tree(&exact));
}

#[test]
fn a_self_time_that_rests_on_sampled_recursive_calls_is_marked() {
    let report = run("calling-back", BUDGET).json("report");
    assert_eq!(["estimated", "self_estimated"].map(|key| &row(&report, "between")[key]), [false, true]);
}

#[test]
fn intervals_and_nodes_that_were_timed_in_full_are_not_estimates() {
    let report = run("elsewhere", BUDGET).json("report --tree");
    let marks = report["tree"].as_array().unwrap().iter().map(|row| (label(row), row["self_estimated"] == true));
    let wanted = [("serve", true), ("lookup", true), ("once", false), ("lookup", false), ("Fetch", false)];
    assert_eq!(Vec::from_iter(marks), wanted.map(|(name, marked)| (name.to_owned(), marked)));
}

#[test]
fn a_signal_handler_may_find_a_leaf_at_any_point() {
    let run = run("signals", BUDGET);
    let report = run.json("report --tree");
    let (tree, process) = (tree(&report), &report["processes"][0]);
    assert!((0..500).all(|name| tree[&vec!["fn rare_work::signals()", &format!("leaf {name}")]] == 5000), "{tree:?}");
    assert_eq!(process["misuses"], 0);
    assert_eq!(json!(figure(&report, "handler", "calls") + process["missed"].as_u64().unwrap()), run.said());
    assert!(tree.keys().filter(|chain| chain.len() == 3).count() > 10, "too few signals came inside a leaf");
}

#[test]
fn a_leaked_leaf_is_a_misuse_and_takes_no_later_calls() {
    let [exact, sampled] = ["", BUDGET].map(|variables| run("leak", variables).json("report --tree"));
    assert_eq!((tree(&sampled), &sampled["processes"][0]["misuses"]), (tree(&exact), &json!(1)));
}

#[test]
fn a_diff_and_the_exports_say_what_is_a_sample() {
    let sampled = run("miss", &format!("{BUDGET} PROBE_MODE=trace"));
    let exact = run("miss", "PROBE_MODE=ring");
    let diff = |flags| sampled.probe(&format!("diff {} probe-runs {flags}", exact.files()[0].display()));
    let marked = |text: &str, name, mark| text.lines().any(|line| line.contains(name) && line.contains(mark));
    for (flags, mark, marks) in [
        ("--metric=total", "~", [true, false, false]),
        ("--metric=self", "~", [true, true, false]),
        ("--metric=calls", "~", [false; 3]),
        ("--markdown", "&#126;", [true, false, false]),
    ] {
        let text = diff(flags);
        assert_eq!(["lookup", "misses", "load"].map(|name| marked(&text, name, mark)), marks, "{text}");
        assert_eq!(text.contains("differ in their budget"), marks[0], "{text}");
    }
    let json: Value = serde_json::from_str(&diff("--json")).unwrap();
    let lookup = json["matched"].as_array().unwrap().iter().find(|pair| pair["path"] == "rare_work::lookup").unwrap();
    assert_eq!([&lookup["old_estimated"], &lookup["new_estimated"]], [false, true]);
    assert_eq!([&json["old"]["budget_percent"], &json["new"]["budget_percent"]], [&json!(null), &json!(0.1)]);

    for (mut run, is_sampled) in [(sampled, true), (exact, false)] {
        for format in ["csv", "folded"] {
            run = run.and(probe(), &format!("export --format {format} -o {format}"), "");
            assert_eq!(run.stderr.contains("PROBE_BUDGET"), is_sampled, "{}", run.stderr);
        }
    }
}
