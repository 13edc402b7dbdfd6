//! The one begin and the one end of every frame: of a call, a poll or an interval, timed or not, on any path.
//!
//! Both are always inlined, so each caller gets a copy without the cases that it cannot meet. What is measured for each
//! frame belongs here.

use probe_format::layout::{frames, node};

use super::{Frame, Stack, UNTIMED};
use crate::recorder::node::{Node, RegionStats};
use crate::store::OpenCall;
use crate::sys::Word;
use crate::sys::hint::seldom;

/// The top frame, with what it takes to end it. That is loaded before the clock is read, and used after.
#[derive(Clone, Copy)]
pub(in crate::recorder) struct Leaving {
    pub frame: &'static Frame,
    pub node: &'static Node,
    pub stats: &'static RegionStats,
    pub below: &'static Frame,
    pub shown: OpenCall,
}

/// The end of a timed frame.
#[derive(Clone, Copy)]
pub(in crate::recorder) struct Timing {
    /// The active tick.
    pub end: u64,
    /// What its node gains: its own length, and under a budget that of the calls which it stands for.
    pub ticks: u64,
}

impl Frame {
    /// For the top frame. `None` unless it has this token, without marks.
    #[inline(always)]
    pub fn leaving(&'static self, token: u64) -> Option<Leaving> {
        (token != 0 && self.token.get() == token).then_some(())?;
        // SAFETY: only the floor has nothing below it, and its token is always zero.
        let below = unsafe { self.below.get().unwrap_unchecked() };
        Some(Leaving { frame: self, node: self.node(), stats: self.stats.get(), below, shown: self.shown })
    }
}

impl Leaving {
    #[inline(always)]
    pub fn again(self) -> Self {
        Self { node: self.frame.node(), stats: self.frame.stats.get(), shown: self.frame.shown, ..self }
    }

    #[inline(always)]
    pub fn timing(&self, end: u64) -> Timing {
        Timing { end, ticks: self.frame.ticks_until(end) }
    }
}

impl Stack {
    /// `frame` is the one above the top, and `start` the active tick of a timed call. Returns the call's token.
    #[inline(always)]
    pub fn begin(&self, frame: &'static Frame, child: &'static Node, start: Option<u64>) -> u64 {
        let stats = child.stats;
        if let Some(start) = start {
            frame.start.set(start);
        }
        frame.stats.set(stats);
        frame.outermost.set(true);
        // A branch and not a conditional move, which would make the next call's lookup wait for this load.
        let node = match stats.open.get() {
            None => {
                stats.open.set(Some(child));
                child
            }
            Some(open) => {
                seldom();
                frame.outermost.set(false);
                if self.adoptions.get() == 0 { open } else { self.open_since_adoption(child) }
            }
        };
        let (token, shown) = (self.next_token() | if start.is_some() { 0 } else { UNTIMED }, frame.shown);
        frame.node.set(node);
        frame.token.set(token);
        self.top.set(frame);
        match start {
            Some(start) => shown.begin(node.id.into(), start),
            None => shown.begin_untimed(u64::from(node.id) | frames::UNTIMED),
        }
        token
    }

    /// Ends the top frame, and adds its time if it was timed. Counting the call is left to the caller, who is given the
    /// node's words.
    #[inline(always)]
    pub fn end(&self, leaving: Leaving, timing: Option<Timing>) -> &'static [Word; node::WORDS] {
        let Leaving { frame, node, stats, below, shown } = leaving;
        let words = node.words.get();
        let close = || {
            let outermost = frame.outermost.get();
            if outermost {
                stats.open.set(None)
            } else {
                seldom()
            }
            outermost
        };
        self.top.set(below);
        match timing {
            Some(Timing { end, ticks }) => shown.end(end, || Node::add_time(words, below.node(), close(), ticks)),
            None => {
                shown.end_untimed();
                close();
            }
        }
        words
    }
}
