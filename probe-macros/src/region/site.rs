//! The expressions that declare a region's site and enter it.

use super::options::Options;
use crate::arguments::{self, Value};
use crate::site::Site;
use crate::skip_list;
use crate::tokens::hidden;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;

/// What differs between a function's site and that of a `scope!` or `future!`.
pub struct Origin {
    /// Items that `about` needs.
    pub items: TokenStream,
    pub kind: TokenStream,
    pub line: TokenStream,
    /// An expression for the site's `About`, without its category.
    pub about: TokenStream,
    /// The text that tells a generic function's instantiations apart.
    pub instance: TokenStream,
}

pub struct Region<'a> {
    pub site: Site,
    pub options: &'a Options,
    /// What builds it out, in the list of `PROBE_BUILD_SKIP`.
    entry: Option<String>,
}

impl<'a> Region<'a> {
    /// `function` is the name of the one that it is, if it is one.
    pub fn new(options: &'a Options, function: Option<&TokenTree>) -> Self {
        let library = arguments::library(options.library.as_ref());
        let mut site = Site::with_switches(library, options.level.clone(), options.category.clone());
        let name = match &options.name {
            Some(Value::Literal(name)) => Some(name.clone()),
            Some(Value::Constant(_)) => None,
            None => function.map(TokenTree::to_string),
        };
        let span = function.map_or_else(Span::call_site, TokenTree::span);
        let entry = name.and_then(|name| skip_list::entry_for(&name, span)).map(ToString::to_string);
        if entry.is_some() {
            site.build_out();
        }
        Region { site, options, entry }
    }

    /// An item that stands in for a site that is built out. It leaves no code in the binary, but the constants and
    /// the path in the arguments are still checked, and still count as used.
    pub fn mention(&self) -> Option<TokenStream> {
        fn is_constant<T>(value: &Option<Value<T>>) -> bool {
            matches!(value, Some(Value::Constant(_)))
        }
        let (private, Options { level, category, name, library, .. }) = (&self.site.private, self.options);
        let entry = self.entry.iter();
        let has_arguments = is_constant(level) || is_constant(category) || is_constant(name) || library.is_some();
        (has_arguments || self.entry.is_some()).then(|| {
            let (level, category, name) = (self.site.level(), self.site.category(), name.iter());
            quote! {
                #(#private::submit!(#private::Skipped::By(#entry));)*
                const _: (#private::Site, #private::About) =
                    (#private::Site::BUILT_OUT #level, #private::About::NOTHING #category #(.name(#name))*);
            }
        })
    }

    /// A statement that opens the region until the end of the enclosing block.
    pub fn guard(&self, origin: &Origin) -> TokenStream {
        let (private, instance, guard) = (&self.site.private, &origin.instance, hidden("__probe_guard"));
        let entered = self.block(origin, quote!(__PROBE_SITE.enter(#instance)), quote!(#private::Guard::OFF));
        quote!(let #guard = #entered;)
    }

    /// An expression for `future` as a region.
    pub fn around(&self, origin: &Origin, future: TokenStream) -> TokenStream {
        let (private, region) = (&self.site.private, self.async_region(origin));
        quote!(#private::AsyncRegion::around(#region, #future))
    }

    /// The statements of an async body that run `future` as a region, without ever moving it.
    pub fn await_in_place(&self, origin: &Origin, future: TokenStream) -> TokenStream {
        let (private, region) = (&self.site.private, self.async_region(origin));
        let (call, pinned) = (hidden("__probe_call"), hidden("__probe_future"));
        quote! {
            let mut #call = #private::Call::of(|| #region);
            let #pinned = #private::pin!(#future);
            #private::Call::borrowing(&mut #call, #pinned).await
        }
    }

    fn async_region(&self, origin: &Origin) -> TokenStream {
        let (private, instance) = (&self.site.private, &origin.instance);
        self.block(origin, quote!(__PROBE_SITE.async_region(#instance)), quote!(#private::AsyncRegion::OFF))
    }

    fn block(&self, origin: &Origin, on: TokenStream, off: TokenStream) -> TokenStream {
        let site @ Site { private, .. } = &self.site;
        if site.is_built_out() {
            let mention = self.mention();
            return quote!({ #mention #off });
        }
        let (Origin { items, kind, line, about, .. }, category) = (origin, site.category());
        let value = site.value(quote!(#private::Site::computed(#private::Kind::#kind, #line, __probe_about)));
        let (submit, entered) = (site.submit(quote!(&__PROBE_SITE)), site.choose(on, off));
        quote!({
            #items
            fn __probe_about() -> #private::About { #about #category }
            static __PROBE_SITE: #private::Site = #value;
            #submit
            #entered
        })
    }
}
