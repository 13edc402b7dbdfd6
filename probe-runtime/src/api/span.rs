//! Regions for the spans of another library, which may be entered any number of times and on any thread.
//!
//! Each entry is a poll that leaves its future pending, and the call is counted when the span is closed.

use probe_format::Kind;

use super::host::Description;
use crate::catalog::{About, Site};
use crate::control;
use crate::recorder::{self, InRuntime, NO_INSTANCE, PollEnd, Progress};
use crate::sys::Bounded;

/// One place in the source that makes spans.
#[derive(Clone, Copy)]
pub struct SpanSite(&'static Site);

impl SpanSite {
    /// Its path is the module and the name. Each call makes another, so keep it.
    pub fn new(module: &str, Description { name, level, category, file, line, .. }: Description) -> Option<Self> {
        let site = control::with(|state| {
            let arena = state.catalog.arena();
            let text = arena.text(Bounded::format(&mut [0; 2048], format_args!("{module}\0{file}")))?;
            let about = arena.keep(About::named(text, arena.text(name)?).category(arena.text(category)?))?;
            let site = arena.keep(Site::stored(Kind::Future, line, about).level(level))?;
            state.probe_of_site(site)?.mark_span();
            Some(site)
        });
        site?.map(Self)
    }

    /// Whether it records now. That can change while the program runs.
    #[inline]
    pub fn is_on(self) -> bool {
        recorder::is_on(self.0)
    }
}

/// One span.
pub struct SpanCall {
    site: &'static Site,
    progress: Progress,
}

/// An entry of a span, to be ended on its own thread.
#[derive(Clone, Copy)]
pub struct Entry(u64);

impl SpanCall {
    #[inline]
    pub fn new(SpanSite(site): SpanSite) -> Self {
        Self { site, progress: Progress::default() }
    }

    #[inline]
    pub fn enter(&self) -> Entry {
        Entry(match self.site {
            site if self.progress.is_under_way() => recorder::resume::<InRuntime>(site, NO_INSTANCE, &self.progress),
            site if site.is_off() => 0,
            site => recorder::enter::<InRuntime>(site, NO_INSTANCE),
        })
    }

    #[inline]
    pub fn exit(&mut self, Entry(token): Entry) {
        if token != 0 {
            recorder::exit_poll::<InRuntime>(token, &mut self.progress, PollEnd::Pending);
        }
    }

    /// One that was never entered is no call.
    #[inline]
    pub fn close(self) {
        if self.progress.is_under_way() {
            recorder::close_span(self.site, &self.progress);
        }
    }
}
