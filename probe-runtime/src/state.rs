//! What the process has one of: its settings, its probes, its session, and which sites are on.
//!
//! Nothing happens before the first probe. That one reads the variables, and starts a session if they ask for one.

use crate::arena::List;
use crate::lock::lock;
use crate::recorder::{self, Control, Threads};
use crate::region::NamedSites;
use crate::registry::{Probe, Registry};
use crate::session::{self, Session, Store};
use crate::settings::{self, Level, Selection, Settings};
use crate::site::Site;

pub struct State {
    pub registry: Registry,
    pub named: NamedSites,
    pub control: Control,
    pub threads: Threads,
    /// There while a session is, and after it has finished.
    pub store: Option<Store>,
    settings: Option<&'static Settings>,
    selection: Selection,
    /// The sites to decide again when the selection changes.
    decided: List<&'static Site>,
    /// A session whose hooks are yet to be installed.
    unhooked: Option<&'static Session>,
}

/// Works on the state, with the variables read and the session started. `None` if this thread is doing so already.
pub fn with<R>(work: impl FnOnce(&mut State) -> R) -> Option<R> {
    let mut state = lock()?;
    state.start_if_asked();
    let result = work(&mut state);
    let unhooked = state.unhooked.take();
    drop(state);
    // Outside the lock: the C library takes locks of its own for these, under which another thread may meet a probe.
    unhooked.inspect(|session| session::install_hooks(session));
    Some(result)
}

#[cold]
pub fn decide_first(site: &'static Site) {
    with(|state| {
        if site.is_undecided() {
            let remembered = state.decided.push(&state.registry.arena, site).is_some();
            site.switch(remembered && state.selects(site));
        }
    });
}

impl State {
    pub const fn new() -> Self {
        Self {
            registry: Registry::new(),
            named: NamedSites::new(),
            control: Control::START,
            threads: Threads::new(1),
            store: None,
            settings: None,
            selection: Selection::NOTHING,
            decided: List::EMPTY,
            unhooked: None,
        }
    }

    pub fn session(&self) -> Option<&'static Session> {
        self.store.as_ref().map(Store::session)
    }

    fn start_if_asked(&mut self) {
        if self.settings.is_none() {
            let (settings, selection) = settings::read(&self.registry.arena);
            (self.settings, self.selection) = (self.registry.arena.keep(settings), selection);
        }
        let asked = matches!(self.selection.level, Some(Level::UpTo(_)));
        if let Some(settings) = self.settings.filter(|_| asked && self.store.is_none() && !self.control.finished) {
            self.store = Session::start(settings, &self.registry.arena);
            self.unhooked = self.session();
            match &mut self.store {
                Some(store) => {
                    self.registry.publish_all(store);
                    self.publish_catalog();
                }
                None => self.control.finished = true,
            }
        }
    }

    /// Only a file is ever asked for what was not reached.
    fn publish_catalog(&mut self) {
        if self.session().is_some_and(|session| session.file.is_some()) {
            self.catalog();
        }
    }

    pub fn catalog(&mut self) -> List<Probe> {
        self.registry.complete(self.store.as_mut());
        self.registry.probes()
    }

    pub fn probe_of_site(&mut self, site: &'static Site) -> Option<&'static Probe> {
        self.registry.of_site(site, self.store.as_mut())
    }

    pub fn probe_of_call(&mut self, site: &'static Site, instance: &str) -> Option<&'static Probe> {
        self.registry.of_call(site, instance, self.store.as_mut())
    }

    fn selects(&mut self, site: &'static Site) -> bool {
        let Selection { level, filter, categories, .. } = self.selection;
        let recording = self.store.is_some() && !self.control.finished;
        let Some(probe) = recording.then(|| self.probe_of_site(site)).flatten() else { return false };
        probe.mark_reached();
        matches!(level, Some(Level::UpTo(level)) if site.level <= level)
            && categories.admits(site.category_name())
            && filter.admits(probe.path)
    }

    pub fn change_selection(&mut self, change: impl FnOnce(&mut Selection)) {
        // Switched off from the start, a process stays so. A session that was switched off can be switched on again.
        if self.selection.level != Some(Level::Off) || self.store.is_some() {
            change(&mut self.selection);
            self.start_if_asked();
            self.decided.iter().for_each(|site| site.switch(self.selects(site)));
        }
    }

    /// Stops all recording for good. Returns the session to the one caller that ended it.
    pub fn finish(&mut self) -> Option<&'static Session> {
        let session = self.session().filter(|_| !self.control.finished)?;
        // Constructors that ran after the first probe may have added sites.
        self.publish_catalog();
        self.control.change(|control| control.finished = true);
        self.change_selection(|_| {});
        session.mark_exited();
        Some(session)
    }

    /// In a forked child. Its sites stay as they are, so its next probe starts a session of its own.
    pub fn leave_parents_session(&mut self) {
        recorder::forget_this_thread();
        self.threads = self.threads.for_child();
        self.control.change(|control| *control = Control { finished: control.finished, ..Control::START });
        self.unhooked = None;
        if let Some(store) = self.store.take() {
            store.session().abandon();
        }
    }
}
