//! Futures: where they wait, their latency, and their slowest calls.

use probe_tests::child::{Ended, Started, wait_until};
use probe_tests::scenario::{Run, STATS, TRACE, figure, label, number, row};
use probe_tests::{probe, program};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tasks");

fn run(arguments: &str, variables: &str) -> Run {
    Run::of(program(PROGRAM), arguments, variables)
}

/// For scenarios that sleep most of the time.
fn at_once<const N: usize>(runs: [(&str, &str); N]) -> [Run; N] {
    std::thread::scope(|scope| {
        runs.map(|(arguments, variables)| scope.spawn(|| run(arguments, variables))).map(|it| it.join().unwrap())
    })
}

fn list<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().unwrap_or_else(|| panic!("no list `{key}` in {object}"))
}

/// Each group of waiting tasks, as `7 page/query`.
fn groups(stacks: &Value) -> Vec<String> {
    let chain = |group| Vec::from_iter(list(group, "open").iter().map(label)).join("/");
    Vec::from_iter(list(stacks, "tasks").iter().map(|group| format!("{} {}", group["count"], chain(group))))
}

/// Kills it once `probe stacks` shows what is expected.
fn killed_when(scenario: &str, variables: &str, is_there: impl Fn(&Value) -> bool) -> Ended {
    let started = Started::new(program(PROGRAM), scenario, variables);
    wait_until(|| {
        let live = probe().args(["stacks", "--json"]).arg(started.path("probe-runs")).output().unwrap();
        serde_json::from_slice(&live.stdout).is_ok_and(|stacks| is_there(&stacks))
    });
    started.kill()
}

fn stacks(run: &Ended) -> Value {
    serde_json::from_str(&run.text("stacks --json")).unwrap()
}

#[test]
fn waiting_futures_are_grouped_by_what_they_wait_in_live_and_after_a_kill() {
    const EXPECTED: [&str; 3] = ["50 handler", "7 page/query", "3 page"];
    for variables in [STATS, "PROBE_MODE=ring PROBE_BUDGET=2%"] {
        let has_waited = |stacks: &Value| stacks["tasks"][0]["min_idle_ns"].as_u64() > Some(100_000_000);
        let run = killed_when("hang", variables, |stacks| groups(stacks) == EXPECTED && has_waited(stacks));
        let stacks = stacks(&run);
        assert_eq!(groups(&stacks), EXPECTED);
        let [outer, inner] = [0, 1].map(|depth| number(&stacks["tasks"][1]["open"][depth], "max_open_ns"));
        assert!(outer >= inner && inner >= number(&stacks["tasks"][1], "max_idle_ns"), "{stacks:#}");
        for text in [run.text("stacks"), run.text("report")] {
            assert!(text.contains("50 waiting tasks, killed: last polled "), "{text}");
        }
        assert!(run.text("report").contains(" page (10 pending)"));
        assert_eq!(figure(&run.report(), "query", "pending_calls"), 7);
    }
}

#[test]
fn futures_beyond_the_room_are_counted_and_entries_are_used_again() {
    let run = killed_when("crowd", STATS, |stacks| stacks["stacks"][0]["open"][0]["name"] == "settled");
    assert_eq!(groups(&stacks(&run)), ["65536 query"]);
    assert!(run.text("stacks").contains("3,464 more futures are waiting"), "{}", run.text("stacks"));
    assert!(std::fs::metadata(run.file()).unwrap().len() < 5_000_000);
}

#[test]
fn a_forked_child_lists_only_what_it_polls_itself() {
    let mut found = groups(&run("forks", STATS).json("stacks"));
    found.sort();
    assert_eq!(found, ["1 brief", "1 page", "3 query"]);
}

#[test]
fn latency_and_busy_time_are_each_called_by_name() {
    let run = run("awaits", STATS);
    let (report, own) = (run.json("report --tree"), run.said());
    let own = Vec::from_iter(own.as_array().unwrap().iter().map(|nanos| nanos.as_f64().unwrap()));
    let off = |key, nanos: f64| (figure(&report, "GET /a", key) as f64 / nanos - 1.0).abs();
    assert!(off("latency_p99_ns", own[0]) < 0.1 && off("latency_ns", own.iter().sum()) < 0.1, "{own:?} {report}");
    let in_tree =
        list(&report, "tree").iter().filter(|node| label(node) == "lookup").map(|node| number(node, "wait_ns"));
    assert!(in_tree.sum::<u64>().abs_diff(figure(&report, "lookup", "wait_ns")) < 100, "{report}");

    let text = run.probe("report --filter *lookup,GET*,*steady");
    let mut lines = text.lines().skip_while(|line| !line.contains("mean latency"));
    assert!(lines.nth(1).unwrap().ends_with(" lookup") && lines.any(|line| line.contains("p99 busy")), "{text}");
    let tree = run.probe("report --tree");
    assert!(tree.contains("mean busy  mean latency  own pending"), "{tree}");
}

#[test]
#[ignore = "builds axum; tests/tools/heavy.sh runs it"]
fn heavy_intervals_have_percentiles() {
    let report = Run::of(probe_tests::example("server"), "--clients 1 --requests 20", STATS).json("report");
    let [p50, p99, max] = ["p50_ns", "p99_ns", "max_ns"].map(|key| figure(&report, "request (ok)", key));
    assert!(
        0 < p50 && p50 < p99 && max.abs_diff(p99) < max / 20 && p99 > 2_000_000,
        "{}",
        row(&report, "request (ok)")
    );
}

