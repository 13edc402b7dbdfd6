//! Forks, `exec`, daemons, libraries, and regions in places where little is allowed.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use probe_tests::child::{Ended, Started, Traced, open_calls, run_files, wait_until};
use probe_tests::scenario::{STATS, TRACE, counts, expected, figure, label, number, row, rows};
use probe_tests::{plugin, program, report_json};
use serde_json::Value;

const CUT: &str = "probe: the rest is cut, since stderr is non-blocking and is not being read";

const DIVERTED: &str = "probe: the program has closed or replaced its stderr, and descriptor 2 may hold data, \
                        so this goes to the stderr that it started with";

const CHECKPOINTS: &str = "PROBE_MODE=trace PROBE_CHECKPOINT=5ms";

fn start(arguments: &str, variables: &str) -> Started {
    Started::new(program(env!("CARGO_BIN_EXE_hard_cases")), arguments, variables)
}

fn run(arguments: &str, variables: &str) -> Ended {
    start(arguments, variables).wait().went_well()
}

/// `$0` is the program, and `PWD` is set as it is for a user.
fn script(text: &str, variables: &str) -> Ended {
    let mut shell = program("sh");
    shell.args(["-c", text, env!("CARGO_BIN_EXE_hard_cases")]);
    Started::new(shell, "", variables).wait()
}

