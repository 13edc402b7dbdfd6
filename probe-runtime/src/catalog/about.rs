//! The texts and details of a site.
//!
//! Each pointer in a static is a relocation, which every start of the program pays for. Regions are many, so theirs
//! are made by a function when they are asked for: addresses in code need no relocation.

use super::{Schema, Site};

#[derive(Clone, Copy)]
pub struct About {
    /// The module and the file; for a function also its qualifiers and its signature. Zero bytes part them.
    pub(crate) text: &'static str,
    pub(crate) name: Option<&'static str>,
    pub(crate) category: Option<&'static str>,
    pub(crate) detail: Detail,
}

/// What only some kinds of sites have.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    None,
    /// The name of a type that is declared inside the function.
    Function(&'static str),
    /// A function of C++, with its path.
    Cpp(&'static str),
    Event(&'static Schema),
    /// An enum, with a site for each variant.
    Phases(&'static [Site]),
    /// A variant, with its enum's site.
    Phase(&'static Site),
    /// A counter, with its doc comment.
    Counter(&'static str),
}

impl About {
    pub const NOTHING: Self = Self::new("", Detail::None);

    const fn new(text: &'static str, detail: Detail) -> Self {
        Self { text, name: None, category: None, detail }
    }

    /// This and [`Self::named`] are called from each region's code, which a call keeps smaller than their stores would.
    #[inline(never)]
    pub const fn function(text: &'static str, inner_type: &'static str) -> Self {
        Self::new(text, Detail::Function(inner_type))
    }

    #[inline(never)]
    pub const fn named(text: &'static str, name: &'static str) -> Self {
        Self::new(text, Detail::None).name(name)
    }

    pub const fn event(text: &'static str, name: &'static str, schema: &'static Schema) -> Self {
        Self::new(text, Detail::Event(schema)).name(name)
    }

    pub const fn phases(text: &'static str, name: &'static str, variants: &'static [Site]) -> Self {
        Self::new(text, Detail::Phases(variants)).name(name)
    }

    pub const fn phase(text: &'static str, name: &'static str, of_enum: &'static Site) -> Self {
        Self::new(text, Detail::Phase(of_enum)).name(name)
    }

    pub const fn counter(text: &'static str, name: &'static str, description: &'static str) -> Self {
        Self::new(text, Detail::Counter(description)).name(name)
    }

    pub const fn category(self, category: &'static str) -> Self {
        Self { category: Some(category), ..self }
    }

    pub const fn name(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }
}
