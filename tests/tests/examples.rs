//! The scheduler and the server get their results right, and their profiles agree with what they count themselves.

use probe_tests::scenario::{Run, STATS, TRACE, counts, label, row, rows};
use probe_tests::{example, probe, program};
use serde_json::Value;

fn schedule(variables: &str) -> Run {
    Run::of(example("scheduler"), "--workers 3 --queens 12 --numbers 100000", variables)
}

fn numbers(line: &str) -> Vec<f64> {
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

fn figure(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap()
}

#[test]
fn the_scheduler_finds_the_known_numbers_of_solutions() {
    for (workers, queens, solutions) in [(1, 1, 1), (2, 3, 0), (1, 8, 92), (7, 9, 352)] {
        let run = Run::of(example("scheduler"), &format!("--workers {workers} --queens {queens} --numbers 0"), "");
        assert!(run.stdout.starts_with(&format!("{queens} queens: {solutions} solutions")), "{}", run.stdout);
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn each_workers_steals_and_phases_agree_with_its_own_count_and_window() {
    for variables in [STATS, TRACE] {
        let run = schedule(variables);
        let by_thread = run.json("report --by thread");
        for worker in ["worker-0", "worker-1", "worker-2"] {
            let line = run.stdout.lines().find(|line| line.starts_with(worker)).unwrap();
            let [tasks, steals, window_ms] = numbers(line)[..] else { panic!("{line}") };
            let sum = |key, wanted: fn(&Value) -> bool| -> f64 {
                rows(&by_thread).filter(|row| row["thread"] == worker && wanted(row)).map(|row| figure(row, key)).sum()
            };
            assert_eq!(sum("count", |row| label(row) == "steal (success)"), steals);
            assert_eq!(sum("count", |row| label(row) == "queued (by_thief)"), steals);
            assert_eq!(sum("calls", |row| row["category"] == "task"), tasks);
            let phases_ms = sum("total_ns", |row| row["group"].is_string()) / 1e6;
            assert!((phases_ms / window_ms - 1.0).abs() < 0.01, "{phases_ms} ms of phases, and {line}");
        }
        let (counts, steals) = (counts(&run.json("report")), numbers(run.stdout.lines().last().unwrap())[0]);
        assert!(steals > 0.0 && counts["steal (success)"] as f64 == steals, "{}", run.stdout);
        assert_eq!(counts["FORKS"], counts["queue pop (found)"] + counts["steal (success)"]);
        assert_eq!((counts["queue push"], counts["WAITING_TASKS"]), (counts["FORKS"], 0));
    }
}

#[test]
fn the_schedulers_categories_are_independent() {
    for (category, regions) in [
        ("user", &["random_numbers", "search", "short run"][..]),
        ("task", &["12 queens", "sort 100000"]),
        ("internal", &["worker"]),
    ] {
        let report = schedule(&format!("{STATS} PROBE_CATEGORIES={category}")).json("report");
        let mut found: Vec<_> = report["regions"].as_array().unwrap().iter().map(label).collect();
        found.sort();
        assert_eq!(found, regions);
        assert!(rows(&report).all(|row| row["category"] == category));
    }
}

#[test]
#[ignore = "builds axum; tests/tools/heavy.sh runs it"]
fn heavy_the_server_has_a_row_for_each_route_that_agrees_with_its_own_measurement() {
    let run = Run::of(example("server"), "--clients 3 --requests 100 --fault slow-query", TRACE);
    let (report, traced) = (run.json("report"), run.traced_counts());
    let counts = counts(&report);
    assert!(run.stdout.starts_with("300 requests, 3 not ok"), "{}", run.stdout);
    for (label, own) in [("request (ok)", 297), ("request (failed)", 3), ("count_primes", 30)] {
        assert_eq!((counts[label], traced[label]), (own, own), "{label}");
    }
    let [calls, p99_ns] = numbers(run.stdout.lines().nth(1).unwrap())[..] else { panic!("{}", run.stdout) };
    let route = row(&report, "GET /items/{id}");
    assert_eq!([figure(route, "calls"), counts["query"] as f64], [calls; 2]);
    assert!((figure(route, "latency_p99_ns") / p99_ns - 1.0).abs() < 0.1, "{route} {p99_ns}");
    assert_eq!(report["processes"][0]["misuses"], 0);
}

#[test]
#[ignore = "builds axum; tests/tools/heavy.sh runs it"]
fn heavy_the_advice_leads_to_each_fault_of_the_server() {
    let cases = [
        ("slow-query", "the slowest 1% of `GET /items/{id}`", "of the difference is in `query`"),
        ("contended-lock", "calls of `lock visits` seem to queue", "└ lock visits"),
        ("blocking-call", "`primes` blocks its executor", "└ read_settings"),
    ];
    for (fault, finding, answer) in cases {
        let run = Run::of(example("server"), &format!("--requests 50 --fault {fault}"), TRACE);
        let (report, file) = (run.json("report"), &run.files()[0]);
        let is_it = |advice: &&Value| advice["finding"].as_str().unwrap().starts_with(finding);
        let advice =
            report["advice"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("{}", report["advice"]));
        let script = format!("probe() {{ \"$0\" \"$@\"; }}; {}", advice["command"].as_str().unwrap());
        let mut shell = program("sh");
        shell.args(["-c", &script]).arg(probe().get_program()).current_dir(file.ancestors().nth(2).unwrap());
        let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        assert!(printed.contains(answer), "{printed}");
    }
}
