//! A hash table that any thread may read without the lock. Only the lock's holder adds to it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::index::hash;
use super::{Arena, Key};

const FIRST_LENGTH: usize = 64;

type Entries<T> = &'static [OnceLock<(Key, &'static T)>];

/// Nothing is ever removed or moved. It grows into a copy of twice the length, and readers of the old one are safe.
pub struct SharedTable<T: 'static> {
    copies: [OnceLock<Entries<T>>; 26],
    latest: AtomicUsize,
    used: AtomicUsize,
}

/// The entry that has the key, or the empty one where it belongs.
fn find<T>(entries: Entries<T>, key: Key) -> Option<&'static OnceLock<(Key, &'static T)>> {
    let (before, from_home) = entries.split_at_checked((hash(key) >> (u64::BITS - entries.len().ilog2())) as usize)?;
    from_home.iter().chain(before).find(|entry| entry.get().is_none_or(|&(found, _)| found == key))
}

impl<T> SharedTable<T> {
    pub fn new(arena: &Arena) -> Option<&'static Self> {
        let table = arena.keep(Self { copies: [const { OnceLock::new() }; _], latest: 0.into(), used: 0.into() })?;
        table.copies[0].set(arena.slice(FIRST_LENGTH, |_| OnceLock::new())?).ok()?;
        Some(table)
    }

    fn entries(&self) -> Option<Entries<T>> {
        self.copies.get(self.latest.load(Acquire))?.get().copied()
    }

    /// It may miss a value that is being added just now.
    pub fn get(&self, key: Key) -> Option<&'static T> {
        find(self.entries()?, key)?.get().filter(|&&(found, _)| found == key).map(|&(_, value)| value)
    }

    /// `None` if the key is there already, or there is no memory.
    pub fn add(&self, key: Key, value: &'static T, arena: &Arena) -> Option<()> {
        let mut entries = self.entries()?;
        if 2 * self.used.load(Relaxed) >= entries.len() {
            let (larger, next): (Entries<T>, _) =
                (arena.slice(2 * entries.len(), |_| OnceLock::new())?, self.latest.load(Relaxed) + 1);
            entries.iter().filter_map(OnceLock::get).try_for_each(|&entry| find(larger, entry.0)?.set(entry).ok())?;
            self.copies.get(next)?.set(larger).ok()?;
            self.latest.store(next, Release);
            entries = larger;
        }
        find(entries, key)?.set((key, value)).ok()?;
        self.used.fetch_add(1, Relaxed);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_finds_every_earlier_value_while_the_table_grows() {
        let (arena, added) = (Arena::new(), AtomicUsize::new(0));
        let (table, key) = (SharedTable::<usize>::new(&arena).unwrap(), |number: usize| [16 * number, 1, 0]);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                for number in 0..5000 {
                    while added.load(Acquire) <= number {
                        std::thread::yield_now();
                    }
                    assert_eq!(table.get(key(number)), Some(&number));
                }
            });
            for number in 0..5000 {
                table.add(key(number), arena.keep(number).unwrap(), &arena).unwrap();
                added.store(number + 1, Release);
            }
        });
        assert_eq!((table.get(key(5000)), table.add(key(7), &0, &arena)), (None, None));
    }
}
