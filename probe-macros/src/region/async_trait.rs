//! Methods that `#[async_trait]` has already turned into plain functions.
//!
//! ```text
//! fn load<'life0, 'async_trait>(&'life0 self, __arg1: Pair) -> Pin<Box<dyn Future<Output = R> + ..>> {
//!     Box::pin(async move { let __self = self; let (a, b) = { let __arg1 = __arg1; __arg1 }; .. })
//! }
//! ```
//!
//! The region is the boxed future, and its name is the signature that the user wrote.

use super::signature::Signature;
use crate::tokens::{
    as_group, closes_angle, contents, find_outside_angles, fragments, is_any_word, is_lone, is_punct, is_word, refill,
    stream,
};
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

pub struct Boxed {
    /// The body up to and including `Box::pin`.
    lead: Vec<TokenTree>,
    argument: Group,
    /// The statements of the `async move` block.
    statements: Vec<TokenTree>,
}

impl Boxed {
    pub fn recognize(signature: &Signature, body: &TokenStream) -> Option<Self> {
        signature.generics.iter().find(|token| is_word(token, "async_trait"))?;
        let mut lead = fragments::protect(&body.clone().into_iter().collect::<Vec<_>>());
        let argument = as_group(&lead.pop()?, Delimiter::Parenthesis)?.clone();
        lead.last().filter(|function| is_word(function, "pin"))?;
        let future = contents(&argument);
        future.first().filter(|first| is_word(first, "async"))?;
        let statements = contents(as_group(future.last()?, Delimiter::Brace)?);
        Some(Boxed { lead, argument, statements })
    }

    pub fn with_future(&self, wrap: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
        self.lead.iter().cloned().chain([refill(&self.argument, wrap(self.argument.stream()))]).collect()
    }

    /// Turns the signature back into what the user wrote. It is then good for its text only.
    pub fn restore(&self, signature: &mut Signature) {
        for parameter in &mut signature.parameters {
            let written = if parameter.is_borrowed_receiver() { None } else { self.pattern_of(&parameter.pattern) };
            parameter.pattern = written.unwrap_or_else(|| without_added_lifetimes(&parameter.pattern));
            parameter.annotation = without_added_lifetimes(&parameter.annotation);
        }
        if let Some(output) = output_of(&signature.result) {
            let is_unit = matches!(output, [only] if only.to_string() == "()");
            signature.result = if is_unit { Vec::new() } else { output.to_vec() };
        }
    }

    /// The pattern of the `let` that takes over the parameter which is now declared as `declared`.
    fn pattern_of(&self, declared: &[TokenTree]) -> Option<Vec<TokenTree>> {
        let TokenTree::Ident(name) = declared.last()? else { return None };
        let text = name.to_string();
        let pattern = self.statements.split(|token| is_punct(token, ';')).find_map(|statement| {
            let (source, binding) = statement.split_last()?;
            let source =
                as_group(source, Delimiter::Brace).map_or(Some(source.clone()), |block| contents(block).pop())?;
            let start = binding.iter().rposition(|token| is_word(token, "let"))?;
            let (equals, pattern) = binding[start + 1..].split_last()?;
            (is_word(&source, &text) && is_punct(equals, '=')).then_some(pattern)
        })?;
        let rename = |token: &TokenTree| match token {
            _ if is_word(token, "__self") => name.clone().into(),
            _ if is_word(token, &text) && text.starts_with("__arg") => Ident::new("_", name.span()).into(),
            _ => token.clone(),
        };
        Some(pattern.iter().map(rename).collect())
    }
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
            [quote, name, plus, ..] if is_punct(quote, '\'') && is_word(name, "async_trait") && is_punct(plus, '+') => {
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
