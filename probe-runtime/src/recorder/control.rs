//! Changes that all threads must follow: a pause, a reset, the end of the run.
//!
//! No thread writes to another's recorder. A change bumps a version, which takes every thread off its plain path, and
//! each then applies the change to itself. Readers allow for threads that have not come round to it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::layout::thread;

use super::Recorder;
use crate::lock::lock;
use crate::ticks::Source;

/// Alone in its cache lines, since every call reads it.
#[repr(align(128))]
struct Version(AtomicU64);

static VERSION: Version = Version(AtomicU64::new(1));

/// No version is ever this.
pub(super) const NEVER_PLAIN: u64 = 0;

#[derive(Clone, Copy)]
pub struct Control {
    pub version: u64,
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
        Self { version: 1, paused_ticks: 0, paused_at: None, resumed_at: 0, epoch: 0, reset_at: 0, finished: false };

    /// For the state's own control, under the lock.
    pub fn change(&mut self, change: impl FnOnce(&mut Self)) {
        change(self);
        self.version = VERSION.0.fetch_add(1, Relaxed) + 1;
    }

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
    pub(super) fn is_plain(&self) -> bool {
        self.plain_version.get() == VERSION.0.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_paused(&self) -> bool {
        self.control.get().paused_at.is_some()
    }

    /// Applies what has changed. Returns whether the run goes on.
    #[inline]
    pub(super) fn catch_up(&self) -> bool {
        if self.control.get().version != VERSION.0.load(Relaxed) {
            self.follow_changes();
        }
        !self.control.get().finished
    }

    /// Returns the control before.
    pub(super) fn adopt(&self, control: Control) -> Control {
        let plain = self.session.source == Source::Counter && control.paused_at.is_none() && !control.finished;
        let plain = plain && crate::forward::loaded().is_none();
        self.plain_version.set(if plain { control.version } else { NEVER_PLAIN });
        self.control.replace(control)
    }

    #[cold]
    pub(super) fn follow_changes(&self) {
        let Some(control) = lock().map(|state| state.control) else { return };
        let before = self.adopt(control);
        if control.finished {
            return self.pop_all();
        }
        if control.epoch != before.epoch {
            self.pages.zero_figures();
            self.tree.restart_samplers();
            self.restart_spam_rule();
            self.stack.restart_at(control.reset_at);
            self.words[thread::EPOCH].publish(control.epoch);
        }
        if control.resumed_at != before.resumed_at {
            self.trace_frames_from_pause(control.resumed_at);
            self.trace_phases_from_pause(control.resumed_at);
        }
    }
}
