//! The fields of an event, or of one variant of an outcome, and the code that describes, writes and reads them.
//!
//! Each use of a field is spelt `<Type as Value>::..` with the user's own tokens. For an unsupported type the errors
//! are then all alike, and the compiler shows only one.

use super::types;
use crate::derive;
use crate::tokens::{find_word, hidden};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, DeriveInput, Member, Result};

struct Field {
    member: Member,
    /// The variable that `Fields::pattern` binds to it.
    binding: Ident,
    of_type: TokenStream,
    /// Where `sum` was written.
    sum: Option<Span>,
}

pub struct Fields {
    fields: Vec<Field>,
    /// The struct or the variant.
    path: TokenStream,
    private: TokenStream,
    /// Fields that may be unaligned cannot be borrowed, so they are copied, as the standard derives do.
    packed: bool,
}

fn is_packed(attribute: &Attribute) -> bool {
    let words = attribute.meta.require_list().map(|list| Vec::from_iter(list.tokens.clone())).unwrap_or_default();
    attribute.path().is_ident("repr") && find_word(&words, &["packed"]).is_some()
}

impl Fields {
    pub fn parse(fields: &syn::Fields, item: &DeriveInput, path: TokenStream, private: &TokenStream) -> Result<Self> {
        let (packed, item) = (item.attrs.iter().any(is_packed), &derive::quiet(&item.ident));
        let parse = |(index, (field, member)): (usize, (&syn::Field, Member))| {
            let arguments = derive::arguments(&field.attrs, "event", &["sum"])?;
            let sum = arguments.first().map(|sum| sum.flag().map(|()| sum.key.span())).transpose()?;
            let binding = hidden(&format!("__probe_field_{index}"));
            Ok(Field { member, binding, of_type: types::freed(&field.ty, item), sum })
        };
        let fields = fields.iter().zip(fields.members()).enumerate().map(parse).collect::<Result<_>>()?;
        Ok(Fields { fields, path, private: private.clone(), packed })
    }

    /// A `&[FieldInfo]`.
    pub fn schema(&self) -> TokenStream {
        let private = &self.private;
        let infos = self.fields.iter().map(|Field { member, of_type, sum, .. }| {
            let name = match member {
                Member::Named(name) => name.unraw().to_string(),
                Member::Unnamed(position) => position.index.to_string(),
            };
            let summed = sum.is_some();
            quote!(#private::FieldInfo { name: #name, summed: #summed, shape: <#of_type as #private::Value>::SHAPE })
        });
        quote!(&[#(#infos),*])
    }

    /// A pattern for `*self`, which `sums` and `write` need.
    pub fn pattern(&self) -> TokenStream {
        let (path, mode) = (&self.path, (!self.packed).then(|| quote!(ref)));
        let fields = self.fields.iter().map(|Field { member, binding, .. }| quote!(#member: #mode #binding));
        quote!(#path { #(#fields),* })
    }

    /// What makes a reference of a variable of the pattern.
    fn borrow(&self) -> Option<TokenStream> {
        self.packed.then(|| quote!(&))
    }

    /// An `Addend` for each summed field.
    pub fn sums(&self) -> Vec<TokenStream> {
        let (private, borrow) = (&self.private, self.borrow());
        let addend = |Field { binding, of_type, sum, .. }: &Field| {
            let of_type = types::shown_at(of_type.clone(), (*sum)?);
            Some(quote!(<#of_type as #private::Summable>::addend(#borrow #binding)))
        };
        self.fields.iter().filter_map(addend).collect()
    }

    pub fn write(&self, body: &Ident) -> TokenStream {
        let (private, borrow) = (&self.private, self.borrow());
        let writes = self.fields.iter().map(
            |Field { binding, of_type, .. }| quote!(<#of_type as #private::Value>::write(#borrow #binding, #body);),
        );
        quote!({ #(#writes)* })
    }

    /// An expression that rebuilds the value from a `Reader`, or returns `None`.
    pub fn read(&self, reader: &Ident) -> TokenStream {
        let (path, private) = (&self.path, &self.private);
        let fields = self.fields.iter().map(|Field { member, of_type, .. }| {
            let keep = if types::borrows(of_type.clone()) { quote!(borrowed) } else { quote!(interned) };
            quote!(#member: <#of_type as #private::Value>::read(&mut #reader, #private::#keep)?)
        });
        quote!(#path { #(#fields),* })
    }
}
