//! Work that one thread or task does on behalf of another.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::recorder::{self, Handover};

/// The regions that were open on a thread, for other threads and tasks to work under. [`parent`] gives one.
///
/// It may outlive those calls and their thread. One from before a fork, or from while nothing was recording, stands
/// for no regions.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Parent(pub(super) Handover);

/// This thread's open regions, as a value to hand to a pool, a thread or a task.
///
/// ```
/// #[probe::region]
/// fn work() {}
///
/// #[probe::region]
/// fn solve() {
///     let parent = probe::parent();
///     std::thread::scope(|scope| {
///         scope.spawn(|| {
///             let _inside = parent.adopt();
///             work(); // under `solve` in the call tree
///         });
///     });
/// }
/// # solve();
/// ```
#[must_use]
pub fn parent() -> Parent {
    Parent(recorder::hand_over())
}

impl Parent {
    /// Until the guard is dropped, this thread's regions are children of the parent, and not of what is open here.
    ///
    /// The call tree marks them as running beside their parent. They take nothing from its self time, unless this is
    /// the parent's own thread: time always comes off the call that it interrupts, so that none counts twice.
    #[inline]
    pub fn adopt(self) -> Adoption {
        Adoption { token: recorder::adopt(self.0), stays_on_its_thread: PhantomData }
    }

    /// Adopts the parent during each poll of a future, and while that is dropped.
    ///
    /// ```
    /// # fn spawn(_: impl Future + Send + 'static) {}
    /// #[probe::region]
    /// async fn serve() {}
    ///
    /// spawn(probe::parent().around(serve()));
    /// ```
    pub fn around<F: IntoFuture>(self, future: F) -> Adopted<F::IntoFuture> {
        Adopted { parent: self, future: ManuallyDrop::new(future.into_future()) }
    }
}

/// What [`Parent::adopt`] gives. It cannot leave its thread, so use [`Parent::around`] across an `.await`.
#[must_use = "the adoption ends when its guard is dropped; bind it, as in `let _inside = ...`"]
#[derive(Debug)]
pub struct Adoption {
    /// Zero if there was nothing to do.
    token: u64,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Drop for Adoption {
    #[inline]
    fn drop(&mut self) {
        if self.token != 0 {
            recorder::end_adoption(self.token);
        }
    }
}

/// What [`Parent::around`] gives.
#[must_use = "futures do nothing unless they are polled"]
#[derive(Debug)]
pub struct Adopted<F> {
    parent: Parent,
    future: ManuallyDrop<F>,
}

impl<F: Future> Future for Adopted<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let _inside = self.parent.adopt();
        // SAFETY: the future is never moved, not by the destructor either, and `Self` is `Unpin` only if it is.
        unsafe { self.map_unchecked_mut(|this| &mut *this.future) }.poll(context)
    }
}

impl<F> Drop for Adopted<F> {
    fn drop(&mut self) {
        let _inside = self.parent.adopt();
        // SAFETY: it is dropped once, where it lies, and nothing uses it afterwards.
        unsafe { ManuallyDrop::drop(&mut self.future) }
    }
}
