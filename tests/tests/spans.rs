//! `probe-tracing`.

use probe_tests::program;
use probe_tests::scenario::{Run, STATS, TRACE, counts, expected, figure, label, row};

fn run(order: &str, variables: &str) -> Run {
    Run::of(program(env!("CARGO_BIN_EXE_spans")), order, variables)
}

#[test]
fn spans_are_regions_in_one_tree_with_their_levels_and_places() {
    let run = run("first", TRACE);
    let report = run.json("report --tree");
    let all = [("outer", 1), ("plain", 3), ("detail", 3), ("marked", 5), ("later", 1), ("shared", 1)];
    assert_eq!((counts(&report), &report["misuses"]), (expected(all), &serde_json::json!([])));
    assert_eq!(["shared", "plain", "detail"].map(|span| figure(&report, span, "level")), [1, 2, 3]);
    let plain = row(&report, "plain");
    assert!(plain["path"] == "spans::plain" && plain["category"] == "tracing", "{plain}");
    let source = include_str!("../src/bin/spans.rs").lines().nth(figure(&report, "plain", "line") as usize);
    assert!(plain["file"].as_str().unwrap().ends_with("bin/spans.rs") && source == Some("fn plain() {"), "{plain}");
    let tree = report["tree"].as_array().unwrap();
    let first_marked = tree.iter().find(|node| label(node) == "marked");
    let chain = std::iter::successors(first_marked, |node| Some(&tree[node["parent"].as_u64()? as usize]));
    assert_eq!(Vec::from_iter(chain.map(label)), ["marked", "detail", "plain", "outer"]);

    assert!(
        plain.get("wait_ns").is_none() && report["advice"].to_string().matches("executor").count() == 0,
        "{report}"
    );
    assert!(figure(&report, "later", "wait_ns") >= 19_000_000 && figure(&report, "shared", "polls") == 4, "{report}");
    assert_eq!(run.json("stacks")["tasks"], serde_json::json!([]));
    for (span, calls, least_ns) in [("later", 1, 19_000_000), ("plain", 3, 14_000_000)] {
        let slowest = run.json(&format!("slowest --filter *::{span}"));
        assert!(slowest["count"] == calls && slowest["slow_ns"].as_u64() >= Some(least_ns), "{slowest}");
    }
}

#[test]
fn other_layers_see_the_same_whatever_is_recorded() {
    for order in ["first", "last"] {
        for variables in ["", STATS, "PROBE_LEVEL=1"] {
            assert_eq!(run(order, variables).stdout.trim(), "[6, 3]", "{order} {variables}");
        }
    }
    let coarse = run("last", "PROBE_LEVEL=1 PROBE_OUT=probe-runs").json("report");
    assert_eq!(counts(&coarse), expected([("outer", 1), ("marked", 5), ("shared", 1)]));
}
