//! Typed events, their decoders, and phases, from the program to the report and the trace.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use probe_format::schema::{self, CUT_MARK};
use probe_report::trace::{Span, Track};
use probe_tests::scenario::{Run, STATS, TRACE, assert_between, counts, expected, label, row};
use probe_tests::{probe, program};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_events");

fn run(scenario: &str, variables: &str) -> Run {
    Run::of(program(PROGRAM), scenario, variables)
}

fn has_line(text: &str, words: &[&str]) -> bool {
    text.lines().any(|line| words.iter().all(|word| line.contains(word)))
}

#[test]
fn regions_that_read_alike_share_a_row_but_phases_of_two_enums_and_tuple_fields_do_not() {
    let report = run("namesakes", STATS).json("report");
    let rows = |list: &str, keys: [&str; 2]| -> Vec<_> {
        report[list].as_array().unwrap().iter().map(|row| json!(keys.map(|key| &row[key]))).collect()
    };
    let phases = [json!(["events::namesakes::Disk", 1]), json!(["events::namesakes::Network", 2])];
    assert_eq!(rows("phases", ["group", "count"]), phases);
    assert_eq!(rows("events", ["name", "sums"]), [json!(["Asked", { "0": 100, "outcome.0": 7 }])]);
    let regions = [json!(["events::namesakes::apply", 2]), json!(["events::namesakes::shared", 2])];
    assert_eq!(rows("regions", ["path", "calls"]), regions);
}

#[test]
fn an_open_interval_is_marked_and_has_its_share_in_the_mean() {
    let run = run("open", STATS);
    let report = run.json("report");
    assert_eq!([&row(&report, "Merge")["count"], &row(&report, "Merge")["open"]], [1, 1]);
    let mean = probe_report::text::time(row(&report, "Merge")["total_ns"].as_u64().unwrap() / 2);
    assert!(has_line(&run.probe("report"), &[&mean, "Merge (open)"]), "{mean} in\n{}", run.stderr);
}

#[test]
fn each_outcome_has_its_row_and_its_sums() {
    for variables in [STATS, TRACE] {
        let run = run("tour", variables);
        let report = run.json("report");
        let events = report["events"].as_array().unwrap().iter();
        let events: Vec<_> =
            events.map(|row| json!([row["name"], row["outcome"], row["count"], row["sums"]])).collect();
        let rows = [
            json!(["Read", null, 1, { "lines": -7 }]),
            json!(["Sent", null, 3, { "bytes": 4112 }]),
            json!(["gemm", null, 1, { "cells": 64 }]),
            json!(["sched_steal", "abandoned", 1, {}]),
            json!(["sched_steal", "lost_race", 1, {}]),
            json!(["sched_steal", "success", 2, { "tasks": 7 }]),
        ];
        assert_eq!(events, rows);
        let sent = row(&report, "Sent");
        assert_eq!(json!([sent["path"], sent["level"], sent["category"]]), json!(["events::tour::Sent", 0, "user"]));
        assert_between(&sent["max_ns"], &run.said()["sent"]);
        for table in [&run.stderr, &run.probe("report")] {
            for words in [&["per s"][..], &["sched_steal (success)"], &["4,112", "bytes"], &["%", "P_sched_loop"]] {
                assert!(has_line(table, words), "{words:?} in\n{table}");
            }
            // Detached intervals overlap everything else, so they are no share of the time in regions.
            assert!(has_line(table, &["%", "Read"]) && !has_line(table, &["%", "Sent"]), "{table}");
        }
    }
}

#[test]
fn intervals_nest_in_the_tree_and_show_their_fields_or_their_text() {
    let run = run("tour", TRACE);
    let tree = run.json("report --tree");
    let tree = tree["tree"].as_array().unwrap().iter().map(|node| json!([label(node), node["depth"], node["calls"]]));
    assert_eq!(
        tree.collect::<Value>(),
        json!([["all_kinds", 0, 1], ["sched_steal", 1, 4], ["Read", 1, 1], ["gemm", 2, 1]])
    );

    let csv = run.probe("export --format csv -o -");
    let rows = csv.lines().skip(1).map(|line| line.splitn(5, ',').last().unwrap());
    let wanted = [
        "1,instant,Sent,peer=1 bytes=4096",
        "1,interval,sched_steal,2 from 3 (success)",
        "1,interval,sched_steal,5 from 4 (success)",
        "1,interval,sched_steal,none from 5 (lost_race)",
        "1,interval,sched_steal,gave up on 6 (abandoned)",
        "0,phase,P_sched_loop,",
        "2,region,gemm,cells=64",
        "1,interval,Read,0=a.txt lines=-7",
        "0,phase,Sched::Fork,",
        "0,detached,Sent,peer=2 bytes=8",
        "0,detached,Sent,peer=3 bytes=8",
        "0,region,fn events::tour::all_kinds(),",
    ];
    assert_eq!(rows.collect::<BTreeSet<_>>(), wanted.into());
}

