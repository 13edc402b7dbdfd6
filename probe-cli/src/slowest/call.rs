//! One call of the chosen region, with the tree of all that ran for it. Times are in ticks.

use std::cmp::Reverse;

use probe_report::trace::Payload;

/// Further chains of callers count for the deepest one that has a node.
const MOST_NODES: usize = 4096;
const MOST_EVENTS: usize = 3;

/// The call's own node.
pub const ROOT: usize = 0;

#[derive(Default)]
pub struct Node {
    pub parent: usize,
    pub probe: u32,
    /// Whether it ran on a thread or in a task that adopted its parent.
    pub is_beside: bool,
    pub calls: u64,
    /// The time in which any of its calls had begun and not ended.
    pub elapsed: u64,
    /// On a thread, outside its callees.
    pub own_busy: u64,
    /// Between its polls, while it awaited none of its callees.
    pub own_pending: u64,
    pub open: u32,
    open_since: u64,
    first_child: Option<usize>,
    next_sibling: Option<usize>,
}

/// Where a part of a call's time went.
pub struct Share {
    pub probe: u32,
    pub busy: u64,
    pub pending: u64,
}

#[derive(Default)]
pub struct Call {
    pub thread: u32,
    pub begin: u64,
    pub latency: u64,
    pub is_cut: bool,
    pub is_cancelled: bool,
    /// A parent comes before its children.
    pub nodes: Vec<Node>,
    pub payload: Option<Box<Payload>>,
    /// The first events inside it, which tell one request from another.
    pub events: Vec<Payload>,
    /// The keys of the parents that it has handed over.
    pub handovers: Vec<u64>,
}

impl Call {
    pub fn new(thread: u32, begin: u64, probe: u32) -> Self {
        let mut nodes = Vec::with_capacity(8);
        nodes.push(Node { probe, ..Node::default() });
        Self { thread, begin, nodes, ..Self::default() }
    }

    /// As in a report's tree, a recursive call counts at the node of the outermost one.
    pub fn child(&mut self, parent: usize, probe: u32, is_beside: bool) -> usize {
        let nodes = &mut self.nodes;
        let children = std::iter::successors(nodes[parent].first_child, |&at| nodes[at].next_sibling);
        let callers = std::iter::successors(Some(parent), |&at| (at != ROOT).then(|| nodes[at].parent));
        let mut known = children.filter(|&at| nodes[at].is_beside == is_beside).chain(callers);
        if let Some(found) = known.find(|&at| nodes[at].probe == probe) {
            return found;
        }
        let added = nodes.len();
        if added == MOST_NODES {
            return parent;
        }
        let next_sibling = nodes[parent].first_child.replace(added);
        nodes.push(Node { parent, probe, is_beside, next_sibling, ..Node::default() });
        added
    }

    pub fn open(&mut self, node: usize, tick: u64) {
        let node = &mut self.nodes[node];
        node.open += 1;
        if node.open == 1 {
            node.open_since = tick;
        }
    }

    pub fn close(&mut self, node: usize, tick: u64) {
        let node = &mut self.nodes[node];
        node.calls += 1;
        if node.open == 1 {
            node.elapsed = node.elapsed.saturating_add(tick.saturating_sub(node.open_since));
        }
        node.open = node.open.saturating_sub(1);
    }

    pub fn note(&mut self, event: Payload) {
        if self.events.len() < MOST_EVENTS {
            self.events.push(event);
        }
    }

    /// For a call that has just ended.
    ///
    /// It has probably waited for the adopted work that is done, so that takes the time from its parents, the longest
    /// first. Work counts only as far as they had such time to give, and not at all if it is still under way.
    pub fn shares(&self, shares: &mut Vec<Option<Share>>) {
        shares.clear();
        for (at, node) in self.nodes.iter().enumerate() {
            let counts = (at == ROOT || shares[node.parent].is_some()) && !(node.is_beside && node.open > 0);
            shares.push(counts.then_some(Share { probe: node.probe, busy: node.own_busy, pending: node.own_pending }));
        }
        let mut adopted =
            Vec::from_iter((0..shares.len()).filter(|&at| self.nodes[at].is_beside && shares[at].is_some()));
        if adopted.is_empty() {
            return;
        }
        adopted.sort_by_key(|&at| Reverse(self.nodes[at].elapsed));
        let mut awaited = vec![1.0; shares.len()];
        for at in adopted {
            awaited[at] = self.take_from_parents(at, shares) as f64 / self.nodes[at].elapsed.max(1) as f64;
        }
        for (at, share) in shares.iter_mut().enumerate() {
            awaited[at] *= awaited[self.nodes[at].parent];
            for ticks in share.iter_mut().flat_map(|share| [&mut share.busy, &mut share.pending]) {
                *ticks = (*ticks as f64 * awaited[at]) as u64;
            }
        }
    }

    /// Returns how much of the node's time they had.
    fn take_from_parents(&self, node: usize, shares: &mut [Option<Share>]) -> u64 {
        let &Node { parent, elapsed, .. } = &self.nodes[node];
        let parents = std::iter::successors(Some(parent), |&at| (at != ROOT).then(|| self.nodes[at].parent));
        let parts: [fn(&mut Share) -> &mut u64; 2] = [|share| &mut share.pending, |share| &mut share.busy];
        let mut left = elapsed;
        for (part, parent) in parts.into_iter().flat_map(|part| parents.clone().map(move |at| (part, at))) {
            let Some(own) = shares[parent].as_mut().map(part) else { break };
            let taken = left.min(*own);
            (*own, left) = (*own - taken, left - taken);
        }
        elapsed - left
    }
}
