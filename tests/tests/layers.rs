//! Imports point down: in the folders of the runtime and the reader, and between the crates.

use std::fs;
use std::path::{Path, PathBuf};

use probe_tests::scratch::repository;

const RUNTIME: &[&str] = &["sys", "memory", "store", "catalog", "recorder", "control", "api"];
const REPORT: &[&str] = &["process", "profile", "text", "trace"];
const CRATES: &[&str] = &["probe-format", "probe-report", "probe-runtime", "probe-c", "probe-tracing"];
/// The function pointer by which a program's first probe starts the run.
const CALL_UP: &str = "AT_FIRST_USE";

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn without_comments(source: &str) -> String {
    source.lines().map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n")
}

/// The first name of each path that starts at the crate's root, in a module that is `depth` levels below that.
fn names_from_root(code: &str, depth: usize) -> Vec<&str> {
    let first_name = |path: &'_ str| path.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(path.len());
    let mut names = Vec::new();
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for rest in code.match_indices(&root).map(|(at, _)| &code[at + root.len()..]) {
            let mut starts = vec![0];
            let mut open_braces = 0;
            for (at, character) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
                open_braces += i32::from(character == '{') - i32::from(character == '}');
                match (open_braces, character) {
                    (0, _) => break,
                    (1, '{' | ',') => starts.push(at + 1),
                    _ => {}
                }
            }
            names.extend(starts.iter().map(|&at| rest[at..].trim_start()).map(|path| &path[..first_name(path)]));
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// Each name that a file uses, and that is not of its own layer or of a lower one.
fn upward_imports(source: &Path, layers: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for file in sources(source).into_iter().filter(|file| !file.ends_with("lib.rs")) {
        let path = file.strip_prefix(source).unwrap().with_extension("");
        let modules: Vec<_> = path.iter().map(|part| part.to_str().unwrap()).filter(|&part| part != "mod").collect();
        let own = layers.iter().position(|&layer| layer == modules[0]);
        let allowed = &layers[..=own.unwrap_or_else(|| panic!("{file:?} is in no layer"))];
        let code = without_comments(&fs::read_to_string(&file).unwrap());
        let names = names_from_root(&code, modules.len()).into_iter();
        let upward = names.filter(|name| !allowed.contains(name) && *name != CALL_UP);
        found.extend(upward.map(|name| format!("{} uses {name}", path.display())));
    }
    found
}

#[test]
fn every_way_to_name_another_layer_is_seen() {
    let code =
        "use crate::{a::{b, c}, d};\nuse super::e;\nuse super::super::f::g;\nfn h() { crate::I::j() } // crate::k";
    assert_eq!(names_from_root(&without_comments(code), 2), ["a", "d", "I", "f"]);
    let upside_down: Vec<_> = RUNTIME.iter().copied().rev().collect();
    let found = upward_imports(&repository().join("probe-runtime/src"), &upside_down);
    assert!(found.contains(&"memory/arena uses sys".to_owned()), "{found:?}");
}

#[test]
fn the_runtime_imports_only_from_lower_layers() {
    assert_eq!(upward_imports(&repository().join("probe-runtime/src"), RUNTIME), [""; 0]);
}

#[test]
fn recording_needs_no_reader() {
    for layer in RUNTIME.iter().take_while(|&&layer| layer != "control") {
        for file in sources(&repository().join("probe-runtime/src").join(layer)) {
            assert!(!without_comments(&fs::read_to_string(&file).unwrap()).contains("probe_report"), "{file:?}");
        }
    }
}

#[test]
fn no_crate_depends_on_a_later_one() {
    for (at, name) in CRATES.iter().enumerate() {
        let manifest = fs::read_to_string(repository().join(name).join("Cargo.toml")).unwrap();
        let keys: Vec<_> = manifest.lines().filter_map(|line| line.split([' ', '.']).next()).collect();
        assert!(at == 0 || keys.iter().any(|key| CRATES[..at].contains(key)), "{name} has no dependency");
        assert!(!keys.iter().any(|key| CRATES[at + 1..].contains(key) || *key == "probe-cli"), "{name}");
    }
}

#[test]
fn the_reader_imports_only_from_lower_modules() {
    assert_eq!(upward_imports(&repository().join("probe-report/src"), REPORT), [""; 0]);
}
