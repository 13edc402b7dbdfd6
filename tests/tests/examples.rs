//! The scheduler and the server get their results right, and their profiles agree with what they count themselves.

use probe_tests::example;
use probe_tests::scenario::{Run, STATS, TRACE, counts, label, row, rows};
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
fn the_server_tells_busy_time_from_waiting() {
    let run = Run::of(example("server"), "--clients 3 --requests 50", TRACE);
    let (report, traced) = (run.json("report"), run.traced_counts());
    let counts = counts(&report);
    let [all, ok, timed_out, refused] = numbers(&run.stdout)[..] else { panic!("{}", run.stdout) };
    assert!(all == 150.0 && refused == 3.0 && timed_out >= 3.0, "{}", run.stdout);
    for (label, own) in [("request (ok)", ok), ("request (timed_out)", timed_out), ("request (refused)", refused)] {
        assert_eq!((counts[label] as f64, traced[label] as f64), (own, own), "{label}");
    }
    assert_eq!(["serve", "respond", "count_primes", "IN_FLIGHT"].map(|label| counts[label]), [3, 150, 75, 0]);

    // A timer never fires early, so each fetch lasts at least the store's delay, whatever the machine does.
    let fetch = row(&report, "fetch");
    assert!(figure(fetch, "wait_ns") + figure(fetch, "total_ns") >= figure(fetch, "calls") * 2e6, "{fetch}");
    assert!(figure(fetch, "wait_ns") > 0.0 && figure(fetch, "polls") > figure(fetch, "calls"), "{fetch}");
    assert_eq!(figure(fetch, "cancelled"), timed_out);
    let primes = row(&report, "count_primes");
    assert!(primes["wait_ns"].is_null() && primes["allocs"] == 75, "{primes}");
    assert_eq!(report["processes"][0]["misuses"], 0);
}
