//! `PROBE_FORWARD` and the spam rule, against stand-ins for ROCTX and Score-P that record their calls.

#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use probe_tests::program;
use probe_tests::scenario::{Run, STATS, row};
use probe_tests::scratch::{empty_directory, repository};
use serde_json::Value;

const ROCTX: &str = "librocprofiler-sdk-roctx.so.1";
const SCOREP: &str = "libscorep_adapter_user_event.so";
/// No total reaches this, however slow the machine is.
const ALWAYS_SHORT: &str = "PROBE_SPAM_TIME=1000s";
const STEP: &str = "fn forward::step(times: u32)";

/// A directory with both libraries, and in its folder `old` ROCTX under its former name.
static STAND_INS: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = empty_directory(Path::new(env!("CARGO_TARGET_TMPDIR")).join("stand-ins"));
    for (library, cfg) in [(ROCTX, "roctx"), (SCOREP, "scorep")] {
        let status = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args(["--edition=2024", "--crate-type=cdylib", "-Cstrip=debuginfo", "--cfg", cfg, "-o"])
            .args([directory.join(library), repository().join("tests/stand_ins/profiler.rs")])
            .status();
        assert!(status.unwrap().success());
    }
    fs::create_dir(directory.join("old")).unwrap();
    fs::copy(directory.join(ROCTX), directory.join("old/libroctx64.so.4")).unwrap();
    directory
});

fn forward(loader_variable: &str, file: &str) -> Command {
    let mut command = program(env!("CARGO_BIN_EXE_forward"));
    command.env(loader_variable, STAND_INS.join(file));
    command
}

fn run(scenario: &str, variables: &str) -> Run {
    Run::of(forward("LD_LIBRARY_PATH", ""), scenario, &format!("{STATS} PROBE_FORWARD=roctx,scorep {variables}"))
}

/// The thread, the verb and the text of each call, up to the hook at exit of the first thread.
fn calls(run: &Run, back_end: &str) -> Vec<[String; 3]> {
    let log = fs::read_to_string(run.files()[0].parent().unwrap().with_file_name(format!("{back_end}.log"))).unwrap();
    let parse = |line: &str| line.split('\t').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap();
    let mut calls: Vec<[String; 3]> = log.lines().map(parse).collect();
    assert_eq!(calls.pop().unwrap()[1], "close", "{back_end} was called after its end");
    calls
}

/// What each thread did, as in `outer[ inner[ ] ]`. It checks that all is ended, and in the right order.
#[track_caller]
fn threads(run: &Run, back_end: &str) -> Vec<String> {
    let mut threads = Vec::<(String, Vec<String>, Vec<String>)>::new();
    let mut ranges = BTreeMap::new();
    for [thread, verb, text] in calls(run, back_end) {
        let at = threads.iter().position(|(known, ..)| *known == thread).unwrap_or_else(|| {
            threads.push((thread, Vec::new(), Vec::new()));
            threads.len() - 1
        });
        let (_, stack, words) = &mut threads[at];
        match &*verb {
            "push" => {
                words.push(format!("{text}["));
                stack.push(text);
            }
            "pop" => {
                let name = stack.pop().expect("a pop has its push");
                assert!(back_end == "ROCTX" || name == text, "{text} ended inside {name}");
                words.push("]".to_owned());
            }
            "mark" => words.push(format!("{text}!")),
            "start" => {
                let (id, name) = text.split_once(' ').unwrap();
                ranges.insert(id.to_owned(), name.to_owned());
                words.push(format!("+{name}#{id}"));
            }
            "stop" => words.push(format!("-{}#{text}", ranges.remove(&text).expect("a stop has its start"))),
            _ => {}
        }
    }
    assert!(
        ranges.is_empty() && threads.iter().all(|(_, stack, _)| stack.is_empty()),
        "left open: {ranges:?} {threads:?}"
    );
    threads.into_iter().map(|(.., words)| words.join(" ")).collect()
}

