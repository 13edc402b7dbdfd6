//! Changes that all threads must follow: a pause, a reset, the end of the run.
//!
//! No thread writes to another's figures. A change sets every route to `CHANGED`, which takes it off its fast path, and
//! each then applies the change to itself. Readers allow for threads that have not come round to it.

use std::sync::atomic::Ordering::Relaxed;

use probe_format::layout::thread;

use super::{Locked, Recorder, forward, lock};
use crate::sys::ticks::Source;

/// The way that a recorder's calls take. One test of it replaces several.
pub(super) mod route {
    pub const STATISTICS: u8 = 0;
    pub const TRACE: u8 = 1;
    /// With or without a trace.
    pub const BUDGET: u8 = 2;
    /// For a pause, the monotonic clock, a counter that was reset, forwarding, perf events, or the end of the run.
    pub const SLOW: u8 = 3;
    /// There is a change to apply first.
    pub const CHANGED: u8 = 4;
    /// No route, but a bit that none has.
    pub const BUSY: u8 = 8;
}

#[derive(Clone, Copy)]
pub struct Control {
    /// The sum of all ended pauses.
    pub paused_ticks: u64,
    /// The tick at which the present pause began.
    pub paused_at: Option<u64>,
    /// The tick at which the latest pause ended.
    pub resumed_at: u64,
    /// How often the statistics were reset.
    pub epoch: u64,
    /// The active tick of the latest reset.
    pub reset_at: u64,
    pub finished: bool,
}

impl Control {
    pub const START: Self =
        Self { paused_ticks: 0, paused_at: None, resumed_at: 0, epoch: 0, reset_at: 0, finished: false };

    #[inline]
    pub fn active(&self, tick: u64) -> u64 {
        self.paused_at.unwrap_or(tick).wrapping_sub(self.paused_ticks)
    }

    /// Whether something that began at an active tick did so in the present pause, in which active time stands still.
    #[inline]
    pub fn hides(&self, began: u64) -> bool {
        self.paused_at.is_some_and(|paused_at| began >= self.active(paused_at))
    }
}

impl Recorder {
    #[inline(always)]
    pub(super) fn route(&self) -> u8 {
        self.gate.route.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn is_fast(&self) -> bool {
        self.route() < route::SLOW
    }

    #[inline]
    pub(super) fn is_paused(&self) -> bool {
        self.control.get().paused_at.is_some()
    }

    /// Gives an open leaf its frame, and applies what has changed. Returns whether the run goes on.
    #[inline]
    pub(super) fn catch_up(&self) -> bool {
        if let Some(node) = self.stack.leaf() {
            self.push_leaf(node);
        }
        if self.route() == route::CHANGED {
            self.follow_changes();
        }
        !self.control.get().finished
    }

    /// Returns the control before. Callers hold the lock, or they could overwrite the mark of a later change.
    pub(super) fn take_route(&self, control: Control) -> Control {
        let counter_is_whole = self.session.source == Source::Counter && self.session.lost_ticks() == 0;
        let is_fast = counter_is_whole && control.paused_at.is_none() && !control.finished;
        let route = match self.options.budget_millionths {
            _ if !is_fast || forward::loaded().is_some() || self.counts_events() => route::SLOW,
            Some(_) => route::BUDGET,
            None if self.trace.is_on() => route::TRACE,
            None => route::STATISTICS,
        };
        self.gate.route.store(route, Relaxed);
        self.control.replace(control)
    }

    #[cold]
    fn follow_changes(&self) {
        let look = |state: Locked| (state.control, self.take_route(state.control), self.take_seen_waiting(&state));
        let Some((control, before, waited)) = lock().map(look) else { return };
        if control.finished {
            return self.pop_all();
        }
        self.follow_counter();
        if self.counts_events() {
            self.charge_events(before.paused_at.is_some());
        }
        if self.forwarder.get().is_none() && forward::loaded().is_some() && self.serves_a_thread() {
            self.start_forwarding();
        }
        if control.epoch != before.epoch {
            self.memory.pages.zero_figures();
            self.tree.restart();
            self.restart_spam_rule();
            self.stack.restart_at(control.reset_at);
            if self.counts_events() {
                self.stack.frames().for_each(|frame| self.begin_total_counts(frame));
                self.skip_counts();
            }
            self.words[thread::UPKEEP].set(0);
            self.words[thread::EPOCH].publish(control.epoch);
        }
        self.charge_waiting(waited);
        if control.resumed_at != before.resumed_at {
            self.trace_frames_from_pause(control.resumed_at);
            self.trace_phases_from_pause(control.resumed_at);
        }
    }
}
