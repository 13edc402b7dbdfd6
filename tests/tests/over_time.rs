//! The history in a run file: stretches, steps, and the bounds on both.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Output, Stdio};

use probe_format::layout::{appended, snapshot};
use probe_tests::child::run_files;
use probe_tests::{probe, program};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

const PROGRAM: &str = env!("CARGO_BIN_EXE_over_time");
const SECOND: u64 = 1_000_000_000;

fn record_into(directory: &Path, path: &str, arguments: &str, variables: &[(&str, &str)]) -> String {
    let output =
        program(path).args(arguments.split(' ')).env("PROBE_OUT", directory).envs(variables.to_vec()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn record(arguments: &str, variables: &[(&str, &str)]) -> TempDir {
    let directory = tempdir().unwrap();
    record_into(directory.path(), PROGRAM, arguments, variables);
    directory
}

fn ask(run: &TempDir, arguments: &str) -> Output {
    probe().args(arguments.split(' ')).arg(run.path()).output().unwrap()
}

fn text(run: &TempDir, arguments: &str) -> String {
    let output = ask(run, arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn json(run: &TempDir, flags: &str) -> Value {
    serde_json::from_str(&text(run, format!("report --json {flags}").trim_end())).unwrap()
}

fn rows<'a>(report: &'a Value, region: &'a str) -> impl Iterator<Item = &'a Value> {
    report["regions"].as_array().unwrap().iter().filter(move |row| row["path"].as_str().unwrap().ends_with(region))
}

fn sum(report: &Value, region: &str, key: &str) -> u64 {
    rows(report, region).map(|row| row[key].as_u64().unwrap()).sum()
}

/// The first step, the last and the calls of each of a region's rows.
fn by_step(report: &Value, region: &str) -> Vec<[u64; 3]> {
    rows(report, region).map(|row| ["step", "last_step", "calls"].map(|key| row[key].as_u64().unwrap())).collect()
}

fn file_bytes(run: &TempDir) -> u64 {
    fs::metadata(&run_files(run.path())[0]).unwrap().len()
}

fn assert_halves_differ(run: &TempDir, turned_ns: u64) {
    let halves = ["to", "from"].map(|flag| json(run, &format!("--{flag} {turned_ns}ns")));
    let whole = json(run, "");
    assert_eq!(halves[0]["stretch"]["to_ns"], halves[1]["stretch"]["from_ns"]);
    for region in ["::early", "::late", "::work"] {
        assert_eq!(halves.iter().map(|half| sum(half, region, "calls")).sum::<u64>(), sum(&whole, region, "calls"));
    }
    assert!(sum(&halves[0], "::early", "calls") > 80 && sum(&halves[1], "::late", "calls") > 26, "{halves:#?}");
    // The call that is open all the while has each half's own length.
    for half in &halves {
        let wall_ns = half["processes"][0]["wall_ns"].as_u64().unwrap();
        assert!(sum(half, "::turn_slower", "total_ns").abs_diff(wall_ns) < wall_ns / 5, "{half:#}");
        assert!(sum(half, "::work", "cpu_ns") < sum(half, "::work", "total_ns") / 5, "{half:#}");
    }
    assert!(sum(&halves[1], "::work", "p50_ns") > 14_000_000);

    let [old, new] = [0, 1].map(|half| run.path().join(format!("{half}.json")));
    [&old, &new].iter().zip(&halves).for_each(|(path, half)| fs::write(path, half.to_string()).unwrap());
    let output = probe().args(["diff", "--fail-above", "30%"]).args([&old, &new]).output().unwrap();
    let verdict = String::from_utf8(output.stdout).unwrap();
    let caught = verdict.lines().any(|line| line.ends_with(" work") && line.contains("regression"));
    assert!(output.status.code() == Some(1) && caught, "{verdict}");
}

#[test]
fn a_program_that_turns_slower_is_caught_by_its_halves() {
    for variables in [&[][..], &[("PROBE_MODE", "ring")], &[("PROBE_CHECKPOINT", "1h")]] {
        let run = tempdir().unwrap();
        let turned_ns = record_into(run.path(), PROGRAM, "slower", variables).trim().parse().unwrap();
        assert_halves_differ(&run, turned_ns);

        let window = format!("--from {}ns", turned_ns + turned_ns / 4);
        let told = text(&run, &format!("report --tree {window}"));
        assert!(told.contains(" of the run, ") && told.contains("late") && !told.contains("early"), "{told}");
        let folded = text(&run, &format!("export --format folded -o - {window}"));
        assert!(folded.contains("late") && !folded.contains("early"), "{folded}");
        assert!(text(&run, &format!("html -o - {window}")).contains(r#""stretch": {"from_ns": "#));
    }
}

#[test]
fn so_it_is_after_a_kill() {
    let (run, mut line) = (tempdir().unwrap(), String::new());
    let mut child =
        program(PROGRAM).arg("slower-then-hang").env("PROBE_OUT", run.path()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(json(&run, "--from 100ms")["processes"][0]["state"], "running");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_halves_differ(&run, line.trim().parse().unwrap());
}

#[test]
fn each_step_has_the_calls_of_all_threads_and_shows_in_the_timeline() {
    let run = record("steps 20", &[("PROBE_MODE", "trace"), ("PROBE_FILTER", "over_time::*")]);
    let report = json(&run, "--by step --tree");
    assert_eq!(by_step(&report, "::tick"), Vec::from_iter((0..20).map(|step| [step, step, step + 1])));
    assert_eq!(by_step(&report, "::work"), Vec::from_iter((0..20).map(|step| [step, step, 1])));
    assert_eq!(by_step(&report, "::late"), [[20, 20, 1]]);
    assert!(rows(&report, "").all(|row| row["after_steps"] == (row["step"] == 20)));
    assert!(report["processes"][0]["steps"] == 20 && report["tree"][0]["step"] == 0);
    let told = text(&run, "report --by step");
    assert!(told.contains("\nStep 19: ") && told.contains("\nAfter step 19: "), "{told}");

    let csv = text(&run, "export --format csv -o -");
    let steps: Vec<Vec<_>> =
        csv.lines().filter(|row| row.contains(",step,")).map(|row| row.split(',').collect()).collect();
    assert!(steps.iter().map(|cells| cells[7]).eq((0..20).map(|step| format!("step={step}"))), "{csv}");
    assert!(steps.windows(2).all(|pair| pair[0][3] == pair[1][2]), "each begins where the one before ends: {csv}");
}

#[test]
#[ignore = "takes a million steps; tests/tools/heavy.sh runs it"]
fn heavy_a_million_steps_merge_and_the_slow_one_stays_apart() {
    let run = record("many-steps 1000000 777777", &[]);
    let report = json(&run, "--by step");
    assert_eq!(by_step(&report, "::work"), [[777_777, 777_777, 1]]);
    assert_eq!(report["processes"][0]["slowest_steps"][0]["step"], 777_777);
    let ranges = by_step(&report, "::tick");
    assert!((100..400).contains(&ranges.len()) && ranges.iter().all(|[first, last, calls]| last - first + 1 == *calls));
    assert_eq!(sum(&report, "::tick", "calls"), 999_999);
    assert!(file_bytes(&run) < 2 << 20 && report["processes"][0]["max_rss_bytes"].as_u64().unwrap() < 20 << 20);
}

#[test]
fn ranks_share_their_ranges_even_if_one_stopped_early() {
    let run = tempdir().unwrap();
    for (rank, arguments) in [("0", "many-steps 3001 11"), ("1", "many-steps 3001 2001"), ("2", "many-steps 700 9999")]
    {
        record_into(run.path(), PROGRAM, arguments, &[("PROBE_RUN", "job"), ("PMI_RANK", rank), ("PMI_SIZE", "3")]);
    }
    let report = json(&run, "--by step");
    let ranges = by_step(&report, "::tick");
    assert!(ranges.len() > 100 && ranges.windows(2).all(|pair| pair[0][1] + 1 == pair[1][0]), "{ranges:?}");
    assert_eq!((ranges[ranges.len() - 1][1], sum(&report, "::tick", "calls")), (3000, 2 * 3000 + 700));
    assert!(text(&run, "report --by step").contains(", of which step 2001 took "));
}

#[test]
fn after_a_reset_steps_keep_their_numbers_and_earlier_times_are_gone() {
    let run = record("reset", &[]);
    let report = json(&run, "--by step");
    assert_eq!([by_step(&report, "::tick"), by_step(&report, "::work")], [[[3, 3, 1]], [[4, 4, 1]]]);
    assert!(String::from_utf8(ask(&run, "report --to 300ms").stderr).unwrap().contains("outside the run"));
}

#[test]
fn a_week_takes_little_room_and_any_day_of_it_can_be_read() {
    let run = tempdir().unwrap();
    record_into(run.path(), env!("CARGO_BIN_EXE_injected"), "week", &[("PROBE_CLOCK", "monotonic")]);
    assert!(file_bytes(&run) < 4 << 20, "{}", file_bytes(&run));
    for (day, working) in [(0, 30), (2, 30), (4, 90), (6, 90)] {
        let report = json(&run, &format!("--from {}h --to {}h", 24 * day, 24 * day + 24));
        let [from, to] = ["from_ns", "to_ns"].map(|key| report["stretch"][key].as_u64().unwrap() / SECOND);
        assert!(
            from.abs_diff(day * 86_400) < 3 * 3600 && to.abs_diff(day * 86_400 + 86_400) < 3 * 3600,
            "{from} to {to}"
        );
        let calls = sum(&report, "::compute", "calls");
        assert!(calls.abs_diff((to - from) / 120) <= 2, "{calls} calls from {from} to {to}");
        assert_eq!((sum(&report, "::compute", "self_cpu_ns") / calls + SECOND / 2) / SECOND, working);
        assert!(sum(&report, "::rest", "self_cpu_ns") < sum(&report, "::rest", "self_ns") / 100);
    }
}

#[test]
fn a_damaged_snapshot_only_merges_two_steps() {
    let run = record("steps 6", &[]);
    let path = &run_files(run.path())[0];
    let mut file = fs::read(path).unwrap();
    let word = |at: usize| u64::from_le_bytes(file.as_chunks().0[at]);
    let is_third = |&at: &usize| word(at) == appended::MARK && word(at + snapshot::STEPS) == 3;
    let at = (0..file.len() / 8 - snapshot::BYTES).find(is_third).unwrap();
    file[8 * (at + snapshot::BYTES) + 20] ^= 4;
    fs::write(path, file).unwrap();
    assert_eq!(by_step(&json(&run, "--by step"), "::tick"), [[0, 0, 1], [1, 1, 2], [2, 3, 7], [4, 4, 5], [5, 5, 6]]);
}

#[test]
fn a_bad_window_and_a_run_without_steps_each_say_so() {
    let run = record("steps 0", &[]);
    let cases = [
        ("--from 1ms --to 1ms", "the window is empty"),
        ("--from 2ms --to 1ms", "the window is reversed"),
        ("--from 1h", "--from 3,600 s is outside the run, which has figures from 0 ns to "),
        ("--from soon", "expected a number and ns"),
    ];
    let commands = ["report", "html -o -", "export --format folded -o -"];
    let windows =
        cases.iter().flat_map(|(flags, cause)| commands.map(|command| (format!("{command} {flags}"), *cause)));
    let steps = [
        ("report --by step", "the run has no steps; call `probe::step()`"),
        ("report --by step --to 1s", "takes no --from"),
    ];
    for (arguments, cause) in windows.chain(steps.map(|(arguments, cause)| (arguments.to_owned(), cause))) {
        let output = ask(&run, &arguments);
        let told = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && told.contains(cause), "{arguments}: {told}");
    }
}
