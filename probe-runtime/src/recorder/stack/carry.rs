//! Under a budget, a long call that was timed for itself is known exactly, and so is that part of its callers' times.
//!
//! Left to the callers' samples, a rare one would be missed or multiplied. So it is carried down to the nearest exact
//! frame: the calls between add it once, whether timed or not, and only the rest of a sample stands for other calls.
//!
//! A frame has no word to spare, so what it carries is how far its start has moved from the tick that it shows.

use probe_format::layout::header::{self, COST_UNIT};

use super::{CARRIES, Frame, LEAF, Leaving, SAMPLED, UNTIMED};
use crate::recorder::Recorder;

/// A carry takes its frames off the plain path, so the call must last so many times the cost of timing it.
const LEAST_COSTS: u64 = 32;

impl Frame {
    pub(super) fn carried(&self) -> u64 {
        if self.has(CARRIES) { self.start.get().wrapping_sub(self.shown[1].get()) } else { 0 }
    }

    pub(super) fn carry(&self, ticks: u64) {
        if ticks > 0 && (self.has(UNTIMED | LEAF) || self.has(SAMPLED) && self.gap.get() > 0) {
            self.start.set(self.shown[1].get().wrapping_add(self.carried()).wrapping_add(ticks));
            self.mark(CARRIES);
        }
    }
}

impl Recorder {
    /// For a call that was timed, and stands for no other.
    #[inline(always)]
    pub(in crate::recorder) fn carry_exact(&self, leaving: Leaving, ticks: u64) {
        if leaving.below.has(UNTIMED | LEAF | SAMPLED) {
            self.carry_if_long(leaving.frame, leaving.below, ticks);
        }
    }

    /// A recursive call is long because of its depth, and adds nothing to its region's total.
    #[cold]
    #[inline(never)]
    fn carry_if_long(&self, frame: &Frame, below: &Frame, ticks: u64) {
        let least = self.session.header[header::COST_TIMED].get().saturating_mul(LEAST_COSTS) / COST_UNIT;
        if frame.is_outermost() && ticks >= least {
            below.carry(ticks);
        }
    }
}
