//! Writes a thread's trace records into its one chunk, which is appended to the file when full and then used again.
//!
//! A record becomes visible through one store of the cursor. Each chunk opens with the thread's name and stack, so that
//! it can be read when those before it are gone.

use std::cell::Cell;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::layout::record::{self, DELTA_BITS, first_unit, long};
use probe_format::layout::{Cursor, appended, halves, header, live_chunk, long_name, pair, thread};
use probe_format::schema::CUT_MARK;

use super::Recorder;
use crate::store::LiveChunk;
use crate::sys::{Bounded, Lossy, prefix};

/// Longer strings are cut, and marked.
pub const MAX_STRING_BYTES: usize = 8 << 10;
/// How many of the outermost open calls a chunk's opening names.
const OPENING_DEPTH: usize = 512;
const MAX_DELTA: u64 = (1 << DELTA_BITS) - 1;

pub(super) struct Trace {
    /// `None` without a trace.
    chunk: Option<&'static LiveChunk>,
    cursor: Cell<Cursor>,
    /// The tick of the latest record.
    tick: Cell<u64>,
    last_entered: Cell<u32>,
}

/// Room for the body of a record. Writing past its end is noted, and spoils nothing.
#[doc(hidden)]
pub struct Body<'a> {
    units: &'a [AtomicU16],
    used: usize,
}

impl Body<'_> {
    #[inline(always)]
    pub fn u16(&mut self, unit: u16) {
        if let Some(place) = self.units.get(self.used) {
            place.store(unit.to_le(), Relaxed);
        }
        self.used += 1;
    }

    #[inline(always)]
    pub fn number(&mut self, units: usize, value: u128) {
        if let Some(places) = self.units.get(self.used..self.used + units) {
            places
                .iter()
                .enumerate()
                .for_each(|(at, place)| place.store(((value >> (16 * at)) as u16).to_le(), Relaxed));
        }
        self.used += units;
    }

    #[inline(always)]
    pub fn u32(&mut self, value: u32) {
        self.number(2, value.into());
    }

    #[inline(always)]
    pub fn u64(&mut self, value: u64) {
        self.number(4, value.into());
    }

    pub fn string(&mut self, text: &str) {
        let kept = prefix(text, MAX_STRING_BYTES);
        let mark = if kept.len() < text.len() { CUT_MARK } else { "" };
        self.u16((kept.len() + mark.len()) as u16);
        let (pairs, odd) = kept.as_bytes().as_chunks();
        pairs.iter().for_each(|&pair| self.u16(u16::from_le_bytes(pair)));
        let mut rest = odd.iter().copied().chain(mark.bytes());
        while let Some(low) = rest.next() {
            self.u16(u16::from_le_bytes([low, rest.next().unwrap_or(0)]));
        }
    }
}

impl Trace {
    pub fn new(chunk: Option<&'static LiveChunk>) -> Self {
        Self { chunk, cursor: Cell::default(), tick: Cell::new(0), last_entered: Cell::new(0) }
    }