/// Score-P gets what ROCTX does, without the marks and the detached intervals.
#[track_caller]
fn assert_forwarded(run: &Run, expected: &[&str]) {
    assert_eq!(threads(run, "ROCTX"), expected);
    let nests = |word: &&str| !word.ends_with('!') && !word.contains('#');
    let nested: Vec<_> =
        expected.iter().map(|all| all.split(' ').filter(nests).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(threads(run, "SCOREP"), nested);
}

fn count(run: &Run, word: &str) -> usize {
    threads(run, "ROCTX").iter().map(|thread| thread.matches(word).count()).sum()
}

fn figures(report: &Value, label: &str) -> [u64; 3] {
    ["calls", "forwarded", "held_back"].map(|key| row(report, label)[key].as_u64().unwrap())
}

fn warnings(run: &Run) -> Vec<&str> {
    run.stderr
        .lines()
        .filter(|line| line.starts_with("probe: ignoring") || line.contains("nothing is forwarded"))
        .collect()
}

#[test]
fn everything_is_mirrored_from_every_thread_in_every_mode() {
    let main = format!(
        "main[ {STEP}[ leaf[ ] leaf[ ] ] Nested[ Tick! ] carrier[ ] task[ ] task[ ] zero\\0byte größe[ ] \
         +Apart#0 +Apart#1 ]"
    );
    for variables in ["", "PROBE_MODE=trace", "PROBE_CLOCK=monotonic", "PROBE_BUDGET=1%"] {
        let run = run("tour", variables);
        assert_forwarded(&run, &[&main, &format!("{STEP}[ leaf[ ] ] -Apart#1 -Apart#0")]);
        assert_eq!(figures(&run.json("report"), "leaf"), [3, 3, 0]);
        assert!(warnings(&run).is_empty() && !run.stderr.contains("held back"), "{}", run.stderr);
    }
}

#[test]
fn scorep_learns_each_regions_signature_and_place_once() {
    let run = run("tour", "");
    let report = run.json("report");
    let calls = calls(&run, "SCOREP");
    for (label, region_type) in [("step", 1), ("leaf", 0)] {
        let row = row(&report, label);
        let [name, file] = ["name", "file"].map(|key| row[key].as_str().unwrap());
        let inits = calls.iter().filter(|[_, verb, text]| verb == "init" && text.ends_with(name));
        assert_eq!(
            inits.map(|[.., text]| text).collect::<Vec<_>>(),
            [&format!("{region_type} {file}:{} {name}", row["line"])]
        );
    }
}

#[test]
fn a_region_that_scorep_refuses_is_never_entered() {
    let run = run("refused", "");
    assert_eq!([threads(&run, "ROCTX"), threads(&run, "SCOREP")], [["refused[ ]"], [""]]);
}

#[test]
fn roctx_is_found_under_its_old_name_and_first_of_all_in_the_process() {
    let variables = format!("{STATS} PROBE_FORWARD=roctx");
    assert_eq!(count(&Run::of(forward("LD_LIBRARY_PATH", "old"), "recursion", &variables), "recurse["), 10);
    // Only the preloaded copy calls back.
    let mut preloaded = forward("LD_PRELOAD", "old/libroctx64.so.4");
    preloaded.env("LD_LIBRARY_PATH", &*STAND_INS);
    assert_eq!(Run::of(preloaded, "call-back", &variables).json("report")["processes"][0]["missed"], 2);
}

/// The ROCTX libraries in a process that has met a probe, where the loader can find both.
fn loaded_roctx(scenario: &str, variables: &str) -> Value {
    let mut command = program(env!("CARGO_BIN_EXE_forward"));
    command.env("LD_LIBRARY_PATH", std::env::join_paths([STAND_INS.clone(), STAND_INS.join("old")]).unwrap());
    let run = Run::of(command, scenario, &format!("{STATS} PROBE_FORWARD=roctx {variables}"));
    assert_eq!(threads(&run, "ROCTX"), ["leaf[ ]"]);
    run.said()
}

#[test]
fn roctx_is_the_library_that_is_loaded_already_or_that_rocprof_hears() {
    let [new, old] = [ROCTX, "libroctx64.so.4"].map(|library| Value::from([library]));
    assert_eq!(loaded_roctx("libraries", ""), new);
    assert_eq!(loaded_roctx("libraries-after-dlopen", ""), old);
    assert_eq!(loaded_roctx("libraries", "ROCTRACER_DOMAIN=:roctx:hip"), old);
    assert_eq!(loaded_roctx("libraries", "ROCTRACER_DOMAIN=:hip"), new);
}

#[test]
fn a_back_ends_own_time_and_calls_stay_out_of_the_region() {
    let run = Run::of(forward("LD_PRELOAD", ROCTX), "call-back", &format!("{STATS} PROBE_FORWARD=roctx"));
    assert_eq!(threads(&run, "ROCTX"), ["quick[ ]"]);
    let (total, around) =
        (row(&run.json("report"), "quick")["total_ns"].as_u64().unwrap(), run.said().as_u64().unwrap());
    assert!(total + 39_000_000 < around, "{total} ns of {around}, of which the back end slept 40 ms");
}

#[test]
fn the_variable_alone_records_and_reads_as_people_type_it() {
    let mut command = forward("LD_LIBRARY_PATH", "");
    command.env("PROBE_FORWARD", " ROCTX , roctx,");
    let run = Run::of(command, "recursion", "");
    assert!(warnings(&run).is_empty() && run.stderr.contains("1 call was held back"), "{}", run.stderr);
    for variables in ["PROBE_FORWARD=none", "PROBE_FORWARD=scorep PROBE_LEVEL=off", "PROBE_SPAM_CALLS=3"] {
        assert_eq!(Run::of(forward("LD_LIBRARY_PATH", "old"), "recursion", variables).stderr, "");
    }
}

#[test]
fn an_absent_back_end_gets_one_line_and_the_others_go_on() {
    let run = Run::of(forward("LD_LIBRARY_PATH", "old"), "tour", &format!("{STATS} PROBE_FORWARD=scorep,roctx"));
    let recipe = "`scorep --user --thread=pthread --nocompiler` and `-Wl,--no-as-needed";
    assert!(matches!(warnings(&run)[..], [line] if line.contains("to scorep") && line.contains(recipe)));
    assert_eq!(count(&run, "leaf["), 3);

    let run = Run::of(forward("LD_LIBRARY_PATH", "nowhere"), "many", &format!("{STATS} PROBE_FORWARD=nvtx,roctx"));
    let [nvtx, roctx] = warnings(&run)[..] else { panic!("{}", run.stderr) };
    assert!(nvtx.contains("cargo feature `nvtx`") && roctx.contains("LD_LIBRARY_PATH"), "{}", run.stderr);
    let leaf = row(&run.json("report"), "leaf").clone();
    assert_eq!((leaf["calls"].as_u64(), leaf.get("forwarded")), (Some(25), None));
}

#[test]
fn a_bad_value_is_named_and_counts_as_unset() {
    let unknown = Run::of(forward("LD_LIBRARY_PATH", ""), "recursion", "PROBE_FORWARD=roctx,vtune");
    let accepted = "`none`, or any of `nvtx`, `roctx`, `scorep`, with commas between";
    assert_eq!(unknown.stderr, format!("probe: ignoring PROBE_FORWARD=\"roctx,vtune\": it takes {accepted}\n"));
    let run = run("recursion", "PROBE_SPAM_CALLS=-1 PROBE_SPAM_TIME=soon PROBE_SPAM_MEAN=-1us");
    assert_eq!((warnings(&run).len(), count(&run, "recurse[")), (3, 10));
}

#[test]
fn recursion_skips_only_the_eleventh_entry_and_none_after_a_long_call() {
    let nest = |depth| format!("{}{}", "recurse[ ".repeat(depth), "] ".repeat(depth));
    let short = run("recursion", "");
    assert_forwarded(&short, &[nest(10).trim_end()]);
    assert_eq!(figures(&short.json("report"), "recurse"), [11, 10, 1]);
    let long = run("long-then-recursion", "");
    assert_forwarded(&long, &[(nest(1) + &nest(11)).trim_end()]);
    assert_eq!(figures(&long.json("report"), "recurse"), [12, 12, 0]);
}

#[test]
fn the_thresholds_are_in_real_time() {
    for milliseconds in [19, 30, 60] {
        let run = run("long-then-recursion", &format!("PROBE_SPAM_TIME={milliseconds}ms"));
        let percent_of_threshold = run.said().as_u64().unwrap() / (milliseconds * 10_000);
        let forwarded = count(&run, "recurse[");
        let agrees =
            (forwarded == 10 && percent_of_threshold <= 100) || (forwarded == 12 && percent_of_threshold >= 99);
        assert!(agrees, "{forwarded} calls after one of {percent_of_threshold}% of {milliseconds} ms");
    }
}

#[test]
fn each_variable_moves_its_threshold() {
    for (variables, forwarded) in [
        ("PROBE_SPAM_TIME=0", 25),
        ("PROBE_SPAM_TIME=1000s PROBE_SPAM_CALLS=0", 0),
        ("PROBE_SPAM_TIME=1000s PROBE_SPAM_CALLS=24", 24),
        ("PROBE_SPAM_TIME=1ns PROBE_SPAM_CALLS=0 PROBE_CLOCK=monotonic", 24),
        ("PROBE_SPAM_TIME=0 PROBE_SPAM_MEAN=1000s", 10),
        ("PROBE_SPAM_TIME=0 PROBE_SPAM_MEAN=1ns", 25),
    ] {
        let run = run("many", variables);
        assert_eq!(count(&run, "leaf[") as u64, forwarded, "{variables}");
        assert_eq!(figures(&run.json("report"), "leaf"), [25, forwarded, 25 - forwarded], "{variables}");
    }
}

#[test]
fn the_report_says_what_was_held_back() {
    let run = run("many", ALWAYS_SHORT);
    assert_eq!(["leaf[", "task[", "Nested[", "Tick!"].map(|word| count(&run, word)), [10, 10, 10, 12]);
    let report = run.json("report");
    assert_eq!((figures(&report, "task"), row(&report, "Nested (well)")["held_back"].as_u64()), ([1, 10, 4], Some(2)));
    for table in [&run.stderr, &run.probe("report --tree")] {
        let note = "Note: 21 calls were held back from PROBE_FORWARD: 15 of leaf, 4 of task, 2 of Nested.";
        assert!(table.contains(note), "{table}");
    }
}

#[test]
fn each_thread_has_its_own_count_also_on_a_reused_recorder() {
    let run = run("threads", &format!("{ALWAYS_SHORT} PROBE_SPAM_CALLS=2"));
    assert_eq!((count(&run, "leaf["), figures(&run.json("report"), "leaf")), (600, [900, 600, 300]));
}

#[test]
fn a_reset_starts_the_rule_anew_but_for_open_calls() {
    let run = run("reset", &format!("{ALWAYS_SHORT} PROBE_SPAM_CALLS=2"));
    assert_forwarded(&run, &["open[ leaf[ ] leaf[ ] leaf[ ] leaf[ ] ]"]);
    let report = run.json("report");
    assert_eq!([figures(&report, "open"), figures(&report, "leaf")], [[1, 1, 0], [3, 2, 1]]);
}

#[test]
fn under_a_budget_only_timed_calls_are_forwarded() {
    let run = run("hot", "PROBE_BUDGET=1% PROBE_SPAM_TIME=0");
    let report = run.json("report");
    let timed = row(&report, "hot")["timed_calls"].as_u64().unwrap();
    assert_eq!((count(&run, "hot[") as u64, figures(&report, "hot")), (timed, [20_000, timed, 0]));
    assert!(timed < 10_000, "{timed}");
}

#[test]
fn detached_intervals_past_the_limit_are_held_back_and_counted() {
    let run = run("many-intervals", "");
    let held_back = row(&run.json("report"), "Apart")["held_back"].as_u64().unwrap();
    assert_eq!(count(&run, "+Apart") as u64 + held_back, 17_000);
    assert!((616..5000).contains(&held_back), "{held_back}");
}

#[test]
fn panics_misused_guards_and_a_threads_end_balance() {
    let main = "unwound[ Nested[ ] ] early[ late[ ] ] moved[ taker[ after[ ] ] ] task[ ] task[ ]";
    assert_forwarded(&run("misuses", ""), &[main, "leaked[ ]"]);
}

#[test]
fn pauses_and_level_changes_balance() {
    assert_forwarded(&run("controls", ""), &["before[ ] outlasting[ inside[ ] ] last[ ]"]);
}

#[test]
fn finish_and_exit_end_what_is_open() {
    let main = "outer[ inner[ +Apart#0 ] ] -Apart#0";
    assert_forwarded(&run("finish", ""), &[main, "worker[ waiting[ ] ]"]);
    assert_forwarded(&run("exit", ""), &[main]);
}

#[test]
fn a_forked_child_leaves_its_parents_ranges_alone() {
    assert_forwarded(&run("fork", ""), &["parent[ +Apart#0 ] -Apart#0", "child[ ]"]);
}

#[test]
fn no_library_is_loaded_in_a_signal_handler() {
    let run = run("first-in-handler", "");
    assert_eq!(run.said(), false);
    assert_forwarded(&run, &["afterwards[ ]"]);
}
