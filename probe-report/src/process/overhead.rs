//! What a thread's probes cost.
//!
//! The recorder measures a call in a loop with warm caches, and times its own rarer work. In real code a call costs
//! more: it keeps the processor from overlapping the work around it, and among many nodes it misses the caches. The
//! factors for that are from one machine and err on the high side, so each node's share is held to its CPU time.

use probe_format::collections::Map;
use probe_format::cost::without_overhead;
use probe_format::layout::node::FOLDED;

use super::{Costs, Node, Thread};

/// The cost of a call in 16ths of the measured one, where at most 1, 4, 16, .. nodes are called about as often or more.
const SIXTEENTHS_BY_NODES: [u64; 10] = [26, 27, 30, 33, 37, 42, 60, 108, 176, 208];
const CLASSES: usize = u64::BITS as usize + 1;

impl Thread {
    /// The ticks that its calls have taken. `timed` of them were timed, which under a budget are not all.
    pub fn cost_of_calls(&self, costs: &Costs, timed: u64) -> u64 {
        if costs.budget_millionths != 0 {
            return costs.of_timed(timed.saturating_mul(SIXTEENTHS_BY_NODES[0]) / 16);
        }
        // Most of the work comes before the clock is read at an entry and after it at an exit, in the caller's time.
        let (sixteenths, mut by_node) = (self.sixteenths(), Map::<u32, u64>::default());
        for (&id, node) in &self.nodes {
            let cost = costs.of_timed(node.calls.saturating_mul(sixteenths[class_of(node)])) / 16;
            // Perf events are read before the clock at an entry, and after it at an exit.
            let outside = (cost - cost / 3).saturating_add(costs.of_perf_events(node.calls));
            for (id, part) in [(id, cost / 3), (node.parent, outside)] {
                let sum = by_node.get_or_default(id);
                *sum = sum.saturating_add(part);
            }
        }
        let of_nodes = by_node.iter().map(|(id, &cost)| match self.nodes.get(id).filter(|node| !node.is_stand_in) {
            Some(node) => {
                let [_, own] = self.cpu_ticks(*id, node);
                own - without_overhead(own, cost)
            }
            None => cost,
        });
        let calls = self.nodes.values().fold(0u64, |sum, node| sum.saturating_add(node.calls));
        // A future's further polls are known only by region.
        let polls = timed.saturating_sub(calls);
        of_nodes.fold(costs.of_timed(polls).saturating_add(costs.of_perf_events(polls)), u64::saturating_add)
    }

    /// The cost of a call in each class of nodes.
    fn sixteenths(&self) -> [u64; CLASSES] {
        let mut counts = [0u64; CLASSES];
        self.nodes.values().filter(|node| node.calls > 0).for_each(|node| counts[class_of(node)] += 1);
        let mut as_busy = 0;
        counts.map(|count| {
            as_busy += count;
            let row = as_busy.next_power_of_two().ilog2().div_ceil(2) as usize;
            SIXTEENTHS_BY_NODES[row.min(SIXTEENTHS_BY_NODES.len() - 1)]
        })
    }
}

/// The busiest nodes come first. A call for which a full tree had no room has searched all of that, and comes last.
fn class_of(node: &Node) -> usize {
    if node.parent == FOLDED { CLASSES - 1 } else { node.calls.leading_zeros() as usize }
}
