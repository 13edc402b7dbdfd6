//! Typed events: what their derives implement, and the guards of their intervals.

mod decode;
mod outcome;
mod value;

use std::fmt;
use std::marker::PhantomData;

use probe_format::layout::outcome::{ABANDONED, PLAIN};

pub use decode::{Decoder, borrowed, interned, read_outcome};
pub use outcome::{Begun, EndsWith, NoOutcome, Outcome};
pub use value::{Field, Summable, Value};

use crate::api::region::Region;
use crate::catalog::Site;
use crate::recorder::{self, Addend, Body, Ending, Started};

/// A typed event. Only [`derive(Event)`](derive@crate::Event) may implement it: its items can change in any release.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an event", note = "put `#[derive(probe::Event)]` on it")]
pub trait Event {
    /// The event with all its lifetimes `'static`, since a guard borrows nothing from it.
    #[doc(hidden)]
    type Static: Event<Sums = Self::Sums>;
    #[doc(hidden)]
    type Sums: AsRef<[Addend]> + Copy + Send + Sync;
    #[doc(hidden)]
    const HAS_OUTCOME: bool;
    /// `None` if the build leaves the event out.
    #[doc(hidden)]
    fn __site() -> Option<&'static Site>;
    #[doc(hidden)]
    fn __sums(&self) -> Self::Sums;
    #[doc(hidden)]
    fn __write(&self, body: &mut Body);
}

/// The event in the guards of one whose derive has reported an error. It takes any outcome, so that none follows.
#[doc(hidden)]
pub struct Refused;

impl Event for Refused {
    type Static = Self;
    type Sums = [Addend; 0];
    const HAS_OUTCOME: bool = false;

    fn __site() -> Option<&'static Site> {
        None
    }

    fn __sums(&self) -> Self::Sums {
        []
    }

    fn __write(&self, _: &mut Body) {}
}

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<O> EndsWith<O> for Refused {
    fn __end(_: &O, _: Begun) {}
}

/// The event's site, unless it is known to be off.
#[inline(always)]
fn live_site<E: Event>() -> Option<&'static Site> {
    E::__site().filter(|site| !site.is_off())
}

#[doc(hidden)]
#[inline(always)]
pub fn enabled<E: Event>() -> bool {
    live_site::<E>().is_some_and(recorder::is_on)
}

#[doc(hidden)]
#[inline(always)]
pub fn emit<E: Event>(event: &E) {
    if let Some(site) = live_site::<E>() {
        recorder::instant(site, event.__sums().as_ref(), &|body| event.__write(body));
    }
}

#[doc(hidden)]
#[inline(always)]
pub fn begin<E: Event>(event: &E) -> Interval<E::Static> {
    Interval::new(live_site::<E>().and_then(|site| Open::new(event, recorder::begin(site, |body| event.__write(body)))))
}

#[doc(hidden)]
#[inline(always)]
pub fn begin_detached<E: Event>(event: &E) -> Detached<E::Static> {
    Detached(
        live_site::<E>().and_then(|site| Open::new(event, recorder::begin_detached(site, &|body| event.__write(body)))),
    )
}

impl Region {
    /// Begins a call that carries an event's fields. Their sums and outcomes are reported under the region's name.
    ///
    /// If the event is off and the region is on, this is a plain call.
    ///
    /// ```
    /// #[derive(probe::Event)]
    /// struct Tile { row: u32, #[event(sum)] cells: u64 }
    ///
    /// let kernel = probe::Region::named("gemm").category("task").register();
    /// let _task = kernel.enter_with(Tile { row: 3, cells: 4096 });
    /// ```
    #[inline(always)]
    pub fn enter_with<E: Event>(self, event: E) -> Interval<E::Static> {
        let begin = || recorder::begin_call(self.site(), E::__site(), &|body| event.__write(body));
        Interval::new((!self.site().is_off()).then(begin).and_then(|started| Open::new(&event, started)))
    }
}

/// An interval that is being recorded.
struct Open<E: Event> {
    started: Started,
    sums: E::Sums,
}

impl<E: Event> Open<E> {
    #[inline(always)]
    fn new(event: &impl Event<Sums = E::Sums>, started: Option<Started>) -> Option<Self> {
        started.map(|started| Self { started, sums: event.__sums() })
    }

    #[inline(never)]
    fn end_without_outcome(&self) {
        let plain = Ending { outcome: PLAIN, sums: [self.sums.as_ref(), &[]], write: None };
        let abandoned = Ending { outcome: ABANDONED, write: Some(&|_| {}), ..plain };
        recorder::end(&self.started, if E::HAS_OUTCOME { &abandoned } else { &plain });
    }
}

/// An event's interval, nested in this thread's call tree.
///
/// Dropping the guard ends the interval. If the event has an outcome, [`end`](Self::end) gives it, and dropping the
/// guard counts as `abandoned`.
#[must_use = "the interval ends when its guard is dropped; bind it, as in `let _interval = ...`"]
pub struct Interval<E: Event> {
    inner: Detached<E>,
    stays_on_its_thread: PhantomData<*const ()>,
}

/// An event's interval that belongs to no call tree: it may end on any thread, in any order.
///
/// It ends as an [`Interval`] does.
#[must_use = "the interval ends when its guard is dropped; bind it, as in `let interval = ...`"]
pub struct Detached<E: Event>(Option<Open<E>>);

impl<E: Event> Interval<E> {
    #[inline(always)]
    fn new(open: Option<Open<E>>) -> Self {
        Self { inner: Detached(open), stays_on_its_thread: PhantomData }
    }

    /// Ends the interval with the event's outcome.
    #[inline(always)]
    pub fn end<O>(self, outcome: O)
    where
        E: EndsWith<O>,
    {
        self.inner.end(outcome);
    }
}

impl<E: Event> Detached<E> {
    /// Ends the interval with the event's outcome.
    #[inline(always)]
    pub fn end<O>(mut self, outcome: O)
    where
        E: EndsWith<O>,
    {
        if let Some(open) = self.0.take() {
            E::__end(&outcome, Begun { started: &open.started, sums: open.sums.as_ref() });
        }
    }
}

impl<E: Event> Drop for Detached<E> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(open) = &self.0 {
            open.end_without_outcome();
        }
    }
}

impl<E: Event> fmt::Debug for Interval<E> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Interval").field("recorded", &self.inner.0.is_some()).finish()
    }
}

impl<E: Event> fmt::Debug for Detached<E> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Detached").field("recorded", &self.0.is_some()).finish()
    }
}
