//! `PROBE_THROTTLE`, and the fit that is made from such a run.

use std::process::Stdio;

use probe_tests::child::{Ended, Started, wait_until};
use probe_tests::{probe, program, report_json};
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_throttled");

fn run(scenario: &str, variables: &str) -> Ended {
    Started::new(program(PROGRAM), scenario, &format!("PROBE_OUT=probe-runs {variables}")).wait()
}

/// The calls of all rows of a path, and whether they are throttled.
fn calls(report: &Value, list: &str, name: &str) -> (u64, bool) {
    let rows = report[list].as_array().unwrap().iter().filter(|row| row["path"].as_str().unwrap().ends_with(name));
    rows.fold((0, true), |(calls, all), row| (calls + row["calls"].as_u64().unwrap(), all && row["throttled"] == true))
}

#[test]
fn only_what_is_short_and_busy_is_switched_off() {
    let others = ["", "PROBE_METRICS=none", "PROBE_MODE=trace", "PROBE_CLOCK=monotonic"];
    for (scenario, more) in others.map(|more| ("one", more)).into_iter().chain([("threads", "")]) {
        let run = run(scenario, &format!("PROBE_THROTTLE=5% {more}")).went_well();
        let report: Value = serde_json::from_str(&run.text("report --tree --json")).unwrap();
        for list in ["regions", "tree"] {
            let kept = ["::long", "::rare", "::round"].map(|name| calls(&report, list, name));
            assert_eq!(kept, [(200, false); 3], "{scenario} {more}: {report:#}");
            for (name, all) in [("::tiny", 800_000), ("named", 400_000)] {
                let (calls, throttled) = calls(&report, list, name);
                assert!(throttled && calls < all / 2, "{scenario} {more}: {calls} calls of {name}");
            }
        }
    }
}

#[test]
fn a_short_run_and_one_without_a_throttle_have_exact_counts() {
    assert_eq!(calls(&run("few", "PROBE_THROTTLE=5%").report(), "regions", "::tiny"), (4000, false));
    assert_eq!(calls(&run("one", "PROBE_THROTTLE=OFF").report(), "regions", "::tiny"), (800_000, false));
    let refused = run("few", "PROBE_THROTTLE=lots");
    assert!(matches!(refused.warnings()[..], [it] if it.contains("as in `5%`, or `off`")), "{:?}", refused.warnings());
}

#[test]
fn throttled_rows_are_marked_wherever_they_show() {
    let at_exit = program(PROGRAM).arg("one").env("PROBE_THROTTLE", "5%").output().unwrap();
    let run = run("one", "PROBE_THROTTLE=5% PROBE_MODE=trace");
    let views = ["report", "report --tree", "list"].map(|view| run.text(view));
    for text in views.iter().chain([&String::from_utf8(at_exit.stderr).unwrap()]) {
        assert!(text.contains("named (throttled)\n") && !text.contains("long (throttled)"), "{text}");
    }
    assert!(views[0].contains("Note: 3 regions were throttled") && !views[0].contains("Advice"), "{}", views[0]);
    for format in ["folded", "csv"] {
        assert!(run.probe(&format!("export --format {format} -o -")).1.contains("throttled regions"));
    }
    let diff = String::from_utf8(run.probe("diff probe-runs probe-runs").0).unwrap();
    assert!(diff.lines().any(|line| line.contains("throttled ") && line.ends_with(" named")), "{diff}");
}

#[test]
fn set_brings_them_back() {
    let directory = tempfile::tempdir().unwrap();
    let mut command = program(PROGRAM);
    command.arg("until-stdin-ends").env("PROBE_OUT", directory.path()).env("PROBE_THROTTLE", "5%");
    let mut child = command.env("PROBE_REPORT", "off").stdin(Stdio::piped()).spawn().unwrap();
    let named = || calls(&report_json(&directory), "regions", "named");
    wait_until(|| !probe_tests::child::run_files(directory.path()).is_empty() && matches!(named(), (1.., true)));
    let set = probe().args(["set", "--throttle", "off"]).arg(directory.path()).output().unwrap();
    assert!(set.stdout.starts_with(b"Set throttle off in "), "{set:?}");
    let before = named().0;
    wait_until(|| named().0 > before + 500_000);
    drop(child.stdin.take());
    assert!(child.wait().unwrap().success() && named().1, "its figures have a gap, so the mark stays");
}

#[test]
fn a_fit_lists_what_a_build_can_remove() {
    for variables in ["PROBE_THROTTLE=5%", ""] {
        let (list, told) = run("one", variables).probe("fit -o -");
        let list = String::from_utf8(list).unwrap();
        assert!(list.contains("\nthrottled::tiny in tests/src/bin/throttled.rs  # "), "{list}");
        assert!(["::long", "::round", "named"].iter().all(|kept| !list.contains(kept)), "{list}");
        assert!(told.contains("the fit builds out "), "{told}");
    }
}