#[test]
fn levels_categories_and_filters_choose_among_all_kinds() {
    let steals = "sched_steal (abandoned),sched_steal (lost_race),sched_steal (success)";
    for (variables, recorded, enabled) in [
        ("PROBE_LEVEL=0", "BYTES,Sent,all_kinds,gemm".to_owned(), [true, false]),
        ("PROBE_LEVEL=1", "BYTES,Fork,P_sched_loop,Read,Sent,all_kinds,gemm".to_owned(), [true, false]),
        ("PROBE_CATEGORIES=internal", format!("Fork,P_sched_loop,{steals}"), [false, true]),
        ("PROBE_CATEGORIES=-internal,-task", "BYTES,Read,Sent,all_kinds".to_owned(), [true, false]),
        ("PROBE_FILTER=*::Sent,*::Sched::Fork,*::BYTES", "BYTES,Fork,Sent".to_owned(), [true, false]),
        ("PROBE_FILTER=*::Sched,*::sched_*", format!("Fork,P_sched_loop,{steals}"), [false, true]),
    ] {
        let run = run("tour", &format!("{TRACE} {variables}"));
        let (report, traced) = (run.json("report"), run.traced_counts());
        let mut reported = counts(&report);
        assert_eq!(reported.keys().cloned().collect::<Vec<_>>().join(","), recorded, "{variables}");
        assert_eq!(run.said()["enabled"], json!(enabled), "{variables}");
        reported.remove("BYTES");
        assert_eq!(traced, reported, "{variables}");
        // A payload that is off leaves a plain call.
        let has_payload = report["events"].as_array().unwrap().iter().any(|row| row["name"] == "gemm");
        assert_eq!(has_payload, variables == "PROBE_LEVEL=1");
    }
    let silent = run("tour", "");
    assert_eq!((&silent.said()["enabled"], &*silent.stderr, silent.files().len()), (&json!([false, false]), "", 0));
}

#[test]
fn the_list_has_what_was_off_and_what_was_never_reached() {
    let run = run("tour", &format!("{STATS} PROBE_LEVEL=1"));
    let text = run.probe("list --filter events::tour::*");
    for (count, kind, name) in [
        ("3", "event", "Sent"),
        ("1", "event", "Tile"),
        ("off", "event", "sched_steal"),
        ("never", "event", "Unsent"),
        ("1", "phase", "Sched::Fork"),
        ("never", "phase", "Sched::Join"),
        ("never", "phase", "Stage::Early"),
        ("1", "sum", "BYTES"),
        ("never", "gauge", "UNTOUCHED"),
    ] {
        let line = text.lines().find(|line| line.ends_with(&format!("events::tour::{name}"))).expect(name);
        let cells: Vec<_> = line.split_whitespace().collect();
        assert_eq!((cells[0], cells[2]), (count, kind), "{text}");
    }
}

#[test]
fn phases_tile_their_window_on_each_thread() {
    let run = run("phases", TRACE);
    let (report, said) = (run.json("report"), run.said());
    let wanted = expected([("P_sched_loop", 20_001), ("Fork", 20_000), ("Join", 1), ("Early", 1), ("Late", 1)]);
    assert_eq!((counts(&report), run.traced_counts()), (wanted.clone(), wanted));
    let total = |name| row(&report, name)["total_ns"].as_u64().unwrap();
    assert_between(&json!(total("P_sched_loop") + total("Fork")), &said["main"]);
    assert_between(&json!(total("Join")), &said["thread"]);
    assert_between(&json!(total("Late")), &json!([said["late"], report["processes"][0]["wall_ns"]]));

    let mut tracks: BTreeMap<_, Vec<Span>> = BTreeMap::new();
    for span in run.trace().1 {
        let Track::Phases(of_enum) = span.track else { panic!("{span:?}") };
        tracks.entry((span.thread, of_enum)).or_default().push(span);
    }
    assert_eq!(tracks.len(), 3);
    assert!(tracks.values().flat_map(|spans| spans.windows(2)).all(|pair| pair[0].end == pair[1].begin));
}

