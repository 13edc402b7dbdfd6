//! Tells running from waiting, and keeps count of what the recorder itself takes.
//!
//! Between two probes a thread's open calls stay the same, so the time that its CPU clock lacks belongs to them. That
//! clock takes a system call, so it is read only at the first probe after an interval. A longer wait always ends at such
//! a probe, and goes to the right call. A shorter one may go to a neighbour, so once such are found the clock is read
//! more often for a while. The fast paths only compare a tick that they have anyway.

use std::cell::Cell;

use probe_format::Clock;
use probe_format::layout::header::{self, flag};
use probe_format::layout::{thread, wait};

use super::node::Node;
use super::{Now, Recorder, Shared, throttle};
use crate::memory::{Table, address};
use crate::store::Session;
use crate::sys::{self, OWN_CPU_CLOCK, Word};

/// The interval is so many times the cost of a reading, which makes that a hundredth of the time at most.
const COSTS_IN_INTERVAL: u64 = 96;
/// Less than this part of the interval is no wait, but the two clocks' noise.
const NOISE_IN_INTERVAL: u64 = 32;
/// After so many readings that found no wait, one in [`INTERVALS_WHEN_CALM`] is enough while probes come often.
const CALM_READINGS: u32 = 64;
const INTERVALS_WHEN_CALM: u64 = 16;
/// Short waits pay for so many readings in an interval, with one part in so many of their length.
const FINE_READINGS_IN_INTERVAL: u64 = 8;
const PARTS_OF_A_SHORT_WAIT: u64 = 4;
const MOST_FINE_READINGS: u64 = 256;
/// A wait of so many intervals is worth a second system call, to learn whether it was for a core.
const INTERVALS_WORTH_A_CAUSE: u64 = 2;
/// One of so many is worth reading a file for that.
const INTERVALS_WORTH_A_FILE: u64 = 50;
/// Without a CPU clock, the deadline serves the throttle alone.
const TICKS_FOR_THE_THROTTLE: u64 = 1 << 18;
/// Visiting so many frames takes about as long as a reading.
const FRAMES_FOR_A_READING: u64 = 256;

pub(super) struct Waits {
    /// The tick after which a probe looks at the CPU clock. It is `u64::MAX` without that or a throttle.
    due_at: Cell<u64>,
    /// Zero if CPU time is not measured.
    interval: Cell<u64>,
    calm_readings: Cell<u32>,
    /// How many readings are still to come early.
    fine_readings: Cell<u64>,
    /// The thread's context switches when they were last counted.
    switches: Cell<[u64; 2]>,
    /// The ticks for which it is known to have lacked a core, since it started.
    preempted: Cell<u64>,
    /// The rate of the ticks. It is rough while the run is young, so it is taken again whenever its age has doubled.
    clock: Cell<Option<Clock>>,
    /// By the address of the node's words.
    blocks: Table<[Word; wait::WORDS]>,
}

impl Waits {
    pub fn new() -> Self {
        let (interval, calm_readings, fine_readings, switches, preempted, clock) = Default::default();
        Self {
            due_at: Cell::new(u64::MAX),
            interval,
            calm_readings,
            fine_readings,
            switches,
            preempted,
            clock,
            blocks: Table::new(),
        }
    }

    #[inline(always)]
    pub fn is_due(&self, tick: u64) -> bool {
        tick > self.due_at.get()
    }

    /// Brings the next reading forward while short waits have paid for that.
    fn hasten(&self, now: u64, short_wait: u64) {
        let (fine, cost) = (self.interval.get() / FINE_READINGS_IN_INTERVAL, self.interval.get() / COSTS_IN_INTERVAL);
        let earned = if short_wait > fine { short_wait / PARTS_OF_A_SHORT_WAIT / cost.max(1) } else { 0 };
        if let Some(left) = (self.fine_readings.get() + earned).min(MOST_FINE_READINGS).checked_sub(1) {
            self.fine_readings.set(left);
            self.due_at.set(now.saturating_add(fine));
        }
    }

    /// If `block` is that of a node which has waited, its waits.
    pub fn block_beside(&self, block: &[Word]) -> Option<&'static [Word]> {
        self.blocks.get([address(block), 0, 0]).map(|words| words.as_slice())
    }
}

/// Has the session's threads measure their CPU time, if the system lets them.
pub fn try_cpu_clock(session: &Session) {
    let cost = || {
        let (began, before) = (session.source.now(), sys::cpu_ns(OWN_CPU_CLOCK)?);
        let moved = sys::cpu_ns(OWN_CPU_CLOCK)? > before;
        // A clock that moves only at the scheduler's tick would take most work for waiting.
        moved.then(|| session.source.now().saturating_sub(began) / 2)
    };
    let costs = [(); 5].map(|()| cost());
    let is_fine = costs.iter().flatten().count() > 1;
    let least = costs.into_iter().flatten().min().filter(|_| is_fine);
    session.header[header::COST_CPU_CLOCK].set(least.map_or(0, |ticks| ticks.max(1)));
    session.flag(if is_fine { flag::CPU_TIME } else { flag::CPU_CLOCK_REFUSED });
}

