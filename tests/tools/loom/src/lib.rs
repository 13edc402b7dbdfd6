//! The publishing protocol in every order of execution, with every stale value that the memory model allows.
//!
//! The writers are the recorder's own files, which `build.rs` copies. Chunks and clocks have the real reader.

#![cfg(test)]

mod atomic;
mod blocks;
mod chunks;
mod clock;
mod file;
mod frames;
mod recorder;

#[allow(dead_code, unused_imports, reason = "the models use a part of it")]
mod store {
    include!(concat!(env!("OUT_DIR"), "/blocks.rs"));

    pub mod open_call {
        include!(concat!(env!("OUT_DIR"), "/open_call.rs"));
    }

    pub mod readings {
        include!(concat!(env!("OUT_DIR"), "/readings.rs"));
    }
}

/// Room in a chunk: for its opening and one call.
const UNITS: usize = 20;

/// Loom's objects last for one execution, and the recorder's for ever.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Stands in for the recorder's lock, which lies between two heartbeats, and between two threads' use of a chunk.
///
/// On x86-64 and AArch64 an unlock and a lock keep the stores around them in order for every observer. Rust promises
/// that only to those who take the lock, which readers do not.
fn pass_through_lock() {
    atomic::fence(atomic::Ordering::Release);
}

/// The recorder's word, and stand-ins for its text tools. No model has text.
#[allow(dead_code, unused_imports, reason = "the models use a part of it")]
mod sys {
    include!(concat!(env!("OUT_DIR"), "/word.rs"));

    pub mod hint {
        pub fn seldom() {}
    }

    pub struct Bounded;
    pub struct Lossy<T>(pub T);

    impl Bounded {
        pub fn format<T>(_: &mut [u8], _: T) -> &str {
            ""
        }
    }

    pub fn prefix(text: &str, _: usize) -> &str {
        text
    }
}
