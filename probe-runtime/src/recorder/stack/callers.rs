//! Under a budget, the callers of a long timed call are timed from then on, whether or not they are in the sample.
//!
//! Left to their samples, a rare long callee would be missed or multiplied. Only what a sampled caller did before it
//! stands for other calls.

use probe_format::layout::header::{self, COST_UNIT};

use super::{BEGAN_UNTIMED, EXACT, Frame, Leaving, SAMPLED};
use crate::recorder::Recorder;
use crate::recorder::node::Node;

/// Its callers then end off the fast path, so a call must last so many times the cost of timing it.
const LEAST_COSTS: u64 = 32;

impl Frame {
    /// For an untimed frame. Readers need the shown ticks to rise with the depth.
    pub(super) fn time_from(&self, start: u64, shown: u64) {
        if self.is_adoption() {
            return;
        }
        self.start.set(start);
        self.shown.begin(self.node().id.into(), shown);
        self.mark(EXACT);
    }
}

impl Recorder {
    /// For a call that has ended, was timed, and stands for no other.
    #[inline(always)]
    pub(in crate::recorder) fn time_callers(&self, leaving: Leaving, ticks: u64) {
        if leaving.below.has(BEGAN_UNTIMED | SAMPLED) {
            self.time_callers_if_long(leaving.frame, ticks);
        }
    }

    #[cold]
    #[inline(never)]
    fn time_callers_if_long(&self, ended: &Frame, ticks: u64) {
        let least = self.session.header[header::COST_TIMED].get().saturating_mul(LEAST_COSTS) / COST_UNIT;
        // A recursive call may be long only because of its depth.
        if ticks < least || !ended.is_outermost() {
            return;
        }
        // An outermost call that is timed for itself does this when it ends.
        let needs_it = |frame: &&Frame| match frame.has(SAMPLED) {
            _ if frame.has(EXACT) => false,
            true => frame.skipped.get() > 0 || !frame.is_outermost(),
            false => frame.has(BEGAN_UNTIMED),
        };
        let mut since = ended.start();
        for frame in self.stack.downwards().take_while(needs_it) {
            if frame.has(SAMPLED) {
                self.add_skipped(frame, since);
                since = frame.start();
            } else {
                frame.time_from(since, since);
            }
        }
    }

    /// Adds the calls that a sample stands for now, by its time up to `until`.
    fn add_skipped(&self, frame: &Frame, until: u64) {
        let (node, outermost) = (frame.node(), frame.is_outermost());
        let others =
            self.estimate_skipped(node, outermost, frame.skipped.get(), frame.start(), frame.ticks_until(until));
        frame.below.get().inspect(|below| Node::add_time(node.words.get(), below.node(), outermost, others));
        frame.mark(EXACT);
    }
}