impl Recorder {
    /// For a new thread.
    pub(super) fn start_waits(&self) {
        let cost = self.session.header[header::COST_CPU_CLOCK].get();
        if throttle::is_on() {
            self.waits.due_at.set(0);
        }
        if cost == 0 || !self.catch_up() {
            return;
        }
        self.waits.interval.set(cost.saturating_mul(COSTS_IN_INTERVAL));
        // What it waited for a core before its first probe belongs to no region.
        let switches = sys::context_switches().unwrap_or_default();
        let earlier_ns = (switches[1] > 0).then(sys::status::waited_for_core_ns).flatten();
        self.waits.switches.set(switches);
        self.waits.preempted.set(earlier_ns.map_or(0, |nanos| self.ticks_of(nanos, self.now().tick)));
        self.waits.fine_readings.take();
        self.waits.calm_readings.take();
        // Many short threads may each end before their deadline.
        self.throttle_if_due(self.now().tick);
        if self.read_cpu_clock(self.now()).is_some() {
            self.contact.get().inspect(|contact| contact.set_cpu_clock(sys::cpu_clock_of_this_thread()));
        }
    }

    pub(super) fn stop_waits(&self) {
        self.contact.get().inspect(|contact| contact.set_cpu_clock(None));
        self.waits.interval.set(0);
        self.waits.due_at.set(u64::MAX);
    }

    /// Comes before a frame ends.
    #[inline]
    pub(super) fn note_waiting(&self, now: Now) {
        if self.waits.is_due(now.tick) {
            self.look_for_waiting(now);
        }
    }

    /// Reads the clock for a frame that is about to begin, so that the system call is not in its time.
    #[inline]
    pub(super) fn now_after_waiting(&self) -> Now {
        let mut now = self.now();
        // Twice, since the scheduler likes to take the core at that very call.
        for _ in 0..2 {
            if self.waits.is_due(now.tick) {
                self.look_for_waiting(now);
                now = self.now();
            }
        }
        now
    }

    #[cold]
    #[inline(never)]
    fn look_for_waiting(&self, now: Now) {
        let (waits, interval) = (&self.waits, self.waits.interval.get());
        waits.due_at.set(now.tick.saturating_add(if interval == 0 { TICKS_FOR_THE_THROTTLE } else { interval }));
        if interval != 0 {
            self.find_waiting(now);
        }
        self.throttle_if_due(now.tick);
    }

    fn find_waiting(&self, now: Now) {
        let (waits, interval, top) = (&self.waits, self.waits.interval.get(), self.stack.top());
        let [read_at, cpu_before] = [thread::READ_AT, thread::READ_CPU_NS].map(|at| self.words[at].get());
        let elapsed = now.active.saturating_sub(read_at);
        let last_probe = top.start().max(top.known_above().map_or(0, |ended| ended.shown.tick()));
        let since_probe = now.active.saturating_sub(last_probe);
        let can_pass = waits.calm_readings.get() >= CALM_READINGS
            && since_probe < interval
            && elapsed / INTERVALS_WHEN_CALM < interval;
        if can_pass || self.is_paused() {
            return;
        }
        let Some(cpu_ns) = self.read_cpu_clock(now) else { return };
        let waited = elapsed.saturating_sub(self.ticks_of(cpu_ns.saturating_sub(cpu_before), now.tick));
        waits.calm_readings.update(|readings| readings.saturating_add(1));
        waits.hasten(now.tick, if since_probe < interval { waited.min(interval) } else { 0 });
        self.charge_waiting(waited);
    }

    fn read_cpu_clock(&self, now: Now) -> Option<u64> {
        let Some(cpu_ns) = sys::cpu_ns(OWN_CPU_CLOCK) else {
            self.session.flag(flag::CPU_CLOCK_REFUSED);
            self.stop_waits();
            return None;
        };
        self.show_reading(now.active, cpu_ns);
        self.waits.due_at.set(now.tick.saturating_add(self.waits.interval.get()));
        Some(cpu_ns)
    }

    fn show_reading(&self, active: u64, cpu_ns: u64) {
        self.words[thread::READ_AT].set(active);
        self.words[thread::READ_CPU_NS].publish(cpu_ns);
        self.words[thread::UPKEEP].add(self.waits.interval.get() / COSTS_IN_INTERVAL);
    }

