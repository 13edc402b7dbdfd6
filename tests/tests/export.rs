//! `probe export` from the outside. What other tools make of an export is checked in `tests/tools`.

mod directories;
mod formats;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use probe_tests::descriptors::closed_pipe;
use probe_tests::{example, probe, profile_of, program};
use tempfile::{TempDir, tempdir};

const HEADER: &str = "rank,thread,begin_ns,end_ns,depth,kind,name,details\n";

fn scripted() -> TempDir {
    let run = tempdir().unwrap();
    assert!(program(env!("CARGO_BIN_EXE_scripted_run")).arg(run.path()).status().unwrap().success());
    run
}

fn record(command: &mut Command, mode: &str) -> TempDir {
    let run = tempdir().unwrap();
    let output = command.env("PROBE_MODE", mode).env("PROBE_OUT", run.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    run
}

fn export(run: impl AsRef<Path>, format: &str, to: impl AsRef<Path>) -> Command {
    let mut command = probe();
    command.arg("export").arg(run.as_ref()).args(["--format", format, "-o"]).arg(to.as_ref());
    command
}

/// The rows after the header, and stderr.
fn csv_of(run: impl AsRef<Path>, options: &[&str]) -> (String, String) {
    let output = export(&run, "csv", "-").args(options).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let rows = String::from_utf8(output.stdout).unwrap().strip_prefix(HEADER).unwrap().to_owned();
    (rows, String::from_utf8(output.stderr).unwrap())
}

fn cells(rows: &str) -> Vec<csv::StringRecord> {
    csv::ReaderBuilder::new().has_headers(false).from_reader(rows.as_bytes()).records().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
}

fn file_names(directory: impl AsRef<Path>) -> BTreeSet<String> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_kind_of_step_has_its_row_and_gaps_are_named() {
    let (rows, warnings) = csv_of(scripted(), &[]);
    let expected = r#"0,main,0,100,1,region,fn app::step(),
0,main,100,130,1,interval,steal,"took 2, from ""3"" (success)"
0,main,0,250,0,phase,Sched::Loop,
0,main,300,300,2,instant,Sent,peer=1
0,main,200,300,1,region,fn app::step(),
0,main,310,400,0,detached,Sent,peer=5
0,main,500,510,1,interval,steal,target=4 (abandoned)
0,main,600,600,1,instant,Sample,"signed=-5 wide=18446744073709551615 float=0.1 flag=true text=a\nb list=[8, 9] maybe=None"
0,worker,340,360,0,poll,async fn app::fetch(),
0,main,320,450,0,detached,Sent,peer=6
0,worker#2,700,705,0,region,fn app::step(),
0,main,0,1000,0,region,fn app::main(),
0,main,250,1000,0,phase,Sched::Fork,
0,main,330,1000,0,detached,Sent,peer=7
1,main,1010,1020,0,region,fn app::step(),
1,main,1800,1850,0,region,(unknown),
"#;
    assert_eq!(rows, expected);
    assert!(warnings.contains("1.probe: 7 events are not in the trace: it reached PROBE_TRACE_LIMIT"), "{warnings}");
    assert!(warnings.contains("1.probe: damaged or missing chunks, which leave gaps in time: 1"), "{warnings}");
    assert_eq!(warnings.lines().count(), 2);
}

#[test]
fn the_window_cuts_intervals_at_its_edges() {
    let expected = "\
0,main,120,130,1,interval,steal,\"took 2, from \"\"3\"\" (success)\"
0,main,120,250,0,phase,Sched::Loop,
0,main,200,300,1,region,fn app::step(),
0,main,120,300,0,region,fn app::main(),
0,main,250,300,0,phase,Sched::Fork,
";
    assert_eq!(csv_of(scripted(), &["--from", "120ns", "--to", "0.3 US"]).0, expected);
}

#[test]
fn an_instant_on_the_windows_edge_keeps_the_call_around_it() {
    let options = ["--from", "300ns", "--to", "301ns", "--filter", "*Sent, *step"];
    let expected = "0,main,300,300,1,instant,Sent,peer=1\n0,main,300,300,0,region,fn app::step(),\n";
    assert_eq!(csv_of(scripted(), &options).0, expected);
}

#[test]
fn depth_counts_what_passes_the_filter_and_the_minimum_is_inclusive() {
    let expected = "\
0,main,0,100,0,region,fn app::step(),
0,main,200,300,0,region,fn app::step(),
0,main,320,450,0,detached,Sent,peer=6
0,main,330,1000,0,detached,Sent,peer=7
";
    assert_eq!(csv_of(scripted(), &["--filter", "-*::main,-*::Sched::*", "--min-duration", "100ns"]).0, expected);
}

#[test]
fn an_empty_selection_says_how_long_the_run_is() {
    let (rows, warnings) = csv_of(scripted(), &["--from", "5"]);
    assert_eq!(rows, "");
    assert!(warnings.contains("the export is empty") && warnings.contains("lasts 2.0µs"), "{warnings}");
}

#[test]
fn a_real_run_has_the_profiles_counts_and_times() {
    let run = record(example("heat").args(["--size=4", "--steps=6000", "--threads=2"]), "trace");
    let (rows, warnings) = csv_of(&run, &[]);
    assert_eq!(warnings, "");
    let (mut found, mut threads) = (BTreeMap::<_, (u64, u64)>::new(), BTreeSet::new());
    for row in cells(&rows) {
        assert_eq!((&row[0], &row[5], &row[7]), ("", "region", ""));
        threads.insert(row[1].to_owned());
        let (calls, total) = found.entry(row[6].to_owned()).or_default();
        *calls += 1;
        *total += row[3].parse::<u64>().unwrap() - row[2].parse::<u64>().unwrap();
    }
    assert!(threads.iter().eq(["main", "worker-0", "worker-1"]), "{threads:?}");
    let profile = profile_of(run.path());
    assert_eq!(found.len(), profile.regions().count());
    for region in profile.regions() {
        let (calls, total) = found[&region.probe.name];
        assert_eq!(calls, region.calls, "{}", region.probe.name);
        // Each timestamp is rounded to a nanosecond.
        assert!(total.abs_diff(region.total_ns) <= calls + 2, "{total} in the export of {region:?}");
    }
}

#[test]
fn odd_names_stay_one_harmless_cell() {
    let run = record(&mut program(env!("CARGO_BIN_EXE_odd_names")), "trace");
    let rows = cells(&csv_of(&run, &[]).0);
    let expected = [
        "a, b",
        "say \"hi\"",
        r"two\nlines\r",
        r"\u{1b}[2Jwiped\u{7}",
        r"\u{9b}31mred",
        r"\u{202e}desrever",
        "'=1+1",
        "' +1",
        "'-1",
        "'@SUM(A1)",
        r"[u8; 2] <&'a \>",
        "größe 熱",
    ];
    assert_eq!(rows.iter().map(|row| (&row[1], &row[6])).collect::<Vec<_>>(), expected.map(|name| (name, name)));
}

#[test]
fn perfetto_holds_each_name_once() {
    let output = export(scripted().path().join("0.probe"), "perfetto", "-").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    for name in ["fn app::step()", "async fn app::fetch()", "Sched::Fork", "steal", "internal", "app (rank 0)"] {
        assert_eq!(output.stdout.windows(name.len()).filter(|&bytes| bytes == name.as_bytes()).count(), 1, "{name}");
    }
}

#[test]
fn a_damaged_chunk_or_file_leaves_the_rest() {
    let run = scripted();
    let first = run.path().join("0.probe");
    let mut bytes = fs::read(&first).unwrap();
    let in_last_chunk = bytes.windows(6).rposition(|text| text == b"worker").unwrap();
    bytes[in_last_chunk] ^= 1;
    fs::write(first, bytes).unwrap();
    fs::write(run.path().join("1.probe"), "something else").unwrap();
    let (rows, warnings) = csv_of(&run, &[]);
    assert_eq!((rows.lines().count(), rows.contains("worker#2")), (13, false));
    assert!(warnings.contains("0.probe: damaged or missing chunks"), "{warnings}");
    assert_eq!(warnings.matches("1.probe: not a probe run file").count(), 1, "{warnings}");
}

#[test]
fn bad_input_is_refused_and_the_old_export_stays() {
    let (run, out) = (scripted(), tempdir().unwrap());
    let old = out.path().join("old.csv");
    fs::write(&old, "kept").unwrap();
    let untraced = record(example("heat").args(["--size=4", "--steps=1"]), "stats");
    assert_refused(&mut export(&untraced, "csv", &old), "no trace; record one with `probe run --trace");
    assert_refused(&mut export(&old, "csv", &old), "not a probe run file");
    assert_refused(export(&run, "csv", &old).args(["--from", "2ms", "--to", "1ms"]), "--to must be later than --from");
    assert_refused(export(&run, "csv", &old).args(["--min-duration", "3kg"]), "ns, us, ms, s, m or h");
    assert_refused(export(&run, "csv", &old).args(["--from", "-1s"]), "cannot be negative");
    assert_refused(&mut export(&run, "svg", &old), "perfetto, chrome, csv");
    assert_refused(&mut export(&run, "csv", out.path()), "names a directory");
    assert_refused(&mut export(&run, "csv", out.path().join("missing/new.csv")), "new.csv: No such file");

    let mut limited = program("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"]);
    let command = export(&run, "csv", &old);
    assert_refused(limited.arg(command.get_program()).args(command.get_args()), "old.csv: File too large");
    assert_eq!(fs::read_to_string(old).unwrap(), "kept");
    assert!(file_names(&out).iter().eq(["old.csv"]));
}

