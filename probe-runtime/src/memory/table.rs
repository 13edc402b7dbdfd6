//! A hash table for values that do not hold their keys.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;

use super::{Arena, Index, Key, Keying};

struct Pair<T: ?Sized + 'static> {
    key: Key,
    value: &'static T,
}

struct ByPair<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized + 'static> Keying for ByPair<T> {
    type Item = Pair<T>;
    const ROOM_FOR_EACH: usize = 4;

    #[inline(always)]
    fn key(pair: &Pair<T>) -> Key {
        pair.key
    }
}

pub struct Table<T: ?Sized + 'static>(Index<ByPair<T>>);

impl<T: ?Sized> Table<T> {
    pub const fn new() -> Self {
        Self(Index::new())
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&'static T> {
        Some(self.0.get(key)?.value)
    }

    /// The key's value, which `make` gives the first time.
    #[inline(always)]
    pub fn get_or(&self, key: Key, arena: &Arena, make: impl FnOnce() -> Option<&'static T>) -> Option<&'static T> {
        self.get(key).or_else(|| self.insert_made(key, arena, make))
    }

    #[cold]
    #[inline(never)]
    fn insert_made(&self, key: Key, arena: &Arena, make: impl FnOnce() -> Option<&'static T>) -> Option<&'static T> {
        Some(self.0.insert(arena.keep(Pair { key, value: make()? })?, arena)?.value)
    }

    pub fn values(&self) -> impl Iterator<Item = &'static T> + use<T> {
        self.0.items().map(|pair| pair.value)
    }

    /// Takes a key's value from `other`, which keeps it too. That needs no memory once this table has been as full.
    pub fn recall(&self, key: Key, other: &Self, arena: &Arena) -> Option<&'static T> {
        Some(self.0.insert(other.0.get(key)?, arena)?.value)
    }

    /// Moves every value to `other`, and shows it to `each`.
    pub fn drain_into(&self, other: &Self, arena: &Arena, mut each: impl FnMut(&'static T)) -> Option<()> {
        self.0.items().try_for_each(|pair| other.0.insert(pair, arena).map(drop))?;
        self.0.drain(|pair| each(pair.value));
        Some(())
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
