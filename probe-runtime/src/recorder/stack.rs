//! A thread's open calls: their frames, and the tokens that end them.

mod callers;
mod closing;
#[allow(unsafe_code)]
mod leaf;

use std::cell::Cell;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use probe_format::Kind;
use probe_format::layout::{frames, header, node};

pub(super) use self::closing::Closed;
pub(super) use self::leaf::LeafFlags;
pub use self::leaf::{ends_as_leaf, ends_latest_leaf};
use super::Recorder;
use super::forwarding::Forwarding;
use super::tree::{Node, RegionStats};
use crate::catalog::{Probe, Site};
use crate::memory::Arena;
use crate::sys::Word;
use crate::sys::hint::seldom;

/// Deeper calls are counted, but their time stays with the deepest frame.
pub const MAX_DEPTH: u32 = 1 << 20;

/// A token is a count of calls, and above that the thread's number.
const COUNT_BITS: u32 = 40;
/// The frame began as a leaf, and is not timed.
const LEAF: u64 = 1 << 56;
/// The rest of an untimed or sampled call is timed, and stands for no other.
const EXACT: u64 = 1 << 57;
/// In a token: the call is counted, but not timed.
const UNTIMED: u64 = 1 << 58;
/// The call is timed for a budget's sample.
const SAMPLED: u64 = 1 << 59;
/// The frame below is waiting.
const AWAITED: u64 = 1 << 60;
/// The frame's guard has ended, and it waits for those above.
const WAITING: u64 = 1 << 61;
/// The frame is not in the trace, because it began in a pause.
const UNTRACED: u64 = 1 << 62;
/// In every token but a leaf's, which is an address.
const NUMBERED: u64 = 1 << 63;
/// A frame has one of these if its call began without a reading of the clock.
const BEGAN_UNTIMED: u64 = UNTIMED | LEAF;
/// A frame's token may have these too, which keep it off the fast path.
const MARKS: u64 = LEAF | EXACT | SAMPLED | UNTRACED | WAITING | AWAITED;

/// Frames are linked both ways and never freed, so the stack grows without moving.
#[repr(align(64))]
pub(super) struct Frame {
    token: Cell<u64>,
    node: Cell<&'static Node>,
    /// The node's, since the next reading of the clock waits for each load that a call's end has to chain.
    stats: Cell<&'static RegionStats>,
    /// The active tick of the entry.
    start: Cell<u64>,
    outermost: Cell<bool>,
    /// The untimed calls that a sampled one stands for.
    skipped: Cell<u16>,
    /// The fast paths leave this alone, since it never changes in a run that takes them.
    pub forwarding: Cell<Forwarding>,
    depth: u32,
    /// What readers see: the node's id, and a tick.
    shown: &'static [Word; 2],
    below: Cell<Option<&'static Frame>>,
    above: Cell<Option<&'static Frame>>,
}

const _: () = assert!(size_of::<Frame>() == 64, "a frame is one cache line");

pub(super) struct Stack {
    top: Cell<&'static Frame>,
    last_token: Cell<u64>,
    latest_leaf: Cell<&'static Node>,
    /// Under the outermost call. Its token is zero, which no guard ends.
    floor: &'static Frame,
    /// Published frames that no private one has yet.
    spare: Cell<&'static [[Word; 2]]>,
}

/// The top frame, with what it takes to end it. That is loaded before the clock is read, and used after.
#[derive(Clone, Copy)]
pub(super) struct Leaving {
    pub frame: &'static Frame,
    pub node: &'static Node,
    pub stats: &'static RegionStats,
    pub below: &'static Frame,
}

impl Frame {
    fn new(node: &'static Node, below: Option<&'static Self>, shown: &'static [Word; 2]) -> Self {
        let depth = below.map_or(0, |below| below.depth + 1);
        let (token, start, outermost, skipped, forwarding, above) = Default::default();
        Self {
            token,
            node: Cell::new(node),
            stats: Cell::new(node.stats),
            start,
            outermost,
            skipped,
            forwarding,
            depth,
            shown,
            below: Cell::new(below),
            above,
        }
    }

    #[inline(always)]
    pub fn node(&self) -> &'static Node {
        self.node.get()
    }

    #[inline(always)]
    pub fn known_above(&self) -> Option<&'static Self> {
        self.above.get()
    }

    /// For the top frame. `None` unless it has this token, without marks.
    #[inline(always)]
    pub fn leaving(&'static self, token: u64) -> Option<Leaving> {
        (self.token.get() == token).then_some(())?;
        Some(Leaving { frame: self, node: self.node(), stats: self.stats.get(), below: self.below.get()? })
    }

    pub fn token(&self) -> u64 {
        self.token.get() & !MARKS
    }

    #[inline(always)]
    pub fn ticks_until(&self, active: u64) -> u64 {
        active.saturating_sub(self.start.get())
    }

    pub fn start(&self) -> u64 {
        self.start.get()
    }

    #[inline(always)]
    pub fn is_outermost(&self) -> bool {
        self.outermost.get()
    }

    pub fn is_traced(&self) -> bool {
        !self.has(UNTRACED | BEGAN_UNTIMED)
    }

    pub fn probe(&self) -> Option<&'static Probe> {
        self.node().stats.probe
    }

    fn has(&self, mark: u64) -> bool {
        self.token.get() & mark != 0
    }

    fn mark(&self, mark: u64) {
        self.token.set(self.token.get() | mark);
    }

    /// Whether its guard is out of the program's reach, so that it cannot be the one at fault.
    fn is_running_code(&self) -> bool {
        self.probe().is_some_and(|probe| matches!(probe.kind(), Kind::Function | Kind::Future))
    }
}

