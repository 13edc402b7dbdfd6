//! A site is one probe in the source: a static that describes it, and says whether it records.
//!
//! The switch starts out undecided, which reads as on. The first call finds nothing cached in the recorder, takes the
//! cold path, and has the site decided. From then on a site that is off costs one load and one branch.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::Kind;
use probe_format::characters::trim;

use super::{About, Detail};

const OFF: u8 = 0;
const ON: u8 = 1;
const UNDECIDED: u8 = 2;

/// What generated code declares for each probe. Its pages are written at every start, so it is kept to two words.
pub struct Site {
    switch: AtomicU8,
    pub(crate) kind: Kind,
    pub(crate) level: u8,
    /// Which field `source` has. An enum would take a third word for it.
    is_stored: bool,
    pub(crate) line: u32,
    source: Source,
}

const _: () = assert!(size_of::<Site>() <= 16);

#[derive(Clone, Copy)]
union Source {
    stored: &'static About,
    computed: fn() -> About,
}

inventory::collect!(&'static Site);

impl Site {
    /// Stands in for a probe that the build leaves out.
    #[allow(clippy::declare_interior_mutable_const, reason = "each use is meant to be a site of its own")]
    pub const BUILT_OUT: Self = Self { switch: AtomicU8::new(OFF), ..Self::stored(Kind::Scope, 0, &About::NOTHING) };

    pub const fn stored(kind: Kind, line: u32, stored: &'static About) -> Self {
        Self { switch: AtomicU8::new(UNDECIDED), kind, level: 0, is_stored: true, line, source: Source { stored } }
    }

    pub const fn computed(kind: Kind, line: u32, computed: fn() -> About) -> Self {
        Self { switch: AtomicU8::new(UNDECIDED), kind, level: 0, is_stored: false, line, source: Source { computed } }
    }

    pub(crate) const fn always_on(self) -> Self {
        Self { switch: AtomicU8::new(ON), ..self }
    }

    pub const fn level(self, level: u8) -> Self {
        Self { level, ..self }
    }

    #[inline(always)]
    pub(crate) fn is_off(&self) -> bool {
        self.switch.load(Relaxed) == OFF
    }

    #[inline(always)]
    pub(crate) fn is_switched_on(&self) -> bool {
        self.switch.load(Relaxed) == ON
    }

    #[inline(always)]
    pub(crate) fn is_undecided(&self) -> bool {
        self.switch.load(Relaxed) == UNDECIDED
    }

    pub(crate) fn switch(&self, on: bool) {
        self.switch.store(if on { ON } else { OFF }, Relaxed);
    }

    #[inline(always)]
    fn read<T>(&self, part: impl FnOnce(&About) -> T) -> T {
        // SAFETY: the two constructors set `is_stored` together with `source`, and nothing changes either.
        unsafe { if self.is_stored { part(self.source.stored) } else { part(&(self.source.computed)()) } }
    }

    #[inline(always)]
    pub(crate) fn detail(&self) -> Detail {
        self.read(|about| about.detail)
    }

    pub(crate) fn name(&self) -> Option<&'static str> {
        self.read(|about| about.name)
    }

    /// The module, the file, the qualifiers and the signature, each empty where the site has none.
    pub(crate) fn texts(&self) -> [&'static str; 4] {
        let mut parts = self.read(|about| about.text).splitn(4, '\0');
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }

    pub(crate) fn file(&self) -> &'static str {
        self.texts()[1]
    }

    pub(crate) fn category_name(&self) -> &'static str {
        self.read(|about| about.category).unwrap_or("user")
    }

    pub(crate) fn description(&self) -> &'static str {
        if let Detail::Counter(description) = self.detail() { trim(description) } else { "" }
    }

    /// The sites that are linked in, and not built out.
    pub(crate) fn linked() -> impl Iterator<Item = &'static Self> {
        let submitted = inventory::iter::<&'static Self>.into_iter().copied();
        submitted.filter(|site| site.read(|about| !about.text.is_empty())).flat_map(|site| {
            let variants = if let Detail::Phases(variants) = site.detail() { variants } else { &[] };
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
