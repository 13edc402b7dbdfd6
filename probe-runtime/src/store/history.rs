//! Keeps a bounded number of snapshots in the run file.
//!
//! A snapshot has the figures since the start, so leaving one out merges the two stretches around it. Each has a
//! position: its step, or its time. Those at multiples of a stride are kept, and the stride doubles as the run grows.
//! New ones are written over the rest, in blocks that are never mapped, so they take no memory of the program's.

use std::cell::Cell;

use probe_format::layout::header::flag;
use probe_format::layout::snapshot::{self, MOST_WORD_BYTES};

use super::Session;
use crate::memory::{Arena, List};

/// What the snapshots at multiples of the stride may take of the file, unless that leaves fewer than [`FEWEST`].
const MOST_BYTES: usize = 4 << 20;
const FEWEST: usize = 8;
const FIRST_BUFFER_BYTES: usize = 16 << 10;
/// A snapshot that is larger goes to the file while it is taken.
const MOST_BUFFER_BYTES: usize = 1 << 20;
const MOST_ROOM_BYTES: usize = 256 << 10;

/// When a snapshot is taken.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub position: u64,
    pub tick: u64,
    /// Whether it is the end of a step. The position is then the number of steps so far.
    pub at_step: bool,
}

/// The place of one piece in the file.
struct Room {
    offset: u64,
    bytes: usize,
    /// The position of the snapshot in it, while that is to be kept.
    held: Cell<Option<u64>>,
}

/// One series of snapshots. The latest is in memory until it is [saved](Self::save).
pub struct History {
    session: &'static Session,
    most: usize,
    stride: u64,
    arena: Arena,
    rooms: List<Room>,
    buffer: &'static mut [u8],
    used: usize,
    /// The snapshot in the buffer, unless that is saved or spoilt.
    unsaved: Option<Moment>,
    /// The pieces and the bytes of the latest snapshot that have left the buffer.
    written: (u32, usize),
    is_cut: bool,
}

impl History {
    /// It keeps at `most` so many at multiples of the stride.
    pub fn new(session: &'static Session, most: usize) -> Self {
        let (buffer, used, unsaved, written, is_cut) = Default::default();
        Self {
            session,
            most,
            stride: 1,
            arena: Arena::new(),
            rooms: List::EMPTY,
            buffer,
            used,
            unsaved,
            written,
            is_cut,
        }
    }

    /// The position for a snapshot `now`, if a multiple of the stride has passed since the `latest`. It is the roundest
    /// number between them, so that it stands for that one at every later stride too.
    pub fn due(&mut self, latest: u64, now: u64) -> Option<u64> {
        let fitting = (MOST_BYTES / (self.written.1 + self.used).max(1)).clamp(FEWEST, self.most);
        self.stride = self.stride.max(now.div_ceil(fitting as u64).next_power_of_two());
        (now / self.stride > latest / self.stride).then(|| now >> (now ^ latest).ilog2() << (now ^ latest).ilog2())
    }

    /// Lets later snapshots take the rooms of those that are not at a multiple of the stride, or `is_wanted`.
    pub fn thin(&self, is_wanted: impl Fn(u64) -> bool) {
        for room in self.rooms.iter() {
            room.held.update(|held| held.filter(|&position| position % self.stride == 0 || is_wanted(position)));
        }
    }

    /// After a reset, none of the earlier snapshots is of use.
    pub fn restart(&mut self) {
        self.rooms.iter().for_each(|room| room.held.set(None));
        (self.stride, self.unsaved) = (1, None);
    }

    pub fn begin(&mut self, moment: Moment) {
        (self.unsaved, self.used, self.written) = (Some(moment), 0, (0, 0));
    }

    #[inline]
    pub fn put(&mut self, word: u64) {
        if self.buffer.len() - self.used < MOST_WORD_BYTES {
            self.make_room();
        }
        if let Some(bytes) = self.buffer[self.used..].first_chunk_mut() {
            self.used += snapshot::encode(word, bytes);
        }
    }

    /// How many bytes the latest snapshot has so far.
    pub fn length(&self) -> usize {
        self.written.1 + self.used
    }

    /// Goes back to an earlier [`Self::length`]. `None` if some of what came after it is in the file already.
    pub fn rewind(&mut self, length: usize) -> Option<()> {
        length.checked_sub(self.written.1).map(|used| self.used = used)
    }

    /// Whether the latest snapshot was small enough to wait in memory.
    pub fn fits_in_memory(&self) -> bool {
        self.length() + MOST_WORD_BYTES <= MOST_BUFFER_BYTES
    }

    /// Writes the latest snapshot, unless that is done.
    pub fn save(&mut self) {
        self.write_buffer(true);
        self.unsaved = None;
    }

    #[cold]
    fn make_room(&mut self) {
        let bytes = FIRST_BUFFER_BYTES.max(4 * self.buffer.len());
        let larger = (bytes <= MOST_BUFFER_BYTES).then(|| self.arena.slice(bytes, |_| 0)).flatten();
        match larger {
            Some(larger) => {
                larger[..self.used].copy_from_slice(&self.buffer[..self.used]);
                self.buffer = larger;
            }
            None if self.buffer.is_empty() => self.unsaved = None,
            None => self.write_buffer(false),
        }
    }

    fn write_buffer(&mut self, is_last: bool) {
        let mut rest = &self.buffer[..self.used];
        while let Some(moment) = self.unsaved.filter(|_| !rest.is_empty()) {
            let free = self.rooms.iter().find(|room| room.held.get().is_none());
            let new = || (!self.is_cut).then(|| new_room(self.session, &mut self.rooms, &self.arena, rest.len()))?;
            let written = free.or_else(new).and_then(|room| {
                let piece = rest.split_off(..room.bytes.min(rest.len()))?;
                room.held.set(Some(moment.position));
                write_piece(self.session, room, moment, (self.written.0, is_last && rest.is_empty()), piece)
            });
            self.written.0 += 1;
            if written.is_none() {
                (self.unsaved, self.is_cut) = (None, true);
                self.session.flag(flag::HISTORY_CUT);
            }
        }
        self.written.1 += std::mem::take(&mut self.used);
    }
}

fn new_room(session: &Session, rooms: &mut List<Room>, arena: &Arena, needed: usize) -> Option<&'static Room> {
    // A little more, since the snapshots that use it later are longer.
    let bytes = (needed + needed / 8).next_multiple_of(256).min(MOST_ROOM_BYTES);
    let offset = session.file.as_ref()?.reserve_if_possible(8 * snapshot::BYTES + bytes)?;
    rooms.push(arena, Room { offset, bytes, held: Cell::new(None) })
}

/// The head comes first, so that a reader can hop over the block whenever the process dies.
fn write_piece(session: &Session, room: &Room, moment: Moment, place: (u32, bool), bytes: &[u8]) -> Option<()> {
    let head = snapshot::head(bytes, room.bytes, place, moment.at_step.then_some(moment.position), moment.tick);
    let file = &session.file.as_ref()?.handle;
    file.write(room.offset, head.map(u64::to_le_bytes).as_flattened()).ok()?;
    file.write(room.offset + size_of_val(&head) as u64, bytes).ok()
}
