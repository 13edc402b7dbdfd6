//! The macros of probe. Depend on `probe-runtime`, which re-exports them and holds what they call.

#![forbid(unsafe_code)]

mod arguments;
mod counters;
mod derive;
mod event;
mod phase;
mod region;
mod selection;
mod site;
mod skip_list;
mod tokens;

use proc_macro::TokenStream;

/// Makes a function a region, or every function of an `impl`, a `trait` or an inline `mod`.
///
/// | argument | meaning | default |
/// |---|---|---|
/// | `level = 2` | 0 to 255, higher is finer; recorded when at most `PROBE_LEVEL` | 0 |
/// | `category = "task"` | one word, switched by `PROBE_CATEGORIES` whatever the level | `"user"` |
/// | `name = "solve"` | shown instead of the signature; functions only | |
/// | `skip` | leaves the item out of an enclosing `#[region]` | |
/// | `crate = path` | where the library is, if it was renamed or re-exported | `::probe` |
///
/// `level`, `category` and `name` take literals or free constants, but not `Self::` or a generic parameter.
///
/// On an `impl`, `trait` or `mod` the attribute reaches nested ones too, and passes over `const fn`, naked functions
/// and functions without a body. An inner `#[region]` replaces the outer one with all its arguments.
///
/// An `async fn` is timed while it is polled, also under attributes such as `#[async_trait]` or `#[tokio::main]`. They
/// may stand above or below this one.
#[proc_macro_attribute]
pub fn region(arguments: TokenStream, item: TokenStream) -> TokenStream {
    region::attribute(arguments.into(), item.into()).into()
}

/// Makes a struct a typed event, with the methods `emit`, `begin`, `begin_detached` and `enabled`.
///
/// | in `#[event(..)]` | meaning | default |
/// |---|---|---|
/// | `name = "steal"` | what reports show | the struct's name |
/// | `level = 2`, `category = "task"` | as for a region | 0, `"user"` |
/// | `outcome = Stolen` | an `Outcome` that the guard's `end` takes; with a lifetime, `Reply<'_>` | |
/// | `decode = describe` | a `fn(&E) -> String`, or `fn(&E, Option<&Outcome>) -> String`, for traces | the fields |
/// | `crate = path` | where the library is, if it was renamed or re-exported | `::probe` |
/// | `sum`, on a field | totals a number in the statistics | |
///
/// The struct may have lifetimes, but no type or const parameters. Its fields are integers, floats, `bool`, `char`,
/// `&str`, `String`, arrays and `Option`s of these, and types that implement `Field`.
#[proc_macro_derive(Event, attributes(event))]
pub fn derive_event(item: TokenStream) -> TokenStream {
    event::derive(item.into()).into()
}

/// Makes an enum or a struct the outcome of an event's interval.
///
/// An enum gives the event a row for each variant, named in snake case: `TimedOut` is `timed_out`, and `IOError` is
/// `io_error`. `#[event(name = "late")]` on a variant replaces that. The name `abandoned` is kept for a guard that is
/// dropped without an outcome. A struct only adds fields to the interval's end.
///
/// Fields, `#[event(sum)]` and `#[event(crate = path)]` are as for an event. A summed field with the name of one of
/// the event's own adds to the same total.
#[proc_macro_derive(Outcome, attributes(event))]
pub fn derive_outcome(item: TokenStream) -> TokenStream {
    event::outcome::derive(item.into()).into()
}

/// Makes an enum's variants the phases of a thread, with the methods `switch`, `stop` and `enabled`.
///
/// A thread is in one phase of each enum, until the next `switch`, a `stop` or its own end. One reading of the clock
/// ends a phase and begins the next, so the phases add up to their window.
///
/// `#[phase(..)]` on the enum takes `level`, `category` and `crate`, as a region does. On a variant it takes `name`,
/// which replaces `Enum::Variant`. Variants have no fields.
#[proc_macro_derive(Phase, attributes(phase))]
pub fn derive_phase(item: TokenStream) -> TokenStream {
    phase::derive(item.into()).into()
}

/// `probe::counters!`, with the path of the library as its first argument.
#[doc(hidden)]
#[proc_macro]
pub fn __counters(input: TokenStream) -> TokenStream {
    counters::expand(input.into()).into()
}

/// `probe::scope!`, with the path of the library as its first argument.
#[doc(hidden)]
#[proc_macro]
pub fn __scope(input: TokenStream) -> TokenStream {
    region::scope(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// `probe::future!`, with the path of the library as its first argument.
#[doc(hidden)]
#[proc_macro]
pub fn __future(input: TokenStream) -> TokenStream {
    region::future(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a crate depend on `PROBE_BUILD_SKIP` and its file. The argument is the path of the runtime's hidden module.
#[doc(hidden)]
#[proc_macro]
pub fn __skip_list(private: TokenStream) -> TokenStream {
    skip_list::track(&private.into()).into()
}

/// What this build keeps, as `(finest level, &[(category, included), ..], unlisted categories included)`.
///
/// The runtime expands this once, so a bad variable is reported here and not at every probe.
#[doc(hidden)]
#[proc_macro]
pub fn __build_selection(_: TokenStream) -> TokenStream {
    selection::current().expand().into()
}