#[test]
fn the_slowest_call_has_its_payload_its_tree_and_its_cause() {
    let cases = [
        ("awaits", "lookup", "pending"),
        ("blocks", "crunch", "busy"),
        ("spawns", "lookup", "pending"),
        ("hands-over", "resize", "busy"),
    ];
    let runs = at_once(cases.map(|(scenario, ..)| (scenario, TRACE)));
    for ((scenario, cause, kind), run) in cases.into_iter().zip(runs) {
        let slowest = run.json("slowest --filter GET*");
        let (first, top) = (&slowest["calls"][0], &slowest["causes"][0]);
        assert_eq!((&slowest["count"], &first["details"]), (&json!(20), &json!("asked id=0")), "{slowest:#}");
        assert!(number(first, "latency_ns").abs_diff(run.said()[0].as_u64().unwrap()) < 150_000_000, "{slowest:#}");
        assert!(list(&slowest, "calls").is_sorted_by_key(|call| u64::MAX - number(call, "latency_ns")));
        assert_eq!((label(top), &top["kind"]), (cause.to_owned(), &json!(kind)), "{slowest:#}");
        // Neither the parent that waits for its task, nor the task that nothing waits for, is blamed too.
        assert!(
            number(top, "slow_ns") >= 1_490_000_000 && number(&slowest["causes"][1], "slow_ns") < 700_000_000,
            "{slowest:#}"
        );
        let tree = list(first, "tree").iter().map(|row| label(row) + if row["adopted"] == true { "*" } else { "" });
        let mut tree = Vec::from_iter(tree);
        tree.sort();
        assert_eq!(tree, ["GET /a", "crunch", "job*", "log*", "lookup", "lookup", "resize*", "steady"]);
        // From the second request on, the pool's thread has been idle since before the request began.
        assert!(list(&slowest, "calls").iter().all(|call| list(call, "tree").len() == tree.len()), "{slowest:#}");
        assert!(scenario != "blocks" || slowest["blocker"]["path"] == "GET /a", "{slowest:#}");
        let text = run.probe("slowest --filter GET* --count 1");
        assert!(text.contains(&format!("of the difference is in `{cause}`")) && !text.contains("\n2. "), "{text}");
    }
}

#[test]
fn cancelled_calls_are_no_sign_of_a_queue() {
    let report = run("shutdown", STATS).json("report");
    assert!(figure(&report, "brief", "cancelled") == 5 && !report["advice"].to_string().contains("queue"), "{report}");
}

#[test]
fn a_path_with_a_star_can_be_chosen() {
    let run = run("plain", TRACE);
    let output = probe().args(["slowest", "--json", "--filter", "GET /*"]).arg(&run.files()[0]).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["path"], "GET /*");
}

#[test]
fn a_plain_call_is_followed_into_the_threads_that_adopt_it() {
    let slowest = run("plain", TRACE).json("slowest --filter solve");
    assert_eq!((&slowest["calls"][0]["details"], label(&slowest["causes"][0])), (&json!("id=7"), "helper".to_owned()));
    assert!(number(&slowest["causes"][1], "slow_ns") < 700_000_000, "{slowest:#}");
}

#[test]
fn calls_span_chunks_and_those_that_a_ring_cut_are_counted() {
    let figures = |run: &Run| ["count", "cut", "unfinished"].map(|key| number(&run.json("slowest"), key));
    assert_eq!(figures(&run("overlapping", TRACE)), [30_000, 0, 100]);
    let ring = run("overlapping", "PROBE_MODE=ring PROBE_TRACE_LIMIT=256K");
    let [whole, cut, unfinished] = figures(&ring);
    assert!(
        (1000..15_000).contains(&whole) && (99..=101).contains(&cut) && unfinished == 100,
        "{whole} {cut} {unfinished}"
    );
    assert!(ring.probe("slowest").contains(" calls are left out, since parts of them are no longer in the trace"));
}

#[test]
fn slowest_says_what_to_do_about_a_run_or_a_filter_that_will_not_do() {
    let [untraced, traced] = &at_once([("plain", STATS), ("plain", TRACE)]);
    let cases = [
        (untraced, "solve", "`probe run --trace"),
        (traced, "*", "the filter matches 5 regions; choose one with --filter "),
        (traced, "solv", "matches no region that was called"),
    ];
    for (run, filter, remedy) in cases {
        let output = probe().args(["slowest", "--filter", filter]).arg(&run.files()[0]).output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(remedy),
            "{output:?}"
        );
    }
}

#[test]
fn a_slower_await_fails_a_diff() {
    let directory = tempfile::tempdir().unwrap();
    let status = |arguments: &str| {
        let words = arguments.split(' ').map(|word| if word == "PROGRAM" { PROGRAM } else { word });
        probe().args(words).current_dir(&directory).output().unwrap().status.code()
    };
    assert_eq!(status("run --repeat 5 --out old PROGRAM gate 2"), Some(0));
    assert_eq!(status("run --repeat 5 --out new PROGRAM gate 200"), Some(0));
    for metric in ["", " --metric latency", " --metric latency-p99"] {
        assert_eq!(status(&format!("diff old new --fail-above 50%{metric}")), Some(1), "{metric}");
    }
    assert_eq!(status("diff new old --fail-above 50% --metric latency"), Some(0));
}
