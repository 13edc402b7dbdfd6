//! The steps of a program's main loop: their count, their event, and the snapshots between them.
//!
//! Whether a step is slow is known only at its end, and its own figures need a snapshot from its start. So each step
//! leaves one in memory if that is cheap, and it is saved if the next step turns out to be among the slowest.

use std::sync::Mutex;

use probe_format::layout::{header, outcome};

use super::history::{self, TIMES_ITS_COST, cost_of};
use super::{Ending, Now, Recorder, local, lock};
use crate::catalog::STEP;
use crate::memory::lock::Guarded;
use crate::store::{History, Moment, Session};

const MOST_RANGES: usize = 256;
const SLOWEST: usize = (header::SLOWEST_STEPS.end - header::SLOWEST_STEPS.start) / 2;
/// A snapshot of so many words takes about a microsecond, and is taken at every step.
const CHEAP_WORDS: usize = 1024;
/// A slow step is set apart only if it took so many times the cost of a system call, since that takes a dozen.
const LEAST_SYSTEM_CALLS: u64 = 300;

/// One session's. Its lock is only ever tried, so a thread that ends a step while another does so just counts it.
pub(super) struct Steps {
    history: History,
    epoch: u64,
    /// The position of the latest snapshot, its tick, and its words.
    latest: (u64, u64, usize),
    /// The positions of the snapshots before and after each of the slowest steps.
    around_slowest: [[u64; 2]; SLOWEST],
    /// The tick after which the other threads' CPU clocks are worth another look.
    beat_due_at: u64,
}

/// The latest session's, and that session.
static STEPS: Guarded<Option<(&'static Session, &'static Mutex<Steps>)>> = Guarded::new(None);

pub fn step() {
    if let Some(recorder) = (!STEP.is_off()).then(|| local::recording(&STEP)).flatten() {
        let now = recorder.now_after_waiting();
        recorder.as_upkeep(|| recorder.end_step(now));
    }
}

impl Recorder {
    fn end_step(&self, now: Now) {
        let (words, window_start) = (self.session.header, self.window_start());
        let number = words[header::STEPS].update_shared(|steps| steps.wrapping_add(1));
        let began = words[header::STEP_ENDED_AT].update_shared(|_| now.active).max(window_start);
        let ticks = now.active.saturating_sub(began);
        if !self.is_paused() {
            self.row(&STEP, &STEP, outcome::PLAIN).inspect(|row| row.count_with_max(ticks));
            if self.trace.is_on() {
                let ending = Ending { outcome: outcome::PLAIN, sums: [&[]; 2], write: Some(&|body| body.u64(number)) };
                self.trace_end_alone((&STEP, self.next_key(), began), &ending, now);
            }
        }
        self.end_mpi_step(number, now);
        if let Some(mut steps) = self.steps().and_then(|steps| steps.try_lock().ok()) {
            self.keep_history(&mut steps, number, (now, now.active.saturating_sub(window_start), ticks));
        }
    }

    /// `None` without a file.
    fn steps(&self) -> Option<&'static Mutex<Steps>> {
        let find = || {
            let mut state = self.session.file.as_ref().and_then(|_| lock())?;
            let known = STEPS.get(&state.0).filter(|&(session, _)| std::ptr::eq(session, self.session));
            let steps = known.map(|(_, steps)| steps).or_else(|| {
                let (epoch, latest, around_slowest, beat_due_at) = Default::default();
                let history = History::new(self.session, MOST_RANGES);
                state.catalog.arena().keep(Mutex::new(Steps { history, epoch, latest, around_slowest, beat_due_at }))
            })?;
            *STEPS.get_mut(&mut state.0) = Some((self.session, steps));
            Some(steps)
        };
        self.steps.set(self.steps.get().or_else(find));
        self.steps.get()
    }

    /// For step `number`, which has taken `ticks` of the `window` so far.
    fn keep_history(&self, steps: &mut Steps, number: u64, (now, window, ticks): (Now, u64, u64)) {
        let (words, epoch) = (self.session.header, self.control.get().epoch);
        if std::mem::replace(&mut steps.epoch, epoch) != epoch {
            steps.history.restart();
            (steps.latest, steps.around_slowest) = Default::default();
        }
        let (position, (latest, latest_tick, size)) = (number.wrapping_add(1), steps.latest);
        let mean = window / position.saturating_sub(words[header::FIRST_STEP].get()).max(1);
        let cost = cost_of(size, self.session);
        let least = self
            .system_call_ticks()
            .saturating_mul(LEAST_SYSTEM_CALLS)
            .max(cost.saturating_mul(20))
            .max(mean + mean / 2);
        let slow = self.rank_among_slowest(number, ticks).map(|place| (place, ticks >= least));
        if let Some((place, is_set_apart)) = slow {
            steps.around_slowest[place] = if is_set_apart { [latest, position] } else { [0; 2] };
        }
        let is_slow = slow.is_some_and(|(_, is_set_apart)| is_set_apart);
        let is_kept = steps.history.due(number, position).is_some() || is_slow;
        if is_kept {
            steps.history.thin(|position| steps.around_slowest.as_flattened().contains(&position));
        }
        if is_slow {
            steps.history.save();
        }
        let is_affordable = size <= CHEAP_WORDS || now.tick.saturating_sub(latest_tick) / TIMES_ITS_COST >= cost;
        if is_kept || (is_affordable && steps.history.fits_in_memory()) {
            self.take_step_snapshot(steps, position, now);
        }
        if is_kept {
            steps.history.save();
        }
    }

    /// Enters a step in the header's list if it belongs there, and returns its place.
    fn rank_among_slowest(&self, number: u64, ticks: u64) -> Option<usize> {
        let slowest = self.session.header[header::SLOWEST_STEPS].as_chunks::<2>().0;
        let (place, [listed, length]) = slowest.iter().enumerate().min_by_key(|(_, [_, length])| length.get())?;
        (ticks > length.get()).then(|| {
            length.set(0);
            listed.publish(number);
            length.publish(ticks);
            place
        })
    }

    fn take_step_snapshot(&self, steps: &mut Steps, position: u64, now: Now) {
        let contacts = self.contacts.get();
        if now.tick >= steps.beat_due_at {
            lock().and_then(|mut state| state.beat());
            let calls = 4 + contacts.iter().count() as u64;
            steps.beat_due_at =
                now.tick.saturating_add(self.system_call_ticks().saturating_mul(calls * TIMES_ITS_COST));
        }
        let moment = Moment { position, tick: now.tick, at_step: true };
        steps.latest =
            (position, now.tick, history::take(&mut steps.history, self.session, contacts, moment, now.active));
    }

    /// Without a CPU clock none was measured, and it is taken to be as long as 32 calls.
    fn system_call_ticks(&self) -> u64 {
        match self.session.header[header::COST_CPU_CLOCK].get() {
            0 => self.session.header[header::COST_TIMED].get() / (header::COST_UNIT / 32),
            ticks => ticks,
        }
    }
}
