//! Which sites are on.

use probe_format::{Filter, Kind};

use crate::settings::Level;
use crate::site::{Detail, Site};
use crate::state::{self, State};
use crate::text::{Quoted, warn};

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
    pub const NOTHING: Self =
        Self { level: None, filter: Filter::new(""), categories: Filter::new(""), counters: None, attached: false };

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

#[cold]
pub fn decide_first(site: &'static Site) {
    state::with(|state| {
        if site.is_undecided() {
            let remembered = state.decided.push(&state.registry.arena, site).is_some();
            site.switch(remembered && state.selects(site));
        }
    });
}

impl State {
    fn selects(&mut self, site: &'static Site) -> bool {
        let selection = self.selection;
        let recording = self.store.is_some() && !self.control.finished;
        let Some(probe) = recording.then(|| self.probe_of_site(site)).flatten() else { return false };
        probe.mark_reached();
        match site.detail() {
            Detail::Phases(phases) => {
                for phase in phases {
                    let path = self.probe_of_site(phase).map(|phase| phase.path);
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
            _ => selection.admits(site, &[probe.path]),
        }
    }

    pub fn change_selection(&mut self, change: impl FnOnce(&mut Selection)) {
        change(&mut self.selection);
        self.start_if_asked();
        self.decided.iter().for_each(|site| site.switch(self.selects(site)));
    }

    pub fn attach(&mut self, counter: &'static Site, attached: bool) {
        self.probe_of_site(counter).inspect(|probe| probe.counter.attached.set(Some(attached)));
        self.change_selection(|selection| selection.attached |= attached);
    }

    /// Keeps a counter attached until the matching [`Self::release`]. `None` if there is no memory for its probe.
    pub fn hold(&mut self, counter: &'static Site) -> Option<()> {
        self.probe_of_site(counter)?.counter.holders.update(|holders| holders.saturating_add(1));
        self.change_selection(|selection| selection.attached = true);
        Some(())
    }

    pub fn release(&mut self, counter: &'static Site) {
        // A forked child that had to start afresh has guards that it never counted.
        self.probe_of_site(counter).inspect(|probe| probe.counter.holders.update(|holders| holders.saturating_sub(1)));
        self.change_selection(|_| {});
    }

    /// A misspelt name would otherwise give a report that merely lacks a row.
    pub fn warn_of_unknown_counters(&mut self) {
        let Some(filter) = self.selection.counters else { return };
        let counters = self.catalog().iter().filter(|probe| Kind::is_counter(probe.kind()));
        for (glob, _) in filter.globs().filter(|&(glob, _)| glob != "*") {
            if !counters.clone().any(|probe| filter.matches(glob, probe.name) || filter.matches(glob, probe.path)) {
                let glob = Quoted(glob.as_bytes());
                warn(format_args!("no counter matches {glob} in PROBE_COUNTERS; `probe list` shows those of a run"));
            }
        }
    }
}
