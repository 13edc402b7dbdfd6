//! `probe set`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use probe_format::layout::header;
use probe_tests::{probe, program, report_json};
use tempfile::tempdir;

use super::{LIVE, Live, calls, outcome, until};

fn set(directory: &Path, flags: &[&str]) -> Command {
    let mut command = probe();
    command.arg("set").arg(directory).args(flags);
    command
}

#[track_caller]
fn taken(directory: &Path, flags: &[&str]) -> String {
    let (status, answer, warnings) = outcome(&mut set(directory, flags));
    assert_eq!((status, &*warnings, requests(directory)), (0, "", vec![]));
    answer
}

/// Whatever lies beside the run files.
fn requests(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().unwrap() != "probe").collect()
}

fn coarse_and_fine(directory: &Path) -> [u64; 2] {
    let report = report_json(directory);
    ["live::coarse", "live::fine"].map(|path| calls(&report, path))
}

#[test]
fn all_ranks_change_their_level_and_filter_also_between_rare_checkpoints() {
    let directory = tempdir().unwrap();
    let start = |(rank, every)| {
        Live::start("serve", directory.path(), &[("PMI_RANK", rank), ("PROBE_LEVEL", "0"), ("PROBE_CHECKPOINT", every)])
    };
    let mut ranks = [("0", ""), ("1", "3600s")].map(start);
    let steps: [(&[&str], &str); 4] = [
        (&["--level", " 2"], "level 2"),
        (&["--filter", "-*::coarse"], "filter `-*::coarse`"),
        (&["--filter", "", "--level", "OFF"], "level off and no filter"),
        (&["--level", "all"], "level all"),
    ];
    ranks.iter_mut().for_each(Live::round);
    for (flags, change) in steps {
        assert_eq!(taken(directory.path(), flags), format!("Set {change} in ranks 0-1.\n"));
        ranks.iter_mut().for_each(Live::round);
        let filter = if change.contains("coarse") { "-*::coarse" } else { "" };
        let processes = probe_tests::profile_of(directory.path()).processes;
        assert!(processes.iter().all(|process| process.facts.filter == filter), "suggested filters build on it");
    }
    ranks.iter_mut().for_each(Live::finish);
    assert_eq!(coarse_and_fine(directory.path()), [2 * 3, 2 * 3 * 3]);
}

#[test]
fn requests_that_a_stopped_process_has_not_answered_add_up() {
    let directory = tempdir().unwrap();
    let mut live = Live::start("serve", directory.path(), &[("PROBE_LEVEL", "0")]);
    live.signal(Signal::SIGSTOP);
    let start = |flags: [&str; 2]| set(directory.path(), &flags).stderr(Stdio::piped()).spawn().unwrap();
    for command in [["--level", "2"], ["--filter", "-*::coarse"]].map(start) {
        let output = command.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.starts_with(b"probe: no answer within"), "{output:?}");
    }
    let file = requests(directory.path())[0].with_extension("");
    live.signal(Signal::SIGCONT);
    until("the recorder has answered", || fs::read(&file).unwrap()[header::REQUEST * 8..][..8] != [0; 8]);
    assert_eq!(requests(directory.path()).len(), 0);
    live.round();
    assert_eq!(coarse_and_fine(directory.path()), [0, 3]);
}

#[test]
fn no_request_outlives_its_process() {
    let directory = tempdir().unwrap();
    let mut live = Live::start("serve", directory.path(), &[]);
    live.signal(Signal::SIGSTOP);
    let command = set(directory.path(), &["--level", "1"]).stderr(Stdio::piped()).spawn().unwrap();
    let posted = || requests(directory.path()).into_iter().find(|path| path.extension().unwrap() == "set");
    until("the request is there", || posted().is_some());
    let request = posted().unwrap();
    live.kill();
    let output = command.wait_with_output().unwrap();
    assert!(output.status.code() == Some(2) && output.stderr.ends_with(b"before taking the request\n"), "{output:?}");
    assert!(!request.exists());

    fs::write(&request, "request=1\n").unwrap();
    let (status, _, cause) = outcome(&mut set(directory.path(), &["--level", "1"]));
    assert!(status == 2 && cause.contains("no process of this run is running") && !request.exists(), "{cause}");
}

