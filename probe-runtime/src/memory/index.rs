//! A hash table of things that hold their own keys. It is on the hot path: a hit is a multiplication and one entry.

use std::cell::Cell;

use super::{Arena, clear};
use crate::sys::hint;

pub type Key = [usize; 3];

const FIRST_LENGTH: usize = 32;

/// How an [`Index`] finds its items. One type of item may have several.
pub trait Keying {
    type Item: 'static;

    /// The least entries for each item. A sparse table spares mispredicted branches.
    const ROOM_FOR_EACH: usize = 2;

    fn key(item: &Self::Item) -> Key;

    #[inline(always)]
    fn hash(key: Key) -> u64 {
        hash(key)
    }

    #[inline(always)]
    fn matches(item: &Self::Item, key: Key) -> bool {
        let found = Self::key(item);
        found[0] == key[0] && found[1] == key[1] && found[2] == key[2]
    }
}

/// What an empty index is searched in, with the shift that goes with it.
const NO_ENTRIES: (&[usize; 2], u32) = (&[0; 2], u64::BITS - 1);

type Entry<T> = Cell<Option<&'static T>>;

/// The entries of one length. An arena frees nothing, so an index that was emptied grows through the same ones again.
struct Size<T: 'static> {
    entries: &'static [Entry<T>],
    larger: Cell<Option<&'static Size<T>>>,
}

/// Open addressing with linear probing.
pub struct Index<By: Keying> {
    entries: Cell<&'static [Entry<By::Item>]>,
    /// The first of those, or of [`NO_ENTRIES`]. The hot path reads from here with no test of the length.
    first: Cell<*const Option<&'static By::Item>>,
    /// How far to shift a hash to get a position among those.
    shift: Cell<u32>,
    used: Cell<usize>,
    size: Cell<Option<&'static Size<By::Item>>>,
    smallest: Cell<Option<&'static Size<By::Item>>>,
}

/// The first place to look for a key.
pub struct Search<By: Keying> {
    item: &'static By::Item,
    key: Key,
}

impl<By: Keying> Search<By> {
    #[inline(always)]
    pub fn prefetch(&self) {
        hint::prefetch(self.item);
    }

    /// The key's item, if it is in that place.
    #[inline(always)]
    pub fn at_once(self) -> Option<&'static By::Item> {
        if By::matches(self.item, self.key) {
            return Some(self.item);
        }
        hint::seldom();
        None
    }
}

/// An address as a part of a key.
#[inline(always)]
pub fn address<T: ?Sized>(thing: &T) -> usize {
    std::ptr::from_ref(thing).addr()
}

/// Only its top bits spread addresses that are evenly spaced. A shorter hash is faster, but piles those up.
#[inline(always)]
pub fn hash(key: Key) -> u64 {
    let mixed = (key[0] as u64).rotate_left(23) ^ (key[1] as u64).wrapping_add((key[2] as u64).wrapping_mul(9));
    spread(mixed)
}

