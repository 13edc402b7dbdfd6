//! What `probe html` puts into its page. What a browser makes of it is checked by `tests/tools/html.sh`.

use std::fs;
use std::path::Path;
use std::process::Output;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use probe_tests::scenario::{Run, STATS, number, row};
use probe_tests::{example, probe, program, report_json};
use serde_json::{Value, json};
use tempfile::tempdir;

const MS: u64 = 1_000_000;

struct Page {
    text: String,
    report: Value,
    views: Value,
}

impl Page {
    #[track_caller]
    fn of(run: impl AsRef<Path>) -> Self {
        let output = html(run, "-");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        let embedded = |id| text.split_once(&format!(r#"id="{id}">"#)).unwrap().1.split_once("</script>").unwrap().0;
        let report = serde_json::from_str(embedded("report")).unwrap();
        let packed = BASE64_STANDARD.decode(embedded("views")).unwrap();
        Self { report, views: serde_json::from_reader(GzDecoder::new(&packed[..])).unwrap(), text }
    }

    #[track_caller]
    fn number(&self, label: &str) -> usize {
        list(&self.views["labels"]).iter().position(|it| it == label).unwrap()
    }
}

fn html(run: impl AsRef<Path>, to: impl AsRef<Path>) -> Output {
    probe().arg("html").arg(run.as_ref()).arg("-o").arg(to.as_ref()).output().unwrap()
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn sum(numbers: &Value) -> u64 {
    list(numbers).iter().map(|number| number.as_u64().unwrap()).sum()
}

fn record_rank(directory: &Path, rank: usize, regions: &[&str]) {
    let mut command = program(env!("CARGO_BIN_EXE_rank"));
    command.args(regions).env("PROBE_OUT", directory).env("PROBE_RUN", "job").env("PMI_RANK", rank.to_string());
    assert!(command.output().unwrap().status.success());
}

#[test]
fn a_known_run_has_its_report_and_the_right_views() {
    let directory = tempdir().unwrap();
    let file = directory.path().join("known.probe");
    assert!(program(env!("CARGO_BIN_EXE_known_run")).arg(&file).arg("troubled").status().unwrap().success());
    let page = Page::of(&file);
    assert_eq!(page.report, report_json(&file));

    let (views, main, step) = (&page.views, page.number("main"), page.number("step"));
    assert!(list(&views["notes"])[0].as_str().unwrap().starts_with("1 guard was misused"));
    assert_eq!(
        views["flame"]["frames"][0],
        json!({"parent": null, "probe": main, "calls": 1, "self_ns": 500 * MS, "width_ns": 2000 * MS,
            "self_cpu_ns": 500 * MS, "cpu_width_ns": 2000 * MS, "adopted": false})
    );
    let link = |probe| json!({"links": [{"probe": probe, "calls": 1000, "total_ns": 1500 * MS}], "left_out": 0});
    assert_eq!((&views["regions"][step]["callers"], &views["regions"][main]["callees"]), (&link(main), &link(step)));
    // 1.5 ms is 2 to the power of 82.07 / 4.
    assert_eq!(views["regions"][step]["durations"], json!({"per_octave": 4, "first": 82, "counts": [1000]}));
    assert_eq!(
        views["stacks"][0]["calls"],
        json!([{"probe": main, "min_ns": 2000 * MS, "max_ns": 2000 * MS, "timed": true}])
    );

    let grid = &views["grids"][0];
    assert_eq!((&grid["by"], &grid["columns"][1]["first"]), (&json!("thread"), &json!("worker")));
    assert_eq!(grid["self_ns"][main]["cells"], json!([500 * MS, 0]));
    assert_eq!(grid["total_ns"][main]["cells"], json!([2000 * MS, 0]));
    assert_eq!(grid["phases"], json!([[0, 1500 * MS], [0, 500 * MS]]));
    assert_eq!(views["timeline"], Value::Null);
}

#[test]
fn the_processes_of_a_rank_add_up_in_its_column() {
    let run = tempdir().unwrap();
    for (rank, region) in [(0, "solve"), (1, "write"), (2, "solve"), (2, "solve")] {
        record_rank(run.path(), rank, &[region]);
    }
    let page = Page::of(run.path());
    let solve = page.number("solve");
    let [by_rank, by_thread] = [0, 1].map(|grid| &page.views["grids"][grid]["total_ns"][solve]["cells"]);
    let threads: Vec<_> = list(by_thread).iter().map(|cell| cell.as_u64().unwrap()).collect();
    assert_eq!(by_rank, &json!([threads[0], 0, threads[2] + threads[3]]));
    assert_eq!(sum(by_rank), page.report["regions"][solve]["total_ns"]);
}

#[test]
fn very_many_ranks_share_columns_and_the_odd_one_still_shows() {
    let run = tempdir().unwrap();
    (0..259).for_each(|rank| record_rank(run.path(), rank, if rank == 101 { &["odd"] } else { &[] }));
    let page = Page::of(run.path());
    let grid = &page.views["grids"][0];
    assert_eq!((list(&grid["columns"]).len(), &grid["columns"][50]), (130, &json!({"first": "100", "last": "101"})));
    let odd = page.number("odd");
    assert_eq!(grid["total_ns"][odd]["cells"][50], number(&page.report["regions"][odd], "total_ns"));
    assert_eq!(sum(&grid["phases"][0]), page.report["phases"][0]["total_ns"]);
}

#[test]
fn a_long_trace_is_summarised_and_every_call_is_in_a_block() {
    let run = Run::of(example("heat"), "--size 8 --steps 16000 --threads 2", "PROBE_MODE=trace");
    let rows = run.probe("export --format csv -o -").lines().count() as u64 - 1;
    let page = Page::of(run.files()[0].parent().unwrap());
    let timeline = &page.views["timeline"];
    let counts = || list(&timeline["tracks"]).iter().flat_map(|track| list(&track["rows"])).map(|row| &row["counts"]);
    assert!(rows > 150_000, "{rows}");
    assert_eq!((counts().map(sum).sum::<u64>(), &timeline["items"]), (rows, &json!(rows)));
    assert!(counts().map(|counts| list(counts).len()).sum::<usize>() <= 100_000);
}

#[test]
fn no_text_of_the_program_becomes_markup() {
    let texts = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "</title>&lt;"];
    let run = tempdir().unwrap();
    let named = run.path().join("<img>&lt;");
    // A copy made by this process could still be open for writing in a child of another test.
    assert!(program("cp").arg(env!("CARGO_BIN_EXE_markup")).arg(&named).status().unwrap().success());
    program(named).args(texts).env("PROBE_MODE", "trace").env("PROBE_OUT", run.path()).output().unwrap();
    let page = Page::of(run.path());
    for text in texts {
        assert_eq!(page.report["regions"][page.number(text)]["name"], text);
    }
    let tags = ["<script", "</script", "</title", "<img", "<!--"].map(|tag| page.text.matches(tag).count());
    assert_eq!(tags, [3, 3, 1, 0, 0]);
    assert!(page.text.contains("<title>&lt;img>&amp;lt; (killed)"));
}

#[test]
fn a_damaged_file_is_named_once_and_bad_input_leaves_no_page() {
    let (run, out) = (tempdir().unwrap(), tempdir().unwrap());
    let (junk, page) = (run.path().join("junk.probe"), out.path().join("page.html"));
    (0..2).for_each(|rank| record_rank(run.path(), rank, &["solve"]));
    fs::write(&junk, "not a run").unwrap();
    let refused = [
        (html(&junk, &page), "junk.probe"),
        (html(out.path(), &page), "has no run files"),
        (html(run.path(), out.path()), "names a directory"),
        (html(run.path(), out.path().join("no/page.html")), "cannot write"),
    ];
    for (output, cause) in refused {
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
    assert_eq!(fs::read_dir(&out).unwrap().count(), 0);

    let output = html(run.path(), &page);
    assert!(output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("junk.probe").count(), 1);
    assert!(fs::read_to_string(page).unwrap().contains("<title>rank: 2 ranks"));
}

#[test]
fn phases_of_two_enums_with_one_name_are_two_probes() {
    let run = Run::of(program(env!("CARGO_BIN_EXE_events")), "namesakes", "PROBE_OUT=probe-runs");
    let page = Page::of(&run.files()[0]);
    let [first, second] = [0, 1].map(|phase| page.views["phase_probes"][phase].as_u64().unwrap());
    assert_ne!(first, second);
}

fn misleading(scenario: &str, variables: &str) -> Run {
    Run::of(program(env!("CARGO_BIN_EXE_misleading")), scenario, variables)
}

#[test]
fn recursion_shows_who_calls_whom_and_no_count_that_the_run_lacks() {
    let run = misleading("recursion", STATS);
    let page = Page::of(&run.files()[0]);
    let links = |region, side: &str| {
        let describe = |link: &Value| {
            let label = link["probe"].as_u64().map_or("none", |at| page.views["labels"][at as usize].as_str().unwrap());
            format!("{label} {}{}", link["calls"], if link["total_ns"].is_null() { " inner" } else { "" })
        };
        let mut links =
            Vec::from_iter(list(&page.views["regions"][page.number(region)][side]["links"]).iter().map(describe));
        links.sort();
        links.join(", ")
    };
    assert_eq!([links("fib", "callers"), links("fib", "callees")], ["fib null inner, none null", "fib null inner"]);
    assert_eq!([links("even", "callers"), links("even", "callees")], ["none null, odd null inner", "odd 50"]);
    assert_eq!([links("odd", "callers"), links("odd", "callees")], ["even 50", "even null inner, leaf 50"]);
    assert_eq!(links("read", "callers"), "none 1, write 1");
}

#[test]
fn the_mean_of_a_recursive_region_or_event_is_that_of_its_calls() {
    let run = misleading("recursion", "PROBE_MODE=trace");
    let (page, (process, spans)) = (Page::of(&run.files()[0]), run.trace());
    for region in ["fib", "even", "odd", "leaf", "Nested"] {
        let calls = spans.iter().filter(|span| process.probes[&span.probe].path.ends_with(region));
        let lengths = Vec::from_iter(calls.map(|span| process.clock.nanos(span.end - span.begin)));
        let exact = lengths.iter().sum::<u64>() / lengths.len() as u64;
        let of_region = page.views["regions"].get(page.number(region)).map(|region| &region["mean_ns"]);
        let mean = of_region.unwrap_or(&page.views["event_means_ns"][0]).as_u64().unwrap();
        assert!(mean.abs_diff(exact) <= exact / 20 + 2, "{region}: {mean} for {exact}");
        assert!(mean >= *lengths.iter().min().unwrap());
    }
}

/// The slices of a Chrome export, which has the marks.
fn slices(run: &Run) -> Vec<Value> {
    let export: Value = serde_json::from_str(&run.probe("export --format chrome -o -")).unwrap();
    list(&export["traceEvents"]).iter().filter(|event| event["ph"] != "M").cloned().collect()
}

#[test]
fn lost_chunks_make_no_call_longer_and_what_they_cut_is_marked() {
    // At the limit both threads stop inside a step. Both kinds of trace resume inside one of the main thread.
    for (mode, starts_lost, ends_lost) in [("trace", 1, 2), ("ring", 1, 0)] {
        let run = misleading("long", &format!("PROBE_MODE={mode} PROBE_TRACE_LIMIT=200K"));
        let longest_ns = number(row(&run.json("report"), "step"), "max_ns") as f64;
        let steps = Vec::from_iter(slices(&run).into_iter().filter(|it| it["name"] == "fn misleading::step()"));
        assert!(steps.iter().all(|step| step["dur"].as_f64().unwrap() * 1000.0 <= longest_ns * 1.01), "{steps:?}");
        let marked = |mark: &str| steps.iter().filter(|step| step["args"][mark] == true).count();
        assert_eq!(["start_lost", "end_lost", "unfinished"].map(marked), [starts_lost, ends_lost, ends_lost], "{mode}");
    }
}

#[test]
fn a_detached_interval_whose_end_was_lost_stops_where_the_trace_does() {
    let slices = slices(&misleading("long", "PROBE_MODE=trace PROBE_TRACE_LIMIT=200K"));
    let first = |key: &str, value: &str| slices.iter().find(|it| it[key] == value).unwrap();
    let resumed = slices.iter().find(|it| it["args"]["start_lost"] == true).unwrap();
    assert_eq!(first("ph", "b")["args"]["end_lost"], true);
    assert!(first("ph", "e")["ts"].as_f64().unwrap() < resumed["ts"].as_f64().unwrap());
}

#[test]
fn under_a_budget_a_callees_wait_is_not_cpu_time_of_its_caller() {
    let run = Run::of(program(env!("CARGO_BIN_EXE_rare_work")), "miss", &format!("{STATS} PROBE_BUDGET=0.1%"));
    let report = run.json("report");
    let parts_ns = number(row(&report, "lookup"), "self_cpu_ns") + number(row(&report, "load"), "cpu_ns");
    assert!(number(row(&report, "lookup"), "cpu_ns") <= parts_ns + parts_ns / 100, "{report}");
}

#[test]
fn under_a_budget_the_ranks_figures_are_marked() {
    let rare_work = || program(env!("CARGO_BIN_EXE_rare_work"));
    let variables = |rank| format!("{STATS} PROBE_BUDGET=0.1% PROBE_RUN=job PMI_SIZE=2 PMI_RANK={rank}");
    let table = Run::of(rare_work(), "miss", &variables(0)).and(rare_work(), "miss", &variables(1)).probe("report");
    let marks = |region| table.lines().find(|line| line.ends_with(region)).unwrap().matches('~').count();
    // Seven times of the calls, three of the ranks, and the imbalance.
    assert_eq!([" lookup", " load"].map(marks), [11, 0], "{table}");
}

#[test]
fn every_steal_of_the_scheduler_has_its_fields() {
    let run = Run::of(example("scheduler"), "--queens 8 --numbers 50000", "PROBE_MODE=trace");
    let page = Page::of(&run.files()[0]);
    let (timeline, steal) = (&page.views["timeline"], page.number("steal"));
    let mut steals = 0;
    for row in list(&timeline["tracks"]).iter().flat_map(|track| list(&track["rows"])) {
        for at in (0..list(&row["probes"]).len()).filter(|&at| row["probes"][at] == steal && row["counts"][at] == 1) {
            let text = &timeline["texts"][number(&row["details"], &at.to_string()) as usize];
            assert!(text.as_str().unwrap().ends_with(')'), "{text}");
            steals += 1;
        }
    }
    assert!(steals > 0);
}
