//! Switches off the regions that are too short to afford.
//!
//! Now and then a thread that has left the fast path anyway sums the figures that all threads have published. Once the
//! calls since the last decision have cost more than their share of the process's CPU time, the regions of the least
//! worth go. A call pays nothing for this.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::Allowance;
use probe_format::cost::{self, Costs};
use probe_format::layout::header::{self, COST_UNIT, flag};
use probe_format::layout::{halves, mpi, node, octave};

use super::history::{TIMES_ITS_COST, cost_of};
use super::{Recorder, Shared, lock};
use crate::catalog::Probe;
use crate::memory::{Arena, Table};
use crate::store::{Session, blocks};
use crate::sys::{self, Word};

/// So many calls are free between two decisions, which leaves a short run its exact counts.
const FREE_CALLS: u64 = 20_000;
/// A decision keeps at least one part in so many of the cost. While probes are most of the time, the rest is a guess.
const PARTS_AT_ONCE: u64 = 8;

/// The tick after which the figures are worth another look. Without a throttle it is `u64::MAX`.
static DUE_AT: AtomicU64 = AtomicU64::new(u64::MAX);

/// A region's calls, how many of those were timed, and their ticks.
type Figures = [u64; 3];

#[derive(Default)]
struct Usage {
    now: Cell<Figures>,
    /// At the latest decision.
    before: Cell<Figures>,
}

impl Usage {
    fn add(&self, more: Figures) {
        self.now.update(|sums| std::array::from_fn(|at| sums[at].saturating_add(more[at])));
    }

    /// The calls since the latest decision, and their ticks. A reset has zeroed the figures if they have fallen.
    fn recent(&self) -> [u64; 2] {
        let (now, before) = (self.now.get(), self.before.get());
        let before = if now[0] < before[0] { [0; 3] } else { before };
        let [calls, timed, ticks] = std::array::from_fn(|at| now[at].saturating_sub(before[at]));
        [calls, (ticks / timed.max(1)).saturating_mul(calls)]
    }
}

pub(super) struct Throttle {
    allowance: Option<Allowance>,
    /// By the id of a probe. That of a generic function has the sums of its instantiations, which share its switch.
    usages: Table<Usage>,
    /// The process's CPU time at the latest decision.
    cpu_ns: u64,
    /// The ticks between two looks.
    period: u64,
}

impl Throttle {
    pub const fn new() -> Self {
        Self { allowance: None, usages: Table::new(), cpu_ns: 0, period: 0 }
    }

    fn usage(&self, id: u32, arena: &Arena) -> Option<&'static Usage> {
        self.usages.get_or([id as usize, 0, 0], arena, || arena.keep(Usage::default()))
    }

    fn add_block(&self, kind: u16, block: &[Word], arena: &Arena) -> Option<()> {
        let word = |at: usize| block.get(at).map(Word::get);
        let (id, figures) = match kind {
            node::KIND => (word(node::PROBE)? as u32, [word(node::CALLS)?, 0, 0]),
            // A node's total would lack the inner calls of a recursion.
            octave::KIND if halves(word(octave::IDS)?).1 == octave::VALUES => {
                let middle = (word(octave::NUMBER)? as usize % octave::OCTAVES) * octave::BUCKETS + octave::BUCKETS / 2;
                let timed = block.get(octave::COUNTS..)?.iter().fold(0u64, |sum, count| sum.wrapping_add(count.get()));
                (word(octave::IDS)? as u32, [0, timed, timed.saturating_mul(octave::bounds(middle).0)])
            }
            _ => return None,
        };
        self.usage(id, arena).map(|usage| usage.add(figures))
    }
}

pub(super) fn is_on() -> bool {
    DUE_AT.load(Relaxed) != u64::MAX
}

/// Whether this thread is the one to take the next look.
fn claim(tick: u64) -> bool {
    let due_at = DUE_AT.load(Relaxed);
    // The look sets the real time. This one holds only if the lock cannot be had.
    tick > due_at && DUE_AT.compare_exchange(due_at, tick.saturating_add(1 << 24), Relaxed, Relaxed).is_ok()
}

/// For the heartbeat, since threads that started without a throttle or a CPU clock never leave the fast path.
pub fn throttle_if_due(session: &Session) {
    if claim(session.now()) {
        lock().and_then(|mut shared| shared.look_at_costs());
    }
}

impl Recorder {
    pub(super) fn throttle_if_due(&self, tick: u64) {
        if claim(tick) {
            self.as_upkeep(|| lock().and_then(|mut shared| shared.look_at_costs()));
        }
    }
}

