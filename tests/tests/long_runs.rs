//! Rings, limits and checkpoints, the recorder's memory, and what happens past its bounds.

use std::os::fd::AsRawFd;

use probe_tests::child::{Ended, Started, Traced, open_calls, run_files, wait_until};
use probe_tests::scenario::{STATS, TRACE, counts, expected, row};
use probe_tests::{profile_of, program};

const MOST_MEMORY: u64 = 64_000_000;

fn start(arguments: &str, variables: &str) -> Started {
    Started::new(program(env!("CARGO_BIN_EXE_hard_cases")), arguments, variables)
}

fn run(arguments: &str, variables: &str) -> Ended {
    start(arguments, variables).wait()
}

fn file_bytes(run: &Ended) -> u64 {
    run.file().metadata().unwrap().len()
}

/// For a run of `many-threads` whose trace is not whole: the statistics are exact, and each event is there or counted.
fn check_many_threads(run: &Ended, threads: u64, calls: u64) -> Traced {
    let report = run.report();
    assert_eq!(counts(&report), expected([("step", threads * calls), ("member", threads), ("last", 1)]));
    let (traced, lost) = (Traced::read(&run.file()), report["processes"][0]["lost_events"].as_u64().unwrap());
    assert!(lost > 0);
    assert_eq!(traced.events + lost, 2 * (threads * calls + threads + 1));
    assert!(run.text("report").contains("events are not in the trace"));
    traced
}

#[test]
fn a_ring_keeps_the_latest_events_in_a_bounded_file() {
    for (threads, calls, limit) in
        [(1, 400_000, 256 << 10), (3, 60_000, 1), (3, 60_000, 64 << 10), (40, 20_000, 128 << 10)]
    {
        let variables = format!("PROBE_MODE=ring PROBE_TRACE_LIMIT={limit}B");
        let ring = run(&format!("many-threads {threads} {calls}"), &variables).went_well();
        let traced = check_many_threads(&ring, threads, calls);
        assert_eq!(traced.calls("main", "last"), 1);
        // A chunk for each thread, in segments that double.
        assert!(file_bytes(&ring) <= limit + (threads + 3) * 2 * (80 << 10), "{}", file_bytes(&ring));
        if threads == 1 {
            assert!(traced.events * 2 * 2 > limit, "{}", traced.events);
            assert_eq!(traced.calls("", "member"), 1, "a call that began before the ring's start");
        }
    }
}

#[test]
fn a_ring_that_starts_deep_inside_calls_exports_balanced_slices() {
    for (depth, exported) in [(100, 100), (2000, 512)] {
        let ring = run(&format!("recursion {depth} 200000"), "PROBE_MODE=ring PROBE_TRACE_LIMIT=128K").went_well();
        assert_eq!(row(&ring.report(), "descend")["calls"], depth);
        let traced = Traced::read(&ring.file());
        assert_eq!((traced.calls("", "descend"), traced.gaps), (exported, 0));

        let csv = ring.probe("export --format csv -o -").0;
        let records = csv::Reader::from_reader(&csv[..]).into_records().map(Result::unwrap);
        let slices: Vec<[u64; 3]> = records.map(|record| [2, 3, 4].map(|at| record[at].parse().unwrap())).collect();
        let (steps, callers) = slices.split_at(slices.len() - exported as usize);
        assert!(
            steps
                .iter()
                .all(|&[begin, end, depth]| depth == exported && callers[0][0] <= begin && end <= callers[0][1])
        );
        for pair in callers.windows(2) {
            let ([begin, end, depth], [outer_begin, outer_end, outer_depth]) = (pair[0], pair[1]);
            assert!(outer_begin <= begin && end <= outer_end && depth == outer_depth + 1, "{pair:?}");
        }
    }
}

