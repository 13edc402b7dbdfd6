//! Mirrors a thread's calls to the back ends. Only the slow paths come here: a run that forwards never takes the fast
//! path.
//!
//! A frame remembers whether it was pushed, and is popped wherever it ends, so the two always balance. The push comes
//! before the call's first reading of the clock, and the pop after its last. The recorder is busy meanwhile, so a probe
//! that a back end reaches is counted as missed.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::layout::forwarded;

use super::forward::{self, BackEnds, History, SpamRule, Targets};
use super::node::Node;
use super::stack::Frame;
use super::{Recorder, local};
use crate::catalog::{Probe, Site};
use crate::memory::Table;
use crate::sys::{self, Word};

/// What became of an open call.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Forwarding {
    /// The spam rule has not met it, or it is popped already.
    #[default]
    NotBegun,
    HeldBack,
    Pushed,
}

pub(super) struct Forwarder {
    back_ends: &'static BackEnds,
    /// By the probe's id.
    mirrors: Table<Mirror>,
    /// In ticks, once a call has ended. Until then all that matters is which times are zero.
    rule: Cell<SpamRule>,
    /// The tick at which to convert the rule again, with a better rate.
    stale_at: Cell<u64>,
}

/// One probe on one thread.
struct Mirror {
    targets: &'static Targets,
    words: &'static [Word; forwarded::WORDS],
    history: Cell<History>,
}

impl Mirror {
    /// Counts a call that has begun, and returns the history with it.
    fn begin(&self) -> History {
        self.history.update(|history| History { begun: history.begun + 1, ..history });
        self.history.get()
    }

    fn count(&self, forwarding: Forwarding) {
        self.words[if forwarding == Forwarding::Pushed { forwarded::CALLS } else { forwarded::HELD_BACK }].add(1);
    }
}

impl Forwarder {
    fn mirror(&self, probe: u32) -> Option<&'static Mirror> {
        self.mirrors.get([probe as usize, 0, 0])
    }
}

/// Ends in the back ends what is open on this thread, and all detached intervals. Other threads do their own part at
/// their next probe, or at their end.
pub extern "C" fn end_forwarding() {
    // A back end that calls `exit` must not be entered again.
    let Some(back_ends) = forward::loaded().filter(|_| !local::is_busy()) else { return };
    local::ready().inspect(|recorder| recorder.pop_all());
    local::suspended(|| back_ends.stop_all());
}

/// Follows a call of the back ends. They may add hooks of their own as late as that, and later hooks run first.
fn end_at_exit() {
    static HOOKED: AtomicBool = AtomicBool::new(false);
    if !HOOKED.load(Relaxed) && !HOOKED.swap(true, Relaxed) {
        sys::at_exit(end_forwarding);
    }
}

impl Recorder {
    /// For a new thread. The recorder that measures costs serves none, and so forwards nothing.
    pub(super) fn start_forwarding(&self) {
        let Some(back_ends) = forward::load(self.options.forward) else { return };
        if self.forwarder.get().is_none() {
            let (rule, stale_at) = (Cell::new(self.options.spam), Cell::new(0));
            let forwarder = self.memory.arena.keep(Forwarder { back_ends, mirrors: Table::new(), rule, stale_at });
            self.forwarder.set(self.unless_missed(forwarder));
        }
        self.restart_spam_rule();
    }

    pub(super) fn forwarded_blocks(&self) -> impl Iterator<Item = &'static [Word]> {
        let mirrors = self.forwarder.get().into_iter().flat_map(|forwarder| forwarder.mirrors.values());
        mirrors.map(|mirror| mirror.words.as_slice())
    }

    /// Forgets all calls but the open ones.
    pub(super) fn restart_spam_rule(&self) {
        let Some(forwarder) = self.forwarder.get() else { return };
        forwarder.mirrors.values().for_each(|mirror| mirror.history.set(History::default()));
        for frame in self.stack.frames().filter(|frame| frame.forwarding.get() != Forwarding::NotBegun) {
            if let Some(mirror) = forwarder.mirror(frame.node().stats.id) {
                mirror.begin();
                mirror.count(frame.forwarding.get());
            }
        }
    }

    fn mirror(&self, id: u32, probe: impl FnOnce() -> Option<&'static Probe>) -> Option<&'static Mirror> {
        let forwarder = self.forwarder.get()?;
        self.unless_missed(forwarder.mirrors.get_or([id as usize, 0, 0], &self.memory.arena, || {
            let targets = forwarder.back_ends.targets(probe()?, &self.memory.arena)?;
            let words = self.memory.pages.fixed(forwarded::KIND, [id.into()])?;
            self.memory.arena.keep(Mirror { targets, words, history: Cell::default() })
        }))
    }

    fn mirror_of_event(&self, id: u32, site: &'static Site) -> Option<&'static Mirror> {
        self.mirror(id, || self.probe_of_call(site, ""))
    }

    #[inline(never)]
    pub(super) fn forward_entry(&self, forwarder: &Forwarder, frame: &Frame, node: &Node) {
        let Some(mirror) = self.mirror(node.stats.id, || node.stats.probe) else { return };
        let forwarding =
            if forwarder.rule.get().holds_back(mirror.begin()) { Forwarding::HeldBack } else { Forwarding::Pushed };
        frame.forwarding.set(forwarding);
        mirror.count(forwarding);
        if forwarding == Forwarding::Pushed {
            mirror.targets.push();
            end_at_exit();
        }
    }

    /// For a frame that has just ended at `tick`, after `ticks`.
    #[inline(never)]
    pub(super) fn forward_exit(&self, frame: &Frame, tick: u64, ticks: u64) {
        let Some(forwarder) = self.forwarder.get() else { return };
        let Some(mirror) = forwarder.mirror(frame.node().stats.id) else { return };
        if frame.forwarding.take() == Forwarding::Pushed {
            mirror.targets.pop();
        }
        mirror.history.update(|History { begun, ended, total }| History {
            begun,
            ended: ended + 1,
            total: total.saturating_add(ticks),
        });
        // The rate is rough while the run is young, so it is taken again each time that the run's age has doubled.
        if tick >= forwarder.stale_at.get()
            && let Some(clock) = self.session.clock()
        {
            forwarder.rule.set(self.options.spam.in_ticks(&clock));
            forwarder.stale_at.set(tick.saturating_add(tick.saturating_sub(self.session.first_tick)));
        }
    }

    #[inline(never)]
    pub(super) fn forward_instant(&self, id: u32, site: &'static Site) {
        self.mirror_of_event(id, site).inspect(|mirror| mirror.targets.mark());
    }

    #[inline(never)]
    pub(super) fn forward_detached(&self, forwarder: &Forwarder, id: u32, site: &'static Site, key: u64) {
        let Some(mirror) = self.mirror_of_event(id, site) else { return };
        match forwarder.back_ends.start(key, mirror.targets) {
            Some(true) => mirror.count(Forwarding::Pushed),
            Some(false) => {}
            None => mirror.count(Forwarding::HeldBack),
        }
        end_at_exit();
    }

    pub(super) fn forward_detached_end(&self, key: u64) {
        self.forwarder.get().inspect(|forwarder| forwarder.back_ends.stop(key));
    }

    /// For the end of the run, after which no frame is closed.
    pub(super) fn pop_all(&self) {
        let Some(forwarder) = self.forwarder.get() else { return };
        for frame in self.stack.downwards().filter(|frame| frame.forwarding.take() == Forwarding::Pushed) {
            forwarder.mirror(frame.node().stats.id).inspect(|mirror| mirror.targets.pop());
        }
    }
}
