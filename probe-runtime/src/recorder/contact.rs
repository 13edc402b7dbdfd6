//! All that other threads reach of a recorder: to tell it of a change, to read its CPU clock, and to copy its pages.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU8};

use probe_format::layout::thread;

use super::control::{Control, route};
use super::pages::Pages;
use crate::memory::Chain;
use crate::store::Session;
use crate::sys::{self, CpuClock, Word};

/// No system has a clock of this number.
const NO_CLOCK: i64 = i64::MIN;

pub(super) struct Contact {
    route: &'static AtomicU8,
    words: &'static [Word; thread::WORDS],
    cpu_clock: AtomicI64,
    pub slot: u32,
    /// The list of blocks in each of its pages.
    pub pages: Chain<&'static [Word]>,
}

impl Contact {
    pub fn new(route: &'static AtomicU8, words: &'static [Word; thread::WORDS], pages: &Pages) -> Self {
        Self { route, words, cpu_clock: NO_CLOCK.into(), slot: pages.slot, pages: pages.lists() }
    }

    /// Callers hold the lock.
    pub fn announce_change(&self) {
        self.route.store(route::CHANGED, Relaxed);
    }

    pub fn set_cpu_clock(&self, clock: Option<CpuClock>) {
        self.cpu_clock.store(clock.map_or(NO_CLOCK, i64::from), Relaxed);
    }

    /// Callers hold the lock.
    pub fn look_at_cpu_clock(&self, session: &Session, control: Control) {
        CpuClock::try_from(self.cpu_clock.load(Relaxed)).ok().and_then(|clock| self.look(clock, session, control));
    }

    /// Shows how long the thread has waited since it last read its own clock, which a call that is still waiting cannot
    /// say itself. Pauses and resets each come with a look, so none of them lies between two. Callers hold the lock.
    pub fn look(&self, clock: CpuClock, session: &Session, control: Control) -> Option<()> {
        let words = self.words;
        // In the opposite order to the thread's stores, so that a torn pair shows too little waiting.
        let (own_cpu_ns, own_at) = (words[thread::READ_CPU_NS].acquire(), words[thread::READ_AT].get());
        let [since, cpu_before, earlier] = if words[thread::SEEN_SINCE].get() == own_at {
            [thread::SEEN_AT, thread::SEEN_CPU_NS, thread::SEEN_WAITING].map(|at| words[at].get())
        } else {
            [own_at, own_cpu_ns, 0]
        };
        let (now, cpu_ns) = (control.active(session.now()), sys::cpu_ns(clock)?);
        let elapsed = now.saturating_sub(since);
        let waited = elapsed.saturating_sub(session.stored_clock()?.ticks(cpu_ns.saturating_sub(cpu_before)));
        let share = (u128::from(waited) * u128::from(thread::WHOLE_SHARE)).checked_div(elapsed.into());
        share.inspect(|&share| words[thread::SEEN_SHARE].set(share as u64));
        words[thread::SEEN_AT].set(now);
        words[thread::SEEN_CPU_NS].set(cpu_ns);
        words[thread::SEEN_WAITING].set(earlier.saturating_add(waited));
        words[thread::SEEN_SINCE].publish(own_at);
        Some(())
    }

    /// Callers hold the lock.
    pub fn forget_waiting(&self) {
        self.words[thread::SEEN_WAITING].set(0);
    }
}
