//! The environment variables: what each selects, and what a bad one costs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use probe_tests::{probe, program, report_json};
use tempfile::tempdir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_regions");
const ALL: &str = "coarse medium fine finest";

/// The program's stderr.
fn run_in<V: AsRef<OsStr>>(directory: &Path, variables: &[(&str, V)]) -> String {
    let variables = variables.iter().map(|(name, value)| (name, value.as_ref()));
    let output = program(PROGRAM).current_dir(directory).envs(variables).output().unwrap();
    assert!(output.status.success() && output.stdout == b"done\n");
    String::from_utf8(output.stderr).unwrap()
}

fn rows(stderr: &str) -> String {
    let has_row = |name: &&str| stderr.lines().any(|line| line.split_whitespace().last() == Some(name));
    ALL.split(' ').filter(has_row).collect::<Vec<_>>().join(" ")
}

fn recorded(variables: &[(&str, &str)]) -> String {
    let stderr = run_in(tempdir().unwrap().path(), variables);
    assert!(!stderr.contains("ignoring"), "{stderr}");
    rows(&stderr)
}

fn entries(directory: &Path) -> usize {
    directory.read_dir().unwrap().count()
}

#[test]
fn with_nothing_set_there_is_no_file_thread_or_output() {
    let footprint = |variables: &[(&str, &str)]| {
        let directory = tempdir().unwrap();
        let mut command = program(PROGRAM);
        let output = command.arg("footprint").current_dir(&directory).envs(variables.iter().copied()).output().unwrap();
        (String::from_utf8(output.stdout).unwrap(), !output.stderr.is_empty(), entries(directory.path()))
    };
    let quiet = "done\n1 threads, 0 new descriptors\n".to_owned();
    assert_eq!(footprint(&[]), (quiet.clone(), false, 0));
    assert_eq!(
        footprint(&[("PROBE_LEVEL", " "), ("PROBE_MODE", ""), ("PROBE_REPORT", "off")]),
        (quiet.clone(), false, 0)
    );
    assert_eq!(footprint(&[("PROBE_LEVEL", "-1"), ("PROBE_MODE", "trace")]), (quiet.clone(), false, 0));
    assert_eq!(footprint(&[("PROBE_LEVEL", "1")]), (quiet, true, 0));
    assert_eq!(footprint(&[("PROBE_MODE", "trace")]), ("done\n2 threads, 3 new descriptors\n".to_owned(), true, 1));
}

#[test]
fn the_level_is_read_as_people_type_it() {
    for (level, expected) in [
        ("0", "coarse"),
        (" 2 ", "coarse medium fine"),
        ("+1\r\n", "coarse medium"),
        ("254", "coarse medium fine"),
        ("ALL", ALL),
        ("1000", ALL),
        ("Off", ""),
        ("-3", ""),
    ] {
        assert_eq!(recorded(&[("PROBE_LEVEL", level)]), expected, "PROBE_LEVEL={level:?}");
        assert_eq!(recorded(&[("SCOREPLVL", level)]), expected, "SCOREPLVL={level:?}");
    }
    assert_eq!(recorded(&[("PROBE_LEVEL", "0"), ("SCOREPLVL", "-1")]), "coarse");
    assert_eq!(recorded(&[("PROBE_LEVEL", ""), ("SCOREPLVL", "1")]), "coarse medium");
}

#[test]
fn filters_and_categories_select_and_imply_every_level() {
    for (name, value, expected) in [
        ("PROBE_FILTER", "regions::*, -*::fine*,", "coarse medium"),
        ("PROBE_FILTER", "-*::fine*,*::finest", "coarse medium finest"),
        ("PROBE_FILTER", "*::medium", "medium"),
        ("PROBE_CATEGORIES", "task, Internal,", "medium fine"),
        ("PROBE_CATEGORIES", "-internal", "coarse medium finest"),
        ("PROBE_CATEGORIES", "All", ALL),
        ("PROBE_CATEGORIES", "all,-internal", "coarse medium finest"),
        ("PROBE_MODE", " Stats", ALL),
        ("PROBE_REPORT", "TREE", ALL),
        ("PROBE_OUT", "runs", ALL),
        ("PROBE_CLOCK", "monotonic", ""),
        ("PROBE_RUN", "named", ""),
    ] {
        assert_eq!(recorded(&[(name, value)]), expected, "{name}={value}");
    }
    assert_eq!(recorded(&[("PROBE_CATEGORIES", "-task"), ("PROBE_LEVEL", "2"), ("PROBE_FILTER", "-*coarse")]), "fine");
}

