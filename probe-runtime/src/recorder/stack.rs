//! A thread's open calls: their frames, and the tokens that end them.

mod adopting;
mod callers;
mod closing;
#[allow(unsafe_code)]
mod ends;
#[allow(unsafe_code)]
mod leaf;
mod opening;

use std::cell::Cell;

use probe_format::Kind;
use probe_format::layout::frames;

pub(super) use self::closing::Closed;
pub(super) use self::ends::{Leaving, Timing};
pub(super) use self::leaf::LeafFlags;
pub use self::leaf::{ends_as_leaf, ends_latest_leaf};
use super::forwarding::Forwarding;
use super::node::{Node, RegionStats};
use super::pages::Memory;
use crate::catalog::Probe;
use crate::memory::Arena;
use crate::store::OpenCall;
use crate::sys::Word;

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
    pub shown: OpenCall,
    below: Cell<Option<&'static Frame>>,
    above: Cell<Option<&'static Frame>>,
}

const _: () = assert!(size_of::<Frame>() == 64, "a frame is one cache line");

pub(super) struct Stack {
    top: Cell<&'static Frame>,
    last_token: Cell<u64>,
    latest_leaf: Cell<&'static Node>,
    /// How many of the open frames are adoptions.
    adoptions: Cell<u32>,
    /// Under the outermost call. Its token is zero, which no guard ends.
    floor: &'static Frame,
    /// Published frames that no private one has yet.
    spare: Cell<&'static [[Word; 2]]>,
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
            shown: OpenCall(shown),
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

    pub fn began_in_pause(&self) -> bool {
        self.has(UNTRACED)
    }

    pub fn is_traced(&self) -> bool {
        !self.has(UNTRACED | BEGAN_UNTIMED)
    }

    /// Whether the clock is read at its end. What it waits for is then in its time.
    pub fn is_timed(&self) -> bool {
        !self.has(BEGAN_UNTIMED) || self.has(EXACT)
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
        let floor =
            arena.keep(Frame::new(Node::private([0; 3], false, arena)?, None, arena.keep(Default::default())?))?;
        Some(Self {
            top: Cell::new(floor),
            last_token: Cell::new(NUMBERED),
            latest_leaf: Cell::new(floor.node()),
            adoptions: Cell::new(0),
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

    /// The low bits of the count in the latest token.
    #[inline(always)]
    pub fn calls_so_far(&self) -> u32 {
        self.last_token.get() as u32
    }

    /// Makes the frame above the top.
    pub fn grow(&self, Memory { arena, pages }: &Memory) -> Option<&'static Frame> {
        let below = self.top();
        if self.spare.get().is_empty() {
            let words = frames::FRAMES + 2 * (below.depth as usize).clamp(32, 2048);
            self.spare
                .set(pages.block(frames::KIND, words, [below.depth.into()])?.get(frames::FRAMES..)?.as_chunks().0);
        }
        let (shown, rest) = self.spare.get().split_first()?;
        below.above.set(Some(arena.keep(Frame::new(below.node(), Some(below), shown))?));
        self.spare.set(rest);
        below.known_above()
    }

    /// The top frame, whatever its token.
    #[inline]
    pub fn leaving(&self) -> Leaving {
        let frame = self.top();
        Leaving {
            frame,
            node: frame.node(),
            stats: frame.stats.get(),
            below: frame.below.get().unwrap_or(self.floor),
            shown: frame.shown,
        }
    }

    pub fn floor(&self) -> &'static Frame {
        self.floor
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
        for frame in self.frames().filter(|frame| frame.is_timed()) {
            if !(earliest..=now).contains(&frame.start()) {
                frame.start.set(frame.start().wrapping_add(lost).min(now).max(earliest));
                frame.shown.move_start(frame.start());
            }
            earliest = frame.start();
        }
    }

    /// After a reset, open calls count from then, and stand for no others.
    pub fn restart_at(&self, active: u64) {
        let mut shown = 0;
        for frame in self.frames() {
            shown = frame.shown.tick().max(shown);
            if !frame.is_timed() {
                frame.time_from(active, shown);
            }
            frame.start.set(frame.start.get().max(active));
            frame.skipped.set(0);
        }
    }
}
