//! Writes the decoders' texts to the run file, in blocks that each belong to one chunk.
//!
//! They may take as many bytes as the trace itself. Beside a ring they have slots of their own, which are used again
//! once the ring has let go of their chunks.

use std::collections::VecDeque;

use probe_format::collections::Set;
use probe_format::layout::{Checksum, Cursor, appended, encode_text, lead};
use probe_format::schema::CUT_MARK;
use probe_report::trace::Place;

use crate::store::{ChunkKey, RunFile};
use crate::sys::{prefix, warn};

/// A longer text is cut, and marked.
const MAX_TEXT_BYTES: usize = 64 << 10;
/// A block is written when it has grown to this.
const BLOCK_WORDS: usize = 1 << 10;
/// Room for a full block with the longest text after it.
const SLOT_BYTES: u64 = 128 << 10;

pub(super) struct Texts {
    /// The block that is being filled, and its chunk.
    block: Vec<u64>,
    of: ChunkKey,
    limit: u64,
    /// All that has been added.
    bytes: u64,
    ring: Option<Ring>,
}

#[derive(Default)]
struct Ring {
    /// From the oldest to the one that is being filled.
    slots: VecDeque<Slot>,
    /// The chunks that the file still has.
    kept: Set<ChunkKey>,
    has_warned: bool,
}

struct Slot {
    offset: u64,
    used: u64,
    chunks: Vec<ChunkKey>,
}

impl Texts {
    pub fn new(is_ring: bool, limit: u64) -> Self {
        Self { block: Vec::new(), of: (0, 0), limit, bytes: 0, ring: is_ring.then(Ring::default) }
    }

    /// In a ring, the texts of all other chunks may be overwritten.
    pub fn keep_for(&mut self, chunks: impl Iterator<Item = ChunkKey>) {
        if let Some(ring) = &mut self.ring {
            ring.kept = chunks.collect();
        }
    }

    pub fn are_full(&self) -> bool {
        self.ring.is_none() && self.bytes > self.limit
    }

    pub fn add(&mut self, file: &RunFile, Place { thread, sequence, position }: Place, text: &str) {
        if (thread, sequence) != self.of || self.block.len() >= BLOCK_WORDS {
            self.write(file);
        }
        let (before, kept) = (self.block.len(), prefix(text, MAX_TEXT_BYTES));
        self.of = (thread, sequence);
        self.block.push(position.into());
        self.block.extend(encode_text(&[kept, if kept.len() < text.len() { CUT_MARK } else { "" }].concat()));
        self.bytes += (self.block.len() - before) as u64 * 8;
        if self.are_full() {
            warn(format_args!("the decoders' texts have reached PROBE_TRACE_LIMIT; later events show their fields"));
        }
    }

    /// Ends the block that is being filled.
    pub fn write(&mut self, file: &RunFile) {
        if self.block.is_empty() {
            return;
        }
        let length = appended::BODY + self.block.len();
        let checked = [self.of.0.into(), Cursor::start(self.of.1).0, 0].into_iter().chain(self.block.iter().copied());
        let head =
            [appended::MARK, lead(appended::TEXTS_KIND, length), Checksum::default().with(checked.clone()).value()];
        let bytes: Vec<_> = head.into_iter().chain(checked).flat_map(u64::to_le_bytes).collect();
        let length = bytes.len() as u64;
        match &mut self.ring {
            Some(ring) => ring.claim(file, self.limit, self.of, length).is_some_and(|at| file.overwrite(at, &bytes)),
            None => file.append(length, |offset| file.write(offset, &bytes)),
        };
        self.block.clear();
    }
}

impl Ring {
    /// The offset for a block. `None` if the disk has no room for a single slot, of which the file has warned.
    fn claim(&mut self, file: &RunFile, limit: u64, chunk: ChunkKey, bytes: u64) -> Option<u64> {
        if self.slots.back().is_none_or(|slot| slot.used + bytes > SLOT_BYTES) {
            let offset = self.free_slot().or_else(|| self.new_slot(file, limit)).or_else(|| self.oldest_slot())?;
            self.slots.push_back(Slot { offset, used: 0, chunks: Vec::new() });
        }
        let slot = self.slots.back_mut()?;
        if slot.chunks.last() != Some(&chunk) {
            slot.chunks.push(chunk);
        }
        slot.used += bytes;
        Some(slot.offset + slot.used - bytes)
    }

    fn free_slot(&mut self) -> Option<u64> {
        let is_free = |slot: &Slot| slot.chunks.iter().all(|chunk| !self.kept.contains(chunk));
        Some(self.slots.remove(self.slots.iter().position(is_free)?)?.offset)
    }

    /// A small ring still gets two, so that the latest texts are never all gone.
    fn new_slot(&self, file: &RunFile, limit: u64) -> Option<u64> {
        ((self.slots.len() as u64) < limit.div_ceil(SLOT_BYTES).max(2)).then(|| file.reserve_at_end(SLOT_BYTES))?
    }

    fn oldest_slot(&mut self) -> Option<u64> {
        let oldest = self.slots.pop_front()?;
        if !std::mem::replace(&mut self.has_warned, true) {
            warn(format_args!(
                "the decoders' texts have reached PROBE_TRACE_LIMIT; the ring's oldest events show their fields"
            ));
        }
        Some(oldest.offset)
    }
}
