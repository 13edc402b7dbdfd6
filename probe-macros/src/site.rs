//! The static that describes a probe of any kind, and what the build selection leaves of it.

use crate::arguments::{self, Argument, Value};
use crate::selection::{self, Verdict};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Result;

pub struct Site {
    pub library: TokenStream,
    /// The path of the runtime's hidden module, through which generated code names everything.
    pub private: TokenStream,
    level: Option<Value<u8>>,
    category: Option<Value<String>>,
    verdict: Verdict,
}

impl Site {
    /// Reads `level` and `category` from among `arguments`.
    pub fn new(library: &TokenStream, arguments: &[Argument]) -> Result<Self> {
        let level = arguments::find(arguments, "level").map(Argument::level).transpose()?;
        let category = arguments::find(arguments, "category").map(Argument::category).transpose()?;
        Ok(Self::with_switches(library.clone(), level, category))
    }

    pub fn with_switches(library: TokenStream, level: Option<Value<u8>>, category: Option<Value<String>>) -> Self {
        let private = quote!(#library::__private);
        let verdict = selection::current().verdict(level.as_ref(), category.as_ref(), &private);
        Site { library, private, level, category, verdict }
    }

    pub fn build_out(&mut self) {
        self.verdict = Verdict::BuiltOut;
    }

    /// Whether that is known from literals alone.
    pub fn is_built_out(&self) -> bool {
        matches!(self.verdict, Verdict::BuiltOut)
    }

    /// The call that gives a `Site` its level.
    pub fn level(&self) -> TokenStream {
        let level = self.level.iter();
        quote!(#(.level(#level))*)
    }

    /// The call that gives an `About` its category.
    pub fn category(&self) -> TokenStream {
        let category = self.category.iter().map(Value::in_code);
        quote!(#(.category(#category))*)
    }

    /// The value of a site at `span` whose `About` is in a static. `details` follow the text in its `constructor`.
    pub fn stored(
        &self,
        kind: impl ToTokens,
        span: Span,
        constructor: TokenStream,
        details: TokenStream,
    ) -> TokenStream {
        // A path through `private` would have the macro's span, and so give the line of the macro's call.
        let (file, line) = (quote_spanned!(span=> ::core::file!()), quote_spanned!(span=> ::core::line!()));
        let (private, category) = (&self.private, self.category());
        let text = quote!(#private::concat!(#private::module_path!(), "\0", #file));
        let about = quote!(#private::About::#constructor(#text, #details) #category);
        let about = self.choose(about, quote!(#private::About::NOTHING));
        let value = self.value(quote!(#private::Site::stored(#private::Kind::#kind, #line, &__PROBE_ABOUT)));
        quote!({
            static __PROBE_ABOUT: #private::About = #about;
            #value
        })
    }

    /// A static's value. What is built out leaves nothing in the binary, but is still checked and counts as used.
    pub fn value(&self, constructor: TokenStream) -> TokenStream {
        let (private, level) = (&self.private, self.level());
        self.choose(quote!(#constructor #level), quote!(#private::Site::BUILT_OUT))
    }

    /// An expression that is `kept` or `built_out`, chosen while compiling, so that even a debug build holds no text
    /// of the other.
    pub fn choose(&self, kept: TokenStream, built_out: TokenStream) -> TokenStream {
        match &self.verdict {
            Verdict::Kept => kept,
            Verdict::KeptIf(condition) => quote!(if const { #condition } { #kept } else { #built_out }),
            Verdict::BuiltOut => quote!(if false { #kept } else { #built_out }),
        }
    }

    /// An item that puts the site behind `reference` into the catalog.
    pub fn submit(&self, reference: TokenStream) -> TokenStream {
        let private = &self.private;
        match self.verdict {
            Verdict::BuiltOut => quote!(const _: () = { let _ = || #reference; };),
            _ => quote!(#private::submit!(#reference);),
        }
    }
}
