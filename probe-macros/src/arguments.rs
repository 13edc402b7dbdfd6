//! The `key = value` arguments that all the macros share, and their errors.

use crate::tokens::{self, closes_angle, fragments, is_lone, is_pair, is_punct, is_word};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Error, Lit, Result};

/// A literal, which the macro can judge, or a constant expression, which only the compiler can.
#[derive(Clone)]
pub enum Value<T> {
    Literal(T),
    Constant(TokenStream),
}

impl<T: ToTokens> ToTokens for Value<T> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Value::Literal(literal) => literal.to_tokens(tokens),
            Value::Constant(expression) => expression.to_tokens(tokens),
        }
    }
}

impl<T: ToTokens> Value<T> {
    /// For a place where the compiler would also accept an expression that is not constant.
    pub fn in_code(&self) -> TokenStream {
        match self {
            Value::Literal(literal) => literal.to_token_stream(),
            Value::Constant(expression) => quote!(const { #expression }),
        }
    }
}

/// `key`, or `key = value`.
pub struct Argument {
    pub key: Ident,
    rest: Vec<TokenTree>,
}

/// Splits a list of expressions at its commas.
pub fn split(input: TokenStream) -> Result<Vec<Vec<TokenTree>>> {
    let tokens: Vec<_> = input.into_iter().collect();
    let mut members = Vec::new();
    let (mut start, mut depth, mut in_cast) = (0, 0usize, false);
    for (at, token) in tokens.iter().enumerate() {
        in_cast |= is_word(token, "as");
        if is_punct(token, '<') {
            // Anywhere else `<` compares or shifts.
            let begins_path = at == start || is_lone(&tokens, at - 1, '=') || is_punct(&tokens[at - 1], ':');
            let holds_lifetime = tokens.get(at + 1).is_some_and(|next| is_punct(next, '\''));
            depth += usize::from(depth > 0 || in_cast || begins_path || holds_lifetime);
        } else if closes_angle(&tokens, at) {
            depth = depth.saturating_sub(1);
        } else if is_punct(token, ',') && depth == 0 {
            if at == start {
                return Err(Error::new(token.span(), "no argument before this comma; remove it"));
            }
            members.push(tokens[start..at].to_vec());
            (start, in_cast) = (at + 1, false);
        }
    }
    members.extend((start < tokens.len()).then(|| tokens[start..].to_vec()));
    Ok(members)
}

/// Reads each member as an argument whose key is one of `known`, and is not repeated.
pub fn parse(members: &[Vec<TokenTree>], known: &[&str]) -> Result<Vec<Argument>> {
    let mut arguments: Vec<Argument> = Vec::new();
    for member in members {
        // A `$meta` fragment holds a whole argument.
        let member = if member.len() == 1 { unwrap_fragment(&member[0]) } else { member.clone() };
        let Some((TokenTree::Ident(key), rest)) = member.split_first() else {
            return Err(missing_key(&member, known));
        };
        if !known.iter().any(|known| key == known) {
            return Err(Error::new(key.span(), format!("unknown argument `{key}`; use {}", alternatives(known))));
        }
        if arguments.iter().any(|earlier| earlier.key == *key) {
            return Err(Error::new(key.span(), format!("`{key}` is given twice; remove one")));
        }
        arguments.push(Argument { key: key.clone(), rest: rest.to_vec() });
    }
    Ok(arguments)
}

pub fn find<'a>(arguments: &'a [Argument], key: &str) -> Option<&'a Argument> {
    arguments.iter().find(|argument| argument.key == key)
}

fn unwrap_fragment(token: &TokenTree) -> Vec<TokenTree> {
    tokens::as_group(token, proc_macro2::Delimiter::None).map_or_else(|| vec![token.clone()], tokens::contents)
}

fn missing_key(member: &[TokenTree], known: &[&str]) -> Error {
    let text_key = if known.contains(&"name") { "name" } else { "category" };
    let message = match literal(member) {
        Some(Lit::Int(_)) => format!("this value needs its key; write `level = {}`", member[0]),
        Some(Lit::Str(_)) => format!("this value needs its key; write `{text_key} = {}`", member[0]),
        _ => format!("expected an argument; use {}", alternatives(known)),
    };
    Error::new(span_of(member), message)
}

pub fn alternatives(keys: &[&str]) -> String {
    match keys {
        [others @ .., last] if !others.is_empty() => format!("`{}` or `{last}`", others.join("`, `")),
        _ => format!("`{}`", keys.concat()),
    }
}

impl Argument {
    pub fn flag(&self) -> Result<()> {
        match self.rest.first() {
            Some(extra) => Err(Error::new(extra.span(), format!("`{0}` takes no value; write just `{0}`", self.key))),
            None => Ok(()),
        }
    }

    pub fn level(&self) -> Result<Value<u8>> {
        let value = self.value("2")?;
        let message = match literal(value) {
            None => return constant(value),
            Some(Lit::Int(number)) if matches!(number.suffix(), "" | "u8") => match number.base10_parse() {
                Ok(level) => return Ok(Value::Literal(level)),
                Err(_) => "this level is out of range; use a number from 0 to 255",
            },
            Some(_) => "a level is a `u8`; use a number from 0 to 255, as in `level = 2`, or a constant",
        };
        Err(Error::new(span_of(value), message))
    }