#[test]
fn a_bad_value_gets_one_line_and_counts_as_unset() {
    for (name, value, accepted) in [
        ("PROBE_LEVEL", &b"2.5"[..], "`all`"),
        ("PROBE_LEVEL", b"two\nlines\x1b[2J", "`all`"),
        ("PROBE_MODE", b"tracing", "`trace`"),
        ("PROBE_REPORT", b"\xff", "`tree`"),
        ("PROBE_CLOCK", b"tsc", "`monotonic`"),
        ("PROBE_FILTER", b"-", "globs"),
        ("PROBE_CATEGORIES", b",", "`user,task`"),
        ("PROBE_TRACE_LIMIT", b"lots", "`64M`"),
        ("PROBE_CHECKPOINT", b"0", "`10s`"),
    ] {
        let directory = tempdir().unwrap();
        let bad = (name, OsStr::from_bytes(value));
        let line = run_in(directory.path(), &[bad]);
        let shown = format!("{name}={:?}", String::from_utf8_lossy(value));
        assert!(line.lines().count() == 1 && line.contains(&shown) && line.contains(accepted), "{line}");
        let with_level = run_in(directory.path(), &[bad, ("SCOREPLVL", OsStr::new("1"))]);
        assert_eq!((with_level.starts_with(&line), rows(&with_level).as_str()), (true, "coarse medium"));
        assert_eq!(entries(directory.path()), 0);
    }
}

/// What the program prints alone, as the second rank of a job, and when `probe run` starts it twice.
fn warnings(directory: &Path, name: &str, value: &str) -> [String; 3] {
    let variables = [(name, value), ("PROBE_LEVEL", "all"), ("PROBE_REPORT", "off")];
    let under_run = probe().args(["run", "--repeat=2", PROGRAM]).current_dir(directory).envs(variables).output();
    let as_rank = run_in(directory, &[&variables[..], &[("PMI_RANK", "1")]].concat());
    [run_in(directory, &variables), as_rank, String::from_utf8(under_run.unwrap().stderr).unwrap()]
}

#[test]
fn a_doubtful_value_gets_one_line_and_keeps_its_meaning() {
    for (name, value, told) in [
        ("PROBE_OUT", "~/runs", "expanded its `~`"),
        ("PROBE_OUT", "$SCRATCH/runs", "expanded its `$`"),
        ("PROBE_OUT", "\"my runs\"", "quotes in its name"),
        ("PROBE_OUT", "'my'/runs", "quotes in its name"),
        ("PROBE_BUDGET", "0.02", "means 0.02%"),
        ("PROBE_TRACE_LIMIT", "64", "is in bytes, and too small for one chunk of events; write `64M`"),
        ("PROBE_TRACE_LIMIT", "1", "is in bytes, and too small"),
    ] {
        let directory = tempdir().unwrap();
        let [alone, as_rank, under_run] = warnings(directory.path(), name, value);
        assert!(alone.starts_with(&format!("probe: {name}={value:?} ")) && alone.contains(told), "{alone}");
        assert_eq!((alone.lines().count(), &*as_rank, &under_run), (1, "", &alone));
        match name {
            "PROBE_OUT" => assert_eq!(entries(&directory.path().join(value)), 4),
            "PROBE_BUDGET" => assert_eq!(report_json(directory.path().join("probe-runs"))["budget_percent"], 0.02),
            _ => {}
        }
    }
    for (name, value) in [("PROBE_OUT", "./~"), ("PROBE_BUDGET", "0.02%"), ("PROBE_TRACE_LIMIT", "64B")] {
        assert_eq!(warnings(tempdir().unwrap().path(), name, value), ["", "", ""]);
    }
}

#[test]
fn a_doubtful_flag_gets_one_line_and_keeps_its_meaning() {
    let directory = tempdir().unwrap();
    let mut command = probe();
    command.args(["run", "--out=~/runs", "--budget=0.02", PROGRAM]).current_dir(&directory).env("PROBE_REPORT", "off");
    let stderr = String::from_utf8(command.output().unwrap().stderr).unwrap();
    let subjects: Vec<_> = stderr.lines().filter_map(|line| line.split(' ').nth(1)).collect();
    assert_eq!(subjects, [r#"--out="~/runs""#, r#"--budget="0.02""#]);
    assert_eq!(report_json(directory.path().join("~/runs"))["budget_percent"], 0.02);
}

#[test]
fn variables_and_flags_take_the_same_durations() {
    for (time, is_valid) in [("2m", true), ("1.5 h", true), ("1h30min", true), ("1e-3", true), ("1:30", false)] {
        let directory = tempdir().unwrap();
        let variables = [("PROBE_MODE", "trace"), ("PROBE_CHECKPOINT", time), ("PROBE_SPAM_TIME", time)];
        let refusals = run_in(directory.path(), &variables).matches("ignoring").count();
        let export = probe().args(["export", "--format=csv", "-o-", "--to", time]).current_dir(&directory).output();
        assert_eq!((refusals, export.unwrap().status.success()), (if is_valid { 0 } else { 2 }, is_valid), "{time}");
    }
}

#[test]
fn each_process_writes_its_own_file_and_a_name_ties_them_into_a_run() {
    let directory = tempdir().unwrap();
    let out = directory.path().join("made/when missing");
    let record = |run| {
        run_in(directory.path(), &[("PROBE_OUT", "made/when missing"), ("PROBE_REPORT", "off"), ("PROBE_RUN", run)])
    };
    assert_eq!([record("pair"), record(" pair "), record(""), record("")], ["", "", "", ""]);
    assert_eq!(entries(&out), 4);
    assert_eq!(report_json(&out)["regions"][0]["calls"], 1);
    let pair = probe().args(["report", "--json", "--run", "pair"]).arg(&out).output().unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&pair.stdout).unwrap()["regions"][0]["calls"], 2);
}
