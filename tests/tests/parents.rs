//! Parents across threads, as the merged tree shows them.

use probe_tests::child::{Ended, Started};
use probe_tests::{probe, program};
use serde_json::Value;

const MS: u64 = 1_000_000;

struct Tree {
    run: Ended,
    report: Value,
}

impl Tree {
    fn with(scenario: &str, variables: &str) -> Self {
        let variables = format!("PROBE_OUT=probe-runs {variables}");
        let run = Started::new(program(env!("CARGO_BIN_EXE_parents")), scenario, &variables).wait().went_well();
        let output = probe().args(["report", "--tree", "--json"]).current_dir(&run.directory).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["misuses"], serde_json::json!([]));
        Self { run, report }
    }

    fn of(scenario: &str) -> Self {
        Self::with(scenario, "")
    }

    /// Each row under its callers' names, with `|` before one that is adopted.
    fn rows(&self) -> Vec<(String, &Value)> {
        let mut rows: Vec<(String, &Value)> = Vec::new();
        for row in self.report["tree"].as_array().unwrap() {
            let callers = row["parent"].as_u64().map_or("", |parent| &rows[parent as usize].0);
            let joint = if row["adopted"] == true { "|" } else { "/" };
            rows.push((format!("{callers}{joint}{}", row["path"].as_str().unwrap().rsplit("::").next().unwrap()), row));
        }
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        rows
    }

    fn calls(&self) -> Vec<String> {
        self.rows().iter().map(|(chain, row)| format!("{chain} {}", row["calls"])).collect()
    }

    fn figure(&self, chain: &str, key: &str) -> u64 {
        self.rows().iter().find(|(own, _)| own == chain).unwrap().1[key].as_u64().unwrap()
    }

    fn of_region(&self, name: &str, key: &str) -> u64 {
        let mut rows = self.report["regions"].as_array().unwrap().iter();
        rows.find(|row| row["path"] == format!("parents::{name}")).unwrap()[key].as_u64().unwrap()
    }
}

#[test]
fn adopted_calls_are_children_that_take_nothing_from_their_parent() {
    for variables in ["", "PROBE_MODE=trace", "PROBE_BUDGET=2%", "PROBE_CLOCK=monotonic"] {
        let tree = Tree::with("threads", variables);
        assert_eq!(tree.calls(), ["/solve 1", "/solve|work 3", "/solve|work/leaf 3"]);
        assert_eq!(tree.figure("/solve", "self_ns"), tree.figure("/solve", "total_ns"));
        assert!(tree.figure("/solve|work", "total_ns") >= 90 * MS);
        let text = tree.run.text("report --tree");
        assert!(text.contains("└ work (beside)\n") && !text.contains("Advice") && !text.contains('~'), "{text}");
    }
}

#[test]
fn a_stolen_job_has_its_own_parent_and_its_time_counts_once() {
    let tree = Tree::of("stolen");
    let expected = [
        "/other_owner 1",
        "/other_owner|job 1",
        "/other_owner|job/leaf 1",
        "/owner 1",
        "/owner|job 1",
        "/owner|job/leaf 1",
    ];
    assert_eq!(tree.calls(), expected);
    let (thief, stolen) = (tree.figure("/owner|job", "total_ns"), tree.figure("/other_owner|job", "total_ns"));
    assert!((60 * MS..thief).contains(&stolen) && tree.figure("/owner|job", "self_ns") <= thief - stolen + 10);
    assert_eq!(tree.of_region("job", "total_ns"), thief);
    assert!(tree.figure("/other_owner|job", "cpu_ns") < 10 * MS);
}

#[test]
fn recursion_through_parents_does_not_grow_the_tree() {
    let tree = Tree::of("divide");
    assert_eq!(tree.calls(), ["/divide 1", "/divide|divide 62"]);
    // Each thread is inside one outermost call all its life, and each node's time is rounded.
    assert!(tree.of_region("divide", "self_ns").abs_diff(tree.of_region("divide", "total_ns")) < 1000);
    assert_eq!(Tree::of("relay").calls(), ["/relay 1", "/relay|relay 999"]);
}

#[test]
fn a_task_has_its_parent_during_each_poll_and_its_dropping_alone() {
    let expected = [
        "/executor 1",
        "/executor/work 2",
        "/executor/work/leaf 2",
        "/owner 1",
        "/owner|serve 1",
        "/owner|serve/leaf 3",
    ];
    assert_eq!(Tree::of("task").calls(), expected);
}

#[test]
fn a_parent_from_an_ended_thread_a_reset_or_a_fork_and_a_leaked_guard_are_harmless() {
    let expected = ["/job 2", "/job/leaf 2", "/leaks 1", "/owner 0", "/owner|leaf 1", "/work 1", "/work/leaf 1"];
    assert_eq!(Tree::of("stale").calls(), expected);
    assert_eq!(Tree::of("fork").calls(), ["/owner 1", "/work 1", "/work/leaf 1"]);
}

#[test]
fn an_adoption_that_is_still_open_has_taken_its_time_off_the_call_that_it_interrupts() {
    let tree = Tree::of("hang");
    let (all, own) = (tree.figure("/thief", "total_ns"), tree.figure("/thief", "self_ns"));
    assert!(own + tree.figure("/owner|work", "total_ns") + tree.figure("/owner|stuck", "total_ns") <= all + 10);
    assert_eq!(["/owner", "/owner|stuck"].map(|chain| tree.figure(chain, "open_calls")), [0, 1]);
}
