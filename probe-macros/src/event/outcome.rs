//! `#[derive(Outcome)]`. A struct is treated as an enum whose one variant has no name.

use super::fields::Fields;
use super::types;
use crate::arguments::Value;
use crate::derive;
use crate::tokens::hidden;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Result};

struct Variant {
    name: Option<String>,
    fields: Fields,
}

pub fn derive(input: TokenStream) -> TokenStream {
    derive::run(input, "event", |item, library| Ok(expand(item, library, &parse(item, library)?)), stand_in)
}

fn parse(item: &DeriveInput, library: &TokenStream) -> Result<Vec<Variant>> {
    let (ident, private) = (&derive::quiet(&item.ident), quote!(#library::__private));
    derive::refuse_parameters(item, "an outcome")?;
    derive::arguments(&item.attrs, "event", &["crate"])?;
    match &item.data {
        Data::Struct(data) => {
            Ok(vec![Variant { name: None, fields: Fields::parse(&data.fields, item, quote!(#ident), &private)? }])
        }
        Data::Enum(data) => parse_variants(data, item, &private),
        Data::Union(_) => Err(derive::wrong_item(item, "an outcome cannot be a union; use an enum or a struct")),
    }
}

fn parse_variants(data: &DataEnum, item: &DeriveInput, private: &TokenStream) -> Result<Vec<Variant>> {
    let (of_enum, mut variants) = (derive::quiet(&item.ident), Vec::<Variant>::new());
    for variant in &data.variants {
        let (ident, (name, span)) = (derive::quiet(&variant.ident), name_of(variant)?);
        let owner = if name == "abandoned" {
            Some("an interval that is dropped without an outcome")
        } else {
            variants.iter().any(|earlier| earlier.name.as_ref() == Some(&name)).then_some("an earlier variant")
        };
        if let Some(owner) = owner {
            let message = format!("`{name}` is the name of {owner}; choose another with `#[event(name = \"..\")]`");
            return Err(Error::new(span, message));
        }
        let fields = Fields::parse(&variant.fields, item, quote!(#of_enum::#ident), private)?;
        variants.push(Variant { name: Some(name), fields });
    }
    Ok(variants)
}

fn name_of(variant: &syn::Variant) -> Result<(String, Span)> {
    let Some(argument) = derive::arguments(&variant.attrs, "event", &["name"])?.pop() else {
        return Ok((snake_case(&variant.ident.unraw().to_string()), variant.ident.span()));
    };
    match argument.name()? {
        Value::Literal(name) => Ok((name, argument.value_span())),
        Value::Constant(_) => {
            Err(Error::new(argument.value_span(), "an outcome's name is a string literal, as in `name = \"timeout\"`"))
        }
    }
}

/// A capital begins a word, unless it continues an acronym.
fn snake_case(name: &str) -> String {
    let letters: Vec<_> = name.chars().collect();
    let mut snake = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let leads_lower_case = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        let is_boundary = |previous: &char| *previous != '_' && (!previous.is_uppercase() || leads_lower_case);
        if letter.is_uppercase() && letters[..at].last().is_some_and(is_boundary) {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

fn expand(item: &DeriveInput, library: &TokenStream, variants: &[Variant]) -> TokenStream {
    let (ident, private) = (derive::quiet(&item.ident), quote!(#library::__private));
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    let [take, body, variant, reader] =
        ["__probe_take", "__probe_body", "__probe_variant", "__probe_reader"].map(hidden);

    let schemas = variants.iter().map(|Variant { name, fields }| {
        let name = name.as_ref().map_or_else(|| quote!(#private::None), |name| quote!(#private::Some(#name)));
        let fields = fields.schema();
        quote!(#private::Variant { name: #name, fields: #fields })
    });
    let fields = || variants.iter().map(|variant| &variant.fields);
    let (patterns, indices) = (Vec::from_iter(fields().map(Fields::pattern)), Vec::from_iter(0..variants.len() as u32));
    let sums = fields().map(Fields::sums).map(|sums| quote!(&[#(#sums),*]));
    let (writes, reads) = (fields().map(|fields| fields.write(&body)), fields().map(|fields| fields.read(&reader)));
    let borrowing = types::living_for(item, "'__probe");
    quote! {
        #[automatically_derived]
        impl #parameters #library::Outcome for #ident #arguments #bounds {
            type Borrowing<'__probe> = #borrowing;
            const VARIANTS: &'static [#private::Variant] = &[#(#schemas),*];

            #[inline(always)]
            fn __with_sums(&self, #take: impl #private::FnOnce(#private::u32, &[#private::Addend])) {
                match *self { #(#patterns => #take(#indices, #sums),)* }
            }

            #[inline]
            fn __write(&self, #body: &mut #private::Body<'_>) {
                match *self { #(#patterns => #writes)* }
            }

            #[inline]
            fn __read(
                #variant: #private::u32,
                mut #reader: #private::Reader<'_>,
            ) -> #private::Option<<Self as #library::Outcome>::Borrowing<'_>> {
                match #variant {
                    #(#indices => #private::Some(#reads),)*
                    _ => #private::None,
                }
            }
        }
    }
}

fn stand_in(item: &DeriveInput, library: &TokenStream) -> TokenStream {
    let (ident, private) = (&item.ident, quote!(#library::__private));
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    quote! {
        impl #parameters #library::Outcome for #ident #arguments #bounds {
            type Borrowing<'__probe> = Self;
            const VARIANTS: &'static [#private::Variant] = &[];
            fn __with_sums(&self, _: impl #private::FnOnce(#private::u32, &[#private::Addend])) {}
            fn __write(&self, _: &mut #private::Body<'_>) {}
            fn __read(_: #private::u32, _: #private::Reader<'_>) -> #private::Option<Self> { #private::None }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn words_are_parted_and_acronyms_stay_whole() {
        let names = ["Fail", "WouldBlock", "IOError", "BadCRC", "EOF", "Utf8Error", "Http2", "Not_Found", "ÜberLauf"];
        let snakes =
            ["fail", "would_block", "io_error", "bad_crc", "eof", "utf8_error", "http2", "not_found", "über_lauf"];
        assert_eq!(names.map(snake_case), snakes);
    }
}
