//! The static that describes a region, and the expressions that enter it.

use super::options::Options;
use crate::arguments::{self, Value};
use crate::selection::{self, Verdict};
use crate::tokens::hidden;
use proc_macro2::TokenStream;
use quote::quote;

pub struct Site<'a> {
    /// The path of the runtime's hidden module, through which generated code names everything.
    pub private: TokenStream,
    options: &'a Options,
    verdict: Verdict,
}

/// What differs between a function's site and that of a `scope!` or `future!`.
pub struct Origin {
    /// Items that `constructor` needs.
    pub items: TokenStream,
    pub constructor: TokenStream,
    /// The text that tells a generic function's instantiations apart.
    pub instance: TokenStream,
}

impl<'a> Site<'a> {
    pub fn new(options: &'a Options) -> Self {
        let library = arguments::library(options.library.as_ref());
        let private = quote!(#library::__private);
        let verdict = selection::current().verdict(options.level.as_ref(), options.category.as_ref(), &private);
        Site { private, options, verdict }
    }

    pub fn is_built_out(&self) -> bool {
        matches!(self.verdict, Verdict::BuiltOut)
    }

    /// An item that stands in for a site that is built out. It leaves nothing in the binary, but the constants and
    /// the path in the arguments are still checked, and still count as used.
    pub fn mention(&self) -> Option<TokenStream> {
        fn is_constant<T>(value: &Option<Value<T>>) -> bool {
            matches!(value, Some(Value::Constant(_)))
        }
        let (private, Options { level, category, name, library, .. }) = (&self.private, self.options);
        (is_constant(level) || is_constant(category) || is_constant(name) || library.is_some()).then(|| {
            let (settings, name) = (self.settings(), name.iter());
            quote!(const _: #private::Site = #private::Site::BUILT_OUT #settings #(.name(#name))*;)
        })
    }

    /// A statement that opens the region until the end of the enclosing block.
    pub fn guard(&self, origin: &Origin) -> TokenStream {
        let (private, instance, guard) = (&self.private, &origin.instance, hidden("__probe_guard"));
        let entered = self.block(origin, quote!(__PROBE_SITE.enter(#instance)), quote!(#private::Guard::OFF));
        quote!(let #guard = #entered;)
    }

    /// An expression for `future` as a region.
    pub fn around(&self, origin: &Origin, future: TokenStream) -> TokenStream {
        let (private, instance, inner) = (&self.private, &origin.instance, hidden("__probe_future"));
        let polled =
            self.block(origin, quote!(__PROBE_SITE.polled(#instance, #inner)), quote!(#private::Polled::off(#inner)));
        // As a scrutinee, the user's code cannot see the site's items, and its temporaries outlive an `.await`.
        quote!(match #future { #inner => #polled })
    }

    fn settings(&self) -> TokenStream {
        let (level, category) = (self.options.level.iter(), self.options.category.iter());
        quote!(#(.level(#level))* #(.category(#category))*)
    }

    fn block(&self, Origin { items, constructor, .. }: &Origin, on: TokenStream, off: TokenStream) -> TokenStream {
        let (private, settings) = (&self.private, self.settings());
        let (site, value) = match &self.verdict {
            Verdict::Kept => (quote!(#constructor #settings), on),
            // Both choices are made while compiling, so even a debug build holds no text of the branch not taken.
            Verdict::KeptIf(kept) => (
                quote!(if #kept { #constructor #settings } else { #private::Site::BUILT_OUT }),
                quote!(if const { #kept } { #on } else { #off }),
            ),
            Verdict::BuiltOut => {
                let mention = self.mention();
                return quote!({ #mention #off });
            }
        };
        quote!({
            #items
            static __PROBE_SITE: #private::Site = #site;
            #private::submit!(&__PROBE_SITE);
            #value
        })
    }
}
