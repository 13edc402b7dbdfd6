//! What is matched, what counts as a regression, and how that is said.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use probe_tests::descriptors::closed_pipe;

use super::*;

const STEADY: [u64; 5] = [1000, 1010, 990, 1005, 995];
const SLOWER: [u64; 5] = [1200, 1212, 1188, 1206, 1194];
const GATE: [&str; 2] = ["--fail-above", "5%"];

fn column(json: &Value, list: &str, key: &str) -> Value {
    json[list].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn a_regression_is_both_significant_and_above_the_threshold() {
    let old = repeated(&["slow", "disturbed", "slight", "noisy", "fast", "same"].map(|name| (name, STEADY)));
    let new = repeated(&[
        ("slow", SLOWER),
        ("disturbed", [1190, 1185, 5000, 1195, 1180]),
        ("slight", STEADY.map(|mean| mean + 40)),
        ("noisy", [700, 1900, 1200, 950, 1500]),
        ("fast", STEADY.map(|mean| mean / 2)),
        ("same", STEADY),
    ]);
    let folder = Folder::new();
    let gated = folder.diff(&old, &new, &["--fail-above", "5%", "--json"]);
    let json = gated.json();
    assert_eq!((gated.status, &json["regressions"]), (1, &json!(2)));
    assert_eq!(column(&json, "matched", "name"), json!(["slow", "disturbed", "slight", "fast", "noisy", "same"]));
    assert_eq!(
        column(&json, "matched", "verdict"),
        json!(["increased", "increased", "increased", "decreased", "uncertain", "unchanged"])
    );
    assert_eq!(column(&json, "matched", "change_percent"), json!([20.0, 19.0, 4.0, -50.0, 20.0, 0.0]));

    let text = folder.diff(&old, &new, &[]);
    assert_eq!(text.status, 0);
    assert!(text.out.contains("1.00 µs  1.20 µs  +20.0%    ±1.9%  <0.001  slower     slow\n"), "{}", text.out);
    assert!(text.out.ends_with("6 regions: 3 slower, 1 faster, 1 uncertain, 1 unchanged.\n"), "{}", text.out);

    let noisy = folder.diff(&old, &repeated(&[("noisy", [700, 1900, 1200, 950, 1500])]), &GATE);
    assert!(noisy.status == 0 && noisy.out.contains("No rise above 5% stands out from the noise."), "{}", noisy.out);
}

#[test]
fn noise_in_many_regions_seldom_fails_even_with_no_threshold() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(8));
    let names: Vec<_> = (0..100).map(|number| format!("region {number}")).collect();
    let mut side = || {
        repeated(&Vec::from_iter(
            names.iter().map(|name| (name.as_str(), [0; 5].map(|_| (0..6).map(|_| random.u64(1000..2000)).sum()))),
        ))
    };
    // Without the correction nearly every one would fail.
    let failures: i32 = (0..20).map(|_| folder.diff(&side(), &side(), &["--fail-above=0"]).status).sum();
    assert!(failures <= 2, "{failures}");
}

#[test]
fn without_repeats_the_threshold_alone_decides_and_every_form_says_so() {
    let (folder, old) = (Folder::new(), single(&[row("a", "a", 1000)]));
    for (new_ns, status) in [(1050, 0), (1051, 1), (500, 0)] {
        for form in ["--full", "--json", "--markdown"] {
            let outcome = folder.diff(&old, &single(&[row("a", "a", new_ns)]), &["--fail-above", " 5 % ", form]);
            assert_eq!(outcome.status, status);
            assert!(outcome.out.contains("cannot tell a change from noise, and the threshold alone decides"));
        }
    }
    let mixed = folder.diff(&old, &repeated(&[("a", SLOWER)]), &GATE);
    assert!(mixed.status == 1 && mixed.out.contains("The old run has no repeats"), "{}", mixed.out);
}

