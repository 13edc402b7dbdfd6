//! The layer and its filter.
//!
//! A layer without a filter would switch on every span and event of the program. One under `Filtered` has the registry
//! searched at each entry, exit and close, which takes longer than recording does. So only the decisions go through that.

use std::any::TypeId;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tracing_core::span::{Attributes, Id};
use tracing_core::{Event, Interest, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::filter::Filtered;
use tracing_subscriber::layer::{Context, Filter, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::sites;
use crate::spans::Spans;

/// Until a span has been on, those that other layers have asked for cost nothing here.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

pub struct Regions<S> {
    decisions: Filtered<NewSpans, Recorded, S>,
    spans: Spans,
}

impl<S> Regions<S> {
    pub fn new() -> Self {
        Self { decisions: Filtered::new(NewSpans, Recorded), spans: Spans::default() }
    }

    fn spans(&self) -> Option<&Spans> {
        IS_IN_USE.load(Relaxed).then_some(&self.spans)
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Regions<S> {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.spans().inspect(|spans| spans.enter(id.into_u64(), || sites::recorded(context.metadata(id)?)));
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        self.spans().inspect(|spans| spans.exit(id.into_u64()));
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.spans().inspect(|spans| spans.close(id.into_u64()));
    }

    fn on_layer(&mut self, subscriber: &mut S) {
        self.decisions.on_layer(subscriber);
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        self.decisions.register_callsite(metadata)
    }

    fn enabled(&self, metadata: &Metadata<'_>, context: Context<'_, S>) -> bool {
        self.decisions.enabled(metadata, context)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.decisions.max_level_hint()
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        self.decisions.on_new_span(attributes, id, context);
    }

    fn event_enabled(&self, event: &Event<'_>, context: Context<'_, S>) -> bool {
        self.decisions.event_enabled(event, context)
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        self.decisions.on_event(event, context);
    }

    /// By this the other layers learn that the filter is this one's alone.
    unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
        // SAFETY: what it returns points into a field, which lives as long as `self`.
        unsafe { self.decisions.downcast_raw(id) }
    }
}

struct NewSpans;

impl<S: Subscriber> Layer<S> for NewSpans {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        if !IS_IN_USE.load(Relaxed) {
            IS_IN_USE.store(true, Relaxed);
        }
        Spans::note_new(id.into_u64(), sites::recorded(attributes.metadata()));
    }
}

struct Recorded;

impl<S> Filter<S> for Recorded {
    fn enabled(&self, metadata: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        sites::recorded(metadata).is_some()
    }

    /// A span that is off is asked about each time, since `probe set` may switch it on.
    fn callsite_enabled(&self, metadata: &'static Metadata<'static>) -> Interest {
        match sites::recorded(metadata) {
            Some(_) => Interest::always(),
            None if metadata.is_span() => Interest::sometimes(),
            None => Interest::never(),
        }
    }
}
