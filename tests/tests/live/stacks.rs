//! `probe stacks`.

use std::path::Path;

use probe_tests::{probe, report_json};
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{Live, outcome};

fn stacks(directory: &Path, flags: &[&str]) -> String {
    let (status, text, warnings) = outcome(probe().arg("stacks").arg(directory).args(flags));
    assert_eq!((status, &*warnings), (0, ""));
    text
}

/// The lines after the heading, without what differs from run to run.
fn steady(text: &str) -> Vec<&str> {
    fn without_times(line: &str) -> &str {
        if line.starts_with(' ') { line.split_once("s  ").map_or(line, |(_, rest)| rest).trim() } else { line }
    }
    let lines = text.lines().skip(3).filter(|line| !line.is_empty()).map(without_times);
    lines.flat_map(|line| line.split(" (tid").next()).collect()
}

#[test]
fn the_rank_that_differs_in_a_deadlock_comes_first() {
    let directory = tempdir().unwrap();
    let start = |rank| Live::start("deadlock", directory.path(), &[("PMI_RANK", rank), ("PMI_SIZE", "7")]);
    let mut ranks = ["4", "3", "2", "1", "0"].map(start);
    let expected = [
        "1 thread of rank 3, running: main",
        "main",
        "exchange",
        "receive  ← differs here",
        "4 threads of ranks 0-2,4, running: main",
        "main",
        "exchange",
        "barrier",
        "10 threads of ranks 0-4, running: worker",
        "wait_for_work",
        "Outside any region: 5 threads of ranks 0-4, running: logger",
        "Ended: 5 threads of ranks 0-4: loader",
        "No file of ranks 5-6",
    ];
    assert_eq!(steady(&stacks(directory.path(), &[])), expected);
    assert!(stacks(directory.path(), &["--full"]).contains("  fn live::barrier()\n"));
    let narrow = outcome(probe().arg("stacks").arg(directory.path()).env("COLUMNS", "40")).1;
    assert!(narrow.contains("differs") && narrow.lines().all(|line| line.chars().count() <= 40), "{narrow}");

    ranks[4].kill();
    let after_kill = stacks(directory.path(), &[]);
    assert!(after_kill.lines().nth(1).unwrap().starts_with("Rank 0 ended first"), "{after_kill}");
    assert_eq!(steady(&after_kill)[1..5], ["1 thread of rank 0, killed: main", "main", "exchange", "barrier"]);

    ranks.iter_mut().for_each(Live::kill);
    let json: Value = serde_json::from_str(&stacks(directory.path(), &["--json"])).unwrap();
    let groups = json["stacks"].as_array().unwrap();
    let brief: Vec<_> =
        groups.iter().map(|it| json!([it["place"], it["count"], it["ranks"], it["departs_at"]])).collect();
    assert_eq!(brief[..2], [json!(["inside", 1, "3", 2]), json!(["inside", 4, "0-2,4", null])]);
    assert_eq!(brief[3..], [json!(["outside", 5, "0-4", null]), json!(["ended", 5, "0-4", null])]);
    let report = report_json(&directory);
    let times =
        [0, 1, 2, 4].map(|rank| report["processes"][rank]["threads"][0]["open"][2]["open_ns"].as_u64().unwrap());
    let barrier = &groups[1]["open"][2];
    assert_eq!(
        json!([barrier["min_open_ns"], barrier["max_open_ns"]]),
        json!([times.iter().min(), times.iter().max()])
    );
}

#[test]
fn a_hundred_thousand_frames_fit_a_screen() {
    let directory = tempdir().unwrap();
    let _live = Live::start("deep", directory.path(), &[]);
    let text = stacks(directory.path(), &[]);
    assert!(text.lines().count() < 40, "{text}");
    assert!(text.contains("┌ ping x50,000\n") && text.contains("└ pong (innermost: "), "{text}");
    assert!(text.contains("… 99,976 more calls of left, right\n"), "{text}");
}

#[test]
fn a_finished_run_has_only_ended_threads() {
    let directory = tempdir().unwrap();
    Live::start("serve", directory.path(), &[]).finish();
    let text = stacks(directory.path(), &[]);
    assert!(text.contains("No thread has an open call.\nEnded: 1 thread: main"), "{text}");
}
