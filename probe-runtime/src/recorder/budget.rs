//! Under a budget, only a sample of a short region's calls is timed. The rest are counted.
//!
//! Each node counts down to its next timed call, which stands for the untimed ones before it too. The sample intervals
//! are random, so that periodic work cannot fall in step with them, and are drawn before the call, so that its time
//! cannot bias them. An untimed poll, or call with probes inside, still takes a frame. Any other is a leaf, which costs
//! less.
//!
//! A region's recursive calls are sampled apart from its outermost ones, which are fewer and alone make its total.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use probe_format::Allowance;
use probe_format::layout::header::{self, COST_UNIT};
use probe_format::layout::{node, pair};

use super::Recorder;
use super::node::Node;
use super::stack::{Closed, Frame};
use crate::memory::Arena;

/// Regions nest, and each level spends the budget again, so it is shared among the call tree's levels. They count as at
/// least and at most so many: the tree may yet grow, and one rare long chain must not thin every sample.
const LEVELS: [u32; 2] = [4, 32];
/// The longest mean sample interval.
const MAX_PERIOD: u64 = 1024;
/// A sample interval is at most this fraction of the calls so far. So a rare region is timed in full, every estimate
/// rests on at least as many calls, and the calls after the last timed one, which nothing stands for, are few.
const RAMP: u64 = 64;
/// A sample that took so many times its cost, and so many times the mean, may have lost its core. The calls that it
/// stands for did not.
const SUSPECT: [u64; 2] = [128, 8];
/// A suspect sample counts in full if the earlier ones add up to so many times its length. Long calls that keep
/// coming are the program's own work.
const PRECEDENTS: u32 = 2;
/// Suspects are summed in this unit of [`COST_UNIT`]s.
const SUSPECT_UNIT: u64 = 256 * COST_UNIT;

/// The countdown of a node that is always timed.
const ALWAYS: u16 = 0;
/// The countdown of a node whose next call is timed.
const DUE: u16 = 1;

/// Decides which calls of a node are timed. Without a budget all are, nothing in it changes, and nodes get clones of one.
#[derive(Clone)]
pub(super) struct Sampler {
    countdown: Cell<u16>,
    /// The untimed calls that the next timed one stands for.
    skipped: Cell<u16>,
    /// Untimed calls to come that need no frame. They go before the countdown.
    frameless: Cell<i32>,
    past: &'static Past,
}

/// What only a timed call looks at.
#[derive(Default)]
struct Past {
    /// The calls so far, up to the latest timed one, and as far as they matter.
    begun: Cell<u16>,
    /// Whether its node is among its region's `leaves`.
    has_had_leaves: Cell<bool>,
    /// The lengths of the suspect samples so far.
    suspects: Cell<u32>,
    /// How many calls `mean` is over, up to [`RAMP`]; after that older ones fade.
    samples: Cell<u8>,
    /// In [`COST_UNIT`]s of a tick.
    mean: Cell<u64>,
    /// The active tick at which the latest timed call or poll ended.
    sampled_at: Cell<u64>,
    /// The active tick at which the untimed calls before the latest timed one began.
    interval_began: Cell<u64>,
}

impl Sampler {
    pub fn new(sampled: bool, arena: &Arena) -> Option<Self> {
        let countdown = Cell::new(if sampled { DUE } else { ALWAYS });
        Some(Self { countdown, skipped: Cell::new(0), frameless: Cell::new(0), past: arena.keep(Past::default())? })
    }

    pub fn has_had_leaves(&self) -> &Cell<bool> {
        &self.past.has_had_leaves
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

    pub fn skip(&self, skipped: u16, frameless: bool) {
        self.countdown.set(if frameless { DUE } else { DUE + skipped });
        self.frameless.set(if frameless { skipped.into() } else { 0 });
        self.skipped.set(skipped);
    }

    /// Takes a call from the sample interval, if that needs no frames.
    #[inline(always)]
    pub fn skips_as_leaf(&self) -> bool {
        // Stored before the test, and kept there by the fence, this is one instruction and a branch.
        self.frameless.set(self.frameless.get().wrapping_sub(1));
        if self.frameless.get() < 0 {
            compiler_fence(SeqCst);
            self.frameless.set(0);
            return false;
        }
        true
    }

    /// The rest of the sample interval needs frames.
    pub fn give_frames(&self) {
        self.countdown.set(self.countdown.get() + self.frameless.take() as u16);
    }

    /// Remembers a suspect sample, and returns whether it has enough [`PRECEDENTS`].
    fn has_precedents(&self, length: u64) -> bool {
        let length = u32::try_from(length / SUSPECT_UNIT).unwrap_or(u32::MAX);
        self.past.suspects.replace(self.past.suspects.get().saturating_add(length)) / PRECEDENTS > length
    }

    fn add_to_mean(&self, length: i64) {
        let Past { samples, mean, .. } = self.past;
        samples.set((samples.get() + 1).min(RAMP as u8));
        let step = length.saturating_sub_unsigned(mean.get()) / i64::from(samples.get());
        mean.set(mean.get().saturating_add_signed(step));
    }

    /// After a reset, no call may stand for those before it.
    pub fn restart(&self) {
        if !self.times_all() {
            self.skip(0, false);
            self.past.begun.set(0);
        }
    }
}

impl Node {
    /// The one that decides about a call which begins now.
    #[inline(always)]
    pub fn next_sampler(&self) -> &Sampler {
        self.sampler(self.stats.open.get().is_none())
    }

