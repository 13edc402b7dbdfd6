//! Instants and intervals of typed events. The statistics take their sums; only a trace takes all their fields.

use std::num::NonZeroU64;

use probe_format::layout::record::long;
use probe_format::layout::{outcome, pair, row};

use super::trace::Body;
use super::{Addend, NO_INSTANCE, Now, Recorder, is_on, local};
use crate::catalog::Site;

/// Writes an event's or an outcome's fields. It may be called again, if they did not fit the chunk.
type Fields<'a> = &'a dyn Fn(&mut Body);

/// In a detached interval's key: its beginning is not in the trace.
const UNTRACED: u64 = 1 << 63;

/// What an interval's guard keeps.
#[derive(Clone, Copy)]
pub struct Started {
    /// A frame's token, or a detached interval's key.
    token: NonZeroU64,
    active: u64,
    /// The site that names it, and the site of its fields if those are recorded.
    name: &'static Site,
    event: Option<&'static Site>,
    nested: bool,
}

pub struct Ending<'a> {
    pub outcome: u32,
    /// The event's, and the outcome's.
    pub sums: [&'a [Addend]; 2],
    /// `None` if there is no outcome to write.
    pub write: Option<Fields<'a>>,
}

#[inline(never)]
pub fn instant(site: &'static Site, sums: &[Addend], fields: Fields) {
    let Some(recorder) = local::recording(site).filter(|recorder| !recorder.is_paused()) else { return };
    let Some(row) = recorder.row(site, site, outcome::PLAIN) else { return };
    if recorder.trace.is_on() {
        recorder.trace_fields(recorder.now().tick, long::INSTANT, |body| body.u32(row.id), fields);
    }
    row.words[row::COUNT].add(1);
    row.add_sums([sums, &[]]);
    if recorder.forwarder.get().is_some() {
        recorder.forward_instant(row.id, site);
    }
}

/// Begins an event's own interval. The halves of this that are not inlined return two words, which fit in registers.
#[inline(always)]
pub fn begin(site: &'static Site, fields: impl Fn(&mut Body)) -> Option<Started> {
    let (token, active) = open_interval(site, fields)?;
    Some(Started { token, active, name: site, event: Some(site), nested: true })
}

/// Begins a call of a region, with an event's fields if that is on.
#[inline(always)]
pub fn begin_call(region: &'static Site, event: Option<&'static Site>, fields: Fields) -> Option<Started> {
    let event = event.filter(|event| is_on(event));
    let (token, active) = open_call(region, event, fields)?;
    Some(Started { token, active, name: region, event, nested: true })
}

#[inline(always)]
pub fn begin_detached(site: &'static Site, fields: Fields) -> Option<Started> {
    let (token, active) = open_detached(site, fields)?;
    Some(Started { token, active, name: site, event: Some(site), nested: false })
}

/// There is a copy of this fast path for each type of event, with the writing of its fields inlined.
#[inline(never)]
fn open_interval(site: &'static Site, fields: impl Fn(&mut Body)) -> Option<(NonZeroU64, u64)> {
    let done_fast =
        local::ready().filter(|recorder| recorder.is_fast() && recorder.stack.leaf().is_none()).and_then(|recorder| {
            let below = recorder.stack.top();
            let search = recorder.tree.seek_child(below.node(), site, NO_INSTANCE)?;
            let now = recorder.undisturbed_now()?;
            let node = search.at_once().or_else(|| recorder.tree.known_child(below.node(), site, NO_INSTANCE))?;
            let frame = below.known_above()?;
            if recorder.trace.is_on() {
                recorder.trace.enter_with_fields(now.tick, node.stats.id, &fields)?;
            }
            Some((NonZeroU64::new(recorder.stack.begin(frame, node, Some(now.active)))?, now.active))
        });
    done_fast.or_else(|| open_interval_slowly(site, &fields))
}

#[cold]
#[inline(never)]
fn open_interval_slowly(site: &'static Site, fields: Fields) -> Option<(NonZeroU64, u64)> {
    let recorder = local::recording(site)?;
    let token = recorder.open(site, NO_INSTANCE, |probe, tick| {
        let tick = recorder.make_way(tick);
        let short = recorder.trace.enter_with_fields(tick, probe, &fields);
        short.unwrap_or_else(|| recorder.trace_payload(tick, probe, probe, fields));
    })?;
    Some((NonZeroU64::new(token)?, recorder.stack.top().start()))
}

#[inline(never)]
fn open_call(region: &'static Site, event: Option<&'static Site>, fields: Fields) -> Option<(NonZeroU64, u64)> {
    let recorder = local::recording(region)?;
    let token =
        recorder.open(region, NO_INSTANCE, |probe, tick| match event.and_then(|event| recorder.event_id(event)) {
            Some(event) => recorder.trace_payload(tick, probe, event, fields),
            None => recorder.trace_enter(tick, probe),
        })?;
    Some((NonZeroU64::new(token)?, recorder.stack.top().start()))
}

#[inline(never)]
fn open_detached(site: &'static Site, fields: Fields) -> Option<(NonZeroU64, u64)> {
    let recorder = local::recording(site)?;
    let (id, key) = (recorder.event_id(site)?, recorder.next_key());
    if let Some(forwarder) = recorder.forwarder.get().filter(|_| !recorder.is_paused()) {
        recorder.forward_detached(forwarder, id, site, key);
    }
    let now = recorder.now();
    let traced = recorder.trace.is_on() && !recorder.is_paused();
    if traced {
        let head = |body: &mut Body| body.number(6, u128::from(id) << 64 | u128::from(key));
        recorder.trace_fields(now.tick, long::BEGIN, head, fields);
    }
    Some((NonZeroU64::new(if traced { key } else { key | UNTRACED })?, now.active))
}

