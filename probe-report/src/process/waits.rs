//! The time for which a thread was off its core.

use probe_format::collections::Map;
use probe_format::layout::{thread, wait};
use probe_format::words::Block;

use super::Thread;

/// The waits of one node, in ticks. They may exceed its times a little, since short ones are placed by sampling.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waited {
    /// While it was the innermost open call.
    pub own: u64,
    /// While an outermost call of it was open.
    pub total: u64,
    /// The part of `own` in which the thread could have run.
    pub preempted: u64,
    /// Between the polls of its ended futures, when they kept no thread waiting.
    pub pending: u64,
}

impl Waited {
    pub(super) fn parse(block: Block) -> (u32, Self) {
        let [node, own, total, preempted, pending] =
            [wait::NODE, wait::SELF, wait::TOTAL, wait::PREEMPTED, wait::PENDING].map(|at| block.word(at));
        (node as u32, Self { own, total, preempted, pending })
    }

    pub(super) fn subtract(&mut self, earlier: &Self) {
        self.own = self.own.saturating_sub(earlier.own);
        self.total = self.total.saturating_sub(earlier.total);
        self.preempted = self.preempted.saturating_sub(earlier.preempted);
        self.pending = self.pending.saturating_sub(earlier.pending);
    }
}

/// What is known of a thread's CPU clock since it last read that itself.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CpuReadings {
    own_at: u64,
    /// The active tick of a later reading from outside, the waiting until then, and the share of waiting by then.
    seen: Option<[u64; 3]>,
}

impl CpuReadings {
    pub fn parse(block: Block) -> Self {
        let own_at = block.word(thread::READ_AT);
        let seen = || [thread::SEEN_AT, thread::SEEN_WAITING, thread::SEEN_SHARE].map(|at| block.word(at));
        Self { own_at, seen: (block.word(thread::SEEN_SINCE) == own_at).then(seen) }
    }
}

fn part(ticks: u64, numerator: u64, denominator: u64) -> u64 {
    (u128::from(ticks) * u128::from(numerator.min(denominator))).checked_div(denominator.into()).unwrap_or(0) as u64
}

impl Thread {
    /// Adds what the open calls have waited since the thread last read its clock, up to the active tick `end`. Each of
    /// `timed` is a node, whether the call is outermost, and its start.
    pub(super) fn add_open_waits(&mut self, timed: &[(u32, bool, u64)], end: u64) {
        let Some(&(innermost, _, start)) = timed.last().filter(|_| self.cpu_readings.own_at != 0) else { return };
        let ticks = match self.cpu_readings.seen {
            Some([at, waited, share]) => {
                waited.saturating_add(part(end.saturating_sub(at), share, thread::WHOLE_SHARE))
            }
            // No heartbeat has come since. The best guess is that the call does as its node has done so far.
            None => {
                let unseen = end.saturating_sub(start.max(self.cpu_readings.own_at));
                let so_far = self.nodes.get(&innermost).map_or(0, |node| node.own.saturating_sub(unseen));
                part(unseen, self.waits.get(&innermost).map_or(0, |waited| waited.own), so_far)
            }
        };
        let own = &mut self.waits.get_or_default(innermost).own;
        *own = own.saturating_add(ticks);
        for &(node, ..) in timed.iter().filter(|&&(_, is_outermost, _)| is_outermost) {
            let total = &mut self.waits.get_or_default(node).total;
            *total = total.saturating_add(ticks);
        }
    }

    /// A call that a budget left untimed is not told of the waits in its callees. Its total holds them all the same.
    pub(super) fn pass_waits_to_estimates(&mut self) {
        let mut below = Map::<u32, u64>::default();
        for (id, node) in self.nodes.iter().rev() {
            let Waited { own, mut total, .. } = self.waits.get(id).copied().unwrap_or_default();
            let inside = below.get(id).map_or(own, |below| below.saturating_add(own));
            if node.estimated && inside > total {
                total = inside;
                self.waits.get_or_default(*id).total = total;
            }
            let siblings = below.get_or_default(node.parent);
            *siblings = siblings.saturating_add(total);
        }
    }

    /// The parts of a node's total and of its self time in which the thread was on a core.
    pub fn cpu_ticks(&self, id: u32, node: &super::Node) -> [u64; 2] {
        let waited = self.waits.get(&id).copied().unwrap_or_default();
        let own = node.own.saturating_sub(waited.own);
        [node.total.saturating_sub(waited.total).max(own.min(node.total)), own]
    }
}
