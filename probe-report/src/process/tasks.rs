//! The futures that are between two polls, and which of them waits in which.

use std::ops::Range;

use probe_format::collections::{Map, sort_by_key};
use probe_format::layout::{halves, tasks};
use probe_format::words::Block;
use probe_format::{Kind, Probe};

use super::{Open, Thread};

/// A longer chain keeps its innermost futures.
const MOST_IN_A_CHAIN: usize = 64;

/// A pending future that awaits no other marked future.
#[derive(Clone, Debug)]
pub struct Task {
    /// The futures that it is in, outermost first, and then itself.
    pub open: Vec<Open>,
    /// The ticks since its latest poll.
    pub idle: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    node: u32,
    slot: u32,
    first: u64,
    since: u64,
    /// Its thread's count of calls at the two ends of its latest poll.
    calls: (u32, u32),
}

impl Entry {
    pub fn parse_all(block: Block<'_>) -> impl Iterator<Item = Self> {
        let entries = block.from(tasks::ENTRIES).0.as_chunks::<{ tasks::ENTRY_WORDS }>().0.iter();
        entries.filter(|words| words[tasks::PLACE] != 0).map(|words| {
            let (node, slot) = halves(words[tasks::PLACE]);
            Self {
                node,
                slot,
                first: words[tasks::FIRST],
                since: words[tasks::SINCE],
                calls: halves(words[tasks::CALLS]),
            }
        })
    }

    fn was_polled_in(&self, outer: &Self) -> bool {
        outer.calls.0 < self.calls.0 && self.calls.1 <= outer.calls.1
    }
}

/// Gives each thread the futures that it was the last to poll.
pub(super) fn add(mut entries: Vec<Entry>, threads: &mut [Thread], probes: &Map<u32, Probe>, window: &Range<u64>) {
    sort_by_key(&mut entries, |entry| (entry.slot, entry.calls.0));
    for of_thread in entries.chunk_by(|one, other| one.slot == other.slot) {
        if let Ok(at) = threads.binary_search_by_key(&of_thread[0].slot, |thread| thread.slot) {
            threads[at].add_tasks(of_thread, probes, window.end);
        }
    }
}

impl Thread {
    /// The entries are in the order in which their latest polls began.
    fn add_tasks(&mut self, entries: &[Entry], probes: &Map<u32, Probe>, end: u64) {
        let mut around = Vec::<&Entry>::new();
        for (at, entry) in entries.iter().enumerate() {
            while around.last().is_some_and(|outer| !entry.was_polled_in(outer)) {
                around.pop();
            }
            around.push(entry);
            let Some(node) = self.nodes.get(&entry.node).filter(|_| entry.since != 0) else { continue };
            self.region_stats.get_or_default(node.probe).pending += 1;
            if entries.get(at + 1).is_none_or(|next| !next.was_polled_in(entry)) {
                let open = self.chain(&around, probes, end);
                self.tasks.push(Task { open, idle: end.saturating_sub(entry.since) });
            }
        }
    }

    /// An outer future may have been polled since without this one. Then only the tree has it, and all that is known of
    /// its time is that of the one inside.
    fn chain(&self, around: &[&Entry], probes: &Map<u32, Probe>, end: u64) -> Vec<Open> {
        let known = around.iter().rev().filter_map(|entry| Some((self.nodes.get(&entry.node)?.probe, entry.first)));
        let callers = std::iter::successors(self.nodes.get(&around[0].node), |node| self.nodes.get(&node.parent));
        let callers = callers.take(MOST_IN_A_CHAIN).skip(1).take_while(|node| !node.is_stand_in);
        let callers = callers.filter(|node| probes.get(&node.probe).is_some_and(|probe| probe.kind == Kind::Future));
        let open = |(probe, first): (u32, u64)| {
            let ticks = end.saturating_sub(first);
            Open { probe, ticks, certain_ticks: ticks, timed: true }
        };
        let all = known.chain(callers.map(|node| (node.probe, around[0].first)));
        let mut chain = Vec::from_iter(all.take(MOST_IN_A_CHAIN).map(open));
        chain.reverse();
        chain
    }
}
