//! Letting the other attributes of an async function go first.
//!
//! Marking it renames parameters and moves them, with the body, into a block. An attribute that came later would log
//! the renamed parameters, or find them moved. So ours goes to the end of the list, and expands when the others have.
//! A plain function needs none of this, since it only gains a statement.

use super::item::Item;
use super::options::Options;
use super::signature::Signature;
use crate::tokens::{attribute_contents, is_any_word};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

/// These hand a function's attributes to callers that they generate: one for each test case, or the cache's lookup.
/// Ours would then time those, and not the function. They read no more of the function than its parameters.
const HAND_ON_TO_CALLERS: &[&str] = &["cached", "once", "rstest", "test_case", "test_matrix"];

/// The item with our attribute at the end. `None` if it should expand now.
pub fn defer(item: &Item, signature: &Signature, options: &Options) -> Option<TokenStream> {
    let keeps_parameters =
        signature.parameters.iter().all(|parameter| parameter.receiver().or(parameter.plain_name()).is_some());
    let is_last = options.inherited || item.attributes().next().is_none();
    if is_last || keeps_parameters && item.attributes().any(hands_on_to_callers) {
        return None;
    }
    let (others, ours, rest) = (item.attributes().flatten(), options.inherited_copy(), item.after_attributes());
    Some(quote!(#(#others)* #ours #(#rest)*))
}

fn hands_on_to_callers(attribute: &[TokenTree]) -> bool {
    let name = attribute_contents(attribute).into_iter().rfind(|token| matches!(token, TokenTree::Ident(_)));
    name.is_some_and(|name| is_any_word(&name, HAND_ON_TO_CALLERS))
}
