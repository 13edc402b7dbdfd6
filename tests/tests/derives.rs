//! What each form of the derives and of `counters!` records, declares, and leaves in a binary.

use probe_tests::program;
use probe_tests::scenario::{Run, STATS, TRACE, counts, row};
use probe_tests::scratch::{Package, repository};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn forms(variables: &str) -> Run {
    Run::of(program(env!("CARGO_BIN_EXE_derive_forms")), "", variables)
}

#[test]
fn fields_and_outcomes_are_traced_by_name_or_as_their_decoder_says() {
    let details = forms(TRACE).details();
    let events: Vec<_> = details.iter().map(|(label, details)| format!("{label}: {details}")).take(15).collect();
    let expected = [
        "Unit: ",
        "Tuple: 0=-1 1=0.5",
        "Tuple: 0=2 1=1.25",
        "loop: type=é sizes=[1, 2]",
        "send: bytes=10 retries=2",
        "send (abandoned): bytes=5",
        "Request (not_found): ",
        "Request (http_error): 0=418 1=teapot",
        "Request (200 OK): bytes=9 format=html",
        "Fetch (not_found): https://teapot or [None, Some(\"b\")]: nothing",
        "Fetch (http_error): https://teapot or [None, Some(\"b\")]: 418 teapot",
        "Fetch (200 OK): https://teapot or [None, Some(\"b\")]: 9 bytes of html",
        "Fetch (abandoned): https://teapot or [None, Some(\"b\")]: no reply",
        "Ping: ping n1",
        "Header: tag=1 length=9 0=2 1=0.5",
    ];
    assert_eq!(events, expected);
}

#[test]
fn only_marked_fields_are_summed() {
    let report = forms(STATS).json("report");
    let sums = ["Tuple", "send", "send (abandoned)", "Request (200 OK)", "Request (http_error)"]
        .map(|label| row(&report, label)["sums"].clone());
    let expected = json!([{"1": 1.75}, {"bytes": 10, "retries": 2}, {"bytes": 5}, {"bytes": 9}, {}]);
    assert_eq!(json!(sums), expected);
}

#[test]
fn phases_go_by_their_variants_and_not_their_discriminants() {
    let report = forms(STATS).json("report");
    let count = |name| &report["phases"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()["count"];
    assert_eq!(["dialling", "sending", "Link::Close"].map(count), [1, 3, 2]);
}

#[test]
fn counters_have_their_kinds_descriptions_and_values() {
    let run = forms(STATS);
    let described = json!([
        ["sum", "Bytes handed to the network. Headers count."],
        ["gauge", "Jobs that wait."],
        ["histogram", "Built by a macro."],
        ["timer", ""],
    ]);
    assert_eq!(run.said()["counters"], described);
    let counts = counts(&run.json("report"));
    assert_eq!(["BYTES", "DEPTH", "SIZES", "LOCAL"].map(|name| counts[name]), [40, 3, 1, 2]);
}

#[test]
fn the_catalog_has_the_level_category_and_line_of_each_probe() {
    let said = forms("").said();
    let source = fs::read_to_string(repository().join("tests/src/bin/derive_forms.rs")).unwrap();
    let entry = |name: &str| {
        let entry = said["catalog"].as_array().unwrap().iter().find(|entry| entry[0] == name).unwrap();
        assert_eq!(entry[3], "tests/src/bin/derive_forms.rs");
        let line = source.lines().nth(entry[4].as_u64().unwrap() as usize - 1).unwrap();
        format!("{} {} {}", entry[1], entry[2].as_str().unwrap(), line.trim())
    };
    let expected = [
        "0 user struct Unit;",
        "2 network struct Sending {",
        "1 network Close = 1,",
        "3 task pub(crate) static DEPTH: Gauge;",
        "0 user static BYTES: Sum;",
    ];
    assert_eq!(["Unit", "send", "Link::Close", "DEPTH", "BYTES"].map(entry), expected);
}

#[test]
fn enabled_follows_the_level_and_the_categories() {
    let enabled = |variables| -> Value { forms(variables).said()["enabled"].clone() };
    assert_eq!(enabled(""), json!([false, false, false]));
    assert_eq!(enabled("PROBE_LEVEL=0"), json!([true, false, false]));
    assert_eq!(enabled("PROBE_LEVEL=1"), json!([true, true, false]));
    assert_eq!(enabled("PROBE_CATEGORIES=network"), json!([false, true, true]));
}

fn package(target: &str, name: &str) -> Package {
    let source = repository().join(format!("tests/tests/derives/{name}.rs"));
    let package = Package::new(SCRATCH, target, name, "2024").runtime("probe-runtime").binary(name, &source);
    if target.starts_with("shapes") { package.with_the_shapes_dependencies() } else { package }
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_the_catalog_has_the_unreached_probes_of_a_dependency_that_renames_the_library() {
    let library = Path::new(SCRATCH).join("storage");
    let [source, runtime] = ["tests/tests/derives/library.rs", "probe-runtime"].map(|path| repository().join(path));
    let manifest = format!(
        "[package]\nname = \"storage\"\nedition = \"2021\"\n\n[lib]\npath = {source:?}\n\n\
         [dependencies]\ntiming = {{ package = \"probe-runtime\", path = {runtime:?} }}\n\n[workspace]\n"
    );
    fs::create_dir_all(&library).unwrap();
    fs::write(library.join("Cargo.toml"), manifest).unwrap();

    let build = package("shapes", "dependent").dependency("storage", &format!("path = {library:?}")).build(&[]).clean();
    let run = Run::of(program(build.binary("dependent")), "", "");
    assert_eq!(run.stdout, "Phase storage::Disk::Seek 0\nEvent storage::Flush 1\nCounter storage::WRITES 0\n");
}

/// `target` is shared with other tests that build with the same variables.
#[track_caller]
fn assert_keeps(target: &str, variables: &[(&str, &str)], kept: &[&str]) {
    let build = package(target, "declared").stripped("declared").build(variables).clean();
    let binary = String::from_utf8_lossy(&fs::read(build.binary("declared")).unwrap()).into_owned();
    let run = Run::of(program(build.binary("declared")), "", "PROBE_LEVEL=all PROBE_REPORT=off");
    let (sets, said) = (["kept", "fine", "constant", "task"], Vec::from_iter(run.stdout.lines()));
    assert_eq!(said, sets.map(|set| if kept.contains(&set) { "true true 1" } else { "false false 0" }));
    for set in sets {
        for text in ["event", "field", "variant", "exit", "decoded", "phase", "counter", "description"] {
            assert_eq!(binary.contains(&format!("{set}_{text}")), kept.contains(&set), "{set}_{text}, {variables:?}");
        }
        let listed = run.stderr.matches(&format!("declared::{set}::")).count();
        assert_eq!(listed, if kept.contains(&set) { 3 } else { 0 }, "{set} in {}", run.stderr);
    }
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_a_build_without_variables_keeps_events_phases_and_counters_with_their_text() {
    assert_keeps("shapes", &[], &["kept", "fine", "constant", "task"]);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_build_variables_remove_events_phases_and_counters_with_their_text() {
    assert_keeps("shapes-built-out", &[("PROBE_BUILD_LEVEL", "-1")], &[]);
    assert_keeps("derives-selected", &[("PROBE_BUILD_LEVEL", "1"), ("PROBE_BUILD_CATEGORIES", "-task")], &["kept"]);
}
