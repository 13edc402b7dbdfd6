//! Every program in `shapes/`: off, recording, and built out. `shapes/README.md` describes their headers.

use probe_report::Profile;
use probe_tests::scratch::{Package, empty_directory, repository};
use probe_tests::{profile_of, program};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::LazyLock;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

struct Shape {
    name: String,
    source: PathBuf,
    binary: PathBuf,
}

static WITH_PROBES: LazyLock<Vec<Shape>> = LazyLock::new(|| build("shapes", &["2024"], &[]));

fn sources(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect();
    assert!(!sources.is_empty(), "no shapes in {folder}");
    sources.sort();
    sources
}

fn build(target: &str, editions: &[&str], variables: &[(&str, &str)]) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for &edition in editions {
        let stem = |source: &Path| source.file_stem().unwrap().to_string_lossy().into_owned();
        let in_each_edition = sources("tests/shapes/editions").into_iter();
        let mut programs: Vec<_> = in_each_edition.map(|path| (format!("{}_{edition}", stem(&path)), path)).collect();
        if edition == "2024" {
            programs.extend(sources("tests/shapes").into_iter().map(|path| (stem(&path), path)));
        }
        let package = Package::new(SCRATCH, target, &format!("shapes-{edition}"), edition)
            .runtime("probe-runtime")
            .allow("non_camel_case_types") // `shadowed_names` declares a `struct str`.
            .with_the_shapes_dependencies();
        let package = programs.iter().fold(package, |package, (name, source)| package.binary(name, source));
        let build = package.build(variables).clean();
        shapes.extend(programs.into_iter().map(|(name, source)| Shape { binary: build.binary(&name), name, source }));
    }
    shapes
}

impl Shape {
    /// Runs it in an empty directory, which is returned too.
    fn run(&self, test: &str, variables: &[(&str, &str)]) -> (Output, PathBuf) {
        let directory = empty_directory(Path::new(SCRATCH).join("shape-runs").join(test).join(&self.name));
        let mut command = program(&self.binary);
        let output = command.current_dir(&directory).envs(variables.iter().copied()).output().unwrap();
        assert!(output.status.success(), "{} failed:\n{}", self.name, String::from_utf8_lossy(&output.stderr));
        (output, directory)
    }

    /// Each line of the source that the profile contradicts.
    fn disagreements(&self, profile: &Profile) -> Vec<String> {
        let source = fs::read_to_string(&self.source).unwrap();
        let mut checked = 0;
        let mut disagreements = Vec::new();
        for (line, number) in source.lines().zip(1..) {
            let Some((key, claim)) = line.split_once("// ").and_then(|(_, comment)| comment.split_once(": ")) else {
                continue;
            };
            let (found, expected) = match key {
                "expect" => calls(profile, claim),
                "within" => calls_within(profile, claim),
                "counted" => counts(profile, claim),
                "named" => names(profile, claim),
                "switched" => switches(profile, claim),
                "line" => (places(profile, claim), format!("{}:{number}", self.source.display())),
                _ => continue,
            };
            checked += 1;
            if found != expected {
                disagreements.push(format!("{}:{number}: expected `{expected}`, found `{found}`", self.name));
            }
        }
        assert!(checked > 0, "{} expects nothing", self.name);
        disagreements
    }
}

fn ending_in<'a>(profile: &'a Profile, end: &str) -> impl Iterator<Item = &'a probe_report::profile::Region> {
    let end = format!("::{end}");
    profile.regions().filter(move |region| region.probe.path.ends_with(&end))
}

fn distinct(texts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(texts.collect::<std::collections::BTreeSet<_>>()).join(" | ")
}

fn calls(profile: &Profile, claim: &str) -> (String, String) {
    let (end, expected) = claim.rsplit_once(' ').unwrap();
    (ending_in(profile, end).map(|region| region.calls).sum::<u64>().to_string(), expected.to_owned())
}

fn calls_within(profile: &Profile, claim: &str) -> (String, String) {
    let [outer, inner, expected] = claim.split(' ').collect::<Vec<_>>()[..] else {
        panic!("`{claim}` has no three words")
    };
    let tree = &profile.subprofiles[0].tree;
    let ends_in = |at: usize, end| tree[at].probe.as_ref().unwrap().path.ends_with(&format!("::{end}"));
    let is_meant = |&at: &usize| ends_in(at, inner) && tree[at].parent.is_some_and(|parent| ends_in(parent, outer));
    ((0..tree.len()).filter(is_meant).map(|at| tree[at].calls).sum::<u64>().to_string(), expected.to_owned())
}

fn counts(profile: &Profile, claim: &str) -> (String, String) {
    let (end, expected) = claim.rsplit_once(' ').unwrap();
    let (lane, end) = (&profile.subprofiles[0], format!("::{end}"));
    let events = lane.events.iter().map(|event| (&event.probe.path, i128::from(event.count)));
    let phases = lane.phases.iter().map(|phase| (&phase.probe.path, i128::from(phase.count)));
    let counters = lane.counters.iter().map(|counter| (&counter.probe.path, counter.value));
    let rows = events.chain(phases).chain(counters).filter(|(path, _)| path.ends_with(&end));
    (rows.map(|(_, count)| count).sum::<i128>().to_string(), expected.to_owned())
}

fn names(profile: &Profile, claim: &str) -> (String, String) {
    let all = || profile.regions().map(|region| format!("{} = {}", region.probe.path, region.probe.name));
    (all().find(|found| found == claim).unwrap_or_else(|| distinct(all())), claim.to_owned())
}

fn switches(profile: &Profile, claim: &str) -> (String, String) {
    let end = claim.rsplitn(3, ' ').last().unwrap();
    let found = ending_in(profile, end).map(|region| format!("{end} {} {}", region.probe.level, region.probe.category));
    (distinct(found), claim.to_owned())
}

fn places(profile: &Profile, end: &str) -> String {
    distinct(ending_in(profile, end).map(|region| format!("{}:{}", region.probe.file, region.probe.line)))
}

fn assert_silent_when_off(shapes: &[Shape]) {
    for shape in shapes {
        let (output, directory) = shape.run("off", &[]);
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{}", shape.name);
        assert_eq!(fs::read_dir(directory).unwrap().count(), 0, "{} left a file", shape.name);
    }
}

fn assert_agree_with_their_headers(shapes: &[Shape]) {
    let mut disagreements = Vec::new();
    for shape in shapes {
        let (_, directory) = shape.run("recording", &[("PROBE_LEVEL", "all"), ("PROBE_OUT", ".")]);
        disagreements.extend(shape.disagreements(&profile_of(&directory)));
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_when_off_they_print_nothing_and_write_nothing() {
    assert_silent_when_off(&WITH_PROBES);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_when_recording_their_profiles_agree_with_their_headers() {
    assert_agree_with_their_headers(&WITH_PROBES);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_older_editions_do_the_same() {
    let shapes = build("shapes", &["2018", "2021"], &[]);
    assert_silent_when_off(&shapes);
    assert_agree_with_their_headers(&shapes);
}

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_when_built_out_they_record_no_region() {
    for shape in build("shapes-built-out", &["2018", "2021", "2024"], &[("PROBE_BUILD_LEVEL", "-1")]) {
        let (_, directory) = shape.run("built-out", &[("PROBE_LEVEL", "all"), ("PROBE_OUT", ".")]);
        if fs::read_dir(&directory).unwrap().next().is_some() {
            assert_eq!(profile_of(&directory).catalog.len(), 0, "{}", shape.name);
        }
    }
}
