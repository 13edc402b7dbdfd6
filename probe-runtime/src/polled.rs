//! The future around an async region. It is on its thread's stack only while it is polled.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::recorder::{self, InProgram, PollEnd, Progress};
use crate::site::Site;

static LEFT_OUT: Site = Site::BUILT_OUT;

/// One shallow wrapper, so that neither the size nor the depth of a user's future types grows much.
#[must_use = "futures do nothing unless they are polled"]
pub struct Polled<F> {
    future: F,
    call: Call,
}

impl<F> fmt::Debug for Polled<F> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Polled").finish_non_exhaustive()
    }
}

struct Call {
    site: &'static Site,
    instance: &'static str,
    progress: Progress,
}

/// Ends a poll, and the call with it if the poll unwinds.
struct Polling<'a> {
    token: u64,
    progress: &'a mut Progress,
    end: PollEnd,
}

impl<F> Polled<F> {
    #[inline(always)]
    pub(crate) fn new(site: &'static Site, instance: &'static str, future: F) -> Self {
        Self { future, call: Call { site, instance, progress: Progress::default() } }
    }

    /// For a region that the build leaves out.
    #[inline(always)]
    pub fn off(future: F) -> Self {
        Self::new(&LEFT_OUT, "", future)
    }
}

impl<F: Future> Future for Polled<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved: `Self` has no destructor, and is `Unpin` only if `F` is.
        let (future, call) = unsafe {
            let this = self.get_unchecked_mut();
            (Pin::new_unchecked(&mut this.future), &mut this.call)
        };
        let Call { site, instance, progress } = call;
        let token = if site.is_off() || progress.is_weighed() {
            progress.enter_if_under_way(site, instance)
        } else {
            recorder::enter::<InProgram>(site, instance)
        };
        let mut polling = Polling { token, progress, end: PollEnd::Ready };
        let result = future.poll(context);
        if result.is_pending() {
            polling.end = PollEnd::Pending;
        }
        result
    }
}

impl Drop for Polling<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.token != 0 {
            recorder::exit_poll::<InProgram>(self.token, self.progress, self.end);
        } else if self.end == PollEnd::Ready {
            *self.progress = Progress::default();
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.progress.is_under_way() {
            recorder::cancel(self.site, self.instance, &self.progress);
        }
    }
}
