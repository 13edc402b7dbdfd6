//! Counts where the timers find a thread: the instruction, under the innermost open call.
//!
//! This runs in a signal handler, at any instruction of the program or of the recorder. So it changes nothing that a
//! probe reads, and takes memory only while no probe is at work.

use std::cell::{Cell, RefCell};

use probe_format::layout::header::{self, flag};
use probe_format::layout::{pair, sample};

use super::objects::Mapping;
use super::{Recorder, local, lock};
use crate::memory::{Arena, List, Table};
use crate::store::Session;
use crate::sys::profiling::{self, Timers};
use crate::sys::{self, Delayed, Interrupt, Refusal, Word};

/// After so many places, only one new place in [`THINNING`] gets a block, and its first sample stands for them all. A
/// hot place gets one soon all the same, and the sums stay right on average.
const PLACES_IN_A_ROUND: u32 = 8192;
const THINNING: u32 = 16;
/// After these, new places count as unplaced.
const ROUNDS: u32 = 3;
/// What it takes to find an object or to publish a block.
const STACK_BYTES: usize = 16 << 10;

/// A node's id, an object's, and an offset.
type Place = (u32, (u32, u64));

/// Keeps a thread's memory for samples bounded, however long it runs.
#[derive(Default)]
struct Room {
    places: Cell<u32>,
    /// The samples of new places since the last that got a block.
    passed_over: Cell<u32>,
}

impl Room {
    fn is_full(&self) -> bool {
        self.places.get() >= ROUNDS * PLACES_IN_A_ROUND
    }

    /// How many samples the first of a new place stands for, unless it is passed over.
    fn admit(&self) -> Option<u32> {
        self.passed_over.update(|samples| samples + 1);
        (self.passed_over.get() >= THINNING.pow(self.places.get() / PLACES_IN_A_ROUND)).then(|| {
            self.places.update(|places| places + 1);
            self.passed_over.take()
        })
    }
}

pub(super) struct Samples {
    timers: RefCell<Option<Timers>>,
    blocks: Table<[Word; sample::WORDS]>,
    room: Room,
    /// The session's, as this thread last saw them.
    mappings: Cell<List<Mapping>>,
    /// A node, and the count and the time of samples that found a probe at work before the node had a block for that.
    owed: Cell<(u32, u64, u64)>,
}

impl Samples {
    pub fn new(arena: &Arena) -> Option<&'static Self> {
        let (timers, room, mappings, owed) = Default::default();
        arena.keep(Self { timers, blocks: Table::new(), room, mappings, owed })
    }
}

/// Has the session's threads take samples.
pub fn try_sampling(session: &Session) -> Result<(), Refusal> {
    profiling::on_interrupt(take_sample)?;
    session.flag(flag::SAMPLES | if profiling::samples_kernel() { 0 } else { flag::USER_SAMPLES });
    Ok(())
}

fn take_sample(interrupt: Interrupt) {
    let free = local::ready().filter(|_| !sys::signal_stack_lacks(STACK_BYTES));
    local::even_if_busy().inspect(|recorder| recorder.count_sample(interrupt, free.is_some()));
}

impl Recorder {
    /// For a new thread.
    pub(super) fn start_samples(&self, signals: &Delayed) {
        let Some(interval_ns) = self.options.sample_interval_ns else { return };
        let timers = Timers::start(interval_ns, signals);
        if timers.is_none() {
            self.session.flag(flag::UNSAMPLED_THREAD);
        }
        self.samples.timers.replace(timers);
    }

    pub(super) fn stop_samples(&self) {
        self.samples.timers.take();
    }

    fn count_sample(&self, interrupt: Interrupt, is_free: bool) {
        let Ok(mut timers) = self.samples.timers.try_borrow_mut() else { return };
        if self.session.header[header::EXITED].get() != 0 {
            *timers = None;
        }
        let Some(timers) = timers.as_mut() else { return };
        let nanos = timers.weight(interrupt);
        let node = self.stack.leaf().unwrap_or_else(|| self.stack.top().node()).charged_id();
        if nanos == 0 || node == 0 || self.session.header[header::PAUSED_AT].get() != 0 {
            return;
        }
        let in_probes = |node| (node, (sample::NO_OBJECT, sample::PROBES));
        let add = |words: &[Word; sample::WORDS], count, nanos| {
            words[sample::COUNT].add(count);
            words[sample::NANOS].add(nanos);
        };
        if !is_free {
            return match self.samples.blocks.get(key(in_probes(node))) {
                Some(words) => add(words, 1, nanos),
                None => self.samples.owed.update(|(_, count, sum)| (node, count + 1, sum + nanos)),
            };
        }
        if let (node, count @ 1.., nanos) = self.samples.owed.take() {
            self.block_of(in_probes(node)).inspect(|words| add(words, count, nanos));
        }
        if let Some((words, weight)) = self.admit((node, self.place_of(interrupt.address))) {
            add(words, 1, nanos.saturating_mul(weight.into()));
        }
    }

    fn place_of(&self, address: usize) -> (u32, u64) {
        let ask = || {
            let mut state = lock()?;
            let found = state.mapping_at(address);
            self.samples.mappings.set(state.objects.mappings);
            found
        };
        let mapping = self.samples.mappings.get().iter().find(|known| known.holds(address)).or_else(ask);
        mapping.map_or((sample::NO_OBJECT, sample::UNPLACED), |mapping| mapping.place(address))
    }

    /// The block for a sample and how many it stands for, unless it is passed over.
    fn admit(&self, place: Place) -> Option<(&'static [Word; sample::WORDS], u32)> {
        let (place, weight) = match self.samples.blocks.get(key(place)) {
            Some(known) => return Some((known, 1)),
            None if self.samples.room.is_full() => ((place.0, (sample::NO_OBJECT, sample::UNPLACED)), 1),
            None => (place, self.samples.room.admit()?),
        };
        Some((self.block_of(place)?, weight))
    }

    fn block_of(&self, place @ (node, (object, offset)): Place) -> Option<&'static [Word; sample::WORDS]> {
        let publish = || self.memory.pages.fixed(sample::KIND, [pair(node, object), offset]);
        self.unless_missed(self.samples.blocks.get_or(key(place), &self.memory.arena, publish))
    }
}

fn key((node, (object, offset)): Place) -> [usize; 3] {
    [offset as usize, node as usize, object as usize]
}

#[cfg(test)]
mod tests {
    #[test]
    fn endless_new_places_take_bounded_room_and_lose_no_weight() {
        let (room, mut samples, mut blocks, mut weight) = (super::Room::default(), 0, 0, 0);
        while !room.is_full() {
            samples += 1;
            room.admit().into_iter().for_each(|stands_for| (blocks, weight) = (blocks + 1, weight + stands_for));
        }
        assert_eq!((blocks, weight), (24_576, samples));
        assert!(samples > 2_000_000);
    }
}
