//! The run file of probe: its layout and its blocks.
//!
//! This crate serves the other crates of probe, and its API may change in any release. The file is the contract.
//!
//! [`layout`] says what each word means. An [`Image`] is a copy of the words that a recorder published, and [`chunks`]
//! finds the pieces of its trace. Neither trusts its input. `probe-report` makes profiles and timelines of them.
//!
//! The recorder and the command must also agree on [`values`], on a [`Filter`], and on which [`characters`] to escape.

#![forbid(unsafe_code)]

pub mod characters;
pub mod chunks;
mod clock;
pub mod collections;
pub mod cost;
pub mod cpp;
mod error;
mod filter;
pub mod image;
pub mod layout;
pub mod metrics;
pub mod packing;
mod probe;
pub mod schema;
pub mod skip_list;
mod units;
pub mod values;
pub mod words;

pub use clock::{Clock, Reading};
pub use cost::Allowance;
pub use error::Error;
pub use filter::Filter;
pub use image::Image;
pub use probe::{Kind, Language, Probe};
pub use units::Units;
