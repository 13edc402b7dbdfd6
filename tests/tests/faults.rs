//! When the system fails the recorder, the program runs on with its output and status, one warning, and its table.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use probe_tests::child::{Ended, Started, Traced, run_files};
use probe_tests::scenario::{STATS, TRACE, number};
use probe_tests::{probe, program, report_json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_hard_cases");
const MODES: [&str; 4] = [STATS, TRACE, "PROBE_MODE=ring", "PROBE_MODE=trace PROBE_CHECKPOINT=5ms"];
const NO_REPORT: &str = "no memory left to print the report";
const STEPS: u64 = 200_000;

#[track_caller]
fn unharmed(started: Started) -> Ended {
    let run = started.wait();
    assert_eq!((run.status.code(), &*run.stdout), (Some(7), "the result\n"), "{}: {}", run.status, run.stderr);
    run
}

#[track_caller]
fn survives(arguments: &str, variables: &str, cause: &str) -> Ended {
    let run = unharmed(Started::new(program(PROGRAM), arguments, variables));
    let warnings = run.warnings();
    assert!(matches!(warnings[..], [line] if line.contains(cause)), "`{arguments}`, {variables}: {warnings:?}");
    assert_eq!(run.printed_calls("step"), [STEPS], "`{arguments}`, {variables}");
    run
}

/// A file that could not grow is still read, and says what it lacks.
#[track_caller]
fn check_incomplete_file(file: &std::path::Path) {
    let process = &report_json(file)["processes"][0];
    assert_eq!((&process["state"], &process["incomplete"]), (&"exited".into(), &true.into()));
    assert!(process["traced"] == false || number(process, "lost_events") > 0);
    Traced::read(file);
}

#[test]
fn without_a_fault_there_is_no_warning() {
    for variables in MODES {
        let run = unharmed(Started::new(program(PROGRAM), "no-fault", variables));
        assert_eq!((run.warnings(), run.printed_calls("step")), (vec![], vec![STEPS]));
    }
}

#[test]
fn a_file_limit_too_low_to_start_leaves_no_file() {
    for (variables, limit) in MODES.into_iter().zip([0, 0, 4096, 65_535]) {
        let run = survives(&format!("file-limit {limit}"), variables, "File too large");
        assert_eq!(fs::read_dir(run.directory.path().join("probe-runs")).unwrap().count(), 0);
    }
}

#[test]
fn a_file_limit_that_is_reached_leaves_a_file_that_says_so() {
    for variables in MODES {
        for limit in [65_536, 250_001] {
            check_incomplete_file(&survives(&format!("file-limit {limit}"), variables, "File too large").file());
        }
    }
}

#[test]
fn a_file_limit_may_come_in_the_middle_of_a_run() {
    for variables in MODES {
        for limit in [0, 100_000] {
            let run = survives(&format!("later-file-limit {limit}"), variables, "File too large");
            // With checkpoints, a file that takes no write at all stays as it was.
            if limit > 0 || !variables.contains("CHECKPOINT") {
                check_incomplete_file(&run.file());
            }
        }
    }
}

#[test]
fn a_directory_that_cannot_be_had_costs_only_the_file() {
    survives("read-only", TRACE, "Permission denied");
    survives("read-only", "PROBE_OUT=.", "Permission denied");
    survives("no-working-directory", TRACE, "No such file or directory");
    survives("no-fault", "PROBE_OUT=/dev/null/runs", "Not a directory");
    survives("no-fault", &format!("PROBE_OUT={}", "long/".repeat(1000)), "too long");
}

#[test]
fn a_deleted_file_or_directory_is_told() {
    for variables in MODES {
        survives("deleted-file", variables, "was deleted");
        survives("deleted-directory", variables, "was deleted");
    }
}

#[test]
fn a_copy_over_the_live_file_is_fatal_unless_it_takes_checkpoints() {
    let copied_over = |variables| Started::new(program(PROGRAM), "copied-over", variables);
    assert_eq!(copied_over(STATS).wait().status.signal(), Some(libc::SIGBUS));
    for variables in ["PROBE_MODE=trace", "PROBE_MODE=ring PROBE_TRACE_LIMIT=256K"] {
        let run = survives("copied-over", &format!("{variables} PROBE_CHECKPOINT=1h"), "was truncated");
        assert_every_event_is_kept_or_counted(&run, STEPS + 1000);
    }
}

#[track_caller]
fn assert_every_event_is_kept_or_counted(run: &Ended, calls: u64) {
    let (kept, lost) = (Traced::read(&run.file()).events, number(&run.report()["processes"][0], "lost_events"));
    assert!(lost > 0 && kept + lost == 2 * calls, "{kept} kept and {lost} lost");
}

#[test]
fn a_ring_that_cannot_grow_keeps_the_latest_events() {
    let run = survives("file-limit-on-one-thread 500000", "PROBE_MODE=ring", "File too large");
    assert_every_event_is_kept_or_counted(&run, STEPS);
    let traced = Traced::read(&run.file());
    assert!(traced.gaps == 0 && traced.events > 50_000, "{} gaps among {} events", traced.gaps, traced.events);
}

#[test]
fn under_probe_run_a_program_that_cannot_save_prints_its_own_table() {
    let supervised = |arguments| {
        let mut command = probe();
        command.args(["run", "--", PROGRAM]);
        unharmed(Started::new(command, arguments, ""))
    };
    let faults = [
        ("file-limit 0", "File too large"),
        ("later-file-limit 0", "File too large"),
        ("deleted-file", "was deleted"),
        ("deleted-directory", "was deleted"),
    ];
    for (arguments, cause) in faults {
        let run = supervised(arguments);
        assert!(run.warnings()[0].contains(cause), "{}", run.stderr);
        assert_eq!(run.printed_calls("step").first(), Some(&STEPS), "{arguments}");
    }
    assert_eq!(supervised("no-fault").printed_calls("step"), [STEPS]);
}

fn with_room(scenario: &str, room: u64, variables: &str) -> Ended {
    unharmed(Started::new(program(PROGRAM), &format!("{scenario} {room}"), variables))
}

#[test]
#[ignore = "uses up its memory nine times; tests/tools/heavy.sh runs it"]
fn heavy_a_recorder_that_runs_out_of_memory_still_reports() {
    for variables in ["PROBE_LEVEL=all", STATS, TRACE] {
        for room in [0, 100_000, 500_000] {
            let run = with_room("later-memory-limit", room, variables);
            assert!(matches!(run.warnings()[..], [line] if line.contains("memory")), "{variables}: {}", run.stderr);
            assert!(run.printed_calls("step") == [1000] && run.stderr.contains("were missed"), "{}", run.stderr);
        }
    }
}

#[test]
#[ignore = "uses up its memory 16 times; tests/tools/heavy.sh runs it"]
fn heavy_however_little_memory_there_is_at_the_start_the_program_runs_on() {
    for variables in ["PROBE_LEVEL=all", TRACE] {
        for room in [0, 70_000, 150_000, 300_000, 600_000, 1_500_000, 8_600_000, 9_200_000] {
            let run = with_room("memory-limit", room, variables);
            let faults = run.warnings().into_iter().filter(|line| !line.contains(NO_REPORT));
            assert_eq!(faults.count(), 1, "{room}, {variables}: {}", run.stderr);
            assert!(room < 9_200_000 || run.printed_calls("step") == [1000], "{}", run.stderr);
        }
    }
}

#[test]
fn a_report_that_does_not_fit_in_memory_is_left_out_and_the_file_is_whole() {
    let printed = [0, 16, 48, 64, 80, 136].map(|megabytes| {
        let run = with_room("exit-with-little-memory", megabytes << 20, STATS);
        assert_eq!(probe_tests::profile_of(&run.directory.path().join("probe-runs")).regions().count(), 10_000);
        assert_ne!(run.stderr.contains("name9999"), run.stderr.contains(NO_REPORT));
        run.warnings().is_empty()
    });
    assert!(printed.is_sorted() && !printed[0] && printed[5], "{printed:?}");
}

#[test]
#[ignore = "needs a mount; tests/tools/mounts.sh runs it"]
fn mounted_small_disk_fills_up() {
    let disk = std::path::PathBuf::from(std::env::var("SMALL_MOUNT").unwrap());
    for variables in MODES {
        for (free, has_file) in [(0, false), (40_000, false), (100_000, true), (250_000, true)] {
            let directory = tempfile::tempdir_in(&disk).unwrap();
            let mut ballast = fs::File::create(directory.path().join("ballast")).unwrap();
            let full = std::io::copy(&mut std::io::repeat(1), &mut ballast).unwrap_err();
            assert_eq!(full.kind(), std::io::ErrorKind::StorageFull);
            ballast.set_len(ballast.metadata().unwrap().len() - free).unwrap();
            survives("no-fault", &format!("{variables} PROBE_OUT={}", directory.path().display()), "No space left");
            let files = run_files(directory.path());
            assert_eq!(files.len(), usize::from(has_file));
            files.iter().for_each(|file| check_incomplete_file(file));
        }
    }
}

#[test]
#[ignore = "needs a mount; tests/tools/mounts.sh runs it"]
fn mounted_btrfs_fills_up_under_a_file_that_was_written_out() {
    let disk = std::env::var("BTRFS_MOUNT").unwrap();
    for variables in MODES {
        let directory = tempfile::tempdir_in(&disk).unwrap();
        survives("disk-fills", &format!("{variables} PROBE_OUT={}", directory.path().display()), "No space left");
        Traced::read(&run_files(directory.path())[0]);
        drop(directory);
        // The room of deleted files comes back with the next commit.
        assert!(program("sync").args(["--file-system", &disk]).status().unwrap().success());
    }
}
