//! The guard that holds a counter attached.

use std::fmt;

use crate::catalog::Site;
use crate::control;

/// Holds a counter attached until it is dropped, on any thread.
///
/// A counter counts while any guard holds it, even after a [`detach`](crate::Counter::detach). When the last guard
/// goes, the latest `attach` or `detach` decides again, or else the variables do. So parts of a program that do not
/// know of each other can watch the same counter.
///
/// ```
/// probe::counters! {
///     static RETRIES: Sum;
/// }
///
/// let by_name = probe::counters().get("RETRIES").unwrap();
/// let (first, second) = (RETRIES.attach_scoped(), by_name.attach_scoped());
/// by_name.detach();
/// drop(first);
/// RETRIES.add(2);
/// drop(second);
/// RETRIES.add(5);
/// assert_eq!(RETRIES.get(), 2);
/// ```
#[must_use = "the counter is held only until the guard is dropped; bind it, as in `let _attached = ...`"]
pub struct Attachment {
    /// `None` if there is nothing to hold, as when the build has left the counter out.
    counter: Option<&'static Site>,
}

impl Attachment {
    pub(super) fn new(counter: &'static Site) -> Self {
        Self { counter: counter.name().and_then(|_| control::with(|state| state.hold(counter))?).map(|()| counter) }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        if let Some(counter) = self.counter {
            control::with(|state| state.release(counter));
        }
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Attachment").field(&self.counter.and_then(Site::name).unwrap_or_default()).finish()
    }
}
