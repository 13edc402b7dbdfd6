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
    },
    Ring {
        /// Each holds its offset above the 16 bits of its chunk's events, or zero until it is first used.
        slots: &'static [AtomicU64],
        next: AtomicUsize,
    },
}

impl Sink {
    pub(super) fn new(options: &Options, arena: &Arena) -> Option<Self> {
        if options.mode != Mode::Ring {
            return Some(Self::Bounded { room: options.trace_limit.into(), warned: false.into() });
        }
        let slots = arena.slice((options.trace_limit / SLOT_BYTES).min(MAX_SLOTS) as usize, |_| AtomicU64::new(0))?;
        Some(Self::Ring { slots, next: 0.into() })
    }
}

impl Session {
    /// Appends the chunk as far as `cursor`. A reader takes the appended block over the live one, so a kill at any
    /// point of this loses nothing and doubles nothing.
    pub fn append_chunk(&self, chunk: &LiveChunk, cursor: Cursor) {
        let (Some(sink), Some(file)) = (&self.sink, &self.file) else { return };
        let words = appended::BODY + cursor.units().div_ceil(4);
        let write = |offset| {
            // SAFETY: no other thread can have the chunk, and this one writes to it only between the two uses.
            let bytes = || unsafe { chunk.as_bytes(words) };
            let checked = bytes()[appended::THREAD..].iter().map(|word| u64::from_le_bytes(*word));
            let checksum = Checksum::default().with(checked).value();
            chunk.head[0].set(appended::MARK);
            chunk.head[appended::LEAD].set(lead(appended::CHUNK_KIND, words));
            chunk.head[appended::CHECKSUM].set(checksum);
            file.write(offset, bytes().as_flattened())
        };
        let written = match sink {
            Sink::Bounded { room, warned } => {
                let bytes = words as u64 * 8;
                let (Ok(had) | Err(had)) = room.fetch_update(Relaxed, Relaxed, |room| Some(room.saturating_sub(bytes)));
                if had < bytes && !warned.swap(true, Relaxed) {
                    warn(format_args!(
                        "the trace has reached PROBE_TRACE_LIMIT; the statistics go on, and lost events are counted"
                    ));
                }
                had >= bytes && file.append(bytes, write)
            }
            Sink::Ring { slots, next } => self.write_to_ring(file, slots, next, cursor.events(), write),
        };
        if !written {
            self.count_dropped(cursor.events());
        }
    }

    fn count_dropped(&self, events: u16) {
        if events > 0 {
            self.flag(header::flag::DROPPED);
            self.header[header::LOST_EVENTS].add_shared(events.into());
        }
    }

    fn write_to_ring(
        &self,
        file: &RunFile,
        slots: &[AtomicU64],
        next: &AtomicUsize,
        events: u16,
        write: impl Fn(u64) -> bool,
    ) -> bool {
        let in_turn = slots.iter().map(|_| &slots[next.fetch_add(1, Relaxed) % slots.len()]);
        let Some((slot, oldest)) =
            in_turn.map(|slot| (slot, slot.swap(TAKEN, AcqRel))).find(|&(_, held)| held != TAKEN)
        else {
            return false;
        };
        let offset = if oldest == 0 { file.claim(SLOT_BYTES) } else { oldest >> 16 };
        let written = write(offset);
        if written {
            self.count_dropped(oldest as u16);
        }
        slot.store(if written { offset << 16 | u64::from(events) } else { oldest }, Release);
        written
    }
}
