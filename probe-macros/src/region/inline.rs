//! `scope!` and `future!`: regions that are named by hand, inside a function.

use super::options::Options;
use super::site::{Origin, Region};
use crate::arguments::{self, Value};
use crate::tokens::{fragments, is_lone, stream};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

const SCOPE_USAGE: &str = "expected a name first, as in `scope!(\"halo exchange\", level = 1)`";
const FUTURE_USAGE: &str = "expected a name and then a future, as in `future!(\"query\", fetch(id), level = 1)`";

pub fn scope(input: TokenStream) -> Result<TokenStream> {
    let members = arguments::split(input)?;
    let ([library, name], rest) = positional(&members, SCOPE_USAGE)?;
    let options = options(library, name, rest)?;
    let region = Region::new(&options, None);
    Ok(region.guard(&origin(quote!(Scope), &region)))
}

pub fn future(input: TokenStream) -> Result<TokenStream> {
    let members = arguments::split(input)?;
    let ([library, name, future], rest) = positional(&members, FUTURE_USAGE)?;
    let options = options(library, name, rest)?;
    let region = Region::new(&options, None);
    let (private, future) = (&region.site.private, stream(&fragments::protect(future)));
    Ok(region.around(&origin(quote!(Future), &region), quote!(#private::IntoFuture::into_future(#future))))
}

type Member = Vec<TokenTree>;

/// Splits off the first `N` members, which have no keys.
fn positional<'a, const N: usize>(members: &'a [Member], usage: &str) -> Result<(&'a [Member; N], &'a [Member])> {
    if let Some(keyed) = members.iter().take(N).find(|member| is_lone(member, 1, '=')) {
        return Err(Error::new(keyed[0].span(), usage));
    }
    members.split_first_chunk().ok_or_else(|| Error::new(Span::call_site(), usage))
}

fn options(library: &[TokenTree], name: &[TokenTree], keyed: &[Member]) -> Result<Options> {
    let name = Some(arguments::name(name)?);
    Ok(Options { library: Some(stream(library)), name, ..Options::parse(keyed, &["level", "category"])? })
}

fn origin(kind: TokenStream, region: &Region) -> Origin {
    let (private, name) = (&region.site.private, region.options.name.as_ref().map(Value::in_code));
    let place = quote!(#private::concat!(#private::module_path!(), "\0", #private::file!()));
    Origin {
        items: TokenStream::new(),
        kind,
        line: quote!(#private::line!()),
        about: quote!(#private::About::named(#place, #name)),
        instance: quote!(""),
    }
}