#[test]
fn sums_that_are_not_finite_or_pass_64_bits_give_valid_json() {
    let run = run("not-finite", TRACE);
    let sums = json!({ "nan": null, "infinite": null, "finite": -0.75, "wide": 2.0 * u64::MAX as f64 });
    assert_eq!(row(&run.json("report"), "Residual")["sums"], sums);
    assert!(run.probe("report --json").contains(&(2 * u128::from(u64::MAX)).to_string()));
    assert!(has_line(&run.stderr, &["NaN", "nan"]) && has_line(&run.stderr, &["-inf", "infinite"]), "{}", run.stderr);
    assert_eq!(run.details()[0].1, format!("nan=NaN infinite=-inf finite=0.25 wide={}", u64::MAX));
}

#[test]
fn an_event_too_large_for_a_chunk_loses_only_its_fields_and_says_so() {
    let run = run("too-large", TRACE);
    let report = run.json("report");
    let wanted = expected([("Pages", 3), ("Pages (success)", 3), ("Pages (lost_race)", 3)]);
    assert_eq!((counts(&report), run.traced_counts()), (wanted.clone(), wanted));
    assert_eq!(row(&report, "Pages (success)")["sums"], json!({ "count": 30, "tasks": 3 }));
    let details: Vec<_> = run.details().into_iter().map(|(_, details)| details).collect();
    assert_eq!(details, [["pages of 6000 bytes"; 3], ["", "", "tasks=1"], ["pages of 1 bytes"; 3]].concat());
    assert_eq!(report["processes"][0]["lost_events"], 3);
    assert!(has_line(&run.stderr, &["Note: 3 events", "64 KiB"]), "{}", run.stderr);
}

#[test]
fn the_report_and_an_export_name_each_cause_of_lost_events_and_no_other() {
    let causes = ["64 KiB", "reached PROBE_TRACE_LIMIT, or", "the ring keeps"];
    for (variables, named) in [
        ("PROBE_MODE=trace", [true, false, false]),
        ("PROBE_MODE=ring", [true, false, false]),
        ("PROBE_MODE=trace PROBE_TRACE_LIMIT=64K", [true, true, false]),
        ("PROBE_MODE=ring PROBE_TRACE_LIMIT=64K", [true, false, true]),
    ] {
        let run = run("too-large", variables);
        let report = run.probe("report");
        let export = run.and(probe_tests::probe(), "export --format csv -o trace.csv", "").stderr;
        for text in [report, export] {
            assert_eq!(causes.map(|cause| text.contains(cause)), named, "{variables}: {text}");
        }
    }
}

/// As the program prints its values.
fn as_json(value: &schema::Value) -> Value {
    match value {
        schema::Value::Unsigned(_) | schema::Value::Signed(_) => json!(value.to_string()),
        schema::Value::F32(number) => json!(format!("{:#x}", number.to_bits())),
        schema::Value::F64(number) => json!(format!("{:#x}", number.to_bits())),
        schema::Value::Bool(flag) => json!(flag),
        schema::Value::Char(letter) => json!(letter),
        schema::Value::String(text) => json!(text),
        schema::Value::None => Value::Null,
        schema::Value::Array(values) => values.iter().map(as_json).collect(),
    }
}

/// A line that the program printed, with its strings cut as the manual says.
fn within_limits(line: &str) -> String {
    const LIMIT: usize = 8192;
    let mut event: Value = serde_json::from_str(line).unwrap();
    for field in event["fields"].as_object_mut().unwrap().values_mut() {
        if let Some(text) = field.as_str().filter(|text| text.len() > LIMIT) {
            let end = (0..=LIMIT).rfind(|&end| text.is_char_boundary(end)).unwrap();
            *field = json!([&text[..end], CUT_MARK].concat());
        }
    }
    event.to_string()
}

#[test]
fn random_events_read_back_without_the_program() {
    for seed in 1..=2 {
        let run = run(&format!("random {seed}"), TRACE);
        let (process, spans) = run.trace();
        let read = spans.iter().map(|span| {
            let payload = span.payload.as_ref().unwrap();
            let fields: BTreeMap<_, _> =
                payload.values(&process).map(|(name, value)| (name, as_json(&value))).collect();
            let track = if span.track == Track::Stack { "stack" } else { "detached" };
            json!({ "track": track, "fields": fields, "text": payload.text }).to_string()
        });
        let (mut read, mut written): (Vec<_>, Vec<_>) =
            (read.collect(), run.stdout.lines().map(within_limits).collect());
        read.sort();
        written.sort();
        assert_eq!(read.len(), written.len(), "seed {seed}");
        read.iter().zip(&written).for_each(|(read, written)| assert_eq!(read, written, "seed {seed}"));
        assert_eq!(run.traced_counts(), counts(&run.json("report")));

        let places = spans.iter().filter_map(|span| span.payload.as_ref()?.place);
        assert!(places.map(|place| (place.thread, place.sequence)).collect::<BTreeSet<_>>().len() > 10);
        assert!(spans.iter().any(|span| span.thread != span.end_thread) && spans.iter().any(|span| span.depth > 2));
        assert!(read.iter().any(|event| event.contains(CUT_MARK)));
    }
}

