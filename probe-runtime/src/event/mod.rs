//! Typed events: what their derives implement, and the guards of their intervals.

mod decode;
mod value;

use std::fmt;
use std::marker::PhantomData;

use probe_format::layout::outcome;

pub use decode::{Decode, Decoder, ReadOutcome, Reader, borrowed, interned};
pub use value::{Addend, Field, Shape, Summable, Value};

use crate::recorder::{self, Body, Ending, Started};
use crate::region::Region;
use crate::site::Site;

#[doc(hidden)]
pub struct FieldInfo {
    pub name: &'static str,
    pub summed: bool,
    pub shape: Shape,
}

/// An enum's variant, or with no name a struct.
#[doc(hidden)]
pub struct Variant {
    pub name: Option<&'static str>,
    pub fields: &'static [FieldInfo],
}

/// What the run file is told about an event.
#[doc(hidden)]
pub struct Schema {
    pub fields: &'static [FieldInfo],
    pub variants: &'static [Variant],
    pub decode: Option<Decode>,
}

impl Schema {
    /// Each variant with its outcome's number.
    pub(crate) fn outcomes(&self) -> impl Iterator<Item = (u32, &'static Variant)> {
        let numbered = (outcome::FIRST_VARIANT..).zip(self.variants);
        numbered.map(|(number, variant)| (if variant.name.is_some() { number } else { outcome::PLAIN }, variant))
    }

    /// How many fields a row of this outcome totals.
    pub(crate) fn sums(&self, outcome: u32) -> usize {
        let exit_fields =
            self.outcomes().filter(|&(number, _)| number == outcome).flat_map(|(_, variant)| variant.fields);
        self.fields.iter().chain(exit_fields).filter(|field| field.summed).count()
    }
}

/// A typed event. Implement it with [`derive(Event)`](derive@crate::Event).
#[diagnostic::on_unimplemented(message = "`{Self}` is not an event", note = "put `#[derive(probe::Event)]` on it")]
pub trait Event {
    /// The event with all its lifetimes `'static`, since a guard borrows nothing from it.
    #[doc(hidden)]
    type Static: Event<Sums = Self::Sums>;
    #[doc(hidden)]
    type Outcome: Outcome;
    #[doc(hidden)]
    type Sums: AsRef<[Addend]> + Copy + Send + Sync;
    #[doc(hidden)]
    const FIELDS: &'static [FieldInfo];
    /// `None` if the build leaves the event out.
    #[doc(hidden)]
    fn __site() -> Option<&'static Site>;
    #[doc(hidden)]
    fn __sums(&self) -> Self::Sums;
    #[doc(hidden)]
    fn __write(&self, body: &mut Body);
}

/// How an event's interval ended. Implement it with [`derive(Outcome)`](derive@crate::Outcome).
#[diagnostic::on_unimplemented(message = "`{Self}` is not an outcome", note = "put `#[derive(probe::Outcome)]` on it")]
pub trait Outcome {
    #[doc(hidden)]
    type Static;
    #[doc(hidden)]
    const VARIANTS: &'static [Variant];
    /// Passes on the variant's index and its summed fields.
    #[doc(hidden)]
    fn __with_sums(&self, take: impl FnOnce(u32, &[Addend]));
    #[doc(hidden)]
    fn __write(&self, body: &mut Body);
}

/// The outcome of an event that has none.
#[doc(hidden)]
pub enum NoOutcome {}

impl Outcome for NoOutcome {
    type Static = Self;
    const VARIANTS: &'static [Variant] = &[];

    fn __with_sums(&self, _: impl FnOnce(u32, &[Addend])) {}

    fn __write(&self, _: &mut Body) {}
}

/// The event's site, unless it is known to be off.
#[inline(always)]
fn live_site<E: Event>() -> Option<&'static Site> {
    E::__site().filter(|site| !site.is_off())
}

#[doc(hidden)]
#[inline(always)]
pub fn enabled<E: Event>() -> bool {
    live_site::<E>().is_some_and(Site::is_on)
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
    Interval::new(
        live_site::<E>().and_then(|site| Open::new(event, recorder::begin(site, site, &|body| event.__write(body)))),
    )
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
        let begin = || recorder::begin(self.site, E::__site().unwrap_or(self.site), &|body| event.__write(body));
        Interval::new((!self.site.is_off()).then(begin).and_then(|started| Open::new(&event, started)))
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

    #[inline(always)]
    fn end<O: Outcome>(&self, outcome: &O) {
        outcome.__with_sums(|index, exit_sums| {
            let is_struct = matches!(O::VARIANTS, [Variant { name: None, .. }]);
            let outcome_number = if is_struct { outcome::PLAIN } else { outcome::FIRST_VARIANT + index };
            let ending = Ending {
                outcome: outcome_number,
                sums: [self.sums.as_ref(), exit_sums],
                write: Some(&|body| outcome.__write(body)),
            };
            recorder::end(&self.started, &ending);
        });
    }

    #[inline(always)]
    fn end_without_outcome(&self) {
        let plain = Ending { outcome: outcome::PLAIN, sums: [self.sums.as_ref(), &[]], write: None };
        let abandoned = Ending { outcome: outcome::ABANDONED, write: Some(&|_| {}), ..plain };
        recorder::end(&self.started, if E::Outcome::VARIANTS.is_empty() { &plain } else { &abandoned });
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
    pub fn end(self, outcome: impl Outcome<Static = E::Outcome>) {
        self.inner.end(outcome);
    }
}

impl<E: Event> Detached<E> {
    /// Ends the interval with the event's outcome.
    #[inline(always)]
    pub fn end(mut self, outcome: impl Outcome<Static = E::Outcome>) {
        if let Some(open) = self.0.take() {
            open.end(&outcome);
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
