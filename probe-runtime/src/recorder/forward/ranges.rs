//! The back ends' ids for the detached intervals that are open.
//!
//! They are not in the guard, which would make every interval pay for them, and could not be ended at exit. Any thread
//! may end one, so a slot is claimed by swapping its key.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Each;
use crate::memory::{Arena, spread};

const SLOTS: usize = 1 << 14;
/// How many slots a key may be in.
const REACH: usize = 32;

const FREE: u64 = 0;
/// A thread is filling or emptying the slot.
const CLAIMED: u64 = u64::MAX;

type Ids = Each<Option<u64>>;

#[derive(Default)]
struct Slot {
    key: AtomicU64,
    /// Each with its bits inverted, so that zero is none.
    ids: Each<AtomicU64>,
}

impl Slot {
    fn claim(&self, key: u64) -> bool {
        self.key.load(Relaxed) == key && self.key.compare_exchange(key, CLAIMED, Acquire, Relaxed).is_ok()
    }

    fn empty(&self) -> Ids {
        let ids = self.ids.each_ref().map(|id| Some(id.load(Relaxed)).filter(|&id| id != 0).map(|id| !id));
        self.key.store(FREE, Release);
        ids
    }
}

pub(super) struct Ranges(&'static [Slot]);

impl Ranges {
    pub fn new(arena: &Arena) -> Option<Self> {
        Some(Self(arena.slice(SLOTS, |_| Slot::default())?))
    }

    fn near(&self, key: u64) -> impl Iterator<Item = &Slot> {
        let first = (spread(key) >> (u64::BITS - SLOTS.ilog2())) as usize;
        (first..first + REACH).filter_map(|index| self.0.get(index % SLOTS))
    }

    /// Returns whether `start` gave any id. It is not called if there is no room.
    pub fn open(&self, key: u64, start: impl FnOnce() -> Ids) -> Option<bool> {
        let slot = self.near(key).find(|slot| slot.claim(FREE))?;
        let ids = start();
        slot.ids.iter().zip(ids).for_each(|(place, id)| place.store(id.map_or(0, |id| !id), Relaxed));
        let began = ids.iter().any(Option::is_some);
        slot.key.store(if began { key } else { FREE }, Release);
        Some(began)
    }

    pub fn close(&self, key: u64) -> Option<Ids> {
        self.near(key).find(|slot| slot.claim(key)).map(Slot::empty)
    }

    pub fn close_all(&self) -> impl Iterator<Item = Ids> {
        let claim = |slot: &&Slot| match slot.key.load(Relaxed) {
            FREE | CLAIMED => false,
            key => slot.claim(key),
        };
        self.0.iter().filter(claim).map(Slot::empty)
    }
}