#[test]
fn past_the_trace_limit_statistics_go_on_and_lost_events_are_counted() {
    for (limit, how) in [(0, ""), (200_000, ""), (200_000, "PROBE_CHECKPOINT=5ms")] {
        let limited = run("many-threads 3 100000", &format!("{TRACE} PROBE_TRACE_LIMIT={limit} {how}"));
        assert!(matches!(limited.warnings()[..], [line] if line.contains("PROBE_TRACE_LIMIT")), "{}", limited.stderr);
        let traced = check_many_threads(&limited, 3, 100_000);
        assert!((limit / 8..=limit / 2 + 2).contains(&traced.events), "{}", traced.events);
    }
}

#[test]
#[ignore = "writes 4 GiB; tests/long/limits.sh runs it"]
fn at_full_size_a_ring_and_a_trace_stop_at_their_default_limits() {
    for (mode, calls, limit, warnings) in [("ring", 20_000_000, 64 << 20, 0), ("trace", 1_100_000_000, 4 << 30, 1)] {
        let full = run(&format!("many-threads 1 {calls}"), &format!("PROBE_MODE={mode}"));
        assert_eq!(full.warnings().len(), warnings, "{}", full.stderr);
        check_many_threads(&full, 1, calls);
        println!("{mode}: {} bytes", file_bytes(&full));
        assert!(file_bytes(&full).abs_diff(limit) < 1 << 20);
    }
}

#[test]
#[ignore = "writes 1 GB; tests/long/limits.sh runs it"]
fn at_full_size_only_an_export_that_viewers_cannot_open_gets_a_warning() {
    for (calls, too_large) in [(9_000_000, false), (15_000_000, true)] {
        let traced = run(&format!("calls {calls}"), TRACE).went_well();
        let (_, warnings) = traced.probe("export --format perfetto -o trace.pftrace");
        let megabytes = traced.directory.path().join("trace.pftrace").metadata().unwrap().len() / 1_000_000;
        println!("{calls} calls: {megabytes} MB");
        assert_eq!(megabytes > 500, too_large);
        let warning = format!("the export has {megabytes} MB, and viewers fail from about 500 MB; narrow it with");
        assert_eq!(warnings.contains(&warning), too_large, "{warnings}");
        assert_eq!(warnings.lines().count(), usize::from(too_large), "{warnings}");
    }
}

/// Whether the program has its run file mapped, once that shows it hanging. It is killed then.
fn maps_its_file(directory: &str, variables: &str) -> bool {
    let started = start("hang", &format!("{TRACE} PROBE_OUT={directory} {variables}"));
    let runs = started.path(directory);
    let hangs = || profile_of(&runs).processes[0].threads.first().is_some_and(|main| main.open.len() == 2);
    wait_until(|| !run_files(&runs).is_empty() && hangs());
    // A checkpoint is copied while the program runs, so its counts may be older than its stacks until the next one.
    wait_until(|| profile_of(&runs).regions().any(|region| region.calls == 20_000));
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", started.child.id())).unwrap();
    assert_eq!(probe_tests::report_json(&runs)["processes"][0]["state"], "running");
    let _killed = started.kill();
    let report = probe_tests::report_json(&runs);
    assert_eq!(report["processes"][0]["state"], "killed");
    assert_eq!(row(&report, "step")["calls"], 20_000);
    assert_eq!(open_calls(&report["processes"][0]["threads"][0]), ["dies", "last words"]);
    maps.contains(runs.canonicalize().unwrap().to_str().unwrap())
}

#[test]
fn checkpoints_take_the_place_of_the_mapping() {
    assert!(maps_its_file("runs", ""));
    assert!(!maps_its_file("runs", "PROBE_CHECKPOINT=20ms"));
}

#[test]
#[ignore = "needs a mount; tests/tools/mounts.sh runs it"]
fn mounted_network_file_system_gets_checkpoints_unasked() {
    let mount = std::env::var("NETWORK_MOUNT").unwrap();
    assert!(!maps_its_file(&format!("{mount}/killed"), ""));
    run("many-threads 3 50000", &format!("{TRACE} PROBE_OUT={mount}/exited")).went_well();
    assert_eq!(Traced::read(&run_files(format!("{mount}/exited").as_ref())[0]).calls("", "step"), 150_000);
}

