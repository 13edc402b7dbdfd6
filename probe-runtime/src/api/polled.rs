//! The futures around an async region. The region is on its thread's stack only while its code runs.
//!
//! That is during each poll, and while the destructors of a cancelled future run. For the latter, three things are
//! dropped in a row: something that opens the region, the user's future, and the [`Call`], which closes it again.

use std::fmt;
use std::panic::UnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::catalog::Site;
use crate::recorder::{self, InProgram, PollEnd, Progress};

static LEFT_OUT: Site = Site::BUILT_OUT;

/// A site, and the text that tells a generic function's instantiations apart.
#[derive(Clone, Copy)]
pub struct AsyncRegion {
    pub(crate) site: &'static Site,
    pub(crate) instance: &'static str,
}

impl AsyncRegion {
    /// For a region that the build leaves out.
    pub const OFF: Self = Self { site: &LEFT_OUT, instance: "" };

    /// For a future that is handed on as a value.
    #[inline(always)]
    pub fn around<F>(self, future: F) -> Polled<F> {
        // Made first, or a debug build would keep a copy of the future meanwhile.
        let call = Call::of(self);
        Polled { suspended: Suspended(None), future, call }
    }
}

/// How a call knows its region. An `async fn` has a closure for it, which takes no room in its future. `future!` keeps
/// the value, since a closure's type would tie the future to the generic parameters of the function around it.
pub trait KnowsRegion {
    /// The same at every call.
    fn region(&self) -> AsyncRegion;
}

impl<F: Fn() -> AsyncRegion> KnowsRegion for F {
    #[inline(always)]
    fn region(&self) -> AsyncRegion {
        self()
    }
}

impl KnowsRegion for AsyncRegion {
    #[inline(always)]
    fn region(&self) -> AsyncRegion {
        *self
    }
}

/// One call of an async region. It must be dropped after the user's future.
pub struct Call<R: KnowsRegion> {
    region: R,
    progress: Progress,
}

impl<R: KnowsRegion> Call<R> {
    /// One that has not been polled.
    #[inline(always)]
    pub fn of(region: R) -> Self {
        Self { region, progress: Progress::default() }
    }

    /// For the body of an `async fn`. It stays where it is, since a debug build takes stack for each move of a future.
    #[inline(always)]
    pub fn borrowing<'a, F>(&'a mut self, future: Pin<&'a mut F>) -> PolledInPlace<'a, R, F> {
        PolledInPlace { call: self, future: Some(future) }
    }

    // These two are `extern "C"`: a call that cannot unwind leaves the future's destructor small enough to inline.
    #[cold]
    #[inline(never)]
    extern "C" fn begin_cancelling(&self) {
        let AsyncRegion { site, instance } = self.region.region();
        self.progress.begin_cancelling(site, instance);
    }

    #[cold]
    #[inline(never)]
    extern "C" fn end_cancelling(&self) {
        let AsyncRegion { site, instance } = self.region.region();
        recorder::end_cancelling(site, instance, &self.progress);
    }
}

impl<R: KnowsRegion> Drop for Call<R> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.progress.is_under_way() {
            self.end_cancelling();
        }
    }
}

/// Ends a poll, and the call with it if the poll unwinds.
struct Polling<'a> {
    token: u64,
    progress: &'a mut Progress,
    end: PollEnd,
}

impl<'a> Polling<'a> {
    /// Not forced inline, so that in a debug build its variables are off the stack while the user's future runs.
    #[inline]
    fn begin(AsyncRegion { site, instance }: AsyncRegion, progress: &'a mut Progress) -> Self {
        let token = if progress.is_under_way() {
            recorder::resume::<InProgram>(site, instance, progress)
        } else if site.is_off() {
            0
        } else {
            recorder::enter::<InProgram>(site, instance)
        };
        Polling { token, progress, end: PollEnd::Ready }
    }
}

impl Drop for Polling<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.token != 0 {
            recorder::exit_poll::<InProgram>(self.token, self.progress, self.end);
        } else if self.end == PollEnd::Ready && self.progress.is_under_way() {
            self.progress.abandon();
        }
    }
}

/// What a marked `async fn` awaits.
pub struct PolledInPlace<'a, R: KnowsRegion, F> {
    call: &'a mut Call<R>,
    /// `None` once it is ready.
    future: Option<Pin<&'a mut F>>,
}

/// Its `&mut`s point into the same future, so they must not cost that future the trait.
impl<R: KnowsRegion, F: UnwindSafe> UnwindSafe for PolledInPlace<'_, R, F> {}

impl<R: KnowsRegion, F: Future> Future for PolledInPlace<'_, R, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { call, future } = self.get_mut();
        // An `.await` never polls a future that has been ready.
        let Some(pinned) = future else { return Poll::Pending };
        let mut polling = Polling::begin(call.region.region(), &mut call.progress);
        let result = pinned.as_mut().poll(context);
        if result.is_pending() {
            polling.end = PollEnd::Pending;
        } else {
            drop(polling);
            // With these two stores in sight, the compiler leaves out both destructors' tests for a cancelled call.
            call.progress.mark_ended();
            *future = None;
        }
        result
    }
}

impl<R: KnowsRegion, F> Drop for PolledInPlace<'_, R, F> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.future.is_some() && self.call.progress.is_under_way() {
            self.call.begin_cancelling();
        }
    }
}

/// What [`future!`](crate::future) and [`Region::around`](crate::Region::around) give.
// Its fields are in the order in which they must be dropped. It has no destructor of its own, which would keep whatever
// `F` borrows borrowed until the end of the scope.
#[must_use = "futures do nothing unless they are polled"]
pub struct Polled<F> {
    suspended: Suspended,
    future: F,
    call: Call<AsyncRegion>,
}

/// Between polls, a copy of the call, since one field's destructor cannot reach another field.
struct Suspended(Option<(AsyncRegion, Progress)>);

impl Drop for Suspended {
    #[inline]
    fn drop(&mut self) {
        if let Some((region, progress)) = &self.0 {
            progress.begin_cancelling(region.site, region.instance);
        }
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
        let (Suspended(copy), future, call) = unsafe {
            let this = self.get_unchecked_mut();
            (&mut this.suspended, Pin::new_unchecked(&mut this.future), &mut this.call)
        };
        *copy = None;
        let mut polling = Polling::begin(call.region, &mut call.progress);
        let result = future.poll(context);
        if result.is_pending() {
            polling.end = PollEnd::Pending;
        }
        drop(polling);
        if call.progress.is_under_way() {
            *copy = Some((call.region, call.progress.clone()));
        }
        result
    }
}

/// Stands for a value of any type, in generated code that only guides inference and never runs.
pub fn never<T>() -> T {
    unreachable!()
}
