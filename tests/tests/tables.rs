//! The text that a person reads, from the real command: in a pipe, on a terminal, and at every width.

use std::io::Read;
use std::path::Path;
use std::process::Command;

use probe_report::profile::TreeNode;
use probe_report::text::{Options, Style, View, render};
use probe_tests::descriptors::PseudoTerminal;
use probe_tests::{probe, profile_of, program};
use tempfile::{TempDir, tempdir};

const WORKLOAD: &str = env!("CARGO_BIN_EXE_workload");

fn known_run(arguments: &[&str]) -> TempDir {
    let directory = tempdir().unwrap();
    let mut command = program(env!("CARGO_BIN_EXE_known_run"));
    assert!(command.arg(directory.path().join("a.probe")).args(arguments).status().unwrap().success());
    directory
}

fn workload(arguments: &[&str]) -> TempDir {
    let directory = tempdir().unwrap();
    assert!(program(WORKLOAD).args(arguments).env("PROBE_OUT", directory.path()).output().unwrap().status.success());
    directory
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn report(run: impl AsRef<Path>, flags: &[&str]) -> String {
    stdout(probe().arg("report").arg(run.as_ref()).args(flags))
}

fn report_in_columns(run: impl AsRef<Path>, flags: &[&str], columns: usize) -> String {
    stdout(probe().arg("report").arg(run.as_ref()).args(flags).env("COLUMNS", columns.to_string()))
}

/// All that the command prints on a terminal of this width.
fn on_terminal(mut command: Command, columns: u16) -> String {
    let mut terminal = PseudoTerminal::open(24, columns);
    let mut child = command.stdout(terminal.slave.try_clone().unwrap()).stderr(terminal.slave).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Linux ends the input of a terminal with an error.
    let _ = terminal.master.read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap().replace('\r', "")
}

/// The last column of the first table of regions.
fn names(report: &str) -> Vec<String> {
    let mut lines = report.lines().skip_while(|line| !line.ends_with("  region"));
    let start = lines.next().unwrap().len() - "region".len();
    lines.take_while(|line| !line.is_empty()).map(|line| line.chars().skip(start).collect()).collect()
}

/// The test's own text has no wide characters but these.
fn widest(text: &str) -> usize {
    text.lines().map(|line| line.chars().count() + line.matches(['格', '子']).count()).max().unwrap()
}

#[test]
fn every_kind_of_row_has_its_table() {
    let expected = r"app: 4 threads, 2.00 s elapsed
Percentages are of the 2.50 s spent in regions and events, summed over threads.

self %     self    total  calls  mean busy  p50 busy  p99 busy  max busy  allocs    bytes  region
 60.0%  1.50 s   1.50 s   1,000    1.50 ms   1.50 ms   1.50 ms   1.50 ms   2,000  4.10 MB  step
 20.0%   500 ms  2.00 s       0    2.00 s                                                  main (open)
 16.0%   400 ms   400 ms      4     100 ms    100 ms    100 ms    100 ms                   fetch

calls  mean latency     p50     p99     max  mean busy  pending  polls  cancelled  async region
    4        300 ms  300 ms  300 ms  300 ms     100 ms   200 ms     12          1  fetch
Latency is from first poll to end: busy in polls, and pending between. Own is outside other async regions.

total %    total  count     mean      max    sum  per s  event
                      5                                  Sample
                                            2.50   1.25  ├ heat
                                             NaN         └ error
   0.8%  20.0 ms     10  2.00 ms  3.00 ms                steal (abandoned)
   3.2%  80.0 ms     20  4.00 ms  9.00 ms                steal (success)
                                           5,000  2.50k  └ tasks

Percentages are of the 2.00 s spent in these phases of Sched.
total %    total  count    mean  phase
  75.0%  1.50 s       6  250 ms  Sched::Loop
  25.0%   500 ms      5  100 ms  Sched::Fork

 value  per s  sum
16,384  8.19k  SENT

value  peak  gauge
   -2    17  DEPTH

  total  count     mean      max  timer
8.00 µs      4  2.00 µs  5.00 µs  MATCHING

count  mean  p50  p99  max  histogram
    3  8.00    8    8    8  SIZE

Metadata
grid = 64x64\n
";
    let report = report(known_run(&[]), &[]);
    let (tables, advice) = report.split_once("\nAdvice: ").unwrap();
    assert_eq!(tables, expected);
    let blocking =
        "`fetch` blocks its executor: a poll, or the dropping of a cancelled call, takes 30.8 ms on average.";
    assert!(advice.starts_with(blocking), "{advice}");
}

#[test]
fn a_troubled_run_shows_its_open_calls_and_a_note_for_each_shortfall() {
    let text = report(known_run(&["troubled"]), &["--tree"]);
    assert!(text.starts_with("app (killed): "), "{text}");
    assert_eq!(names(&text), ["main (open)", "└ step", "fetch", "(callers not kept)", "└ steal"]);
    assert!(text.contains("1 thread, killed: main (tid 70)\n  2.00 s   main\n"), "{text}");
    let notes: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("Note: ")).collect();
    let starts = [
        "1 guard was misused",
        "7 events are not in the trace",
        "3 probes were missed",
        "4,000 calls were nested too deeply",
        "a call tree was full",
        "the run file could not grow",
        "the state is inferred",
    ];
    assert_eq!(notes.len(), starts.len(), "{text}");
    assert!(notes.iter().zip(starts).all(|(note, start)| note.starts_with(start)), "{text}");
}

