//! A hash table in an arena, keyed by addresses. It is on the hot path: a hit is a multiplication and one entry.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::memory::Arena;
use crate::sys::hint;

pub type Key = [usize; 3];

#[repr(align(32))]
struct Entry<T: ?Sized + 'static> {
    key: Cell<Key>,
    value: Cell<Option<&'static T>>,
}

impl<T: ?Sized> Entry<T> {
    #[inline(always)]
    fn has(&self, key: Key) -> bool {
        let found = self.key.get();
        found[0] == key[0] && found[1] == key[1] && found[2] == key[2]
    }
}

/// Open addressing with linear probing. Nothing is ever removed.
pub struct Table<T: ?Sized + 'static> {
    entries: Cell<&'static [Entry<T>]>,
    /// How far to shift a hash to get an index.
    shift: Cell<u32>,
    used: Cell<usize>,
}

/// The first place to look for a key.
pub struct Search<T: ?Sized + 'static> {
    entry: &'static Entry<T>,
    key: Key,
}

impl<T: ?Sized> Search<T> {
    #[inline(always)]
    pub fn prefetch(&self) {
        hint::prefetch(self.entry);
    }

    /// The key's value, if it is in that place.
    #[inline(always)]
    pub fn at_once(self) -> Option<&'static T> {
        if self.entry.has(self.key) { self.entry.value.get() } else { None }
    }
}

/// An address as a part of a key.
#[inline(always)]
pub fn address<T: ?Sized>(thing: &T) -> usize {
    std::ptr::from_ref(thing).addr()
}

/// Only its top bits spread addresses that are evenly spaced.
#[inline(always)]
pub(super) fn hash(key: Key) -> u64 {
    let mixed = (key[0] as u64).rotate_left(23) ^ (key[1] as u64).wrapping_add((key[2] as u64).wrapping_mul(9));
    mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl<T: ?Sized> Table<T> {
    pub const fn new() -> Self {
        Self { entries: Cell::new(&[]), shift: Cell::new(0), used: Cell::new(0) }
    }

    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        (hash(key) >> self.shift.get()) as usize
    }

    /// The entry that has the key, or the empty one where it belongs.
    #[inline(always)]
    fn find(&self, key: Key) -> Option<&'static Entry<T>> {
        let entries = self.entries.get();
        let mut index = self.home(key);
        loop {
            let entry = entries.get(index)?;
            if entry.has(key) || entry.value.get().is_none() {
                return Some(entry);
            }
            index = (index + 1) & (entries.len() - 1);
        }
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&'static T> {
        self.find(key)?.value.get()
    }

    #[inline(always)]
    pub fn seek(&self, key: Key) -> Option<Search<T>> {
        let entry = self.entries.get().get(self.home(key))?;
        Some(Search { entry, key })
    }

    /// The key's value, which `make` gives the first time.
    #[inline(always)]
    pub fn get_or(&self, key: Key, arena: &Arena, make: impl FnOnce() -> Option<&'static T>) -> Option<&'static T> {
        self.get(key).or_else(|| self.insert_made(key, arena, make))
    }

    #[cold]
    #[inline(never)]
    fn insert_made(&self, key: Key, arena: &Arena, make: impl FnOnce() -> Option<&'static T>) -> Option<&'static T> {
        let value = make()?;
        // A sparse table spares mispredicted branches. A huge one misses the cache anyway, so it may be fuller.
        let room_for_each = if self.used.get() < 8192 { 4 } else { 2 };
        if (self.used.get() + 1) * room_for_each > self.entries.get().len() {
            self.grow(arena)?;
        }
        self.used.set(self.used.get() + 1);
        self.put(key, value)
    }

    fn put(&self, key: Key, value: &'static T) -> Option<&'static T> {
        let entry = self.find(key)?;
        entry.key.set(key);
        entry.value.set(Some(value));
        Some(value)
    }

    fn grow(&self, arena: &Arena) -> Option<()> {
        let length = (self.entries.get().len() * 2).max(32);
        let fresh = arena.slice(length, |_| Entry { key: Cell::new([0; 3]), value: Cell::new(None) })?;
        self.shift.set(u64::BITS - length.ilog2());
        for entry in self.entries.replace(fresh) {
            entry.value.get().and_then(|value| self.put(entry.key.get(), value));
        }
        Some(())
    }

    pub fn values(&self) -> impl Iterator<Item = &'static T> + use<T> {
        self.entries.get().iter().filter_map(|entry| entry.value.get())
    }
}

/// Finds the value that `is_same`, or makes it. Values whose `identity` hashes alike are told apart by a count.
pub fn intern<T>(
    table: &Table<T>,
    identity: impl Hash,
    is_same: impl Fn(&T) -> bool,
    arena: &Arena,
    make: impl FnOnce() -> Option<&'static T>,
) -> Option<&'static T> {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    let hash = hasher.finish() as usize;
    let key = (0..usize::MAX).map(|count| [hash, count, 0]).find(|&key| table.get(key).is_none_or(&is_same))?;
    table.get_or(key, arena, make)
}

#[cfg(test)]
mod tests {
    use super::{Key, hash};

    /// The entries that a hit looks at, on average, in a table that is a quarter full.
    fn mean_steps(keys: impl ExactSizeIterator<Item = Key>) -> f64 {
        let (count, mut steps) = (keys.len(), 0);
        let mut taken = vec![false; 4 * count];
        for key in keys {
            let home = (hash(key) >> (u64::BITS - taken.len().ilog2())) as usize;
            let place = (home..).map(|place| place % taken.len());
            let place = place.inspect(|_| steps += 1).find(|&place| !taken[place]).unwrap();
            taken[place] = true;
        }
        f64::from(steps) / count as f64
    }

    #[test]
    fn ids_sites_and_callers_spread() {
        let (ids, sites) = ((0..3).map(|part| (part, 1)), [(0, 16), (1, 16)]);
        let callers = (64..=1024).step_by(64).map(|stride| (0, stride));
        for (part, stride) in ids.chain(sites).chain(callers) {
            let steps = mean_steps((0..2048).map(|index| {
                let mut key = [0x7f31_0040, 0x5561_2a10, 0x5560_93c7];
                key[part] += index * stride;
                key
            }));
            assert!(steps < 3.0, "{steps} steps for keys {stride} apart in part {part}");
        }
    }
}