/// The thread's number in a token, as far as it fits.
pub(super) fn thread_of(token: u64) -> u32 {
    u32::from((token >> COUNT_BITS) as u16)
}

/// The token before a thread's first.
pub(super) fn first_token(thread: u32) -> u64 {
    NUMBERED | u64::from(thread as u16) << COUNT_BITS
}

#[inline(always)]
pub(super) fn is_untimed(token: u64) -> bool {
    token & UNTIMED != 0
}

impl Stack {
    pub fn new(arena: &Arena) -> Option<Self> {
        let floor = arena.keep(Frame::new(Node::private(arena, false)?, None, arena.keep(Default::default())?))?;
        Some(Self {
            top: Cell::new(floor),
            last_token: Cell::new(NUMBERED),
            latest_leaf: Cell::new(floor.node()),
            floor,
            spare: Cell::new(&[]),
        })
    }

    pub fn serve_thread(&self, number: u32) {
        self.last_token.set(first_token(number));
    }

    #[inline(always)]
    pub fn top(&self) -> &'static Frame {
        self.top.get()
    }

    /// A value that no other call on this thread is given.
    #[inline(always)]
    fn next_token(&self) -> u64 {
        self.last_token.set(self.last_token.get().wrapping_add(1));
        self.last_token.get()
    }

    /// `frame` is the one above the top. Returns the call's token.
    #[inline(always)]
    pub fn push(&self, frame: &'static Frame, child: &'static Node, start: u64) -> u64 {
        let (node, token, shown) = (self.link(frame, child), self.next_token(), frame.shown);
        frame.token.set(token);
        frame.start.set(start);
        shown[1].set(start);
        shown[0].publish(node.id.into());
        token
    }

    #[inline(always)]
    pub fn push_untimed(&self, frame: &'static Frame, child: &'static Node) -> u64 {
        let (node, token) = (self.link(frame, child), self.next_token() | UNTIMED);
        frame.token.set(token);
        frame.shown[0].publish(u64::from(node.id) | frames::UNTIMED);
        token
    }

    /// Returns the node that the call counts at.
    #[inline(always)]
    fn link(&self, frame: &'static Frame, child: &'static Node) -> &'static Node {
        let stats = child.stats;
        // A branch, so that the next call's lookup need not wait to learn whether this one is recursive.
        let node = match stats.open.get() {
            None => {
                stats.open.set(Some(child));
                frame.outermost.set(true);
                child
            }
            Some(open) => {
                seldom();
                frame.outermost.set(false);
                open
            }
        };
        frame.node.set(node);
        frame.stats.set(stats);
        self.top.set(frame);
        node
    }

    /// The top frame goes before its time is added, so that no reader can count that time twice.
    #[inline(always)]
    pub fn pop(&self, leaving: Leaving, end: u64, ticks: u64) -> &'static Node {
        let Leaving { frame, node, stats, below } = leaving;
        let (words, shown) = (node.words, frame.shown);
        shown[0].set(0);
        self.top.set(below);
        // Without it, a processor with weaker ordering than x86 may show the sums below first.
        fence(Release);
        shown[1].publish(end);
        words[node::SELF].add(ticks);
        below.node().words[node::SELF].add(ticks.wrapping_neg());
        if frame.outermost.get() {
            stats.open.set(None);
            words[node::TOTAL].add(ticks);
        }
        node
    }

    #[inline(always)]
    pub fn pop_untimed(&self, leaving: Leaving) -> &'static Node {
        let Leaving { frame, node, stats, below } = leaving;
        frame.shown[0].set(0);
        self.top.set(below);
        if frame.outermost.get() {
            stats.open.set(None);
        }
        node
    }

    /// The top frame, whatever its token.
    #[inline]
    fn leaving(&self) -> Leaving {
        let frame = self.top();
        Leaving { frame, node: frame.node(), stats: frame.stats.get(), below: frame.below.get().unwrap_or(self.floor) }
    }

    /// The open frames, outermost first.
    pub fn frames(&self) -> impl Iterator<Item = &'static Frame> + Clone + use<> {
        std::iter::successors(self.floor.above.get(), |frame| frame.above.get()).take(self.top().depth as usize)
    }

    /// The open frames, innermost first, and then the floor.
    #[inline]
    pub fn downwards(&self) -> impl Iterator<Item = &'static Frame> + Clone + use<> {
        std::iter::successors(Some(self.top()), |frame| frame.below.get())
    }

    /// The innermost open call that is not an event's interval, or the floor.
    #[inline]
    pub fn top_region(&self) -> &'static Frame {
        let mut downwards = self.downwards();
        downwards.find(|frame| frame.probe().is_none_or(|probe| probe.kind() != Kind::Event)).unwrap_or(self.floor)
    }

    /// Adds what the counter has `lost` to the calls that began after it was reset. Their starts cannot be true, being
    /// before the `first` tick or their caller's start, or after `now`.
    pub fn mend_starts(&self, first: u64, now: u64, lost: u64) {
        let mut earliest = first;
        for frame in self.frames().filter(|frame| !frame.has(BEGAN_UNTIMED) || frame.has(EXACT)) {
            if !(earliest..=now).contains(&frame.start()) {
                frame.start.set(frame.start().wrapping_add(lost).min(now).max(earliest));
                frame.shown[1].set(frame.start());
            }
            earliest = frame.start();
        }
    }

    /// After a reset, open calls count from then, and stand for no others.
    pub fn restart_at(&self, active: u64) {
        let mut shown = 0;
        for frame in self.frames() {
            shown = frame.shown[1].get().max(shown);
            if frame.has(BEGAN_UNTIMED) && !frame.has(EXACT) {
                frame.time_from(active, shown);
            }
            frame.start.set(frame.start.get().max(active));
            frame.skipped.set(0);
        }
    }
}