    #[inline(always)]
    fn sampler(&self, outermost: bool) -> &Sampler {
        if outermost { &self.sampler } else { &self.stats.extras.recursive }
    }

    /// Tells readers whether its times are estimates.
    pub fn show_sampled(&self, sampled: bool) {
        self.words.get()[node::PROBE].set(pair(self.stats.id, if sampled { node::SAMPLED } else { 0 }));
    }
}

/// One in so many calls that last `call` may be timed, at a `cost` in the same unit.
fn affordable_period(cost: u64, call: u64, millionths: u64, height: u32) -> u64 {
    let levels = u64::from(height.clamp(LEVELS[0], LEVELS[1]));
    let is_known = call != 0 && millionths != 0;
    if is_known { Allowance { millionths }.period(cost.saturating_mul(levels), call).min(MAX_PERIOD) } else { 0 }
}

impl Recorder {
    #[inline(always)]
    pub(super) fn enter_untimed(&self, frame: &'static Frame, child: &'static Node, sampler: &Sampler) -> u64 {
        sampler.countdown.set(sampler.countdown.get() - 1);
        self.stack.begin(frame, child, None)
    }

    /// Draws the sample interval after the call that is about to be timed, and returns the one before it.
    pub(super) fn draw_interval(&self, child: &'static Node, sampler: &Sampler) -> u16 {
        let (before, past) = (sampler.skipped.get(), sampler.past);
        past.begun.set(past.begun.get().saturating_add(before + 1));
        past.interval_began.set(past.sampled_at.get());
        let longest = u64::from(past.begun.get()) / RAMP;
        let knows_mean = u64::from(past.samples.get()) == RAMP;
        let period = if longest > 1 && knows_mean { self.period_for(past.mean.get()).min(longest) } else { 0 };
        let skipped = if period > 1 { self.random() % (2 * period - 1) } else { 0 };
        if skipped > 0 {
            // A recursive call counts at the open node, and its own node tells whose self time it is taken from.
            child.show_sampled(true);
            child.stats.open.get().inspect(|open| open.show_sampled(true));
        }
        sampler.skip(skipped as u16, skipped > 0 && self.allows_leaves(child));
        before
    }

    fn period_for(&self, mean: u64) -> u64 {
        let [timed, counted] = [header::COST_TIMED, header::COST_COUNTED].map(|at| self.session.header[at].get());
        let millionths = self.options.budget_millionths.unwrap_or(0);
        affordable_period(timed, mean.saturating_add(counted), millionths, self.tree.height())
    }

    /// A sampled call's own time, and the time of it and the calls that it stands for.
    pub(super) fn weigh(&self, call: &Closed, caller: &Node, ticks: u64) -> (u64, u64) {
        let (sampler, own) = (call.node.sampler(call.outermost), self.without_clock(ticks));
        let others = self.estimate(call.node, sampler, call.skipped, call.start, own);
        let previous = sampler.past.sampled_at.replace(call.end);
        // The calls of a region by itself share their time, so each pays for its timing out of that since the last
        // ended. Not so through another region: their self times are the small difference of two large estimates.
        let pace = || call.end.saturating_sub(previous).saturating_mul(COST_UNIT) / (u64::from(call.skipped) + 1);
        let most = if std::ptr::eq(caller, call.node) { pace().try_into().unwrap_or(i64::MAX) } else { i64::MAX };
        sampler.add_to_mean(own.min(most));
        match own / COST_UNIT as i64 {
            _ if call.skipped == 0 => (ticks, ticks),
            own => (own.max(0) as u64, others.wrapping_add_signed(own)),
        }
    }

    /// The ticks of the `skipped` calls before a sample that began at `start`. For a call that is shorter than the
    /// clock can tell they may be negative, wrapping; over many calls that evens out.
    pub(super) fn estimate_skipped(&self, node: &Node, outermost: bool, skipped: u16, start: u64, ticks: u64) -> u64 {
        self.estimate(node, node.sampler(outermost), skipped, start, self.without_clock(ticks))
    }

    #[inline(always)]
    fn estimate(&self, node: &Node, sampler: &Sampler, skipped: u16, start: u64, own: i64) -> u64 {
        let timed = self.session.header[header::COST_TIMED].get();
        let suspect = timed.saturating_mul(SUSPECT[0]).max(sampler.past.mean.get().saturating_mul(SUSPECT[1]));
        let others = (i128::from(own) * i128::from(skipped) / i128::from(COST_UNIT)) as u64;
        if skipped > 0 {
            node.show_sampled(true);
        }
        match u64::try_from(own) {
            Ok(own) if own > suspect && !sampler.has_precedents(own) => {
                others.min(start.saturating_sub(sampler.past.interval_began.get()))
            }
            _ => others,
        }
    }

    /// In [`COST_UNIT`]s. The clock's own cost would otherwise count once for each call that a sample stands for.
    fn without_clock(&self, ticks: u64) -> i64 {
        let units = i64::try_from(ticks.saturating_mul(COST_UNIT)).unwrap_or(i64::MAX);
        units.saturating_sub_unsigned(self.session.header[header::COST_INSIDE].get())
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
