//! Follows the calls of one region through a trace: from poll to poll, and into the work that adopts them.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;

use probe_format::layout::record::Suspension;
use probe_report::trace::{InOrder, Link, Payload, Poll, Span, Step, Track};
use rustc_hash::FxHashMap;

use super::call::{Call, ROOT};

pub type Shared = Rc<RefCell<Call>>;

/// Takes a call that has ended, and gives back one that needs no more following.
type Done<'a> = &'a mut dyn FnMut(Shared) -> Option<Shared>;

enum Event {
    /// With the suspension that it goes on from, if any.
    Begin(u32, Suspension),
    End {
        poll: Poll,
        is_cut: bool,
        payload: Option<Box<Payload>>,
    },
    /// The trace stops inside it.
    Stop,
    Link(Link),
    /// An instant, or a detached interval that begins.
    Note(Box<Payload>),
}

#[derive(Clone)]
struct Place {
    call: Shared,
    node: usize,
    /// Whether this is the call itself, and not something in it.
    is_whole: bool,
}

#[derive(Default)]
struct Frame {
    /// `None` outside the calls that are followed. For an adoption, the parent.
    place: Option<Place>,
    is_adoption: bool,
    /// Whether the followed call is on this very stack, with no adoption between.
    is_in_call: bool,
    is_resumed: bool,
    begin: u64,
    in_callees: u64,
    /// How many futures it awaits. In a plain call, how many more than when it began.
    awaited: i64,
}

/// A future between two polls.
struct Suspended {
    place: Place,
    suspension: Suspension,
    since: u64,
    awaited: i64,
}

/// How many calls could not be judged.
#[derive(Clone, Copy, Default)]
pub struct LeftOut {
    /// A part of each is not in the trace.
    pub cut: u64,
    pub unfinished: u64,
}

pub struct Follower<'a> {
    events: InOrder<Event>,
    state: State<'a>,
}

struct State<'a> {
    wanted: &'a [u32],
    done: Done<'a>,
    stacks: FxHashMap<u32, Vec<Frame>>,
    /// By their calls' keys.
    suspended: FxHashMap<u64, Suspended>,
    parents: FxHashMap<u64, Place>,
    left_out: LeftOut,
}

impl<'a> Follower<'a> {
    /// `wanted` has the ids of the region.
    pub fn new(wanted: &'a [u32], done: Done<'a>) -> Self {
        let (stacks, suspended, parents, left_out) = Default::default();
        Self { events: InOrder::default(), state: State { wanted, done, stacks, suspended, parents, left_out } }
    }

    #[inline]
    pub fn take(&mut self, step: Step) {
        let mut push = |span: &Span, event| self.events.push(span.thread, span.end, event);
        match step {
            Step::Begin(span) if span.track == Track::Stack => push(span, Event::Begin(span.probe, Suspension(0))),
            Step::End(span) if span.track == Track::Stack && span.unfinished => push(span, Event::Stop),
            Step::End(span) if span.track == Track::Stack => {
                push(span, Event::End { poll: span.poll, is_cut: span.is_cut, payload: span.payload.clone() });
            }
            Step::Begin(span) | Step::Instant(span) => {
                span.payload.iter().for_each(|payload| push(span, Event::Note(payload.clone())));
            }
            Step::End(span) if self.state.wanted.contains(&span.probe) => self.state.end_detached(span),
            Step::Link(thread, _, Link::Resume(suspension)) => {
                if let Some(Event::Begin(_, resumes)) = self.events.latest(thread) {
                    *resumes = suspension;
                }
            }
            Step::Link(thread, tick, link) => self.events.push(thread, tick, Event::Link(link)),
            Step::Passed(tick) => self.release(tick),
            Step::End(_) | Step::Thread(_) | Step::Exchange(..) | Step::Gap(..) => {}
        }
    }

    fn release(&mut self, tick: u64) {
        let Ok(()) = self.events.release(tick, |thread, tick, event| {
            self.state.take(thread, tick, event);
            Ok::<_, Infallible>(())
        });
    }

    pub fn finish(mut self) -> LeftOut {
        self.release(u64::MAX);
        let waiting = self.state.suspended.values().filter(|future| future.place.is_whole).count() as u64;
        LeftOut { unfinished: self.state.left_out.unfinished + waiting, ..self.state.left_out }
    }
}

