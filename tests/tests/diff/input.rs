//! Saved reports as people's tools leave them, and files that are no reports.

use super::*;

#[test]
fn a_saved_report_reads_as_its_run_does_however_it_was_saved() {
    let folder = Folder::new();
    folder.record("old", "2", &["1", "100", "größe"]);
    folder.record("new", "2", &["2", "100", "größe"]);
    let expected = folder.probe(&["diff", "old", "new", "--json"]).json();
    assert_eq!(expected["matched"].as_array().unwrap().len(), 6);

    let saved = folder.probe(&["report", "old", "--json", "--tree"]);
    let mut extended = saved.json();
    extended["later"] = json!({ "regions": 1 });
    extended["repeats"][0]["regions"][0]["later"] = json!([null]);
    let windows = format!("\u{feff}{}", saved.out.replace('\n', "\r\n"));
    let variants: [Vec<u8>; 5] = [
        saved.out.clone().into(),
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        // This also sorts the keys.
        extended.to_string().into(),
        saved.out.replace("\"calls\": 1,", "\"calls\": 1.0e0,").into(),
    ];
    for bytes in variants {
        folder.write("baseline", bytes);
        assert_eq!(folder.probe(&["diff", "baseline", "new", "--json"]).json(), expected);
    }
}

#[test]
fn any_other_file_gets_its_cause() {
    let folder = Folder::new();
    folder.record("run", "1", &["1", "100"]);
    let printed = |arguments: &[&str]| folder.probe(arguments).out;
    let report = printed(&["report", "run", "--json"]);
    let with_row = |row: &str| format!(r#"{{"schema": 1, "regions": [{row}]}}"#);
    let cases = [
        (String::new(), "the file is empty"),
        (report[..report.len() / 2].to_owned(), "the JSON is cut short"),
        (report.repeat(2), "trailing characters at line"),
        (printed(&["report", "run"]), "neither a run file nor valid JSON"),
        (printed(&["report", "run", "--json", "--by", "thread"]), "save it without --by"),
        (printed(&["report", "run", "--json", "--by", "rank"]), "save it without --by"),
        (printed(&["list", "run", "--json"]), "it has no `regions`"),
        (printed(&["diff", "run", "run", "--json"]), "it has no `regions`"),
        ("[1, 2]".to_owned(), "it has no `schema`"),
        ("[".repeat(100_000), "recursion limit"),
        (report.replace("\"schema\": 1", "\"schema\": 2"), "its `schema` is 2"),
        (with_row(""), "the run has no regions"),
        (with_row("{}"), "regions[0]: missing field `name`"),
        (with_row(r#"{"name": "a", "path": "a", "calls": 1}"#), "a region has no `total_ns`"),
        (with_row(r#"{"name": "a", "path": "a", "calls": -1}"#), "regions[0].calls: -1.0 is not a time or a count"),
        (with_row(r#"{"name": "a", "path": "a", "calls": "many"}"#), "regions[0].calls: invalid type"),
    ];
    for (text, cause) in cases {
        folder.write("bad.json", text);
        for sides in [["diff", "bad.json", "run"], ["diff", "run", "bad.json"]] {
            let outcome = folder.probe(&sides);
            outcome.assert_refused(cause);
            outcome.assert_refused("probe: bad.json: ");
        }
    }
    let file = fs::read_dir(folder.0.path().join("run")).unwrap().next().unwrap().unwrap().path();
    folder.write("cut", &fs::read(file).unwrap()[..100]);
    folder.probe(&["diff", "cut", "run"]).assert_refused("cut: the run file is damaged");
    folder.probe(&["diff", "missing.json", "run"]).assert_refused("missing.json: No such file");
    folder.probe(&["diff", ".", "run"]).assert_refused("has no run files");
    for threshold in ["-5%", "nan", "five", ""] {
        folder.probe(&["diff", "run", "run", "--fail-above", threshold]).assert_refused("expected a percentage");
    }
}
