//! What a user's build holds: `PROBE_BUILD_LEVEL`, `PROBE_BUILD_CATEGORIES`, a renamed dependency, a fresh lock file.

use probe_tests::scratch::{Build, Package, empty_directory, repository};
use probe_tests::{profile_of, program};
use std::path::Path;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// The regions of `building/selected.rs`, by a piece of their name or signature.
const COARSE: &[&str] = &["coarse_literal_text", "coarse_constant_text", "coarse_async_text", "coarse_scope_text"];
const FINE: &[&str] =
    &["fine_literal_text", "fine_constant_text", "fine_async_text", "fine_constant_name_text", "fine_future_text"];
const TASKS: &[&str] = &["task_literal_text", "task_constant_text"];

fn package(target: &str, name: &str) -> Package {
    let source = repository().join(format!("tests/tests/building/{name}.rs"));
    Package::new(SCRATCH, target, name, "2024").binary(name, &source)
}

fn recorded_names(build: &Build, name: &str) -> Vec<String> {
    let runs = empty_directory(Path::new(SCRATCH).join("building-runs").join(name));
    let output = program(build.binary(name)).env("PROBE_OUT", &runs).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    if runs.read_dir().unwrap().next().is_none() {
        return Vec::new();
    }
    let mut names: Vec<_> = profile_of(&runs).regions().map(|region| region.probe.name.to_string()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_keeps(package: &Package, variables: &[(&str, &str)], kept: &[&[&str]]) {
    let build = package.build(variables).clean();
    let among =
        |text: &str| -> Vec<_> { [COARSE, FINE, TASKS].concat().into_iter().filter(|t| text.contains(t)).collect() };
    let binary = std::fs::read(build.binary("selected")).unwrap();
    assert_eq!(among(&String::from_utf8_lossy(&binary)), kept.concat(), "in the binary, with {variables:?}");
    assert_eq!(among(&recorded_names(&build, "selected").concat()), kept.concat(), "recorded, with {variables:?}");
}

/// All builds share one directory, so each also shows that changing a variable rebuilds.
#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_build_variables_remove_regions_with_their_text() {
    let package = package("selection", "selected").runtime("probe-runtime");
    assert_keeps(&package, &[], &[COARSE, FINE, TASKS]);
    assert_keeps(&package, &[("PROBE_BUILD_LEVEL", "-1")], &[]);
    assert_keeps(&package, &[("PROBE_BUILD_LEVEL", " 1 ")], &[COARSE, TASKS]);
    assert_keeps(&package, &[("PROBE_BUILD_CATEGORIES", "-TASK")], &[COARSE, FINE]);
    assert_keeps(&package, &[("PROBE_BUILD_CATEGORIES", "io, task,")], &[TASKS]);

    let refused = package.build(&[("PROBE_BUILD_LEVEL", "fine")]);
    let errors: Vec<_> = refused.diagnostics.lines().filter(|line| line.starts_with("error")).collect();
    assert!(!refused.succeeded);
    assert!(
        matches!(errors[..], [ours, cargos] if ours.contains("PROBE_BUILD_LEVEL is `fine`; use a number")
            && cargos.contains("could not compile")),
        "{}",
        refused.diagnostics
    );
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_a_renamed_dependency_with_a_fresh_lock_file_adds_no_warning() {
    let build = package("shapes", "renamed").runtime("timing").with_fresh_lock_file().build(&[]).clean();
    assert_eq!(recorded_names(&build, "renamed"), ["fn renamed::Grid::step(&self)", "halo"]);
}
