//! Each kind of advice on a program that needs it, with the advised command run by a real shell.

use std::env;
use std::path::Path;
use std::process::Command;

use probe_tests::{probe, program, report_json};
use tempfile::{TempDir, tempdir};

const PROGRAM: &str = env!("CARGO_BIN_EXE_needs_advice");
const OUT: &str = "my runs";

/// All that a command printed, which must succeed.
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

/// Each finding with its command.
fn advice(text: &str) -> Vec<(&str, &str)> {
    text.lines().filter_map(|line| line.strip_prefix("Advice: ")?.split_once(":  ")).collect()
}

struct AdvisedRun {
    directory: TempDir,
    report: String,
}

impl AdvisedRun {
    fn run(flags: &[&str], command: &[&str]) -> Self {
        let directory = tempdir().unwrap();
        let ran =
            printed(probe().current_dir(&directory).args(["run", "--out", OUT]).args(flags).arg("--").args(command));
        let report = printed(probe().current_dir(&directory).args(["report", OUT]));
        assert_eq!(advice(&ran), advice(&report));
        let json = printed(probe().current_dir(&directory).args(["report", OUT, "--json"]));
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        let commands = json["advice"].as_array().unwrap().iter().map(|line| line["command"].as_str().unwrap());
        assert!(commands.eq(advice(&report).iter().map(|(_, command)| *command)), "{json}");
        Self { directory, report }
    }

    /// Runs the command of the one finding, which must start as given.
    fn follow(&self, start: &str) -> String {
        let [(finding, command)] = advice(&self.report)[..] else { panic!("{}", self.report) };
        assert!(finding.starts_with(start), "{finding}");
        let binaries = Path::new(probe().get_program()).parent().unwrap().to_owned();
        let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
        printed(program("sh").args(["-c", command]).env("PATH", path).current_dir(&self.directory))
    }

    fn newest_paths(&self) -> Vec<String> {
        let report = report_json(self.directory.path().join(OUT));
        let paths = report["regions"].as_array().unwrap().iter().map(|row| row["path"].as_str().unwrap().to_owned());
        let mut paths: Vec<_> = paths.collect();
        paths.sort();
        paths
    }
}

#[test]
fn a_healthy_program_gets_none() {
    let run = AdvisedRun::run(&[], &[PROGRAM, "solve", "poll", "even"]);
    assert!(!run.report.contains("Advice"), "{}", run.report);
}

#[test]
fn a_short_region_is_filtered_out_on_top_of_the_earlier_settings() {
    let run = AdvisedRun::run(&["--level", "1", "--filter", "-*::solve"], &[PROGRAM, "short calls", "odd ' $word"]);
    assert!(run.report.contains("100,000 calls of"), "{}", run.report);
    assert!(run.report.lines().nth(1).unwrap().starts_with("Warning: the rows are distorted"), "{}", run.report);
    assert!(report_json(run.directory.path().join(OUT))["overhead_percent"].as_f64().unwrap() > 50.0);
    let again = run.follow("probes took about");
    assert!(advice(&again).is_empty(), "{again}");
    assert_eq!(run.newest_paths(), ["needs_advice::main"]);
    assert!(run.report.contains("probe run --level 1 --filter "), "{}", run.report);
    assert!(run.report.contains("-*::solve,-it"), "{}", run.report);
    let report = report_json(run.directory.path().join(OUT));
    assert_eq!(report["processes"][0]["command"][2], "odd ' $word");
}

#[test]
fn many_short_regions_get_a_throttle() {
    let again = AdvisedRun::run(&[], &[PROGRAM, "spread calls"]).follow("probes took about");
    assert!(again.contains(" (throttled)") && advice(&again).is_empty(), "{again}");
}

#[test]
fn a_large_self_time_gets_the_next_level_that_has_regions() {
    let run = AdvisedRun::run(&["--level", "0"], &[PROGRAM, "solve"]);
    let again = run.follow("`solve` has ");
    assert!(advice(&again).is_empty(), "{again}");
    assert_eq!(run.newest_paths(), ["needs_advice::main", "needs_advice::solve", "needs_advice::sweep"]);
}

#[test]
fn a_region_that_was_filtered_out_is_no_reason_for_a_finer_level() {
    for level in ["0", "all"] {
        let run = AdvisedRun::run(&["--level", level, "--filter", "-*::sweep"], &[PROGRAM, "solve"]);
        assert!(advice(&run.report).is_empty(), "{}", run.report);
    }
}

#[test]
fn the_innermost_future_is_blamed_for_a_blocking_poll() {
    for (problem, evidence) in [("block", "a poll takes"), ("block once", "one poll took at least")] {
        let tree =
            AdvisedRun::run(&[], &[PROGRAM, problem]).follow(&format!("`read_file` blocks its executor: {evidence}"));
        assert!(tree.contains("serve") && tree.contains("read_file"), "{tree}");
    }
}

#[test]
fn a_slow_destructor_is_not_passed_off_as_a_slow_poll() {
    AdvisedRun::run(&[], &[PROGRAM, "cancel"]).follow("`listen` blocks its executor: a poll, or the dropping of a");
}

#[test]
fn the_slow_thread_is_named() {
    let threads = AdvisedRun::run(&[], &[PROGRAM, "uneven"]).follow("thread worker-1 (tid ");
    assert_eq!(threads.matches("Thread worker-").count(), 3, "{threads}");
}

#[test]
fn the_slow_rank_is_named_and_not_those_that_wait_for_it() {
    let script = r#"for rank in 0 1 2 3; do PMI_RANK=$rank PMI_SIZE=4 "$0" rank & done; wait"#;
    let run = AdvisedRun::run(&[], &["sh", "-c", script, PROGRAM]);
    let ranks = run.follow("rank 2 holds the rest up");
    assert!(run.report.contains("in `work` against"), "{}", run.report);
    assert_eq!(ranks.matches("\nRank ").count(), 4, "{ranks}");
}

#[test]
fn a_misused_guard_leads_to_the_tree() {
    let tree = AdvisedRun::run(&[], &[PROGRAM, "leak"]).follow("1 misused guard puts");
    assert!(tree.contains("└ leaked") && tree.contains("Note: `leaked` ("), "{tree}");
}

#[test]
fn there_are_at_most_three_and_a_narrow_terminal_keeps_commands_whole() {
    let run = AdvisedRun::run(&["--level", "1"], &[PROGRAM, "leak", "block", "uneven", "solve"]);
    let lines = advice(&run.report);
    assert_eq!(lines.len(), 3, "{}", run.report);
    let narrow = printed(probe().current_dir(&run.directory).args(["report", OUT]).env("COLUMNS", "30"));
    assert!(lines.iter().all(|(_, command)| narrow.contains(&format!("\n    {command}\n"))), "{narrow}");
}