#[test]
fn each_metric_reads_its_own_figure() {
    let old = json!({ "name": "a", "path": "a", "calls": 3, "open_calls": 1, "total_ns": 100, "self_ns": 60, "p99_ns": 40, "allocs": 0 });
    let mut new = old.clone();
    new["allocs"] = json!(1);
    let (folder, old, new) = (Folder::new(), single(&[old]), single(&[new]));
    for (metric, value) in
        [("mean", 25.0), ("total", 100.0), ("self", 60.0), ("P99", 40.0), ("calls", 3.0), ("allocs", 0.0)]
    {
        let outcome = folder.diff(&old, &new, &["--metric", metric, "--json", "--fail-above=1000"]);
        assert_eq!(outcome.json()["matched"][0]["old"], value);
        assert_eq!(outcome.status, i32::from(metric == "allocs"));
    }
    folder
        .diff(&old, &single(&[row("a", "a", 1)]), &["--metric=allocs"])
        .assert_refused("new.json: allocations were not");
}

#[test]
fn regions_match_by_name_and_then_by_a_path_that_is_unique() {
    let side = |rows: [(&str, &str); 6]| single(&rows.map(|(name, path)| row(name, path, 1)));
    let both = [("io", "m::a::io"), ("io", "m::b::io"), ("fn m::at<u8>()", "m::at")];
    let [a, b, c] = both;
    let old = side([a, b, c, ("fn m::at<f32>()", "m::at"), ("fn m::step()", "m::step"), ("halo", "m::halo")]);
    let new = side([a, b, c, ("fn m::at<f64>()", "m::at"), ("fn m::step(dt: f64)", "m::step"), ("halo", "n::halo")]);
    let folder = Folder::new();
    let json = folder.diff(&old, &new, &["--json"]).json();
    assert_eq!(column(&json, "matched", "old_path"), json!(["m::a::io", "m::at", "m::b::io", "m::halo", "m::step"]));
    assert_eq!(column(&json, "matched", "path"), json!(["m::a::io", "m::at", "m::b::io", "n::halo", "m::step"]));
    assert_eq!(column(&json, "removed", "name"), json!(["fn m::at<f32>()"]));
    assert_eq!(column(&json, "added", "name"), json!(["fn m::at<f64>()"]));
    let text = folder.diff(&old, &new, &[]).out;
    assert!(["step (new signature)\n", "at<f32>\n", "at<f64>\n"].iter().all(|it| text.contains(it)), "{text}");
    folder
        .diff(&old, &single(&[row("x", "x", 1)]), &[])
        .assert_refused("no region of old.json has the name or the path");
}

