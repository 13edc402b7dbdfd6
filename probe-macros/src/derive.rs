//! What the derives share: their helper attributes, and the checks on the item that they are given.

use crate::arguments::{self, Argument};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::{Attribute, Data, DeriveInput, Error, GenericParam, Meta, Result};

/// The arguments of all the attributes called `helper`, as one list.
pub fn arguments(attributes: &[Attribute], helper: &str, known: &[&str]) -> Result<Vec<Argument>> {
    let lists: Result<Vec<_>> = members(attributes, helper, known).collect();
    arguments::parse(&lists?.concat(), known)
}

fn members(
    attributes: &[Attribute],
    helper: &str,
    known: &[&str],
) -> impl Iterator<Item = Result<Vec<Vec<TokenTree>>>> {
    attributes.iter().filter(move |attribute| attribute.path().is_ident(helper)).map(move |attribute| {
        let Meta::List(list) = &attribute.meta else {
            let message = format!("write `#[{helper}(..)]`, with {} inside", arguments::alternatives(known));
            return Err(Error::new_spanned(attribute.path(), message));
        };
        arguments::split(list.tokens.clone())
    })
}

/// Runs a derive, which is given the library's path. After an error, `stand_in` gives the type its methods and traits
/// all the same, since each use of them would otherwise be one more error.
pub fn run(
    input: TokenStream,
    helper: &str,
    expand: fn(&DeriveInput, &TokenStream) -> Result<TokenStream>,
    stand_in: fn(&DeriveInput, &TokenStream) -> TokenStream,
) -> TokenStream {
    let item: DeriveInput = match syn::parse2(input) {
        Ok(item) => item,
        Err(error) => return error.into_compile_error(),
    };
    let (library, expanded) = match library(&item, helper) {
        Ok(library) => (library.clone(), expand(&item, &library)),
        Err(error) => (arguments::library(None), Err(error)),
    };
    expanded.unwrap_or_else(|error| [error.into_compile_error(), stand_in(&item, &library)].into_iter().collect())
}

/// Looks at `crate = path` alone, so that the path is known whatever else is wrong.
fn library(item: &DeriveInput, helper: &str) -> Result<TokenStream> {
    let members = members(&item.attrs, helper, &["crate"]).flatten().flatten();
    let given = members.filter_map(|member| arguments::parse(&[member], &["crate"]).ok()).flatten().next();
    Ok(arguments::library(given.map(|argument| argument.path()).transpose()?.as_ref()))
}

/// `what` is the item with its article, as in "an event".
pub fn refuse_parameters(item: &DeriveInput, what: &str) -> Result<()> {
    item.generics.params.iter().try_for_each(|parameter| {
        let (name, sort, fix) = match parameter {
            GenericParam::Lifetime(_) => return Ok(()),
            GenericParam::Type(parameter) => (&parameter.ident, "type", "use a concrete type"),
            GenericParam::Const(parameter) => (&parameter.ident, "const", "use a fixed value"),
        };
        let message = format!("{what} is described once, so it cannot have a {sort} parameter; {fix} for `{name}`");
        Err(Error::new(name.span(), message))
    })
}

/// The user's name for use in generated code, where it raises no warning if it is deprecated.
pub fn quiet(name: &Ident) -> Ident {
    let mut quiet = name.clone();
    quiet.set_span(Span::call_site().located_at(name.span()));
    quiet
}

/// An error on the word `struct`, `enum` or `union`.
pub fn wrong_item(item: &DeriveInput, message: &str) -> Error {
    let keyword = match &item.data {
        Data::Struct(data) => data.struct_token.span,
        Data::Enum(data) => data.enum_token.span,
        Data::Union(data) => data.union_token.span,
    };
    Error::new(keyword, message)
}