/// The line may have redirections.
fn from_a_shell(line: &str, variables: &str) -> Ended {
    script(&format!(r#"exec "$0" {line}"#), variables).went_well()
}

fn with_plugin(scenario: &str, variables: &str) -> Ended {
    let mut host = program(env!("CARGO_BIN_EXE_hard_cases"));
    host.arg(scenario).arg(plugin());
    Started::new(host, "", variables).wait()
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

#[test]
fn a_child_has_a_clean_file_and_inherited_guards_do_nothing() {
    for variables in [TRACE, CHECKPOINTS] {
        let forked = run("fork", variables);
        let mut files: Vec<_> = forked.files().iter().map(|file| (report_json(file), Traced::read(file))).collect();
        files.sort_by_key(|(_, traced)| traced.process.clock.first.monotonic_ns);
        let [(parent, parents_trace), (child, childs_trace)] = &files[..] else { panic!("{:?}", forked.files()) };
        assert_eq!(counts(parent), expected([("early", 1), ("late", 1), ("step", 20_007)]));
        assert_eq!(counts(child), expected([("own", 1), ("childs_work", 30_000), ("step", 5)]));
        assert_eq!((parents_trace.events, childs_trace.events), (2 * 20_009, 2 * 30_006));
        assert_eq!(each(&forked.report()["processes"], "misuses"), [0, 0]);
        assert_eq!(forked.printed_calls("step"), [5, 20_007]);
    }
}

#[test]
fn forks_before_the_first_probe_are_one_run() {
    let report = run("fork-first", STATS).report();
    assert_eq!(each(&report["processes"], "state"), ["exited"; 3]);
    assert_eq!(counts(&report), expected([("childs_work", 2), ("step", 1)]));
}

#[test]
fn a_child_without_a_probe_prints_and_writes_nothing() {
    let forked = run("fork-idle", STATS);
    assert_eq!((forked.files().len(), forked.stderr.matches("elapsed").count()), (1, 1));
}

#[test]
fn forks_go_well_while_other_threads_record_and_hold_the_lock() {
    let storm = run("fork-storm 40", "PROBE_MODE=ring PROBE_TRACE_LIMIT=1M");
    assert_eq!(counts(&storm.report()), expected([("childs_work", 40), ("step", storm.number())]));
    assert_eq!(storm.files().len(), 41);
}

#[test]
fn a_fork_may_wait_for_an_allocator_that_meets_a_probe() {
    let report = run("fork-under-allocator", STATS).report();
    assert_eq!(counts(&report), expected([("step", 1), ("under_lock", 1), ("childs_work", 1)]));
}

#[test]
#[cfg(target_env = "gnu")]
fn a_child_discards_a_state_that_was_half_changed_and_records() {
    let forked = run("fork-in-mid-change", STATS).went_well();
    assert_eq!((forked.printed_calls("childs_work"), forked.printed_calls("step")), (vec![1], vec![1]));
}

#[test]
#[cfg(target_env = "gnu")]
fn a_new_thread_that_waits_for_the_allocator_holds_no_other_up() {
    let report = run("stall-in-calloc", STATS).went_well().report();
    assert_eq!(counts(&report), expected([("step", 2), ("meanwhile", 1)]));
}

#[test]
fn a_living_child_does_not_make_its_dead_parent_look_alive() {
    let mut started = start("orphan", STATS);
    started.child.wait().unwrap();
    wait_until(|| started.path("forked").exists());
    let report = report_json(started.path("probe-runs"));
    fs::write(started.path("leave"), "").unwrap();
    started.wait();
    assert_eq!(each(&report["processes"], "state"), ["killed"]);
}

#[test]
fn the_heartbeat_does_not_keep_a_process_alive() {
    let ended = run("last-thread", STATS);
    assert_eq!(each(&ended.report()["processes"], "state"), ["exited"]);
    assert_eq!(ended.printed_calls("childs_work"), [1]);
}

#[test]
fn the_programs_before_and_after_an_exec_stay_apart() {
    let report = run("exec", &format!("{STATS} PROBE_RUN=both")).report();
    let processes = &report["processes"];
    assert_eq!(each(processes, "state"), ["unknown", "exited"]);
    assert_eq!(number(&processes[0], "pid"), number(&processes[1], "pid"));
    assert_eq!(open_calls(&processes[0]["threads"][0]), ["exec"]);
    assert_eq!(row(&report, "step")["calls"], 3 + 4);
}

#[test]
fn a_daemon_keeps_its_own_files_and_its_trace() {
    // Checkpoints far apart: nothing can keep another thread's write from a descriptor that changes hands just then.
    for variables in [TRACE, "PROBE_MODE=trace PROBE_CHECKPOINT=3600"] {
        let daemon = run("daemon", variables);
        assert_eq!(fs::read(daemon.directory.path().join("own")).unwrap(), b"");
        assert_eq!(daemon.report()["processes"][0]["state"], "exited");
        assert_eq!(Traced::read(&daemon.file()).calls("", "step"), 220_000);
    }
}

#[test]
fn a_closed_or_broken_stderr_harms_neither_the_program_nor_its_file() {
    for scenario in ["no-stderr", "broken-stderr"] {
        assert_eq!(row(&run(scenario, TRACE).report(), "step")["calls"], 20_000);
    }
}

fn contents(ended: &Ended, name: &str) -> String {
    fs::read_to_string(ended.directory.path().join(name)).unwrap()
}

#[track_caller]
fn assert_diverted(text: &str, case: &str) {
    assert!(text.starts_with(DIVERTED) && text.matches(" step\n").count() == 1, "{case}: {text}");
}

#[test]
fn a_file_that_may_hold_data_is_left_alone_and_the_original_stderr_gets_the_table() {
    let reuses = ["close", "close-and-append", "close-all", "fclose", "close-and-dup"];
    let updates = ["close-and-update", "close-both-and-update"];
    // These leave the same state as a reuse.
    let deliberate = ["dup2", "dup2-and-close"];
    for way in [&reuses[..], &updates, &deliberate].concat() {
        for when in ["early", "late"] {
            let ended = from_a_shell(&format!("replace-stderr {way} 000003.log {when} 2>original"), "PROBE_LEVEL=all");
            assert_eq!(contents(&ended, "000003.log"), "ok\n", "{way}");
            assert_diverted(&contents(&ended, "original"), way);
        }
    }
}

#[test]
fn nor_does_a_pipe_or_a_strange_terminal_get_it() {
    for (way, before) in [("popen", ""), ("fifo", "mkfifo fifo; cat fifo >data &"), ("terminal", "echo ok >data;")] {
        let line = format!(r#"{before} "$0" replace-stderr {way} data late 2>original"#);
        let ended = script(&line, "PROBE_LEVEL=all").went_well();
        assert_eq!(contents(&ended, "data"), "ok\n", "{way}");
        assert_diverted(&contents(&ended, "original"), way);
    }
}

#[test]
fn a_stderr_that_is_clearly_meant_for_messages_gets_the_table() {
    for way in ["freopen", "with-stdout"] {
        for when in ["early", "late"] {
            let ended = from_a_shell(&format!("replace-stderr {way} messages {when} 2>original"), "PROBE_LEVEL=all");
            let messages = contents(&ended, "messages");
            assert!(messages.starts_with("ok\n") && messages.contains(" step\n"), "{way}: {messages}");
            assert_eq!(contents(&ended, "original"), "", "{way}");
        }
    }
    assert!(contents(&from_a_shell("calls 1 2>data", "PROBE_LEVEL=all"), "data").contains(" step\n"));
    let on_terminal = from_a_shell("replace-stderr own-terminal - late 2>original", "PROBE_LEVEL=all");
    assert_eq!(contents(&on_terminal, "original"), "");
}

#[test]
fn the_original_stderr_is_found_on_another_descriptor_or_with_an_ancestor() {
    for way in ["dup2-and-close", "only-close"] {
        let copied = from_a_shell(&format!("replace-stderr {way} data late 2>&1"), "PROBE_LEVEL=all");
        assert_diverted(&copied.stdout, way);
        let inherited = script(&format!(r#""$0" replace-stderr {way} data late; true"#), "PROBE_LEVEL=all");
        assert_diverted(&inherited.stderr, way);
    }
}

#[test]
fn the_original_stderr_is_appended_to_and_told_why_once() {
    let line = r#"echo earlier >original; exec "$0" replace-stderr close data early 2>>original"#;
    let original = contents(&script(line, "PROBE_LEVEL=all PROBE_CLOCK=sundial"), "original");
    assert_diverted(original.strip_prefix("earlier\n").unwrap(), "after a warning");
    assert!(original.contains("sundial") && original.matches(DIVERTED).count() == 1, "{original}");
}

#[test]
fn data_is_left_alone_when_the_original_stderr_is_gone() {
    // On ext4, the second one's data gets the inode of the deleted file.
    for line in ["close data early 2>&-", "delete-and-close data late 2>original", "close data late"] {
        let ended = from_a_shell(&format!("replace-stderr {line}"), "PROBE_LEVEL=all");
        assert_eq!([contents(&ended, "data"), ended.stdout, ended.stderr], ["ok\n", "", ""], "{line}");
    }
}

#[test]
fn a_message_fits_on_a_small_signal_stack() {
    // The kernel takes up to half of the 8 KiB that Rust gives a thread. The search is not begun with less than 8 KiB.
    for (line, most_bytes) in [("0", 2560), ("0 2>original", 2560), ("1", 6 << 10)] {
        let ended = script(&format!(r#": >original; "$0" stack-to-write {line}; cat original >&2"#), "");
        assert!(ended.stderr.contains("a message\n"), "{line}: {}", ended.stderr);
        assert!(ended.number() < most_bytes, "{line}: {}", ended.stdout);
    }
}

#[test]
fn a_non_blocking_stderr_gets_the_whole_table_or_a_word_that_it_is_cut() {
    let rows = |ended: &Ended| ended.stderr.lines().filter(|line| line.contains(" row000")).count();
    assert_eq!(rows(&run("non-blocking-stderr 8000", "PROBE_LEVEL=all")), 8000);

    // These are read only after their end. Only the short table fits in a widened pipe.
    let (ours, theirs) = UnixStream::pair().unwrap();
    let mut into_socket = program(env!("CARGO_BIN_EXE_hard_cases"))
        .args(["non-blocking-stderr", "8000"])
        .env("PROBE_LEVEL", "all")
        .stderr(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    let unread = [1000, 8000].map(|rows| start(&format!("non-blocking-stderr {rows}"), "PROBE_LEVEL=all"));
    let [short, long] = unread.map(|mut started| {
        wait_until(|| started.child.try_wait().unwrap().is_some());
        started.wait()
    });
    assert_eq!(rows(&short.went_well()), 1000);
    assert!(long.status.success() && rows(&long) < 8000);
    assert_eq!(long.warnings(), [CUT]);
    assert!(into_socket.wait().unwrap().success());
    assert_eq!(std::io::read_to_string(ours).unwrap().lines().last(), Some(CUT));
}

#[test]
fn a_child_in_another_directory_puts_its_file_with_its_parents() {
    for (way, files) in [("spawn", 2), ("shell", 2), ("exec", 2), ("fork", 2), ("daemon", 3)] {
        for (variables, out) in [("PROBE_OUT=runs", "runs"), ("PROBE_OUT=.", "."), (TRACE, "probe-runs")] {
            let family = from_a_shell(&format!("child-elsewhere {way}"), variables);
            assert_eq!(run_files(&family.directory.path().join(out)).len(), files, "{way}, {variables}");
            assert_eq!(fs::read_dir(family.directory.path().join("sub")).unwrap().count(), 0, "{way}, {variables}");
        }
    }
}

#[test]
fn a_child_that_is_given_another_relative_directory_goes_by_its_own() {
    let family = from_a_shell("child-elsewhere own-value", "PROBE_OUT=runs");
    assert_eq!(["runs", "sub/other"].map(|out| run_files(&family.directory.path().join(out)).len()), [1, 1]);
}

#[test]
fn a_child_inherits_the_same_variable_and_descriptors_as_without_the_recorder() {
    let seen = |level| from_a_shell("child-elsewhere look", &format!("PROBE_OUT=runs PROBE_LEVEL={level}")).stdout;
    assert_eq!(seen("all"), seen("off"));
}

#[test]
fn an_unloaded_library_goes_on_with_one_file_and_reports_at_exit() {
    let host = with_plugin("idle-host", TRACE).went_well();
    assert_eq!(Traced::read(&host.file()).calls("", "in_plugin"), 6);
    assert_eq!(host.printed_calls("in_plugin"), [6]);
}

#[test]
fn two_copies_of_the_runtime_are_one_process() {
    let host = with_plugin("plugin", TRACE).went_well();
    assert!(host.stderr.starts_with("the host goes on"), "{}", host.stderr);
    assert_eq!(host.files().len(), 2);
    let report = host.report();
    assert_eq!(each(&report["processes"], "state"), ["exited"]);
    assert_eq!(counts(&report), expected([("step", 2), ("in_plugin", 6)]));
    assert!(host.text("report").starts_with("hard_cases: 4 threads"), "{}", host.text("report"));
    let by_thread: Value = serde_json::from_str(&host.text("report --json --by thread")).unwrap();
    let mut on_main: Vec<_> = rows(&by_thread).filter(|row| row["thread"] == "main").map(label).collect();
    on_main.sort();
    assert_eq!(on_main, ["in_plugin", "step"]);
}

#[test]
fn a_stack_that_runs_through_two_copies_is_one_stack() {
    let report = with_plugin("killed-in-plugin", STATS).report();
    assert_eq!(each(&report["processes"], "state"), ["killed"]);
    let threads = report["processes"][0]["threads"].as_array().unwrap();
    assert_eq!(threads.iter().map(open_calls).collect::<Vec<_>>(), [["around_plugin", "in_plugin", "killed_in_host"]]);
}

#[test]
fn each_region_in_a_signal_handler_is_recorded_or_counted_as_missed() {
    let storm = run("signal-storm", TRACE);
    let [handled, steps]: [u64; 2] = serde_json::from_str(&storm.stdout).unwrap();
    let (report, traced) = (storm.report(), Traced::read(&storm.file()));
    let (recorded, process) = (row(&report, "handler")["calls"].as_u64().unwrap(), &report["processes"][0]);
    assert_eq!(recorded + process["missed"].as_u64().unwrap(), handled);
    assert_eq!((&row(&report, "step")["calls"], &process["misuses"]), (&steps.into(), &0.into()));
    assert_eq!((traced.calls("", "handler"), traced.calls("", "step"), traced.gaps), (recorded, steps, 0));
}

#[test]
fn a_child_records_although_its_fork_was_in_a_handler_that_interrupted_a_probe() {
    assert_eq!(row(&run("fork-in-handler", STATS).report(), "childs_work")["calls"], 20);
}

#[test]
fn the_first_probe_may_be_in_a_handler_that_interrupted_malloc() {
    for _ in 0..10 {
        assert!(figure(&run("signal-in-malloc", TRACE).report(), "handler", "calls") > 0);
    }
}

#[test]
fn a_thread_with_blocked_signals_still_starts_the_heartbeat() {
    assert_eq!(run("signals-blocked", STATS).printed_calls("step"), [1]);
}

#[test]
fn an_allocator_may_record_under_its_own_lock() {
    let marked = run("allocator", TRACE);
    let calls = row(&marked.report(), "under_lock")["calls"].as_u64().unwrap();
    // Starting and ending the threads allocates a little too.
    assert!((80_000..80_100).contains(&calls), "{calls}");
    assert_eq!(marked.printed_calls("under_lock"), [calls]);
}

#[test]
fn regions_in_destructors_belong_to_their_thread() {
    let ended = run("destructors", TRACE);
    let report = ended.report();
    assert_eq!(counts(&report), expected([("step", 6), ("in_local", 11), ("in_key", 20)]));
    assert_eq!(each(&report["processes"][0]["threads"], "occupants"), [1; 11]);
    assert_eq!(Traced::read(&ended.file()).events, 2 * 37);
}

#[test]
fn threads_that_run_on_at_exit_leave_a_whole_file() {
    for variables in [TRACE, CHECKPOINTS].repeat(5) {
        let left = run("still-running", variables);
        let report = left.report();
        assert_eq!(report["processes"][0]["state"], "exited");
        assert_eq!(row(&report, "endless")["open_calls"], 3);
        assert!(Traced::read(&left.file()).calls("", "step") >= 30_030);
    }
}

#[test]
fn errno_is_kept_even_when_the_recorders_calls_fail() {
    for (file_limit, warnings) in [(1 << 30, 0), (300_000, 1), (0, 1)] {
        let checked = start(&format!("errno {file_limit}"), TRACE).wait();
        assert!(checked.status.success() && checked.warnings().len() == warnings, "{}", checked.stderr);
    }
}

#[test]
fn floating_point_traps_do_not_spring() {
    for view in ["table", "tree"] {
        let trapped = run("float-traps", &format!("{TRACE} PROBE_REPORT={view}"));
        assert_eq!(trapped.number(), 2);
        assert!(["never finished", "kilograms", "SIZES"].iter().all(|row| trapped.stderr.contains(row)));
    }
}

#[test]
fn a_c_thread_has_the_name_that_the_system_knows() {
    let named = run("c-thread", TRACE);
    assert_eq!(each(&named.report()["processes"][0]["threads"], "name"), ["from-c"]);
    assert_eq!(Traced::read(&named.file()).calls("from-c", "step"), 1);
}

#[test]
fn overwriting_the_live_file_does_not_harm_the_program() {
    for (seed, one_in) in [1, 3, 10, 30, 100, 300, 1000, 3000].into_iter().enumerate() {
        let harmed = start(&format!("overwrite {one_in} {seed}"), TRACE).wait();
        assert!(harmed.status.success() && !harmed.stderr.contains("panicked"), "{one_in}: {}", harmed.stderr);
        assert_eq!(harmed.stdout, "survived\n");
    }
}

#[test]
fn the_first_probe_runs_on_the_smallest_stack() {
    let others = ["PROBE_BUDGET=2% PROBE_MODE=ring", "PROBE_SAMPLE=on"];
    for variables in ["PROBE_LEVEL=all", STATS, TRACE, CHECKPOINTS].into_iter().chain(others) {
        assert_eq!(run("small-stack", variables).printed_calls("step"), [2], "{variables}");
    }
}

#[test]
fn a_warning_that_waits_for_its_reader_holds_no_other_thread_up() {
    let ended = script(r#"mkfifo pipe && exec "$0" warning-into-full-pipe 2<>pipe"#, "PROBE_LEVEL=all PROBE_CLOCK=sun");
    assert_eq!(ended.went_well().stdout, "probe: ignoring PROBE_CLOCK=\"sun\": it takes `auto` or `monotonic`\n");
}
