//! Records the spans of [`tracing`](https://docs.rs/tracing) as probe's regions, in one call tree with the others.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(probe_tracing::layer()).init();
//! ```
//!
//! A span's path is its module and its name, and its category is `tracing`. Its level is 0 for `ERROR`, and so on to 4 for
//! `TRACE`. One that is entered again counts as a future does, with a poll for each entry. Fields and events are not recorded.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod layer;
mod sites;
mod spans;

use tracing_core::Subscriber;
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

/// The layer. It asks only for the spans that probe records, and takes nothing from other layers.
pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    layer::Regions::new()
}
