//! The heat example solves its equation, and shows more of itself on each level.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use probe_tests::{example, profile_of};

fn solve(arguments: &str) -> String {
    let output = example("heat").args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn figure(line: &str, name: &str) -> f64 {
    line.split_once(name).unwrap().1.split([' ', ',']).nth(1).unwrap().parse().unwrap()
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let alone = solve("--size 21 --steps 130 --threads 1");
    for threads in [2, 5, 21] {
        assert_eq!(solve(&format!("--size=21 --steps=130 --threads={threads}")), alone);
    }
}

#[test]
fn it_converges_on_the_analytic_solution_in_second_order() {
    // Half the spacing takes four times the steps to the same time.
    let (coarse, fine) = (solve("--size 19 --steps 40"), solve("--size 39 --steps 160"));
    let gain = figure(&coarse, "error") / figure(&fine, "error");
    assert!((3.8..4.2).contains(&gain), "{coarse}{fine}");
    let (decay, time) = (5.0 * PI * PI, 0.02);
    assert!((figure(&fine, "residual") / (decay * (-decay * time).exp()) - 1.0).abs() < 0.01, "{fine}");
}

#[test]
fn each_level_adds_its_regions() {
    let by_level: [&[(&str, u64)]; 4] = [
        &[("heat::threads::run_workers", 1), ("heat::solver::solve", 2)],
        &[
            ("heat::solver::Strip::new", 2),
            ("heat::grid::Grid::from_fn", 2),
            ("heat::solver::Strip::advance", 4),
            ("heat::solver::Strip::residual", 4),
            ("heat::solver::Strip::error", 2),
            ("heat::threads::Neighbours::largest", 6),
        ],
        &[("heat::solver::Strip::step", 220), ("heat::solver::halo exchange", 220)],
        &[("heat::solver::diffuse", 440), ("heat::threads::Neighbours::receive", 452)],
    ];
    for level in 0..by_level.len() {
        let directory = tempfile::tempdir().unwrap();
        let mut heat = example("heat");
        heat.args(["--size=66", "--steps=110", "--threads=2"]).env("PROBE_OUT", directory.path());
        assert!(heat.env("PROBE_LEVEL", level.to_string()).output().unwrap().status.success());
        let profile = profile_of(directory.path());
        let calls: BTreeMap<_, _> = profile.regions().map(|row| (row.probe.path.as_str(), row.calls)).collect();
        assert_eq!(calls, by_level[..=level].concat().into_iter().collect(), "level {level}");
        let mut threads: Vec<_> = profile.processes[0].threads.iter().map(|thread| &thread.name).collect();
        threads.sort();
        assert_eq!(threads, ["main", "worker-0", "worker-1"]);
    }
}

#[test]
fn a_bad_command_line_names_its_fault() {
    for (arguments, fault) in [
        ("--size 0", "--size needs a whole number from 1 to 16384, not \"0\""),
        ("--steps=many", "--steps needs a whole number from 1 to 1000000000, not \"many\""),
        ("--threads", "--threads needs a whole number from 1 to 1024"),
        ("--size 3 --threads 4", "4 threads cannot share 3 rows"),
        ("512", "unknown argument \"512\""),
    ] {
        let output = example("heat").args(arguments.split(' ')).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(fault), "{output:?}");
    }
}
