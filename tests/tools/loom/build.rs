//! Copies the recorder's own lines for the models, with loom's atomics, and with the fault that `WEAKEN` names.

use std::path::Path;
use std::{env, fs};

/// A name, a file, and what to replace there with what.
const FAULTS: [(&str, &str, &str, &str); 8] = [
    ("relaxed-publish", "word.rs", "to_le(), Release)", "to_le(), Relaxed)"),
    ("relaxed-acquire", "word.rs", "load(Acquire)", "load(Relaxed)"),
    (
        "lead-first",
        "blocks.rs",
        "    rest.iter().zip(body)",
        "first.publish(lead(kind, block.len())); rest.iter().zip(body)",
    ),
    ("node-first", "push.rs", "shown[1].set", "shown[0].publish(node.id.into()); shown[1].set"),
    ("no-fence", "trace.rs", "std::sync::atomic::fence(", "std::convert::identity("),
    (
        "cursor-first",
        "trace.rs",
        "place.store(first_unit(record::EXIT",
        "self.commit(chunk, cursor.after(1, 1), tick); place.store(first_unit(record::EXIT",
    ),
    (
        "empty-before-append",
        "trace.rs",
        "self.session.append_chunk(chunk, cursor)",
        "{ self.trace.commit(chunk, Cursor::start(cursor.sequence() + 1), tick);
           self.session.append_chunk(chunk, cursor) }",
    ),
    ("one-reading", "beat.rs", ".get() ^ 1) & 1", ".get()) & 1"),
];

fn source(path: &str) -> String {
    let path = format!("../../../probe-runtime/src/{path}");
    println!("cargo::rerun-if-changed={path}");
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    text.lines().filter(|line| !line.starts_with("//!")).flat_map(|line| [line, "\n"]).collect()
}

/// The function that starts so, up to the brace at its own indentation.
fn function<'a>(source: &'a str, start: &str) -> &'a str {
    let at = source.find(start).unwrap_or_else(|| panic!("the recorder has no `{start}` any more; mend the model"));
    let line = source[..at].rfind('\n').map_or(0, |end| end + 1);
    let end = format!("\n{}}}\n", " ".repeat(source[line..].len() - source[line..].trim_start().len()));
    &source[at..at + source[at..].find(&end).expect("the function ends") + end.len()]
}

/// A block of those lines of a function that mention `word`.
fn lines_with(word: &str, function: &str) -> String {
    format!("{{{}}}", function.lines().filter(|line| line.contains(word)).collect::<Vec<_>>().join("\n"))
}

fn main() {
    println!("cargo::rerun-if-env-changed=WEAKEN");
    let weaken = env::var("WEAKEN").unwrap_or_default();
    let (stack, session) = (source("recorder/stack.rs"), source("store/session.rs"));
    let files = [
        ("word.rs", source("sys/word.rs").replace("const fn new", "fn new")),
        ("blocks.rs", source("store/blocks.rs")),
        ("trace.rs", source("recorder/trace.rs")),
        ("push.rs", lines_with("shown[", function(&stack, "fn push("))),
        ("pop.rs", lines_with("shown[", function(&stack, "fn pop("))),
        ("beat.rs", lines_with("spare", function(&session, "fn beat(")).replace("self.", "")),
        ("write_reading.rs", function(&session, "fn write_reading(").to_owned()),
    ];
    for (file, mut text) in files {
        for (.., old, new) in FAULTS.iter().filter(|fault| (fault.0, fault.1) == (&*weaken, file)) {
            assert!(text.contains(old), "{file} has no `{old}` any more; mend the fault `{weaken}`");
            text = text.replace(old, new);
        }
        let text = text.replace("std::sync::atomic", "crate::atomic").replace("live_chunk::UNITS", "crate::UNITS");
        fs::write(Path::new(&env::var("OUT_DIR").expect("cargo sets it")).join(file), text).expect("it can be written");
    }
}
