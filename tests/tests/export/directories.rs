//! Exports that are directories: what they replace, and what they leave when they fail.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use probe_tests::descriptors::PseudoTerminal;

use super::*;

#[track_caller]
fn assert_exports(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn an_earlier_export_is_replaced_whole() {
    let (run, out) = (scripted(), tempdir().unwrap());
    let (to, link) = (out.path().join("trace"), out.path().join("link"));
    fs::create_dir(&to).unwrap();
    symlink(&to, &link).unwrap();
    assert_exports(&mut export(&run, "parquet", &to));
    assert!(file_names(&to).iter().eq([".probe-export", "rank=0", "rank=1"]));
    assert_exports(export(&run, "parquet", "link/").args(["--ranks", "1"]).current_dir(&out));
    assert!(file_names(&to).iter().eq([".probe-export", "rank=1"]));
    let table = fs::read(to.join("rank=1/part-0.parquet")).unwrap();
    assert!(table.starts_with(b"PAR1") && table.ends_with(b"PAR1"));
    assert!(link.is_symlink() && file_names(&out).iter().eq(["link", "trace"]));
}

#[test]
fn nothing_but_an_export_is_ever_deleted() {
    let (run, out) = (scripted(), tempdir().unwrap());
    let to = out.path().join("trace");
    assert_exports(&mut export(&run, "parquet", &to));
    let notes = to.join("rank=1/notes.txt");
    fs::write(&notes, "kept").unwrap();
    assert_refused(&mut export(&run, "parquet", &to), "it holds `rank=1/notes.txt`, which no export wrote");
    assert_refused(&mut export(&run, "parquet", &out), "it holds `trace`");
    assert_refused(&mut export(&run, "parquet", &run), ".probe`, which no export wrote");
    assert_refused(&mut export(&run, "parquet", &notes), "is a file, and this format is a directory");
    assert_refused(export(&run, "parquet", ".").current_dir(&to), "cannot replace the working directory");
    assert_refused(export(&run, "parquet", "-").current_dir(&out), "cannot go to stdout");
    assert_refused(&mut export(&run, "parquet", out.path().join("missing/new")), "new: No such file");
    assert_eq!(fs::read_to_string(notes).unwrap(), "kept");
    assert!(file_names(&out).iter().eq(["trace"]) && file_names(&run).iter().eq(["0.probe", "1.probe"]));
}

#[test]
fn a_failed_write_leaves_what_was_there() {
    let run = record(example("heat").args(["--size=4", "--steps=1"]), "trace");
    for format in ["parquet", "chrome", "massivelogger", "pprof", "folded"] {
        let out = tempdir().unwrap();
        let mut command = export(&run, format, out.path().join("old"));
        assert_exports(&mut command);
        let identity = || fs::metadata(out.path().join("old")).unwrap().ino();
        let (before, mut limited) = (identity(), program("sh"));
        limited.args(["-c", "ulimit -f 0; exec \"$@\"", "sh"]).arg(command.get_program()).args(command.get_args());
        assert_refused(&mut limited, "old: File too large");
        assert!(identity() == before && file_names(&out).iter().eq(["old"]), "{format}");
    }
}

/// Each copy of the rank with gaps has two warnings, so an export cannot end until those are read.
fn run_that_overfills_stderr() -> TempDir {
    let run = scripted();
    for copy in 0..500 {
        fs::hard_link(run.path().join("1.probe"), run.path().join(format!("{copy:0200}.probe"))).unwrap();
    }
    run
}

#[test]
fn a_long_export_shows_a_bar_on_a_terminal_and_clears_it() {
    let (run, out, terminal) = (run_that_overfills_stderr(), tempdir().unwrap(), PseudoTerminal::open(24, 80));
    let mut child =
        export(&run, "csv", out.path().join("new")).env("TERM", "xterm").stderr(terminal.slave).spawn().unwrap();
    let mut bytes = BufReader::new(terminal.master).bytes().map_while(Result::ok);
    assert!(bytes.any(|byte| byte == b'\n'));
    // This is what makes it long.
    std::thread::sleep(std::time::Duration::from_millis(600));
    let bytes: Vec<_> = bytes.collect();
    assert!(child.wait().unwrap().success() && String::from_utf8_lossy(&bytes).contains("exporting "));
    let mut screen = vt100::Parser::default();
    screen.process(&bytes);
    assert!(!screen.screen().contents().contains("exporting "), "{}", screen.screen().contents());
}

#[test]
fn an_interrupted_export_leaves_nothing_and_dies_of_the_signal() {
    let run = run_that_overfills_stderr();
    for (format, signal) in [("parquet", Signal::SIGINT), ("parquet", Signal::SIGTERM), ("chrome", Signal::SIGINT)] {
        let out = tempdir().unwrap();
        let mut child = export(&run, format, out.path().join("new")).stderr(Stdio::piped()).spawn().unwrap();
        let mut warnings = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(warnings.any(|line| line.contains("not in the trace")));
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert!(warnings.count() < 900);
        assert_eq!(child.wait().unwrap().signal(), Some(signal as i32));
        assert_eq!(file_names(&out), BTreeSet::new());
    }
}
