//! The list of all probes, for the program itself.

use std::collections::HashSet;

use crate::{control, recorder};

/// What sort of probe something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A function, a scope, a future, or a name given at run time.
    Region,
    /// A typed event.
    Event,
    /// A variant of a phase enum.
    Phase,
    /// A counter.
    Counter,
}

/// One probe of the [`catalog`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CatalogEntry {
    /// What sort of probe it is.
    pub kind: Kind,
    /// A function's whole signature, or the name that it was given.
    pub name: &'static str,
    /// What filters match.
    pub path: &'static str,
    /// It records when this is at most the run's level.
    pub level: u8,
    /// Its category.
    pub category: &'static str,
    /// Its source file.
    pub file: &'static str,
    /// Its line there.
    pub line: u32,
}

/// Every probe that is linked into the program, reached or not, in the order of their paths.
///
/// Names given at run time join when they are registered. A generic function is listed once, with `_` for its type's
/// arguments, until instantiations of it have recorded and take its place.
///
/// ```
/// #[probe::region(level = 2)]
/// fn never_called(steps: u32) {}
///
/// let catalog = probe::catalog();
/// assert!(catalog.iter().any(|entry| entry.name.ends_with("never_called(steps: u32)") && entry.level == 2));
/// ```
#[must_use]
pub fn catalog() -> Vec<CatalogEntry> {
    let Some(probes) = control::with(|state| state.all_probes()) else { return Vec::new() };
    recorder::suspended(|| {
        let instantiated: HashSet<_> =
            probes.iter().filter(|probe| probe.kind().is_region()).map(|probe| probe.origin).collect();
        let entries = probes.iter().filter(|probe| !instantiated.contains(&probe.id)).filter_map(|probe| {
            let kind = match probe.kind() {
                probe_format::Kind::Phases => return None,
                probe_format::Kind::Phase => Kind::Phase,
                probe_format::Kind::Event => Kind::Event,
                kind if kind.is_counter() => Kind::Counter,
                _ => Kind::Region,
            };
            let site = probe.site;
            let (category, file) = (site.category_name(), site.file());
            Some(CatalogEntry {
                kind,
                name: probe.name,
                path: probe.path,
                level: site.level,
                category,
                file,
                line: site.line,
            })
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|entry| (entry.path, entry.name));
        entries
    })
}