#[test]
fn labels_are_short_and_distinct_and_empty_columns_are_hidden() {
    let run = workload(&[]);
    let text = report(&run, &["--sort", "name"]);
    let expected =
        ["<Span as Debug>::fmt", "<Span as Display>::fmt", "Grid<f32>::at", "Grid<f64>::at", "main", "solve", "step"];
    assert_eq!(names(&text), expected);
    let heading =
        text.lines().find(|line| line.ends_with("  region")).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(heading, "CPU % self CPU waiting total calls mean p50 p99 max region");
    let full = names(&report(&run, &["--full", "--sort", "calls"]));
    assert_eq!(full[0], "fn workload::Grid<f32>::at(&self, index: usize) -> T");
}

#[test]
fn each_key_sorts_by_its_own_figure() {
    let run = known_run(&[]);
    let order = |key| names(&report(&run, &["--sort", key])).join(" ").replace(" (open)", "");
    let expected = ["step main fetch", "main step fetch", "step fetch main", "fetch step main", "fetch main step"];
    assert_eq!(["self", "total", "calls", "max", "name"].map(order), expected);
}

#[test]
fn the_tree_has_guides_and_keeps_the_callers_of_what_is_filtered() {
    let run = workload(&[]);
    let expected = [
        "main",
        "└ solve",
        "  ├ <Span as Debug>::fmt",
        "  ├ <Span as Display>::fmt",
        "  └ step",
        "    ├ Grid<f32>::at",
        "    └ Grid<f64>::at",
        "step",
        "├ Grid<f32>::at",
        "└ Grid<f64>::at",
    ];
    assert_eq!(names(&report(&run, &["--tree", "--sort", "name"])), expected);
    assert_eq!(names(&report(&run, &["--tree", "--sort", "name", "--filter", "*::fmt"])).len(), 4);
}

#[test]
fn a_tree_of_any_depth_takes_bounded_indentation_and_stack() {
    let deep = names(&report_in_columns(workload(&["deep", "100"]), &["--tree", "--min-share", "0"], 80));
    assert_eq!(deep[100].trim_start(), "[100] depth 99");

    let mut profile = profile_of(known_run(&[]).path());
    let root = profile.subprofiles[0].tree[0].clone();
    let chain = (0..20_000_usize).map(|index| TreeNode { parent: index.checked_sub(1), ..root.clone() });
    profile.subprofiles[0].tree = chain.collect();
    let small_stack = std::thread::Builder::new().stack_size(128 * 1024);
    let text = small_stack.spawn(move || render(&profile, &Options { view: View::Tree, ..Options::default() }));
    let text = text.unwrap().join().unwrap();
    assert!(text.contains("[19999] main") && widest(&text) < 140);
}

#[test]
fn each_thread_has_a_section_even_where_names_repeat() {
    let text = report(workload(&[]), &["--by", "thread"]);
    let titles = text.lines().filter_map(|line| line.strip_prefix("Thread ")?.split_once(" (tid "));
    assert_eq!(titles.map(|(name, _)| name).collect::<Vec<_>>(), ["main", "worker", "worker"]);
    let text = report(known_run(&[]), &["--by", "thread"]);
    assert!(text.contains("Thread worker (tid 71) and 2 earlier threads\nPercentages are of the 500 ms"), "{text}");
}

#[test]
fn columns_give_way_before_names_and_no_line_is_too_wide() {
    let run = workload(&[]);
    let narrow = report_in_columns(&run, &["--sort", "name"], 44);
    assert_eq!(names(&narrow), names(&report(&run, &["--sort", "name"])));
    assert!(narrow.contains("calls") && !narrow.contains("p99"), "{narrow}");

    for run in [run, known_run(&["troubled"]), workload(&["named", &"格子".repeat(40)])] {
        let profile = profile_of(run.path());
        for width in 1..=130 {
            for (view, full) in [(View::Table, false), (View::Table, true), (View::Tree, false), (View::Tree, true)] {
                let style = Style { width: Some(width), colour: false };
                let text = render(&profile, &Options { view, full, style, ..Options::default() });
                assert!(widest(&text) <= width, "{width}:\n{text}");
            }
        }
    }
}

#[test]
fn one_long_name_far_down_does_not_cost_every_row_its_columns() {
    let directory = tempdir().unwrap();
    let long = "z".repeat(60);
    for arguments in [["deep", "60"], ["named", &long]] {
        let variables = [("PROBE_OUT", directory.path().as_os_str()), ("PROBE_RUN", "both".as_ref())];
        assert!(program(WORKLOAD).args(arguments).envs(variables).output().unwrap().status.success());
    }
    let text = report_in_columns(&directory, &["--sort", "name"], 110);
    assert!(text.contains("p99") && text.contains("z…z"), "{text}");
    assert!(report_in_columns(&directory, &["--filter", "z*"], 110).contains(&long));
}

