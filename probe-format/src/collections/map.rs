//! A set and a map that keep their entries in vectors.
//!
//! Every program that records also links the reader, and the standard maps are compiled again for each type that they
//! hold. Here the search is compiled once for all types, and an entry takes little more memory than its own size.
//!
//! Entries stay in the order in which they were added, until they are sorted. While that is the order of their keys, as
//! with the ids of a run file, a binary search finds them. The first key out of order builds a hash table, so that no
//! file can make adding slow.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter::Zip;
use std::ops::Index;
use std::{slice, vec};

use super::sort::{Sortable, sort, sort_by};

/// The keys of a set, and one that is looked for, whatever their type.
trait Search {
    /// The number of keys, which as a position stands for the one that is looked for.
    fn end(&self) -> usize;
    /// Compares the key at a position with the one that is looked for.
    fn compare(&self, position: usize) -> Ordering;
    fn hash(&self, position: usize, hasher: &mut dyn Hasher);
}

impl<K: Ord + Hash> Search for (&[K], &K) {
    fn end(&self) -> usize {
        self.0.len()
    }

    fn compare(&self, position: usize) -> Ordering {
        self.0[position].cmp(self.1)
    }

    fn hash(&self, position: usize, mut hasher: &mut dyn Hasher) {
        self.0.get(position).unwrap_or(self.1).hash(&mut hasher);
    }
}

const VACANT: u32 = u32::MAX;

/// The positions of keys by their hash, with linear probing. It is at most half full, or has no slots while the keys
/// are in order.
#[derive(Clone, Default)]
struct Positions {
    /// An address, which the system randomises, so that no file can choose keys that collide.
    seed: u64,
    slots: Box<[u32]>,
}

impl Positions {
    #[inline(never)]
    fn find(&self, search: &dyn Search) -> Option<usize> {
        if !self.slots.is_empty() {
            let found = self.slots[self.slot(search, search.end())];
            return (found != VACANT).then_some(found as usize);
        }
        let (mut low, mut high) = (0, search.end());
        while low < high {
            let middle = low.midpoint(high);
            match search.compare(middle) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some(middle),
                Ordering::Greater => high = middle,
            }
        }
        None
    }

    /// The key's position. A new key gets the one at the end, and the caller must then push it.
    #[inline(never)]
    fn find_or_add(&mut self, search: &dyn Search) -> usize {
        let end = search.end();
        if self.slots.is_empty() && (end == 0 || search.compare(end - 1).is_lt()) {
            return end;
        }
        self.find(search).unwrap_or_else(|| {
            let must_grow = self.slots.len() <= 2 * end;
            if must_grow {
                self.slots = vec![VACANT; (2 * end + 2).next_power_of_two()].into();
                self.seed = self.slots.as_ptr().addr() as u64;
            }
            for position in if must_grow { 0 } else { end }..=end {
                self.slots[self.slot(search, position)] = position as u32;
            }
            end
        })
    }

    /// The first slot, on from the hash of the key at `position`, that is vacant or has the key that is looked for.
    #[inline(never)]
    fn slot(&self, search: &dyn Search, position: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(self.seed);
        search.hash(position, &mut hasher);
        let mask = self.slots.len() - 1;
        let mut slot = hasher.finish() as usize & mask;
        while self.slots[slot] != VACANT && search.compare(self.slots[slot] as usize).is_ne() {
            slot = (slot + 1) & mask;
        }
        slot
    }
}

/// Distinct keys, in the order in which they were added.
#[derive(Clone)]
pub struct Set<K> {
    keys: Vec<K>,
    positions: Positions,
}

impl<K> Default for Set<K> {
    fn default() -> Self {
        Self { keys: Vec::new(), positions: Positions::default() }
    }
}

impl<K: Ord + Hash> Set<K> {
    /// Where the key is among the keys.
    #[inline(never)]
    pub fn position(&self, key: &K) -> Option<usize> {
        self.positions.find(&(&self.keys[..], key))
    }

    /// Where the key is, once it has been added at the end if it is new.
    #[inline(never)]
    pub fn position_or_add(&mut self, key: K) -> usize {
        let position = self.positions.find_or_add(&(&self.keys[..], &key));
        if position == self.keys.len() {
            self.keys.push(key);
        }
        position
    }

    /// Whether it has the key.
    pub fn contains(&self, key: &K) -> bool {
        self.position(key).is_some()
    }

    /// Adds a key, and tells whether it is new.
    pub fn insert(&mut self, key: K) -> bool {
        self.keys.len() == self.position_or_add(key)
    }

    /// Its keys in ascending order.
    pub fn into_sorted(mut self) -> Vec<K> {
        sort_by(&mut self.keys, K::cmp);
        self.keys
    }
}

impl<K> Set<K> {
    /// Its keys.
    pub fn as_slice(&self) -> &[K] {
        &self.keys
    }
}

impl<K: Ord + Hash> Extend<K> for Set<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.position_or_add(key);
        }
    }
}

