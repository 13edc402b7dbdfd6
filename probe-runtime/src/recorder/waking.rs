//! Goes on after a sleep of the machine has reset the CPU's counter.
//!
//! The fast paths take the counter as it is, so from then on all calls take the slow one, which adds what it lost. The
//! heartbeat notices a reset, and so does a thread whose time goes back. What began between the reset and that has a
//! start from before the run, and is moved to where it belongs.

use super::node::Node;
use super::{Recorder, lock};

impl Recorder {
    /// Takes over what the session knows of resets.
    pub(super) fn follow_counter(&self) {
        let lost_ticks = self.session.lost_ticks();
        let newly_lost = lost_ticks.wrapping_sub(self.lost_ticks.replace(lost_ticks));
        if newly_lost != 0 {
            let now = self.control.get().active(self.session.source.now().wrapping_add(lost_ticks));
            self.stack.mend_starts(self.session.first_tick, now, newly_lost);
            self.mend_phases();
        }
    }

    /// Has the session compare its clocks, and reads the tick again.
    #[cold]
    #[inline(never)]
    pub(super) fn tick_after_check(&self) -> u64 {
        lock().and_then(|mut state| state.beat());
        self.follow_counter();
        self.latest_tick.set(self.session.source.now().wrapping_add(self.lost_ticks.get()));
        self.latest_tick.get()
    }

    /// For an active tick that is kept outside the stack, as by a timer's guard.
    #[inline]
    pub(super) fn mended(&self, start: u64) -> u64 {
        // Signed, since taking the pauses from a counter that has just been reset may wrap.
        let is_before_run = start.wrapping_sub(self.session.first_tick).cast_signed() < 0;
        if is_before_run { start.wrapping_add(self.lost_ticks.get()) } else { start }
    }

    /// The true ticks of the call that a fast path has just ended. If it spanned a reset, its figures are put right.
    pub(super) fn mend_ended_call(&self, ticks: u64) -> u64 {
        if ticks.cast_signed() > 0 {
            return ticks;
        }
        let (caller, lost_before) = (self.stack.top(), self.lost_ticks.get());
        let now = self.control.get().active(self.tick_after_check());
        let Some(frame) = caller.known_above().filter(|_| self.lost_ticks.get() != lost_before) else { return ticks };
        let mended = frame.ticks_until(now);
        Node::add_time(frame.node().words.get(), caller.node(), frame.is_outermost(), mended.wrapping_sub(ticks));
        mended
    }
}
