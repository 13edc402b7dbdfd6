//! Counters by name, for tools inside the program that do not know the statics.

use std::fmt;
use std::ops::Deref;

use probe_format::Kind;

use super::Attachment;
use super::reading::read;
use crate::catalog::Site;
use crate::{control, recorder};

/// The four kinds of counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CounterKind {
    /// A [`Sum`](crate::Sum).
    Sum,
    /// A [`Gauge`](crate::Gauge).
    Gauge,
    /// A [`Timer`](crate::Timer).
    Timer,
    /// A [`Histogram`](crate::Histogram).
    Histogram,
}

impl CounterKind {
    pub(crate) fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Sum => Some(Self::Sum),
            Kind::Gauge => Some(Self::Gauge),
            Kind::Timer => Some(Self::Timer),
            Kind::Histogram => Some(Self::Histogram),
            _ => None,
        }
    }

    /// The word for it in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sum => Kind::Sum,
            Self::Gauge => Kind::Gauge,
            Self::Timer => Kind::Timer,
            Self::Histogram => Kind::Histogram,
        }
        .word()
    }
}

impl fmt::Display for CounterKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

/// A counter of any kind, from [`counters`].
#[derive(Clone, Copy)]
pub struct Counter {
    site: &'static Site,
    path: &'static str,
    kind: CounterKind,
}

impl Counter {
    /// The name of its static.
    pub fn name(self) -> &'static str {
        self.site.name().unwrap_or_default()
    }

    /// Its module and its name.
    pub fn path(self) -> &'static str {
        self.path
    }

    /// Its kind.
    pub fn kind(self) -> CounterKind {
        self.kind
    }

    /// Its doc comment.
    pub fn description(self) -> &'static str {
        self.site.description()
    }

    /// A sum, a gauge's value, a timer's nanoseconds, or the number of values in a histogram.
    #[must_use]
    pub fn read(self) -> i128 {
        read(self.site).value
    }

    /// Whether it counts.
    pub fn is_attached(self) -> bool {
        recorder::is_on(self.site)
    }

    /// Makes it count, whatever the variables select, unless `PROBE_LEVEL` is `off`. If nothing was recording, this
    /// starts a run of attached counters alone.
    pub fn attach(self) {
        control::with(|state| state.attach(self.site, true));
    }

    /// As [`attach`](Self::attach), but only until the guard is dropped, and no `detach` stops it before that.
    pub fn attach_scoped(self) -> Attachment {
        Attachment::new(self.site)
    }

    /// Stops it from counting, as soon as no [`Attachment`] holds it. It keeps its value.
    pub fn detach(self) {
        control::with(|state| state.attach(self.site, false));
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Counter");
        out.field("path", &self.path).field("kind", &self.kind).field("description", &self.description()).finish()
    }
}

/// All counters, in the order of their paths.
#[derive(Clone, Debug)]
pub struct Counters(Vec<Counter>);

impl Counters {
    /// The counter with this path, or else the first with this name.
    pub fn get(&self, name: &str) -> Option<Counter> {
        let by_path = self.iter().find(|counter| counter.path == name);
        by_path.or_else(|| self.iter().find(|counter| counter.name() == name)).copied()
    }
}

impl Deref for Counters {
    type Target = [Counter];

    fn deref(&self) -> &[Counter] {
        &self.0
    }
}

impl IntoIterator for Counters {
    type Item = Counter;
    type IntoIter = std::vec::IntoIter<Counter>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Counters {
    type Item = &'a Counter;
    type IntoIter = std::slice::Iter<'a, Counter>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Every counter that is linked into the program, to describe, read, attach and detach by name.
///
/// ```
/// probe::counters! {
///     /// Messages that had to wait for a receive.
///     static UNEXPECTED: Sum;
/// }
///
/// let counter = probe::counters().get("UNEXPECTED").unwrap();
/// assert_eq!(counter.description(), "Messages that had to wait for a receive.");
/// counter.attach();
/// UNEXPECTED.add(2);
/// counter.detach();
/// UNEXPECTED.add(5);
/// assert_eq!(counter.read(), 2);
/// ```
#[must_use]
pub fn counters() -> Counters {
    let probes = control::with(|state| state.all_probes()).unwrap_or_default();
    recorder::suspended(|| {
        let counters = probes.iter().filter_map(|probe| {
            Some(Counter { site: probe.site, path: probe.path, kind: CounterKind::of(probe.kind())? })
        });
        let mut counters: Vec<_> = counters.collect();
        counters.sort_by_key(|counter| counter.path);
        Counters(counters)
    })
}
