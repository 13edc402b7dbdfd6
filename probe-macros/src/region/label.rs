//! The text that describes a function to the runtime: module, file, qualifiers and signature, between NULs.

use super::signature::{Parameter, Signature};
use super::spacing::one_line;
use crate::tokens::{fragments, is_any_word, is_word};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

/// Each `cfg` predicate doubles the number of texts. Parameters under further ones are always shown.
const MOST_CONDITIONS: usize = 8;

struct Label {
    /// From the end of the module's path to the opening parenthesis.
    before: String,
    /// Each parameter's text, with the set of `conditions` that it needs as bits.
    parameters: Vec<(String, u32)>,
    after: String,
    conditions: Vec<TokenStream>,
}

/// A constant expression for the text.
pub fn expand(qualifiers: &[TokenTree], signature: &Signature, private: &TokenStream) -> TokenStream {
    let file = signature.name.span().unwrap().file();
    let result =
        if signature.result.is_empty() { String::new() } else { format!(" -> {}", one_line(&signature.result)) };
    let mut label = Label {
        before: format!("\0{file}\0{}fn\0(", qualifier_text(qualifiers)),
        parameters: Vec::new(),
        after: format!("){result}"),
        conditions: Vec::new(),
    };
    for parameter in &signature.parameters {
        label.add(parameter);
    }
    label.choose(0, 0, private)
}

fn qualifier_text(qualifiers: &[TokenTree]) -> String {
    let qualifiers = fragments::flatten(qualifiers);
    let shown = qualifiers.iter().filter(|word| !is_any_word(word, &["default", "safe"]));
    let implied_abi = qualifiers.last().is_some_and(|last| is_word(last, "extern")).then(|| "\"C\" ".to_owned());
    shown.map(|word| format!("{word} ")).chain(implied_abi).collect()
}

impl Label {
    fn add(&mut self, parameter: &Parameter) {
        let mut needed = 0;
        for condition in parameter.conditions() {
            let known = self.conditions.iter().position(|known| known.to_string() == condition.to_string());
            let index = known.unwrap_or(self.conditions.len());
            if index < MOST_CONDITIONS {
                self.conditions.extend(known.is_none().then_some(condition));
                needed |= 1 << index;
            }
        }
        self.parameters.push((one_line(&[&parameter.pattern[..], &parameter.annotation].concat()), needed));
    }

    /// Branches on the conditions from `next` on, given the set of earlier ones that hold.
    fn choose(&self, next: usize, holding: u32, private: &TokenStream) -> TokenStream {
        if let Some(condition) = self.conditions.get(next) {
            let with = self.choose(next + 1, holding | 1 << next, private);
            let without = self.choose(next + 1, holding, private);
            return quote!(if #private::cfg!(#condition) { #with } else { #without });
        }
        let present = self.parameters.iter().filter(|(_, needed)| needed & !holding == 0);
        let parameters: Vec<_> = present.map(|(text, _)| text.as_str()).collect();
        let text = format!("{}{}{}", self.before, parameters.join(", "), self.after);
        quote!(#private::concat!(#private::module_path!(), #text))
    }
}
