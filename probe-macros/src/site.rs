//! The static that describes a probe of any kind, and what the build selection leaves of it.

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
        Ok(Self::with_switches(library.clone(), level, category))
    }

    pub fn with_switches(library: TokenStream, level: Option<Value<u8>>, category: Option<Value<String>>) -> Self {
        let private = quote!(#library::__private);
        let verdict = selection::current().verdict(level.as_ref(), category.as_ref(), &private);
        Site { library, private, level, category, verdict }
    }

    /// Whether that is known from literals alone.
    pub fn is_built_out(&self) -> bool {
        matches!(self.verdict, Verdict::BuiltOut)
    }

    /// The calls that give a constructor's result its level and category.
    pub fn switches(&self) -> TokenStream {
        let (level, category) = (self.level.iter(), self.category.iter());
        quote!(#(.level(#level))* #(.category(#category))*)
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
        let (private, switches) = (&self.private, self.switches());
        self.choose(quote!(#constructor #switches), quote!(#private::Site::BUILT_OUT))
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
