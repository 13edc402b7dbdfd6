//! The threads of a run, sorted into groups that are in the same place.

use std::ops::RangeInclusive;
use std::sync::Arc;

use probe_format::Probe;
use probe_format::collections::{Map, sort_by_key};

use super::hang::awaited;
use crate::process::State;
use crate::profile::{OpenCall, Profile, RankSet, Summary, ThreadSummary, WaitingTask};
use crate::text::rank_names::{more, name_ranks};

/// A stack is compared with so many of the commonest, which keeps thousands of different ones cheap.
const MOST_COMPARED: usize = 16;
const MOST_AWAITED: usize = 8;

/// Where a thread is, or was when its process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// In at least one recorded call.
    Inside,
    /// In none.
    Outside,
    /// It has ended, or its process has exited while it was in none.
    Ended,
    /// For a future: between two polls, and so on no thread.
    Pending,
}

/// A thread, or a future that it was the last to poll, with its process.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// Its process.
    pub process: &'a Summary,
    /// The thread.
    pub thread: &'a ThreadSummary,
    /// The calls that it is in, outermost first.
    pub open: &'a [OpenCall],
    /// For a future, the time since its latest poll.
    pub idle_ns: u64,
}

/// Threads with the same open calls, whose processes are in the same state.
pub struct Group<'a> {
    /// Where they are.
    pub place: Place,
    /// The state of their processes; `Exited` for all threads that have ended.
    pub state: State,
    /// There is at least one.
    pub members: Vec<Member<'a>>,
    /// How many calls they share with the nearest larger group, if they start alike and then part.
    pub departs_at: Option<usize>,
}

impl<'a> Group<'a> {
    /// The open calls of the first member, outermost first.
    pub fn calls(&self) -> &'a [OpenCall] {
        self.members[0].open
    }

    /// The ranks of its members, in order.
    pub fn ranks(&self) -> Vec<RangeInclusive<u32>> {
        RankSet::from_iter(self.members.iter().filter_map(|member| member.process.facts.rank)).ranges().to_vec()
    }

    /// Lines that say what its ranks wait for in MPI: the first few, unless they are wanted `whole`.
    pub fn awaited(&self, whole: bool) -> Vec<String> {
        let mut ranks = Map::<String, Vec<u32>>::default();
        for Member { process, thread, .. } in self.members.iter().filter(|_| self.place == Place::Inside) {
            awaited(thread).into_iter().for_each(|what| ranks.get_or_default(what).extend(process.facts.rank));
        }
        let left_out = if whole { 0 } else { ranks.len().saturating_sub(MOST_AWAITED) };
        let lines = ranks.iter().take(ranks.len() - left_out).map(|(what, ranks)| {
            format!("{}: {what}", name_ranks(RankSet::from_iter(ranks.iter().copied()).ranges(), whole))
        });
        lines.chain((left_out > 0).then(|| format!("…{}", more(left_out as u64)))).collect()
    }

    /// The shortest and the longest time so far of the call at this depth.
    pub fn open_ns(&self, depth: usize) -> (u64, u64) {
        self.extremes(|member| member.open[depth].open_ns)
    }

    /// The shortest and the longest time since one of its futures was polled.
    pub fn idle_ns(&self) -> (u64, u64) {
        self.extremes(|member| member.idle_ns)
    }

    fn extremes(&self, time: impl Fn(&Member) -> u64) -> (u64, u64) {
        let times = self.members.iter().map(time);
        times.fold((u64::MAX, 0), |(shortest, longest), time| (shortest.min(time), longest.max(time)))
    }

    /// Whether the call at this depth is timed on all of its threads. If not, its times are only upper bounds.
    pub fn is_timed(&self, depth: usize) -> bool {
        self.members.iter().all(|member| member.open[depth].timed)
    }

    fn departure_from(&self, others: &[Self]) -> Option<usize> {
        let larger = others.iter().filter(|other| other.members.len() > self.members.len());
        let shared = |other: &Self| {
            let same = self.calls().iter().zip(other.calls()).take_while(|(a, b)| Arc::ptr_eq(&a.probe, &b.probe));
            let same = same.count();
            (same, same == self.calls().len() && same == other.calls().len())
        };
        larger.map(shared).max().filter(|&(same, equal)| same > 0 && !equal).map(|(same, _)| same)
    }
}

/// Where all threads of a run are.
pub struct Stacks<'a> {
    /// By place, and then the smallest first.
    pub groups: Vec<Group<'a>>,
    /// The futures that wait, the largest group first.
    pub tasks: Vec<Group<'a>>,
    /// How many ended threads have no name on file, because later threads reused their records.
    pub earlier_threads: u64,
    /// The ranks that the launcher started, and of which the profile has no process.
    pub missing_ranks: Vec<RangeInclusive<u32>>,
}

impl<'a> Stacks<'a> {
    /// The ranks that have not exited, and have no thread in any region. In a crash or a hang, such a one is a suspect.
    pub fn ranks_outside(&self) -> RankSet {
        let members = self.groups.iter().filter(|group| group.place == Place::Outside).flat_map(|it| &it.members);
        let idle = members.filter(|member| member.process.threads.iter().all(|thread| thread.open.is_empty()));
        idle.filter_map(|member| member.process.facts.rank).collect()
    }

    /// Groups the threads of a profile.
    pub fn of(profile: &'a Profile) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        let mut indices = Map::default();
        let mut join = |place, state: State, member: Member<'a>| {
            let index = *indices.get_or_insert_with((place, state.word(), identities(member.open)), || {
                groups.push(Group { place, state, members: Vec::new(), departs_at: None });
                groups.len() - 1
            });
            groups[index].members.push(member);
        };
        let mut earlier_threads = 0u64;
        for process in &profile.processes {
            for thread in &process.threads {
                let (place, state) = match process.liveness.state {
                    state if !thread.open.is_empty() => (Place::Inside, state),
                    state if state != State::Exited && !thread.ended => (Place::Outside, state),
                    _ => (Place::Ended, State::Exited),
                };
                join(place, state, Member { process, thread, open: &thread.open, idle_ns: 0 });
                for WaitingTask { open, idle_ns } in thread.tasks.iter().filter(|task| !task.open.is_empty()) {
                    join(Place::Pending, process.liveness.state, Member { process, thread, open, idle_ns: *idle_ns });
                }
                earlier_threads = earlier_threads.saturating_add(thread.occupants.saturating_sub(1));
            }
        }
        sort_by_key(&mut groups, |group| (group.place, group.members.len()));
        let mut tasks = groups.split_off(groups.partition_point(|group| group.place != Place::Pending));
        tasks.reverse();
        let inside = groups.partition_point(|group| group.place == Place::Inside);
        for index in 0..inside {
            groups[index].departs_at =
                groups[index].departure_from(&groups[inside.saturating_sub(MOST_COMPARED)..inside]);
        }
        Self { groups, tasks, earlier_threads, missing_ranks: profile.ranks.missing().ranges().to_vec() }
    }
}

/// All rows of one profile share their probes, so addresses tell them apart.
pub(super) fn identities(calls: &[OpenCall]) -> Vec<*const Probe> {
    calls.iter().map(|call| Arc::as_ptr(&call.probe)).collect()
}