#[test]
#[ignore = "needs a mount; tests/tools/mounts.sh runs it"]
fn mounted_btrfs_gets_checkpoints_unless_they_are_off() {
    let mount = std::env::var("BTRFS_MOUNT").unwrap();
    assert!(!maps_its_file(&format!("{mount}/unasked"), ""));
    assert!(maps_its_file(&format!("{mount}/off"), "PROBE_CHECKPOINT=off"));
}

#[test]
#[ignore = "needs a mount; tests/tools/mounts.sh runs it"]
fn mounted_file_system_that_refuses_a_mapping_gets_checkpoints() {
    let [allows, refuses] = ["NETWORK_MOUNT", "UNMAPPABLE_MOUNT"].map(|name| std::env::var(name).unwrap());
    assert!(maps_its_file(&format!("{allows}/mapped"), "PROBE_CHECKPOINT=off"));
    assert!(!maps_its_file(&format!("{refuses}/refused"), "PROBE_CHECKPOINT=off"));
}

/// On SMB a lock refuses the reads and writes of other descriptors, within its range.
#[test]
fn the_lock_of_a_living_recorder_covers_no_data() {
    let started = start("hang", TRACE);
    wait_until(|| !run_files(&started.path("probe-runs")).is_empty());
    let file = std::fs::File::open(&run_files(&started.path("probe-runs"))[0]).unwrap();
    let is_locked = |l_len| {
        let mut lock = libc::flock { l_type: libc::F_RDLCK as _, l_whence: 0, l_start: 0, l_len, l_pid: 0 };
        // SAFETY: the pointer is to a `flock`.
        assert_eq!(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &mut lock) }, 0);
        i32::from(lock.l_type) != libc::F_UNLCK
    };
    // A length of zero has no end, which is how the first release asks.
    let found = [1 << 60, 0].map(is_locked);
    started.kill();
    assert_eq!(found, [false, true]);
}

#[test]
fn with_checkpoints_an_exit_keeps_everything_and_a_kill_all_up_to_a_flush() {
    let variables = format!("{TRACE} PROBE_CHECKPOINT=3600");
    let exited = run("many-threads 5 30000", &variables).went_well();
    assert_eq!(row(&exited.report(), "step")["calls"], 150_000);
    assert_eq!(Traced::read(&exited.file()).calls("", "step"), 150_000);

    let killed = run("flush-and-die 30000 10", &variables);
    assert_eq!(counts(&killed.report()), expected([("step", 30_000), ("open", 0)]));
    assert!((30_000..=30_010).contains(&Traced::read(&killed.file()).calls("", "step")));

    let before_any = run("sigkill", &variables);
    assert!(Traced::read(&before_any.file()).calls("", "step") > 0, "full chunks are there, with their names");
}

/// The peak memory that recording adds to a scenario, its report included.
fn added_memory(arguments: &str, region: &str, calls: u64) -> u64 {
    let recorded = run(arguments, STATS).went_well();
    assert_eq!(row(&recorded.report(), region)["calls"], calls);
    let added = recorded.number().saturating_sub(run(arguments, "").went_well().number());
    println!("{arguments}: {added} bytes of memory, {} of file", file_bytes(&recorded));
    assert!(added < MOST_MEMORY);
    added
}

#[test]
fn memory_follows_the_shape_of_a_program_and_not_its_length() {
    const NOISE: u64 = 1 << 20;
    assert!(added_memory("calls 2000000", "step", 2_000_000) < added_memory("calls 1000", "step", 1000) + NOISE);
    assert!(added_memory("short-threads 4000", "step", 4000) < added_memory("short-threads 400", "step", 400) + NOISE);
    added_memory("recursion 100000 0", "descend", 100_000);
}

#[test]
#[ignore = "takes minutes; tests/long/memory.sh runs it"]
fn the_longest_runs_stay_under_64_megabytes() {
    added_memory("short-threads 100000", "step", 100_000);
    added_memory("recursion 100000 0", "descend", 100_000);
    added_memory("calls 1000000000", "step", 1_000_000_000);
}