    pub fn chunk(&self) -> Option<&'static LiveChunk> {
        self.chunk
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.chunk.is_some()
    }

    /// Whether its latest record is later than `tick`.
    pub fn is_past(&self, tick: u64) -> bool {
        tick < self.tick.get()
    }

    /// `None`, with nothing written, unless there is no trace or a short record does.
    #[inline(always)]
    pub fn enter_fast(&self, tick: u64, probe: u32) -> Option<()> {
        let Some(chunk) = self.chunk else { return Some(()) };
        let (cursor, delta) = (self.cursor.get(), tick.wrapping_sub(self.tick.get()));
        let (second, first) = (chunk.units.get(cursor.units() + 1)?, chunk.units.get(cursor.units())?);
        (delta <= MAX_DELTA).then_some(())?;
        if self.last_entered.get() == probe {
            first.store(first_unit(record::ENTER_AGAIN, delta).to_le(), Relaxed);
            self.commit(chunk, cursor.after(1, 1), tick);
            return Some(());
        }
        second.store(u16::try_from(probe).ok()?.to_le(), Relaxed);
        first.store(first_unit(record::ENTER, delta).to_le(), Relaxed);
        self.last_entered.set(probe);
        self.commit(chunk, cursor.after(2, 1), tick);
        Some(())
    }

    /// As [`Self::enter_fast`].
    #[inline(always)]
    pub fn exit_fast(&self, tick: u64) -> Option<()> {
        let Some(chunk) = self.chunk else { return Some(()) };
        let (cursor, delta) = (self.cursor.get(), tick.wrapping_sub(self.tick.get()));
        let place = chunk.units.get(cursor.units()).filter(|_| delta <= MAX_DELTA)?;
        place.store(first_unit(record::EXIT, delta).to_le(), Relaxed);
        self.commit(chunk, cursor.after(1, 1), tick);
        Some(())
    }

    /// An event's interval, in a short record. `None`, with nothing published, if that cannot hold it.
    #[inline(always)]
    pub fn enter_with_fields(&self, tick: u64, probe: u32, fields: &impl Fn(&mut Body)) -> Option<()> {
        let (chunk, cursor, delta) = (self.chunk?, self.cursor.get(), tick.wrapping_sub(self.tick.get()));
        let id = u16::try_from(probe).ok().filter(|_| delta <= MAX_DELTA)?;
        let ([first, second, length], units) = chunk.units.get(cursor.units()..)?.split_first_chunk()?;
        let mut body = Body { units, used: 0 };
        fields(&mut body);
        (body.used <= units.len()).then_some(())?;
        first.store(first_unit(record::ENTER_EVENT, delta).to_le(), Relaxed);
        second.store(id.to_le(), Relaxed);
        length.store((body.used as u16).to_le(), Relaxed);
        self.commit(chunk, cursor.after(3 + body.used, 1), tick);
        Some(())
    }

    /// A change of phase, in a short record. `None`, with nothing written, if that cannot hold it.
    #[inline(always)]
    pub fn switch_phase(&self, tick: u64, of_enum: u32, phase: u32) -> Option<()> {
        let (chunk, cursor, delta) = (self.chunk?, self.cursor.get(), tick.wrapping_sub(self.tick.get()));
        let places = chunk.units.get(cursor.units()..)?.first_chunk::<3>().filter(|_| delta <= MAX_DELTA)?;
        let units = [first_unit(record::PHASE, delta), of_enum.try_into().ok()?, phase.try_into().ok()?];
        places.iter().zip(units).for_each(|(place, unit)| place.store(unit.to_le(), Relaxed));
        self.commit(chunk, cursor.after(units.len(), 1), tick);
        Some(())
    }

    #[inline(always)]
    fn commit(&self, chunk: &LiveChunk, cursor: Cursor, tick: u64) {
        self.tick.set(tick);
        self.cursor.set(cursor);
        chunk.head[appended::CURSOR].publish(cursor.0);
    }

    /// Writes a long record with a short delta. `None`, with nothing published, if it does not fit.
    #[inline(always)]
    pub fn long(&self, tick: u64, kind: u16, events: u16, write: &impl Fn(&mut Body)) -> Option<()> {
        let (chunk, cursor, delta) = (self.chunk?, self.cursor.get(), tick.wrapping_sub(self.tick.get()));
        let (head, units) =
            chunk.units.get(cursor.units()..)?.split_first_chunk::<3>().filter(|_| delta <= MAX_DELTA)?;
        let mut body = Body { units, used: 0 };
        write(&mut body);
        (body.used <= units.len()).then_some(())?;
        for (place, unit) in head.iter().zip([first_unit(record::LONG, delta), kind, body.used as u16]) {
            place.store(unit.to_le(), Relaxed);
        }
        self.commit(chunk, cursor.after(head.len() + body.used, events), tick);
        Some(())
    }

    /// A long record of one number, which says more of the latest event. `None` if it does not fit.
    #[inline(always)]
    pub fn remark(&self, kind: u16, number: u64) -> Option<()> {
        self.long(self.tick.get(), kind, 0, &|body| body.u64(number))
    }

    /// Lets time pass until a short delta reaches `tick`. The caller has made room.
    fn pass_time(&self, chunk: &LiveChunk, tick: u64) {
        let (cursor, before) = (self.cursor.get(), self.tick.get());
        match (tick - before) >> DELTA_BITS {
            0 => {}
            skip @ ..=MAX_DELTA => {
                chunk
                    .units
                    .get(cursor.units())
                    .inspect(|unit| unit.store(first_unit(record::SKIP, skip).to_le(), Relaxed));
                self.commit(chunk, cursor.after(1, 0), before + (skip << DELTA_BITS));
            }
            _ => {
                self.long(before, long::JUMP, 0, &|body| body.u64(tick - before));
                self.tick.set(tick);
            }
        }
    }
}

impl Recorder {
    pub(super) fn trace_enter(&self, tick: u64, probe: u32) {
        let tick = self.make_way(tick);
        if self.trace.enter_fast(tick, probe).is_none() {
            self.trace_long(tick, long::ENTER, |body| body.u32(probe));
        }
    }

    #[inline]
    pub(super) fn trace_exit(&self, tick: u64) {
        self.trace.exit_fast(tick).or_else(|| self.trace.exit_fast(self.make_way(tick)));
    }

