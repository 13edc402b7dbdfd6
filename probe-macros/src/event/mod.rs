//! `#[derive(Event)]` and `#[derive(Outcome)]`.

mod fields;
pub mod outcome;
mod types;

use crate::arguments::{self, Argument, Value};
use crate::derive;
use crate::site::Site;
use crate::tokens::hidden;
use fields::Fields;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Result};

const KEYS: &[&str] = &["name", "level", "category", "outcome", "decode", "crate"];

struct Event<'a> {
    item: &'a DeriveInput,
    site: Site,
    name: Value<String>,
    fields: Fields,
    outcome: Option<TokenStream>,
    decoder: Option<TokenStream>,
}

pub fn derive(input: TokenStream) -> TokenStream {
    derive::run(input, "event", |item, library| Ok(Event::parse(item, library)?.expand()), stand_in)
}

impl<'a> Event<'a> {
    fn parse(item: &'a DeriveInput, library: &TokenStream) -> Result<Self> {
        let data = match &item.data {
            Data::Struct(data) => data,
            Data::Enum(_) => {
                let message = "an event is a struct; write one for each variant, or derive `Outcome` or `Phase` here";
                return Err(derive::wrong_item(item, message));
            }
            Data::Union(_) => return Err(derive::wrong_item(item, "an event cannot be a union; use a struct")),
        };
        derive::refuse_parameters(item, "an event")?;
        let (ident, arguments) = (&derive::quiet(&item.ident), derive::arguments(&item.attrs, "event", KEYS)?);
        let argument = |key| arguments::find(&arguments, key);
        let site = Site::new(library, &arguments)?;
        let name = argument("name").map(Argument::name).transpose()?;
        let outcome = argument("outcome").map(|outcome| outcome.parsed::<syn::TypePath>("a type", "Reply"));
        let decoder = argument("decode").map(|decode| decode.parsed::<syn::ExprPath>("a function's path", "describe"));
        Ok(Event {
            item,
            name: name.unwrap_or_else(|| Value::Literal(ident.unraw().to_string())),
            outcome: outcome.transpose()?.map(|outcome| types::freed(outcome, ident)),
            decoder: decoder.transpose()?.map(|decoder| types::freed(decoder, ident)),
            fields: Fields::parse(&data.fields, item, quote!(#ident), &site.private)?,
            site,
        })
    }

    fn expand(&self) -> TokenStream {
        let Event { item, site, name, fields, .. } = self;
        let (ident, Site { library, private, .. }) = (derive::quiet(&item.ident), site);
        let (parameters, arguments, bounds) = item.generics.split_for_impl();

        let schema = self.schema();
        let value = site.stored(quote!(Event), item.ident.span(), quote!(event), quote!(#name, &__PROBE_SCHEMA));
        let submit = site.submit(quote!(&__PROBE_SITE));
        let site_if_kept = site.choose(quote!(#private::Some(&__PROBE_SITE)), quote!(#private::None));

        let (forever, has_outcome) = (types::living_for(item, "'static"), self.outcome.is_some());
        let (body, pattern, sums) = (hidden("__probe_body"), fields.pattern(), fields.sums());
        let (write, sum_count) = (fields.write(&body), sums.len());
        let (methods, ends_with) = (methods(item, library, &forever), self.ends_with(&forever));
        quote! {
            const _: () = {
                const __PROBE_SCHEMA: #private::Schema = #schema;
                static __PROBE_SITE: #private::Site = #value;
                #submit
                // The catalog lists an event that nothing emits, so it is not dead code.
                let _: #private::Option<&#forever> = #private::None;

                #[automatically_derived]
                impl #parameters #library::Event for #ident #arguments #bounds {
                    type Static = #forever;
                    type Sums = [#private::Addend; #sum_count];
                    const HAS_OUTCOME: #private::bool = #has_outcome;

                    #[inline(always)]
                    fn __site() -> #private::Option<&'static #private::Site> {
                        #site_if_kept
                    }

                    #[inline(always)]
                    fn __sums(&self) -> Self::Sums {
                        match *self { #pattern => [#(#sums),*] }
                    }

                    #[inline]
                    fn __write(&self, #body: &mut #private::Body<'_>) {
                        match *self { #pattern => #write }
                    }
                }

                #ends_with
                #methods
            };
        }
    }

    fn schema(&self) -> TokenStream {
        let Site { library, private, .. } = &self.site;
        let (fields, outcome) = (self.fields.schema(), self.outcome.clone().unwrap_or(quote!(#private::NoOutcome)));
        let decode = self.decoder.iter().map(|decoder| {
            let [reader, variant, exit_reader] = ["__probe_reader", "__probe_variant", "__probe_exit"].map(hidden);
            let event = self.fields.read(&reader);
            let read_outcome = types::member(&outcome, quote!(#library::Outcome), "__read");
            // The decoder comes last, so that an error about it can name the event's type.
            quote! {
                |mut #reader, #variant, #exit_reader| #private::Some(#private::Decoder::decode(
                    &#event,
                    #private::read_outcome(#variant, #exit_reader, #read_outcome)?,
                    #decoder,
                ))
            }
        });
        quote!(#private::Schema::new(#fields, <#outcome as #library::Outcome>::VARIANTS) #(.decoded_by(#decode))*)
    }

    fn ends_with(&self, event: &TokenStream) -> Option<TokenStream> {
        let (Site { library, private, .. }, outcome) = (&self.site, self.outcome.as_ref()?);
        let [value, begun] = ["__probe_outcome", "__probe_begun"].map(hidden);
        Some(quote! {
            #[automatically_derived]
            impl #library::EndsWith<#outcome> for #event {
                #[inline(always)]
                fn __end(#value: &#outcome, #begun: #private::Begun<'_>) {
                    <#outcome as #library::Outcome>::__end(#value, #begun);
                }
            }
        })
    }
}

/// `forever` is the event's type in its guards.
fn methods(item: &DeriveInput, library: &TokenStream, forever: &TokenStream) -> TokenStream {
    let (vis, ident) = (&item.vis, derive::quiet(&item.ident));
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    quote! {
        impl #parameters #ident #arguments #bounds {
            /// Records this event as an instant.
            #[inline(always)]
            #vis fn emit(&self) {
                #library::__private::emit(self);
            }

            /// Begins an interval in this thread's call tree. Its guard ends it.
            #[inline(always)]
            #vis fn begin(&self) -> #library::Interval<#forever> {
                #library::__private::begin(self)
            }

            /// Begins an interval that may end on any thread, in any order. Its guard ends it.
            #[inline(always)]
            #vis fn begin_detached(&self) -> #library::Detached<#forever> {
                #library::__private::begin_detached(self)
            }

            /// Whether this event is switched on, and so whether costly fields are worth computing.
            #[inline(always)]
            #[must_use]
            #vis fn enabled() -> #library::__private::bool {
                #library::__private::enabled::<Self>()
            }
        }
    }
}

fn stand_in(item: &DeriveInput, library: &TokenStream) -> TokenStream {
    let (ident, private) = (&item.ident, quote!(#library::__private));
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    let methods = methods(item, library, &quote!(#private::Refused));
    quote! {
        impl #parameters #library::Event for #ident #arguments #bounds {
            type Static = #private::Refused;
            type Sums = [#private::Addend; 0];
            const HAS_OUTCOME: #private::bool = false;
            fn __site() -> #private::Option<&'static #private::Site> { #private::None }
            fn __sums(&self) -> Self::Sums { [] }
            fn __write(&self, _: &mut #private::Body<'_>) {}
        }
        #methods
    }
}