impl Shared {
    /// Brings back what is throttled, and starts afresh with a share in millionths, or without a throttle.
    pub fn set_throttle(&mut self, millionths: Option<u64>) {
        self.throttle.allowance = millionths.map(|millionths| Allowance { millionths });
        self.catalog.registry.probes().iter().for_each(Probe::release);
        let (catalog, store) = self.catalog_and_running_store();
        catalog.decide_again(store);
        DUE_AT.store(if millionths.is_some() { 0 } else { u64::MAX }, Relaxed);
        if is_on() {
            self.sum_usages();
            self.begin_window();
        }
    }

    fn begin_window(&mut self) {
        self.throttle.usages.values().for_each(|usage| usage.before.set(usage.now.get()));
        (self.throttle.cpu_ns, self.throttle.period) = (sys::process_usage().map_or(0, |(cpu_ns, _)| cpu_ns), 0);
    }

    /// Returns how many words it has read.
    fn sum_usages(&self) -> usize {
        let (throttle, arena, mut words) = (&self.throttle, self.catalog.arena(), 0);
        throttle.usages.values().for_each(|usage| usage.now.set([0; 3]));
        let pages = self.threads.contacts.iter().flat_map(|contact| contact.pages.iter());
        for (kind, block) in pages.flat_map(|list| blocks(list)) {
            throttle.add_block(kind, block, arena);
            words += block.len();
        }
        for probe in self.catalog.registry.probes().iter().filter(|probe| probe.origin != 0) {
            let own = throttle.usages.get([probe.id as usize, 0, 0]);
            own.and_then(|own| throttle.usage(probe.origin, arena).map(|origin| origin.add(own.now.get())));
        }
        words
    }

    fn look_at_costs(&mut self) -> Option<()> {
        let (session, allowance) = (self.running_session()?, self.throttle.allowance?);
        let (began, words) = (session.now(), self.sum_usages());
        let took = session.now().saturating_sub(began).min(cost_of(words, session));
        if self.switch_off_the_cheapest(session, allowance).is_some() {
            session.flag(flag::THROTTLED);
            let (catalog, store) = self.catalog_and_running_store();
            catalog.decide_again(store);
            self.begin_window();
        }
        // Soon after a decision, since one seldom does it all, and then ever less often.
        let least = (4 * took).max(cost_of_calls(FREE_CALLS / 2, session));
        self.throttle.period = (2 * self.throttle.period).clamp(least, least.max(2 * TIMES_ITS_COST * took));
        DUE_AT.store(session.now().saturating_add(self.throttle.period), Relaxed);
        Some(())
    }

    /// `None` if all can be afforded.
    fn switch_off_the_cheapest(&self, session: &Session, allowance: Allowance) -> Option<()> {
        let probes = self.catalog.registry.probes();
        let recent = |id: u32| {
            let [calls, ticks] = self.throttle.usages.get([id as usize, 0, 0])?.recent();
            (calls > 0).then(|| (cost_of_calls(calls, session), ticks))
        };
        // Without its region, the time in an MPI call would pass for useful work.
        let is_on = |probe: &&Probe| {
            probe.kind().is_region() && !probe.is_throttled() && !mpi::is_call(probe.site.category_name(), probe.name)
        };
        let of_sites = || probes.iter().filter(is_on).filter(|probe| probe.origin == 0).filter_map(|it| recent(it.id));
        let spent = of_sites().fold(0u64, |sum, (cost, _)| sum.saturating_add(cost));
        let cpu = session.clock()?.ticks(sys::process_usage()?.0.saturating_sub(self.throttle.cpu_ns));
        let bare = cost::without_overhead(cpu, spent);
        if allowance.affords(spent.saturating_sub(cost_of_calls(FREE_CALLS, session)), bare) {
            return None;
        }
        let mut costs = Costs::new(bare);
        of_sites().for_each(|(cost, ticks)| costs.add(cost, ticks));
        let least_worth = costs.least_worth_within(allowance.of(bare).max(spent / PARTS_AT_ONCE));
        let is_too_costly = |probe: &&Probe| {
            let of_site = recent(if probe.origin == 0 { probe.id } else { probe.origin });
            of_site.is_some_and(|(cost, ticks)| cost::worth(cost, ticks, bare) < least_worth)
        };
        probes.iter().filter(is_on).filter(is_too_costly).for_each(Probe::throttle);
        Some(())
    }
}

/// Under a budget, the short calls are only counted.
fn cost_of_calls(calls: u64, session: &Session) -> u64 {
    let each = if session.header[header::BUDGET].get() == 0 { header::COST_TIMED } else { header::COST_COUNTED };
    let [probes, events] =
        [each, header::COST_PERF_EVENTS].map(|at| session.header[at].get().saturating_mul(calls) / COST_UNIT);
    cost::in_real_code(probes).saturating_add(events)
}
