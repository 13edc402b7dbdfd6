//! Sites for regions whose names are known only at run time.

use probe_format::Kind;

use super::registry::MAX_NAME_BYTES;
use super::{About, Detail, Site};
use crate::memory::{Arena, Table, intern};
use crate::sys::{Bounded, prefix, warn};

/// Further names share one region. Without a bound, names made from data would grow for as long as the program runs.
const MAX_NAMES: usize = 100_000;
const OTHER_NAMES: &str = "(further names)";

/// A probe as its source describes it.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs, reason = "only `host` shows it")]
pub struct Description<'a> {
    pub name: &'a str,
    /// Without one, the name is also the path.
    pub cpp_path: Option<&'a str>,
    pub level: u8,
    pub category: &'a str,
    pub file: &'a str,
    pub line: u32,
}

/// A name may stand for guards and for futures, which are regions of two kinds.
pub struct Named {
    pub scope: Site,
    pub future: Site,
}

pub(super) struct NamedSites {
    by_name: Table<Named>,
    count: usize,
}

impl NamedSites {
    pub const fn new() -> Self {
        Self { by_name: Table::new(), count: 0 }
    }

    pub fn site(&mut self, description: Description, arena: &Arena) -> Option<&'static Named> {
        let Description { name, cpp_path, level, category, file, line } = description;
        // A little longer than the registry keeps, so that it is the one to cut and mark.
        let name = prefix(name, MAX_NAME_BYTES + 4);
        let full = self.count >= MAX_NAMES;
        let mut find = |name: &str, may_make: bool| {
            intern(
                &self.by_name,
                name,
                |named| named.scope.name() == Some(name),
                arena,
                || {
                    may_make.then_some(())?;
                    let text = arena.text(Bounded::format(&mut [0; 1024], format_args!("\0{file}")))?;
                    self.count += 1;
                    if full {
                        warn(format_args!(
                            "there are over {MAX_NAMES} run-time names; the rest count as `{OTHER_NAMES}`"
                        ));
                    }
                    let mut about = About::named(text, arena.text(name)?).category(arena.text(category)?);
                    if let Some(path) = cpp_path.filter(|_| !full) {
                        about.detail = Detail::Cpp(arena.text(prefix(path, MAX_NAME_BYTES + 4))?);
                    }
                    let about = arena.keep(about)?;
                    let site = |kind| Site::stored(kind, line, about).level(level);
                    arena.keep(Named { scope: site(Kind::Scope), future: site(Kind::Future) })
                },
            )
        };
        find(name, !full).or_else(|| find(OTHER_NAMES, full))
    }
}
