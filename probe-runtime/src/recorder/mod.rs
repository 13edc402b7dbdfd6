//! The recorder of one thread, and the hot path.
//!
//! A recorder keeps a call tree, a stack of open frames and, for a trace, one chunk. What it follows is in its private
//! arena; what it measures goes straight into published words. So there is nothing to flush, and a kill loses nothing.
//!
//! [`enter`] and [`exit`] first try the plain case: the counter as the clock, nothing changed since the last call, and
//! everything already allocated. They check all of that before they store anything, so that otherwise the general
//! path can start afresh.

mod budget;
mod control;
mod costs;
mod counters;
mod events;
mod forwarding;
mod futures;
mod histogram;
mod local;
mod pages;
mod phases;
mod rows;
mod stack;
mod threads;
mod trace;
mod tree;

use std::cell::Cell;
use std::num::NonZeroU64;

use probe_format::layout::{gauge, header, page, thread};

pub use control::Control;
pub use costs::measure_costs;
pub use counters::{add, change_gauge, count_allocation, record, start_timer, stop_timer};
pub use events::{Ending, Started, begin, begin_call, begin_detached, end, instant};
pub use forwarding::end_forwarding;
pub use futures::{PollEnd, Progress, cancel, exit_poll};
pub use local::{SetAside, catch_up, forget_this_thread, inspect, is_suspended, set_aside, suspended};
pub use phases::switch_phase;
pub use threads::Threads;
pub use trace::Body;

use crate::arena::Arena;
use crate::registry::Probe;
use crate::session::Session;
use crate::site::Site;
use crate::table::Table;
use crate::ticks;
use crate::word::Word;
use budget::Turn;
use local::Busy;
use pages::Pages;
use stack::{Frame, Stack};
use trace::Trace;
use tree::{Node, Tree};

pub struct Recorder {
    /// The control's version for which the plain case holds, or [`control::NEVER_PLAIN`].
    plain_version: Cell<u64>,
    /// The control as this thread last saw it.
    control: Cell<Control>,
    stack: Stack,
    tree: Tree,
    trace: Trace,
    rows: Table<rows::Row>,
    phases: Table<phases::Phases>,
    gauges: Table<[Word; gauge::WORDS]>,
    pages: Pages,
    arena: Arena,
    session: &'static Session,
    words: &'static [Word; thread::WORDS],
    /// The active tick at which it passed to the present thread, if it served another before.
    inherited_at: Cell<Option<u64>>,
    /// The state of the random gaps under a budget.
    jitter: Cell<u64>,
    /// There if calls are mirrored to other profilers.
    forwarder: Cell<Option<&'static forwarding::Forwarder>>,
    /// While it waits for another thread to serve.
    next_parked: Cell<Option<&'static Recorder>>,
}

/// One reading of the clock.
#[derive(Clone, Copy)]
struct Now {
    /// What the trace goes by.
    tick: u64,
    /// What the statistics go by: it stands still in a pause.
    active: u64,
}

/// Begins a call. Returns the token that ends it, or zero if it is not recorded.
///
/// This and [`exit`] are `extern "C"` so that callers need no unwinding code for them.
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
pub extern "C" fn enter(site: &'static Site, instance: &'static str) -> u64 {
    let Some(recorder) = local::ready() else { return enter_generally(site, instance) };
    match recorder.tree.known_child(recorder.stack.top().node(), site, instance).filter(|_| recorder.is_plain()) {
        Some(node) if node.count_frameless() => 0,
        Some(node) => enter_with_frame(site, instance, recorder, node),
        None => {
            drop(recorder);
            enter_generally(site, instance)
        }
    }
}

/// Apart from [`enter`], so that a call that is only counted does not pay for the registers that this needs.
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn enter_with_frame(
    site: &'static Site,
    instance: &'static str,
    recorder: Busy,
    node: &'static Node,
) -> u64 {
    let entered = recorder.stack.top().known_above().and_then(|frame| match node.sampler.turn() {
        Turn::Timed => recorder.enter_plainly(frame, node),
        Turn::Untimed => Some(recorder.enter_untimed(frame, node)),
        Turn::Sampled => None,
    });
    drop(recorder);
    entered.unwrap_or_else(|| enter_generally(site, instance))
}

