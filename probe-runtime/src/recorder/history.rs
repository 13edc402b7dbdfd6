//! Snapshots of all threads' pages, which give the figures of any stretch between two of them.
//!
//! The threads go on meanwhile and know nothing of it, so a history adds nothing to a call.

use probe_format::layout::{frames, header, lead, page};

use super::contact::Contact;
use super::lock;
use crate::memory::Chain;
use crate::store::{History, Moment, Session, blocks};
use crate::sys::Word;

const MOST_PERIODS: usize = 64;
/// A snapshot that is not needed comes only after so many times as long as it takes.
pub(super) const TIMES_ITS_COST: u64 = 100;
/// A call that began so many times the cost of a call ago is long enough to matter if a snapshot has it twice.
const LONG_CALL_COSTS: u64 = 256;
const MOST_ATTEMPTS: usize = 3;

/// Takes a snapshot, and leaves it in `history` unsaved. Returns how many words it has.
pub(super) fn take(
    history: &mut History,
    session: &Session,
    contacts: Chain<Contact>,
    moment: Moment,
    active: u64,
) -> usize {
    history.begin(moment);
    history.put(active);
    history.put(session.header[header::CPU_NS].get());
    let long_call = session.header[header::COST_TIMED].get().saturating_mul(LONG_CALL_COSTS) / header::COST_UNIT;
    contacts.iter().map(|contact| copy_thread(history, contact, active.saturating_sub(long_call))).sum()
}

/// A call that ends during the copy may be in it both as open and in the sums, or in neither. So the copy starts over
/// if a call has ended that began before the active tick `long_ago`.
fn copy_thread(history: &mut History, contact: &Contact, long_ago: u64) -> usize {
    let (start, mut words) = (history.length(), 0);
    for attempt in 1..=MOST_ATTEMPTS {
        let witness = innermost_call_before(contact, long_ago);
        words = contact.pages.iter().map(|list| copy_page(history, contact.slot, list)).sum();
        let has_ended = witness.is_some_and(|(start, tick)| start.acquire() != tick);
        if !has_ended || attempt == MOST_ATTEMPTS || history.rewind(start).is_none() {
            break;
        }
    }
    words
}

/// The published start of the call, which moves when it ends, and what that is now.
fn innermost_call_before(contact: &Contact, tick: u64) -> Option<(&'static Word, u64)> {
    let stack = contact.pages.iter().flat_map(|list| blocks(list)).filter(|&(kind, _)| kind == frames::KIND);
    let calls = stack.flat_map(|(_, block)| block.get(frames::FRAMES..).unwrap_or_default().as_chunks().0);
    let open = calls.take_while(|[node, _]| node.acquire() != 0).map(|[_, start]| (start, start.get()));
    open.take_while(|&(_, start)| start < tick).last()
}

fn copy_page(history: &mut History, slot: u32, list: &[Word]) -> usize {
    let used = blocks(list).map(|(_, block)| block.len()).sum();
    history.put(lead(page::KIND, page::BLOCKS + used));
    history.put(slot.into());
    list[..used].iter().for_each(|word| history.put(word.acquire()));
    used
}

/// The heartbeat's snapshots, which divide the run into periods of about the same length.
pub struct Periods {
    session: &'static Session,
    history: History,
    epoch: u64,
    /// That of the latest snapshot, in ticks since the start or the latest reset.
    position: u64,
    taken_at: u64,
}

impl Periods {
    pub fn new(session: &'static Session) -> Self {
        Self {
            session,
            history: History::new(session, MOST_PERIODS),
            epoch: 0,
            position: 0,
            taken_at: session.first_tick,
        }
    }

    /// To be called after each beat.
    pub fn take_if_due(&mut self) {
        let Some((contacts, control)) = lock().map(|state| (state.threads.contacts, state.control)) else { return };
        if std::mem::replace(&mut self.epoch, control.epoch) != control.epoch {
            self.history.restart();
            self.position = 0;
        }
        let (tick, began) =
            (self.session.now(), self.session.header[header::RESET_TICK].get().max(self.session.first_tick));
        let due = self.history.due(self.position, tick.saturating_sub(began));
        let words = || contacts.iter().flat_map(|contact| contact.pages.iter()).map(|list| list.len()).sum();
        let is_affordable = || tick.saturating_sub(self.taken_at) / TIMES_ITS_COST >= cost_of(words(), self.session);
        let Some(position) = due.filter(|_| !control.finished && is_affordable()) else { return };
        (self.position, self.taken_at) = (position, tick);
        self.history.thin(|_| false);
        take(
            &mut self.history,
            self.session,
            contacts,
            Moment { position, tick, at_step: false },
            control.active(tick),
        );
        self.history.save();
    }
}

/// The ticks that a snapshot of so many words takes. A measurement would include the time that its thread lacked a core.
pub(super) fn cost_of(words: usize, session: &Session) -> u64 {
    const WORDS_FOR_A_CALL: u64 = 4;
    session.header[header::COST_TIMED].get().saturating_mul(words as u64) / (WORDS_FOR_A_CALL * header::COST_UNIT)
}
