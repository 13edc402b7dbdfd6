//! Which sites are on.

use probe_format::{Filter, Kind, cpp};

use super::{Catalog, Detail, STEP, Site};
use crate::store::Store;
use crate::sys::{Quoted, warn};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Off,
    UpTo(u8),
}

impl Level {
    pub fn from_number(number: i128) -> Self {
        if number < 0 { Self::Off } else { Self::UpTo(number.try_into().unwrap_or(u8::MAX)) }
    }
}

/// What was asked for. The program and `probe set` can change it.
#[derive(Clone, Copy)]
pub struct Selection {
    /// `None` until someone asks for regions.
    pub level: Option<Level>,
    pub filter: Filter<'static>,
    pub categories: Filter<'static>,
    pub counters: Option<Filter<'static>>,
    /// Whether the program has attached a counter.
    pub attached: bool,
}

impl Selection {
    pub fn asks_for_anything(&self) -> bool {
        let counters = self.counters.is_some_and(|counters| !counters.globs().eq([("*", false)]));
        self.attached || self.level.map_or(counters, |level| level != Level::Off)
    }

    /// `paths` are all that the filter may know the site by.
    fn admits(&self, site: &Site, paths: &[&str]) -> bool {
        let by_level = match self.level {
            Some(Level::UpTo(level)) => site.level <= level,
            Some(Level::Off) => false,
            None => site.kind.is_counter() && self.counters.is_some(),
        };
        by_level && self.categories.admits(site.category_name()) && self.filter.admits_any(paths)
    }
}

/// Each of these is given the store only while the run lasts. Without it, every site is off.
impl Catalog {
    /// Switches a site for the first time, and remembers it.
    pub fn decide(&mut self, site: &'static Site, store: Option<&mut Store>) {
        if site.is_undecided() {
            let remembered = self.decided.push(&self.registry.arena, site).is_some();
            site.switch(remembered && store.is_some_and(|store| self.selects(site, store)));
        }
    }

    /// Switches all remembered sites anew.
    pub fn decide_again(&mut self, mut store: Option<&mut Store>) {
        for site in self.decided.iter() {
            site.switch(store.as_mut().is_some_and(|store| self.selects(site, store)));
        }
    }

    fn selects(&mut self, site: &'static Site, store: &mut Store) -> bool {
        let (Some(selection), Some(probe)) = (self.selection, self.registry.of_site(site, Some(store))) else {
            return false;
        };
        probe.mark_reached();
        match site.detail() {
            Detail::Phases(phases) => {
                for phase in phases {
                    let path = self.registry.of_site(phase, Some(store)).map(|phase| phase.path);
                    phase.switch(path.is_some_and(|path| selection.admits(phase, &[path, probe.path])));
                }
                // An enum that has been on stays on, so that a switch still ends the phase that a thread is in.
                phases.iter().any(|phase| !phase.is_off()) || !(site.is_off() || site.is_undecided())
            }
            Detail::Counter(_) if probe.counter.holders.get() > 0 => true,
            Detail::Counter(_) => probe.counter.attached.get().unwrap_or_else(|| {
                let names = [probe.name, probe.path];
                selection.admits(site, &[probe.path])
                    && selection.counters.is_none_or(|counters| counters.admits_any(&names))
            }),
            Detail::Cpp(_) => {
                !probe.is_throttled() && selection.admits(site, &[probe.path, cpp::without_ordinal(probe.name)])
            }
            _ if std::ptr::eq(site, &STEP) => selection.level != Some(Level::Off),
            _ => !probe.is_throttled() && selection.admits(site, &[probe.path]),
        }
    }

    /// A misspelt name would otherwise give a report that merely lacks a row.
    pub fn warn_of_unknown_counters(&mut self, store: Option<&mut Store>) {
        let Some(filter) = self.selection.and_then(|selection| selection.counters) else { return };
        self.registry.complete(store);
        let counters = self.registry.probes().iter().filter(|probe| Kind::is_counter(probe.kind()));
        for (glob, _) in filter.globs().filter(|&(glob, _)| glob != "*") {
            if !counters.clone().any(|probe| filter.matches(glob, probe.name) || filter.matches(glob, probe.path)) {
                let glob = Quoted(glob.as_bytes());
                warn(format_args!("no counter matches {glob} in PROBE_COUNTERS; `probe list` shows those of a run"));
            }
        }
    }
}