#[test]
fn a_terminal_gets_its_width_and_colour_unless_it_declines() {
    let run = known_run(&[]);
    let shown = |variables: &[(&str, &str)]| {
        let mut command = probe();
        command.arg("report").arg(run.path()).env("TERM", "xterm").envs(variables.iter().copied());
        on_terminal(command, 60)
    };
    assert!(shown(&[]).contains("\x1b[1m") && shown(&[("NO_COLOR", "")]).contains("\x1b[1m"));
    assert_eq!(shown(&[("NO_COLOR", "1")]), report_in_columns(&run, &[], 60));
    assert_eq!(shown(&[("TERM", "dumb"), ("COLUMNS", " 50 ")]), report_in_columns(&run, &[], 50));
}

#[test]
fn probe_run_folds_rows_only_on_a_terminal() {
    let directory = tempdir().unwrap();
    for view in ["table", "tree"] {
        let command = || {
            let mut command = probe();
            command.current_dir(&directory).args(["run", WORKLOAD, "deep", "60"]).env("PROBE_REPORT", view);
            command
        };
        let shown = on_terminal(command(), 120);
        assert!(shown.contains("… 36 more") && shown.contains("probe report"), "{shown}");
        assert_eq!(names(&String::from_utf8(command().output().unwrap().stderr).unwrap()).len(), 61);
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let name = "a\nb\x1b[2J\u{202e}\u{9b}c";
    let run = workload(&["named", name]);
    let views: [&[&str]; 5] =
        [&["report"], &["report", "--tree", "--by", "thread"], &["report", "--json"], &["list"], &["list", "--json"]];
    for arguments in views {
        let text = stdout(probe().args(arguments).arg(run.path()));
        assert!(!text.contains(['\x1b', '\u{202e}', '\u{9b}']) && !text.contains("a\nb"), "{text:?}");
    }
    assert!(names(&report(&run, &[])).contains(&r"a\nb\u{1b}[2J\u{202e}\u{9b}c".to_owned()));
    assert_eq!(probe_tests::report_json(&run)["processes"][0]["command"][2], name);
}

#[test]
fn a_run_without_figures_says_why() {
    let directory = tempdir().unwrap();
    let output = probe().current_dir(&directory).args(["run", "--filter", "absent::*", WORKLOAD]).output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(
        text.contains("Nothing was recorded: ") && text.contains("reached, but off. Try PROBE_LEVEL=all"),
        "{text}"
    );
}

#[test]
fn a_category_sums_the_self_times_of_its_regions_even_of_those_left_out() {
    let text = report(known_run(&[]), &["--by", "category", "--min-share", "50"]);
    let table = "self %     self  calls  regions  category\n 96.0%  2.40 s   1,004        3  user\n";
    assert!(text.contains(table), "{text}");

    let run =
        probe_tests::scenario::Run::of(program(env!("CARGO_BIN_EXE_spans")), "first", probe_tests::scenario::STATS);
    let report = run.json("report --by category");
    let list = |key: &str| report[key].as_array().unwrap().iter();
    assert_eq!(list("categories").count(), 2);
    for (subtotal, key) in list("categories").flat_map(|row| ["calls", "self_ns", "self_cpu_ns"].map(|key| (row, key)))
    {
        let members = list("regions").filter(|row| row["category"] == subtotal["category"]);
        assert_eq!(subtotal[key], members.map(|row| row[key].as_u64().unwrap()).sum::<u64>(), "{key}");
    }
}

#[test]
fn small_and_deep_rows_are_left_out_on_request_and_counted() {
    let run = known_run(&[]);
    // The smallest stays, since it has all the time between polls.
    let text = report(&run, &["--min-share", "22 %"]);
    assert!(names(&text)[..2] == ["step", "fetch"] && text.contains("\n… 1 smaller region; "), "{text}");
    assert!(report(&run, &["--min-share", "100"]).contains("… 2 smaller regions; "));

    let run = workload(&["deep", "100"]);
    let json = |flags: &[&str]| {
        serde_json::from_str::<serde_json::Value>(&report(&run, &[flags, &["--json"]].concat())).unwrap()
    };
    let (all, shallow) = (json(&["--tree"]), json(&["--depth", "3"]));
    let rows = all["tree"].as_array().unwrap();
    let kept = rows.iter().filter(|row| row["depth"].as_u64() < Some(3)).count();
    assert!(rows.len() > 100 && all.get("left_out").is_none(), "the default drops nothing from the JSON");
    assert!(shallow["tree"].as_array().unwrap().len() == kept && shallow["left_out"]["tree"] == rows.len() - kept);
    for (flags, shown) in [(&["--tree"][..], 60), (&["--depth", "3"], kept)] {
        let text = report(&run, flags);
        assert!(
            text.contains(&format!("\n… {} more rows; a report with `--tree --min-share 0`", rows.len() - shown)),
            "{text}"
        );
    }
}
