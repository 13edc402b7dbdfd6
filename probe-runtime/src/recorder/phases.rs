//! Phases. One reading of the clock ends a phase and begins the next, so that they add up to their window.

use std::cell::Cell;

use probe_format::layout::record::long;
use probe_format::layout::{pair, phase};

use super::rows::Row;
use super::{Now, Recorder, local, lock};
use crate::catalog::{Detail, Site};
use crate::memory::address;
use crate::store::OpenCall;

/// Where a thread is among the phases of one enum.
pub(super) struct Phases {
    /// The enum's id.
    id: u32,
    current: Cell<Option<&'static Row>>,
    since: Cell<u64>,
    /// The latest switch was in a pause that still lasts.
    hidden: Cell<bool>,
    /// The id of the phase that the trace shows, or zero.
    traced: Cell<u32>,
    shown: OpenCall,
    sites: &'static [Site],
    rows: &'static [Cell<Option<&'static Row>>],
}

/// Switches to the phase with an index among the enum's variants, or to none if there is no such variant.
/// It is generic for the reason that [`super::InProgram`] gives.
#[inline(never)]
pub extern "C" fn switch_phase<Place>(group: &'static Site, index: usize) {
    let done_fast = local::ready().filter(|recorder| recorder.is_fast()).and_then(|recorder| {
        let phases = recorder.phases.get([address(group), 0, 0])?;
        let is_on = phases.sites.get(index).is_some_and(|site| !site.is_off());
        let next = if is_on { Some(phases.rows.get(index)?.get()?) } else { None };
        phases.shown.announce_end();
        recorder.switch(phases, next, recorder.counter_now());
        Some(())
    });
    if done_fast.is_none() {
        switch_slowly(group, index);
    }
}

#[inline(never)]
extern "C" fn switch_slowly(group: &'static Site, index: usize) {
    let Some(recorder) = local::recording(group) else { return };
    let Detail::Phases(sites) = group.detail() else { return };
    let made =
        recorder.phases.get_or([address(group), 0, 0], &recorder.memory.arena, || recorder.new_phases(group, sites));
    let Some(phases) = recorder.unless_missed(made) else { return };
    let next = sites.get(index).filter(|site| !site.is_off()).zip(phases.rows.get(index)).and_then(|(site, known)| {
        known.get().or_else(|| {
            known.set(recorder.row(site, site, 0));
            known.get()
        })
    });
    phases.shown.announce_end();
    recorder.switch(phases, next, recorder.now());
}

impl Recorder {
    fn new_phases(&self, group: &'static Site, sites: &'static [Site]) -> Option<&'static Phases> {
        let id = lock()?.probe_of_site(group)?.id;
        let shown = OpenCall(self.memory.pages.block(phase::KIND, phase::WORDS, [])?.last_chunk()?);
        let rows = self.memory.arena.slice(sites.len(), |_| Cell::new(None))?;
        let (current, since, hidden, traced) = Default::default();
        self.memory.arena.keep(Phases { id, current, since, hidden, traced, shown, sites, rows })
    }

    #[inline(always)]
    fn switch(&self, phases: &Phases, next: Option<&'static Row>, now: Now) {
        let (control, since) = (self.control.get(), phases.since.replace(now.active));
        let was_hidden = phases.hidden.replace(control.paused_at.is_some());
        phases.shown.replace(next.map_or(0, |row| row.id.into()), now.active, || {
            if let Some(ended) = phases.current.replace(next).filter(|_| !was_hidden) {
                ended.count(now.active.saturating_sub(since.max(control.reset_at)));
            }
        });
        if self.trace.is_on() {
            self.trace_phase(phases, now.tick);
        }
    }

    #[inline(always)]
    fn trace_phase(&self, phases: &Phases, tick: u64) {
        let id = phases.current.get().filter(|_| !phases.hidden.get()).map_or(0, |row| row.id);
        if id != 0 || phases.traced.get() != 0 {
            if self.trace.switch_phase(tick, phases.id, id).is_none() {
                self.trace_long(tick, long::PHASE, |body| body.u64(pair(phases.id, id)));
            }
            phases.traced.set(id);
        }
    }

    pub(super) fn mend_phases(&self) {
        for phases in self.phases.values() {
            phases.since.set(self.mended(phases.since.get()));
            phases.shown.move_start(phases.since.get());
        }
    }

    /// For the end of a thread. The next one has to come to each row again.
    pub(super) fn stop_phases(&self, now: Now) {
        for phases in self.phases.values() {
            self.switch(phases, None, now);
            phases.rows.iter().for_each(|known| known.set(None));
        }
    }

    /// Phases that began in a pause and outlast it count, and enter the trace where it ended.
    pub(super) fn trace_phases_from_pause(&self, resumed_at: u64) {
        for phases in self.phases.values() {
            if phases.hidden.take() && self.trace.is_on() {
                self.trace_phase(phases, resumed_at);
            }
        }
    }

    /// The enum's id and the phase's, for each phase that the trace shows.
    pub(super) fn traced_phases(&self) -> impl Iterator<Item = (u32, u32)> {
        self.phases.values().map(|phases| (phases.id, phases.traced.get())).filter(|&(_, phase)| phase != 0)
    }
}
