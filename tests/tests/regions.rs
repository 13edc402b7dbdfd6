//! What the recorder measures, against what the programs measure themselves.

use std::collections::BTreeMap;

use probe_format::Image;
use probe_report::Process;
use probe_report::process::{Liveness, State};
use probe_report::profile::Reduction;
use probe_tests::scenario::{assert_between, number};
use probe_tests::{probe, program, report_json};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const PROGRAM: &str = env!("CARGO_BIN_EXE_regions");

struct Run {
    directory: TempDir,
    stdout: String,
    stderr: String,
    report: Value,
}

impl Run {
    fn of(scenario: &str, variables: &[(&str, &str)]) -> Self {
        let directory = tempdir().unwrap();
        let mut command = program(PROGRAM);
        command.arg(scenario).env("PROBE_OUT", directory.path()).env("PROBE_MODE", "trace");
        let output = command.envs(variables.iter().copied()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(if scenario == "exit" { 3 } else { 0 }), "{stderr}");
        Self { report: report_json(&directory), directory, stdout, stderr }
    }

    /// Each entry of the JSON's `misuses` in a line, with the last segments of its paths.
    fn misuses(&self) -> Vec<String> {
        let short = |path: &Value| path.as_str().unwrap().rsplit("::").next().unwrap().to_owned();
        let lines = self.report["misuses"].as_array().unwrap().iter().map(|misuse| {
            assert_eq!(misuse["language"], "Rust");
            let [noticed_in, callers, callees] = ["noticed_in", "callers_in_doubt", "callees_in_doubt"]
                .map(|key| Vec::from_iter(misuse[key].as_array().unwrap().iter().map(short)).join(" "));
            let (name, cause, calls) = (short(&misuse["path"]), short(&misuse["cause"]), &misuse["calls"]);
            format!("{name} {cause} {calls} in {noticed_in}, under {callers}, over {callees}")
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort();
        lines
    }

    fn own(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn regions(&self) -> &[Value] {
        self.report["regions"].as_array().unwrap()
    }

    fn figure(&self, region: &str, key: &str) -> u64 {
        let is_it = |row: &&Value| row["path"].as_str().unwrap().rsplit("::").next() == Some(region);
        let row = self.regions().iter().find(is_it).unwrap_or_else(|| panic!("no row for {region}"));
        number(row, key)
    }

    #[track_caller]
    fn assert_between(&self, region: &str, key: &str, bounds: &Value) {
        assert_between(&self.figure(region, key).into(), bounds);
    }

    /// Each chain of callers, with its calls.
    fn tree(&self) -> BTreeMap<String, u64> {
        let tree = probe_tests::profile_of(self.directory.path()).subprofiles.remove(0).tree;
        let mut chains: Vec<String> = Vec::new();
        for node in &tree {
            let own = node.probe.as_ref().unwrap().path.rsplit("::").next().unwrap();
            chains.push(node.parent.map_or(own.to_owned(), |parent| format!("{}/{own}", chains[parent])));
        }
        chains.into_iter().zip(tree.iter().map(|node| node.calls)).collect()
    }

    /// The exported intervals by name: how many, and their time.
    fn traced(&self) -> BTreeMap<String, (u64, u64)> {
        let csv = probe().args(["export", "--format", "csv", "-o", "-"]).arg(self.directory.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&csv.stderr), "");
        let mut sums = BTreeMap::<_, (u64, u64)>::new();
        for row in csv::Reader::from_reader(&csv.stdout[..]).records().map(Result::unwrap) {
            let (count, time) = sums.entry(row[6].to_owned()).or_default();
            *count += 1;
            *time += row[3].parse::<u64>().unwrap() - row[2].parse::<u64>().unwrap();
        }
        sums
    }
}

fn chains(expected: &[(&str, u64)]) -> BTreeMap<String, u64> {
    expected.iter().map(|&(chain, calls)| (chain.to_owned(), calls)).collect()
}

/// How far a percentile may be from the value that it stands for, since it is read from a histogram.
const BUCKET_PERCENT: u64 = 4;

#[test]
fn times_and_percentiles_agree_with_the_programs_own_on_both_clocks() {
    for clock in ["auto", "monotonic"] {
        let run = Run::of("spin", &[("PROBE_CLOCK", clock)]);
        run.assert_between("long", "total_ns", &run.own()["long"]);
        // If each call lies between its two bounds, so does the one of each rank between the bounds of that rank.
        let calls: Vec<(u64, u64)> = serde_json::from_value(run.own()["varied"].take()).unwrap();
        let (mut inside, mut outside): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        inside.sort_unstable();
        outside.sort_unstable();
        let ranks =
            [("min_ns", 0, 0), ("p50_ns", 99, BUCKET_PERCENT), ("p99_ns", 197, BUCKET_PERCENT), ("max_ns", 199, 0)];
        for (key, rank, percent) in ranks {
            let bounds = json!([inside[rank] * (100 - percent) / 100, outside[rank] * (100 + percent) / 100]);
            run.assert_between("varied", key, &bounds);
        }
        assert_eq!((run.figure("varied", "calls"), run.figure("varied", "timed_calls")), (200, 200));
        let self_times: u64 = run.regions().iter().map(|row| row["self_ns"].as_u64().unwrap()).sum();
        assert!(self_times.abs_diff(run.figure("all", "total_ns")) <= 3, "they differ by more than rounding");
        let (count, time) = run.traced()["fn regions::spin::varied(micros: u64) -> u64"];
        assert!(count == 200 && time.abs_diff(run.figure("varied", "total_ns")) <= 200);
    }
}

#[test]
fn recursion_counts_each_moment_once() {
    let run = Run::of("recursion", &[]);
    for (at, name) in ["a", "b", "c"].into_iter().enumerate() {
        run.assert_between(name, "self_ns", &run.own()[at]);
    }
    let [a, b, c] = ["a", "b", "c"].map(|name| run.figure(name, "total_ns"));
    assert!(run.figure("all", "total_ns") >= a && a > b && b > c, "{}", run.stderr);
    assert!(a.abs_diff(["a", "b", "c"].iter().map(|name| run.figure(name, "self_ns")).sum()) <= 3);
    assert_eq!(run.tree(), chains(&[("all", 1), ("all/a", 2), ("all/a/b", 2), ("all/a/c", 1)]));
}

#[test]
fn a_future_is_busy_only_while_it_is_polled_and_counts_once() {
    let run = Run::of("futures", &[]);
    run.assert_between("busy_twice", "total_ns", &run.own());
    let figures = |name| ["calls", "polls", "cancelled"].map(|key| run.figure(name, key));
    assert_eq!(
        ["busy_twice", "outer", "inner", "panicking"].map(figures),
        [[1, 2, 0], [1, 1, 1], [1, 1, 1], [1, 2, 0]]
    );
    let [busy, longest, wait, latency] =
        ["total_ns", "max_ns", "wait_ns", "latency_p50_ns"].map(|key| run.figure("busy_twice", key));
    assert!(busy.abs_diff(longest) <= 2 && wait >= run.figure("between_polls", "total_ns"));
    assert!(latency.abs_diff(busy + wait) * 100 <= (busy + wait) * BUCKET_PERCENT);
    let expected = [("between_polls", 1), ("busy_twice", 1), ("outer", 1), ("outer/inner", 1), ("panicking", 1)];
    assert_eq!(run.tree(), chains(&expected));
}

#[test]
fn misused_guards_are_counted_and_leave_other_regions_right() {
    let run = Run::of("misuse", &[]);
    run.assert_between("consumes", "self_ns", &run.own());
    assert_eq!(run.report["processes"][0]["misuses"], 4);
    let expected = [
        "held outlived_caller 1 in holds, under holds, over ",
        "leaked outlived_caller 1 in leaks, under leaks, over ",
        "moved ended_in_callee 1 in consumes, under , over consumes",
        "second outlived_caller 1 in first, under first, over ",
    ];
    assert_eq!(run.misuses(), expected);
    let text = String::from_utf8(probe().arg("report").arg(run.directory.path()).output().unwrap().stdout).unwrap();
    let note = "was misused: 1 call was still open when `holds` ended. In doubt: the times of `held`; the self time of \
                `holds`. Hold no guard across an `.await`: use `probe::future!` there.\n";
    assert!(text.contains(note) && text.matches("Note: `").count() == 4, "{text}");
    assert_eq!(run.report["processes"][0]["threads"][0]["open"], Value::Array(Vec::new()));
    let expected = [
        ("leaks", 1),
        ("leaks/leaked", 1),
        ("first", 1),
        ("first/second", 1),
        ("moved", 1),
        ("moved/consumes", 1),
        ("holds", 1),
        ("holds/held", 1),
        ("afterwards", 2),
    ];
    assert_eq!(run.tree(), chains(&expected));
    assert_eq!(run.traced().values().map(|&(count, _)| count).sum::<u64>(), 11, "ten calls, one of them in two polls");
}

#[test]
fn a_guard_that_a_fiber_takes_to_another_thread_is_a_misuse_on_both_and_harms_neither() {
    let run = Run::of("fiber", &[]);
    assert_eq!(run.report["processes"][0]["misuses"], 2);
    let expected = [
        "moved ended_elsewhere 1 in resumes, under , over ",
        "moved outlived_caller 1 in fiber_switch, under fiber_switch, over ",
    ];
    assert_eq!(run.misuses(), expected);
    let expected = [("fiber_switch", 1), ("fiber_switch/moved", 1), ("resumes", 1), ("resumes/afterwards", 1)];
    assert_eq!(run.tree(), chains(&expected));
}

#[test]
fn misuses_keep_their_names_when_ranks_are_reduced() {
    let own = |scenario| {
        let run = Run::of(scenario, &[]);
        let file = std::fs::read_dir(&run.directory).unwrap().next().unwrap().unwrap().path();
        let image = Image::read(&mut std::fs::File::open(file).unwrap()).unwrap();
        Reduction::new(Some(&Process::parse(&image, Liveness::certain(State::Unknown)).unwrap()))
    };
    let mut root = own("fiber");
    root.absorb(&own("misuse").into_message()).unwrap();
    root.absorb(&own("misuse").into_message()).unwrap();
    let profile = root.finish(3).unwrap();
    let second =
        profile.misuses.iter().find(|it| it.probe.as_ref().is_some_and(|probe| probe.name == "second")).unwrap();
    assert_eq!((profile.misuses.len(), second.calls, &*second.callers[0].name), (6, 2, "first"));
}

#[test]
#[ignore = "has 70,000 names; tests/tools/heavy.sh runs it"]
fn heavy_run_time_names_are_regions_like_any_other() {
    let run = Run::of("named", &[("PROBE_REPORT", "off")]);
    let catalog =
        "kernel 7 at level 2 in task\nkernel 8 at level 0 in user\nregions::switches::finest at level 255 in user\n";
    assert_eq!(run.stdout, catalog);
    let traced = run.traced();
    assert_eq!((run.figure("kernel 7", "calls"), traced["kernel 7"].0), (4000, 4000));
    assert_eq!((run.figure("step 69999", "calls"), traced["step 69999"].0), (1, 1));
    assert_eq!((run.regions().len(), traced.len()), (70_001, 70_001));
}

#[test]
fn calls_open_at_exit_are_reported_with_their_time() {
    let run = Run::of("exit", &[]);
    let process = &run.report["processes"][0];
    let open: Vec<_> = process["threads"][0]["open"].as_array().unwrap().iter().map(|call| &call["name"]).collect();
    assert_eq!(open, ["fn regions::leave()", "leaving"]);
    assert_eq!((process["state"].as_str(), run.figure("leave", "calls")), (Some("exited"), 0));
    assert!(run.figure("leave", "total_ns") * 100 >= run.own().as_u64().unwrap() * 98);
    assert!(run.stderr.contains("leaving"), "{}", run.stderr);
}