/// Inline this once for each type of event, so that its sums need no loop.
#[inline(always)]
pub fn end(started: &Started, ending: &Ending) {
    if local::ready().and_then(|recorder| recorder.end_fast(started, ending)).is_none() {
        end_slowly(started, ending);
    }
}

#[inline(never)]
fn end_slowly(started: &Started, ending: &Ending) {
    let recorder = if started.nested { local::attached() } else { local::attaching() };
    let Some(recorder) = recorder else { return };
    let started = Started { active: recorder.mended(started.active), ..*started };
    // A guard from before the session began was inherited through a fork.
    if started.active >= recorder.session.first_tick {
        recorder.end(&started, ending);
    }
}

impl Recorder {
    pub(super) fn next_key(&self) -> u64 {
        self.last_key.update(|key| key.wrapping_add(1) & !UNTRACED);
        self.last_key.get()
    }

    fn event_id(&self, site: &'static Site) -> Option<u32> {
        self.row(site, site, outcome::PLAIN).map(|row| row.id)
    }

    fn trace_payload(&self, tick: u64, probe: u32, event: u32, fields: Fields) {
        self.trace_fields(tick, long::ENTER, |body| body.u64(pair(probe, event)), fields);
    }

    /// For an event's own nested interval. `None`, with nothing changed, if anything is unusual.
    #[inline(always)]
    fn end_fast(&self, started: &Started, ending: &Ending) -> Option<()> {
        let (frame, site) = (self.stack.top(), started.name);
        let leaving = frame.leaving(started.token.get()).filter(|_| self.is_fast() && !site.kind.is_region())?;
        let row = self.known_row(site, ending.outcome)?;
        frame.shown.announce_end();
        let now = self.undisturbed_now()?;
        match ending.write.filter(|_| self.trace.is_on()) {
            Some(fields) => self.trace.long(now.tick, long::EXIT, 1, &|body| {
                body.u16(ending.outcome as u16);
                fields(body);
            })?,
            None => self.trace.exit_fast(now.tick)?,
        }
        let timing = leaving.timing(now.active);
        // While its frame still says that it is ending, so that a live reader waits for both.
        frame.shown.move_start(timing.end);
        self.count_interval(row, timing.ticks, frame.is_outermost(), ending.sums);
        self.stack.end(leaving, Some(timing));
        leaving.node.count_call();
        self.time_callers(leaving, timing.ticks);
        Some(())
    }

    #[inline(always)]
    fn end(&self, started: &Started, ending: &Ending) {
        // Before the clock is read, so that the lookup is done by the time that the reading is.
        let mut row = started.event.and_then(|event| self.row(started.name, event, ending.outcome));
        let (token, outcome) = (started.token.get(), ending.outcome as u16);
        let now = if started.nested { self.now_for_ending(token) } else { self.now() };
        let mut count = |outermost, hidden: bool| {
            if let Some(row) = row.take().filter(|_| !hidden) {
                let ticks = now.active.saturating_sub(started.active.max(self.control.get().reset_at));
                self.count_interval(row, ticks, outermost, ending.sums);
            }
        };
        let top = self.stack.top();
        if started.nested && top.token() == token {
            // As on the fast path, before its frame goes.
            top.shown.move_start(now.active);
            count(top.is_outermost(), top.began_in_pause());
        }
        let closed = started.nested.then(|| {
            self.close(token, now, |tick| match started.event.and(ending.write) {
                Some(fields) => self.trace_fields(tick, long::EXIT, |body| body.u16(outcome), fields),
                None => self.trace_exit(tick),
            })
        });
        let (outermost, hidden) = match closed {
            Some(Some(closed)) => {
                self.count_unless_hidden(&closed);
                (closed.outermost, closed.hidden)
            }
            Some(None) => (true, self.control.get().hides(started.active)),
            None => (true, self.end_detached(started, ending, now)),
        };
        count(outermost, hidden);
    }

    /// Returns whether a pause hides it.
    #[inline(never)]
    fn end_detached(&self, started: &Started, ending: &Ending, now: Now) -> bool {
        let key = started.token.get();
        self.forward_detached_end(key & !UNTRACED);
        if key & UNTRACED == 0 {
            let head = |body: &mut Body| body.number(5, u128::from(ending.outcome as u16) << 64 | u128::from(key));
            self.trace_fields(now.tick, long::END, head, ending.write.unwrap_or(&|_| {}));
            return false;
        }
        let hidden = self.control.get().hides(started.active);
        if self.trace.is_on() && !hidden {
            self.trace_end_alone((started.name, key, started.active), ending, now);
        }
        hidden
    }

    /// For a detached interval whose beginning is not in the trace, as when that was in a pause.
    #[cold]
    pub(super) fn trace_end_alone(&self, (site, key, began): (&'static Site, u64, u64), ending: &Ending, now: Now) {
        let Some(id) = self.event_id(site) else { return };
        let head = |body: &mut Body| {
            body.u64(now.active.saturating_sub(began));
            body.u32(id);
            body.u64(key);
            body.u16(ending.outcome as u16);
        };
        self.trace_fields(now.tick, long::END_ALONE, head, ending.write.unwrap_or(&|_| {}));
    }

    /// Fields that no chunk can hold are left out and counted as lost, but the record stays, so that all still nests.
    #[inline(always)]
    fn trace_fields(&self, tick: u64, kind: u16, head: impl Fn(&mut Body), fields: Fields) {
        let whole = |body: &mut Body| {
            head(body);
            fields(body);
        };
        if !self.trace_long(tick, kind, whole) {
            self.trace_long(tick, kind, &head);
        }
    }
}