#[test]
fn names_and_metadata_stay_text() {
    let names =
        ["</script>", "<img src=x onerror=alert(1)>", "a|b", r"a\|b\", "`a`", "[a](b) *c* &amp; @d", "<_a_ ~b~"];
    let mut report = single(&names.map(|name| row(name, name, 1)));
    report["processes"] = json!([{ "metadata": { "|<b>": "one\n\n# two\u{1b}[2J" } }]);
    let folder = Folder::new();
    let (mut cells, mut cell) = (Vec::new(), String::new());
    for event in Parser::new_ext(&folder.diff(&report, &report, &["--markdown"]).out, Options::all()) {
        match event {
            Event::Start(Tag::TableCell) => cell.clear(),
            Event::Text(text) | Event::Code(text) => cell += &text,
            Event::End(TagEnd::TableCell) => cells.push(cell.clone()),
            Event::InlineHtml(tag) => assert!(["<code>", "</code>"].contains(&&*tag), "{tag}"),
            _ => {}
        }
    }
    for text in names.into_iter().chain(["|<b>", r"one\n\n# two\u{1b}[2J"]) {
        assert!(cells.iter().any(|cell| cell == text), "{text} is not in {cells:?}");
    }
    for form in ["--full", "--json"] {
        let outcome = folder.diff(&report, &report, &[form]);
        assert!(outcome.out.contains("# two") && !outcome.out.contains('\u{1b}'), "{}", outcome.out);
    }
}

#[test]
fn a_large_diff_fits_a_comment_and_fails_even_if_nobody_reads_it() {
    let side =
        |mean_ns| single(&Vec::from_iter((0..5000).map(|at| row(&format!("region {at}"), &at.to_string(), mean_ns))));
    let folder = Folder::new();
    let markdown = folder.diff(&side(10), &side(20), &["--markdown", "--fail-above=5"]).out;
    assert!(markdown.starts_with("**5,000 regressions above 5%.") && markdown.len() < 65_536);
    assert!(markdown.contains(" more; `--json` has all."));

    let status =
        folder.command(&["diff", "old.json", "new.json", "--fail-above=5"]).stdout(closed_pipe()).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[test]
fn a_change_is_significant_just_where_it_exceeds_its_noise() {
    let mut random = fastrand::Rng::with_seed(5);
    let names = Vec::from_iter((0..60).map(|number| format!("region{number}")));
    let mut side = |factor: fn(usize) -> f64| {
        // Some repeats are disturbed.
        let mut value =
            |at| (1e6 * factor(at) * (1.0 + 0.1 * random.f64()) * if random.u8(..8) == 0 { 9.0 } else { 1.0 }) as u64;
        repeated(&Vec::from_iter(names.iter().enumerate().map(|(at, name)| (&**name, [(); 5].map(|()| value(at))))))
    };
    let json = Folder::new().diff(&side(|_| 1.0), &side(|at| 0.5 + at as f64 / 20.0), &["--json"]).json();
    let pairs = json["matched"].as_array().unwrap();
    let is_significant = |pair: &Value| pair["verdict"] == "increased" || pair["verdict"] == "decreased";
    for pair in pairs {
        let [change, noise] = ["change_percent", "noise_percent"].map(|key| pair[key].as_f64().unwrap());
        assert_eq!(change.abs() > noise, is_significant(pair), "{pair}");
    }
    assert!((10..50).contains(&pairs.iter().filter(|pair| is_significant(pair)).count()));
}

#[test]
fn small_and_filtered_regions_stay_out_of_the_way() {
    let old = repeated(&[("big", [1_000_000; 5]), ("tiny", [100, 300, 200, 900, 100])]);
    let new = repeated(&[("big", [1_000_000; 5]), ("tiny", [900, 100, 700, 800, 100])]);
    let folder = Folder::new();
    let text = folder.diff(&old, &new, &[]).out;
    assert!(!text.contains("tiny") && text.contains("1 unchanged, 1 negligible"), "{text}");
    let names =
        |flags: &[&str]| column(&folder.diff(&old, &new, &[flags, &["--json"]].concat()).json(), "matched", "name");
    assert_eq!(names(&[]), json!(["tiny", "big"]));
    assert_eq!([names(&["--min-time", "500us"]), names(&["--filter", "-*tiny"])], [json!(["big"]), json!(["big"])]);
    folder.diff(&old, &new, &["--filter", "nothing"]).assert_refused("nothing matches the filter");
    folder.diff(&old, &new, &["--min-time", "1h"]).assert_refused("lower --min-time");
}

#[test]
fn means_of_another_mix_of_calls_are_said_not_to_compare() {
    let side = |calls: u64, mean_ns: u64, p50_ns: u64| {
        let figures = json!({ "name": "f", "path": "f", "calls": calls, "total_ns": calls * mean_ns, "min_ns": 90, "p50_ns": p50_ns, "p99_ns": p50_ns });
        single(&[figures])
    };
    let text = |old, new| Folder::new().diff(&old, &new, &["--fail-above", "5%"]).out;
    let mixed = text(side(1000, 200, 100), side(600, 190, 100));
    assert!(mixed.contains("other mix") && mixed.contains("means cannot be compared"), "{mixed}");
    for plain in [text(side(1000, 200, 100), side(1000, 190, 100)), text(side(1000, 100, 100), side(600, 95, 100))] {
        assert!(!plain.contains("mix"), "{plain}");
    }
}

#[test]
fn latencies_and_intervals_are_compared_beside_the_regions() {
    let side = |wait_ns: u64| {
        let mut report =
            single(&[json!({ "name": "f", "path": "f", "calls": 2, "total_ns": 200, "wait_ns": wait_ns })]);
        let event = |outcome, total_ns| json!({ "name": "e", "path": "e", "outcome": outcome, "count": 2, "total_ns": total_ns });
        report["events"] = json!([event("ok", wait_ns), event("instant", 0)]);
        report
    };
    let (folder, [old, new]) = (Folder::new(), [200, 1000].map(side));
    let json = folder.diff(&old, &new, &["--fail-above", "50%", "--json"]).json();
    let changes = ["matched", "latencies", "intervals"].map(|list| column(&json, list, "change_percent"));
    assert_eq!((changes, &json["regressions"]), ([json!([0.0]), json!([200.0]), json!([400.0])], &json!(2)));
    let text = folder.diff(&old, &new, &[]).out;
    assert!(["f (busy)", "f (latency)", "e (ok)"].iter().all(|label| text.contains(label)), "{text}");
}