impl Recorder {
    /// Begins a call, whatever the state of things. `trace` is given the probe's id and the tick, if it is traced.
    #[inline]
    pub(super) fn open(&self, site: &'static Site, instance: &str, trace: impl FnOnce(u32, u64)) -> Option<u64> {
        self.open_at(self.child(self.stack.top().node(), site, instance)?, None, trace)
    }

    /// With a `skipped`, the call is a sample that stands for so many others.
    #[inline]
    pub(super) fn open_at(
        &self,
        node: &'static Node,
        skipped: Option<u16>,
        trace: impl FnOnce(u32, u64),
    ) -> Option<u64> {
        let frame = self.next_frame(node)?;
        let paused = self.is_paused();
        if let Some(forwarder) = self.forwarder.get().filter(|_| !paused) {
            self.forward_entry(forwarder, frame, node);
        }
        let now = self.now();
        if self.trace.is_on() && !paused {
            trace(node.stats.id, now.tick);
        }
        let token = self.stack.push(frame, node, now.active);
        if paused {
            frame.mark(UNTRACED);
        }
        if let Some(skipped) = skipped {
            frame.skipped.set(skipped);
            frame.mark(SAMPLED);
            if skipped > 0 {
                // Again, so that as little as can be of the recorder's time is multiplied.
                frame.start.set(self.now().active);
                frame.shown[1].set(frame.start.get());
            }
        }
        Some(token)
    }

    #[inline]
    pub(super) fn next_frame(&self, child: &Node) -> Option<&'static Frame> {
        let below = self.stack.top();
        below.above.get().or_else(|| self.add_frame(below, child))
    }

    #[cold]
    fn add_frame(&self, below: &'static Frame, child: &Node) -> Option<&'static Frame> {
        if below.depth >= MAX_DEPTH {
            child.stats.open.get().unwrap_or(child).count_call();
            self.session.header[header::TOO_DEEP].add_shared(1);
            return None;
        }
        let publish_more = || {
            let words = frames::FRAMES + 2 * (below.depth as usize).clamp(32, 2048);
            Some(self.pages.block(frames::KIND, words, [below.depth.into()])?.get(frames::FRAMES..)?.as_chunks().0)
        };
        let frame =
            Some(self.stack.spare.get()).filter(|spare| !spare.is_empty()).or_else(publish_more).and_then(|spare| {
                let (shown, rest) = spare.split_first()?;
                let frame = self.arena.keep(Frame::new(below.node(), Some(below), shown));
                self.stack.spare.set(if frame.is_some() { rest } else { spare });
                frame
            });
        below.above.set(frame);
        self.unless_missed(frame)
    }

    /// Calls that began in a pause and outlast it enter the trace where the pause ended, and the back ends now.
    pub(super) fn trace_frames_from_pause(&self, resumed_at: u64) {
        for frame in self.stack.frames().filter(|frame| frame.has(UNTRACED)) {
            if self.trace.is_on() {
                self.trace_enter(resumed_at, frame.node().stats.id);
            }
            frame.token.set(frame.token.get() & !UNTRACED);
            self.forwarder.get().inspect(|forwarder| self.forward_entry(forwarder, frame, frame.node()));
        }
    }
}