    /// As [`Trace::remark`], in a new chunk if need be.
    #[inline(never)]
    pub(super) fn trace_remark(&self, kind: u16, number: u64) {
        self.trace_remark_with(kind, |body| body.u64(number));
    }

    #[inline(always)]
    pub(super) fn trace_remark_with(&self, kind: u16, write: impl Fn(&mut Body)) {
        let tick = self.trace.tick.get();
        if self.trace.long(tick, kind, 0, &write).is_none() && self.trace.is_on() {
            self.next_chunk(tick);
            self.trace.long(tick, kind, 0, &write);
        }
    }

    /// For a remark that a reader must put after what other threads have done. This thread's latest event may be long ago.
    #[inline(never)]
    pub(super) fn trace_remark_now(&self, kind: u16, number: u64) {
        let tick = self.make_way(self.now().tick);
        let write = || self.trace.long(tick, kind, 0, &|body| body.u64(number));
        if write().is_none() && self.trace.is_on() {
            self.next_chunk(tick);
            write();
        }
    }

    /// Returns whether the record was written. One that no chunk can hold is counted as lost.
    #[inline(always)]
    pub(super) fn trace_long(&self, tick: u64, kind: u16, write: impl Fn(&mut Body)) -> bool {
        self.trace.long(tick, kind, 1, &write).is_some() || self.trace_long_again(tick, kind, &write)
    }

    #[cold]
    fn trace_long_again(&self, tick: u64, kind: u16, write: &dyn Fn(&mut Body)) -> bool {
        let mut measure = Body { units: &[], used: 0 };
        write(&mut measure);
        let tick = self.make_way(tick);
        let written = self.trace.long(tick, kind, 1, &write).or_else(|| {
            (measure.used < live_chunk::UNITS).then(|| self.next_chunk(tick))?;
            self.trace.long(tick, kind, 1, &write)
        });
        if written.is_none() {
            self.session.header[header::LOST_EVENTS].add_shared(1);
            self.session.flag(header::flag::OVERSIZED);
        }
        written.is_some()
    }

    /// Sees to it that a short record fits and reaches `tick`. Returns the tick to write, which never goes back.
    pub(super) fn make_way(&self, tick: u64) -> u64 {
        const JUMP_AND_ENTER_UNITS: usize = 9;
        let tick = tick.max(self.trace.tick.get());
        if self.trace.cursor.get().units() + JUMP_AND_ENTER_UNITS > live_chunk::UNITS {
            self.next_chunk(tick);
        } else if let Some(chunk) = self.trace.chunk {
            self.trace.pass_time(chunk, tick);
        }
        tick
    }

    fn next_chunk(&self, tick: u64) {
        let cursor = self.trace.cursor.get();
        self.trace.chunk.inspect(|chunk| self.as_upkeep(|| self.session.append_chunk(chunk, cursor)));
        self.open_chunk(cursor.sequence().wrapping_add(1), tick);
    }

    fn open_chunk(&self, sequence: u32, tick: u64) {
        let Some(chunk) = self.trace.chunk else { return };
        // The empty cursor comes first: from then on a reader takes nothing from here that has been appended.
        self.trace.commit(chunk, Cursor::start(sequence), tick);
        std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
        chunk.head[appended::TICK].set(tick);
        self.trace.last_entered.set(0);
        let name: [_; long_name::WORDS - long_name::NAME] =
            std::array::from_fn(|at| self.name.get().get(at).map_or([0; 8], |word| word.get().to_le_bytes()));
        let name = name.as_flattened().split(|&byte| byte == 0).next().unwrap_or_default();
        let open = self.stack.frames().filter(|frame| frame.is_traced());
        self.trace.long(tick, long::OPENING, 0, &|body| {
            body.u32(halves(self.words[thread::IDS].get()).1);
            body.string(Bounded::format(&mut [0; 256], Lossy(name)));
            body.u16(self.traced_phases().count() as u16);
            self.traced_phases().for_each(|(of_enum, phase)| body.u64(pair(of_enum, phase)));
            body.u32(open.clone().count() as u32);
            open.clone().take(OPENING_DEPTH).for_each(|frame| body.u32(frame.node().stats.id));
        });
    }

    pub(super) fn start_trace(&self, thread: u32) {
        self.trace.chunk.inspect(|chunk| chunk.head[appended::THREAD].set(thread.into()));
        self.open_chunk(0, self.now().tick);
    }

    /// Leaves the chunk empty, for another thread.
    pub(super) fn end_trace(&self) {
        if let Some(chunk) = self.trace.chunk {
            self.session.append_chunk(chunk, self.trace.cursor.get());
            self.trace.commit(chunk, Cursor::default(), 0);
        }
    }
}