    fn ticks_of(&self, nanos: u64, now: u64) -> u64 {
        let age = |tick: u64| tick.saturating_sub(self.session.first_tick);
        if self.waits.clock.get().is_none_or(|clock| age(clock.latest.tick) < age(now) / 2) {
            self.waits.clock.set(self.session.clock());
        }
        self.waits.clock.get().map_or(u64::MAX, |clock| clock.ticks(nanos))
    }

    /// The waiting that is yet to be charged, less what a pause or a reset has taken from it. For a change of the control.
    pub(super) fn take_seen_waiting(&self, state: &Shared) -> u64 {
        let contact = self.contact.get().filter(|_| self.waits.interval.get() != 0 && !state.control.finished);
        let seen =
            contact.and_then(|contact| contact.look(OWN_CPU_CLOCK, self.session, state.control).map(|()| contact));
        let Some(contact) = seen else { return 0 };
        let [at, cpu_ns, waited] =
            [thread::SEEN_AT, thread::SEEN_CPU_NS, thread::SEEN_WAITING].map(|at| self.words[at].get());
        contact.forget_waiting();
        self.show_reading(at, cpu_ns);
        waited
    }

    /// Adds a wait to the innermost call's self time, and to the totals of all that are open.
    pub(super) fn charge_waiting(&self, ticks: u64) {
        let interval = self.waits.interval.get();
        if ticks <= interval / NOISE_IN_INTERVAL {
            return;
        }
        self.waits.calm_readings.set(0);
        let preempted = if ticks / INTERVALS_WORTH_A_CAUSE >= interval { self.preempted_part(ticks) } else { 0 };
        let (mut is_innermost, mut frames) = (true, 0);
        for frame in self.stack.downwards().inspect(|_| frames += 1).filter(|frame| frame.is_timed()) {
            let Some(words) = (is_innermost || frame.is_outermost()).then(|| self.waits_of(frame.node())).flatten()
            else {
                continue;
            };
            if std::mem::take(&mut is_innermost) {
                words[wait::SELF].add(ticks);
                words[wait::PREEMPTED].add(preempted);
            }
            if frame.is_outermost() {
                words[wait::TOTAL].add(ticks);
            }
        }
        // In a deep recursion the walk costs more than the reading, so the next one comes later.
        self.waits
            .due_at
            .update(|due_at| due_at.saturating_add(interval.saturating_mul(frames / FRAMES_FOR_A_READING)));
    }

    /// `None` for the floor.
    pub(super) fn waits_of(&self, node: &Node) -> Option<&'static [Word; wait::WORDS]> {
        node.stats.probe?;
        let publish = || self.memory.pages.fixed(wait::KIND, [node.id.into()]);
        self.unless_missed(self.waits.blocks.get_or([address(node.words.get()), 0, 0], &self.memory.arena, publish))
    }

    /// The part of a wait that is known to have been for a core.
    fn preempted_part(&self, ticks: u64) -> u64 {
        let (waits, interval) = (&self.waits, self.waits.interval.get());
        let Some(switches) = sys::context_switches() else { return 0 };
        self.words[thread::UPKEEP].add(interval / COSTS_IN_INTERVAL);
        let before = waits.switches.replace(switches);
        let so_far = match [0, 1].map(|kind| switches[kind].saturating_sub(before[kind])) {
            [0, _] => waits.preempted.get().saturating_add(ticks),
            // It has both blocked and been preempted, and only the scheduler knows for how long.
            [_, (1..)] if ticks / INTERVALS_WORTH_A_FILE >= interval => {
                sys::status::waited_for_core_ns().map_or(0, |nanos| self.ticks_of(nanos, 0))
            }
            _ => 0,
        };
        so_far.saturating_sub(waits.preempted.replace(so_far.max(waits.preempted.get()))).min(ticks)
    }

    /// Does some of the recorder's rarer work, and counts its time for the estimate of the overhead.
    #[inline(always)]
    pub(super) fn as_upkeep<R>(&self, work: impl FnOnce() -> R) -> R {
        self.count_so_far();
        let began = self.session.source.now();
        let result = work();
        self.add_upkeep_since(began);
        result
    }

    #[inline(never)]
    pub(super) fn add_upkeep_since(&self, began: u64) {
        let (ticks, interval) = (self.session.source.now().saturating_sub(began), self.waits.interval.get());
        // It may have lost its core meanwhile, and cannot have taken more than all CPU time since the last reading.
        let cpu_ns = (interval != 0 && ticks > interval).then(|| sys::cpu_ns(OWN_CPU_CLOCK)).flatten();
        let most =
            cpu_ns.map(|cpu_ns| self.ticks_of(cpu_ns.saturating_sub(self.words[thread::READ_CPU_NS].get()), began));
        self.words[thread::UPKEEP].add(most.map_or(ticks, |most| ticks.min(most.max(interval))));
        self.skip_counts();
    }
}
