//! The expressions that declare a region's site and enter it.

use super::options::Options;
use crate::arguments::{self, Value};
use crate::site::Site;
use crate::tokens::hidden;
use proc_macro2::TokenStream;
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
}

impl<'a> Region<'a> {
    pub fn new(options: &'a Options) -> Self {
        let library = arguments::library(options.library.as_ref());
        Region { site: Site::with_switches(library, options.level.clone(), options.category.clone()), options }
    }

    /// An item that stands in for a site that is built out. It leaves nothing in the binary, but the constants and
    /// the path in the arguments are still checked, and still count as used.
    pub fn mention(&self) -> Option<TokenStream> {
        fn is_constant<T>(value: &Option<Value<T>>) -> bool {
            matches!(value, Some(Value::Constant(_)))
        }
        let (private, Options { level, category, name, library, .. }) = (&self.site.private, self.options);
        (is_constant(level) || is_constant(category) || is_constant(name) || library.is_some()).then(|| {
            let (level, category, name) = (self.site.level(), self.site.category(), name.iter());
            quote! {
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
