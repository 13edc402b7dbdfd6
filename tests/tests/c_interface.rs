//! The C library's functions, called from Rust so that no other compiler is needed. `tests/tools/{c,drhook}.sh` use real ones.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use probe_report::Profile;
use probe_tests::{profile_of, program};
use tempfile::TempDir;

const ON: (&str, &str) = ("DR_HOOK", "1");
const OUT: (&str, &str) = ("PROBE_OUT", "runs");
const PROF: (&str, &str) = ("DR_HOOK_OPT", "Calls/PROF");

struct Run {
    directory: TempDir,
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

fn run(scenario: &str, variables: &[(&str, &str)]) -> Run {
    let directory = TempDir::new().unwrap();
    let mut command = program(env!("CARGO_BIN_EXE_c_interface"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"DR_HOOK")) {
        command.env_remove(name);
    }
    let output = command.arg(scenario).envs(variables.iter().copied()).current_dir(&directory).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Run { directory, status: output.status, stdout, stderr }
}

impl Run {
    #[track_caller]
    fn ok(self) -> Self {
        assert!(self.status.success(), "{}: {}", self.status, self.stderr);
        self
    }

    #[track_caller]
    fn says(&self, text: &str) {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
    }

    fn profile(&self) -> Profile {
        profile_of(&self.directory.path().join("runs"))
    }

    fn calls(&self) -> BTreeMap<String, u64> {
        self.profile().regions().map(|region| (region.probe.path.clone(), region.calls)).collect()
    }

