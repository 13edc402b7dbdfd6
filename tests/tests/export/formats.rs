//! The text formats other than CSV, and `--ranks`.

use serde_json::{Value, json};

use super::*;

fn text_of(run: impl AsRef<Path>, format: &str, options: &[&str]) -> String {
    let output = export(&run, format, "-").args(options).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn known(arguments: &[&str]) -> TempDir {
    let run = tempdir().unwrap();
    let mut command = program(env!("CARGO_BIN_EXE_known_run"));
    assert!(command.arg(run.path().join("known.probe")).args(arguments).status().unwrap().success());
    run
}

#[test]
fn chrome_has_exact_fractions_and_typed_fields() {
    let text = text_of(scripted(), "chrome", &[]);
    assert!(text.contains(r#""ts":1.010,"dur":0.010"#), "{text}");
    let trace: Value = serde_json::from_str(&text).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let count = |phase: &str| events.iter().filter(|event| event["ph"] == phase).count();
    assert_eq!(["X", "i", "b", "e"].map(count), [11, 2, 3, 3]);
    let fields = json!({
        "signed": -5, "wide": u64::MAX.to_string(), "float": 0.1, "flag": true, "text": "a\nb", "list": [8, 9],
        "maybe": null,
    });
    assert_eq!(events.iter().find(|event| event["name"] == "Sample").unwrap()["args"], fields);
}

#[test]
fn massivelogger_has_a_lane_for_each_thread() {
    let expected = r#"0,100,0,130,steal,"took 2, from ""3"" (success)"
1,340,1,360,async fn app::fetch(),
0,320,1,450,Sent,peer=6
3,1010,3,1020,fn app::step(),
"#;
    let (run, picked) = (scripted(), |text: String| {
        let wanted = |line: &&str| [",130,", ",360,", ",450,", ",1020,"].iter().any(|end| line.contains(end));
        text.split_inclusive('\n').filter(wanted).collect::<String>()
    });
    assert_eq!(picked(text_of(&run, "massivelogger", &[])), expected);
    assert_eq!(picked(text_of(&run, "massivelogger", &["--ranks=1"])), "1,1010,1,1020,fn app::step(),\n");
    assert_eq!(cells(&text_of(&run, "massivelogger", &[])).len(), cells(&csv_of(&run, &[]).0).len());
}

#[test]
fn folded_stacks_need_no_trace() {
    let expected = "\
fn app::main() 500000000
fn app::main();fn app::step(dt: f64) 1500000000
async fn app::fetch() 400000000
steal 100000000
";
    assert_eq!(text_of(known(&[]), "folded", &[]), expected);
    assert_eq!(text_of(known(&[]), "folded", &["--filter", "*step"]), "fn app::step(dt: f64) 1500000000\n");
    assert!(text_of(known(&["troubled"]), "folded", &[]).ends_with("\n(callers not kept);steal 100000000\n"));
}

#[test]
fn odd_names_stay_text_in_every_text_format() {
    let run = record(&mut program(env!("CARGO_BIN_EXE_odd_names")), "trace");
    for format in ["chrome", "massivelogger", "folded"] {
        let text = text_of(&run, format, &[]);
        assert!(!text.replace('\n', "").contains(probe_format::characters::drives_terminal), "{format}: {text:?}");
    }
    let folded = text_of(&run, "folded", &[]);
    let timed = profile_of(run.path()).regions().filter(|region| region.self_ns > 0).count();
    assert_eq!((folded.lines().count(), folded.contains(';')), (timed, false));
    let trace: Value = serde_json::from_str(&text_of(&run, "chrome", &[])).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let names: BTreeSet<_> = slices.map(|event| event["name"].as_str().unwrap().to_owned()).collect();
    assert_eq!(names, profile_of(run.path()).regions().map(|region| region.probe.name.clone()).collect());
}

#[test]
fn ranks_keep_the_runs_time_axis_and_absent_ones_are_told() {
    let (run, expected) =
        (scripted(), "1,main,1010,1020,0,region,fn app::step(),\n1,main,1800,1850,0,region,(unknown),\n");
    assert_eq!(csv_of(&run, &["--ranks", "1"]).0, expected);
    let (rows, warnings) = csv_of(&run, &["--ranks", "1-4000000000"]);
    assert_eq!(rows, expected);
    assert!(warnings.contains("lacks some of those ranks; it has ranks 0-1"), "{warnings}");
    assert_eq!(csv_of(&run, &["--ranks", "1", "--ranks", "0"]), csv_of(&run, &[]));
    assert_refused(export(&run, "csv", "-").args(["--ranks", "2,5-7"]), "none of those ranks; it has ranks 0-1");
    assert_refused(export(&run, "csv", "-").args(["--ranks", "3-1"]), "from the lower rank to the higher");
}

#[test]
fn what_a_format_cannot_do_is_refused() {
    let (untraced, traced, out) = (known(&[]), scripted(), tempdir().unwrap());
    let to = out.path().join("new");
    for format in ["perfetto", "chrome", "csv", "massivelogger", "otf2", "parquet"] {
        assert_refused(&mut export(&untraced, format, &to), "no trace; record one with `probe run --trace");
    }
    for format in ["pprof", "folded"] {
        assert_refused(export(&traced, format, &to).args(["--min-duration", "1us"]), "--min-duration needs a timeline");
        assert_refused(export(&traced, format, &to).args(["--to", "1us"]), "has no history for --from and --to");
        assert_refused(export(&traced, format, &to).args(["--metric", "cpu"]), "--metric needs CPU time");
        assert_refused(export(&untraced, format, &to).args(["--ranks", "0"]), "this run has no ranks");
    }
    assert_refused(export(&traced, "csv", &to).args(["--otf2-library", "x"]), "only for --format otf2");
    let absent = out.path().join("libotf2.so");
    assert_refused(export(&traced, "otf2", &to).arg("--otf2-library").arg(absent), "install OTF2 3.x");
    let other = probe_tests::plugin();
    assert_refused(export(&traced, "otf2", &to).arg("--otf2-library").arg(other), "is not OTF2 3.x");
    assert!(file_names(&out).is_empty());
}
