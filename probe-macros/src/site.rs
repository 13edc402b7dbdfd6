//! The static that describes an event, a phase or a counter, and what the build selection leaves of it.

use crate::arguments::{self, Argument, Value};
use crate::selection::{self, Verdict};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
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
        let private = quote!(#library::__private);
        let verdict = selection::current().verdict(level.as_ref(), category.as_ref(), &private);
        Ok(Site { library: library.clone(), private, level, category, verdict })
    }

    /// The first two arguments of every constructor: the module and file, and the line, of the token at `span`.
    pub fn place(&self, span: Span) -> TokenStream {
        // A path through `private` would have the macro's span, and so give the line of the macro's call.
        let (file, line) = (quote_spanned!(span=> ::core::file!()), quote_spanned!(span=> ::core::line!()));
        let private = &self.private;
        quote!(#private::concat!(#private::module_path!(), "\0", #file), #line)
    }

    /// A static's value. What is built out leaves nothing in the binary, but is still checked and counts as used.
    pub fn value(&self, constructor: TokenStream) -> TokenStream {
        let (private, level, category) = (&self.private, self.level.iter(), self.category.iter());
        self.choose(quote!(#constructor #(.level(#level))* #(.category(#category))*), quote!(#private::Site::BUILT_OUT))
    }

    /// An expression that is `kept` or `built_out`, chosen while compiling.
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
