//! Running and waiting: the figures against the threads' own clocks, and what reports and advice make of them.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use probe_tests::{probe, program, report_json};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

const PROGRAM: &str = env!("CARGO_BIN_EXE_waits");
const MS: u64 = 1_000_000;

struct Run {
    directory: TempDir,
    /// What the program measured itself.
    own: Value,
    report: Value,
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn figure(report: &Value, region: &str, key: &str) -> u64 {
    let rows = report["regions"].as_array().unwrap();
    let row = rows.iter().find(|row| row["path"].as_str().unwrap().rsplit("::").next() == Some(region));
    row.and_then(|row| row[key].as_u64()).unwrap_or_else(|| panic!("no `{key}` of `{region}` in {report:#}"))
}

impl Run {
    fn with(scenario: &str, variables: &[(&str, &str)]) -> Self {
        let directory = tempdir().unwrap();
        let own = printed(program(PROGRAM).arg(scenario).env("PROBE_OUT", directory.path()).envs(variables.to_vec()));
        Self { own: serde_json::from_str(&own).unwrap(), report: report_json(&directory), directory }
    }

    fn of(scenario: &str) -> Self {
        Self::with(scenario, &[])
    }

    fn probe(&self, arguments: &str) -> String {
        printed(probe().args(arguments.split(' ')).arg(self.directory.path()).env("COLUMNS", "80"))
    }

