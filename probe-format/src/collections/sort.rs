//! One stable sort for all types.
//!
//! The standard library's is compiled again for each comparison, at about 10 kB a time, and every program that records
//! would carry them all. This one sorts positions, and then swaps the items into place.

use std::cmp::Ordering;

/// Items by their position, whatever their type.
pub(super) trait Sortable {
    fn compare(&self, a: usize, b: usize) -> Ordering;
    fn swap(&mut self, a: usize, b: usize);
}

impl<T, F: Fn(&T, &T) -> Ordering> Sortable for (&mut [T], F) {
    fn compare(&self, a: usize, b: usize) -> Ordering {
        self.1(&self.0[a], &self.0[b])
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.0.swap(a, b);
    }
}

/// Sorts by a key. Equal items keep their order.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

/// Sorts by a comparison. Equal items keep their order.
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    sort(items.len(), &mut (items, compare));
}

#[inline(never)]
pub(super) fn sort(len: usize, items: &mut dyn Sortable) {
    // For each position, that of the item which belongs there.
    let mut sources = Vec::from_iter(0..len);
    merge_sort(&mut sources, &mut Vec::new(), items);
    // Follows each cycle of that permutation. A position that is done is its own source.
    for start in 0..len {
        let mut here = start;
        loop {
            let source = std::mem::replace(&mut sources[here], here);
            if source == start {
                break;
            }
            items.swap(here, source);
            here = source;
        }
    }
}

fn merge_sort(positions: &mut [usize], front: &mut Vec<usize>, items: &dyn Sortable) {
    let middle = positions.len() / 2;
    if middle == 0 {
        return;
    }
    merge_sort(&mut positions[..middle], front, items);
    merge_sort(&mut positions[middle..], front, items);
    positions[..middle].clone_into(front);
    let mut back = middle;
    for (taken, &position) in front.iter().enumerate() {
        while back < positions.len() && items.compare(positions[back], position).is_lt() {
            positions[taken + back - middle] = positions[back];
            back += 1;
        }
        positions[taken + back - middle] = position;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_order_is_that_of_the_standard_stable_sort() {
        for len in 0..200 {
            let mut items = Vec::from_iter((0..len).map(|number| (number * number % 31, number)));
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::sort_by_key(&mut items, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}
