//! Ending a call off the fast path, also when guards do not end in order.
//!
//! Each call has a token that no other has. A guard whose token is not on top was outlived by the frames above it:
//!
//! - If those belong to guards that the program holds, they were leaked or are late. They end now, as misuses.
//! - If one is a function or a poll, that is still running, and this guard was moved into it. The guard's own frame
//!   is the misuse: it waits, and ends with the frames above.
//!
//! A guard whose frame has gone does nothing.

use probe_format::Kind;
use probe_format::layout::misuse;

use super::{AWAITED, BEGAN_UNTIMED, EXACT, Frame, NUMBERED, SAMPLED, Timing, UNTRACED, WAITING, thread_of};
use crate::recorder::forwarding::Forwarding;
use crate::recorder::node::{Node, RegionStats};
use crate::recorder::{Now, Recorder};

/// A call that has just ended.
#[derive(Clone, Copy)]
pub(in crate::recorder) struct Closed {
    pub node: &'static Node,
    pub start: u64,
    pub end: u64,
    /// `None` if it was not timed.
    pub ticks: Option<u64>,
    /// The untimed calls that it stands for.
    pub skipped: u16,
    pub outermost: bool,
    /// It is not to be counted: it is an adoption, or began in a pause that still lasts. The clock cannot tell that,
    /// since threads learn of a pause at different times.
    pub hidden: bool,
}

impl Recorder {
    /// Reads the clock for [`Self::close`].
    #[inline]
    pub(in crate::recorder) fn now_for_ending(&self, token: u64) -> Now {
        if self.stack.top().token() == token {
            self.stack.top().shown.announce_end();
        }
        self.now()
    }

    /// Counts a call that has ended after `ticks`.
    #[inline]
    pub(in crate::recorder) fn count_call(&self, node: &Node, ticks: u64) {
        node.count_call();
        node.stats.add_duration_fast(ticks).unwrap_or_else(|| self.add_duration_slowly(node.stats, ticks));
    }

    #[cold]
    #[inline(never)]
    pub(in crate::recorder) fn add_duration_slowly(&self, stats: &RegionStats, ticks: u64) {
        self.as_upkeep(|| self.unless_missed(stats.add_duration_slowly(ticks, &self.memory)));
    }

    /// Ends an ordinary call, whatever the state of things.
    pub(in crate::recorder) fn close_call(&self, token: u64, now: Now) {
        self.close(token, now, |tick| self.trace_exit(tick)).inspect(|closed| self.count_unless_hidden(closed));
    }

    #[inline]
    pub(in crate::recorder) fn count_unless_hidden(&self, closed: &Closed) {
        match closed.ticks {
            _ if closed.hidden => {}
            Some(ticks) => self.count_call(closed.node, ticks),
            None => closed.node.count_call(),
        }
    }

    /// Ends the frame of a token and adds its time; counting the call is left to the caller. `trace` is given the
    /// tick, if the frame is traced. `None` if the frame has gone or has to wait.
    #[inline]
    pub(in crate::recorder) fn close(&self, token: u64, now: Now, trace: impl FnOnce(u64)) -> Option<Closed> {
        if self.stack.top().token() != token {
            self.uncover(token, now)?;
        }
        let awaited = self.stack.top().has(AWAITED);
        let closed = self.close_top(now, trace);
        if awaited {
            self.close_waiting(now);
        }
        Some(closed)
    }

    #[inline]
    fn close_top(&self, now: Now, trace: impl FnOnce(u64)) -> Closed {
        let frame = self.stack.top();
        if self.counts_events() {
            self.end_counts(frame);
        }
        self.note_waiting(now);
        if self.trace.is_on() && frame.is_traced() {
            trace(now.tick);
        }
        let (leaving, start, end) = (self.stack.leaving(), frame.start.get(), now.active);
        let (node, outermost, hidden) = (leaving.node, frame.outermost.get(), frame.has(UNTRACED));
        let skipped = if frame.has(SAMPLED) { frame.skipped.get() } else { 0 };
        let closed = Closed { node, start, end, ticks: None, skipped, outermost, hidden };
        if frame.is_adoption() {
            self.end_adoption();
            return Closed { hidden: true, ..closed };
        }
        let ticks = frame.ticks_until(end);
        if frame.has(BEGAN_UNTIMED) {
            self.stack.end(leaving, Some(Timing { end, ticks: if frame.has(EXACT) { ticks } else { 0 } }));
            return closed;
        }
        let sample = Closed { skipped: if frame.has(EXACT) { 0 } else { skipped }, ..closed };
        let (ticks, weighed) =
            if frame.has(SAMPLED) { self.weigh(&sample, leaving.below.node(), ticks) } else { (ticks, ticks) };
        self.stack.end(leaving, Some(Timing { end, ticks: weighed }));
        if skipped == 0 {
            self.time_callers(leaving, ticks);
        }
        if frame.forwarding.get() != Forwarding::NotBegun {
            self.forward_exit(frame, now.tick, ticks);
        }
        Closed { ticks: Some(ticks), ..closed }
    }

    /// Brings a token's frame to the top, if it is there and need not wait.
    #[cold]
    fn uncover(&self, token: u64, now: Now) -> Option<()> {
        let downwards = self.stack.downwards();
        let Some(frame) = downwards.clone().find(|frame| frame.token() == token) else {
            // A frame of this thread was counted when it was ended for its guard.
            if token & NUMBERED != 0 && thread_of(token) != thread_of(self.stack.last_token.get()) {
                self.count_stray_guard(token);
            }
            return None;
        };
        let mut above = downwards.take_while(|above| above.depth > frame.depth);
        if !frame.is_running_code()
            && let Some(callee) = above.find(|above| above.is_running_code())
        {
            frame.mark(WAITING);
            frame.above.get()?.mark(AWAITED);
            self.count_misuse(frame.node(), misuse::ENDED_IN_CALLEE, callee.node().stats.id);
            return None;
        }
        self.close_while(now, |above| above.depth > frame.depth, (misuse::OUTLIVED_CALLER, frame.node().stats.id));
        Some(())
    }

    /// These were counted as misuses when they began to wait.
    #[cold]
    fn close_waiting(&self, now: Now) {
        while self.stack.top().has(WAITING) {
            self.close_overdue(now);
        }
    }

    /// Ends frames for guards that did not end them in time, and counts them as misuses with this cause and detail.
    #[cold]
    pub(in crate::recorder) fn close_while(
        &self,
        now: Now,
        is_due: impl Fn(&Frame) -> bool,
        (cause, detail): (u32, u32),
    ) {
        while self.stack.top().depth > 0 && is_due(self.stack.top()) {
            if !self.stack.top().has(WAITING) && !self.stack.top().is_adoption() {
                self.count_misuse(self.stack.top().node(), cause, detail);
            }
            self.close_overdue(now);
        }
    }

    fn close_overdue(&self, now: Now) {
        let closed = self.close_top(now, |tick| self.trace_exit(tick));
        // A poll is only a part of its call, which the future counts.
        if closed.node.stats.probe.is_some_and(|probe| probe.kind() != Kind::Future) {
            self.count_unless_hidden(&closed);
        }
    }
}
