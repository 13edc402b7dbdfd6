//! What the probes cost, and the estimates of a run under a budget.

use std::collections::{BTreeMap, BTreeSet};

use super::Thread;
use crate::Image;
use crate::layout::header;

/// What the recorder measured of itself, in [`header::COST_UNIT`]s of a tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Costs {
    /// The overhead budget in millionths, or zero for none.
    pub budget_millionths: u64,
    timed: u64,
    counted: u64,
    framed: u64,
}

impl Costs {
    pub(super) fn parse(image: &Image) -> Self {
        let [budget_millionths, timed, counted, framed] =
            [header::BUDGET, header::COST_TIMED, header::COST_COUNTED, header::COST_FRAMED].map(|at| image.header(at));
        Self { budget_millionths, timed, counted, framed }
    }

    /// The ticks that so many timed calls took.
    pub fn of_timed(&self, calls: u64) -> u64 {
        calls.saturating_mul(self.timed) / header::COST_UNIT
    }

    /// The ticks that so many untimed calls took.
    pub fn of_untimed(&self, calls: u64, framed: bool) -> u64 {
        calls.saturating_mul(if framed { self.framed } else { self.counted }) / header::COST_UNIT
    }
}

/// How a region's calls on one thread were recorded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Calls, or for a future polls, whose time was measured.
    pub timed: u64,
    /// Those that were only counted.
    pub untimed: u64,
    /// Whether those took a frame: it is a future, or has called a region.
    pub framed: bool,
}

impl Thread {
    /// By probe id.
    pub fn efforts(&self) -> BTreeMap<u32, Effort> {
        let mut efforts: BTreeMap<_, Effort> = BTreeMap::new();
        for node in self.nodes.values() {
            let effort = efforts.entry(node.probe).or_default();
            effort.untimed = effort.untimed.saturating_add(node.calls);
            if let Some(caller) = self.nodes.get(&node.parent) {
                efforts.entry(caller.probe).or_default().framed = true;
            }
        }
        for (effort, tally) in efforts.iter_mut().filter_map(|(id, effort)| Some((effort, self.tallies.get(id)?))) {
            let timed = tally.values.iter().fold(0u64, |sum, (_, count)| sum.saturating_add(*count));
            (effort.timed, effort.untimed) = match tally.polls {
                0 => (timed, effort.untimed.saturating_sub(timed)),
                polls => (polls.saturating_sub(tally.untimed_polls), tally.untimed_polls),
            };
            effort.framed |= tally.polls > 0;
        }
        efforts
    }

    /// Estimates may leave a self time negative. This moves them so that self times add up to the totals again.
    pub(super) fn fit_estimates(&mut self) {
        const WHOLE: u128 = 1 << 32;
        let efforts = self.efforts();
        let estimated: BTreeSet<_> =
            efforts.iter().filter(|(_, effort)| effort.untimed > 0).map(|(id, _)| id).collect();
        // From the leaves up, an estimate grows to hold what was measured below it, at its caller's cost.
        let (mut estimates, mut lent) = (BTreeMap::<u32, u128>::new(), BTreeMap::<u32, u64>::new());
        for (id, node) in self.nodes.iter_mut().rev() {
            node.own = node.own.wrapping_sub(lent.remove(id).unwrap_or(0));
            if estimated.contains(&node.probe) {
                let short = u128::from((node.own as i64).min(0).unsigned_abs());
                let growth = short.saturating_sub(estimates.get(id).copied().unwrap_or(0)) as u64;
                node.own = node.own.wrapping_add(growth);
                node.total = (node.total.wrapping_add(growth) as i64).max(0) as u64;
                lent.entry(node.parent).and_modify(|lent| *lent = lent.wrapping_add(growth)).or_insert(growth);
                *estimates.entry(node.parent).or_default() += u128::from(node.total);
            }
        }
        // From the roots down, estimates shrink to fit their caller, with all that is below them.
        // A node's scales are for its measured callees and for its estimated ones.
        let mut scales: BTreeMap<u32, [u128; 2]> = BTreeMap::new();
        for (&id, node) in &mut self.nodes {
            let scale =
                scales.get(&node.parent).map_or(WHOLE, |scales| scales[usize::from(estimated.contains(&node.probe))]);
            let (own, below) = (node.own as i64, estimates.get(&id).copied().unwrap_or(0));
            let room = below.saturating_sub(own.min(0).unsigned_abs().into());
            scales.insert(id, [scale, (scale * room).checked_div(below).unwrap_or(scale)]);
            [node.total, node.own] =
                [node.total, own.max(0) as u64].map(|ticks| (u128::from(ticks) * scale / WHOLE) as u64);
        }
    }
}
