//! The run file of probe: its layout, its reader, the profile and its text tables.
//!
//! This crate serves `probe-runtime` and `probe-cli`, and its API may change in any release. The file is the contract.
//!
//! Reading goes in layers. An [`Image`] is a copy of the words that a recorder published. A [`Process`] is what those
//! words say, in ticks. A [`Profile`] merges processes, in nanoseconds, and [`text`] prints it. [`trace`] replays the
//! events of a traced run. No layer trusts its input.

#![forbid(unsafe_code)]

mod clock;
mod error;
mod filter;
mod image;
pub mod layout;
mod probe;
pub mod process;
pub mod profile;
pub mod schema;
pub mod text;
pub mod trace;
pub mod values;
mod words;

pub use clock::{Clock, Reading};
pub use error::Error;
pub use filter::Filter;
pub use image::Image;
pub use probe::{Kind, Language, Probe};
pub use process::Process;
pub use profile::Profile;
