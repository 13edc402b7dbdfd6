//! Where the items in a container or a body end, found without parsing them.

use crate::tokens::{fragments, is_any_word, is_braces, is_punct, is_word, split_attributes, stream};
use proc_macro2::{TokenStream, TokenTree};

/// A member ends with `;` or with braces. Ending early inside a constant's value is harmless, since what follows
/// there never looks like a function or a container.
pub fn member_length(tokens: &[TokenTree]) -> usize {
    member_end(tokens).map_or(tokens.len(), |last| last + 1)
}

fn member_end(tokens: &[TokenTree]) -> Option<usize> {
    let continues = |next: &TokenTree| is_word(next, "where") || ">,;+".chars().any(|symbol| is_punct(next, symbol));
    (0..tokens.len())
        .find(|&at| is_punct(&tokens[at], ';') || is_braces(&tokens[at]) && !tokens.get(at + 1).is_some_and(continues))
}

/// The items that a body begins with, and the rest. A statement of ours before them would raise clippy's
/// `items_after_statements`. Without any, the rest is the untouched stream.
pub fn split_leading_items(body: TokenStream) -> (TokenStream, TokenStream) {
    let tokens = fragments::protect(&Vec::from_iter(body.clone()));
    let mut length = 0;
    while let Some(last) = item_end(&tokens[length..]) {
        length += last + 1;
    }
    if length == 0 { (TokenStream::new(), body) } else { (stream(&tokens[..length]), stream(&tokens[length..])) }
}

/// The place of the last token of the item that `tokens` begin with. `None` if they may begin with code that runs.
fn item_end(tokens: &[TokenTree]) -> Option<usize> {
    let semicolon = || tokens.iter().position(|token| is_punct(token, ';'));
    let is_name = |token: &TokenTree| matches!(token, TokenTree::Ident(_));
    let mut words = split_attributes(tokens).1;
    loop {
        let [TokenTree::Ident(first), second, ..] = words else { return None };
        match first.to_string().as_str() {
            "pub" if matches!(second, TokenTree::Group(_)) => words = &words[2..],
            "pub" | "async" | "unsafe" => words = &words[1..],
            "const" if is_any_word(second, &["fn", "unsafe", "extern"]) => return member_end(tokens),
            "const" | "static" if is_name(second) => return semicolon(),
            "type" | "use" => return semicolon(),
            "enum" | "extern" | "fn" | "impl" | "mod" | "struct" | "trait" => return member_end(tokens),
            "union" if is_name(second) && words.get(2).is_some_and(is_braces) => return member_end(tokens),
            "macro_rules" | "thread_local" if is_punct(second, '!') => return member_end(tokens),
            _ => return None,
        }
    }
}
