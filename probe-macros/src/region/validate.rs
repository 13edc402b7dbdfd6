//! Whether an item can be a region, and what to tell the user if not.

use super::item::{Item, Kind};
use super::options::Options;
use crate::tokens::{attribute_contents, is_punct, is_word};
use proc_macro2::{Span, TokenTree};
use syn::{Error, Result};

/// `false` for what is skipped, and for what a copy of the attribute passes over.
pub fn should_mark(item: &Item, options: &Options) -> Result<bool> {
    if let Some(second) = item.attributes().find_map(region_attribute).filter(|_| !options.inherited) {
        return Err(Error::new(second, "this item already has a `#[region]`; merge the two into one"));
    }
    if options.skip && item.kind() != Kind::Other {
        return Ok(false);
    }
    match (obstacle(item), options.name_key) {
        (obstacle, name) if options.inherited => {
            Ok(obstacle.is_none() && (name.is_none() || item.kind() == Kind::Function))
        }
        (Some((span, message)), _) => Err(Error::new(span, message)),
        (None, Some(key)) if item.kind() != Kind::Function => Err(Error::new(
            key,
            "every function in here would get this name; put `#[region(name = ..)]` on one of them",
        )),
        (None, _) => Ok(true),
    }
}

/// Why the item cannot be marked, and where that shows.
pub fn obstacle(item: &Item) -> Option<(Span, &'static str)> {
    let span = |token: Option<&TokenTree>| token.map_or_else(Span::call_site, TokenTree::span);
    let (start, end) = (item.after_visibility().first(), item.after_visibility().last());
    match (item.kind(), item.body()) {
        (Kind::Other, _) | (Kind::ImplOrTrait, None) => Some((
            span(start),
            "`#[region]` goes on a function, an `impl`, a `trait` or an inline `mod`; move it to one",
        )),
        (Kind::Module, None) => Some((
            span(start),
            "`#[region]` cannot see into a module's file; put it on the functions and `impl`s in that file",
        )),
        (Kind::Function, None) => {
            Some((span(end), "this function has no body to time; put `#[region]` on its implementations"))
        }
        (Kind::Function, Some(_)) => match item.qualifier("const") {
            Some(word) => Some((word.span(), "a `const fn` cannot read the clock; remove `const`, or `#[region]`")),
            None => Some((item.naked()?.span(), "a naked function holds only assembly; put `#[region]` on its caller")),
        },
        (Kind::Module | Kind::ImplOrTrait, Some(_)) => None,
    }
}

/// The place of `region` in `#[region]` or `#[probe::region]`.
fn region_attribute(attribute: &[TokenTree]) -> Option<Span> {
    let contents = attribute_contents(attribute);
    let mut path = contents.iter().filter(|token| !is_punct(token, ':') && !is_word(token, "probe"));
    let name = path.next().filter(|name| is_word(name, "region"))?;
    path.all(|rest| matches!(rest, TokenTree::Group(_))).then(|| name.span())
}
