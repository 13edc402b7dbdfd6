//! An `async fn` that another attribute has turned into a plain function around an async block.
//!
//! ```text
//! #[async_trait]    fn load<'life0, 'async_trait>(&'life0 self, __arg1: Pair) -> Pin<Box<dyn Future<Output = R> + ..>> {
//!                       Box::pin(async move { let __self = self; let (a, b) = { let __arg1 = __arg1; __arg1 }; .. })
//!                   }
//! #[tokio::main]    fn main() { let body = async { .. }; runtime.block_on(body) }
//! ```
//!
//! The region is that block, and its name is the signature that the user wrote. Whatever the attribute, the
//! block is the one that holds the user's braces, although the user did not write its `async`.

use super::signature::Signature;
use crate::tokens::{
    as_group, closes_angle, contents, find_outside_angles, fragments, is_any_word, is_braces, is_lone, is_punct,
    is_word, refill, stream,
};
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote;
use std::ops::Range;

/// What the crates of these names call the lifetime of their boxed future.
const BOX_LIFETIMES: &[&str] = &["async_trait", "async_recursion"];

pub struct Wrapped {
    /// From the async block outwards: a list of tokens, and the part of it that is the block or holds it.
    layers: Vec<(Vec<TokenTree>, Range<usize>)>,
    /// That attribute renames parameters too.
    is_async_trait: bool,
}

impl Wrapped {
    pub fn find(signature: &Signature, body: &TokenStream) -> Option<Self> {
        // Few bodies have the word, and the compiler prints tokens faster than a macro can walk them.
        body.to_string().contains("async").then_some(())?;
        let is_async_trait = signature.generics.iter().any(|token| is_word(token, "async_trait"));
        // `#[async_trait]` is known by its lifetime, so also in generated code, where no token is the user's.
        let is_last_block = is_async_trait && ends_in_boxed_block(body);
        let is_wanted = |keyword: &TokenTree, block: &TokenTree| {
            is_last_block || keyword.span().source_text().is_some_and(|text| text != "async") && is_users(block)
        };
        Some(Wrapped { layers: find_block(body.clone(), &is_wanted)?, is_async_trait })
    }

