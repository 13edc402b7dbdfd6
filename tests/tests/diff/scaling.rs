//! Runs of different numbers of ranks.

use super::*;

/// Each region has its total, its self time and its slowest rank's total, in milliseconds.
fn job(ranks: u64, elapsed_ms: u64, regions: &[(&str, [u64; 3])]) -> Value {
    let rows = regions.iter().map(|(name, times)| {
        let [total, own, most] = times.map(|milliseconds| milliseconds * 1_000_000);
        json!({ "name": name, "path": name, "calls": ranks, "total_ns": total, "self_ns": own, "rank_max_ns": most })
    });
    let processes = [elapsed_ms / 2, elapsed_ms].map(|milliseconds| json!({ "wall_ns": milliseconds * 1_000_000 }));
    json!({ "schema": 1, "regions": Value::from_iter(rows), "ranks": { "size": ranks }, "processes": processes })
}

/// `write` stays on one rank, and `halo` is new.
fn jobs() -> [Value; 2] {
    let one = [("main", [4400, 0, 4400]), ("solve", [4000; 3]), ("write", [400; 3])];
    let four =
        [("main", [4800, 0, 1500]), ("solve", [4000, 4000, 1000]), ("write", [400; 3]), ("halo", [400, 400, 100])];
    [job(1, 4400, &one), job(4, 1500, &four)]
}

#[test]
fn work_that_stays_on_one_rank_is_named_as_the_cause() {
    let (folder, [one, four]) = (Folder::new(), jobs());
    let scaling = &folder.diff(&one, &four, &["--json"]).json()["scaling"];
    let rows = scaling["regions"].as_array().unwrap().iter();
    let rows =
        Value::from_iter(rows.map(|row| json!([row["name"], row["speedup"], row["efficiency"], row["excess_ns"]])));
    assert_eq!([&rows[0], &rows[1]], [&json!(["write", 1.0, 0.25, 3e8]), &json!(["halo", null, null, 1e8])]);
    assert!(rows.as_array().unwrap().contains(&json!(["solve", 4.0, 1.0, 0.0])), "{rows}");
    let answer = "From 1 rank to 4 ranks, the run went from 4.40 s to 1.50 s: a speed-up of 2.93, and an efficiency of \
                  73%. `write` holds it back most, by 300 ms.\n";
    for flags in [&[][..], &["--markdown"]] {
        let text = folder.diff(&one, &four, flags).out;
        assert!(text.contains(answer) && text.contains("differ in their number of ranks"), "{text}");
    }
    let back = folder.diff(&four, &one, &[]).out;
    assert!(back.contains("ranks: 4 → 1") && back.contains("`write` holds it back most, by 300 ms"), "{back}");
    assert_eq!(folder.diff(&four, &four, &["--json"]).json()["scaling"], Value::Null);
    let mut of_unknown_size = four.clone();
    (of_unknown_size["ranks"]["size"], of_unknown_size["processes"][1]["rank"]) = (Value::Null, json!(3));
    assert_eq!(folder.diff(&four, &of_unknown_size, &["--json"]).json()["scaling"], Value::Null);
}

#[test]
fn recorded_ranks_are_compared_with_a_run_that_has_none() {
    let folder = Folder::new();
    folder.record("alone", "1", &["1", "100"]);
    for rank in ["0", "1", "2"] {
        let variables = [("PROBE_OUT", "job"), ("PROBE_RUN", "job"), ("PMI_RANK", rank), ("PMI_SIZE", "3")];
        let mut program = probe_tests::program(ARITHMETIC);
        assert!(program.current_dir(&folder.0).args(["1", "100"]).envs(variables).output().unwrap().status.success());
    }
    let json = folder.probe(&["diff", "alone", "job", "--json"]).json();
    assert_eq!([&json["old"]["ranks"], &json["new"]["ranks"]], [1, 3]);
    let report = folder.probe(&["report", "job", "--json"]).json();
    let solve =
        |of: &Value| of["regions"].as_array().unwrap().iter().find(|row| row["path"] == "arithmetic::solve").cloned();
    assert_eq!(solve(&json["scaling"]).unwrap()["new_ns"].as_f64(), solve(&report).unwrap()["rank_max_ns"].as_f64());
    assert!(json["scaling"]["run"]["speedup"].as_f64() > Some(0.0), "{json}");
}
