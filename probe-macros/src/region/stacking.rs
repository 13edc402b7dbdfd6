//! Letting a function's other attributes go first: ours moves to the end of the list, and expands when they have.
//!
//! Marking an async function renames parameters and moves them, with the body, into a block. An attribute that came
//! later would log the renamed parameters, or find them moved. A plain function only gains a statement, so it
//! seldom needs this.

use super::asynchronous::keeps_name;
use super::item::Item;
use super::options::Options;
use super::signature::Signature;
use crate::tokens::{attribute_contents, is_any_word};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

/// These hand a function's attributes to callers that they generate: one for each test case, or the cache's lookup.
/// Ours would then time those, and not the function. They read no more of the function than its parameters.
const HAND_ON_TO_CALLERS: &[&str] = &["cached", "once", "rstest", "test_case", "test_matrix"];

/// This gives a plain function an async twin, in which a guard would be held across `.await`.
const MAKE_ASYNC_TWINS: &[&str] = &["async_generic"];

/// A plain function with our attribute at the end. `None` if it should expand now.
pub fn defer_plain(item: &Item, options: &Options) -> Option<TokenStream> {
    (!options.inherited && has_any(item, MAKE_ASYNC_TWINS)).then(|| with_ours_last(item, options))
}

/// The same for an async function.
pub fn defer_async(item: &Item, signature: &Signature, options: &Options) -> Option<TokenStream> {
    let is_last = options.inherited || item.attributes().next().is_none();
    let stays_first = || has_any(item, HAND_ON_TO_CALLERS) && signature.parameters.iter().all(keeps_name);
    (!is_last && !stays_first()).then(|| with_ours_last(item, options))
}

fn with_ours_last(item: &Item, options: &Options) -> TokenStream {
    let (others, ours, rest) = (item.attributes().flatten(), options.inherited_copy(), item.after_attributes());
    quote!(#(#others)* #ours #(#rest)*)
}

fn has_any(item: &Item, names: &[&str]) -> bool {
    item.attributes().any(|attribute| {
        let name = attribute_contents(attribute).into_iter().rfind(|token| matches!(token, TokenTree::Ident(_)));
        name.is_some_and(|name| is_any_word(&name, names))
    })
}