    /// Those that are not about cores, which a busy machine may add.
    fn findings(&self) -> Vec<&str> {
        let all = self.report["advice"].as_array().unwrap().iter().map(|line| line["finding"].as_str().unwrap());
        all.filter(|finding| !finding.contains("Other processes")).collect()
    }
}

fn first_row(table: &str) -> &str {
    table.lines().skip_while(|line| !line.ends_with("  region")).nth(1).unwrap()
}

#[test]
fn cpu_time_is_that_of_the_threads_own_clock() {
    for variables in [&[][..], &[("PROBE_MODE", "trace")], &[("PROBE_CLOCK", "monotonic")], &[("PROBE_BUDGET", "2%")]] {
        let run = Run::with("kinds", variables);
        for region in ["caller", "spins", "naps", "both", "locks", "holds", "crowded"] {
            let [elapsed, cpu] = [0, 1].map(|at| run.own[region][at].as_u64().unwrap());
            let (recorded, total) = (figure(&run.report, region, "cpu_ns"), figure(&run.report, region, "total_ns"));
            // The program's own clock has the probes' time in it, and a lock need not have been waited for at all.
            let slack = elapsed / 20 + figure(&run.report, region, "calls") * 20_000;
            assert!(
                recorded.abs_diff(cpu) < slack && recorded <= total,
                "{region}, {variables:?}: {recorded} for {cpu} of {elapsed}"
            );
        }
        assert!(figure(&run.report, "crowded", "total_ns") > 2 * figure(&run.report, "crowded", "cpu_ns"));
    }
}

#[test]
fn work_between_short_waits_is_not_taken_for_waiting() {
    let run = Run::of("short");
    for region in ["works", "dozes"] {
        let [elapsed, cpu] = [0, 1].map(|at| run.own[region][at].as_u64().unwrap());
        let recorded = figure(&run.report, region, "cpu_ns");
        assert!(recorded.abs_diff(cpu) < elapsed / 3, "{region}: {recorded} for {cpu} of {elapsed}");
    }
}

#[test]
fn a_sleep_after_work_is_not_a_wait_for_a_core() {
    let run = Run::of("shares-then-sleeps");
    let text = run.probe("report").replace('\n', " ");
    let figure = text.split("At least ").nth(1).and_then(|rest| rest.split_once(" ms of it was for a core"));
    let stated_ms: f64 = figure.unwrap_or_else(|| panic!("{text}")).0.parse().unwrap();
    let [elapsed, cpu] = [0, 1].map(|at| run.own["both"][at].as_u64().unwrap() / MS);
    assert!((20.0..(elapsed - cpu - 400 + 15) as f64).contains(&stated_ms), "{text}");
}

#[test]
fn waiting_is_in_the_totals_of_recursive_callers_polls_and_intervals() {
    let report = Run::of("shapes").report;
    for region in ["even", "odd", "blocks_in_a_poll", "around an interval"] {
        let [total, cpu] = ["total_ns", "cpu_ns"].map(|key| figure(&report, region, key));
        assert!(total >= 40 * MS && cpu < 4 * MS, "{region}: {cpu} of {total}");
    }
}

#[test]
fn neither_work_nor_waiting_counts_from_before_a_reset_or_in_a_pause() {
    let report = Run::of("window").report;
    assert!(figure(&report, "steered", "cpu_ns").abs_diff(40 * MS) < 4 * MS, "{report:#}");
    assert!(figure(&report, "bystander", "cpu_ns") < 4 * MS, "{report:#}");
    assert!((36 * MS..55 * MS).contains(&report["processes"][0]["cpu_ns"].as_u64().unwrap()), "{report:#}");
}

#[test]
fn open_calls_and_the_process_have_their_figures_while_it_runs_and_after_a_kill() {
    let directory = tempdir().unwrap();
    let mut child =
        program(PROGRAM).arg("hang").env("PROBE_OUT", directory.path()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let running = report_json(&directory);
    child.kill().unwrap();
    child.wait().unwrap();
    for (report, state) in [(running, "running"), (report_json(&directory), "killed")] {
        let process = &report["processes"][0];
        assert_eq!(process["state"], state);
        assert!(figure(&report, "asleep", "self_cpu_ns") < figure(&report, "asleep", "self_ns") / 20, "{report:#}");
        assert!(figure(&report, "spinning", "self_cpu_ns") > 285 * MS, "{report:#}");
        assert!(
            process["cpu_ns"].as_u64().unwrap() > 285 * MS && process["max_rss_bytes"].as_u64().unwrap() > 96 << 20
        );
    }
}

#[test]
fn the_peak_of_a_program_that_exits_is_not_that_of_the_one_that_started_it() {
    let _ballast = std::hint::black_box(vec![1u8; 64 << 20]);
    let peak = Run::of("names").report["processes"][0]["max_rss_bytes"].as_u64().unwrap();
    assert!((1 << 20..32 << 20).contains(&peak), "{peak}");
}

#[test]
fn reports_lead_with_the_work_and_name_the_waiting() {
    let run = Run::of("idle main");
    for arguments in ["report", "report --tree", "report --sort cpu"] {
        let text = run.probe(arguments);
        assert!(first_row(&text).ends_with(" works") && text.contains(" in `joins`"), "{text}");
        assert!(
            text.contains("waiting")
                && text.lines().all(|line| line.chars().count() <= 80 || line.contains("probe report")),
            "{text}"
        );
    }
    assert!(first_row(&run.probe("report --sort waiting")).ends_with(" joins"));
    assert!(first_row(&run.probe("report --sort self")).ends_with(" joins"));
    assert_eq!(run.report["regions"][0]["name"], "joins", "the JSON keeps its released order");

    let text = Run::of("reads").probe("report");
    assert!(text.find(" in `reads`").unwrap() < text.find("CPU %").unwrap(), "{text}");
}

#[test]
fn folded_stacks_and_pprof_offer_cpu_time_and_keep_their_default() {
    let run = Run::of("idle main");
    for region in ["joins", "works"] {
        let [all, cpu] = ["self_ns", "self_cpu_ns"].map(|key| figure(&run.report, region, key));
        for (flags, nanos) in [("", all), (" --metric cpu", cpu), (" --metric waiting", all - cpu)] {
            let folded = run.probe(&format!("export --format folded -o -{flags}"));
            // A stack of no weight has no line, and a region that only waits may have no CPU time.
            let weight = folded.lines().find_map(|line| line.strip_prefix(region)?.strip_prefix(' '));
            assert_eq!(weight.unwrap_or("0"), nanos.to_string(), "{flags}: {folded}");
        }
    }
    let packed = probe().args(["export", "--format", "pprof", "-o", "-"]).arg(run.directory.path()).output().unwrap();
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(&packed.stdout[..]).read_to_end(&mut unpacked).unwrap();
    assert!(["cpu", "waiting"].iter().all(|name| String::from_utf8_lossy(&unpacked).contains(name)));
}

fn diff_of_cpu(old: impl AsRef<Path>, new: impl AsRef<Path>) -> (Option<i32>, String) {
    let output =
        probe().args(["diff", "--metric", "cpu", "--json"]).args([old.as_ref(), new.as_ref()]).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn without_the_metric_there_is_no_cpu_time_and_diff_says_so() {
    let (with, without) = (Run::of("idle main"), Run::with("idle main", &[("PROBE_METRICS", " None ")]));
    assert!(without.report["regions"][0].get("cpu_ns").is_none() && without.report["processes"][0]["cpu_ns"].is_u64());
    let text = without.probe("report");
    assert!(text.contains("self %") && !text.contains("Note") && !text.contains("aiting"), "{text}");

    let (status, json) = diff_of_cpu(&with.directory, &with.directory);
    assert!(status == Some(0) && json.contains(&figure(&with.report, "works", "self_cpu_ns").to_string()), "{json}");
    let (status, error) = diff_of_cpu(&with.directory, &without.directory);
    assert!(status == Some(2) && error.contains("CPU time was not measured"), "{error}");

    let output = program(PROGRAM).arg("names").env("PROBE_LEVEL", "0").env("PROBE_METRICS", "gpu").output().unwrap();
    let told = String::from_utf8(output.stderr).unwrap();
    assert!(told.contains("it takes `cpu`, `none`, or") && told.contains("CPU %"), "{told}");
}

#[test]
fn a_cpu_clock_that_is_refused_or_coarse_gives_no_cpu_time_and_a_reason() {
    for scenario in ["refused", "coarse", "refused-later"] {
        let mut command = program(env!("CARGO_BIN_EXE_injected"));
        let output = command.arg(scenario).env("PROBE_LEVEL", "0").env("PROBE_CLOCK", "monotonic").output().unwrap();
        let told = String::from_utf8(output.stderr).unwrap();
        assert!(
            told.contains("self %") && told.contains("Note: there is no CPU time, since the system refused"),
            "{told}"
        );
        assert!(first_row(&told).contains("2.00 s"), "{told}");
    }
}

#[test]
fn long_thread_names_stay_whole_in_reports_and_timelines() {
    let run = Run::with("names", &[("PROBE_MODE", "trace")]);
    let expected = ["tests::a_name_that_is_longer_than_the_systems", "short", &"é".repeat(128)];
    let threads = run.report["processes"][0]["threads"].as_array().unwrap();
    assert_eq!(Vec::from_iter(threads.iter().map(|thread| thread["name"].as_str().unwrap())), expected);
    let csv = run.probe("export --format csv -o -");
    assert!(expected[..2].iter().all(|name| csv.contains(&format!(",{name},"))), "{csv}");
}

#[test]
fn threads_that_take_turns_are_contended_and_those_that_each_wait_are_not() {
    let run = Run::of("contended");
    assert!(matches!(run.findings()[..], [it] if it.starts_with("`update` may be contended")), "{:#}", run.report);
    let name = run.report["processes"][0]["run"].as_str().unwrap();
    assert!(run.report["advice"][0]["command"].as_str().unwrap().contains(&format!(" --run {name} ")));
    assert_eq!(Run::of("independent").findings(), [""; 0]);
}

#[test]
fn threads_that_lack_a_core_are_told_so_and_not_taken_for_contended() {
    let run = Run::of("crowded");
    let is_of_cores = |it: &str| it.starts_with("threads seem to lack a core") && it.contains("wanted its 1 core.");
    assert!(matches!(run.findings()[..], [it] if is_of_cores(it)), "{:#}", run.report);
    assert!(run.probe("report").replace('\n', " ").contains("of it was for a core"));
}

#[test]
fn the_largest_job_is_blamed_and_not_the_thread_that_drew_it() {
    let run = Run::of("largest job");
    assert!(matches!(run.findings()[..], [it] if it.starts_with("one call of `job` took")), "{:#}", run.report);
}

#[test]
fn of_two_threads_the_one_that_waits_for_the_other_is_not_blamed_whatever_the_names() {
    let run = Run::of("pair");
    let is_right = |it: &str| it.starts_with("thread slow ") && it.contains("`wait_for_disk`");
    assert!(matches!(run.findings()[..], [it] if is_right(it)), "{:#}", run.report);
}
