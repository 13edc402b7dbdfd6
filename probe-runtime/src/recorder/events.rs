//! Instants and intervals of typed events. The statistics take their sums; only a trace takes all their fields.

use std::num::NonZeroU64;

use probe_format::layout::record::long;
use probe_format::layout::{outcome, row};

use super::trace::Body;
use super::{Now, Recorder, local};
use crate::event::Addend;
use crate::site::Site;
use crate::table::address;

/// Writes an event's or an outcome's fields. It may be called again, if they did not fit the chunk.
type Fields<'a> = &'a dyn Fn(&mut Body);

/// What an interval's guard keeps.
#[derive(Clone, Copy)]
pub struct Started {
    /// A frame's token, or a detached interval's key.
    token: NonZeroU64,
    active: u64,
    /// The site that names it, and the site of its fields if those are recorded.
    name: &'static Site,
    event: Option<&'static Site>,
    /// Tells a guard that was inherited through a fork.
    session: usize,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Nested,
    Detached { traced: bool },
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
}

/// `event` is `name` itself, unless that is a region. A region whose payload is built out is passed as its own.
#[inline(never)]
pub fn begin(name: &'static Site, event: &'static Site, fields: Fields) -> Option<Started> {
    let is_own = std::ptr::eq(name, event);
    let event = Some(event).filter(|event| if is_own { !name.kind.is_region() } else { event.is_on() });
    let recorder = local::recording(name)?;
    let token = recorder.open(name, "", |probe, tick| {
        let event = if is_own { event.map(|_| probe) } else { event.and_then(|event| recorder.event_id(event)) };
        match event {
            Some(event) => recorder.trace_fields(
                tick,
                long::ENTER,
                |body| body.number(4, u128::from(event) << 32 | u128::from(probe)),
                fields,
            ),
            None => recorder.trace_enter(tick, probe),
        }
    })?;
    recorder.started(token, recorder.stack.top().start(), name, event, Place::Nested)
}

#[inline(never)]
pub fn begin_detached(site: &'static Site, fields: Fields) -> Option<Started> {
    let recorder = local::recording(site)?;
    let (id, key, now) = (recorder.event_id(site)?, recorder.stack.next_token(), recorder.now());
    let traced = recorder.trace.is_on() && !recorder.is_paused();
    if traced {
        recorder.trace_fields(
            now.tick,
            long::BEGIN,
            |body| body.number(6, u128::from(id) << 64 | u128::from(key)),
            fields,
        );
    }
    recorder.started(key, now.active, site, Some(site), Place::Detached { traced })
}

#[inline(never)]
pub fn end(started: &Started, ending: &Ending) {
    let recorder = if started.place == Place::Nested { local::attached() } else { local::attaching() };
    if let Some(recorder) = recorder.filter(|recorder| address(recorder.session) == started.session) {
        recorder.end(started, ending, recorder.now());
    }
}

impl Recorder {
    #[inline(always)]
    fn started(
        &self,
        token: u64,
        active: u64,
        name: &'static Site,
        event: Option<&'static Site>,
        place: Place,
    ) -> Option<Started> {
        Some(Started { token: NonZeroU64::new(token)?, active, name, event, session: address(self.session), place })
    }

    fn event_id(&self, site: &'static Site) -> Option<u32> {
        self.row(site, site, outcome::PLAIN).map(|row| row.id)
    }

    #[inline(always)]
    fn end(&self, started: &Started, ending: &Ending, now: Now) {
        let (token, outcome) = (started.token.get(), ending.outcome as u16);
        let control = self.control.get();
        let (mut outermost, mut hidden) = (true, control.hides(started.active));
        match started.place {
            Place::Nested => {
                let closed = self.close(token, now, |tick| match started.event.and(ending.write) {
                    Some(fields) => self.trace_fields(tick, long::EXIT, |body| body.u16(outcome), fields),
                    None => self.trace_exit(tick),
                });
                closed.inspect(|closed| self.count_unless_hidden(closed));
                (outermost, hidden) = closed.map_or((true, hidden), |closed| (closed.outermost, closed.hidden));
            }
            Place::Detached { traced: true } => {
                let head = |body: &mut Body| body.number(5, u128::from(outcome) << 64 | u128::from(token));
                self.trace_fields(now.tick, long::END, head, ending.write.unwrap_or(&|_| {}));
                hidden = false;
            }
            Place::Detached { traced: false } if self.trace.is_on() && !hidden => {
                self.trace_end_alone(started, ending, now)
            }
            Place::Detached { traced: false } => {}
        }

        if let Some(event) = started.event.filter(|_| !hidden)
            && let Some(row) = self.row(started.name, event, ending.outcome)
        {
            let ticks = now.active.saturating_sub(started.active.max(control.reset_at));
            row.count(if outermost { ticks } else { 0 });
            row.words[row::MAX].raise(ticks);
            row.add_sums(ending.sums);
        }
    }

    /// For a detached interval that began in a pause and outlasts it.
    #[cold]
    fn trace_end_alone(&self, started: &Started, ending: &Ending, now: Now) {
        let Some(id) = self.event_id(started.name) else { return };
        let head = |body: &mut Body| {
            body.u64(now.active.saturating_sub(started.active));
            body.u32(id);
            body.u64(started.token.get());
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
