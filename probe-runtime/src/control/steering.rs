//! The changes to a run that the program and `probe set` can ask for.

use probe_format::layout::{fact, header};

use super::launcher::Placement;
use super::settings::Settings;
use super::state::State;
use super::supplied;
use crate::catalog::{Selection, Site};
use crate::recorder::Shared;
use crate::store::Session;
use crate::sys::{self, Bounded};

impl State {
    pub fn change_selection(&mut self, change: impl FnOnce(&mut Selection)) {
        self.catalog.selection.as_mut().map(change);
        self.start_if_asked();
        let (catalog, store) = self.catalog_and_running_store();
        catalog.decide_again(store);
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

    pub fn set_paused(&mut self, paused: bool) {
        self.plan.paused = paused;
        let Some(session) = self.running_session().filter(|_| paused != self.control().paused_at.is_some()) else {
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
        session.header[header::PAUSED_AT].set(self.control().paused_at.unwrap_or(0));
        session.header[header::PAUSED_TICKS].publish(self.control().paused_ticks);
    }

    pub fn reset(&mut self) {
        let Some((session, tick)) = self.session().zip(self.beat()) else { return };
        let now = self.control().active(tick);
        self.change_control(|control| (control.epoch, control.reset_at) = (control.epoch + 1, now));
        self.catalog.registry.probes().iter().for_each(|probe| probe.counter.restart_peak());
        self.forget_usage(session);
        session.header[header::SLOWEST_STEPS].iter().for_each(|word| word.set(0));
        session.header[header::FIRST_STEP].set(session.header[header::STEPS].get());
        session.header[header::RESET_TICK].set(tick);
        session.header[header::WINDOW_START].set(now);
        session.header[header::EPOCH].publish(self.control().epoch);
    }

    /// For the report at exit and for sessions that start later, as in a forked child.
    pub fn change_settings(&mut self, change: impl FnOnce(Settings) -> Settings) {
        let changed = self.plan.settings.and_then(|&settings| self.catalog.arena().keep(change(settings)));
        self.plan.settings = changed.or(self.plan.settings);
    }

    /// Publishes facts that replace the leading ones of the same keys, while the run lasts.
    pub fn replace_facts(&mut self, facts: &[(&str, &str)]) {
        if let (_, Some(store)) = self.catalog_and_running_store() {
            facts.iter().for_each(|(key, value)| store.texts(fact::KIND, key, value));
            store.session().flag(header::flag::LATER_FACTS);
        }
    }

    /// Takes the rank and the size from MPI, which knows them better than a launcher's variables.
    pub fn set_rank(&mut self, rank: u32, size: u32) {
        let known = self.plan.settings.and_then(|settings| settings.placement);
        if known.is_some_and(|known| (known.rank, known.size) == (rank, Some(size))) {
            return;
        }
        let placement = Some(Placement { rank, size: Some(size), job: known.and_then(|known| known.job) });
        self.change_settings(|settings| Settings { placement, ..settings });
        let [mut for_rank, mut for_size] = [[0; 32]; 2];
        self.replace_facts(&[
            ("rank", Bounded::format(&mut for_rank, rank)),
            ("size", Bounded::format(&mut for_size, size)),
        ]);
    }

    pub fn note_metadata(&mut self, key: &str, value: &str) {
        let Shared { catalog, store, .. } = &mut **self;
        catalog.note(key, value, store.as_mut());
    }

    /// Only at the end, since it takes a descriptor, which a running daemon may be counting on to be free.
    fn store_own_peak(&self) -> Option<()> {
        let session = self.running_session()?;
        let bytes = sys::status::own_peak_bytes(self.catalog.arena().slice(4096, |_| 0)?)?;
        session.header[header::PEAK_BYTES].set(bytes);
        Some(())
    }

    /// Stops all recording for good. Returns the session to the one caller that ended it.
    pub(super) fn finish(&mut self) -> Option<&'static Session> {
        if self.control().finished {
            return None;
        }
        if supplied::is_linked() && self.store.is_some() {
            self.warn_of_unknown_counters();
        }
        // Constructors that ran after the first probe may have added sites.
        self.publish_catalog();
        self.beat();
        self.store_own_peak();
        self.change_control(|control| control.finished = true);
        self.change_selection(|_| {});
        self.session().inspect(|session| session.mark_exited())
    }
}
