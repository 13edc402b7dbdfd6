//! Puts what all threads did in order of time, holding about one chunk of each.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use probe_format::collections::Map;

/// Items that come in order on each thread, and wait here for a [`super::Step::Passed`].
pub struct InOrder<T> {
    /// By thread.
    queues: Map<u32, VecDeque<(u64, T)>>,
    /// The first tick of each queue that is not empty.
    heads: BinaryHeap<Reverse<(u64, u32)>>,
}

impl<T> Default for InOrder<T> {
    fn default() -> Self {
        Self { queues: Map::default(), heads: BinaryHeap::new() }
    }
}

impl<T> InOrder<T> {
    /// Takes a thread's next item.
    #[inline]
    pub fn push(&mut self, thread: u32, tick: u64, item: T) {
        let queue = self.queues.get_or_default(thread);
        if queue.is_empty() {
            self.heads.push(Reverse((tick, thread)));
        }
        queue.push_back((tick, item));
    }

    /// A thread's latest item, unless that has been given out.
    pub fn latest(&mut self, thread: u32) -> Option<&mut T> {
        Some(&mut self.queues.get_mut(&thread)?.back_mut()?.1)
    }

    /// Gives out all items up to a tick, each with its thread and its own tick.
    pub fn release<E>(&mut self, last: u64, mut take: impl FnMut(u32, u64, T) -> Result<(), E>) -> Result<(), E> {
        while let Some(&Reverse((_, thread))) = self.heads.peek().filter(|head| head.0.0 <= last) {
            self.heads.pop();
            let until = self.heads.peek().map_or(last, |next| next.0.0.min(last));
            let queue = self.queues.get_or_default(thread);
            while let Some((tick, item)) =
                queue.front().is_some_and(|&(tick, _)| tick <= until).then(|| queue.pop_front()).flatten()
            {
                take(thread, tick, item)?;
            }
            match queue.front() {
                Some(&(tick, _)) => self.heads.push(Reverse((tick, thread))),
                // Its thread may have ended.
                None => queue.shrink_to_fit(),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn items_of_several_threads_come_by_time_and_only_up_to_the_tick() {
        let (mut order, mut taken) = (super::InOrder::default(), Vec::new());
        [(1, 1), (1, 4), (1, 9), (2, 2), (2, 3), (2, 7)]
            .into_iter()
            .for_each(|(thread, tick)| order.push(thread, tick, ()));
        for last in [4, u64::MAX] {
            let take = |_, tick, ()| {
                taken.push((last, tick));
                Ok::<_, ()>(())
            };
            order.release(last, take).unwrap();
        }
        assert_eq!(taken, [(4, 1), (4, 2), (4, 3), (4, 4), (u64::MAX, 7), (u64::MAX, 9)]);
    }
}