#[test]
fn short_threads_share_rows_but_keep_their_own_tracks() {
    let threads = run("short-threads 600", TRACE).went_well();
    let report = threads.report();
    let rows = report["processes"][0]["threads"].as_array().unwrap();
    assert!((257..=260).contains(&rows.len()), "{}", rows.len());
    assert_eq!(rows.iter().map(|row| row["occupants"].as_u64().unwrap()).sum::<u64>(), 600);
    let csv = threads.text("export --format csv -o -");
    let tracks: std::collections::HashSet<_> = csv.lines().skip(1).map(|line| line.split(',').nth(1)).collect();
    assert_eq!(tracks.len(), 600);
}

#[test]
#[ignore = "fills seven trees; tests/tools/heavy.sh runs it"]
fn heavy_ended_threads_with_large_trees_share_rows_sooner() {
    let threads = run("pairs-in-turn 300 7", &format!("{STATS} PROBE_REPORT=off")).went_well();
    let profile = profile_of(&threads.directory.path().join("probe-runs"));
    let occupants: Vec<_> = profile.processes[0].threads.iter().map(|thread| thread.occupants).collect();
    assert!(matches!(occupants[..], [1, 1, 5] | [1, 1, 1, 4]), "{occupants:?}");
    assert!(profile.regions().map(|row| row.calls).eq([7 * 301; 300]));
}

#[test]
fn calls_past_the_deepest_frame_are_counted_and_noted() {
    let depth = (1 << 20) + 10;
    let deep = run(&format!("too-deep {depth}"), STATS).went_well();
    assert_eq!(deep.printed_calls("level"), [depth]);
    assert!(deep.stderr.contains("10 calls were nested too deeply"), "{}", deep.stderr);
    assert_eq!(deep.report()["processes"][0]["too_deep"], 10);
}

#[test]
fn a_full_tree_is_folded_and_noted_and_each_region_stays_exact() {
    let wide = run("pairs 370", STATS).went_well();
    assert!(wide.stderr.contains("a call tree was full"));
    let calls = counts(&wide.report());
    assert!(calls.len() == 370 && calls.values().all(|&calls| calls == 371), "{calls:?}");
}

#[test]
fn a_long_name_is_cut_and_marked() {
    let report = run("long-name 50000", STATS).went_well().report();
    let name = report["regions"][0]["name"].as_str().unwrap();
    assert!(name.ends_with("ä…[cut]") && (16_370..=16_384).contains(&name.len()), "{}", name.len());
}

#[test]
#[ignore = "has 100,000 names; tests/tools/heavy.sh runs it"]
fn heavy_names_past_the_last_share_one_region() {
    let named = run("names 100020", &format!("{STATS} PROBE_REPORT=off"));
    assert!(matches!(named.warnings()[..], [line] if line.contains("over 100000 run-time names")), "{}", named.stderr);
    let profile = profile_of(&named.directory.path().join("probe-runs"));
    let shared = profile.regions().filter(|row| row.calls != 1).map(|row| (&*row.probe.name, row.calls));
    assert_eq!((shared.collect::<Vec<_>>(), profile.regions().count()), (vec![("(further names)", 20)], 100_001));
}

#[test]
#[ignore = "starts 65,537 threads; tests/long/limits.sh runs it"]
fn at_full_size_no_thread_repeats_the_key_of_an_open_interval() {
    let csv = run("interval-outlasts-threads 65536", TRACE).went_well().text("export --format csv -o -");
    let times = |row: &str| [2, 3].map(|column| row.split(',').nth(column).unwrap().parse::<u64>().unwrap());
    let mut intervals: Vec<_> = csv.lines().skip(1).map(times).collect();
    intervals.sort();
    assert_eq!(intervals.len(), 65_537);
    assert!(intervals.iter().all(|[_, end]| *end <= intervals[0][1]), "the first took another's end");
}