#[test]
fn faulty_decoders_lose_nothing() {
    let run = run("faulty", TRACE);
    let details: Vec<_> = run.details().into_iter().map(|(_, details)| details).collect();
    let huge = "é".repeat(32 << 10) + CUT_MARK;
    let round = |local| ["fault=panic", "did emit", "did flush", "1 rows", local, &huge, "did nothing"];
    // Whether the main thread's locals are gone by the exit is up to the C library.
    assert!(["fault=local", "thread local"].contains(&&*details[11]), "{}", details[11]);
    assert_eq!(details, [round("thread local"), round(&details[11])].concat());
    assert_eq!(counts(&run.json("report")), expected([("Faulty", 14)]));
    for once in ["this decoder is broken", "decoder of \"events::decoders::Faulty\" panicked"] {
        assert_eq!(run.stderr.matches(once).count(), 1, "{}", run.stderr);
    }
}

#[test]
fn decoders_texts_stop_at_the_trace_limit_with_a_warning() {
    let run = run("faulty", &format!("{TRACE} PROBE_TRACE_LIMIT=60K"));
    let details: Vec<_> = run.details().into_iter().map(|(_, details)| details).collect();
    assert!(details.len() == 14 && details[5].ends_with(CUT_MARK));
    assert!(details[6..].iter().all(|details| details.starts_with("fault=")), "{:?}", &details[6..]);
    assert_eq!(run.stderr.matches("texts have reached PROBE_TRACE_LIMIT").count(), 1, "{}", run.stderr);
}

#[test]
fn a_ring_keeps_the_texts_of_its_events_or_says_that_they_do_not_fit() {
    const LIMIT: u64 = 2 << 20;
    for (width, fits) in [(8, true), (200, false)] {
        let run = run(&format!("ring {width}"), &format!("PROBE_MODE=ring PROBE_TRACE_LIMIT={LIMIT}B"));
        let details = run.details().into_iter().filter(|(label, _)| label == "Padded");
        let has_text: Vec<_> = details.map(|(_, details)| details.len() == width).collect();
        let with_text = has_text.iter().rev().take_while(|&&has| has).count();
        assert!((20_000..80_000).contains(&has_text.len()), "the ring has {} events", has_text.len());
        assert!(with_text > 7000 && (with_text == has_text.len()) == fits, "{with_text} of {}", has_text.len());
        assert_eq!(run.stderr.matches("texts have reached PROBE_TRACE_LIMIT").count(), usize::from(!fits));
        assert!(run.files()[0].metadata().unwrap().len() < 2 * LIMIT + (1 << 19));
        let read: u64 = run.stdout.trim().parse().unwrap();
        assert!(read < LIMIT / 4, "a flush reads {read} bytes");
    }
}

#[test]
fn each_event_is_decoded_once_however_often_threads_flush() {
    for variables in [TRACE, "PROBE_MODE=ring", "PROBE_MODE=trace PROBE_CHECKPOINT=10ms"] {
        let run = run("flushes", variables);
        let (before, at_exit) = run.stdout.split_once("flushed\n").unwrap();
        let mut numbers: Vec<u32> = before.lines().map(|line| line.parse().unwrap()).collect();
        numbers.sort_unstable();
        assert!(numbers.iter().copied().eq((0..30_000).chain([30_002])), "{variables}: {} calls", numbers.len());
        assert_eq!(at_exit, "30000\n30001\n", "{variables}");
        let texts: BTreeSet<_> = run.details().into_iter().map(|(_, text)| text).collect();
        assert!(texts == (0..30_003).map(|number| format!("number {number}")).collect(), "{variables}");
    }
    assert_eq!(run("flushes", STATS).stdout, "flushed\n", "decoders are for traces");
}

#[test]
fn a_killed_program_leaves_the_texts_of_its_last_flush_and_fields_after_that() {
    let directory = tempfile::tempdir().unwrap();
    let mut command = program(PROGRAM);
    command.arg("hang").env("PROBE_MODE", "trace").env("PROBE_OUT", directory.path());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap() == "ready"));
    child.kill().unwrap();
    child.wait().unwrap();
    let csv = probe().args(["export", "--format", "csv", "-o", "-"]).arg(directory.path()).output().unwrap().stdout;
    let details = str::from_utf8(&csv).unwrap().lines().map(|line| line.rsplit(',').next().unwrap());
    assert_eq!(details.collect::<Vec<_>>(), ["details", "number 1", "0=2"]);
}
