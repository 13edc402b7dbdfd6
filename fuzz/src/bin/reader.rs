//! The fuzz target: every layer of the reader.

#![no_main]

#[path = "../../../tests/tests/damage/exercise.rs"]
#[expect(dead_code, reason = "only the tests look at what was read")]
mod exercise;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (file, choice) = probe_fuzz::file_of(input);
    let _ = exercise::exercise(&file, choice);
});
