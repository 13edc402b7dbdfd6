//! Counts perf events by node.
//!
//! A thread reads its events whenever a frame begins or ends, and gives what they have gained to the innermost open
//! call. A run that counts any takes the slow route, so the fast paths know nothing of this.

use std::cell::{Cell, RefCell};

use probe_format::layout::counts;
use probe_format::layout::header::{self, COST_UNIT, flag};
use probe_format::metrics::event::CONTEXT_SWITCHES;
use probe_format::metrics::{PERF_EVENTS, PerfEvent, counted};

use super::node::Node;
use super::stack::Frame;
use super::{Recorder, local};
use crate::memory::{Arena, Table, address};
use crate::store::Session;
use crate::sys::profiling::Counter;
use crate::sys::{Count, Refusal, Word};

const EVENTS: usize = PERF_EVENTS.len();

struct NodeCounts {
    words: &'static [Word; counts::WORDS],
    /// The thread's sums when the outermost open call began.
    began: Cell<[u64; EVENTS]>,
}

pub(super) struct PerfEvents {
    /// Each with its latest value.
    counters: RefCell<[Option<(Counter, u64)>; EVENTS]>,
    /// All that has been given to calls.
    sums: Cell<[u64; EVENTS]>,
    /// By the address of the node's words.
    nodes: Table<NodeCounts>,
}

impl PerfEvents {
    pub fn new(arena: &Arena) -> Option<&'static Self> {
        arena.keep(Self { counters: RefCell::default(), sums: Cell::default(), nodes: Table::new() })
    }

    /// If `block` is that of a node which has counts, those.
    pub fn block_beside(&self, block: &[Word]) -> Option<&'static [Word]> {
        self.nodes.get([address(block), 0, 0]).map(|node| node.words.as_slice())
    }
}

fn open(index: usize) -> Result<Counter, Refusal> {
    Counter::open(&PERF_EVENTS[index], index == CONTEXT_SWITCHES)
}

/// Returns the flags of those `wanted` events that the system allows, and notes what reading them costs.
pub fn try_perf_events(session: &Session, wanted: u64, refused: &dyn Fn(usize, &PerfEvent, Refusal)) -> u64 {
    const READINGS_FOR_A_CALL: u64 = 2;
    let mut allowed = 0;
    for (index, event) in counted(wanted) {
        let Ok(counter) = open(index).inspect_err(|&refusal| refused(index, event, refusal)) else { continue };
        let cost = |_| {
            let began = session.source.now();
            counter.read();
            session.source.now().saturating_sub(began)
        };
        let ticks = (0..8).map(cost).min().unwrap_or(0);
        session.header[header::COST_PERF_EVENTS].add(ticks.saturating_mul(READINGS_FOR_A_CALL * COST_UNIT));
        allowed |= flag::counted(index);
    }
    session.flag(allowed);
    allowed
}

/// Gives this thread's open calls what they have counted so far, for a snapshot or the end of the run.
pub fn update_counts() {
    local::attached().inspect(|recorder| recorder.count_so_far());
}

/// What an event has gained, scaled up if it had a counter for only a part of the time.
fn gain(before: u64, Count { value, wanted_ns, counted_ns }: Count) -> u64 {
    let counted = value.saturating_sub(before);
    if counted_ns >= wanted_ns {
        return counted;
    }
    (u128::from(counted) * u128::from(wanted_ns) / u128::from(counted_ns.max(1))).try_into().unwrap_or(u64::MAX)
}

impl Recorder {
    #[inline(always)]
    pub(super) fn counts_events(&self) -> bool {
        self.options.perf_events != 0
    }

    /// For a new thread.
    pub(super) fn start_perf_events(&self) {
        for (index, _) in counted(self.options.perf_events) {
            let counter = open(index).inspect_err(|_| self.session.flag(flag::UNCOUNTED_THREAD));
            self.perf_events.counters.borrow_mut()[index] = counter.ok().map(|counter| (counter, 0));
        }
    }

    pub(super) fn stop_perf_events(&self) {
        self.perf_events.counters.take();
    }

