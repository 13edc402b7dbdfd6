//! The macros of probe. Depend on `probe-runtime`, which re-exports them and holds what they call.

#![forbid(unsafe_code)]

mod arguments;
mod region;
mod selection;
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
/// An `async fn`, under `#[async_trait]` too, is timed while it is polled.
#[proc_macro_attribute]
pub fn region(arguments: TokenStream, item: TokenStream) -> TokenStream {
    region::attribute(arguments.into(), item.into()).into()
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

/// What this build keeps, as `(finest level, &[(category, included), ..], unlisted categories included)`.
///
/// The runtime expands this once, so a bad variable is reported here and not at every probe.
#[doc(hidden)]
#[proc_macro]
pub fn __build_selection(_: TokenStream) -> TokenStream {
    selection::current().expand().into()
}