/// Makes the top bits depend on all bits. No two numbers give the same result.
#[inline(always)]
pub fn spread(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl<By: Keying> Index<By> {
    pub const fn new() -> Self {
        let (size, smallest) = (Cell::new(None), Cell::new(None));
        let (first, shift) = (Cell::new(NO_ENTRIES.0.as_ptr().cast()), Cell::new(NO_ENTRIES.1));
        Self { entries: Cell::new(&[]), first, shift, used: Cell::new(0), size, smallest }
    }

    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        (By::hash(key) >> self.shift.get()) as usize
    }

    /// The entry that has the key, or the empty one where it belongs.
    #[inline(always)]
    fn find(&self, key: Key) -> Option<&'static Entry<By::Item>> {
        let entries = self.entries.get();
        let mut position = self.home(key);
        loop {
            let entry = entries.get(position)?;
            if entry.get().is_none_or(|item| By::matches(item, key)) {
                return Some(entry);
            }
            position = (position + 1) & (entries.len() - 1);
        }
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&'static By::Item> {
        self.find(key)?.get()
    }

    /// `None` if the key is not there.
    #[inline(always)]
    pub fn seek(&self, key: Key) -> Option<Search<By>> {
        // SAFETY: `first` and `shift` are set together, for a table that lasts and whose length is 2 to the power of
        // the bits that the shift leaves. A `Cell` has the layout of its value, and zeros are `None`.
        Some(Search { item: unsafe { self.first.get().add(self.home(key)).read() }?, key })
    }

    /// As [`Self::seek`], in the place after the first.
    #[inline(always)]
    pub fn seek_next(&self, key: Key) -> Option<Search<By>> {
        Some(Search { item: self.entries.get().get(self.home(key).wrapping_add(1))?.get()?, key })
    }

    /// Puts an item in, in the place of any with its key.
    #[inline(never)]
    pub fn insert(&self, item: &'static By::Item, arena: &Arena) -> Option<&'static By::Item> {
        // A large table misses the cache anyway, so it may be fuller.
        let room_for_each = match self.used.get() {
            ..1024 => By::ROOM_FOR_EACH,
            1024..8192 => By::ROOM_FOR_EACH.min(4),
            8192.. => 2,
        };
        if (self.used.get() + 1) * room_for_each > self.entries.get().len() {
            self.grow(arena)?;
        }
        let is_new = self.find(By::key(item))?.replace(Some(item)).is_none();
        self.used.set(self.used.get() + usize::from(is_new));
        Some(item)
    }

    fn grow(&self, arena: &Arena) -> Option<()> {
        let next = self.size.get().map_or(&self.smallest, |size| &size.larger);
        if next.get().is_none() {
            let entries = arena.slice((self.entries.get().len() * 2).max(FIRST_LENGTH), |_| Cell::new(None))?;
            next.set(Some(arena.keep(Size { entries, larger: Cell::new(None) })?));
        }
        self.size.set(next.get());
        let fresh = next.get()?.entries;
        self.first.set(fresh.as_ptr().cast());
        self.shift.set(u64::BITS - fresh.len().ilog2());
        let old = self.entries.replace(fresh);
        for item in old.iter().filter_map(Cell::get) {
            self.find(By::key(item))?.set(Some(item));
        }
        clear(old);
        Some(())
    }

    pub fn items(&self) -> impl Iterator<Item = &'static By::Item> + use<By> {
        self.entries.get().iter().filter_map(Cell::get)
    }

    /// Takes out every item. The time that this takes follows their number, however many there once were.
    pub fn drain(&self, each: impl FnMut(&'static By::Item)) {
        self.items().for_each(each);
        clear(self.entries.take());
        self.first.set(NO_ENTRIES.0.as_ptr().cast());
        self.shift.set(NO_ENTRIES.1);
        self.used.set(0);
        self.size.set(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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

    struct ByValue;

    impl Keying for ByValue {
        type Item = usize;

        fn key(item: &usize) -> Key {
            [*item, 0, 0]
        }
    }

    #[test]
    fn an_index_that_was_drained_is_small_and_grows_again_without_new_memory() {
        let (arena, index) = (Arena::new(), Index::<ByValue>::new());
        let numbers = &*arena.slice(5000, |number| number).unwrap();
        let mut bytes = Vec::new();
        for count in [5000, 3, 5000] {
            numbers[..count].iter().for_each(|number| _ = index.insert(number, &arena));
            assert!(index.entries.get().len() <= FIRST_LENGTH.max(4 * count));
            assert!((0..5001).all(|number| index.get([number, 0, 0]) == numbers[..count].get(number)));
            let mut drained = 0;
            index.drain(|_| drained += 1);
            assert_eq!((drained, index.get([0, 0, 0])), (count, None));
            bytes.push(arena.used_bytes());
        }
        assert_eq!(bytes, [bytes[0]; 3]);
    }
}
