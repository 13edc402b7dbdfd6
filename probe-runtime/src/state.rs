//! What the process has one of: its settings, its probes and its session.
//!
//! Nothing happens before the first probe. That one reads the variables, and starts a session if they ask for one.

use std::sync::atomic::AtomicU8;

use probe_format::layout::{fact, header};

use crate::arena::List;
use crate::lock::lock;
use crate::metadata::Metadata;
use crate::recorder::{self, Control, Threads};
use crate::region::NamedSites;
use crate::registry::{Probe, Registry};
use crate::selection::Selection;
use crate::session::{self, Session, Store};
use crate::settings::{self, Settings};
use crate::site::Site;

pub struct State {
    pub registry: Registry,
    pub named: NamedSites,
    pub metadata: Metadata,
    pub selection: Selection,
    /// The sites to decide again when the selection changes.
    pub decided: List<&'static Site>,
    pub control: Control,
    /// The path of each of the session's recorders, which a change of the control rewrites.
    pub paths: List<&'static AtomicU8>,
    pub threads: Threads,
    /// There while a session is, and after it has finished.
    pub store: Option<Store>,
    pub settings: Option<&'static Settings>,
    /// What `probe::mpi` has measured, for sessions that start later.
    pub alignment: [(u64, u64); 2],
    /// Also before there is a session, which then starts paused.
    paused: bool,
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
    if let Some(session) = unhooked
        && !session::install_hooks(session)
    {
        lock().into_iter().for_each(|mut state| state.unhooked = unhooked);
    }
    Some(result)
}

impl State {
    pub const fn new() -> Self {
        Self {
            registry: Registry::new(),
            named: NamedSites::new(),
            metadata: Metadata::new(),
            selection: Selection::NOTHING,
            decided: List::EMPTY,
            control: Control::START,
            paths: List::EMPTY,
            threads: Threads::new(1),
            store: None,
            settings: None,
            alignment: [(0, 0); 2],
            paused: false,
            unhooked: None,
        }
    }

    pub fn session(&self) -> Option<&'static Session> {
        self.store.as_ref().map(Store::session)
    }

    /// The session, unless it has finished.
    pub fn running_session(&self) -> Option<&'static Session> {
        self.session().filter(|_| !self.control.finished)
    }

    pub fn start_if_asked(&mut self) {
        if self.store.is_some() || self.control.finished {
            return;
        }
        let first_look = self.settings.is_none();
        if first_look {
            let (settings, selection) = settings::read(&self.registry.arena);
            (self.settings, self.selection) = (self.registry.arena.keep(settings), selection);
        }
        let Some(settings) = self.settings.filter(|settings| !settings.forbidden) else { return };
        if self.selection.asks_for_anything() {
            self.start(settings);
        }
        // C and Fortran name their counters as they run, so there the warning waits for the end.
        if first_look && !crate::host::is_linked() {
            self.warn_of_unknown_counters();
        }
    }

    fn start(&mut self, settings: &'static Settings) {
        self.store = Session::start(settings, &self.registry.arena);
        self.unhooked = self.session();
        let Some(store) = &mut self.store else { return self.control.finished = true };
        store.session().align(self.alignment);
        self.registry.publish_all(store);
        self.metadata.publish_all(store);
        self.publish_catalog();
        self.set_paused(self.paused);
        self.session().inspect(|session| session.reveal());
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

    fn change_control(&mut self, change: impl FnOnce(&mut Control)) {
        change(&mut self.control);
        recorder::mark_behind(self.paths);
    }

    /// Stores a fresh reading of the clocks and returns its tick, unless no session is running.
    pub fn beat(&mut self) -> Option<u64> {
        let session = self.running_session()?;
        let (lost_ticks, tick) = (session.lost_ticks(), session.beat());
        if session.lost_ticks() != lost_ticks {
            recorder::mark_behind(self.paths);
        }
        Some(tick)
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
        let Some(session) = self.running_session().filter(|_| paused != self.control.paused_at.is_some()) else {
            return;
        };
        // A reader then has a heartbeat from the change, which the sum of the pauses cannot outrun.
        let Some(now) = self.beat() else { return };
        self.change_control(|control| match control.paused_at.take() {
            Some(paused_at) => {
                (control.paused_ticks, control.resumed_at) = (control.paused_ticks + now.saturating_sub(paused_at), now)
            }
            None => control.paused_at = Some(now),
        });
        session.header[header::PAUSED_AT].set(self.control.paused_at.unwrap_or(0));
        session.header[header::PAUSED_TICKS].publish(self.control.paused_ticks);
    }

    /// For the report at exit and for sessions that start later, as in a forked child.
    pub fn change_settings(&mut self, change: impl FnOnce(Settings) -> Settings) {
        self.settings =
            self.settings.and_then(|&settings| self.registry.arena.keep(change(settings))).or(self.settings);
    }

    /// Publishes facts that replace the leading ones of the same keys, while the run lasts.
    pub fn replace_facts(&mut self, facts: &[(&str, &str)]) {
        if let Some(store) = self.store.as_mut().filter(|_| !self.control.finished) {
            facts.iter().for_each(|(key, value)| store.texts(fact::KIND, key, value));
            store.session().flag(header::flag::LATER_FACTS);
        }
    }

    pub fn reset(&mut self) {
        let Some((session, tick)) = self.session().zip(self.beat()) else { return };
        let now = self.control.active(tick);
        self.change_control(|control| (control.epoch, control.reset_at) = (control.epoch + 1, now));
        self.registry.probes().iter().for_each(|probe| probe.counter.restart_peak());
        session.header[header::WINDOW_START].set(now);
        session.header[header::EPOCH].publish(self.control.epoch);
    }

    /// Stops all recording for good. Returns the session to the one caller that ended it.
    pub fn finish(&mut self) -> Option<&'static Session> {
        if self.control.finished {
            return None;
        }
        if crate::host::is_linked() && self.store.is_some() {
            self.warn_of_unknown_counters();
        }
        // Constructors that ran after the first probe may have added sites.
        self.publish_catalog();
        self.change_control(|control| control.finished = true);
        self.change_selection(|_| {});
        self.session().inspect(|session| session.mark_exited())
    }

    /// In a forked child. Its sites stay as they are, so its next probe starts a session of its own.
    pub fn leave_parents_session(&mut self) {
        recorder::forget_this_thread();
        self.threads = self.threads.for_child();
        self.paths = List::EMPTY;
        self.control = Control { finished: self.control.finished, ..Control::START };
        self.unhooked = None;
        if let Some(store) = self.store.take() {
            store.session().abandon();
        }
    }

    /// In a forked child whose parent was changing the state just then. Only plain numbers are kept.
    pub fn start_afresh(&mut self) {
        *self = Self { threads: self.threads.for_child(), control: self.control, ..Self::new() };
    }
}
