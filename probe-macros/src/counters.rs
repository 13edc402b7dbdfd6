//! `counters!`: each declaration becomes one static, so that its attributes, `#[cfg]` above all, cover all of it.

use crate::site::Site;
use crate::tokens::{fragments, is_punct};
use crate::{arguments, derive};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Expr, Lit, Meta, Result, Token, Visibility};

const KINDS: &[&str] = &["Sum", "Gauge", "Timer", "Histogram"];
const USAGE: &str = "a counter is declared as in `static BYTES_SENT: Sum;`";

struct Counter {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    /// The user's own word, without which lints would take the static for ours and pass over it.
    keyword: Token![static],
    name: Ident,
    /// All from the name to the semicolon, which should be `: Kind`.
    rest: Vec<TokenTree>,
}

/// The input begins with the path of the library and a comma.
pub fn expand(input: TokenStream) -> TokenStream {
    let mut output = TokenStream::new();
    let declarations = |input: ParseStream| {
        let library = TokenStream::from(input.parse::<TokenTree>()?);
        input.parse::<Token![,]>()?;
        while !input.is_empty() {
            output.extend(Counter::parse(input)?.expand(&library).unwrap_or_else(Error::into_compile_error));
        }
        Ok(())
    };
    let error = declarations.parse2(input).err().map(Error::into_compile_error);
    quote!(#output #error)
}

impl Counter {
    fn parse(input: ParseStream) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let keyword = input.parse().map_err(|error| Error::new(error.span(), format!("expected `static`; {USAGE}")))?;
        if input.peek(Token![mut]) {
            return Err(input.error("a counter changes through a shared reference; remove `mut`"));
        }
        let name = input.parse().map_err(|error| Error::new(error.span(), format!("expected a name; {USAGE}")))?;
        let mut rest = Vec::new();
        while !input.is_empty() && input.parse::<Option<Token![;]>>()?.is_none() {
            rest.push(input.parse()?);
        }
        Ok(Counter { attributes, visibility, keyword, name, rest: fragments::flatten(&rest) })
    }

    /// A path such as `probe::Sum` counts by its last word.
    fn kind(&self) -> Result<&Ident> {
        let is_of_path = |at: &usize| {
            let follows_colon = *at > 0 && is_punct(&self.rest[at - 1], ':');
            is_punct(&self.rest[*at], ':') || follows_colon && matches!(self.rest[*at], TokenTree::Ident(_))
        };
        let (path, extra) = self.rest.split_at((0..self.rest.len()).take_while(is_of_path).count());
        let kinds = arguments::alternatives(KINDS);
        let Some(TokenTree::Ident(kind)) = path.last() else {
            return Err(Error::new(self.name.span(), format!("this counter needs a kind: {kinds}; {USAGE}")));
        };
        match extra.first() {
            _ if !KINDS.iter().any(|known| kind == known) => {
                Err(Error::new(kind.span(), format!("unknown kind of counter `{kind}`; use {kinds}")))
            }
            Some(equals) if is_punct(equals, '=') => {
                Err(Error::new(equals.span(), "a counter starts at zero; remove `=` and the value"))
            }
            Some(other) => Err(Error::new(other.span(), format!("expected `;` before this; {USAGE}"))),
            None => Ok(kind),
        }
    }

    fn expand(&self, library: &TokenStream) -> Result<TokenStream> {
        let Counter { attributes, visibility, keyword, name: ident, .. } = self;
        let site = Site::new(library, &derive::arguments(attributes, "counter", &["level", "category"])?)?;
        let attributes = attributes.iter().filter(|attribute| !attribute.path().is_ident("counter"));
        let (kind, private, semicolon) = (self.kind()?, &site.private, Token![;](ident.span()));
        let (name, pieces) = (ident.unraw().to_string(), self.description());
        let value = site.stored(kind, ident.span(), quote!(counter), quote!(#name, #private::concat!(#(#pieces),*)));
        let submit = site.submit(quote!(#ident.__site()));
        Ok(quote! {
            #(#attributes)*
            #visibility #keyword #ident: #library::#kind = { #submit #library::#kind::__new(#value) } #semicolon
        })
    }

    /// The pieces of the doc comment, each with a space after it. One that is a macro's call stays as it is.
    fn description(&self) -> Vec<TokenStream> {
        let docs = self.attributes.iter().filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
            _ => None,
        });
        let pieces = |doc: &Expr| match syn::parse2(quote!(#doc)) {
            Ok(Lit::Str(text)) => lines(&text.value()).map(|line| quote!(#line, " ")).collect(),
            _ => vec![quote!(#doc, " ")],
        };
        docs.flat_map(pieces).collect()
    }
}

/// Trimmed, and without empty lines or the stars down the side of a block comment.
fn lines(doc: &str) -> impl Iterator<Item = &str> {
    let lines = doc.lines().map(str::trim).enumerate();
    let has_stars = lines.clone().skip(1).all(|(_, line)| line.is_empty() || line.starts_with('*'));
    let bare = lines.map(move |(at, line)| line.strip_prefix('*').filter(|_| has_stars && at > 0).unwrap_or(line));
    bare.map(str::trim_start).filter(|line| !line.is_empty())
}
