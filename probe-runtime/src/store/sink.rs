//! Where a full trace chunk goes: to the end of the file, over the oldest chunk of a ring, or to the count of lost
//! events.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use probe_format::layout::{Checksum, Cursor, appended, halves, header, lead, pair};

use super::file::RunFile;
use super::{LiveChunk, Mode, Options, Session};
use crate::memory::Arena;
use crate::sys::warn;

const SLOT_BYTES: u64 = LiveChunk::WORDS as u64 * 8;
/// 256 GiB of chunks, for a table of 96 MiB.
const MAX_SLOTS: u64 = 4 << 20;
/// A slot that a thread is writing to.
const TAKEN: u64 = u64::MAX;

/// A thread's number, and a chunk's in that thread.
pub type ChunkKey = (u32, u32);

/// The place of one chunk in a ring.
#[derive(Default)]
pub struct Slot {
    /// Its offset above the 16 bits of its chunk's events, or zero until it is first used.
    held: AtomicU64,
    /// Its offset again, since `held` hides that while a thread writes.
    offset: AtomicU64,
    /// The [`ChunkKey`] of what was last written to it.
    key: AtomicU64,
}

pub enum Sink {
    Bounded {
        room: AtomicU64,
        warned: AtomicBool,
        /// Those that are in the file.
        events: AtomicU64,
    },
    Ring {
        slots: &'static [Slot],
        next: AtomicUsize,
        /// How many of the slots are in use: fewer than all, if the disk had no room for the rest.
        usable: AtomicUsize,
    },
}

impl Sink {
    pub(super) fn new(options: &Options, arena: &Arena) -> Option<Self> {
        if options.mode != Mode::Ring {
            return Some(Self::Bounded { room: options.trace_limit.into(), warned: false.into(), events: 0.into() });
        }
        let slots = arena.slice((options.trace_limit / SLOT_BYTES).min(MAX_SLOTS) as usize, |_| Slot::default())?;
        Some(Self::Ring { slots, next: 0.into(), usable: slots.len().into() })
    }

    /// For each slot of a ring, its latest chunk and its bytes in the file, if it has been written.
    pub fn ring(&self) -> impl Iterator<Item = Option<(ChunkKey, Range<u64>)>> {
        let slots = if let Self::Ring { slots, .. } = self { *slots } else { &[] };
        slots.iter().map(|slot| {
            let (offset, key) = (slot.offset.load(Acquire), halves(slot.key.load(Acquire)));
            (offset != 0).then_some((key, offset..offset + SLOT_BYTES))
        })
    }

    /// For chunks that have gone from the file. Returns how many events they had.
    fn forget_chunks(&self) -> u64 {
        match self {
            Self::Bounded { events, .. } => events.swap(0, Relaxed),
            Self::Ring { slots, .. } => {
                let emptied = |held| (held != TAKEN).then_some(held >> 16 << 16);
                slots
                    .iter()
                    .flat_map(|slot| slot.held.fetch_update(Relaxed, Relaxed, emptied))
                    .map(|held| held & 0xffff)
                    .sum()
            }
        }
    }
}

impl Session {
    /// Appends the chunk as far as `cursor`. A reader takes the appended block over the live one, so a kill at any
    /// point of this loses nothing and doubles nothing.
    pub fn append_chunk(&self, chunk: &LiveChunk, cursor: Cursor) {
        let (Some(sink), Some(file)) = (&self.sink, &self.file) else { return };
        self.notice_truncation(file);
        let words = appended::BODY + cursor.units().div_ceil(4);
        let write = |offset| {
            // SAFETY: no other thread can have the chunk, and this one writes to it only between the two uses.
            let bytes = || unsafe { chunk.as_bytes(words) };
            let checked = bytes()[appended::THREAD..].iter().map(|word| u64::from_le_bytes(*word));
            let checksum = Checksum::default().with(checked).value();
            chunk.head[0].set(appended::MARK);
            chunk.head[appended::LEAD].set(lead(appended::CHUNK_KIND, words));
            chunk.head[appended::CHECKSUM].set(checksum);
            match sink {
                Sink::Bounded { .. } => file.write(offset, bytes().as_flattened()),
                Sink::Ring { .. } => file.overwrite(offset, bytes().as_flattened()),
            }
        };
        let written = match sink {
            Sink::Bounded { room, warned, events } => {
                let bytes = words as u64 * 8;
                let (Ok(had) | Err(had)) = room.fetch_update(Relaxed, Relaxed, |room| Some(room.saturating_sub(bytes)));
                if had < bytes && !warned.swap(true, Relaxed) {
                    warn(format_args!(
                        "the trace has reached PROBE_TRACE_LIMIT; the statistics go on, and lost events are counted"
                    ));
                }
                let written = had >= bytes && file.append(bytes, write);
                events.fetch_add(if written { cursor.events().into() } else { 0 }, Relaxed);
                written
            }
            Sink::Ring { slots, next, usable } => {
                let key = pair(chunk.head[appended::THREAD].get() as u32, cursor.sequence());
                let slot = take_slot(file, slots, next, usable);
                slot.is_some_and(|(slot, held)| self.replace_in_slot(slot, held, key, cursor.events(), write))
            }
        };
        if !written {
            self.count_dropped(cursor.events().into());
        }
    }

    fn count_dropped(&self, events: u64) {
        if events > 0 {
            self.flag(header::flag::DROPPED);
            self.header[header::LOST_EVENTS].add_shared(events);
        }
    }

    /// A program outlives the truncation of a file that is not mapped. The next checkpoint brings the statistics back,
    /// but the chunks that were appended are gone.
    pub(super) fn notice_truncation(&self, file: &RunFile) {
        if let Some(sink) = &self.sink {
            file.notice_emptying(self.first_tick, || self.count_dropped(sink.forget_chunks()));
        }
    }

    fn replace_in_slot(&self, slot: &Slot, held: u64, key: u64, events: u16, write: impl Fn(u64) -> bool) -> bool {
        let written = write(held >> 16);
        if written {
            self.count_dropped(held & 0xffff);
            slot.key.store(key, Release);
            slot.offset.store(held >> 16, Release);
        }
        slot.held.store(if written { held >> 16 << 16 | u64::from(events) } else { held }, Release);
        written
    }
}

/// The ring's next slot that no other thread is writing to, and what it held. A new one gets its room in the file here.
fn take_slot<'a>(
    file: &RunFile,
    slots: &'a [Slot],
    next: &AtomicUsize,
    usable: &AtomicUsize,
) -> Option<(&'a Slot, u64)> {
    for _ in 0..=slots.len() {
        let index = next.fetch_add(1, Relaxed).checked_rem(usable.load(Relaxed))?;
        let slot = slots.get(index)?;
        match slot.held.swap(TAKEN, AcqRel) {
            TAKEN => {}
            0 => match file.reserve_at_end(SLOT_BYTES) {
                Some(offset) => return Some((slot, offset << 16)),
                // The ring closes here, and goes on turning in the room that it has.
                None => {
                    usable.fetch_min(index, Relaxed);
                    next.store(0, Relaxed);
                }
            },
            held => return Some((slot, held)),
        }
    }
    None
}