#[test]
fn a_run_file_is_never_overwritten() {
    let run = scripted();
    let (own, alias) = (run.path().join("0.probe"), run.path().join("alias"));
    let before = fs::read(&own).unwrap();
    symlink(&own, &alias).unwrap();
    assert_refused(&mut export(&run, "csv", &own), "is a file of this run");
    assert_refused(&mut export(&run, "perfetto", &alias), "is a file of this run");
    let appending = File::options().append(true).open(&own).unwrap();
    assert_refused(export(&run, "csv", "-").stdout(appending), "is a file of this run");
    assert_refused(&mut export(run.path().join("1.probe"), "csv", &own), "only run files end in .probe");
    assert_eq!(fs::read(own).unwrap(), before);
}

#[test]
fn links_and_redirections_are_written_through() {
    let (run, out) = (scripted(), tempdir().unwrap());
    let whole = format!("{HEADER}{}", csv_of(&run, &[]).0);
    let (file, link) = (out.path().join("file"), out.path().join("link"));
    fs::write(&file, "old").unwrap();
    symlink(&file, &link).unwrap();
    assert!(export(&run, "csv", &link).output().unwrap().status.success());
    let appending = File::options().append(true).open(&file).unwrap();
    assert!(export(&run, "csv", "/dev/stdout").stdout(appending).output().unwrap().status.success());
    assert_eq!(fs::read_to_string(file).unwrap(), whole.repeat(2));
    assert!(link.is_symlink() && file_names(&out).iter().eq(["file", "link"]));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let run = scripted();
    let output = export(run.path().join("0.probe"), "csv", "-").stdout(closed_pipe()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
