//! The parts of a function's signature, each as the user's own tokens.

use crate::tokens::{
    as_group, attribute_contents, contents, find_outside_angles, fragments, is_lone, is_pair, is_punct, is_word,
    split_attributes, split_list, stream,
};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

pub struct Signature<'a> {
    pub name: &'a TokenTree,
    pub generics: &'a [TokenTree],
    pub parentheses: &'a Group,
    pub parameters: Vec<Parameter>,
    /// The result type, empty if there is none.
    pub result: Vec<TokenTree>,
    /// All that follows the parameters.
    pub tail: &'a [TokenTree],
}

pub struct Parameter {
    pub attributes: Vec<TokenTree>,
    pub pattern: Vec<TokenTree>,
    /// The colon and the type. Empty for `self` and `&self`.
    pub annotation: Vec<TokenTree>,
}

impl<'a> Signature<'a> {
    /// Reads what lies between `fn` and the body. `None` if that is not a signature yet.
    pub fn parse(tokens: &'a [TokenTree]) -> Option<Self> {
        let (name, rest) = tokens.split_first()?;
        let at = find_outside_angles(rest, |at| as_group(&rest[at], Delimiter::Parenthesis).is_some())?;
        let (generics, parentheses, tail) =
            (&rest[..at], as_group(&rest[at], Delimiter::Parenthesis)?, &rest[at + 1..]);
        let parameters = split_list(&contents(parentheses)).into_iter().map(Parameter::parse).collect();
        let after_arrow = if is_pair(tail, 0, '-', '>') { &tail[2..] } else { &[] };
        let result = after_arrow.iter().take_while(|token| !is_word(token, "where")).cloned().collect();
        Some(Signature { name, generics, parentheses, parameters, result, tail })
    }
}

impl Parameter {
    fn parse(tokens: &[TokenTree]) -> Self {
        let (attributes, rest) = split_attributes(tokens);
        let colon = find_outside_angles(rest, |at| is_lone(rest, at, ':')).unwrap_or(rest.len());
        Parameter {
            attributes: attributes.to_vec(),
            pattern: rest[..colon].to_vec(),
            annotation: rest[colon..].to_vec(),
        }
    }

    /// The `self` of a receiver.
    pub fn receiver(&self) -> Option<TokenTree> {
        fragments::flatten(&self.pattern).pop().filter(|last| is_word(last, "self"))
    }

    /// The name that it binds, if its pattern is only that, with or without `mut`.
    pub fn plain_name(&self) -> Option<TokenTree> {
        let mut words = fragments::flatten(&self.pattern).into_iter().skip_while(|word| is_word(word, "mut"));
        words.next().filter(|name| matches!(name, TokenTree::Ident(_)) && !is_word(name, "_") && words.next().is_none())
    }

    pub fn is_borrowed_receiver(&self) -> bool {
        self.receiver().is_some() && is_punct(&self.pattern[0], '&')
    }

    /// The predicate of each `#[cfg(..)]`.
    pub fn conditions(&self) -> impl Iterator<Item = TokenStream> {
        self.attributes.chunks(2).filter_map(|attribute| match &attribute_contents(attribute)[..] {
            [word, TokenTree::Group(predicate)] if is_word(word, "cfg") => Some(stream(&contents(predicate))),
            _ => None,
        })
    }
}
