//! A bounded sample of what must have happened in order on two ranks, whatever their clocks say.

use std::collections::{BTreeMap, BTreeSet};

use super::Member;

/// The samples of all pairs together stay near this many for each peer of a rank.
const ROOM_FOR_ALL: usize = 1 << 16;

/// Those ids that have enough leading zeros, so that two ranks keep the same ones without knowing of each other.
struct Sample<T> {
    zeros: u32,
    kept: BTreeMap<u64, T>,
}

impl<T> Default for Sample<T> {
    fn default() -> Self {
        Self { zeros: 0, kept: BTreeMap::new() }
    }
}

impl<T> Sample<T> {
    fn add(&mut self, id: u64, value: T, most: usize) {
        self.kept.extend((id.leading_zeros() >= self.zeros).then_some((id, value)));
        while self.kept.len() > most {
            self.zeros += 1;
            self.kept.retain(|id, _| id.leading_zeros() >= self.zeros);
        }
    }

    fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = [&'a T; 2]> {
        self.kept.iter().filter_map(|(id, own)| Some([own, other.kept.get(id)?]))
    }
}

/// A time on one rank, and one on another that cannot be earlier. Each is by its own rank's clock.
pub type Order = [u64; 2];

pub struct Evidence {
    most: usize,
    /// By sender and receiver: when sends began, and when receives ended.
    messages: BTreeMap<[Member; 2], [Sample<u64>; 2]>,
    /// The beginning and the end of calls that all members are in at one moment.
    meetings: BTreeMap<Member, Sample<[u64; 2]>>,
    /// Those of `MPI_Init` and `MPI_Finalize`, which are meetings in the usual MPIs, but need not be.
    ends: BTreeMap<(Member, bool), [u64; 2]>,
}

impl Evidence {
    pub fn new(ranks: usize) -> Self {
        let (messages, meetings, ends) = Default::default();
        Self { most: (ROOM_FOR_ALL / ranks.max(1)).clamp(16, 4096), messages, meetings, ends }
    }

    pub fn add_message(&mut self, pair: [Member; 2], side: usize, id: u64, time: u64) {
        self.messages.entry(pair).or_default()[side].add(id, time, self.most);
    }

    pub fn add_meeting(&mut self, member: Member, id: u64, times: [u64; 2]) {
        self.meetings.entry(member).or_default().add(id, times, self.most);
    }

    pub fn add_end(&mut self, member: Member, is_last: bool, times: [u64; 2]) {
        self.ends.insert((member, is_last), times);
    }

    /// Those between which there were messages, the lower first.
    pub fn pairs(&self) -> BTreeSet<[Member; 2]> {
        self.messages.keys().filter(|[from, to]| from != to).map(|&[from, to]| [from.min(to), from.max(to)]).collect()
    }

    pub fn by_messages(&self, pair: [Member; 2]) -> impl Iterator<Item = Order> {
        self.messages
            .get(&pair)
            .into_iter()
            .flat_map(|[sent, received]| sent.beside(received))
            .map(|both| both.map(|time| *time))
    }

    pub fn by_meetings(&self, [first, second]: [Member; 2]) -> impl Iterator<Item = Order> {
        let both = self.meetings.get(&first).zip(self.meetings.get(&second));
        both.into_iter().flat_map(|(first, second)| first.beside(second)).map(|[first, second]| [first[0], second[1]])
    }

    pub fn by_ends(&self, [first, second]: [Member; 2]) -> impl Iterator<Item = Order> {
        let order = move |is_last| Some([self.ends.get(&(first, is_last))?[0], self.ends.get(&(second, is_last))?[1]]);
        [false, true].into_iter().filter_map(order)
    }

    /// When `MPI_Init` returned, which is at about one time on all ranks.
    pub fn start(&self, member: Member) -> Option<u64> {
        Some(self.ends.get(&(member, false))?[1])
    }
}
