//! The lowest layer: everything that the recorder asks of the system and the processor.
//!
//! The platform is chosen here and nowhere else.
//!
//! These functions leave `errno` as it was and never use the program's allocator, but for `only_heartbeats_remain` and
//! the portable `arguments`.

#[allow(unsafe_code)]
pub mod hint;
#[allow(unsafe_code)]
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(not(unix), path = "inert.rs")]
mod platform;
mod profiling_types;
pub mod status;
mod text;
#[allow(unsafe_code)]
pub mod ticks;
mod warnings;
#[allow(unsafe_code)]
mod word;

pub use platform::*;
pub use profiling_types::{Code, Count, FileIdentity, Interrupt, Refusal};
pub use text::{Bounded, Lossy, Quoted, hash_bytes, prefix};
pub use warnings::{
    Warnings, forget_faults, hold_warnings_back, take_warnings, unless_out_of_memory, warn, warn_of_fault,
};
pub use word::Word;

/// What a file system means for a shared mapping of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells them apart"))]
pub enum FileSystem {
    /// Space that is reserved takes every later store.
    Plain,
    /// Each store to a page that has been written out needs fresh space, and is a SIGBUS if the disk is full.
    CopyOnWrite,
    /// A store can fault when the server is away, and other hosts do not see it.
    Network,
}
