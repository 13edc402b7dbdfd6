//! A site is one probe in the source: a static that describes it, and says whether it records.
//!
//! The switch starts out undecided, which reads as on. The first call finds nothing cached in the recorder, takes the
//! cold path, and has the site decided. From then on a site that is off costs one load and one branch.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::Kind;

use crate::event::Schema;
use crate::polled::Polled;
use crate::region::Guard;
use crate::{recorder, selection};

const OFF: u8 = 0;
const ON: u8 = 1;
const UNDECIDED: u8 = 2;

/// What generated code declares for each probe.
pub struct Site {
    switch: AtomicU8,
    pub(crate) kind: Kind,
    pub(crate) level: u8,
    pub(crate) line: u32,
    /// The module and the file; for a function also its qualifiers and its signature. Zero bytes part them, because
    /// each pointer in a static costs a relocation.
    text: &'static str,
    pub(crate) name: Option<&'static str>,
    category: Option<&'static str>,
    pub(crate) detail: Detail,
}

/// What only some kinds of sites have.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    None,
    /// Gives the name of a type that is declared inside the function.
    Function(fn() -> &'static str),
    Event(&'static Schema),
    /// An enum, with a site for each variant.
    Phases(&'static [Site]),
    /// A variant, with its enum's site.
    Phase(&'static Site),
    /// A counter, with its doc comment.
    Counter(&'static str),
}

inventory::collect!(&'static Site);

impl Site {
    /// Stands in for a probe that the build leaves out.
    #[allow(clippy::declare_interior_mutable_const, reason = "each use is meant to be a site of its own")]
    pub const BUILT_OUT: Self = Self { switch: AtomicU8::new(OFF), ..Self::new(Kind::Scope, "", 0, Detail::None) };

    pub(crate) const fn new(kind: Kind, text: &'static str, line: u32, detail: Detail) -> Self {
        Self { switch: AtomicU8::new(UNDECIDED), kind, level: 0, line, text, name: None, category: None, detail }
    }

    pub const fn function(text: &'static str, line: u32, inner_type: fn() -> &'static str) -> Self {
        Self::new(Kind::Function, text, line, Detail::Function(inner_type))
    }

    pub const fn async_function(text: &'static str, line: u32, inner_type: fn() -> &'static str) -> Self {
        Self::new(Kind::Future, text, line, Detail::Function(inner_type))
    }

    pub const fn scope(text: &'static str, line: u32, name: &'static str) -> Self {
        Self::new(Kind::Scope, text, line, Detail::None).name(name)
    }

    pub const fn future(text: &'static str, line: u32, name: &'static str) -> Self {
        Self::new(Kind::Future, text, line, Detail::None).name(name)
    }

    pub const fn event(text: &'static str, line: u32, name: &'static str, schema: &'static Schema) -> Self {
        Self::new(Kind::Event, text, line, Detail::Event(schema)).name(name)
    }

    pub const fn phases(text: &'static str, line: u32, name: &'static str, variants: &'static [Self]) -> Self {
        Self::new(Kind::Phases, text, line, Detail::Phases(variants)).name(name)
    }

    pub const fn phase(text: &'static str, line: u32, name: &'static str, of_enum: &'static Self) -> Self {
        Self::new(Kind::Phase, text, line, Detail::Phase(of_enum)).name(name)
    }

    pub(crate) const fn always_on(self) -> Self {
        Self { switch: AtomicU8::new(ON), ..self }
    }

    pub const fn level(self, level: u8) -> Self {
        Self { level, ..self }
    }

    pub const fn category(self, category: &'static str) -> Self {
        Self { category: Some(category), ..self }
    }

    pub const fn name(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// `instance` names a closure inside the function, which tells a generic function's instantiations apart.
    #[inline(always)]
    pub fn enter(&'static self, instance: &'static str) -> Guard {
        if self.is_off() { Guard::OFF } else { Guard::new(recorder::enter(self, instance)) }
    }

    #[inline(always)]
    pub fn polled<F>(&'static self, instance: &'static str, future: F) -> Polled<F> {
        Polled::new(self, instance, future)
    }

    /// For an enum's site: switches to the variant with this index, or to none if there is no such variant.
    #[inline(always)]
    pub fn switch_phase(&'static self, index: usize) {
        if !self.is_off() {
            recorder::switch_phase(self, index);
        }
    }

    /// For an enum's site, which itself stays on once it has been.
    #[inline]
    pub fn any_phase_is_on(&'static self) -> bool {
        self.is_on() && matches!(self.detail, Detail::Phases(phases) if !phases.iter().all(Self::is_off))
    }

    #[inline(always)]
    pub(crate) fn is_off(&self) -> bool {
        self.switch.load(Relaxed) == OFF
    }

    /// Whether it records, deciding that first if need be.
    #[inline]
    pub(crate) fn is_on(&'static self) -> bool {
        if self.is_undecided() {
            selection::decide_first(self);
        }
        self.switch.load(Relaxed) == ON
    }

    #[inline(always)]
    pub(crate) fn is_undecided(&self) -> bool {
        self.switch.load(Relaxed) == UNDECIDED
    }

    pub(crate) fn switch(&self, on: bool) {
        self.switch.store(if on { ON } else { OFF }, Relaxed);
    }

    /// The module, the file, the qualifiers and the signature, each empty where the site has none.
    pub(crate) fn texts(&self) -> [&'static str; 4] {
        let mut parts = self.text.splitn(4, '\0');
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }

    pub(crate) fn category_name(&self) -> &'static str {
        self.category.unwrap_or("user")
    }

    pub(crate) fn description(&self) -> &'static str {
        if let Detail::Counter(description) = self.detail { description.trim() } else { "" }
    }

    /// The sites that are linked in, and not built out.
    pub(crate) fn linked() -> impl Iterator<Item = &'static Self> {
        let submitted = inventory::iter::<&'static Self>.into_iter().copied().filter(|site| !site.text.is_empty());
        submitted.flat_map(|site| {
            let variants = if let Detail::Phases(variants) = site.detail { variants } else { &[] };
            std::iter::once(site).chain(variants)
        })
    }
}

/// Whether a build keeps a probe: its level is at `most` that high, and its category is `listed` as in, or is one of
/// the `others` and those are in.
pub const fn kept(level: u8, category: &str, most: i16, mut listed: &[(&str, bool)], others: bool) -> bool {
    let mut included = others;
    while let [(name, includes), rest @ ..] = listed {
        if name.as_bytes().eq_ignore_ascii_case(category.as_bytes()) {
            included = *includes;
        }
        listed = rest;
    }
    level as i16 <= most && included
}
