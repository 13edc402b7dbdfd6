//! `probe cargo` on `tests/unmarked`. The first build compiles the recorder, so the tests share a folder and take turns.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use probe_tests::scratch::{empty_directory, repository};
use probe_tests::{probe, program, report_json};
use serde_json::Value;

struct Project {
    root: PathBuf,
    target: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

struct Said {
    code: i32,
    out: String,
    err: String,
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of_entry =
        |path: PathBuf| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() };
    fs::read_dir(folder).unwrap().flat_map(|entry| of_entry(entry.unwrap().path())).collect()
}

impl Project {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (scratch, source) = (Path::new(env!("CARGO_TARGET_TMPDIR")), repository().join("tests/unmarked"));
        let project =
            Self { root: empty_directory(scratch.join("un marked")), target: scratch.join("marked"), _turn: turn };
        for (path, text) in files(&source) {
            let text = String::from_utf8(text).unwrap().replace("REPOSITORY", repository().to_str().unwrap());
            project.write(path.strip_prefix(&source).unwrap(), &text);
        }
        fs::copy(repository().join("Cargo.lock"), project.root.join("Cargo.lock")).unwrap();
        let _ = fs::remove_file(project.target.join("probe/fit.txt"));
        project
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn edit(&self, path: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.root.join(path)).unwrap();
        assert!(text.contains(old));
        self.write(path, &text.replacen(old, new, 1));
    }

    fn run(&self, command: &mut Command, arguments: &str) -> Said {
        command.args(arguments.split(' ')).current_dir(&self.root).env("PWD", &self.root);
        let output = command.env("CARGO_TARGET_DIR", &self.target).env("CARGO_TERM_COLOR", "never").output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Said { code: output.status.code().unwrap(), out, err }
    }

    fn cargo(&self, arguments: &str) -> Said {
        self.run(&mut program(env!("CARGO")), arguments)
    }

    fn marked(&self, arguments: &str) -> Said {
        self.run(probe().arg("cargo"), arguments)
    }

    fn well(&self, arguments: &str) -> Said {
        let said = self.marked(arguments);
        assert_eq!(said.code, 0, "{}", said.err);
        said
    }

    fn report(&self) -> Value {
        report_json(self.root.join("probe-runs"))
    }

    fn paths(&self) -> Vec<String> {
        let report = self.report();
        let mut paths = Vec::from_iter(
            report["regions"].as_array().unwrap().iter().map(|row| row["path"].as_str().unwrap().to_owned()),
        );
        paths.sort();
        paths
    }
}

