//! The arguments of a region, and the copy of them that expands after an item's other attributes.

use crate::arguments::{self, Value};
use crate::tokens::{attribute_contents, is_word};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

#[derive(Default)]
pub struct Options {
    pub level: Option<Value<u8>>,
    pub category: Option<Value<String>>,
    pub name: Option<Value<String>>,
    /// Where `name =` was written.
    pub name_key: Option<Span>,
    pub library: Option<TokenStream>,
    pub skip: bool,
    /// Whether this is a copy at the end of the item's attributes, and not the user's own attribute.
    pub inherited: bool,
}

impl Options {
    pub fn of_attribute(input: TokenStream) -> Result<Self> {
        let members = arguments::split(input)?;
        let inherited = members.first().is_some_and(|first| is_word(&first[0], "__inherited"));
        let options = Self::parse(&members[usize::from(inherited)..], &["level", "category", "name", "skip", "crate"])?;
        Ok(Options { inherited, ..options })
    }

    pub fn parse(members: &[Vec<TokenTree>], known: &[&str]) -> Result<Self> {
        let mut options = Options::default();
        let arguments = arguments::parse(members, known)?;
        for argument in &arguments {
            match argument.key.to_string().as_str() {
                "level" => options.level = Some(argument.level()?),
                "category" => options.category = Some(argument.category()?),
                "name" => (options.name, options.name_key) = (Some(argument.name()?), Some(argument.key.span())),
                "crate" => options.library = Some(argument.path()?),
                _ => options.skip = argument.flag().map(|()| true)?,
            }
        }
        match arguments.iter().map(|argument| &argument.key).find(|key| *key != "skip" && *key != "crate") {
            Some(key) if options.skip => {
                Err(Error::new(key.span(), format!("`{key}` has no effect on a skipped item; remove it, or `skip`")))
            }
            _ => Ok(options),
        }
    }

    /// The same options for use inside a module, where the names in them would otherwise mean something else.
    pub fn for_child_module(self) -> Self {
        fn import<T>(value: Value<T>) -> Value<T> {
            let Value::Constant(expression) = value else { return value };
            let expression = arguments::seen_from_child(expression);
            Value::Constant(quote!({ use super::*; #expression }))
        }
        Options {
            level: self.level.map(import),
            category: self.category.map(import),
            library: self.library.map(arguments::seen_from_child),
            ..self
        }
    }

    pub fn inherited_copy(&self) -> TokenStream {
        let path = arguments::library(self.library.as_ref());
        let (level, category) = (self.level.iter(), self.category.iter());
        let (name, library) = (self.name.iter(), self.library.iter());
        let arguments =
            quote!(#(, level = #level)* #(, category = #category)* #(, name = #name)* #(, crate = #library)*);
        // mockall copies a method's attributes onto expressions of its mock, but leaves out any of this name.
        quote!(#[#path::__private::instrument(__inherited #arguments)])
    }
}

pub fn is_inherited_copy(attribute: &[TokenTree]) -> bool {
    let Some(TokenTree::Group(arguments)) = attribute_contents(attribute).pop() else { return false };
    arguments.stream().into_iter().next().is_some_and(|first| is_word(&first, "__inherited"))
}
