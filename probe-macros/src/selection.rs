//! Which probes this build keeps: `PROBE_BUILD_LEVEL` and `PROBE_BUILD_CATEGORIES`.

use crate::arguments::{Value, is_category};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::num::IntErrorKind;
use std::sync::LazyLock;

const EVERY_LEVEL: i16 = u8::MAX as i16;
const NO_LEVEL: i16 = -1;

pub struct Selection {
    finest: i16,
    /// Categories, each with whether it is included. The last mention decides.
    listed: Vec<(String, bool)>,
    complaints: Vec<String>,
}

pub enum Verdict {
    Kept,
    BuiltOut,
    /// Kept if this constant expression is true.
    KeptIf(TokenStream),
}

pub fn current() -> &'static Selection {
    // Cargo tracks `option_env!`: a change rebuilds this crate, and with it every crate that has probes.
    static CURRENT: LazyLock<Selection> = LazyLock::new(|| {
        Selection::parse(
            option_env!("PROBE_BUILD_LEVEL").unwrap_or_default(),
            option_env!("PROBE_BUILD_CATEGORIES").unwrap_or_default(),
        )
    });
    &CURRENT
}

impl Selection {
    fn parse(level: &str, categories: &str) -> Self {
        let mut complaints = Vec::new();
        let finest = parse_level(level).unwrap_or_else(|| {
            complaints.push(format!(
                "PROBE_BUILD_LEVEL is `{level}`; use a number, `all`, or `-1` or `off` to remove every probe"
            ));
            EVERY_LEVEL
        });
        let listed = parse_categories(categories).unwrap_or_else(|| {
            complaints.push(format!(
                "PROBE_BUILD_CATEGORIES is `{categories}`; use words between commas, as in `user,task` or `-internal`"
            ));
            Vec::new()
        });
        Selection { finest, listed, complaints }
    }

    fn keeps_unlisted(&self) -> bool {
        self.listed.first().is_none_or(|(_, included)| !included)
    }

    fn keeps_category(&self, category: &str) -> bool {
        let last = self.listed.iter().rfind(|(listed, _)| listed.eq_ignore_ascii_case(category));
        last.map_or_else(|| self.keeps_unlisted(), |(_, included)| *included)
    }

    /// Decides here where the arguments allow it. `private` is the path of the runtime's hidden module.
    pub fn verdict(
        &self,
        level: Option<&Value<u8>>,
        category: Option<&Value<String>>,
        private: &TokenStream,
    ) -> Verdict {
        let (default_level, default_category) = (Value::Literal(0), Value::Literal("user".to_owned()));
        let (level, category) = (level.unwrap_or(&default_level), category.unwrap_or(&default_category));
        let by_level = match level {
            Value::Literal(level) => Some(i16::from(*level) <= self.finest),
            Value::Constant(_) if self.finest == NO_LEVEL => Some(false),
            Value::Constant(_) => (self.finest == EVERY_LEVEL).then_some(true),
        };
        let by_category = match category {
            Value::Literal(category) => Some(self.keeps_category(category)),
            Value::Constant(_) => self.listed.is_empty().then_some(true),
        };
        match (by_level, by_category) {
            (Some(false), _) | (_, Some(false)) => Verdict::BuiltOut,
            (Some(true), Some(true)) => Verdict::Kept,
            _ => {
                let selection = self.fields();
                Verdict::KeptIf(quote!(#private::kept(#level, #category, #selection)))
            }
        }
    }

    fn fields(&self) -> TokenStream {
        let (finest, unlisted) = (self.finest, self.keeps_unlisted());
        let listed = self.listed.iter().map(|(category, included)| quote!((#category, #included)));
        quote!(#finest, &[#(#listed),*], #unlisted)
    }

    /// The selection as a tuple, after an error for each bad variable.
    pub fn expand(&self) -> TokenStream {
        let errors = self.complaints.iter().map(|text| syn::Error::new(Span::call_site(), text).into_compile_error());
        let fields = self.fields();
        quote!({ #(#errors)* (#fields) })
    }
}

fn parse_level(text: &str) -> Option<i16> {
    match text.trim().to_ascii_lowercase().as_str() {
        "" | "all" => Some(EVERY_LEVEL),
        "off" => Some(NO_LEVEL),
        number => match number.parse::<i16>() {
            Ok(level) => Some(level.clamp(NO_LEVEL, EVERY_LEVEL)),
            Err(error) if *error.kind() == IntErrorKind::PosOverflow => Some(EVERY_LEVEL),
            Err(error) if *error.kind() == IntErrorKind::NegOverflow => Some(NO_LEVEL),
            Err(_) => None,
        },
    }
}

fn parse_categories(text: &str) -> Option<Vec<(String, bool)>> {
    let mut listed = Vec::new();
    for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        let (word, included) = entry.strip_prefix('-').map_or((entry, true), |word| (word.trim_start(), false));
        if word == "*" || word.eq_ignore_ascii_case("all") {
            // It overrides what came before. A first entry that names no category decides for the unlisted ones.
            listed = vec![(String::new(), !included)];
        } else if is_category(word) && !word.contains('*') {
            listed.push((word.to_owned(), included));
        } else {
            return None;
        }
    }
    Some(listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_are_trimmed_clamped_and_of_any_case() {
        let levels = ["", " 2 ", "ALL", "Off", "-7", "300", "99999999", "-99999999"].map(parse_level);
        assert_eq!(levels, [255, 2, 255, -1, -1, 255, 255, -1].map(Some));
        assert_eq!(["fine", "1.5", "1,2"].map(parse_level), [None; 3]);
    }

    #[test]
    fn the_first_entry_decides_for_unlisted_categories_and_the_last_for_listed_ones() {
        let kept = |list| ["user", "task", "internal"].map(|word| Selection::parse("", list).keeps_category(word));
        assert_eq!(kept(" , "), [true, true, true]);
        assert_eq!(kept("User, task,"), [true, true, false]);
        assert_eq!(kept("-internal"), [true, true, false]);
        assert_eq!(kept("user,task,-user"), [false, true, false]);
        assert_eq!(kept("user,ALL"), [true, true, true]);
        assert_eq!(kept("*,-task"), [true, false, true]);
        assert_eq!(kept("-all,task"), [false, true, false]);
    }

    #[test]
    fn a_bad_value_is_one_complaint_and_counts_as_unset() {
        for (level, categories) in [("fine", ""), ("", "user task"), ("", "user,-"), ("", "int*")] {
            let selection = Selection::parse(level, categories);
            assert_eq!((selection.complaints.len(), selection.finest, selection.listed.len()), (1, EVERY_LEVEL, 0));
        }
    }

    #[test]
    fn a_constant_is_checked_only_where_it_matters() {
        let fine = Value::Constant(quote!(FINE));
        let verdict = |level, categories| Selection::parse(level, categories).verdict(Some(&fine), None, &quote!(P));
        assert!(matches!(verdict("", ""), Verdict::Kept));
        assert!(matches!(verdict("all", "user"), Verdict::Kept));
        assert!(matches!(verdict("1", ""), Verdict::KeptIf(_)));
        assert!(matches!(verdict("1", "task"), Verdict::BuiltOut));
        assert!(matches!(verdict("off", ""), Verdict::BuiltOut));
    }
}