fn row<'a>(report: &'a Value, path: &str) -> &'a Value {
    report["regions"].as_array().unwrap().iter().find(|row| row["path"] == path).unwrap_or_else(|| panic!("no {path}"))
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn every_function_is_marked_and_the_program_means_the_same() {
    let project = Project::new();
    let plain = project.cargo("run -q");
    let before = files(&project.root);
    let marked = project.well("run -q");
    assert_eq!(marked.out, plain.out);
    assert!(plain.err.contains("let idle") && marked.err.contains(&plain.err), "{}\n{}", marked.err, plain.err);
    let expected = [
        "app::generated",
        "app::main",
        "app::shared::place",
        "old::async",
        "timed::by_hand",
        "timed::inside",
        "timed::plain",
    ];
    assert_eq!(project.paths(), expected);
    let report = project.report();
    assert_eq!(report["processes"].as_array().unwrap().len(), 1, "the build script and the macro are no part of it");
    assert!(row(&report, "timed::by_hand")["level"] == 3 && row(&report, "timed::by_hand")["category"] == "task");
    assert!(row(&report, "app::main")["file"] == "app/src/main.rs" && row(&report, "app::main")["line"] == 16);
    let tree = project.run(&mut probe(), "report --tree").out;
    assert!(tree.contains("├ by_hand\n") || tree.contains("└ by_hand\n"), "both kinds of marks share one tree: {tree}");

    let mut after = files(&project.root);
    after.retain(|path, _| !path.starts_with(project.root.join("probe-runs")));
    assert!(after == before, "a file has changed");
    assert!(!project.well("run").err.contains("Compiling"));
    project.edit("shared.rs", "pub fn", "\npub fn");
    assert_eq!(project.well("run -q").out, project.cargo("run -q").out);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn errors_and_panics_read_as_under_cargo() {
    let project = Project::new();
    let panicked = project.run(probe().arg("cargo").env("RUST_BACKTRACE", "1"), "run -q -- fail");
    assert!(panicked.code == 101 && panicked.err.contains("panicked at app/src/main.rs:14:13:"), "{}", panicked.err);
    assert!(
        panicked.err.contains(" at ./app/src/main.rs:18:") && !panicked.err.contains("mirrors"),
        "{}",
        panicked.err
    );

    project.edit("solver/src/lib.rs", "2 * value", "2.0 * value");
    let (plain, marked) = (project.cargo("run -q"), project.marked("run -q"));
    assert!(
        plain.err.contains("2.0 * value") && (marked.code, &marked.err) == (plain.code, &plain.err),
        "{}",
        marked.err
    );
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn warnings_read_as_under_cargo_also_where_rustc_cuts_a_line() {
    let project = Project::new();
    let long = "a".repeat(150);
    project.edit("old/src/lib.rs", "pub fn", &format!("pub fn {long}() {{ let unused = 1; }}\npub fn"));
    let warning = |said: Said| {
        let mut messages = said.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["message"].take());
        messages.find(|message| message["message"] == "unused variable: `unused`").unwrap()
    };
    let arguments = "build -p old --message-format json";
    assert_eq!(warning(project.well(arguments)), warning(project.cargo(arguments)));
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn files_are_found_through_links_and_outside_the_package() {
    let project = Project::new();
    project.write(
        "side/Cargo.toml",
        "[workspace]\n[package]\nname = 'side'\n[[bin]]\nname = 'side'\npath = '../out/main.rs'",
    );
    let main =
        r#"mod linked; #[path = "a.rs"] mod a; fn main() { a::b::beside(); println!("{}", linked::version()); }"#;
    project.write("out/main.rs", main);
    project.write("out/a.rs", "pub mod b;");
    project.write("out/b.rs", "pub fn beside() {}");
    project.write("out/VERSION", "wrong");
    project.write("common/VERSION", "right");
    project.write("common/src/mod.rs", r#"pub fn version() -> &'static str { include_str!("../VERSION") }"#);
    symlink("../common/src", project.root.join("out/linked")).unwrap();
    assert_eq!(project.well("run -q --manifest-path side/Cargo.toml").out, "right\n");
    assert_eq!(project.paths(), ["side::a::b::beside", "side::linked::version", "side::main"]);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn a_recorder_that_did_not_build_is_tried_again() {
    let project = Project::new();
    project.write("side/Cargo.toml", "[workspace]\n[package]\nname = 'offline'");
    project.write("side/src/main.rs", "fn main() {}");
    let arguments = "run -q --offline --manifest-path side/Cargo.toml";
    let said = project.run(probe().arg("cargo").env("CARGO_HOME", project.root.join("empty")), arguments).err;
    assert!(said.contains("is built unmarked: the recorder does not build"), "{said}");
    project.well(arguments);
    assert_eq!(project.paths(), ["offline::main"]);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn tests_and_doctests_pass_and_are_one_run() {
    let project = Project::new();
    assert_eq!(project.well("test -p solver").out.matches("1 passed").count(), 2);
    assert_eq!(row(&project.report(), "solver::double")["calls"], 2);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn dependencies_are_marked_on_request_and_only_they_are_rebuilt() {
    let project = Project::new();
    project.well("build");
    let rebuilt = project.well("--mark far_*,-solver run").err;
    assert!(rebuilt.contains("Compiling far-away") && !rebuilt.contains("Compiling timed"), "{rebuilt}");
    assert!(project.paths().contains(&"far_away::fetch".to_owned()));
    project.well("run");
    assert!(!project.paths().contains(&"far_away::fetch".to_owned()));
    for (arguments, cause) in [
        ("--mark slover run", "`slover` matches no package of this project; the nearest are `solver`, "),
        ("publish", "not `publish`"),
        ("--fit build", "--fit learns from a run"),
    ] {
        let said = project.marked(arguments);
        assert!(said.code == 2 && said.err.contains(cause), "{}", said.err);
    }
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn a_package_that_cannot_be_marked_is_named_and_built() {
    let project = Project::new();
    project.edit("old/src/lib.rs", "pub fn async", "mod __probe {}\npub fn async");
    project.edit("solver/src/lib.rs", "unsafe_code", "unsafe_code, non_upper_case_globals");
    let said = project.well("run -q -- busy").err;
    assert!(said.contains("probe: `old` (old/src/lib.rs) is built unmarked: with marks, rustc says"), "{said}");
    assert!(project.paths().contains(&"solver::grid::Strip::at".to_owned()), "a lint alone is no reason: {said}");
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn the_users_own_wrapper_and_lto_hold() {
    let project = Project::new();
    let script = "#!/bin/sh\necho \"$*\" >> \"$0.log\"\nexec \"$@\"\n";
    let write = program("sh").args(["-c", r#"printf %s "$0" >wrap"#, script]).current_dir(&project.root).status();
    assert!(write.unwrap().success());
    fs::set_permissions(project.root.join("wrap"), fs::Permissions::from_mode(0o755)).unwrap();
    project.write(".cargo/config.toml", "build.rustc-wrapper = './wrap'");
    project.well("run --release");
    let log = fs::read_to_string(project.root.join("wrap.log")).unwrap();
    let call = log.lines().find(|line| line.contains("--crate-name app ")).unwrap();
    assert!(["-C lto=fat", "-C panic=abort", "--extern=__probe="].iter().all(|flag| call.contains(flag)), "{call}");
    assert!(project.paths().contains(&"app::main".to_owned()));

    fs::remove_file(project.root.join(".cargo/config.toml")).unwrap();
    project.edit("solver/src/lib.rs", "2 * value", "value * 2");
    project.well("build -p solver --config build.rustc-wrapper='./wrap'");
    assert!(fs::read_to_string(project.root.join("wrap.log")).unwrap()[log.len()..].contains("--crate-name solver "));
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn a_distorted_report_ends_with_the_fit_which_is_then_kept() {
    let project = Project::new();
    let first = project.well("run -q -- busy").err;
    assert!(
        first.contains("Grid::at (throttled)") && first.ends_with("  probe cargo --fit run -q -- busy\n"),
        "{first}"
    );

    assert!(first.contains("Throttled regions add more") || first.contains("the rows are distorted"), "{first}");

    let fitted = project.well("--fit run -q -- busy");
    assert!(fitted.err.starts_with("probe: --fit runs the program twice") && fitted.out.lines().count() == 2);
    assert!(
        fitted.err.contains("Note: 1 function is built out") && !fitted.err.contains("--fit run -q"),
        "{}",
        fitted.err
    );
    let has = |path: &str| project.paths().contains(&format!("solver::grid::{path}::at"));
    assert!(has("Strip") && !has("Grid"), "the namesake stays");

    project.edit("solver/src/grid/mod.rs", "impl Grid", "// Lines move.\n\nimpl Grid");
    assert!(project.well("run -q -- busy").err.starts_with("probe: keeping the last fit") && !has("Grid"));
    let again = project.run(&mut probe(), "fit -o -").out;
    assert!(again.contains("solver::grid::Grid::at in solver/src/grid/mod.rs  # from an earlier fit"), "{again}");

    fs::write(project.target.join("probe/fit.txt"), "app::fail in app/src/main.rs\n").unwrap();
    let short = project.well("run -q -- busy").err;
    let rerun = " -o probe-skip.txt && PROBE_BUILD_SKIP=probe-skip.txt probe cargo run -q -- busy\n";
    assert!(short.contains("the fit has left functions") && short.ends_with(rerun), "{short}");
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn a_list_builds_out_marks_made_by_hand_and_cargo_follows_it() {
    let project = Project::new();
    let with_list = |mut command: Command, arguments| {
        project.run(command.env("PROBE_BUILD_SKIP", "skip.txt").env("PROBE_OUT", "probe-runs"), arguments)
    };
    let both = |cause: &str| {
        for said in [with_list(program(env!("CARGO")), "run -q"), with_list(probe(), "cargo run -q")] {
            assert!(said.code != 0 && said.err.contains(cause), "{}", said.err);
        }
    };
    both("cannot read the list");
    project.write("skip.txt", "# Mine\ntimed::by_hand\n");
    both("skip.txt:2: expected a line like");

    project.write("skip.txt", "timed::by_hand in src/lib.rs\ntimed::gone in src/lib.rs\n");
    let said = with_list(program(env!("CARGO")), "run -q").err;
    assert!(said.contains("1 function is built out") && said.contains("1 entry of its list matches nothing"), "{said}");
    assert_eq!(project.paths(), ["timed::inside"]);
    project.write("skip.txt", "timed::inside in src/lib.rs\n");
    with_list(program(env!("CARGO")), "run -q");
    assert_eq!(project.paths(), ["timed::by_hand"]);
}