impl State<'_> {
    fn top(&mut self, thread: u32) -> Option<&mut Frame> {
        self.stacks.get_mut(&thread)?.last_mut()
    }

    fn take(&mut self, thread: u32, tick: u64, event: Event) {
        match event {
            Event::Begin(probe, resumes) => self.begin(thread, tick, probe, resumes),
            Event::End { poll, is_cut, payload } => {
                let Some(frame) = self.pop_call(thread, tick) else { return };
                self.end(thread, tick, frame, poll, is_cut, payload);
            }
            Event::Stop => {
                let frame = self.pop_call(thread, tick);
                if let Some((frame, place)) = frame.as_ref().and_then(|frame| Some((frame, frame.place.as_ref()?))) {
                    place.call.borrow_mut().is_cut |= frame.is_in_call;
                    // A later poll is still among the suspended.
                    self.left_out.unfinished += u64::from(place.is_whole && !frame.is_resumed);
                }
            }
            Event::Note(payload) => {
                let place = self.top(thread).and_then(|top| top.place.as_ref());
                place.inspect(|place| place.call.borrow_mut().note(*payload));
            }
            Event::Link(link) => self.link(thread, link),
        }
    }

    fn link(&mut self, thread: u32, link: Link) {
        match link {
            Link::HandOver(key) => {
                if let Some(place) = self.top(thread).and_then(|top| top.place.clone()) {
                    place.call.borrow_mut().handovers.push(key);
                    self.parents.insert(key, place);
                }
            }
            Link::Adopt(key) => {
                let frame = Frame { place: self.parents.get(&key).cloned(), is_adoption: true, ..Frame::default() };
                self.stacks.entry(thread).or_default().push(frame);
            }
            Link::EndAdoption => drop(self.pop_adoption(thread)),
            Link::Close(suspension) => {
                if let Some(Suspended { place, since, suspension: known, .. }) =
                    self.suspended.remove(&suspension.call())
                {
                    place.call.borrow_mut().is_cut |= known != suspension;
                    self.top(thread).into_iter().for_each(|top| top.awaited -= 1);
                    self.close(place, since);
                }
            }
            Link::Resume(_) => {}
        }
    }

    fn begin(&mut self, thread: u32, tick: u64, probe: u32, resumes: Suspension) {
        let stack = self.stacks.entry(thread).or_default();
        let mut frame =
            Frame { begin: tick, is_in_call: stack.last().is_some_and(|top| top.is_in_call), ..Frame::default() };
        let outer = stack.last().and_then(|top| Some((top.place.as_ref()?, top.is_adoption)));
        if let Some(future) = resumes.is_some().then(|| self.suspended.get_mut(&resumes.call())).flatten() {
            let (mut call, gap) = (future.place.call.borrow_mut(), tick.saturating_sub(future.since));
            call.is_cut |= future.suspension != resumes;
            if future.awaited <= 0 {
                call.nodes[future.place.node].own_pending += gap;
            }
            // A plain call that drives the future was on its thread all that time.
            if let Some(top) = stack.last_mut().filter(|top| !top.is_adoption && top.begin < future.since) {
                top.in_callees += gap;
            }
            frame.is_in_call |= future.place.is_whole;
            (frame.place, frame.awaited, frame.is_resumed) = (Some(future.place.clone()), future.awaited, true);
            future.since = tick;
        } else if !frame.is_in_call && self.wanted.contains(&probe) {
            let mut call = Call { is_cut: resumes.is_some(), ..Call::new(thread, tick, probe) };
            call.open(ROOT, tick);
            frame.place = Some(Place { call: Rc::new(RefCell::new(call)), node: ROOT, is_whole: true });
            frame.is_in_call = true;
        } else if let Some((outer, is_beside)) = outer {
            let mut call = outer.call.borrow_mut();
            let node = call.child(outer.node, probe, is_beside);
            call.open(node, tick);
            frame.place = Some(Place { call: outer.call.clone(), node, is_whole: false });
        }
        stack.push(frame);
    }

    /// The time of adopted work comes off the call that it interrupts.
    fn pop_adoption(&mut self, thread: u32) -> Option<()> {
        let adoption = self.stacks.get_mut(&thread)?.pop_if(|top| top.is_adoption)?;
        self.top(thread).into_iter().for_each(|top| top.in_callees += adoption.in_callees);
        Some(())
    }

    fn pop_call(&mut self, thread: u32, tick: u64) -> Option<Frame> {
        while self.pop_adoption(thread).is_some() {}
        let frame = self.stacks.get_mut(&thread)?.pop()?;
        let length = tick.saturating_sub(frame.begin);
        self.top(thread).into_iter().for_each(|top| top.in_callees += length);
        if let Some(Place { call, node, .. }) = &frame.place {
            call.borrow_mut().nodes[*node].own_busy += length.saturating_sub(frame.in_callees);
        }
        Some(frame)
    }

    fn end(&mut self, thread: u32, tick: u64, frame: Frame, poll: Poll, is_cut: bool, payload: Option<Box<Payload>>) {
        let Frame { place: Some(place), is_resumed, awaited, .. } = frame else { return };
        let mut call = place.call.borrow_mut();
        call.is_cut |= is_cut;
        if place.is_whole {
            (call.payload, call.is_cancelled) = (payload, poll.cancels);
        } else if let Some(payload) = payload {
            call.note(*payload);
        }
        drop(call);
        let more_awaited = match (is_resumed, poll.suspends.is_some()) {
            (false, false) => awaited,
            (false, true) => 1,
            (true, true) => 0,
            (true, false) => -1,
        };
        self.top(thread).into_iter().for_each(|top| top.awaited += more_awaited);
        if !poll.suspends.is_some() {
            if is_resumed {
                self.suspended.remove(&poll.resumes.call());
            }
            return self.close(place, tick);
        }
        let is_first = poll.suspends.is_first();
        let future = self.suspended.entry(poll.suspends.call()).or_insert_with(|| {
            place.call.borrow_mut().is_cut |= place.is_whole && !is_first;
            Suspended { place, suspension: poll.suspends, since: tick, awaited }
        });
        (future.suspension, future.since, future.awaited) = (poll.suspends, tick, awaited);
    }

    fn close(&mut self, Place { call: shared, node, is_whole }: Place, tick: u64) {
        let mut call = shared.borrow_mut();
        call.close(node, tick);
        if !is_whole {
            return;
        }
        call.latency = tick.saturating_sub(call.begin);
        let is_cut = call.is_cut;
        drop(call);
        self.left_out.cut += u64::from(is_cut);
        if let Some(forgotten) = if is_cut { Some(shared) } else { (self.done)(shared) } {
            forgotten.borrow().handovers.iter().for_each(|key| drop(self.parents.remove(key)));
        }
    }

    /// It is on no stack, so nothing is inside it.
    fn end_detached(&mut self, span: &Span) {
        if span.unfinished {
            self.left_out.unfinished += 1;
            return;
        }
        let mut call = Call { payload: span.payload.clone(), ..Call::new(span.thread, span.begin, span.probe) };
        call.open(ROOT, span.begin);
        self.close(Place { call: Rc::new(RefCell::new(call)), node: ROOT, is_whole: true }, span.end);
    }
}
