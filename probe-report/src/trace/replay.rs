//! Turns records into steps, keeping each thread's stack from one chunk to the next.
//!
//! Where chunks are missing, the next one's opening record says what is open. It does not say since when: a region
//! that is open on both sides of the gap may have been called a million times in it. So all that was open ends at the
//! gap's start, and all that is open begins at its end, each marked.

use std::collections::HashMap;

use probe_format::Units;
use probe_format::chunks::Chunk;
use probe_format::collections::{Map, Set};
use probe_format::layout::mpi::Exchange;
use probe_format::layout::record::{self, DELTA_BITS, Suspension, long};
use probe_format::layout::{Cursor, outcome};

use super::{Link, Payload, Place, Poll, Span, Step, ThreadInfo, Track};

/// Twice the recorder's limit. Each two bytes of a damaged file could otherwise keep a span in memory.
const MAX_DEPTH: usize = 1 << 21;

/// The state of a replay. It can be fed the same file again as that grows.
#[derive(Default)]
pub struct Replay {
    threads: Map<u32, ThreadState>,
    detached: Detached,
    missing_chunks: u64,
}

/// The halves of detached intervals that wait for their other half, by key.
#[derive(Default)]
struct Detached {
    begun: HashMap<u64, Span>,
    ended: HashMap<u64, Ending>,
}

struct Ending {
    thread: u32,
    tick: u64,
    outcome: u16,
    fields: Vec<u16>,
    text: Option<String>,
    place: Place,
}

#[derive(Default)]
struct ThreadState {
    number: u32,
    announced: bool,
    /// The chunk last fed, and how many of its units.
    fed: Option<(u32, usize)>,
    /// Whether that chunk was malformed, which leaves a gap before the next.
    broke_off: bool,
    /// From the start of its first gap to the end of its last.
    gaps: Option<[u64; 2]>,
    /// The recorder's time, as the deltas give it.
    clock: u64,
    /// The time of the latest step, which never goes back even if `clock` does.
    now: u64,
    last_entered: u32,
    stack: Vec<Span>,
    /// A chunk's opening record names only the outermost open calls. After missing chunks the others are unknown, and
    /// their ends must be skipped: this is the depth of the named ones, and how many unnamed ones are still open.
    nameless: (usize, u32),
    /// The present phase of each enum that has had one.
    phases: Map<u32, Option<Span>>,
}

impl ThreadState {
    /// Ends all that is open at its latest step, since its records from there `until` this tick are lost.
    fn break_off<E>(&mut self, until: u64, visit: &mut impl FnMut(Step) -> Result<(), E>) -> Result<(), E> {
        let phases = std::mem::take(&mut self.phases).into_sorted_values().into_iter().flatten();
        for span in self.stack.drain(..).rev().chain(phases) {
            visit(Step::End(&Span { end: self.now, unfinished: true, end_is_lost: true, ..span }))?;
        }
        let until = until.max(self.now);
        self.gaps = Some([self.gaps.map_or(self.now, |[first, _]| first), until]);
        visit(Step::Gap(self.number, [self.now, until]))
    }
}

/// Why a chunk was not read to its end.
enum Stop<E> {
    Malformed,
    Visitor(E),
}

fn need<T, E>(value: Option<T>) -> Result<T, Stop<E>> {
    value.map_or_else(|| Err(Stop::Malformed), Ok)
}

impl Replay {
    pub(super) fn wants(&self, thread: u32, cursor: Cursor) -> bool {
        self.threads.get(&thread).and_then(|state| state.fed) < Some((cursor.sequence(), cursor.units()))
    }

    pub(super) fn missing_chunks(&self) -> u64 {
        self.missing_chunks
    }

    /// Returns whether the records were well formed.
    pub(super) fn feed<E>(&mut self, chunk: Chunk, visit: &mut impl FnMut(Step) -> Result<(), E>) -> Result<bool, E> {
        let number = chunk.thread;
        visit(Step::Passed(chunk.tick.saturating_sub(1)))?;
        let state = self.threads.get_or_insert_with(number, || ThreadState { number, ..ThreadState::default() });
        let before = state.fed.replace((chunk.sequence, chunk.units.len()));
        let skipped = before.map(|(sequence, _)| chunk.sequence.saturating_sub(sequence).saturating_sub(1));
        self.missing_chunks += u64::from(skipped.unwrap_or(0));
        let start = match before {
            Some((sequence, units)) if sequence == chunk.sequence => units,
            _ => {
                state.clock = chunk.tick;
                0
            }
        };
        let mut visit = |step: Step| visit(step).map_err(Stop::Visitor);
        let after_gap = skipped != Some(0) || state.broke_off;
        let mut feeder = Feeder { state, detached: &mut self.detached, after_gap, chunk: &chunk };
        match feeder.records(start, &mut visit) {
            Ok(()) => Ok(true),
            Err(Stop::Malformed) => {
                feeder.state.broke_off = true;
                Ok(false)
            }
            Err(Stop::Visitor(error)) => Err(error),
        }
    }

