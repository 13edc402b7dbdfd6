//! MPI jobs as a stand-in for the wrappers records them. `tests/tools/wrappers.sh` has the real ones.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;

use probe_format::layout::{PACKED_VERSION, VERSION};
use probe_tests::{probe, program, report_json};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

pub fn job(mode: &str, variables: &[(&str, &str)]) -> TempDir {
    let directory = tempdir().unwrap();
    let start = |rank: &str| {
        let mut command = program(env!("CARGO_BIN_EXE_mpi_rank"));
        command.args([rank, mode]).current_dir(&directory).env("PROBE_OUT", directory.path());
        command
            .envs([("LD_PRELOAD", ""), ("PROBE_RUN", "job"), ("PROBE_REPORT", "off")])
            .envs(variables.iter().copied());
        command.spawn().unwrap()
    };
    ["0", "1", "2"].map(start).iter_mut().for_each(|rank| drop(rank.wait()));
    directory
}

fn output(directory: &Path, command: &str, flags: &[&str]) -> String {
    let output = probe().arg(command).arg(directory).args(flags).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn report_with(directory: &Path, flags: &[&str]) -> Value {
    serde_json::from_str(&output(directory, "report", &[flags, &["--json"]].concat())).unwrap()
}

fn advice(report: &Value) -> String {
    report["advice"].as_array().unwrap().iter().map(|advice| advice["finding"].as_str().unwrap()).collect()
}

#[test]
fn the_advice_names_the_region_and_the_ranks_however_they_are_slow() {
    let cases = [
        ("steady", "ranks 1-2 make the others wait: ", "1-2", false),
        ("rotate", "`compute` makes ranks wait, and the slow one changes", "0-2", true),
        ("stall", "rank 1 stalled once in `compute`, in step 7,", "1", false),
    ];
    for (mode, finding, ranks, in_turn) in cases {
        let report = report_with(job(mode, &[]).path(), &["--sort", "lost"]);
        assert!(advice(&report).contains(finding), "{mode}: {}", advice(&report));
        assert_eq!(report["regions"][0]["name"], "compute");
        let loss = &report["mpi"]["losses"][0];
        assert_eq!((&loss["ranks"], &loss["in_turn"]), (&json!(ranks), &json!(in_turn)), "{mode}");
    }
}

#[test]
fn a_rank_that_sleeps_is_told_from_one_that_computes() {
    for (mode, is_said) in [("steady", true), ("spinning", false)] {
        let advice = advice(&report_json(job(mode, &[]).path()));
        assert!(advice.contains("the others wait") && advice.contains("asleep or blocked") == is_said, "{advice}");
    }
}

#[test]
fn two_regions_that_hold_up_other_ranks_are_both_named_and_lead_the_table() {
    let job = job("rivals", &[]);
    let advice = advice(&report_json(job.path()));
    let both = ["rank 0 makes the others wait", "rank 1 makes the others wait"].map(|it| advice.contains(it));
    assert!(both.contains(&true) && advice.contains("`compute`") && advice.contains("`output`"), "{advice}");
    let table = output(job.path(), "report", &[]);
    let rows = table.lines().skip_while(|line| !line.ends_with("  region")).skip(1).take(2);
    let mut first = Vec::from_iter(rows.filter_map(|row| row.rsplit(' ').next()));
    first.sort_unstable();
    assert_eq!(first, ["compute", "output"], "{table}");
}

#[test]
fn scaling_blames_the_uneven_region_and_not_the_call_that_waits_for_it() {
    let (one, three) = (job("even", &[]), job("stall", &[]));
    let mut alone = report_with(one.path(), &[]);
    (alone["ranks"], alone["processes"]) = (Value::Null, json!([{"wall_ns": 72_000_000}]));
    alone["regions"].as_array_mut().unwrap().iter_mut().for_each(|row| row["lost_ns"] = Value::Null);
    fs::write(one.path().join("alone.json"), alone.to_string()).unwrap();
    let diff = output(&one.path().join("alone.json"), "diff", &[three.path().to_str().unwrap()]);
    assert!(diff.contains("`compute` holds it back most"), "{diff}");
}

#[test]
fn polls_put_the_efficiencies_in_doubt() {
    for (mode, is_said) in [("polls", true), ("even", false)] {
        assert_eq!(output(job(mode, &[]).path(), "report", &[]).contains("The ranks polled 3,000 times"), is_said);
    }
}

#[test]
fn the_efficiencies_follow_from_each_ranks_own_figures() {
    let job = job("steady", &[]);
    let (whole, by_rank) = (report_json(job.path()), report_with(job.path(), &["--by", "rank"]));
    let rows = by_rank["regions"].as_array().unwrap();
    let useful =
        Vec::from_iter(rows.iter().filter(|row| row["name"] == "compute").map(|row| row["total_ns"].as_f64().unwrap()));
    let balance = useful.iter().sum::<f64>() / 3.0 / useful.iter().copied().fold(0.0, f64::max);
    let solve = whole["regions"].as_array().unwrap().iter().find(|row| row["path"] == "mpi_rank::solve").unwrap();
    for figures in [&whole["mpi"], &solve["mpi"]] {
        let [parallel, found, communication] = ["parallel_efficiency", "load_balance", "communication_efficiency"]
            .map(|key| figures[key].as_f64().unwrap());
        assert!(
            (found - balance).abs() < 0.1 && (parallel - found * communication).abs() < 1e-9,
            "{figures} {balance}"
        );
    }
    let calls = rows.iter().filter(|row| row["category"] == "mpi" && row["name"] != "MPI_Init");
    let in_mpi_ns = calls.map(|row| row["total_ns"].as_f64().unwrap()).sum::<f64>() / 3.0;
    assert!((solve["mpi"]["in_mpi_ns"].as_f64().unwrap() - in_mpi_ns).abs() < 1000.0);
    assert!(output(job.path(), "report", &[]).lines().nth(1).unwrap().starts_with("Parallel efficiency "));
}

#[test]
fn peers_and_bytes_are_exact_for_the_run_and_for_its_steps() {
    let job = job("even", &[]);
    let pair = |from: u64| json!({"from": from, "to": (from + 1) % 3, "messages": 12, "bytes": 1200 * (from + 1)});
    assert_eq!(report_json(job.path())["mpi"]["peers"], json!([pair(0), pair(1), pair(2)]));
    let steps = report_with(job.path(), &["--by", "step", "--filter", "MPI_Send"]);
    let bytes =
        Vec::from_iter(steps["regions"].as_array().unwrap().iter().map(|row| row["mpi_bytes"].as_u64().unwrap()));
    assert_eq!(bytes, [600; 12]);
}

#[test]
fn a_cycle_is_named_after_a_kill() {
    let job = job("deadlock", &[]);
    let stacks = output(job.path(), "stacks", &[]);
    assert!(stacks.contains("Deadlock, in a cycle: rank 0 waits in `MPI_Recv` for rank 1, rank 1 waits"), "{stacks}");
    assert!(stacks.contains("rank 2: from rank 0 (tag 7)"), "{stacks}");
    let stacks: Value = serde_json::from_str(&output(job.path(), "stacks", &["--json"])).unwrap();
    assert_eq!(stacks["hang"]["cycle"], json!([0, 1, 2]));
}

#[test]
fn only_a_finished_rank_without_a_trace_is_packed() {
    let cases = [("even", "stats", PACKED_VERSION), ("even", "trace", VERSION), ("deadlock", "stats", VERSION)];
    for (mode, recording, version) in cases {
        let job = job(mode, &[("PROBE_MODE", recording)]);
        let files = Vec::from_iter(fs::read_dir(&job).unwrap().map(|entry| entry.unwrap().path()));
        for bytes in files.iter().filter(|path| path.extension().is_some()).map(|path| fs::read(path).unwrap()) {
            assert_eq!((u64::from(bytes[8]), bytes.len() < 64 << 10), (version, version == PACKED_VERSION), "{mode}");
        }
        assert_eq!(report_json(job.path())["processes"].as_array().unwrap().len(), 3);
    }
}
