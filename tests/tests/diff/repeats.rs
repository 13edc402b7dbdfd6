//! `probe run --repeat`.

use probe_tests::program;

use super::*;

/// The calls of `solve` in a report or in one of its repeats.
fn solves(figures: &Value) -> &Value {
    &figures["regions"].as_array().unwrap().iter().find(|row| row["path"] == "arithmetic::solve").unwrap()["calls"]
}

#[test]
fn repeats_form_one_run_that_keeps_the_figures_of_each() {
    let folder = Folder::new();
    let script = r#"for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 "$0" 2 100; done"#;
    let ran = folder.probe(&["run", "--repeat", "3", "--", "sh", "-c", script, ARITHMETIC]);
    assert_eq!((ran.status, ran.err.matches("the sum of 3 repeats, 2 ranks").count()), (0, 1), "{}", ran.err);
    let report = folder.probe(&["report", "--json", "--filter", "*::solve"]).json();
    assert_eq!(solves(&report), 12);
    assert_eq!(report["ranks"]["repeated"], "");
    let repeats = report["repeats"].as_array().unwrap();
    let found = repeats.iter().map(|it| json!([it["repeat"], solves(it), it["regions"].as_array().unwrap().len()]));
    assert_eq!(Value::from_iter(found), json!([[1, 4, 1], [2, 4, 1], [3, 4, 1]]));
    for count in ["0", "-1", "2.5"] {
        folder.probe(&["run", "--repeat", count, "--", "true"]).assert_refused("expected a whole number above 0");
    }
}

#[test]
fn named_runs_can_take_turns_in_one_directory() {
    let folder = Folder::new();
    for (name, rounds) in [("before", "2"), ("after", "3")].repeat(2) {
        let output =
            folder.command(&["run", "--repeat=1", "--", ARITHMETIC, rounds, "100"]).env("PROBE_RUN", name).output();
        assert!(output.unwrap().status.success());
    }
    let diff =
        folder.probe(&["diff", "probe-runs", "probe-runs", "--old-run=before", "--metric=calls", "--fail-above=5"]);
    assert_eq!(diff.status, 1, "{}", diff.err);
    assert!(
        diff.out.contains("repeats: 2\nrounds: 2 → 3\n") && diff.out.contains("4 more, 1 unchanged"),
        "{}",
        diff.out
    );
    assert!(folder.probe(&["diff", "probe-runs", "probe-runs"]).err.contains("both sides are the same run"));
}

#[test]
fn the_first_failure_ends_the_repeats_and_gives_the_status() {
    let script = r#""$0" 1 100; test -e once && exit 7; touch once"#;
    let ran = Folder::new().probe(&["run", "--repeat=5", "--", "sh", "-c", script, ARITHMETIC]);
    assert_eq!(ran.status, 7);
    assert!(ran.err.contains("stopping at repeat 2 of 5") && ran.err.contains("the sum of 2 repeats"), "{}", ran.err);
}

#[test]
fn a_signal_reaches_a_later_repeat_and_ends_them_even_if_the_command_survives_it() {
    let script = r#""$0" 1 100; test -e once || exec touch once
        trap 'exit 0' TERM; kill -TERM $PPID; for _ in $(seq 200); do sleep 0.05; done; exit 9"#;
    let ran = Folder::new().probe(&["run", "--repeat=5", "--", "sh", "-c", script, ARITHMETIC]);
    assert!(ran.status == 128 + 15 && ran.err.contains("the sum of 2 repeats"), "{}: {}", ran.status, ran.err);
}

#[test]
fn under_nohup_a_hangup_does_not_end_them() {
    let folder = Folder::new();
    let arguments = ["run", "--repeat=3", "--", "sh", "-c", r#"kill -HUP $PPID; "$0" 1 100"#, ARITHMETIC];
    let output = program("nohup").arg(probe().get_program()).args(arguments).current_dir(&folder.0).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(solves(&folder.probe(&["report", "--json"]).json()), 3);
}
