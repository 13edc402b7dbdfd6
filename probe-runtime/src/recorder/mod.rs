//! The recorder of one thread.
//!
//! A recorder keeps a call tree, a stack of open frames and, for a trace, one chunk. What it follows is in its private
//! arena; what it measures goes straight into published words. So there is nothing to flush, and a kill loses nothing.
#![allow(clippy::extra_unused_type_parameters, reason = "see `InProgram`")]

mod adoption;
mod budget;
mod calls;
mod contact;
mod control;
mod costs;
mod counters;
mod events;
pub mod forward;
mod forwarding;
mod futures;
mod histogram;
mod history;
#[allow(unsafe_code)]
mod local;
mod misuses;
pub mod mpi;
mod node;
mod objects;
mod pages;
mod perf_events;
mod phases;
mod rows;
mod samples;
mod shared;
mod stack;
mod steps;
mod tasks;
#[cfg(test)]
mod tests;
mod threads;
mod throttle;
mod trace;
mod tree;
mod waits;
mod waking;

use std::cell::Cell;
use std::sync::Mutex;

use probe_format::layout::{gauge, header, misuse, page, thread};

pub use adoption::{Handover, adopt, end_adoption, end_adoption_unless_in_use, hand_over, is_top_adoption};
pub use calls::{InProgram, InRuntime, enter, exit};
pub use costs::measure_costs;
pub use counters::{add, change_gauge, charge, record, start_timer, stop_timer};
pub use events::{Ending, Started, begin, begin_call, begin_detached, end, instant};
pub use forwarding::end_forwarding;
pub use futures::{PollEnd, Progress, close_span, end_cancelling, exit_poll, resume};
pub use history::Periods;
pub use local::{catch_up, inspect, is_suspended, suspended};
pub use perf_events::{try_perf_events, update_counts};
pub use phases::switch_phase;
pub use rows::Addend;
pub use samples::try_sampling;
pub use shared::{Locked, Shared, is_on, lock};
pub use stack::{ends_as_leaf, ends_latest_leaf};
pub use steps::step;
pub use throttle::throttle_if_due;
pub use trace::Body;
pub use waits::try_cpu_clock;

use crate::catalog::{KnownCalls, Probe, Site};
use crate::memory::{Chain, Table};
use crate::store::Session;
use crate::sys::{Word, ticks};
use adoption::Adoptions;
use contact::Contact;
use control::Control;
use forward::{SpamRule, Wanted};
use pages::Memory;
use perf_events::PerfEvents;
use rows::Rows;
use samples::Samples;
use stack::Stack;
use trace::Trace;
use tree::Tree;
use waits::Waits;

/// A static, because the tree knows an instantiation by its address.
pub static NO_INSTANCE: &str = "";

/// How calls are recorded.
#[derive(Clone, Copy)]
pub struct Options {
    /// The share of the run's time that timing may take.
    pub budget_millionths: Option<u64>,
    pub forward: Wanted,
    pub spam: SpamRule,
    /// The CPU time between two samples.
    pub sample_interval_ns: Option<u64>,
    /// The header's flag of each perf event that is counted.
    pub perf_events: u64,
}

impl Options {
    const DEFAULT: Self = Self {
        budget_millionths: None,
        forward: Wanted::NONE,
        spam: SpamRule::DEFAULT,
        sample_interval_ns: None,
        perf_events: 0,
    };
}

#[repr(C)]
pub struct Recorder {
    gate: local::Gate,
    /// The control as this thread last saw it.
    control: Cell<Control>,
    waits: Waits,
    stack: Stack,
    tree: Tree,
    trace: Trace,
    rows: Rows,
    adoptions: Adoptions,
    spare_tasks: tasks::Spare,
    /// These two are in the arena, since a recorder is made on its thread's stack, which may be tiny.
    samples: &'static Samples,
    perf_events: &'static PerfEvents,
    phases: Table<phases::Phases>,
    gauges: Table<[Word; gauge::WORDS]>,
    memory: Memory,
    session: &'static Session,
    options: Options,
    known_calls: KnownCalls,
    /// The latest key of a detached interval, a step, a suspension or a parent: the slot, and below that a count that
    /// goes on from thread to thread.
    last_key: Cell<u64>,
    words: &'static [Word; thread::WORDS],
    /// The published words of its thread's name, and those for a long name if one has been needed.
    name: Cell<&'static [Word]>,
    long_name: Cell<&'static [Word]>,
    /// What other threads reach of it, and of all recorders. Both are set as soon as it is made.
    contact: Cell<Option<&'static Contact>>,
    contacts: Cell<Chain<Contact>>,
    /// The session's, once this thread has ended a step.
    steps: Cell<Option<&'static Mutex<steps::Steps>>>,
    mpi: Cell<Option<&'static mpi::Mpi>>,
    /// The active tick at which it passed to the present thread, if it served another before.
    inherited_at: Cell<Option<u64>>,
    /// The state of the random sample intervals under a budget.
    jitter: Cell<u64>,
    /// There if calls are mirrored to other profilers.
    forwarder: Cell<Option<&'static forwarding::Forwarder>>,
    /// While it waits for another thread to serve.
    next_parked: Cell<Option<&'static Recorder>>,
    misuses: Table<[Word; misuse::WORDS]>,
    /// The session's, as this thread last saw them.
    lost_ticks: Cell<u64>,
    /// The latest tick that a slow path has read.
    latest_tick: Cell<u64>,
}

/// One reading of the clock.
#[derive(Clone, Copy)]
struct Now {
    /// What the trace goes by.
    tick: u64,
    /// What the statistics go by: it stands still in a pause.
    active: u64,
}

impl Recorder {
    #[inline(always)]
    fn counter_now(&self) -> Now {
        self.unpaused_at(ticks::counter())
    }

    /// For a fast path that begins or ends a frame. `None` if the CPU clock has to be looked at first.
    #[inline(always)]
    fn undisturbed_now(&self) -> Option<Now> {
        Some(self.counter_now()).filter(|now| !self.waits.is_due(now.tick))
    }

    /// Outside a pause.
    #[inline(always)]
    fn unpaused_at(&self, tick: u64) -> Now {
        Now { tick, active: tick.wrapping_sub(self.control.get().paused_ticks) }
    }

    #[inline]
    fn now(&self) -> Now {
        self.at(self.session.source.now())
    }

    /// For a reading of the source.
    #[inline]
    fn at(&self, raw: u64) -> Now {
        let tick = raw.wrapping_add(self.lost_ticks.get());
        let tick = if tick < self.latest_tick.replace(tick) { self.tick_after_check() } else { tick };
        Now { tick, active: self.control.get().active(tick) }
    }

    pub fn session(&self) -> &'static Session {
        self.session
    }

    pub fn owns(&self, page: &[Word]) -> bool {
        page.get(page::SLOT).is_some_and(|slot| slot.get() == u64::from(self.memory.pages.slot))
    }

    /// The pages as they were when the present thread took over, and the active tick of that.
    pub fn inheritance(&self) -> Option<(impl Iterator<Item = u64>, u64)> {
        Some((self.memory.pages.saved(), self.inherited_at.get()?))
    }

    pub fn open_probes(&self) -> impl Iterator<Item = &'static Probe> {
        self.stack.frames().map(|frame| frame.node()).chain(self.stack.leaf()).filter_map(|node| node.stats.probe)
    }

    /// Only the first thread to come to a site takes the lock for it.
    fn probe_of_call(&self, site: &'static Site, instance: &str) -> Option<&'static Probe> {
        self.known_calls.get(site, instance).or_else(|| lock()?.probe_of_call(site, instance))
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
