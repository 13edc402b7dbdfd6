//! The user's types and paths, rewritten for use outside the item that they were written in.

use crate::derive;
use crate::tokens::{self, fragments, is_punct, is_word};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{DeriveInput, Lifetime, Token};

fn rewrite(input: TokenStream, change: &mut impl FnMut(Option<&TokenTree>, &mut TokenTree)) -> TokenStream {
    let mut tokens = fragments::protect(&Vec::from_iter(input));
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at_mut(at);
        if let TokenTree::Group(group) = &rest[0] {
            rest[0] = tokens::refill(group, rewrite(group.stream(), change));
        }
        change(before.last(), &mut rest[0]);
    }
    tokens.into_iter().collect()
}

fn is_named_lifetime(previous: Option<&TokenTree>, token: &TokenTree) -> bool {
    previous.is_some_and(|previous| is_punct(previous, '\'')) && !is_word(token, "static")
}

/// With the item's name for `Self`, and `'_` for each lifetime but `'static`.
pub fn freed(written: impl ToTokens, item: &Ident) -> TokenStream {
    rewrite(written.into_token_stream(), &mut |previous, token| {
        if is_named_lifetime(previous, token) {
            *token = Ident::new("_", token.span()).into();
        } else if is_word(token, "Self") {
            let span = token.span();
            *token = item.clone().into();
            token.set_span(span);
        }
    })
}

/// Whether a type has a lifetime other than `'static`.
pub fn borrows(written: TokenStream) -> bool {
    let tokens = Vec::from_iter(written);
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Group(group) => borrows(group.stream()),
        _ => is_named_lifetime(tokens[..at].last(), token),
    })
}

/// The same meaning, with errors about it shown at `place`.
pub fn shown_at(written: TokenStream, place: Span) -> TokenStream {
    rewrite(written, &mut |_, token| token.set_span(token.span().located_at(place)))
}

/// `<Type as Trait>::name`, covering just the type, so that an error about the path repeats one about the type.
pub fn member(of_type: &TokenStream, of_trait: TokenStream, name: &str) -> TokenStream {
    let tokens = Vec::from_iter(of_type.clone());
    let [first, last] = [tokens.first(), tokens.last()].map(|end| end.map_or_else(Span::call_site, TokenTree::span));
    let (open, name) = (Token![<](first), Ident::new(name, last));
    quote!(#open #of_type as #of_trait>::#name)
}

/// The item's type, with `lifetime` for each of its own.
pub fn living_for(item: &DeriveInput, lifetime: &str) -> TokenStream {
    let (name, lifetime) = (derive::quiet(&item.ident), Lifetime::new(lifetime, Span::call_site()));
    let lifetimes = item.generics.lifetimes().map(|_| &lifetime);
    quote!(#name<#(#lifetimes),*>)
}
