//! The body of an `async fn` as an `async move` block that behaves as the function did.
//!
//! ```text
//! async fn f(mut a: A, (b, _): B) -> R { BODY }      async fn f(a: A, __arg1: B) -> R { .. async move {
//!                                                        if false { return never::<R>(); }
//!                                                        let mut a = a;
//!                                                        let mut __arg1 = __arg1; let (b, _) = __arg1;
//!                                                        return match true { true => { BODY } false => never() };
//!                                                    } .. }
//! ```

use super::signature::{Parameter, Signature};
use crate::tokens::{
    attribute_contents, closes_angle, contents, find_outside_angles, find_word, fragments, hidden, is_any_word,
    is_punct, is_word, refill, stream,
};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::quote;

/// Attributes of a parameter that also concern the `let` which takes it over.
const FORWARDED: &[&str] = &["cfg", "allow", "expect", "warn", "deny", "forbid"];

/// The function's new parameter list, and the block that takes those parameters over and runs `body`.
pub fn split(
    signature: &Signature,
    braces: &Group,
    body: TokenStream,
    private: &TokenStream,
) -> (TokenTree, TokenStream) {
    let (parameters, takeovers): (Vec<_>, Vec<_>) =
        signature.parameters.iter().zip(stand_ins(&signature.parameters)).map(take_over).unzip();
    let hint = result_hint(&signature.result, private);
    // As the block's last expression, the body would have temporaries that outlive the parameters before edition 2024,
    // and clippy would refuse a result that is a future. The second arm keeps `return` reachable if the body diverges.
    let body = refill(braces, body);
    let body = quote!(return match true { true => #body false => #private::never() };);
    // Coverage counts a block's lines only if its braces are the user's.
    let block = refill(braces, quote!(#hint #(#takeovers)* #body));
    (refill(signature.parentheses, quote!(#(#parameters),*)), quote!(async move #block))
}

/// Whether the function still declares this parameter under the user's name.
pub fn keeps_name(parameter: &Parameter) -> bool {
    parameter.receiver().or(parameter.plain_name()).is_some_and(|name| !name.to_string().starts_with('_'))
}

/// A parameter as the function declares it, and the statements that move it into the block, used or not.
fn take_over((parameter, whole): (&Parameter, Ident)) -> (TokenStream, TokenStream) {
    let Parameter { attributes, pattern, annotation } = parameter;
    let annotation = stream(&fragments::protect(annotation));
    let conditions = parameter.conditions();
    let conditions = quote!(#(#[cfg(#conditions)])*);
    if let Some(receiver) = parameter.receiver() {
        // `self` cannot be bound again. Captured whole, it is dropped after the block's variables: last, as before.
        let capture = (!parameter.is_borrowed_receiver()).then(|| quote!(#conditions let _ = &#receiver;));
        return (quote!(#(#attributes)* #(#pattern)* #annotation), quote!(#capture));
    }
    let (outer, inner) = share_attributes(attributes);
    let words = fragments::flatten(pattern);
    match parameter.plain_name() {
        // Clippy objects to a use of `_name` unless a macro declared it, and to a plain `let _name = ..`.
        Some(_) if !keeps_name(parameter) => {
            (quote!(#outer #whole #annotation), quote!(#inner let (#(#words)*,) = (#whole,);))
        }
        Some(name) => (quote!(#outer #name #annotation), quote!(#inner let #(#words)* = #name;)),
        // What a pattern leaves unbound must live as long as what it binds, so the whole value gets a variable.
        None => {
            let destructure: Vec<_> = quote!(let #(#pattern)* = #whole;).into_iter().collect();
            let destructure = stream(&fragments::protect(&destructure));
            (quote!(#outer #whole #annotation), quote!(#conditions let mut #whole = #whole; #inner #destructure))
        }
    }
}

/// A name of our own for each parameter. Where it can, it reads as the user's, since rustdoc shows it.
fn stand_ins(parameters: &[Parameter]) -> Vec<Ident> {
    let names: Vec<_> = parameters.iter().map(|parameter| whole_name(&parameter.pattern)).collect();
    let stand_in = |(index, name): (usize, &Option<String>)| match name {
        // A recursive `macro_rules!` can give several parameters one name.
        Some(text) if !names[..index].contains(name) => hidden(text),
        _ => hidden(&format!("__arg{index}")),
    };
    names.iter().enumerate().map(stand_in).collect()
}

/// The name in `name`, `ref name` or `name @ ..`.
fn whole_name(pattern: &[TokenTree]) -> Option<String> {
    let pattern = fragments::flatten(pattern);
    let mut words = pattern.iter().skip_while(|word| is_any_word(word, &["ref", "mut"]));
    let name = words.next().filter(|name| matches!(name, TokenTree::Ident(_)))?.to_string();
    (name != "_" && !name.starts_with("r#") && words.next().is_none_or(|next| is_punct(next, '@'))).then_some(name)
}

/// A parameter's attributes for its declaration, and for its `let`.
fn share_attributes(attributes: &[TokenTree]) -> (TokenStream, TokenStream) {
    let (mut outer, mut inner) = (TokenStream::new(), TokenStream::new());
    for attribute in attributes.chunks(2) {
        let words = attribute_contents(attribute);
        let is_forwarded = words.first().is_some_and(|first| {
            is_any_word(first, FORWARDED) || is_word(first, "cfg_attr") && find_word(&words, FORWARDED).is_some()
        });
        // A lint fires in one of the two places, and an `expect` in the other would be unfulfilled.
        if !is_forwarded {
            outer.extend(stream(attribute));
        } else if find_word(&words, &["unused", "unused_assignments", "unused_mut", "unused_variables"]).is_some() {
            outer.extend(expect_as_allow(attribute));
            inner.extend(stream(attribute));
        } else {
            outer.extend(stream(attribute));
            inner.extend(expect_as_allow(attribute));
        }
    }
    (outer, inner)
}

fn expect_as_allow(tokens: &[TokenTree]) -> TokenStream {
    let replace = |token: &TokenTree| match token {
        TokenTree::Group(group) => refill(group, expect_as_allow(&contents(group))),
        _ if is_word(token, "expect") => Ident::new("allow", token.span()).into(),
        _ => token.clone(),
    };
    tokens.iter().map(replace).collect()
}

/// A `return` that is never taken. It gives the block its type, which `?` and coercions in the body depend on.
fn result_hint(result: &[TokenTree], private: &TokenStream) -> Option<TokenStream> {
    let result = match &fragments::flatten(result)[..] {
        [] => quote!(()),
        [first, ..] if is_punct(first, '!') || is_word(first, "impl") => return None,
        _ => infer_opaque_types(result),
    };
    Some(quote!(if false { return #private::never::<#result>(); }))
}

/// Replaces each `impl Trait`, which an expression cannot hold, by `_`.
fn infer_opaque_types(mut tokens: &[TokenTree]) -> TokenStream {
    let mut inferred = TokenStream::new();
    while let Some(token) = tokens.first() {
        let mut length = 1;
        match token {
            TokenTree::Group(group) if find_word(&tokens[..1], &["impl"]).is_some() => {
                // With the user's span, the parentheses of `&(_)` would be reported as unused.
                let inside = infer_opaque_types(&fragments::protect(&contents(group)));
                inferred.extend([TokenTree::from(Group::new(group.delimiter(), inside))]);
            }
            _ if is_word(token, "impl") => {
                let ends = |at| closes_angle(tokens, at) || is_punct(&tokens[at], ',') || is_punct(&tokens[at], ';');
                length = find_outside_angles(tokens, ends).unwrap_or(tokens.len());
                inferred.extend(quote!(_));
            }
            _ => inferred.extend([token.clone()]),
        }
        tokens = &tokens[length..];
    }
    inferred
}
