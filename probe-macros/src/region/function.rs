//! `#[region]` on a function.

use super::item::Item;
use super::options::Options;
use super::signature::Signature;
use super::site::{Origin, Region};
use super::wrapped::Wrapped;
use super::{asynchronous, label, members, stacking};
use crate::arguments::Value;
use crate::tokens::{contents, fragments, is_punct, refill, split_inner_attributes, stream};
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;

pub fn expand(item: &Item, options: &Options) -> Option<TokenStream> {
    let (lead, header) = item.header();
    let (body, mut signature) = (item.body()?, Signature::parse(header)?);
    let region = Region::new(options, Some(signature.name));
    let (inner_attributes, statements) = split_body(body)?;

    if region.site.is_built_out() {
        let mention = region.mention()?;
        return Some(item.with_body(body, quote!(#inner_attributes #mention #statements)));
    }
    let is_async = item.qualifier("async").is_some();
    let wrapped = if is_async { None } else { Wrapped::find(&signature, &statements) };
    let is_plain = !is_async && wrapped.is_none();
    let deferred =
        if is_plain { stacking::defer_plain(item, options) } else { stacking::defer_async(item, &signature, options) };
    if deferred.is_some() {
        return deferred;
    }
    if is_plain {
        let guard = region.guard(&origin(quote!(Function), item.qualifiers(), &signature, &region));
        let (items, statements) = members::split_leading_items(statements);
        return Some(item.with_body(body, quote!(#inner_attributes #items #guard #statements)));
    }
    if let Some(wrapped) = wrapped {
        wrapped.restore(&mut signature);
        let qualifiers = [&[Ident::new("async", Span::call_site()).into()], item.qualifiers()].concat();
        let origin = origin(quote!(Future), &qualifiers, &signature, &region);
        let statements = wrapped.with_block(|block| region.await_in_place(&origin, block));
        return Some(item.with_body(body, quote!(#inner_attributes #statements)));
    }
    let origin = origin(quote!(Future), item.qualifiers(), &signature, &region);
    let (parameters, future) = asynchronous::split(&signature, body, statements, &region.site.private);
    let statements = region.await_in_place(&origin, future);
    let body = refill(body, quote!(#inner_attributes #statements));
    let Signature { name, generics, tail, .. } = signature;
    Some(quote!(#(#lead)* #name #(#generics)* #parameters #(#tail)* #body))
}

/// The inner attributes, which must stay first, and the rest. Without any, the rest is the untouched stream.
///
/// `None` for a body that breaks off, as in `{ grid. }`. New braces cannot keep the span of the closing one, so the
/// compiler would report that error a second time, in another place.
fn split_body(body: &Group) -> Option<(TokenStream, TokenStream)> {
    match split_inner_attributes(&contents(body)) {
        (_, [.., before, last]) if is_punct(last, ':') || is_punct(last, '.') && !is_punct(before, '.') => None,
        ([], _) => Some((TokenStream::new(), body.stream())),
        (attributes, rest) => Some((stream(attributes), stream(&fragments::protect(rest)))),
    }
}

fn origin(kind: TokenStream, qualifiers: &[TokenTree], signature: &Signature, region: &Region) -> Origin {
    let (private, name) = (&region.site.private, region.options.name.iter().map(Value::in_code));
    let label = label::expand(qualifiers, signature, private);
    // `line!()` would give the line of the attribute, which may be that of a whole module.
    let line = u32::try_from(signature.name.span().unwrap().line()).unwrap_or_default();
    // The name of a type declared in the function holds its path, and that of a closure its generic arguments too.
    Origin {
        items: quote!(
            enum __ProbeSite {}
        ),
        kind,
        line: quote!(#line),
        about: quote!(#private::About::function(#label, #private::type_name::<__ProbeSite>()) #(.name(#name))*),
        instance: quote!(#private::type_name_of_val(&|| {})),
    }
}