    /// A thread that ends closes its calls and its phases. If one has some open and is not among the `live`, its last
    /// chunks were dropped.
    pub(super) fn end_lost_tails<E>(
        &mut self,
        live: &Set<u32>,
        end_tick: u64,
        visit: &mut impl FnMut(Step) -> Result<(), E>,
    ) -> Result<(), E> {
        self.threads.sort();
        for state in self.threads.values_mut().filter(|state| !live.contains(&state.number)) {
            if !state.stack.is_empty() || state.phases.values().any(Option::is_some) {
                state.break_off(end_tick, visit)?;
            }
        }
        Ok(())
    }

    pub(super) fn finish<E>(
        self,
        end_tick: u64,
        has_dropped: bool,
        visit: &mut impl FnMut(Step) -> Result<(), E>,
    ) -> Result<(), E> {
        let end = self.threads.values().fold(end_tick, |end, state| end.max(state.now));
        let gaps = self.threads.values().filter_map(|state| state.gaps);
        let gaps = gaps.reduce(|[from, to], [start, until]| [from.min(start), to.max(until)]);
        // Where no thread shows a gap, those that lost chunks have lost all of them, at a time that nothing tells.
        let gaps = gaps.or(has_dropped.then_some([0, u64::MAX]));
        let on_threads = self.threads.into_sorted_values().into_iter().flat_map(|state| {
            let ThreadState { stack, phases, .. } = state;
            stack.into_iter().rev().chain(phases.into_sorted_values().into_iter().flatten())
        });
        for span in on_threads {
            visit(Step::End(&Span { end, unfinished: true, ..span }))?;
        }
        // Any thread may end a detached interval, so it is known to be open only until one of them has a gap.
        for span in Map::from_iter(self.detached.begun).into_sorted_values() {
            let lost_from = gaps.filter(|&[_, to]| span.begin < to).map(|[from, _]| from.max(span.begin));
            let (end, end_is_lost) = (lost_from.unwrap_or(end), lost_from.is_some());
            visit(Step::End(&Span { end, unfinished: true, end_is_lost, ..span }))?;
        }
        Ok(())
    }
}

/// One thread's way through one chunk.
struct Feeder<'a> {
    state: &'a mut ThreadState,
    detached: &'a mut Detached,
    chunk: &'a Chunk,
    after_gap: bool,
}

trait Visit<E>: FnMut(Step) -> Result<(), Stop<E>> {}
impl<E, F: FnMut(Step) -> Result<(), Stop<E>>> Visit<E> for F {}

