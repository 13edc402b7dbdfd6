//! An item as its top-level tokens: attributes, visibility, qualifiers, a keyword, and perhaps a body.

use crate::tokens::{self, as_group, attribute_contents, fragments, is_any_word, is_word, split_attributes};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    ImplOrTrait,
    Module,
    Other,
}

pub struct Item {
    /// The input, for as long as nothing in it has changed.
    untouched: Option<TokenStream>,
    tokens: Vec<TokenTree>,
    attributes_end: usize,
    qualifiers_start: usize,
    keyword: usize,
}

impl Item {
    pub fn new(input: TokenStream) -> Self {
        let tokens: Vec<_> = input.clone().into_iter().collect();
        Item { untouched: Some(input), ..Self::from_protected(fragments::protect(&tokens)) }
    }

    pub fn from_protected(tokens: Vec<TokenTree>) -> Self {
        let attributes_end = split_attributes(&tokens).0.len();
        let visibility = match &tokens[attributes_end..] {
            [first, scope, ..] if is_word(first, "pub") && as_group(scope, Delimiter::Parenthesis).is_some() => 2,
            [first, ..] if is_word(first, "pub") => 1,
            _ => 0,
        };
        let qualifiers_start = attributes_end + visibility;
        let keyword = qualifiers_start + tokens[qualifiers_start..].iter().take_while(|t| is_qualifier(t)).count();
        Item { untouched: None, tokens, attributes_end, qualifiers_start, keyword }
    }

    pub fn kind(&self) -> Kind {
        match self.tokens.get(self.keyword) {
            Some(keyword) if is_word(keyword, "fn") => Kind::Function,
            Some(keyword) if is_any_word(keyword, &["impl", "trait"]) => Kind::ImplOrTrait,
            Some(keyword) if is_word(keyword, "mod") => Kind::Module,
            _ => Kind::Other,
        }
    }

    pub fn attributes(&self) -> impl Iterator<Item = &[TokenTree]> {
        self.tokens[..self.attributes_end].chunks(2)
    }

    pub fn remove_attributes(&mut self, unwanted: impl Fn(&[TokenTree]) -> bool) {
        if self.attributes().any(&unwanted) {
            let kept = self.attributes().filter(|attribute| !unwanted(attribute)).flatten();
            *self = Self::from_protected(kept.chain(self.after_attributes()).cloned().collect());
        }
    }

    /// The word `naked` of `#[unsafe(naked)]`.
    pub fn naked(&self) -> Option<TokenTree> {
        self.attributes().map(attribute_contents).find_map(|attribute| {
            let is_candidate = attribute.first().is_some_and(|first| is_any_word(first, &["unsafe", "naked"]));
            if is_candidate { tokens::find_word(&attribute, &["naked"]) } else { None }
        })
    }

    pub fn after_attributes(&self) -> &[TokenTree] {
        &self.tokens[self.attributes_end..]
    }

    pub fn after_visibility(&self) -> &[TokenTree] {
        &self.tokens[self.qualifiers_start..]
    }

    pub fn qualifiers(&self) -> &[TokenTree] {
        &self.tokens[self.qualifiers_start..self.keyword]
    }

    pub fn qualifier(&self, word: &str) -> Option<&TokenTree> {
        self.qualifiers().iter().find(|qualifier| is_word(qualifier, word))
    }

    /// Everything but the body or the final `;`, split after the keyword.
    pub fn header(&self) -> (&[TokenTree], &[TokenTree]) {
        let header = self.tokens.split_last().map_or(&[][..], |(_, header)| header);
        header.split_at(header.len().min(self.keyword + 1))
    }

    pub fn body(&self) -> Option<&Group> {
        as_group(self.tokens.last()?, Delimiter::Brace)
    }

    pub fn with_body(&self, body: &Group, contents: TokenStream) -> TokenStream {
        let (lead, rest) = self.header();
        lead.iter().chain(rest).cloned().chain([tokens::refill(body, contents)]).collect()
    }
}

fn is_qualifier(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(_) => is_any_word(token, &["async", "auto", "const", "default", "extern", "safe", "unsafe"]),
        _ => matches!(fragments::flatten(std::slice::from_ref(token))[..], [TokenTree::Literal(_)]),
    }
}

impl ToTokens for Item {
    fn to_tokens(&self, output: &mut TokenStream) {
        match &self.untouched {
            Some(input) => input.to_tokens(output),
            None => output.append_all(&self.tokens),
        }
    }
}
