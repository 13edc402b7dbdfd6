//! `probe run`, `report` and `list` on real programs: finding runs, JSON, statuses, signals and bad input.

#[cfg(target_os = "linux")]
mod signals;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use probe_tests::descriptors::closed_pipe;
use probe_tests::scenario::number;
use probe_tests::{probe, program, report_json};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const WORKLOAD: &str = env!("CARGO_BIN_EXE_workload");

struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

fn finish(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

/// `probe` with these arguments, in a directory.
fn probe_in(directory: &TempDir, arguments: &[&str]) -> Command {
    let mut command = probe();
    command.current_dir(directory).args(arguments);
    command
}

fn json_in(directory: &TempDir, arguments: &[&str]) -> Value {
    let ran = finish(probe_in(directory, arguments).arg("--json"));
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

/// A directory in which `probe run` has run the workload.
fn recorded(flags: &[&str]) -> TempDir {
    let directory = tempdir().unwrap();
    let ran = finish(probe_in(&directory, &["run"]).args(flags).args(["--", WORKLOAD]));
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    directory
}

fn run_files(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory.join("probe-runs")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// One key of each row with this path.
fn values(list: &Value, path: &str, key: &str) -> Value {
    rows(list).filter(|row| row["path"] == path).map(|row| row[key].clone()).collect()
}

/// Starts a command that runs `workload wait`, and returns once that waits.
fn waiting(command: &mut Command) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "waiting\n");
    child
}

#[test]
fn run_reports_once_for_all_processes_wherever_they_work() {
    let directory = tempdir().unwrap();
    let script = r#""$0" && cd / && "$0" && echo done"#;
    let ran = finish(&mut probe_in(&directory, &["run", "--out", "my runs", "sh", "-c", script, WORKLOAD]));
    assert_eq!((ran.status, &*ran.stdout), (Some(0), "done\n"));
    assert_eq!(ran.stderr.matches("CPU %").count(), 1, "{}", ran.stderr);
    assert!(ran.stderr.contains("workload: 2 processes, 6 threads"), "{}", ran.stderr);
    let report = report_json(directory.path().join("my runs"));
    let name = report["processes"][0]["run"].as_str().unwrap();
    assert!(ran.stderr.contains(&format!("probe report 'my runs' --run {name} --tree")), "{}", ran.stderr);
    assert_eq!(values(&report["regions"], "workload::step", "calls"), json!([10]));
}

#[test]
fn run_trims_its_directory_as_the_recorder_does_and_offers_commands_on_one_line() {
    let directory = tempdir().unwrap();
    let mut command = probe_in(&directory, &["run", "--trace", "--out", " runs ", "--", WORKLOAD]);
    let ran = finish(command.env("COLUMNS", "40").env("PROBE_RUN", "first"));
    assert!(ran.stderr.contains(" probe export runs --run first --format perfetto -o run.pftrace\n"), "{}", ran.stderr);
}

#[test]
fn flags_come_before_inherited_variables_and_those_before_defaults() {
    let directory = tempdir().unwrap();
    let here = directory.path().canonicalize().unwrap();
    let seen = |flags: &[&str], variables: &[(&str, &str)]| {
        let script = r#"echo "$PROBE_LEVEL|$PROBE_MODE|$PROBE_FILTER|$PROBE_REPORT|$PROBE_OUT""#;
        let mut command = probe_in(&directory, &["run"]);
        let ran = finish(command.args(flags).args(["--", "sh", "-c", script]).envs(variables.iter().copied()));
        ran.stdout.trim_end().replace(here.to_str().unwrap(), "HERE")
    };
    assert_eq!(seen(&[], &[("PROBE_LEVEL", " "), ("PROBE_OUT", "")]), "all|||off|HERE/probe-runs");
    assert_eq!(seen(&[], &[("PROBE_LEVEL", "1"), ("PROBE_OUT", " a "), ("PROBE_MODE", "ring")]), "1|ring||off|HERE/a");
    assert_eq!(seen(&[], &[("SCOREPLVL", "1"), ("PROBE_REPORT", "tree")]), "|||off|HERE/probe-runs");
    let flags = ["--level", " ALL", "--trace", "--filter", "-*::len", "--out", "b"];
    assert_eq!(seen(&flags, &[("PROBE_LEVEL", "1"), ("PROBE_OUT", "a")]), "all|trace|-*::len|off|HERE/b");
    assert_eq!(seen(&["--level", "-1"], &[]), "-1|||off|HERE/probe-runs");
}

#[test]
fn run_honours_the_report_that_was_asked_of_the_program() {
    let directory = tempdir().unwrap();
    let stderr = |report| finish(probe_in(&directory, &["run", WORKLOAD]).env("PROBE_REPORT", report)).stderr;
    assert_eq!(stderr("off"), "");
    assert!(stderr(" Tree").contains("└ solve"));
    let bad = stderr("graph");
    assert!(bad.starts_with("probe: ignoring PROBE_REPORT=`graph`") && bad.contains("CPU %"), "{bad}");
}

#[test]
fn run_passes_on_the_status_and_says_when_there_is_no_run_file() {
    let directory = tempdir().unwrap();
    let ran = finish(&mut probe_in(&directory, &["run", WORKLOAD, "exit", "7"]));
    assert_eq!(ran.status, Some(7));
    assert!(ran.stderr.contains("main (open)"), "{}", ran.stderr);

    let ran = finish(&mut probe_in(&directory, &["run", "sh", "-c", "kill -KILL $$"]));
    assert_eq!(ran.status, Some(128 + 9));
    assert!(ran.stderr.contains("SIGKILL") && ran.stderr.contains("wrote no run file"), "{}", ran.stderr);
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let directory = tempdir().unwrap();
    let script = r#"trap '' HUP; exec "$0" run sh -c 'kill -HUP $$; echo alive'"#;
    let ran = finish(program("sh").current_dir(&directory).args(["-c", script]).arg(probe().get_program()));
    assert_eq!((ran.status, &*ran.stdout), (Some(0), "alive\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_is_running_until_it_is_killed() {
    let directory = tempdir().unwrap();
    let mut child = waiting(program(WORKLOAD).arg("wait").env("PROBE_OUT", directory.path()));
    let running = report_json(&directory);
    child.kill().unwrap();
    child.wait().unwrap();
    for (report, state) in [(running, "running"), (report_json(&directory), "killed")] {
        let process = &report["processes"][0];
        assert_eq!((&process["state"], &process["state_inferred"]), (&json!(state), &json!(false)));
        let open: Vec<_> = rows(&process["threads"][0]["open"]).map(|open| &open["name"]).collect();
        assert_eq!(open, ["fn workload::main()", "fn workload::wait()"]);
        assert_eq!(values(&report["regions"], "workload::step", "calls"), json!([5]));
    }
}

#[test]
fn a_directory_stands_for_its_newest_run_and_a_name_picks_another() {
    let directory = tempdir().unwrap();
    for (name, rank) in [("older", "1"), ("older", "0"), ("newer", "0")] {
        let variables = [("PROBE_RUN", name), ("PMI_RANK", rank), ("PMI_SIZE", "2")];
        assert_eq!(finish(probe_in(&directory, &["run", WORKLOAD]).envs(variables)).status, Some(0));
    }
    let members = |arguments: &[&str]| -> Value {
        rows(&json_in(&directory, arguments)["processes"]).map(|it| json!([it["run"], it["rank"]])).collect()
    };
    assert_eq!(members(&["report"]), json!([["newer", 0]]));
    assert_eq!(members(&["report", "--run", "older"]), json!([["older", 0], ["older", 1]]));
    let ran = finish(&mut probe_in(&directory, &["report", "--run", "oldest"]));
    assert_eq!(ran.status, Some(2));
    assert_eq!(ran.stderr, "probe: probe-runs: no run is named `oldest`; it has `newer`, `older`\n");
}

#[test]
fn each_probe_run_is_a_run_of_its_own() {
    let directory = recorded(&[]);
    finish(&mut probe_in(&directory, &["run", WORKLOAD, "exit", "0"]));
    let report = json_in(&directory, &["report"]);
    let commands: Vec<_> = rows(&report["processes"]).map(|process| &process["command"]).collect();
    assert_eq!(commands, [&json!([WORKLOAD, "exit", "0"])]);
}

#[test]
fn bad_input_gets_its_cause_and_status_two() {
    let directory = tempdir().unwrap();
    fs::create_dir(directory.path().join("bare")).unwrap();
    fs::write(directory.path().join("empty.probe"), "").unwrap();
    fs::write(directory.path().join("notes.probe"), "these are notes, and no profile").unwrap();
    assert!(program("mkfifo").arg(directory.path().join("pipe")).status().unwrap().success());
    let cases: [(&[&str], &str); 14] = [
        (&["report"], "probe: probe-runs: no such file or directory; record a run with `probe run"),
        (&["list", "a\x1b[2J\n"], r"probe: a\u{1b}[2J\n: no such file"),
        (&["report", "bare"], "probe: bare: the directory has no run files"),
        (&["report", "empty.probe"], "probe: empty.probe: the file is empty"),
        (&["list", "notes.probe"], "probe: notes.probe: not a probe run file"),
        (&["report", "pipe"], "probe: pipe: not a regular file"),
        (&["report", "."], "probe: none of the 2 run files can be read"),
        (&["report", "--sort", "size"], "possible values: cpu, waiting, self"),
        (&["run", "--level", "high", "true"], "expected a whole number, `all` or `off`"),
        (&["run", "--out", "notes.probe", "true"], "probe: cannot make the directory notes.probe"),
        (&["run", "--filter", "a::*, -", "true"], "a `-` with no glob after it"),
        (&["report", "--filter", "-"], "a `-` with no glob after it"),
        (&["export", "--format", "csv", "-o", "-", "--filter", "-"], "a `-` with no glob after it"),
        (&["run", "./absent"], "probe: cannot run `./absent`: No such file"),
    ];
    for (arguments, cause) in cases {
        let ran = finish(&mut probe_in(&directory, arguments));
        assert_eq!((ran.status, &*ran.stdout), (Some(2), ""), "{arguments:?}");
        assert!(ran.stderr.contains(cause), "{arguments:?}: {}", ran.stderr);
    }
}

#[test]
fn damaged_files_among_whole_ones_are_named_once_and_the_rest_is_reported() {
    let directory = tempdir().unwrap();
    // Two files of one process would be merged, so the damaged ones come from a second.
    finish(&mut probe_in(&directory, &["run", "sh", "-c", "\"$0\"; \"$0\"", WORKLOAD]));
    let second = &run_files(directory.path())[1];
    let bytes = fs::read(second).unwrap();
    fs::remove_file(second).unwrap();
    let header = probe_format::layout::header::WORDS * 8;
    for (name, length) in [("empty", 0), ("nameless", header), ("cut", bytes.len() - 8)] {
        fs::write(directory.path().join(format!("probe-runs/{name}.probe")), &bytes[..length]).unwrap();
    }
    let ran = finish(&mut probe_in(&directory, &["report"]));
    assert_eq!(ran.status, Some(0));
    assert!(ran.stdout.starts_with("workload: 2 processes"), "{}", ran.stdout);
    for name in ["empty.probe", "nameless.probe", "cut.probe"] {
        assert_eq!(ran.stderr.matches(name).count(), 1, "{}", ran.stderr);
    }
}

#[test]
fn many_files_need_few_descriptors() {
    let directory = tempdir().unwrap();
    known_run(&directory);
    for copy in 0..99 {
        fs::copy(directory.path().join("a.probe"), directory.path().join(format!("{copy}.probe"))).unwrap();
    }
    let script = r#"ulimit -n 16 && exec "$0" report ."#;
    let ran = finish(program("sh").current_dir(&directory).args(["-c", script]).arg(probe().get_program()));
    assert!(ran.stdout.starts_with("app: 100 processes"), "{}{}", ran.stdout, ran.stderr);
    assert_eq!(ran.stderr.matches("copies of one recording").count(), 1, "{}", ran.stderr);
}

#[test]
fn a_closed_stdout_is_quiet() {
    let directory = recorded(&[]);
    for arguments in [&["report"][..], &["report", "--json"], &["list"]] {
        let ran = finish(probe_in(&directory, arguments).stdout(closed_pipe()));
        assert_eq!((ran.status, &*ran.stderr), (Some(0), ""));
    }
}

#[test]
fn json_is_split_sorted_and_filtered_as_asked() {
    let directory = recorded(&[]);
    let by_thread = &json_in(&directory, &["report", "--by", "thread"])["regions"];
    assert_eq!(values(by_thread, "workload::step", "thread"), json!(["main", "worker", "worker"]));
    assert_eq!(values(by_thread, "workload::step", "calls"), json!([3, 1, 1]));

    let sorted = json_in(&directory, &["report", "--sort", "CALLS", "--filter", "-*::fmt"]);
    assert_eq!(rows(&sorted["regions"]).map(|row| &row["calls"]).collect::<Vec<_>>(), [50, 5, 5, 1, 1]);
    assert_eq!(sorted.get("tree"), None);

    let tree = &json_in(&directory, &["report", "--tree", "--by", "thread"])["tree"];
    assert_eq!(values(tree, "workload::step", "depth"), json!([2, 0, 0]));
    for node in rows(tree).filter(|node| node["path"] == "workload::Grid::at") {
        let parent = &tree[node["parent"].as_u64().unwrap() as usize];
        assert_eq!((&parent["path"], number(parent, "tid")), (&json!("workload::step"), number(node, "tid")));
    }

    let ran = finish(&mut probe_in(&directory, &["report", "--filter", "step"]));
    assert_eq!((ran.status, &*ran.stdout), (Some(0), ""));
    assert!(ran.stderr.starts_with("probe: nothing matches the filter `step`"), "{}", ran.stderr);
}

fn known_run(directory: &TempDir) {
    assert!(program(env!("CARGO_BIN_EXE_known_run")).arg(directory.path().join("a.probe")).status().unwrap().success());
}

#[track_caller]
fn assert_has(row: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(row.get(key), Some(value), "{key} in {row}");
    }
}

#[test]
fn json_has_every_kind_of_row() {
    let directory = tempdir().unwrap();
    known_run(&directory);
    let report = report_json(&directory);
    let Value::Array(counters) = &report["counters"] else { panic!("{report}") };
    let ms = 1_000_000;
    assert_eq!(report["schema"], 1);
    assert_has(
        &report["processes"][0],
        json!({"program": "app", "host": "elsewhere", "pid": 70, "rank": null, "state": "exited", "command": ["./app"],
            "started": "2023-11-14T22:13:20.000000Z", "metadata": {"grid": "64x64\n"}, "wall_ns": 2000 * ms,
            "lost_events": 0, "misuses": 0}),
    );
    assert_has(
        &report["regions"][0],
        json!({"name": "fn app::step(dt: f64)", "path": "app::step", "level": 0, "category": "user", "file": "app.rs",
            "line": 2, "calls": 1000, "timed_calls": 1000, "total_ns": 1500 * ms, "self_ns": 1500 * ms,
            "min_ns": 1_500_000, "p50_ns": 1_500_000, "p99_ns": 1_500_000, "max_ns": 1_500_000,
            "allocs": 2000, "alloc_bytes": 4_096_000}),
    );
    assert_eq!(report["regions"][0].get("polls"), None);
    assert_has(&report["regions"][2], json!({"path": "app::fetch", "wait_ns": 800 * ms, "polls": 12, "cancelled": 1}));
    for key in ["latency_p50_ns", "latency_p99_ns"] {
        assert!(report["regions"][2][key].as_u64().unwrap().abs_diff(300 * ms) < 15 * ms);
    }
    assert_has(&report["events"][0], json!({"outcome": null, "count": 5, "sums": {"heat": 2.5, "error": null}}));
    assert_has(
        &report["events"][2],
        json!({"name": "steal", "outcome": "success", "total_ns": 80 * ms, "max_ns": 9 * ms, "sums": {"tasks": 5000}}),
    );
    assert_has(&report["phases"][1], json!({"name": "Sched::Fork", "count": 5, "total_ns": 500 * ms}));
    assert_has(&counters[0], json!({"name": "DEPTH", "kind": "gauge", "value": -2, "peak": 17}));
    assert_has(&counters[1], json!({"name": "MATCHING", "kind": "timer", "value": 8000, "max_ns": 5000}));
    assert_has(&counters[2], json!({"name": "SENT", "kind": "sum", "value": 16_384}));
    assert_has(&counters[3], json!({"kind": "histogram", "value": 3, "buckets": [{"low": 8, "high": 8, "count": 3}]}));
}

#[test]
fn list_tells_the_unreached_from_those_that_were_off() {
    let directory = recorded(&["--level", "1", "--filter", "-*::fmt"]);
    let listed = finish(&mut probe_in(&directory, &["list", "--filter", "*::step,*::wait,*::fmt"])).stdout;
    let mut lines = listed.lines();
    assert_eq!(lines.next(), Some("workload: 4 probes, 1 recorded, 2 reached but off, 1 never reached"));
    let without_place = |line: &str| {
        line.split_whitespace().filter(|word| !word.contains("workload.rs:")).collect::<Vec<_>>().join(" ")
    };
    let expected = [
        "count level kind category place path",
        "off 1 region user workload::Span::fmt (<Span as Debug>::fmt)",
        "off 1 region user workload::Span::fmt (<Span as Display>::fmt)",
        "5 1 region task workload::step",
        "never 0 region user workload::wait",
    ];
    assert_eq!(lines.skip(1).map(without_place).collect::<Vec<_>>(), expected);
    assert!(finish(&mut probe_in(&directory, &["list", "--full"])).stdout.contains("fn workload::step(cells: usize)"));

    let probes = &json_in(&directory, &["list"])["probes"];
    let state = |path| ["reached", "recorded", "count"].map(|key| values(probes, path, key)[0].clone());
    assert_eq!(state("workload::step"), [json!(true), json!(true), json!(5)]);
    assert_eq!(state("workload::Grid::at"), [json!(true), json!(false), json!(0)]);
    assert_eq!(state("workload::wait"), [json!(false), json!(false), json!(0)]);
}