impl Feeder<'_> {
    fn records<E>(&mut self, start: usize, visit: &mut impl Visit<E>) -> Result<(), Stop<E>> {
        let mut units = Units(need(self.chunk.units.get(start..))?);
        while let Some(first) = units.u16() {
            let position = (self.chunk.units.len() - units.0.len() - 1) as u16;
            let (tag, delta) = (first >> DELTA_BITS, u64::from(first & ((1 << DELTA_BITS) - 1)));
            self.state.clock =
                self.state.clock.saturating_add(if tag == record::SKIP { delta << DELTA_BITS } else { delta });
            if tag == record::LONG {
                let (kind, length) = (need(units.u16())?, need(units.u16())?);
                self.long(kind, Units(need(units.0.split_off(..length.into()))?), position, visit)?;
                continue;
            }
            need(self.state.announced.then_some(()))?;
            self.advance();
            match tag {
                record::EXIT => self.exit(None, position, visit)?,
                record::ENTER => {
                    self.state.last_entered = need(units.u16())?.into();
                    self.enter(self.state.last_entered, None, visit)?;
                }
                record::ENTER_AGAIN => self.enter(self.state.last_entered, None, visit)?,
                record::ENTER_EVENT => {
                    let (event, length) = (need(units.u16())?.into(), need(units.u16())?);
                    let fields = need(units.0.split_off(..length.into()))?.to_vec();
                    self.enter(event, Some(Box::new(Payload { event, fields, ..Payload::default() })), visit)?;
                }
                record::PHASE => self.switch(need(units.u16())?.into(), need(units.u16())?.into(), visit)?,
                record::SKIP => {}
                _ => return Err(Stop::Malformed),
            }
        }
        Ok(())
    }

    fn long<E>(&mut self, kind: u16, mut body: Units, position: u16, visit: &mut impl Visit<E>) -> Result<(), Stop<E>> {
        if kind == long::OPENING {
            return self.opening(body, visit);
        }
        need(self.state.announced.then_some(()))?;
        self.advance();
        match kind {
            long::JUMP => self.state.clock = self.state.clock.saturating_add(need(body.u64())?),
            long::ENTER => self.enter(need(body.u32())?, payload(body), visit)?,
            long::EXIT => self.exit(Some(need(self.ending(body, position))?), position, visit)?,
            long::INSTANT => {
                let mut payload = need(payload(body))?;
                (payload.text, payload.place) = (self.chunk.texts.get(&position).cloned(), Some(self.place(position)));
                visit(Step::Instant(&self.span(Track::Stack, payload.event, Some(payload))))?;
            }
            long::BEGIN => {
                let (key, payload) = (need(body.u64())?, need(payload(body))?);
                need((!self.detached.begun.contains_key(&key)).then_some(()))?;
                let span = self.span(Track::Detached(key), payload.event, Some(payload));
                visit(Step::Begin(&span))?;
                match self.detached.ended.remove(&key) {
                    Some(ending) => visit(Step::End(&ending.apply(span)))?,
                    None => drop(self.detached.begun.insert(key, span)),
                }
            }
            long::END => {
                let (key, ending) = (need(body.u64())?, need(self.ending(body, position))?);
                match self.detached.begun.remove(&key) {
                    Some(span) => visit(Step::End(&ending.apply(span)))?,
                    None => drop(self.detached.ended.insert(key, ending)),
                }
            }
            long::END_ALONE => {
                let (length, event, key) = (need(body.u64())?, need(body.u32())?, need(body.u64())?);
                need((!self.detached.begun.contains_key(&key)).then_some(()))?;
                let (ending, begin) = (need(self.ending(body, position))?, self.state.now.saturating_sub(length));
                let span = Span { begin, end: begin, ..self.span(Track::Detached(key), event, None) };
                visit(Step::Begin(&span))?;
                visit(Step::End(&ending.apply(span)))?;
            }
            long::PHASE => self.switch(need(body.u32())?, need(body.u32())?, visit)?,
            long::SUSPEND..=long::END_ADOPTION => self.link(kind, need(body.u64())?, visit)?,
            long::EXCHANGE => {
                need((body.0.len() >= 4 * Exchange::WORDS).then_some(()))?;
                let words = std::array::from_fn(|_| body.u64().unwrap_or(0));
                visit(Step::Exchange(self.state.number, &Exchange::decode(words)))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn link<E>(&mut self, kind: u16, number: u64, visit: &mut impl Visit<E>) -> Result<(), Stop<E>> {
        let ThreadState { stack, nameless, .. } = &mut *self.state;
        let is_named = nameless.1 == 0 || nameless.0 != stack.len();
        let link = match (kind, stack.last_mut().filter(|_| is_named).map(|span| &mut span.poll)) {
            (long::CLOSE, _) => Link::Close(Suspension(number)),
            (long::HAND_OVER, _) => Link::HandOver(number),
            (long::ADOPT, _) => Link::Adopt(number),
            (long::END_ADOPTION, _) => Link::EndAdoption,
            (long::RESUME, Some(poll)) => {
                poll.resumes = Suspension(number);
                Link::Resume(poll.resumes)
            }
            (long::SUSPEND, Some(poll)) => {
                poll.suspends = Suspension(number);
                return Ok(());
            }
            (_, poll) => {
                poll.into_iter().for_each(|poll| poll.cancels = true);
                return Ok(());
            }
        };
        visit(Step::Link(self.state.number, self.state.now, link))
    }

    fn opening<E>(&mut self, mut body: Units, visit: &mut impl Visit<E>) -> Result<(), Stop<E>> {
        let (tid, name) = (need(body.u32())?, need(body.string())?);
        let phases = (0..need(body.u16())?).map(|_| Some((body.u32()?, body.u32()?)));
        let mut phases: Map<_, _> = need(phases.collect())?;
        phases.sort();
        let depth = need(body.u32())?;
        let open: Vec<_> = std::iter::from_fn(|| body.u32()).collect();
        let is_first = !std::mem::replace(&mut self.state.announced, true);
        if is_first {
            visit(Step::Thread(&ThreadInfo { number: self.state.number, tid, name }))?;
        }
        if !self.after_gap {
            return Ok(());
        }

        self.state.broke_off = false;
        if !is_first || self.chunk.sequence > 0 {
            self.state.break_off(self.state.clock, visit)?;
        }
        self.advance();
        for &probe in &open {
            self.enter(probe, None, visit)?;
        }
        self.state.nameless = (open.len(), depth.saturating_sub(open.len() as u32));
        for (group, probe) in phases {
            self.switch(group, probe, visit)?;
        }
        let ThreadState { stack, phases, .. } = &mut *self.state;
        stack.iter_mut().chain(phases.values_mut().flatten()).for_each(|span| span.is_cut = true);
        Ok(())
    }

    #[inline]
    fn advance(&mut self) {
        self.state.now = self.state.now.max(self.state.clock);
    }

    fn place(&self, position: u16) -> Place {
        Place { thread: self.chunk.thread, sequence: self.chunk.sequence, position }
    }

    #[inline]
    fn span(&self, track: Track, probe: u32, payload: Option<Box<Payload>>) -> Span {
        let ThreadState { number: thread, now, ref stack, .. } = *self.state;
        let depth = if track == Track::Stack { stack.len() as u32 } else { 0 };
        Span {
            thread,
            end_thread: thread,
            track,
            probe,
            depth,
            begin: now,
            end: now,
            unfinished: false,
            end_is_lost: false,
            is_cut: false,
            poll: Poll::default(),
            payload,
        }
    }

    #[inline]
    fn enter<E>(
        &mut self,
        probe: u32,
        payload: Option<Box<Payload>>,
        visit: &mut impl Visit<E>,
    ) -> Result<(), Stop<E>> {
        need((self.state.stack.len() < MAX_DEPTH).then_some(()))?;
        let span = self.span(Track::Stack, probe, payload);
        visit(Step::Begin(&span))?;
        self.state.stack.push(span);
        Ok(())
    }

    #[inline]
    fn exit<E>(&mut self, ending: Option<Ending>, position: u16, visit: &mut impl Visit<E>) -> Result<(), Stop<E>> {
        if let (depth, left @ 1..) = &mut self.state.nameless
            && *depth == self.state.stack.len()
        {
            *left -= 1;
            return Ok(());
        }
        let span = Span { end: self.state.now, ..need(self.state.stack.pop())? };
        // An event without an outcome ends with a short record, which a decoder's text may belong to all the same.
        let plain = || span.payload.as_ref().and_then(|_| self.ending(Units(&[outcome::PLAIN as u16]), position));
        match ending.or_else(plain) {
            Some(ending) => visit(Step::End(&ending.apply(span))),
            None => visit(Step::End(&span)),
        }
    }

    fn ending(&self, mut body: Units, position: u16) -> Option<Ending> {
        let (outcome, text) = (body.u16()?, self.chunk.texts.get(&position).cloned());
        let (thread, tick) = (self.state.number, self.state.now);
        Some(Ending { thread, tick, outcome, fields: body.0.to_vec(), text, place: self.place(position) })
    }

    fn switch<E>(&mut self, group: u32, probe: u32, visit: &mut impl Visit<E>) -> Result<(), Stop<E>> {
        if let Some(span) = self.state.phases.get_mut(&group).and_then(Option::take) {
            visit(Step::End(&Span { end: self.state.now, ..span }))?;
        }
        if probe != 0 {
            let span = self.span(Track::Phases(group), probe, None);
            visit(Step::Begin(&span))?;
            self.state.phases.insert(group, Some(span));
        }
        Ok(())
    }
}

impl Ending {
    fn apply(self, mut span: Span) -> Span {
        (span.end_thread, span.end) = (self.thread, self.tick.max(span.begin));
        // An interval that began in a pause or in a gap lacks its own fields, but still has its outcome.
        let payload = span.payload.get_or_insert_with(|| Box::new(Payload { event: span.probe, ..Payload::default() }));
        (payload.outcome, payload.exit_fields) = (self.outcome.into(), self.fields);
        (payload.text, payload.place) = (self.text, Some(self.place));
        span
    }
}

fn payload(mut body: Units) -> Option<Box<Payload>> {
    Some(Box::new(Payload { event: body.u32()?, fields: body.0.to_vec(), ..Payload::default() }))
}
