//! What the probes cost, and the estimates of a run under a budget.

use probe_format::Image;
use probe_format::collections::Map;
use probe_format::layout::{header, node};

use super::Process;
use super::thread::{Thread, at_least_zero};

/// What the recorder measured of itself, in [`header::COST_UNIT`]s of a tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Costs {
    /// The overhead budget in millionths, or zero for none.
    pub budget_millionths: u64,
    timed: u64,
    counted: u64,
    framed: u64,
    perf_events: u64,
}

impl Costs {
    pub(super) fn parse(image: &Image) -> Self {
        let [budget_millionths, timed, counted, framed] =
            [header::BUDGET, header::COST_TIMED, header::COST_COUNTED, header::COST_FRAMED].map(|at| image.header(at));
        Self { budget_millionths, timed, counted, framed, perf_events: image.header(header::COST_PERF_EVENTS) }
    }

    /// The ticks that so many timed calls took.
    pub fn of_timed(&self, calls: u64) -> u64 {
        calls.saturating_mul(self.timed) / header::COST_UNIT
    }

    /// The ticks that reading perf events has added to them. It is mostly system calls, and the same in any code.
    pub fn of_perf_events(&self, calls: u64) -> u64 {
        calls.saturating_mul(self.perf_events) / header::COST_UNIT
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
    /// Whether the untimed calls pushed a stack frame, which costs more. Those of futures and of callers of regions do.
    pub framed: bool,
}

impl Process {
    /// Whether a budget left any of its calls untimed.
    pub fn has_estimates(&self) -> bool {
        self.threads.iter().flat_map(|thread| thread.nodes.values()).any(|node| node.estimated)
    }
}

impl Thread {
    /// How many calls of each probe were timed and how many only counted, by probe id.
    pub fn efforts(&self) -> Map<u32, Effort> {
        let mut efforts: Map<_, Effort> = Map::default();
        for node in self.nodes.values() {
            let effort = efforts.get_or_default(node.probe);
            effort.untimed = effort.untimed.saturating_add(node.calls);
            if let Some(caller) = self.nodes.get(&node.parent) {
                efforts.get_or_default(caller.probe).framed = true;
            }
        }
        for (effort, stats) in efforts.iter_mut().filter_map(|(id, effort)| Some((effort, self.region_stats.get(id)?)))
        {
            let timed = stats.values.iter().fold(0u64, |sum, (_, count)| sum.saturating_add(*count));
            (effort.timed, effort.untimed) = match stats.polls {
                0 => (timed, effort.untimed.saturating_sub(timed)),
                polls => (polls.saturating_sub(stats.untimed_polls), stats.untimed_polls),
            };
            effort.framed |= stats.polls > 0;
        }
        efforts.sort();
        efforts
    }

    /// Under a budget, a sampled node's time is extrapolated, and may exceed its caller's or fall short of its callees'.
    /// This marks such estimates and adjusts them, so that self times add up to the totals, and the totals fit in
    /// `window` ticks. Times that were measured in full stay as they are.
    pub(super) fn fit_estimates(&mut self, window: u64) {
        let callees = self.grow_estimates();
        let of = |id| callees.get(&id).copied().unwrap_or_default();
        let outermost = of(node::ROOT);
        let excess = outermost.measured.saturating_add(outermost.estimated).saturating_sub(window);
        // From the roots down, estimates shrink to fit their caller. Each node has the factor for its callees.
        let mut scales = Map::from_iter([(node::ROOT, outermost.scale(WHOLE, excess))]);
        for (&id, node) in &mut self.nodes {
            let scale = scales.get(&node.parent).copied().filter(|_| node.estimated).unwrap_or(WHOLE);
            let scaled = |ticks: u64| (u128::from(ticks) * scale / WHOLE) as u64;
            let measured = of(id).measured.min(node.total);
            scales.insert(id, of(id).scale(scale, shortfall(node.own)));
            node.total = measured + scaled(node.total - measured);
            node.own = scaled(at_least_zero(node.own));
        }
    }

    /// From the leaves up, an estimate grows to hold what was measured below it, at its caller's cost.
    fn grow_estimates(&mut self) -> Map<u32, Callees> {
        let mut callees = Map::<u32, Callees>::default();
        for (id, node) in self.nodes.iter_mut().rev() {
            let below = callees.get(id).copied().unwrap_or_default();
            // A future that was left untimed elsewhere may be polled under any caller.
            node.estimated |= self.region_stats.get(&node.probe).is_some_and(|stats| stats.untimed_polls > 0);
            node.self_estimated = node.estimated || below.any_estimated;
            node.own = node.own.wrapping_sub(below.growth);
            let growth = if node.estimated { shortfall(node.own).saturating_sub(below.estimated) } else { 0 };
            node.own = node.own.wrapping_add(growth);
            node.total = at_least_zero(node.total.wrapping_add(growth));
            let measured = if node.estimated { below.measured.min(node.total) } else { node.total };
            let siblings = callees.get_or_default(node.parent);
            siblings.measured = siblings.measured.saturating_add(measured);
            siblings.estimated = siblings.estimated.saturating_add(node.total - measured);
            siblings.growth = siblings.growth.wrapping_add(growth);
            siblings.any_estimated |= node.estimated;
        }
        callees
    }
}

/// The scale that changes nothing.
const WHOLE: u128 = 1 << 32;

/// The sums over a node's children, in ticks.
#[derive(Clone, Copy, Default)]
struct Callees {
    /// The part of their totals that is of calls timed in full, theirs or further down.
    measured: u64,
    /// The rest.
    estimated: u64,
    growth: u64,
    any_estimated: bool,
}

impl Callees {
    /// The factor that takes `excess` ticks off the estimated part, times the factor that the caller was given.
    fn scale(&self, callers: u128, excess: u64) -> u128 {
        let room = self.estimated.saturating_sub(excess);
        (callers * u128::from(room)).checked_div(self.estimated.into()).unwrap_or(callers)
    }
}

fn shortfall(signed: u64) -> u64 {
    (signed as i64).min(0).unsigned_abs()
}

#[cfg(test)]
mod tests {
    use super::Thread;
    use crate::process::Node;

    /// From each node's parent, total, self time and whether it is sampled, to its total and self time.
    fn fitted<const N: usize>(window: u64, nodes: [(u32, u64, i64, bool); N]) -> Vec<[u64; 2]> {
        let mut thread = Thread::default();
        for (probe, (parent, total, own, estimated)) in (1..).zip(nodes) {
            thread.nodes.insert(probe, Node { parent, probe, total, own: own as u64, estimated, ..Node::default() });
        }
        thread.fit_estimates(window);
        thread.nodes.values().map(|node| [node.total, node.own]).collect()
    }

    #[test]
    fn an_estimate_shrinks_to_its_caller_and_what_was_measured_below_it_does_not() {
        let nodes = [(0, 1000, -200, false), (1, 1200, 400, true), (2, 800, 800, false)];
        assert_eq!(fitted(1000, nodes), [[1000, 0], [1000, 200], [800, 800]]);
    }

    #[test]
    fn an_estimate_grows_to_hold_what_was_measured_below_it() {
        let nodes = [(0, 1000, 900, false), (1, 100, -700, true), (2, 800, 800, false)];
        assert_eq!(fitted(1000, nodes), [[1000, 200], [800, 0], [800, 800]]);
    }

    #[test]
    fn outermost_estimates_shrink_to_the_time_that_is_left() {
        let nodes = [(0, 600, 600, false), (0, 800, 200, true), (2, 600, 600, true)];
        assert_eq!(fitted(1000, nodes), [[600, 600], [400, 100], [300, 300]]);
    }
}