    /// The body, with the block replaced by another that captures as it does and holds the statements from `run`.
    pub fn with_block(&self, run: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
        let (tokens, place) = &self.layers[0];
        let (capture, statements) = (&tokens[place.start + 1..place.end - 1], run(stream(&tokens[place.clone()])));
        let innermost = splice(tokens, place, quote!(async #(#capture)* { #statements }));
        self.layers[1..].iter().fold(innermost, |inside, (tokens, place)| match &tokens[place.start] {
            TokenTree::Group(group) => splice(tokens, place, refill(group, inside).into()),
            _ => unreachable!("only groups are searched"),
        })
    }

    /// Turns the signature back into what the user wrote. It is then good for its text only.
    pub fn restore(&self, signature: &mut Signature) {
        let (tokens, place) = &self.layers[0];
        for parameter in &mut signature.parameters {
            let was_renamed = self.is_async_trait && !parameter.is_borrowed_receiver();
            let written = was_renamed.then(|| pattern_of(&parameter.pattern, &tokens[place.clone()])).flatten();
            parameter.pattern = written.unwrap_or_else(|| without_added_lifetimes(&parameter.pattern));
            parameter.annotation = without_added_lifetimes(&parameter.annotation);
        }
        if let Some(output) = output_of(&signature.result) {
            let is_unit = matches!(output, [only] if only.to_string() == "()");
            signature.result = if is_unit { Vec::new() } else { output.to_vec() };
        }
    }
}

fn ends_in_boxed_block(body: &TokenStream) -> bool {
    matches!(&Vec::from_iter(body.clone())[..], [.., function, TokenTree::Group(arguments)]
        if is_word(function, "pin") && contents(arguments).first().is_some_and(|first| is_word(first, "async")))
}

/// The last wanted block, and of nested ones the outermost.
fn find_block(
    tokens: TokenStream,
    is_wanted: &impl Fn(&TokenTree, &TokenTree) -> bool,
) -> Option<Vec<(Vec<TokenTree>, Range<usize>)>> {
    let tokens = fragments::protect(&Vec::from_iter(tokens));
    let (mut layers, place) = (0..tokens.len()).rev().find_map(|at| {
        let TokenTree::Group(group) = &tokens[at] else { return None };
        let keyword = tokens[..at].iter().rposition(|token| !is_word(token, "move"));
        match keyword.filter(|&keyword| is_word(&tokens[keyword], "async") && is_braces(&tokens[at])) {
            Some(keyword) if is_wanted(&tokens[keyword], &tokens[at]) => Some((Vec::new(), keyword..at + 1)),
            _ => Some((find_block(group.stream(), is_wanted)?, at..at + 1)),
        }
    })?;
    layers.push((tokens, place));
    Some(layers)
}

/// Whether this is a block of the source text, or holds one.
fn is_users(token: &TokenTree) -> bool {
    let TokenTree::Group(group) = token else { return false };
    is_braces(token) && group.span().source_text().is_some_and(|text| text.starts_with('{'))
        || contents(group).iter().any(is_users)
}

fn splice(tokens: &[TokenTree], place: &Range<usize>, replacement: TokenStream) -> TokenStream {
    [stream(&tokens[..place.start]), replacement, stream(&tokens[place.end..])].into_iter().collect()
}

/// The pattern of the first `let` in `code` that takes over the parameter which is now declared as `declared`.
fn pattern_of(declared: &[TokenTree], code: &[TokenTree]) -> Option<Vec<TokenTree>> {
    let TokenTree::Ident(name) = declared.last()? else { return None };
    let text = name.to_string();
    let pattern = code.split(|token| is_punct(token, ';')).find_map(|statement| {
        let (source, binding) = statement.split_last()?;
        let source = as_group(source, Delimiter::Brace).map_or(Some(source.clone()), |block| contents(block).pop())?;
        let start = binding.iter().rposition(|token| is_word(token, "let"))?;
        let (equals, pattern) = binding[start + 1..].split_last()?;
        (is_word(&source, &text) && is_punct(equals, '=')).then_some(pattern)
    });
    let rename = |token: &TokenTree| match token {
        _ if is_word(token, "__self") => name.clone().into(),
        _ if is_word(token, &text) && text.starts_with("__arg") => Ident::new("_", name.span()).into(),
        _ => token.clone(),
    };
    // A further attribute may have put a block of its own around those statements.
    let deeper = |token| pattern_of(declared, &contents(as_group(token, Delimiter::Brace)?));
    pattern.map(|pattern| pattern.iter().map(rename).collect()).or_else(|| code.iter().find_map(deeper))
}

/// The `R` of `.. Future<Output = R> ..`.
fn output_of(result: &[TokenTree]) -> Option<&[TokenTree]> {
    let start = (0..result.len()).find(|&at| is_word(&result[at], "Output") && is_lone(result, at + 1, '='))?;
    let rest = &result[start + 2..];
    Some(&rest[..find_outside_angles(rest, |at| closes_angle(rest, at))?])
}

fn without_added_lifetimes(tokens: &[TokenTree]) -> Vec<TokenTree> {
    let tokens = fragments::flatten(tokens);
    let mut written: Vec<TokenTree> = Vec::new();
    let mut rest = &tokens[..];
    loop {
        let length = match rest {
            [] => return written,
            [quote, name, plus, ..]
                if is_punct(quote, '\'') && is_any_word(name, BOX_LIFETIMES) && is_punct(plus, '+') =>
            {
                3
            }
            [quote, name, ..] if is_punct(quote, '\'') && is_numbered_lifetime(name) => {
                if !written.last().is_some_and(|last| is_punct(last, '&')) {
                    written.extend([quote.clone(), Ident::new("_", name.span()).into()]);
                }
                2
            }
            [TokenTree::Group(group), ..] => {
                let inside = without_added_lifetimes(&contents(group));
                if group.delimiter() == Delimiter::Parenthesis && is_pointee(&written) && is_single_impl(&inside) {
                    written.extend(inside);
                } else {
                    written.push(refill(group, stream(&inside)));
                }
                1
            }
            [token, ..] => {
                written.push(token.clone());
                1
            }
        };
        rest = &rest[length..];
    }
}

fn is_numbered_lifetime(name: &TokenTree) -> bool {
    name.to_string().strip_prefix("life").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_pointee(before: &[TokenTree]) -> bool {
    match before {
        [.., quote, _] if is_punct(quote, '\'') => true,
        [.., last] => is_punct(last, '&') || is_any_word(last, &["mut", "const"]),
        [] => false,
    }
}

/// Whether this is `impl Trait` with one bound, which needed parentheses only for the added lifetime.
fn is_single_impl(tokens: &[TokenTree]) -> bool {
    tokens.first().is_some_and(|first| is_word(first, "impl"))
        && find_outside_angles(tokens, |at| is_punct(&tokens[at], '+') || is_punct(&tokens[at], ',')).is_none()
}
