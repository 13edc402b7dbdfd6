//! Under a budget, only a sample of a short region's calls is timed. The rest are counted.
//!
//! Each node counts down to its next timed call, which stands for the untimed ones before it too. The gaps are random,
//! so that periodic work cannot fall in step with them, and are drawn before the call, so that its time cannot bias them.
//! An untimed poll, or call with callees, still takes a frame. Any other costs a count alone.
//!
//! A region's recursive calls are sampled apart from its outermost ones, which are fewer and alone make its total.

use std::cell::Cell;

use probe_format::Kind;
use probe_format::layout::header::{self, COST_UNIT};

use super::Recorder;
use super::stack::{Closed, Frame};
use super::tree::Node;
use crate::allocator;

/// Regions nest, and each level spends the budget again, so it is shared among the call tree's levels. They count as at
/// least and at most so many: the tree may yet grow, and one rare long chain must not thin every sample.
const LEVELS: [u32; 2] = [4, 32];
/// The longest mean gap.
const MAX_PERIOD: u64 = 1024;
/// A gap is at most this fraction of the calls so far. So a rare region is timed in full, every estimate rests on at
/// least as many calls, and the calls after the last timed one, which nothing stands for, are few.
const RAMP: u64 = 64;
/// A sample that took so many times its cost, and so many times the mean, may have lost its core. The calls that it
/// stands for did not.
const SUSPECT: [u64; 2] = [128, 8];

/// The countdown of a node that is always timed.
const ALWAYS: u16 = 0;
/// The countdown of a node whose next call is timed.
const DUE: u16 = 1;

#[derive(Default)]
pub(super) struct Sampler {
    countdown: Cell<u16>,
    /// The untimed calls that the next timed one stands for.
    gap: Cell<u16>,
    /// Untimed calls to come that need no frame. They go before the countdown.
    frameless: Cell<u32>,
    /// The calls so far, up to the latest timed one.
    begun: Cell<u32>,
    /// How many calls `mean` is over, up to [`RAMP`]; after that older ones fade.
    samples: Cell<u8>,
    /// In [`COST_UNIT`]s of a tick.
    mean: Cell<u64>,
    /// The active tick at which the latest timed call or poll ended.
    sampled_at: Cell<u64>,
    /// What that was when the latest timed call began, and so when the gap before it did.
    gap_began: Cell<u64>,
}

impl Sampler {
    pub fn new(sampled: bool) -> Self {
        Self { countdown: Cell::new(if sampled { DUE } else { ALWAYS }), ..Self::default() }
    }

    #[inline(always)]
    pub fn times_all(&self) -> bool {
        self.countdown.get() == ALWAYS
    }

    /// Whether the next call is timed for the sample.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.countdown.get() == DUE
    }

    #[inline(always)]
    pub fn skips_next(&self) -> bool {
        self.countdown.get() > DUE
    }

    pub fn skip(&self, gap: u16, frameless: bool) {
        self.countdown.set(if frameless { DUE } else { DUE + gap });
        self.frameless.set(if frameless { gap.into() } else { 0 });
        self.gap.set(gap);
    }

    fn add_to_mean(&self, length: i64) {
        self.samples.set((self.samples.get() + 1).min(RAMP as u8));
        let step = length.saturating_sub_unsigned(self.mean.get()) / i64::from(self.samples.get());
        self.mean.set(self.mean.get().saturating_add_signed(step));
    }

    /// After a reset, no call may stand for those before it.
    pub fn restart(&self) {
        if !self.times_all() {
            self.skip(0, false);
            self.begun.set(0);
        }
    }
}

impl Node {
    /// The one that decides about a call which begins now.
    #[inline(always)]
    pub fn next_sampler(&self) -> &Sampler {
        if self.tally.open.get().is_none() { &self.sampler } else { &self.tally.recursive }
    }

    /// Counts a call, if that is all that it needs.
    #[inline(always)]
    pub fn count_frameless(&self) -> bool {
        let Some(left) = self.sampler.frameless.get().checked_sub(1) else { return false };
        self.sampler.frameless.set(left);
        self.count_call();
        true
    }
}

/// One in so many calls that last `call` may be timed, at a `cost` in the same unit.
fn affordable_period(cost: u64, call: u64, millionths: u64, height: u32) -> u64 {
    let levels = u64::from(height.clamp(LEVELS[0], LEVELS[1]));
    let (spent, allowed) = (cost.saturating_mul(1_000_000 * levels), call.saturating_mul(millionths));
    if allowed == 0 { 0 } else { spent.div_ceil(allowed).min(MAX_PERIOD) }
}

