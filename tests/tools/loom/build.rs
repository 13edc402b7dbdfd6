//! Copies whole files of the recorder for the models, with loom's atomics, and with the fault that `WEAKEN` names.

use std::path::Path;
use std::{env, fs};

/// A name, a file, and what to replace there with what.
const FAULTS: [(&str, &str, &str, &str); 10] = [
    ("relaxed-publish", "word.rs", "to_le(), Release)", "to_le(), Relaxed)"),
    ("relaxed-acquire", "word.rs", "load(Acquire)", "load(Relaxed)"),
    (
        "lead-first",
        "blocks.rs",
        "    rest.iter().zip(body)",
        "first.publish(lead(kind, block.len())); rest.iter().zip(body)",
    ),
    ("node-first", "open_call.rs", "id: u64, start: u64) {", "id: u64, start: u64) { self.0[0].publish(id);"),
    ("sums-unfenced", "open_call.rs", "fence(Release);", ""),
    ("end-unmarked", "open_call.rs", "self.0[1].publish(end);", ""),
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
    ("one-reading", "readings.rs", ".get() ^ 1) & 1", ".get()) & 1"),
];

const FILES: [&str; 5] =
    ["sys/word.rs", "store/blocks.rs", "store/open_call.rs", "store/readings.rs", "recorder/trace.rs"];

/// What makes a file fit loom, whose atomics cannot be made in a constant, and are too slow for a chunk of 64 KiB.
const FOR_LOOM: [(&str, &str); 5] = [
    ("as_ptr().read()", "unsync_load()"),
    ("std::sync::atomic", "crate::atomic"),
    ("const fn new", "fn new"),
    ("live_chunk::UNITS", "crate::UNITS"),
    ("//!", "//"),
];

fn main() {
    println!("cargo::rerun-if-env-changed=WEAKEN");
    let weaken = env::var("WEAKEN").unwrap_or_default();
    for path in FILES.map(|file| Path::new("../../../probe-runtime/src").join(file)) {
        println!("cargo::rerun-if-changed={}", path.display());
        let name = path.file_name().expect("it is a file");
        let mut text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        for (_, file, old, new) in FAULTS.iter().filter(|fault| fault.0 == weaken && fault.1 == name) {
            assert!(text.contains(old), "{file} has no `{old}` any more; mend the fault `{weaken}`");
            text = text.replace(old, new);
        }
        let text = FOR_LOOM.iter().fold(text, |text, (old, new)| text.replace(old, new));
        fs::write(Path::new(&env::var("OUT_DIR").expect("cargo sets it")).join(name), text).expect("it can be written");
    }
}
