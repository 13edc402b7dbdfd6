//! The tests from the outside, as one program, so that they are compiled and linked once.
//!
//! They share a process, and any of them may fork at any moment. So a test opens descriptors with close-on-exec
//! (`probe_tests::descriptors`), and has a child process write any file that it will execute.

mod advice;
mod budget;
mod building;
mod c_interface;
mod cargo;
mod command;
mod control;
mod counters;
mod damage;
mod derives;
mod diff;
mod events;
mod examples;
mod export;
mod faults;
mod forward;
mod heat;
mod html;
mod kills;
mod layers;
mod life;
mod live;
mod long_runs;
mod manual;
mod mpi;
mod over_time;
mod parents;
mod perf_events;
mod ranks;
mod regions;
mod samples;
mod serve;
mod shapes;
mod spans;
mod tables;
mod tasks;
mod throttle;
mod variables;
mod waits;

#[test]
fn no_file_of_tests_is_left_out() {
    let folder = probe_tests::scratch::repository().join("tests/tests");
    for name in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name()) {
        // `released` is a program of its own, under the name that the releases' notes give it.
        let module = name.to_str().unwrap().strip_suffix(".rs").filter(|stem| !["main", "released"].contains(stem));
        if let Some(module) = module {
            assert!(include_str!("main.rs").contains(&format!("\nmod {module};")), "add `mod {module};` to main.rs");
        }
    }
}
