//! What is left of a program that dies.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use probe_tests::child::{Ended, Started, Traced, open_calls, run_files, wait_until};
use probe_tests::scenario::{STATS, TRACE, figure, label, number, row, rows};
use probe_tests::{program, report_json};
use serde_json::Value;

const WORKERS: usize = 4;
const RING: &str = "PROBE_MODE=ring PROBE_TRACE_LIMIT=256K";
const CHECKPOINTS: &str = "PROBE_MODE=trace PROBE_CHECKPOINT=5ms";
/// Two bytes an event.
const EVENTS_IN_A_CHUNK: u64 = 32 << 10;

fn start(arguments: &str, variables: &str) -> Started {
    Started::new(program(env!("CARGO_BIN_EXE_hard_cases")), arguments, variables)
}

#[test]
fn every_death_leaves_the_profile_and_the_timeline_up_to_it() {
    let deaths = [
        ("sigkill", libc::SIGKILL),
        ("abort", libc::SIGABRT),
        ("segfault", libc::SIGSEGV),
        ("overflow", libc::SIGABRT),
    ];
    for (death, signal) in deaths {
        let run = start(death, TRACE).wait();
        assert_eq!(run.status.signal(), Some(signal), "{death}");
        let report = run.report();
        assert_eq!(report["processes"][0]["state"], "killed");
        assert_eq!(row(&report, "step")["calls"], 20_000);
        let threads = &report["processes"][0]["threads"];
        let open = open_calls(&threads[0]);
        assert_eq!(open[..2], ["dies", "last words"]);
        assert_eq!(open.len() > 1000, death == "overflow");
        assert_eq!(open_calls(&threads[1]), ["bystander"]);
        assert!(figure(&report, "dies", "total_ns") > figure(&report, "step", "total_ns"));
        let table = run.text("report");
        assert!(table.contains("(killed)") && table.contains("last words"), "{table}");

        // A stack may overflow between the two stores that begin a call.
        let rows = run.text("export --format csv -o -").lines().count() - 1;
        assert!(rows.abs_diff(20_001 + open.len()) <= usize::from(death == "overflow"), "{death}: {rows}");
        let (perfetto, complaints) = run.probe("export --format perfetto -o -");
        assert!(complaints.is_empty() && perfetto.len() > 20_000 * 10, "{complaints}");
        assert!(perfetto.windows(10).any(|bytes| bytes == b"last words"));
    }
}

#[test]
fn a_hang_has_its_length_by_the_heartbeat() {
    let started = start("hang", STATS);
    let open_ns = |report: &Value| number(&report["processes"][0]["threads"][0]["open"][1], "open_ns");
    // This reader goes by the file alone, and does not ask the system whether the program is still there.
    wait_until(|| {
        let runs = started.path("probe-runs");
        let profile = (!run_files(&runs).is_empty()).then(|| probe_tests::profile_of(&runs));
        let open = profile.as_ref().and_then(|profile| profile.processes[0].threads.first()?.open.get(1));
        open.is_some_and(|call| call.open_ns > 200_000_000)
    });
    assert_eq!(report_json(started.path("probe-runs"))["processes"][0]["state"], "running");
    assert!(open_ns(&started.kill().report()) > 199_000_000);
}

/// What a series of kills has met.
#[derive(Debug, Default)]
struct Tally {
    before_the_file: u32,
    calls: u64,
    /// Workers whose last call had ended for the recorder, and not yet for the program.
    in_flight: u32,
}

/// The program's own count for each worker.
fn counts(run: &Ended) -> Vec<u64> {
    let bytes = std::fs::read(run.directory.path().join("counts")).unwrap();
    let words = bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
    words.chain(std::iter::repeat(0)).take(WORKERS).collect()
}

/// A third of the kills come during the start, and the others up to 60 ms into the work.
fn kill_at_random(kills: u32, variables: &str) -> Tally {
    let (mut random, mut tally) = (fastrand::Rng::with_seed(4), Tally::default());
    for kill in 0..kills {
        let started = start(&format!("counted {WORKERS}"), variables);
        while !started.path("counts").exists() {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_micros(random.u64(..if kill % 3 == 0 { 1500 } else { 60_000 })));
        let run = started.kill();
        assert_eq!((run.status.signal(), &*run.stderr), (Some(libc::SIGKILL), ""));
        let own = counts(&run);
        tally.calls += own.iter().sum::<u64>();
        if run.files().is_empty() {
            assert_eq!(own, [0; WORKERS]);
            tally.before_the_file += 1;
        } else {
            tally.in_flight += check(&run, &own, variables);
        }
    }
    assert!(tally.calls > 0, "{tally:?}");
    tally
}

fn check(run: &Ended, own: &[u64], variables: &str) -> u32 {
    let report: Value = serde_json::from_str(&run.text("report --json --by thread")).unwrap();
    assert_eq!(report["processes"][0]["state"], "killed");
    let traced = Traced::read(&run.file());
    let mut in_flight = 0;
    for (worker, &own) in own.iter().enumerate() {
        let name = format!("worker{worker}");
        let steps = rows(&report).filter(|row| label(row) == "step" && row["thread"] == name);
        let counted: u64 = steps.map(|row| row["calls"].as_u64().unwrap()).sum();
        let in_trace = traced.calls(&name, "step");
        let figures = format!("{name}: {own} calls, {counted} counted, {in_trace} traced");
        assert!(counted <= own + 1 && in_trace <= own + 1, "{figures}");
        assert!(counted >= own || variables == CHECKPOINTS, "{figures}");
        assert!(in_trace >= own || variables != TRACE, "{figures}");
        // Only the chunk that a thread was filling waits for a checkpoint.
        assert!(in_trace + EVENTS_IN_A_CHUNK / 2 >= own || variables == RING, "{figures}");
        in_flight += u32::from(counted > own);
    }
    let lost = traced.process.shortfalls.lost_events;
    if variables == RING {
        // A kill may come between a chunk's overwriting and its counting.
        let doubt = WORKERS as u64 * EVENTS_IN_A_CHUNK;
        assert!((traced.events + lost).abs_diff(2 * own.iter().sum::<u64>()) <= doubt);
    } else {
        assert_eq!(lost, 0);
        assert!(traced.gaps == 0 || variables == CHECKPOINTS, "{} gaps", traced.gaps);
    }
    in_flight
}

#[test]
fn random_kills_lose_and_double_no_call() {
    kill_at_random(24, TRACE);
}

#[test]
fn random_kills_of_a_ring_keep_exact_statistics() {
    kill_at_random(12, RING);
}

#[test]
fn random_kills_between_checkpoints_invent_no_call() {
    kill_at_random(12, CHECKPOINTS);
}

#[test]
#[ignore = "takes minutes; tests/long/kills.sh runs it"]
fn a_thousand_kills_in_each_mode() {
    for variables in [TRACE, RING, CHECKPOINTS] {
        println!("{variables}: {:?}", kill_at_random(1000, variables));
    }
}