#[test]
fn a_request_that_others_may_write_is_not_taken_and_goes_at_exit() {
    let directory = tempdir().unwrap();
    let mut live = Live::start("serve", directory.path(), &[]);
    let file = fs::read_dir(&directory).unwrap().next().unwrap().unwrap().path();
    let plant = || {
        let draft = directory.path().join("a.draft");
        fs::write(&draft, "filter=-*\nrequest=1\n").unwrap();
        fs::set_permissions(&draft, Permissions::from_mode(0o666)).unwrap();
        fs::rename(draft, file.with_extension("probe.set")).unwrap();
    };
    plant();
    taken(directory.path(), &["--level", "0"]);
    live.round();
    plant();
    live.finish();
    assert_eq!((coarse_and_fine(directory.path()), requests(directory.path())), ([1, 0], vec![]));
}

#[test]
fn a_forked_child_answers_for_itself() {
    let directory = tempdir().unwrap();
    let mut live = Live::start("fork", directory.path(), &[("PROBE_LEVEL", "0")]);
    assert!(taken(directory.path(), &["--level", "2"]).starts_with("Set level 2 in live (pids "));
    live.round();
    live.finish();
    assert_eq!(coarse_and_fine(directory.path()), [1, 3]);
}

#[test]
fn a_child_that_is_forked_after_a_request_has_its_filter_and_says_so() {
    let directory = tempdir().unwrap();
    let mut live = Live::start("fork-later", directory.path(), &[("PROBE_FILTER", "-*::fine")]);
    taken(directory.path(), &["--filter", "-*::coarse"]);
    assert_eq!(live.answer(), "ready");
    live.round();
    live.finish();
    assert_eq!(coarse_and_fine(directory.path()), [0, 3]);
    let processes = probe_tests::profile_of(directory.path()).processes;
    assert_eq!(processes.iter().map(|process| &process.facts.filter).collect::<Vec<_>>(), ["-*::coarse"; 2]);
}

#[test]
fn bad_requests_get_their_cause_and_leave_nothing() {
    let directory = tempdir().unwrap();
    let _live = Live::start("serve", directory.path(), &[]);
    let cases: [(&[&str], &str); 5] = [
        (&[], "--level <N>|--filter <GLOBS>"),
        (&["--level", "high"], "expected a whole number"),
        (&["--filter", "a\nlevel=off"], "line break"),
        (&["--filter", "a,-"], "no glob after it"),
        (&["--filter", &"a".repeat(70_000)], "longer than"),
    ];
    for (flags, cause) in cases {
        let (status, answer, error) = outcome(&mut set(directory.path(), flags));
        assert!(status == 2 && answer.is_empty() && error.contains(cause), "{cause}: {error}");
        assert_eq!(requests(directory.path()).len(), 0);
    }
}

#[test]
fn only_the_owner_changes_a_run_and_root_on_its_behalf() {
    let (directory, programs) = (tempdir().unwrap(), tempdir().unwrap());
    if directory.path().metadata().unwrap().uid() != 0 {
        // Not through `eprintln!`, which the harness would hide.
        let note = b"note: `probe set` across users is not tested, since only root can act as two\n";
        return std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
    }
    fs::set_permissions(&directory, Permissions::from_mode(0o1777)).unwrap();
    fs::set_permissions(&programs, Permissions::from_mode(0o755)).unwrap();
    // Copied by another process: a fork in this one would hold the copies open for writing.
    assert!(program("cp").arg(LIVE).arg(probe().get_program()).arg(programs.path()).status().unwrap().success());
    let as_user = |user, name| {
        let mut command = program(programs.path().join(name));
        command.uid(user).gid(user).current_dir(&programs).env("PROBE_REPORT", "off");
        command
    };
    let mut live = Live::of(as_user(60_001, "live").arg("serve").env("PROBE_OUT", directory.path()));
    let set_as = |user| outcome(as_user(user, "probe").arg("set").arg(directory.path()).args(["--level", "0"]));
    let (status, _, cause) = set_as(60_002);
    assert!(status == 2 && cause.contains("only the run's owner can change it; it belongs to user 60001"), "{cause}");
    live.round();
    assert_eq!(set_as(60_001).0, 0);
    live.round();
    taken(directory.path(), &["--level", "2"]);
    live.round();
    assert_eq!(coarse_and_fine(directory.path()), [3, 6]);
}