    /// What each event has gained since the last reading, of those that `is_read`.
    fn read_events(&self, is_read: fn(usize) -> bool) -> [u64; EVENTS] {
        let mut gains = [0; EVENTS];
        let Ok(mut counters) = self.perf_events.counters.try_borrow_mut() else { return gains };
        for (index, slot) in counters.iter_mut().enumerate().filter(|&(index, _)| is_read(index)) {
            let Some((counter, latest)) = slot else { continue };
            let Some(count) = counter.read() else {
                self.session.flag(flag::UNCOUNTED_THREAD);
                *slot = None;
                continue;
            };
            if count.counted_ns < count.wanted_ns && self.session.header[header::FLAGS].get() & flag::shared(index) == 0
            {
                self.session.flag(flag::shared(index));
            }
            gains[index] = gain(std::mem::replace(latest, count.value), count);
        }
        gains
    }

    /// Gives the innermost call what has been counted since the last reading.
    #[inline]
    pub(super) fn count_so_far(&self) {
        if self.counts_events() {
            self.charge_events(self.is_paused());
        }
    }

    #[inline(never)]
    pub(super) fn charge_events(&self, is_paused: bool) {
        let gains = self.read_events(|_| true);
        if !is_paused && gains != [0; EVENTS] {
            self.perf_events.sums.update(|sums| std::array::from_fn(|index| sums[index].wrapping_add(gains[index])));
            let words = self.counts_of(self.stack.top().node()).map_or(&[][..], |node| &node.words[counts::SELF..]);
            words.iter().zip(gains).for_each(|(word, gain)| word.add(gain));
        }
    }

    /// Leaves out the recorder's own rarer work, above all the faults of its fresh pages. A switch is still the call's.
    #[inline]
    pub(super) fn skip_counts(&self) {
        if self.counts_events() {
            self.read_events(|index| index != CONTEXT_SWITCHES);
        }
    }

    /// For a frame that has just begun, or that a reset has restarted.
    #[inline(never)]
    pub(super) fn begin_total_counts(&self, frame: &Frame) {
        self.total_counts_of(frame).inspect(|node| node.began.set(self.perf_events.sums.get()));
    }

    /// For the top frame, which is about to end.
    #[inline(never)]
    pub(super) fn end_counts(&self, frame: &Frame) {
        self.count_so_far();
        let Some(NodeCounts { words, began }) = self.total_counts_of(frame) else { return };
        let gains =
            self.perf_events.sums.get().into_iter().zip(began.get()).map(|(sum, began)| sum.wrapping_sub(began));
        words[counts::TOTAL..].iter().zip(gains).for_each(|(word, gain)| word.add(gain));
    }

    fn total_counts_of(&self, frame: &Frame) -> Option<&'static NodeCounts> {
        (frame.is_outermost() && !frame.is_adoption()).then(|| self.counts_of(frame.node()))?
    }

    /// `None` for the floor.
    fn counts_of(&self, node: &Node) -> Option<&'static NodeCounts> {
        let (nodes, key) = (&self.perf_events.nodes, [address(node.words.get()), 0, 0]);
        nodes.get(key).or_else(|| {
            let id = Some(node.charged_id()).filter(|&id| id != 0)?;
            let make = || {
                let words = self.memory.pages.fixed(counts::KIND, [id.into()])?;
                self.memory.arena.keep(NodeCounts { words, began: self.perf_events.sums.clone() })
            };
            let made = self.unless_missed(nodes.get_or(key, &self.memory.arena, make));
            self.skip_counts();
            made
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Count, gain};

    #[test]
    fn only_an_event_that_shared_a_counter_is_scaled() {
        assert_eq!(gain(100, Count { value: 150, wanted_ns: 9, counted_ns: 9 }), 50);
        assert_eq!(gain(100, Count { value: 150, wanted_ns: 9, counted_ns: 3 }), 150);
        assert_eq!(gain(0, Count { value: 0, wanted_ns: 9, counted_ns: 0 }), 0);
    }
}