impl Recorder {
    #[inline(always)]
    pub(super) fn enter_untimed(&self, frame: &'static Frame, child: &'static Node, sampler: &Sampler) -> u64 {
        sampler.countdown.set(sampler.countdown.get() - 1);
        self.stack.push_untimed(frame, child)
    }

    /// Draws the gap after the call that is about to be timed, and returns the one before it.
    pub(super) fn draw_gap(&self, child: &Node, sampler: &Sampler) -> u16 {
        let before = sampler.gap.get();
        sampler.begun.set(sampler.begun.get().saturating_add(u32::from(before) + 1));
        sampler.gap_began.set(sampler.sampled_at.get());
        let [timed, counted] = [header::COST_TIMED, header::COST_COUNTED].map(|at| self.session.header[at].get());
        let millionths = self.session.settings.budget_millionths.unwrap_or(0);
        let period =
            affordable_period(timed, sampler.mean.get().saturating_add(counted), millionths, self.tree.height());
        let period = period.min(u64::from(sampler.begun.get()) / RAMP);
        let knows_mean = u64::from(sampler.samples.get()) == RAMP;
        let gap = if period > 1 && knows_mean { self.random() % (2 * period - 1) } else { 0 };
        // An allocation is charged to the top frame, and a future is counted only at the end of its last poll.
        let is_future = child.tally.probe.is_some_and(|probe| probe.kind() == Kind::Future);
        sampler.skip(gap as u16, !(child.tally.has_callees.get() || allocator::is_in_use() || is_future));
        before
    }

    /// A sampled call's own time, and the time of it and the `gap` calls before it.
    ///
    /// The clock's own cost is taken off, since it would otherwise count once for each of them. For a call that is
    /// shorter than the clock can tell, the second may be negative, wrapping; over many calls that evens out.
    pub(super) fn weigh(&self, call: &Closed, caller: &Node, ticks: u64) -> (u64, u64) {
        let [timed, inside] = [header::COST_TIMED, header::COST_INSIDE].map(|at| self.session.header[at].get());
        let own = i128::from(ticks) * i128::from(COST_UNIT) - i128::from(inside);
        let (sampler, gap) = (if call.outermost { &call.node.sampler } else { &call.node.tally.recursive }, call.gap);
        let previous = sampler.sampled_at.replace(call.end);
        // The calls of a region by itself share their time, so each pays for its timing out of that since the last ended.
        // Not so through another region: their self times are the small difference of two large estimates.
        let pace = || call.end.saturating_sub(previous).saturating_mul(COST_UNIT) / (u64::from(gap) + 1);
        let suspect = timed.saturating_mul(SUSPECT[0]).max(sampler.mean.get().saturating_mul(SUSPECT[1]));
        let length = own.min(i64::MAX.into()) as i64;
        sampler.add_to_mean(if std::ptr::eq(caller, call.node) {
            length.min(pace().try_into().unwrap_or(i64::MAX))
        } else {
            length
        });
        if gap == 0 {
            return (ticks, ticks);
        }
        let mut others = own * i128::from(gap);
        if own > i128::from(suspect) {
            others = others.min(i128::from(call.start.saturating_sub(sampler.gap_began.get())) * i128::from(COST_UNIT));
        }
        let in_ticks = |units: i128| (units / i128::from(COST_UNIT)) as u64;
        (in_ticks(own.max(0)), in_ticks(own + others))
    }

    /// Marsaglia's xorshift.
    pub(super) fn random(&self) -> u64 {
        let mut state = self.jitter.get();
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        self.jitter.set(state);
        state >> 32
    }
}

#[cfg(test)]
mod tests {
    use super::affordable_period;

    #[test]
    fn timing_every_level_of_a_chain_fits_the_budget() {
        for (height, call) in (1..=32).flat_map(|height| [100, 1_500, 7_000, 90_000].map(|call| (height, call))) {
            let period = affordable_period(50, call, 20_000, height);
            assert!(50 * u64::from(height) * 50 <= call * period, "{height} levels of {call}: one in {period}");
        }
        assert_eq!(affordable_period(50, 90_000, 20_000, 32), 1, "long calls are all timed");
        assert_eq!(affordable_period(0, 100, 20_000, 1), 0, "nothing is sampled before the cost is known");
    }
}
