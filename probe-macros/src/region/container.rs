//! `#[region]` on an `impl`, a `trait` or a `mod`.
//!
//! Each member gets a copy of the attribute, after its own attributes. By the time the copy expands, the compiler has
//! dealt with `cfg`, `cfg_attr` and other macros; and any `#[region]` of the user's, under whatever name, has expanded
//! first and removed it.

use super::item::{Item, Kind};
use super::members::member_length;
use super::options::{Options, is_inherited_copy};
use super::validate;
use crate::tokens::{contents, fragments, split_inner_attributes};
use proc_macro2::TokenStream;

pub fn expand(item: &Item, options: Options) -> Option<TokenStream> {
    let body = item.body()?;
    let options = if item.kind() == Kind::Module { options.for_child_module() } else { options };
    let copy: Vec<_> = options.inherited_copy().into_iter().collect();

    let tokens = fragments::protect(&contents(body));
    let (inner_attributes, mut rest) = split_inner_attributes(&tokens);
    let mut marked = inner_attributes.to_vec();
    while !rest.is_empty() {
        let (tokens, after) = rest.split_at(member_length(rest));
        let member = Item::from_protected(tokens.to_vec());
        // `probe cargo` puts such a copy on every function, and the user's arguments replace that.
        marked.extend(member.attributes().filter(|attribute| !is_inherited_copy(attribute)).flatten().cloned());
        if validate::obstacle(&member).is_none() {
            marked.extend_from_slice(&copy);
        }
        marked.extend_from_slice(member.after_attributes());
        rest = after;
    }
    Some(item.with_body(body, marked.into_iter().collect()))
}
