//! The futures around an async region. The region is on its thread's stack only while its code runs.
//!
//! That is during each poll, and while the destructors of a cancelled future run. For the latter, three things are
//! dropped in a row: something that opens the region, the user's future, and the [`Call`], which closes it again.

use std::fmt;
use std::panic::UnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::recorder::{self, InProgram, PollEnd, Progress};
use crate::site::Site;

static LEFT_OUT: Site = Site::BUILT_OUT;

/// One call of an async region. It must be dropped after the user's future.
pub struct Call(State);

#[derive(Clone)]
struct State {
    site: &'static Site,
    instance: &'static str,
    progress: Progress,
}

impl Call {
    #[inline(always)]
    pub(crate) fn new(site: &'static Site, instance: &'static str) -> Self {
        Self(State { site, instance, progress: Progress::default() })
    }

    /// For a region that the build leaves out.
    #[inline(always)]
    pub fn off() -> Self {
        Self::new(&LEFT_OUT, "")
    }

    /// For the body of an `async fn`. It stays where it is, since a debug build takes stack for each move of a future.
    #[inline(always)]
    pub fn borrowing<'a, F>(&'a mut self, future: Pin<&'a mut F>) -> PolledInPlace<'a, F> {
        PolledInPlace { state: &mut self.0, future }
    }

    /// For a future that is handed on as a value.
    #[inline(always)]
    pub fn owning<F>(self, future: F) -> Polled<F> {
        Polled { suspended: Suspended(None), future, call: self }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        let State { site, instance, progress } = &self.0;
        if progress.is_under_way() {
            recorder::end_cancelling(site, instance, progress);
        }
    }
}

impl State {
    #[inline(always)]
    fn poll<F: Future>(&mut self, future: Pin<&mut F>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { site, instance, progress } = self;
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

    /// Opens the region for the destructors of a future that has begun and not ended.
    #[inline(always)]
    fn begin_cancelling(&self) {
        self.progress.enter_if_under_way(self.site, self.instance);
    }
}

/// Ends a poll, and the call with it if the poll unwinds.
struct Polling<'a> {
    token: u64,
    progress: &'a mut Progress,
    end: PollEnd,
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

/// What a marked `async fn` awaits.
pub struct PolledInPlace<'a, F> {
    state: &'a mut State,
    future: Pin<&'a mut F>,
}

/// Its `&mut`s point into the same future, so they must not cost that future the trait.
impl<F: UnwindSafe> UnwindSafe for PolledInPlace<'_, F> {}

impl<F: Future> Future for PolledInPlace<'_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { state, future } = self.get_mut();
        state.poll(future.as_mut(), context)
    }
}

impl<F> Drop for PolledInPlace<'_, F> {
    #[inline(always)]
    fn drop(&mut self) {
        self.state.begin_cancelling();
    }
}

/// What `future!` gives. Its fields are in the order in which they must be dropped.
///
/// It has no destructor of its own, which would keep whatever `F` borrows borrowed until the end of the scope.
#[must_use = "futures do nothing unless they are polled"]
pub struct Polled<F> {
    suspended: Suspended,
    future: F,
    call: Call,
}

/// Between polls, a copy of the call's state, since one field's destructor cannot reach another field.
struct Suspended(Option<State>);

impl Drop for Suspended {
    #[inline]
    fn drop(&mut self) {
        self.0.as_ref().inspect(|state| state.begin_cancelling());
    }
}

impl<F> fmt::Debug for Polled<F> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Polled").finish_non_exhaustive()
    }
}

impl<F: Future> Future for Polled<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved: `Self` has no destructor, and is `Unpin` only if `F` is.
        let (Suspended(copy), future, Call(state)) = unsafe {
            let this = self.get_unchecked_mut();
            (&mut this.suspended, Pin::new_unchecked(&mut this.future), &mut this.call)
        };
        *copy = None;
        let result = state.poll(future, context);
        if result.is_pending() && state.progress.is_under_way() {
            *copy = Some(state.clone());
        }
        result
    }
}