impl<K: Ord + Hash> FromIterator<K> for Set<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::default();
        set.extend(keys);
        set
    }
}

/// Values by key, in the order in which their keys were added.
#[derive(Clone)]
pub struct Map<K, V> {
    keys: Set<K>,
    values: Vec<V>,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self { keys: Set::default(), values: Vec::new() }
    }
}

#[allow(missing_docs, reason = "they do what those of the standard maps do")]
impl<K: Ord + Hash, V> Map<K, V> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn contains_key(&self, key: &K) -> bool {
        self.keys.contains(key)
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.values.get(self.keys.position(key)?)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.values.get_mut(self.keys.position(key)?)
    }

    pub fn insert(&mut self, key: K, value: V) {
        match self.values.get_mut(self.keys.position_or_add(key)) {
            Some(old) => *old = value,
            None => self.values.push(value),
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.keys.keys.shrink_to_fit();
        self.values.shrink_to_fit();
    }

    pub fn keys(&self) -> slice::Iter<'_, K> {
        self.keys.keys.iter()
    }

    pub fn values(&self) -> slice::Iter<'_, V> {
        self.values.iter()
    }

    pub fn values_mut(&mut self) -> slice::IterMut<'_, V> {
        self.values.iter_mut()
    }

    pub fn iter(&self) -> Zip<slice::Iter<'_, K>, slice::Iter<'_, V>> {
        self.keys().zip(&self.values)
    }

    pub fn iter_mut(&mut self) -> Zip<slice::Iter<'_, K>, slice::IterMut<'_, V>> {
        self.keys.keys.iter().zip(&mut self.values)
    }
}

impl<K: Ord + Hash, V> Map<K, V> {
    /// The key's value, which `make` gives if there is none yet.
    pub fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let position = self.keys.position_or_add(key);
        if position == self.values.len() {
            self.values.push(make());
        }
        &mut self.values[position]
    }

    /// The key's value, which starts as the default.
    #[inline(never)]
    pub fn get_or_default(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert_with(key, V::default)
    }

    /// Puts the entries in the order of their keys.
    #[inline(never)]
    pub fn sort(&mut self) {
        if !std::mem::take(&mut self.keys.positions).slots.is_empty() {
            sort(self.len(), self);
        }
    }

    /// Its values in the order of their keys.
    pub fn into_sorted_values(mut self) -> Vec<V> {
        self.sort();
        self.values
    }

    /// The same keys with other values.
    pub fn map_values<W>(self, change: impl FnMut(V) -> W) -> Map<K, W> {
        Map { keys: self.keys, values: self.values.into_iter().map(change).collect() }
    }
}

impl<K: Ord, V> Sortable for Map<K, V> {
    fn compare(&self, a: usize, b: usize) -> Ordering {
        self.keys.keys[a].cmp(&self.keys.keys[b])
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.keys.keys.swap(a, b);
        self.values.swap(a, b);
    }
}

impl<K: Ord + Hash, V> Index<&K> for Map<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<K: Ord + Hash, V> Extend<(K, V)> for Map<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Ord + Hash, V> FromIterator<(K, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        map.extend(entries);
        map
    }
}

impl<K, V> IntoIterator for Map<K, V> {
    type Item = (K, V);
    type IntoIter = Zip<vec::IntoIter<K>, vec::IntoIter<V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.keys.keys.into_iter().zip(self.values)
    }
}

impl<'a, K: Ord + Hash, V> IntoIterator for &'a Map<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Zip<slice::Iter<'a, K>, slice::Iter<'a, V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, K: Ord + Hash, V> IntoIterator for &'a mut Map<K, V> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = Zip<slice::Iter<'a, K>, slice::IterMut<'a, V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for Map<K, V> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.keys.keys.iter().zip(&self.values)).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_map_has_what_a_b_tree_has_in_whatever_order_keys_come() {
        let orders: [fn(u32) -> u32; 4] = [|n| n, |n| n / 3, |n| 5000 - n, |n| n * n % 1021];
        for key in orders {
            let (mut map, mut expected) = (Map::<u32, u32>::default(), BTreeMap::<u32, u32>::new());
            for number in 0..3000 {
                assert_eq!(map.get(&key(number)), expected.get(&key(number)));
                *map.get_or_default(key(number)) += number;
                *expected.entry(key(number)).or_default() += number;
                if number == 2000 {
                    map.sort();
                }
            }
            map.sort();
            assert_eq!(Vec::from_iter(map), Vec::from_iter(expected));
        }
    }

    #[test]
    fn a_key_keeps_the_position_at_which_it_was_added() {
        let mut set = Set::default();
        assert_eq!(["b", "c", "a", "c", "b", "d"].map(|key| set.position_or_add(key)), [0, 1, 2, 1, 0, 3]);
        assert_eq!([set.insert("a"), set.insert("e")], [false, true]);
        assert_eq!(set.into_sorted(), ["a", "b", "c", "d", "e"]);
    }
}
