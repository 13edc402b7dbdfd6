//! `#[region]`, `scope!` and `future!`.
//!
//! `options` and `item` read the input, `validate` refuses what cannot work, and `function`, `container` and `inline`
//! expand it around a `site`. Only attributes and signatures are looked into: a body passes through as tokens, so that
//! half-typed code and syntax newer than this crate both survive. `stacking` and `wrapped` deal with the attributes of
//! other crates: the first lets them expand before ours, and the second finds the function in what they made of it.

mod asynchronous;
mod container;
mod function;
mod inline;
mod item;
mod label;
mod members;
mod options;
mod signature;
mod site;
mod spacing;
mod stacking;
mod validate;
mod wrapped;

pub use inline::{future, scope};

use item::{Item, Kind};
use options::Options;
use proc_macro2::TokenStream;
use quote::ToTokens;

pub fn attribute(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let mut item = Item::new(input);
    item.remove_attributes(options::is_inherited_copy);
    match expand(arguments, &item) {
        Ok(Some(expanded)) => expanded,
        Ok(None) => item.into_token_stream(),
        // Without the item, each of its uses would be one more error.
        Err(error) => [error.into_compile_error(), item.into_token_stream()].into_iter().collect(),
    }
}

/// `None` leaves the item as it is.
fn expand(arguments: TokenStream, item: &Item) -> syn::Result<Option<TokenStream>> {
    let options = Options::of_attribute(arguments)?;
    if !validate::should_mark(item, &options)? {
        return Ok(None);
    }
    Ok(match item.kind() {
        Kind::Function => function::expand(item, &options),
        _ => container::expand(item, options),
    })
}
