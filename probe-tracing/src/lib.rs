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

#![forbid(unsafe_code)]

mod sites;
mod spans;

use tracing_core::span::{Attributes, Id};
use tracing_core::{Interest, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Filter, Layer};
use tracing_subscriber::registry::LookupSpan;

use spans::Spans;

/// The layer. It asks only for the spans that probe records, and takes nothing from other layers.
pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    Regions(Spans::default()).with_filter(Recorded)
}

struct Regions(Spans);

impl<S: Subscriber> Layer<S> for Regions {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        sites::of(attributes.metadata()).inspect(|&site| self.0.add(id.into_u64(), site));
    }

    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        self.0.enter(id.into_u64());
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        self.0.exit(id.into_u64());
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.0.close(id.into_u64());
    }
}

struct Recorded;

fn is_recorded(metadata: &Metadata<'_>) -> bool {
    metadata.is_span() && sites::of(metadata).is_some_and(|site| site.is_on())
}

impl<S> Filter<S> for Recorded {
    fn enabled(&self, metadata: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        is_recorded(metadata)
    }

    /// A span that is off is asked about each time, since `probe set` may switch it on.
    fn callsite_enabled(&self, metadata: &'static Metadata<'static>) -> Interest {
        match metadata.is_span() {
            false => Interest::never(),
            true if is_recorded(metadata) => Interest::always(),
            true => Interest::sometimes(),
        }
    }
}
