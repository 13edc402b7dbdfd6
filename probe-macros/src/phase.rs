//! `#[derive(Phase)]`: a site for the enum, which holds one for each variant.

use crate::arguments::Value;
use crate::derive;
use crate::site::Site;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Result};

struct Phase<'a> {
    variant: &'a Ident,
    name: Value<String>,
}

pub fn derive(input: TokenStream) -> TokenStream {
    derive::run(input, "phase", expand, |item, library| methods(item, library, quote!(), quote!(), quote!(false)))
}

fn parse(item: &DeriveInput) -> Result<Vec<Phase<'_>>> {
    let Data::Enum(data) = &item.data else {
        return Err(derive::wrong_item(
            item,
            "`Phase` is derived for an enum; write one with a variant for each phase",
        ));
    };
    derive::refuse_parameters(item, "an enum of phases")?;
    let mut phases: Vec<Phase> = Vec::new();
    for syn::Variant { attrs, ident, fields, .. } in &data.variants {
        if !fields.is_empty() {
            return Err(Error::new_spanned(fields, "a phase has no fields; remove them, or record them in an event"));
        }
        let (name, span) = match derive::arguments(attrs, "phase", &["name"])?.pop() {
            Some(argument) => (argument.name()?, argument.value_span()),
            None => (Value::Literal(format!("{}::{}", item.ident.unraw(), ident.unraw())), ident.span()),
        };
        if let Value::Literal(name) = &name
            && phases.iter().any(|earlier| matches!(&earlier.name, Value::Literal(earlier) if earlier == name))
        {
            return Err(Error::new(span, format!("`{name}` is the name of an earlier phase; choose another")));
        }
        phases.push(Phase { variant: ident, name });
    }
    Ok(phases)
}

fn expand(item: &DeriveInput, library: &TokenStream) -> Result<TokenStream> {
    let phases = parse(item)?;
    let site = Site::new(library, &derive::arguments(&item.attrs, "phase", &["level", "category", "crate"])?)?;
    let (ident, private, count) = (derive::quiet(&item.ident), &site.private, phases.len());

    let name = ident.unraw().to_string();
    let group = site.stored(quote!(Phases), item.ident.span(), quote!(phases), quote!(#name, &__PROBE_PHASES));
    let members = phases.iter().map(|Phase { variant, name }| {
        site.stored(quote!(Phase), variant.span(), quote!(phase), quote!(#name, &__PROBE_SITE))
    });
    let submit = site.submit(quote!(&__PROBE_SITE));

    let (variants, indices) = (Vec::from_iter(phases.iter().map(|phase| derive::quiet(phase.variant))), 0..count);
    let switch_to = |index| site.choose(quote!(__PROBE_SITE.switch_phase(#index)), quote!());
    let index = quote!(match *self { #(Self::#variants {} => #indices,)* });
    let switch = if phases.is_empty() { index } else { switch_to(index) };
    let enabled = site.choose(quote!(__PROBE_SITE.any_phase_is_on()), quote!(false));
    let methods = methods(item, library, switch, switch_to(quote!(#count)), enabled);
    Ok(quote! {
        const _: () = {
            static __PROBE_SITE: #private::Site = #group;
            static __PROBE_PHASES: [#private::Site; #count] = [#(#members),*];
            #submit
            // The catalog lists a phase that nothing switches to, so it is not dead code.
            let _ = || -> [#ident; #count] { [#(#ident::#variants {}),*] };
            #methods
        };
    })
}

fn methods(
    item: &DeriveInput,
    library: &TokenStream,
    switch: TokenStream,
    stop: TokenStream,
    enabled: TokenStream,
) -> TokenStream {
    let (vis, ident) = (&item.vis, derive::quiet(&item.ident));
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    quote! {
        impl #parameters #ident #arguments #bounds {
            /// Ends this thread's current phase of this enum, if it has one, and begins this one.
            #[inline(always)]
            #vis fn switch(&self) {
                #switch
            }

            /// Ends this thread's current phase of this enum, and begins none.
            #[inline(always)]
            #vis fn stop() {
                #stop
            }

            /// Whether any of these phases is switched on.
            #[inline(always)]
            #[must_use]
            #vis fn enabled() -> #library::__private::bool {
                #enabled
            }
        }
    }
}
