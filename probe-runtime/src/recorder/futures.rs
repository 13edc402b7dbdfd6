//! Async calls. Each poll is a frame that adds its time; the call is counted once, when the future ends.

use probe_format::layout::{octave, tally};

use super::histogram::Histogram;
use super::tree::Node;
use super::{Recorder, local};
use crate::site::Site;

/// What a future carries from poll to poll, and so from thread to thread. Times are active ticks.
#[derive(Default)]
pub struct Progress {
    /// The start of the first poll, or zero before it and after the last.
    first: u64,
    /// The end of the latest poll.
    latest: u64,
    busy: u64,
    /// Where the latest poll was: the recorder's slot and the node's id.
    slot: u32,
    node: u32,
}

impl Progress {
    #[inline(always)]
    pub fn is_under_way(&self) -> bool {
        self.first != 0
    }

    /// Begins a poll although the site is off, if an earlier one was recorded, since a call ends as it began.
    #[inline(always)]
    pub fn enter_if_under_way(&self, site: &'static Site, instance: &'static str) -> u64 {
        if self.is_under_way() { enter_regardless(site, instance) } else { 0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum PollEnd {
    Pending,
    /// Also by unwinding.
    Ready,
}

#[cold]
fn enter_regardless(site: &'static Site, instance: &'static str) -> u64 {
    local::attaching().and_then(|recorder| recorder.enter_generally(site, instance)).unwrap_or(0)
}

#[inline(never)]
pub extern "C" fn exit_poll(token: u64, progress: &mut Progress, end: PollEnd) {
    if let Some(recorder) = local::attached() {
        recorder.exit_poll(token, progress, end);
    }
    if end == PollEnd::Ready {
        *progress = Progress::default();
    }
}

/// Counts a future that is dropped between two polls.
#[cold]
pub fn cancel(site: &'static Site, instance: &'static str, progress: &Progress) {
    let Some(recorder) = local::attaching() else { return };
    let polled_here = recorder.tree.node(progress.node).filter(|_| progress.slot == recorder.pages.slot);
    // After a fork, the same numbers may mean another node.
    let polled_here =
        polled_here.filter(|node| recorder.tally(site, instance).is_some_and(|tally| tally.id == node.tally.id));
    if let Some(node) = polled_here.or_else(|| recorder.child(recorder.stack.top().node(), site, instance))
        && recorder.count_future(node, progress, recorder.now().active)
    {
        node.tally.words[tally::CANCELLED].add(1);
    }
}

impl Recorder {
    #[inline]
    fn exit_poll(&self, token: u64, progress: &mut Progress, end: PollEnd) {
        let (now, control) = (self.now(), self.control.get());
        let Some(poll) = self.close(token, now, |tick| self.trace_exit(tick)) else { return };
        let earlier = if progress.latest > control.reset_at { progress.busy } else { 0 };
        let first = if progress.is_under_way() { progress.first } else { poll.start.max(1) };
        let busy = earlier.saturating_add(poll.ticks.unwrap_or(0));
        *progress = Progress { first, latest: now.active, busy, slot: self.pages.slot, node: poll.node.id };
        if !poll.hidden {
            poll.node.tally.words[tally::POLLS].add(1);
        }
        if end == PollEnd::Ready {
            self.count_future(poll.node, progress, now.active);
        }
    }

    /// Returns whether the call counted.
    #[inline]
    fn count_future(&self, node: &Node, progress: &Progress, end: u64) -> bool {
        let (control, tally) = (self.control.get(), node.tally);
        if control.hides(progress.first) {
            return false;
        }
        let busy = if progress.latest >= control.reset_at { progress.busy } else { 0 };
        let latency = end.saturating_sub(progress.first.max(control.reset_at));
        self.count_call(node, busy);
        tally.words[tally::WAIT].add(latency.saturating_sub(busy));
        if tally.latencies.get().is_none() {
            tally.latencies.set(self.arena.keep(Histogram::new(tally.id, octave::LATENCIES)));
        }
        let bucket = tally.latencies.get().and_then(|latencies| latencies.bucket(latency, &self.pages));
        self.unless_missed(bucket).inspect(|bucket| bucket.add(1));
        true
    }
}
