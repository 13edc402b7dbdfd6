//! How an interval ends with an outcome.

use probe_format::layout::outcome::{FIRST_VARIANT, PLAIN};

use crate::catalog::{Reader, Variant};
use crate::recorder::{self, Addend, Body, Ending, Started};

/// How an event's interval ended. Only [`derive(Outcome)`](derive@crate::Outcome) may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an outcome",
    label = "not an outcome",
    note = "put `#[derive(probe::Outcome)]` on it, or on an enum or a struct of your own that takes its place"
)]
pub trait Outcome {
    /// The outcome with all its lifetimes `'b`.
    #[doc(hidden)]
    type Borrowing<'b>;
    #[doc(hidden)]
    const VARIANTS: &'static [Variant];
    /// Passes on the variant's index and its summed fields.
    #[doc(hidden)]
    fn __with_sums(&self, take: impl FnOnce(u32, &[Addend]));
    #[doc(hidden)]
    fn __write(&self, body: &mut Body);
    #[doc(hidden)]
    fn __read(variant: u32, fields: Reader<'_>) -> Option<Self::Borrowing<'_>>;

    #[doc(hidden)]
    #[inline(never)]
    fn __end(&self, begun: Begun) {
        self.__with_sums(|index, exit_sums| {
            // Decided while compiling, or a debug build would keep the names of an event that is built out.
            let is_struct = const { matches!(Self::VARIANTS, [Variant { name: None, .. }]) };
            let ending = Ending {
                outcome: if is_struct { PLAIN } else { FIRST_VARIANT + index },
                sums: [begun.sums, exit_sums],
                write: Some(&|body| self.__write(body)),
            };
            recorder::end(begun.started, &ending);
        });
    }
}

/// Says that an event's intervals end with the outcome `O`. Only `#[event(outcome = O)]` may implement it.
// Not an associated type of `Event`, which could not be private where the event is public.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no outcome to end with",
    label = "not expected",
    note = "drop the guard to end the interval, or give the event `#[event(outcome = ..)]`"
)]
pub trait EndsWith<O> {
    #[doc(hidden)]
    fn __end(outcome: &O, begun: Begun);
}

/// What an interval's end needs of its beginning.
#[doc(hidden)]
pub struct Begun<'a> {
    pub(super) started: &'a Started,
    pub(super) sums: &'a [Addend],
}

/// The outcome of an event that has none.
#[doc(hidden)]
pub enum NoOutcome {}

#[diagnostic::do_not_recommend]
impl Outcome for NoOutcome {
    type Borrowing<'b> = Self;
    const VARIANTS: &'static [Variant] = &[];

    fn __with_sums(&self, _: impl FnOnce(u32, &[Addend])) {}

    fn __write(&self, _: &mut Body) {}

    fn __read(_: u32, _: Reader<'_>) -> Option<Self> {
        None
    }
}
