//! Where a full trace chunk goes: to the end of the file, over the oldest chunk of a ring, or to the count of lost
//! events.

use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use probe_format::layout::{Checksum, Cursor, appended, header, lead};

use super::file::RunFile;
use super::{LiveChunk, Mode, Options, Session};
use crate::memory::Arena;
use crate::sys::warn;

const SLOT_BYTES: u64 = LiveChunk::WORDS as u64 * 8;
/// 256 GiB of chunks, for a table of 32 MiB.
const MAX_SLOTS: u64 = 4 << 20;
/// A slot that a thread is writing to.
const TAKEN: u64 = u64::MAX;

pub enum Sink {
    Bounded {
        room: AtomicU64,
        warned: AtomicBool,
        /// Those that are in the file.
        events: AtomicU64,
    },
    Ring {
        /// Each holds its offset above the 16 bits of its chunk's events, or zero until it is first used.
        slots: &'static [AtomicU64],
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
        let slots = arena.slice((options.trace_limit / SLOT_BYTES).min(MAX_SLOTS) as usize, |_| AtomicU64::new(0))?;
        Some(Self::Ring { slots, next: 0.into(), usable: slots.len().into() })
    }

    /// For chunks that have gone from the file. Returns how many events they had.
    fn forget_chunks(&self) -> u64 {
        match self {
            Self::Bounded { events, .. } => events.swap(0, Relaxed),
            Self::Ring { slots, .. } => {
                let emptied = |held| (held != TAKEN).then_some(held >> 16 << 16);
                slots
                    .iter()
                    .flat_map(|slot| slot.fetch_update(Relaxed, Relaxed, emptied))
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
                let slot = take_slot(file, slots, next, usable);
                slot.is_some_and(|(slot, held)| self.replace_in_slot(slot, held, cursor.events(), write))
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
        if let Some(sink) = self.sink.as_ref().filter(|_| file.was_emptied(self.first_tick)) {
            self.count_dropped(sink.forget_chunks());
        }
    }

    fn replace_in_slot(&self, slot: &AtomicU64, held: u64, events: u16, write: impl Fn(u64) -> bool) -> bool {
        let written = write(held >> 16);
        if written {
            self.count_dropped(held & 0xffff);
        }
        slot.store(if written { held >> 16 << 16 | u64::from(events) } else { held }, Release);
        written
    }
}

/// The ring's next slot that no other thread is writing to, and what it held. A new one gets its room in the file here.
fn take_slot<'a>(
    file: &RunFile,
    slots: &'a [AtomicU64],
    next: &AtomicUsize,
    usable: &AtomicUsize,
) -> Option<(&'a AtomicU64, u64)> {
    for _ in 0..=slots.len() {
        let index = next.fetch_add(1, Relaxed).checked_rem(usable.load(Relaxed))?;
        let slot = slots.get(index)?;
        match slot.swap(TAKEN, AcqRel) {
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
