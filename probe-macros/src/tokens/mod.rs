//! Finding one's way in tokens without parsing them.

pub mod fragments;

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};

/// A variable that the user's code cannot name. It could still collide with a constant, so it must be unlikely.
pub fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub fn is_punct(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

pub fn is_any_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(ident) if words.contains(&ident.to_string().as_str()))
}

pub fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

pub fn is_braces(token: &TokenTree) -> bool {
    as_group(token, Delimiter::Brace).is_some()
}

pub fn contents(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// The same delimiters around other contents. Their span decides which edition's rules and which lints apply.
pub fn refill(group: &Group, contents: TokenStream) -> TokenTree {
    let mut refilled = Group::new(group.delimiter(), contents);
    refilled.set_span(group.span());
    refilled.into()
}

/// Whether the token at `at` is `first`, joined to a following `second`, as in `::` or `->`.
pub fn is_pair(tokens: &[TokenTree], at: usize, first: char, second: char) -> bool {
    matches!(tokens.get(at), Some(TokenTree::Punct(p)) if p.as_char() == first && p.spacing() == Spacing::Joint)
        && tokens.get(at + 1).is_some_and(|next| is_punct(next, second))
}

/// Whether the token at `at` is `:` or `=` by itself, and not a part of `::`, `==`, `..=` or the like.
pub fn is_lone(tokens: &[TokenTree], at: usize, symbol: char) -> bool {
    let (joins_before, joins_after) = if symbol == '=' { ("=!<>.", "=>") } else { (":", ":") };
    tokens.get(at).is_some_and(|token| is_punct(token, symbol))
        && !joins_after.chars().any(|next| is_pair(tokens, at, symbol, next))
        && !(at > 0 && joins_before.chars().any(|previous| is_pair(tokens, at - 1, previous, symbol)))
}

/// Whether the token at `at` is a `>` that is not the tip of `->`.
pub fn closes_angle(tokens: &[TokenTree], at: usize) -> bool {
    is_punct(&tokens[at], '>') && !(at > 0 && is_pair(tokens, at - 1, '-', '>'))
}

/// In types and patterns, the first position outside all `<..>` that `wanted` accepts.
pub fn find_outside_angles(tokens: &[TokenTree], wanted: impl Fn(usize) -> bool) -> Option<usize> {
    let mut depth = 0usize;
    for (at, token) in tokens.iter().enumerate() {
        if depth == 0 && wanted(at) {
            return Some(at);
        } else if is_punct(token, '<') {
            depth += 1;
        } else if closes_angle(tokens, at) {
            depth = depth.saturating_sub(1);
        }
    }
    None
}

/// The members of a list of types or parameters, without its commas.
pub fn split_list(mut tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let mut members = Vec::new();
    while !tokens.is_empty() {
        let end = find_outside_angles(tokens, |at| is_punct(&tokens[at], ',')).unwrap_or(tokens.len());
        members.push(&tokens[..end]);
        tokens = tokens.get(end + 1..).unwrap_or_default();
    }
    members
}

/// Splits off the leading `#[..]`, each of which is two tokens.
pub fn split_attributes(tokens: &[TokenTree]) -> (&[TokenTree], &[TokenTree]) {
    let is_attribute = |pair: &&[TokenTree]| is_punct(&pair[0], '#') && !is_punct(&pair[1], '!');
    tokens.split_at(2 * tokens.chunks_exact(2).take_while(is_attribute).count())
}

/// Splits off the leading `#![..]`, each of which is three tokens.
pub fn split_inner_attributes(tokens: &[TokenTree]) -> (&[TokenTree], &[TokenTree]) {
    let is_attribute = |triple: &&[TokenTree]| is_punct(&triple[0], '#') && is_punct(&triple[1], '!');
    tokens.split_at(3 * tokens.chunks_exact(3).take_while(is_attribute).count())
}

/// What is between the brackets of an attribute, seen through `$meta` and `$path` fragments.
pub fn attribute_contents(attribute: &[TokenTree]) -> Vec<TokenTree> {
    let brackets = attribute.last().and_then(|last| as_group(last, Delimiter::Bracket));
    brackets.map(|brackets| fragments::flatten(&contents(brackets))).unwrap_or_default()
}

/// The first use of one of `words`, at any depth.
pub fn find_word(tokens: &[TokenTree], words: &[&str]) -> Option<TokenTree> {
    tokens.iter().find_map(|token| match token {
        TokenTree::Group(group) => find_word(&contents(group), words),
        _ => is_any_word(token, words).then(|| token.clone()),
    })
}
