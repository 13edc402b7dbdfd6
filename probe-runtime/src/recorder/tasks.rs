//! Shows the futures that are between two polls, and so on no thread's stack.
//!
//! A future takes a published entry when it is first left pending, and keeps it until it ends. That may be on another
//! thread, so entries belong to none: each thread has some spare ones, and trades them in batches under the lock.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::layout::{header, tasks};

use super::{Recorder, Shared, lock};
use crate::memory::Arena;
use crate::sys::Word;

const MOST_ENTRIES: usize = 1 << 16;
const BATCH: usize = 64;
const MOST_SPARE_ON_A_THREAD: usize = 4 * BATCH;

type Entry = [Word; tasks::ENTRY_WORDS];

/// What a future holds for which there was no entry. Nothing reads it.
static UNLISTED: Entry = [const { Word::new() }; _];
/// Saves those futures the lock.
static NONE_LEFT: AtomicBool = AtomicBool::new(false);

/// A future's entry, if it has been left pending in a run with a file.
#[derive(Clone, Copy, Default)]
pub(super) struct Listing(Option<&'static Entry>);

impl Listing {
    #[inline(always)]
    fn listed(self) -> Option<&'static Entry> {
        self.0.filter(|entry| !ptr::eq(*entry, &UNLISTED))
    }

    #[inline(always)]
    pub fn show_running(self) {
        self.listed().inspect(|entry| entry[tasks::SINCE].set(0));
    }

    #[inline]
    pub fn first_tick(self) -> Option<u64> {
        self.listed().map(|entry| entry[tasks::FIRST].get()).filter(|&tick| tick != 0)
    }

    /// For a future that ends where no recorder can take its entry back.
    pub fn abandon(self) {
        self.listed().inspect(|entry| entry[tasks::PLACE].set(0));
    }
}

/// A stack of free entries.
#[derive(Default)]
pub(super) struct Spare {
    entries: Cell<&'static [Cell<Option<&'static Entry>>]>,
    count: Cell<usize>,
}

impl Spare {
    #[inline(always)]
    fn pop(&self) -> Option<&'static Entry> {
        self.count.set(self.count.get().checked_sub(1)?);
        self.entries.get().get(self.count.get())?.get()
    }

    #[inline(always)]
    fn push_if_room(&self, entry: &'static Entry) -> Option<()> {
        self.entries.get().get(self.count.get())?.set(Some(entry));
        self.count.update(|count| count + 1);
        Some(())
    }

    #[inline(never)]
    fn push(&self, entry: &'static Entry, arena: &Arena) -> Option<()> {
        self.push_if_room(entry).or_else(|| {
            let known = self.entries.get();
            let longer = arena.slice(BATCH.max(2 * known.len()), |_| Cell::new(None))?;
            longer.iter().zip(known).for_each(|(place, entry)| place.set(entry.get()));
            self.entries.set(longer);
            self.push_if_room(entry)
        })
    }

    fn move_to(&self, other: &Self, entries: usize, arena: &Arena) -> Option<()> {
        std::iter::from_fn(|| self.pop()).take(entries).try_for_each(|entry| other.push(entry, arena))
    }
}

/// The session's entries that no thread has.
pub(super) struct TaskPool {
    spare: Spare,
    published: usize,
}

impl TaskPool {
    pub const fn new() -> Self {
        Self { spare: Spare { entries: Cell::new(&[]), count: Cell::new(0) }, published: 0 }
    }

    pub fn for_child() -> Self {
        NONE_LEFT.store(false, Relaxed);
        Self::new()
    }
}

impl Shared {
    fn lend_entries(&mut self, to: &Spare, arena: &Arena) -> Option<()> {
        let Self { tasks: TaskPool { spare, published }, store, control, .. } = self;
        if spare.count.get() > 0 {
            return spare.move_to(to, BATCH, arena);
        }
        NONE_LEFT.store(*published >= MOST_ENTRIES, Relaxed);
        let store = store.as_mut().filter(|_| *published < MOST_ENTRIES && !control.finished)?;
        let block = store.busy_block(tasks::KIND, tasks::ENTRIES + BATCH * tasks::ENTRY_WORDS, [])?;
        *published += BATCH;
        block.get(tasks::ENTRIES..)?.as_chunks().0.iter().rev().try_for_each(|entry| to.push(entry, arena))
    }
}

impl Recorder {
    /// Shows a future as waiting, with the words of [`tasks`] in their order.
    #[inline(always)]
    pub(super) fn list_task(&self, listing: Listing, [place, first, since, calls]: [u64; 4]) -> Listing {
        let entry = match listing.0 {
            // In a forked child, the parent's entries read as zeros.
            Some(entry) if ptr::eq(entry, &UNLISTED) || entry[tasks::PLACE].get() != 0 => entry,
            _ if self.session.file.is_none() => return Listing(None),
            _ => self.spare_tasks.pop().unwrap_or_else(|| self.borrow_entry()),
        };
        if let Some(entry) = Listing(Some(entry)).listed() {
            entry[tasks::FIRST].set(first);
            entry[tasks::SINCE].set(since);
            entry[tasks::CALLS].set(calls);
            entry[tasks::PLACE].publish(place);
        }
        Listing(Some(entry))
    }

    #[cold]
    #[inline(never)]
    fn borrow_entry(&self) -> &'static Entry {
        if !NONE_LEFT.load(Relaxed) {
            self.as_upkeep(|| lock()?.lend_entries(&self.spare_tasks, &self.memory.arena));
        }
        self.spare_tasks.pop().unwrap_or_else(|| {
            self.session.header[header::UNLISTED_TASKS].add_shared(1);
            &UNLISTED
        })
    }

    #[inline(always)]
    pub(super) fn unlist_task(&self, listing: Listing) {
        let Some(entry) = listing.0 else { return };
        if entry[tasks::PLACE].get() != 0 && self.spare_tasks.push_if_room(entry).is_some() {
            entry[tasks::PLACE].set(0);
        } else {
            self.unlist_slowly(entry);
        }
    }

    #[cold]
    #[inline(never)]
    fn unlist_slowly(&self, entry: &'static Entry) {
        if ptr::eq(entry, &UNLISTED) {
            self.session.header[header::UNLISTED_TASKS].add_shared(u64::MAX);
        } else if entry[tasks::PLACE].get() != 0 {
            entry[tasks::PLACE].set(0);
            if self.spare_tasks.count.get() >= MOST_SPARE_ON_A_THREAD {
                self.as_upkeep(|| self.give_entries_back(2 * BATCH));
            }
            self.spare_tasks.push(entry, &self.memory.arena);
        }
    }

    pub(super) fn give_entries_back(&self, entries: usize) {
        if let Some(shared) = (self.spare_tasks.count.get() > 0).then(lock).flatten() {
            self.spare_tasks.move_to(&shared.tasks.spare, entries, shared.catalog.arena());
            NONE_LEFT.store(false, Relaxed);
        }
    }
}