    pub fn category(&self) -> Result<Value<String>> {
        let value = self.value("\"task\"")?;
        match text(value, "category", "\"task\"")? {
            Value::Literal(word) if !is_category(&word) => Err(Error::new(
                span_of(value),
                "`PROBE_CATEGORIES` could not select this; use one word, without commas or a leading `-`",
            )),
            category => Ok(category),
        }
    }

    pub fn name(&self) -> Result<Value<String>> {
        name(self.value("\"solve\"")?)
    }

    pub fn path(&self) -> Result<TokenStream> {
        let value = self.value("my_probe")?;
        let path = tokens::stream(&fragments::flatten(value));
        match syn::parse::Parser::parse2(syn::Path::parse_mod_style, path.clone()) {
            Ok(_) => Ok(path),
            Err(_) => {
                let message = format!("expected a path, without quotes, as in `{} = my_probe`", self.key);
                Err(Error::new(span_of(value), message))
            }
        }
    }

    /// The value, if it is a `T`, which the error calls `what`.
    pub fn parsed<T: syn::parse::Parse>(&self, what: &str, example: &str) -> Result<T> {
        let value = self.value(example)?;
        syn::parse2(tokens::stream(&fragments::flatten(value))).map_err(|_| {
            let quotes = if matches!(literal(value), Some(Lit::Str(_))) { ", without quotes" } else { "" };
            Error::new(span_of(value), format!("expected {what}{quotes}, as in `{} = {example}`", self.key))
        })
    }

    pub fn value_span(&self) -> Span {
        span_of(self.rest.get(1..).unwrap_or_default())
    }

    fn value(&self, example: &str) -> Result<&[TokenTree]> {
        let key = &self.key;
        let value = match self.rest.split_first() {
            Some((equals, value)) if is_punct(equals, '=') && !value.is_empty() => value,
            _ => return Err(Error::new(key.span(), format!("`{key}` needs a value; write `{key} = {example}`"))),
        };
        refuse_next_key(value).map(|()| value)
    }
}

/// An error if another argument begins inside what should be one value.
fn refuse_next_key(value: &[TokenTree]) -> Result<()> {
    let next = (1..value.len()).find_map(|at| {
        let follows_literal = matches!(value[at - 1], TokenTree::Literal(_)) && !is_word(&value[at], "as");
        let is_key = matches!(value[at], TokenTree::Ident(_)) && (follows_literal || is_lone(value, at + 1, '='));
        is_key.then(|| &value[at])
    });
    next.map_or(Ok(()), |next| Err(Error::new(next.span(), format!("put a comma before `{next}`"))))
}

pub fn is_category(word: &str) -> bool {
    !word.is_empty() && !word.starts_with('-') && !word.contains(|c: char| c == ',' || c.is_whitespace())
}

pub fn name(value: &[TokenTree]) -> Result<Value<String>> {
    refuse_next_key(value)?;
    if let Some(call) = value.windows(2).find(|pair| is_word(&pair[0], "format") && is_punct(&pair[1], '!')) {
        let message = "this name must be a constant; for one made at run time, use `probe::Region::named`";
        return Err(Error::new(call[0].span(), message));
    }
    match text(value, "name", "\"solve\"")? {
        Value::Literal(name) if name.trim().is_empty() => {
            Err(Error::new(span_of(value), "this name is empty; use the text that reports should show"))
        }
        name => Ok(name),
    }
}

fn text(value: &[TokenTree], what: &str, example: &str) -> Result<Value<String>> {
    match literal(value) {
        None => constant(value),
        Some(Lit::Str(text)) => Ok(Value::Literal(text.value())),
        Some(_) => Err(Error::new(span_of(value), format!("a {what} is a string, such as `{example}`, or a constant"))),
    }
}

fn constant<T>(value: &[TokenTree]) -> Result<Value<T>> {
    match tokens::find_word(value, &["Self"]) {
        Some(word) => Err(Error::new(
            word.span(),
            "a probe is described in a `static`, which cannot use `Self`; name the type, or use a free constant",
        )),
        None => Ok(Value::Constant(tokens::stream(&fragments::protect(value)))),
    }
}

fn literal(value: &[TokenTree]) -> Option<Lit> {
    syn::parse2(tokens::stream(value)).ok()
}

fn span_of(value: &[TokenTree]) -> Span {
    fragments::flatten(value).first().map_or_else(Span::call_site, TokenTree::span)
}

/// The library, from `crate = path` if that was given.
pub fn library(path: Option<&TokenStream>) -> TokenStream {
    path.cloned().unwrap_or_else(|| quote!(::probe))
}

/// Rewrites paths that begin with `self` or `super`, so that they mean the same one module further in.
pub fn seen_from_child(expression: TokenStream) -> TokenStream {
    let tokens: Vec<_> = expression.into_iter().collect();
    let rewrite = |(at, token): (usize, &TokenTree)| {
        let begins_path = !(at > 1 && is_pair(&tokens, at - 2, ':', ':'));
        match token {
            TokenTree::Group(group) => tokens::refill(group, seen_from_child(group.stream())).into(),
            _ if begins_path && is_word(token, "self") => quote!(super),
            _ if begins_path && is_word(token, "super") => quote!(super::#token),
            _ => token.to_token_stream(),
        }
    };
    tokens.iter().enumerate().map(rewrite).collect()
}