    fn files(&self) -> Vec<String> {
        fs::read_dir(&self.directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// The names in the printed stack.
    fn stack(&self) -> Vec<&str> {
        let lines = self.stderr.lines().skip_while(|line| !line.ends_with("outermost first:")).skip(1);
        lines.map_while(|line| line.strip_prefix("  ")?.split(' ').nth(1)).collect()
    }
}

fn counts<const N: usize>(counts: [(&str, u64); N]) -> BTreeMap<String, u64> {
    counts.map(|(name, calls)| (name.to_owned(), calls)).into()
}

const NESTED: [&str; 4] = ["first", "outer", "middle", "inner"];

#[test]
fn odd_names_count_as_their_regions() {
    let mut calls = run("names", &[ON, OUT, ("DR_HOOK_STRICT_REGIONS", "1")]).ok().calls();
    let (long, count) = calls.pop_last().unwrap();
    assert!(long.starts_with("xxxx") && long.ends_with("[cut]") && count == 1);
    let expected =
        [("padded", 3), ("(unnamed)", 3), ("caf\\xE9", 1), ("caf\\xE8", 1), ("first", 2), ("second", 1), ("string", 2)];
    assert_eq!(calls, counts(expected));
}

#[test]
fn rust_and_drhook_make_one_tree_though_rust_comes_first() {
    let profile = run("nested", &[ON, OUT]).ok().profile();
    let tree = profile.subprofiles[0].tree.iter().map(|node| (&*node.probe.as_ref().unwrap().name, node.parent));
    assert_eq!(tree.collect::<Vec<_>>(), NESTED.into_iter().zip([None, Some(0), Some(1), Some(2)]).collect::<Vec<_>>());
    assert_eq!(profile.processes.len(), 1);
}

#[test]
fn drhook_is_off_unless_asked_for_and_quiet_when_on() {
    for (value, flag) in [("", 0), (" ", 0), ("0", 0), ("False", 0), ("OFF", 0), (" no ", 0), ("1", 1), ("true", 1)] {
        let run = run("nested", &[("DR_HOOK", value)]).ok();
        assert_eq!((run.stdout.trim(), &*run.stderr, run.files().len()), (&*flag.to_string(), "", 0), "{value:?}");
    }
    let without = run("nested", &[OUT]).ok();
    without.says("set DR_HOOK=1");
    assert!(without.calls().keys().all(|path| path.starts_with("c_interface::")));
}

#[test]
fn a_wrong_leave_aborts_with_both_names_whatever_is_recorded() {
    let strict = ("DR_HOOK_STRICT_REGIONS", "1");
    for (scenario, left, reason) in [
        ("wrong-handle", "outer", "the handle is that of \"outer\""),
        ("stray-handle", "outer", "the handle is that of no open region"),
        ("wrong-name", "other", "under strict regions"),
    ] {
        for (selection, stack) in [
            (("PROBE_LEVEL", "all"), &NESTED[..]),
            (("PROBE_FILTER", "-inner"), &NESTED[..]),
            (("PROBE_LEVEL", "off"), &["outer", "inner"][..]),
        ] {
            let run = run(scenario, &[ON, OUT, PROF, strict, selection]);
            run.says(&format!("leave \"{left}\", but the innermost open region is \"inner\": {reason}"));
            assert_eq!((run.status.signal(), &*run.stack()), (Some(libc::SIGABRT), stack));
            assert_eq!(run.stderr.matches("outermost first").count(), 1);
            assert!(run.files().iter().all(|file| file == "runs"));
        }
    }
    run("nothing-open", &[ON]).says("leave \"lonely\", but this thread has entered no");
}

#[test]
fn names_are_compared_only_under_strict_regions_and_in_any_case() {
    run("wrong-name", &[ON]).ok();
    run("other-case", &[ON, ("DR_HOOK_STRICT_REGIONS", "1")]).ok();
    assert_eq!(run("wrong-name", &[ON, ("DR_HOOK_NVTX", "1")]).status.signal(), Some(libc::SIGABRT));
}

#[test]
fn a_crash_prints_the_open_regions_and_leaves_them_in_the_run_file() {
    // Rust's own handler turns a stack overflow into an abort.
    let crashes = [("wrong-handle", libc::SIGABRT), ("terminate", libc::SIGTERM), ("overflow", libc::SIGABRT)];
    let trap = cfg!(all(target_arch = "x86_64", target_env = "gnu")).then_some(("divide", libc::SIGFPE));
    for (scenario, signal) in crashes.into_iter().chain(trap) {
        let run = run(scenario, &[ON, OUT, PROF]);
        assert_eq!((run.status.signal(), run.stack()), (Some(signal), NESTED.into()), "{}", run.stderr);
        let profile = run.profile();
        assert!(profile.processes[0].threads[0].open.iter().map(|call| &call.probe.name).eq(NESTED));
        assert_eq!(run.files(), ["runs"]);
    }
}

#[test]
fn a_small_signal_stack_is_never_overflowed() {
    let terminated = run("terminate-elsewhere", &[ON]);
    assert_eq!((terminated.status.signal(), terminated.stack()), (Some(libc::SIGTERM), vec!["elsewhere"]));
    // Rust's own handler returns from a fault that is no overflow, and this one does not recur.
    run("fault-elsewhere", &[ON]).ok().says("probe: ");
}

#[test]
fn traps_and_handlers_can_be_left_out_and_earlier_handlers_still_run() {
    for variable in [("DR_HOOK", "0"), ("DR_HOOK_TRAPFPE", "0"), ("DR_HOOK_TRAPFPE_DIVBYZERO", "0")] {
        assert_eq!(run("divide", &[ON, variable]).ok().stdout, "inf\n");
    }
    for variable in [("DR_HOOK", "0"), ("DR_HOOK_IGNORE_SIGNALS", "8, 15"), ("DR_HOOK_IGNORE_SIGNALS", "-1")] {
        let run = run("terminate", &[ON, variable]);
        assert_eq!((run.status.signal(), &*run.stderr), (Some(libc::SIGTERM), ""));
    }
    assert_eq!(run("own-handler", &[ON]).ok().stack(), NESTED);
}

#[test]
fn the_programs_abort_handler_ends_it_without_a_profile() {
    let run = run("abort", &[ON, PROF]);
    run.says("model.c:12: too hot");
    assert_eq!((run.status.code(), &*run.stdout, run.files().len()), (Some(7), "12: too hot\n", 0));
}

#[test]
fn the_profile_has_a_row_for_each_region_and_thread_with_its_sizes() {
    let run = run("sizes", &[ON, PROF]).ok();
    let text = fs::read_to_string(run.directory.path().join("drhook.prof.1")).unwrap();
    let rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let rows = rows.filter(|row| row.len() == 9 && row[0].parse::<u8>().is_ok());
    let calls: BTreeMap<_, _> =
        rows.map(|row| (row[8].trim_start_matches('*').to_owned(), row[5].parse().unwrap())).collect();
    assert_eq!(calls, counts([("outer@1:model.c", 1), ("work@1:model.c", 4), ("work@2:model.c", 4)]));
    assert_eq!((text.matches("(30; ").count(), text.matches("*work@").count()), (2, 1), "{text}");
    assert!(text.contains("routines called : 2\n") && text.contains(" MB (rss), "), "{text}");
}

#[test]
fn the_last_kind_of_profile_that_is_asked_for_is_written() {
    let kinds = [("cycles", "Wall"), ("counters", "Wall"), ("prof,cpuprof", "Total CPU"), ("cpuprof prof", "Wall")];
    for (words, clock) in kinds {
        let run = run("sizes", &[ON, ("DR_HOOK_OPT", words)]).ok();
        let text = fs::read_to_string(run.directory.path().join("drhook.prof.1")).unwrap();
        assert!(text.contains(&format!("\t{clock}-time is ")), "{words}: {text}");
    }
}

#[test]
fn the_profile_is_named_by_pattern_and_rank() {
    let rank = ("PMI_RANK", "2");
    assert_eq!(run("sizes", &[ON, PROF, rank]).ok().files(), ["drhook.prof.3"]);
    assert_eq!(run("sizes", &[ON, PROF, rank, ("DR_HOOK_PROFILE", "p%03d.txt")]).ok().files(), ["p003.txt"]);
    assert!(run("sizes", &[ON, PROF, rank, ("DR_HOOK_PROFILE_PROC", "1")]).ok().files().is_empty());
    let bad = run("sizes", &[ON, PROF, ("DR_HOOK_PROFILE", "%s%n")]).ok();
    bad.says("ignoring DR_HOOK_PROFILE=");
    assert_eq!(bad.files(), ["drhook.prof.1"]);
    run("sizes", &[ON, PROF, ("DR_HOOK_PROFILE", "absent/p")])
        .ok()
        .says("cannot write the DrHook profile \"absent/p.1\"");
}

#[test]
fn what_we_lack_is_named_in_one_notice() {
    let variables = [ON, ("DR_HOOK_OPT", "wall,heap"), ("DR_HOOK_TIMELINE", "1"), ("DR_HOOK_SILENT", "1")];
    let notice = "probe: ignoring what this DrHook does not have: DR_HOOK_TIMELINE, DR_HOOK_OPT=heap\n";
    assert_eq!(run("sizes", &variables[..3]).ok().stderr, notice);
    assert_eq!(run("sizes", &variables).ok().stderr, "");
}

#[test]
fn regions_and_counters_of_c_follow_the_selection() {
    assert_eq!(run("probes", &[OUT]).ok().calls(), counts([("coarse", 1), ("fine", 1), ("io", 1)]));
    let selection = [OUT, ("PROBE_LEVEL", "1"), ("PROBE_CATEGORIES", "-task"), ("PROBE_COUNTERS", "bytes,bites")];
    let run = run("probes", &selection).ok();
    assert_eq!(run.calls(), counts([("coarse", 1)]));
    assert_eq!(run.profile().subprofiles[0].counters.iter().map(|counter| counter.value).collect::<Vec<_>>(), [42]);
    run.says("no counter matches \"bites\"");
    assert_eq!(run.stderr.matches("no counter matches").count(), 1);
}

#[test]
fn a_made_up_token_ends_nothing_under_a_budget() {
    let run = run("tokens", &[OUT, ("PROBE_BUDGET", "1%")]).ok();
    assert_eq!(run.calls(), counts([("short", 100_000)]));
    assert!(run.profile().regions().all(|row| row.estimated));
}

#[test]
fn the_throttle_switches_off_a_short_region_and_its_handles_still_match() {
    let run = run("busy", &[ON, OUT, ("PROBE_THROTTLE", "5%")]).ok();
    let profile = run.profile();
    let throttled =
        Vec::from_iter(profile.regions().filter(|row| row.throttled).map(|row| (&*row.probe.name, row.calls)));
    assert!(matches!(throttled[..], [("tiny", ..250_000)]), "{throttled:?}");
    assert_eq!((run.calls()["inner"], profile.processes[0].shortfalls.misuses), (1, 0));
}
