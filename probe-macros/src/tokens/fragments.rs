//! Keeping the meaning of `macro_rules!` fragments.
//!
//! A fragment such as `$e` arrives as a group without delimiters. The compiler honours that group only in a stream
//! that no macro has taken apart: once rebuilt, `$e * 2` reads as `1 + 2 * 2`. Streams nested in it are not affected.
//! So whatever is rebuilt goes through [`protect`] first.

use super::{
    as_group, contents, is_any_word, is_braces, is_lone, is_pair, is_punct, is_word, split_attributes, stream,
};
use proc_macro2::{Delimiter, Group, Punct, Spacing, TokenTree};

/// Words that begin an item, or an expression that can be a statement without a semicolon.
const STATEMENT_WORDS: &[&str] = &[
    "async",
    "const",
    "enum",
    "extern",
    "fn",
    "for",
    "if",
    "impl",
    "loop",
    "macro_rules",
    "match",
    "mod",
    "struct",
    "trait",
    "union",
    "unsafe",
    "while",
];

/// Replaces each fragment by its tokens. For reading only, since the grouping is lost.
pub fn flatten(tokens: &[TokenTree]) -> Vec<TokenTree> {
    let mut flat = Vec::with_capacity(tokens.len());
    for token in tokens {
        match as_group(token, Delimiter::None) {
            Some(fragment) => flat.extend(flatten(&contents(fragment))),
            None => flat.push(token.clone()),
        }
    }
    flat
}

/// Makes `tokens` safe to rebuild, and lays open the items, blocks and visibilities among them.
pub fn protect(tokens: &[TokenTree]) -> Vec<TokenTree> {
    let mut safe = Vec::with_capacity(tokens.len());
    for (at, token) in tokens.iter().enumerate() {
        let Some(fragment) = as_group(token, Delimiter::None) else {
            safe.push(token.clone());
            continue;
        };
        let inside = contents(fragment);
        let flat = flatten(&inside);
        if is_structural(&flat) {
            safe.extend(protect(&inside));
            // A `$stmt` needs no semicolon after it, but a plain `let` does.
            let is_let = split_attributes(&flat).1.first().is_some_and(|first| is_word(first, "let"));
            if is_let && !tokens.get(at + 1).is_some_and(|next| is_punct(next, ';')) {
                safe.push(Punct::new(';', Spacing::Alone).into());
            }
        } else if is_whole_statement(safe.last(), tokens.get(at + 1)) {
            safe.extend([token.clone(), Punct::new(';', Spacing::Alone).into()]);
        } else if stands_alone(tokens, at) || is_atom(&flat, &tokens[at + 1..]) {
            safe.push(token.clone());
        } else {
            // The parentheses have the macro's span, which keeps `unused_parens` quiet.
            safe.push(Group::new(Delimiter::Parenthesis, fragment.stream()).into());
        }
    }
    safe
}

/// Whether a fragment is an item, a statement, a block or a visibility, none of which may be parenthesised.
fn is_structural(fragment: &[TokenTree]) -> bool {
    let tokens = split_attributes(fragment).1;
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return true };
    let begins_statement = || is_braces(first) || is_punct(first, '\'') || is_any_word(first, STATEMENT_WORDS);
    is_any_word(first, &["pub", "let"])
        || is_punct(last, ';')
        || is_braces(last) && (begins_statement() || is_macro_call(tokens))
}

/// Whether a fragment between these two is a `$stmt` that another follows with no semicolon between them.
fn is_whole_statement(previous: Option<&TokenTree>, next: Option<&TokenTree>) -> bool {
    let begins_statement = |next: &TokenTree| match next {
        TokenTree::Ident(word) => word != "as",
        _ => as_group(next, Delimiter::None).is_some(),
    };
    previous.is_none_or(|previous| is_punct(previous, ';') || is_braces(previous)) && next.is_some_and(begins_statement)
}

/// Whether no neighbouring operator can take a part of the fragment for itself.
fn is_atom(fragment: &[TokenTree], following: &[TokenTree]) -> bool {
    match fragment {
        [_] => true,
        [quote, _] if is_punct(quote, '\'') => true,
        // `-1` may bound a range pattern, where parentheses are an error; only a method call binds tighter.
        [minus, TokenTree::Literal(_)] if is_punct(minus, '-') => {
            !matches!(following, [dot, TokenTree::Ident(_), ..] if is_punct(dot, '.'))
        }
        _ => is_path(fragment) || is_macro_call(fragment),
    }
}

fn is_path(tokens: &[TokenTree]) -> bool {
    syn::parse2::<syn::TypePath>(stream(tokens)).is_ok()
}

fn is_macro_call(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [path @ .., bang, TokenTree::Group(_)] if is_punct(bang, '!') && is_path(path))
}

/// Whether the fragment at `at` is a whole type, value or generic argument, with no operator beside it.
fn stands_alone(tokens: &[TokenTree], at: usize) -> bool {
    let follows = |symbol| at > 0 && is_punct(&tokens[at - 1], symbol);
    let next = tokens.get(at + 1);
    let precedes = |symbol| next.is_some_and(|next| is_punct(next, symbol));
    let follows_arrow = at > 1 && is_pair(tokens, at - 2, '-', '>');

    let begins = at == 0 || follows(';') || follows(',') || follows(':') || is_lone(tokens, at - 1, '=');
    let ends = next.is_none() || precedes(';') || precedes(',') || is_lone(tokens, at + 1, '=');
    let is_generic_argument = (follows('<') || follows(',') || follows_arrow) && (precedes('>') || precedes(','));
    let is_result = follows_arrow && (ends || next.is_some_and(ends_signature));
    begins && ends || is_generic_argument || is_result
}

fn ends_signature(token: &TokenTree) -> bool {
    is_word(token, "where") || matches!(&flatten(std::slice::from_ref(token))[..], [body] if is_braces(body))
}