/// Ends a call.
#[inline(never)]
pub extern "C" fn exit(token: u64) {
    if let Err(tick) = local::ready().map_or(Err(None), |recorder| recorder.exit_plainly(token)) {
        exit_generally(token, tick);
    }
}

#[cold]
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn enter_generally(site: &'static Site, instance: &'static str) -> u64 {
    local::recording(site).and_then(|recorder| recorder.enter_generally(site, instance)).unwrap_or(0)
}

/// A reading that the plain path has taken is used, not taken again, or the call would come out longer than others.
#[cold]
#[inline(never)]
extern "C" fn exit_generally(token: u64, tick: Option<NonZeroU64>) {
    if let Some(recorder) = local::attached() {
        recorder.close_call(token, tick.map_or_else(|| recorder.now(), |tick| recorder.at(tick.get())));
    }
}

impl Recorder {
    #[inline(always)]
    fn enter_plainly(&self, frame: &'static Frame, node: &'static Node) -> Option<u64> {
        let now = self.counter_now();
        self.trace.enter_plainly(now.tick, node.tally.id)?;
        Some(self.stack.push(frame, node, now.active))
    }

    #[inline(always)]
    fn enter_generally(&self, site: &'static Site, instance: &str) -> Option<u64> {
        let node = self.child(self.stack.top().node(), site, instance)?;
        let gap = match node.sampler.turn() {
            _ if self.is_paused() => None,
            _ if node.count_frameless() => return None,
            Turn::Timed => None,
            Turn::Sampled => Some(self.draw_gap(node)),
            Turn::Untimed => return Some(self.enter_untimed(self.next_frame(node)?, node)),
        };
        self.open_at(node, gap, |probe, tick| self.trace_enter(tick, probe))
    }

    #[inline(always)]
    fn exit_plainly(&self, token: u64) -> Result<(), Option<NonZeroU64>> {
        let frame = self.stack.top();
        self.is_plain().then_some(()).ok_or(None)?;
        if !frame.has_plain_token(token) {
            // The sooner a sampled call reads the clock, the less of its time is the recorder's.
            return Err(NonZeroU64::new(ticks::counter()));
        }
        if stack::is_untimed(token) {
            self.stack.pop_untimed(frame).count_call();
            return Ok(());
        }
        let node = frame.node();
        let previous = node.tally.latest();
        let bucket = node.tally.durations.known_bucket(previous).ok_or(None)?;
        let now = self.counter_now();
        let ticks = frame.ticks_until(now.active);
        self.trace.exit_plainly(now.tick).ok_or(NonZeroU64::new(now.tick))?;
        self.stack.pop(frame, now.active, ticks);
        node.count_call();
        node.tally.count_duration(bucket, previous);
        node.tally.set_latest(ticks);
        Ok(())
    }

    #[inline(always)]
    fn counter_now(&self) -> Now {
        let tick = ticks::counter();
        Now { tick, active: tick.wrapping_sub(self.control.get().paused_ticks) }
    }

    #[inline]
    fn now(&self) -> Now {
        self.at(self.session.source.now())
    }

    #[inline]
    fn at(&self, tick: u64) -> Now {
        Now { tick, active: self.control.get().active(tick) }
    }

    pub fn session(&self) -> &'static Session {
        self.session
    }

    pub fn owns(&self, page: &[Word]) -> bool {
        page.get(page::SLOT).is_some_and(|slot| slot.get() == u64::from(self.pages.slot))
    }

    /// The pages as they were when the present thread took over, and the active tick of that.
    pub fn inheritance(&self) -> Option<(impl Iterator<Item = u64>, u64)> {
        Some((self.pages.saved(), self.inherited_at.get()?))
    }

    pub fn open_probes(&self) -> impl Iterator<Item = &'static Probe> {
        self.stack.frames().filter_map(|frame| frame.probe())
    }

    /// Passes on an allocation's result, and counts the probe as missed if there was no memory.
    #[inline]
    fn unless_missed<T>(&self, allocated: Option<T>) -> Option<T> {
        if allocated.is_none() {
            self.session.header[header::MISSED].add_shared(1);
        }
        allocated
    }
}
