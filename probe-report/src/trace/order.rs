//! Puts what all threads did in order of time, holding about one chunk of each.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use probe_format::collections::Set;

/// Items that come in order on each thread, and wait here for a [`super::Step::Passed`].
pub struct InOrder<T> {
    threads: Set<u32>,
    /// In the order of the threads.
    queues: Vec<VecDeque<(u64, T)>>,
    /// The index of the latest thread, which changes only between chunks.
    latest: usize,
    /// The first tick of each queue that is not empty, with its index.
    heads: BinaryHeap<Reverse<(u64, usize)>>,
}

impl<T> Default for InOrder<T> {
    fn default() -> Self {
        Self { threads: Set::default(), queues: Vec::new(), latest: 0, heads: BinaryHeap::new() }
    }
}

impl<T> InOrder<T> {
    #[inline]
    fn index_of(&mut self, thread: u32) -> usize {
        if self.threads.as_slice().get(self.latest) != Some(&thread) {
            self.latest = self.threads.position_or_add(thread);
            self.queues.resize_with(self.threads.as_slice().len(), VecDeque::new);
        }
        self.latest
    }

    /// Takes a thread's next item.
    #[inline]
    pub fn push(&mut self, thread: u32, tick: u64, item: T) {
        let index = self.index_of(thread);
        let queue = &mut self.queues[index];
        if queue.is_empty() {
            self.heads.push(Reverse((tick, index)));
        }
        queue.push_back((tick, item));
    }

    /// A thread's latest item, unless that has been given out.
    pub fn latest(&mut self, thread: u32) -> Option<&mut T> {
        let index = self.index_of(thread);
        Some(&mut self.queues[index].back_mut()?.1)
    }

    /// Gives out all items up to a tick, each with its thread and its own tick.
    pub fn release<E>(&mut self, last: u64, mut take: impl FnMut(u32, u64, T) -> Result<(), E>) -> Result<(), E> {
        while let Some(&Reverse((_, index))) = self.heads.peek().filter(|head| head.0.0 <= last) {
            self.heads.pop();
            let until = self.heads.peek().map_or(last, |next| next.0.0.min(last));
            let (thread, queue) = (self.threads.as_slice()[index], &mut self.queues[index]);
            while let Some((tick, item)) =
                queue.front().is_some_and(|&(tick, _)| tick <= until).then(|| queue.pop_front()).flatten()
            {
                take(thread, tick, item)?;
            }
            match queue.front() {
                Some(&(tick, _)) => self.heads.push(Reverse((tick, index))),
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
