//! A subprofile's sums on their way from one rank to another, where they are added to that rank's.

use serde::{Deserialize, Serialize};

use super::{ADOPTED, Figure, NO_INDEX, ProfileSums, add, event_row};
use crate::process::add_count;
use crate::profile::spread::Extremes;
use crate::profile::{Counter, Event, Listed, Phase, Region, TreeNode};

/// Indices are those of the sender's catalog and tree.
#[derive(Serialize, Deserialize)]
pub(in crate::profile) struct SentSums {
    busy_ns: u64,
    cpu_ns: u64,
    lacks_cpu_time: bool,
    wall_ns: u64,
    overhead_ns: u64,
    budget_millionths: u64,
    regions: Vec<(usize, Region)>,
    tree: Vec<(Option<usize>, TreeNode)>,
    events: Vec<((usize, Option<String>), Event)>,
    payloads: Vec<(usize, u64)>,
    phases: Vec<(usize, Phase)>,
    counters: Vec<(usize, Counter)>,
    extremes: Vec<(Figure, Extremes)>,
}

impl ProfileSums {
    pub fn into_sent(self) -> SentSums {
        let probes = self
            .branches
            .as_slice()
            .iter()
            .map(|&(_, index)| (index != NO_INDEX).then_some((index & !ADOPTED) as usize));
        let tree = probes.zip(self.tree).collect();
        SentSums {
            busy_ns: self.busy_ns,
            cpu_ns: self.cpu_ns,
            lacks_cpu_time: self.lacks_cpu_time,
            wall_ns: self.wall_ns,
            overhead_ns: self.overhead_ns,
            budget_millionths: self.budget_millionths,
            regions: Vec::from_iter(self.regions),
            tree,
            events: Vec::from_iter(self.events),
            payloads: Vec::from_iter(self.payloads),
            phases: Vec::from_iter(self.phases),
            counters: Vec::from_iter(self.counters),
            extremes: Vec::from_iter(self.spreads.extremes),
        }
    }

    /// `indices` has the place in `catalog` of each of the sender's probes.
    pub fn absorb(&mut self, sent: SentSums, indices: &[usize], catalog: &[Listed]) -> Option<()> {
        let listed = |theirs: usize| indices.get(theirs).map(|&index| (index, &catalog[index].probe));
        add(&mut self.busy_ns, sent.busy_ns);
        add(&mut self.cpu_ns, sent.cpu_ns);
        self.lacks_cpu_time |= sent.lacks_cpu_time;
        self.wall_ns = self.wall_ns.max(sent.wall_ns);
        add(&mut self.overhead_ns, sent.overhead_ns);
        self.budget_millionths = self.budget_millionths.max(sent.budget_millionths);
        for (theirs, more) in sent.regions {
            let (index, probe) = listed(theirs)?;
            self.regions.get_or_insert_with(index, || Region::new(probe.clone())).absorb(&more);
        }
        let mut places = Vec::with_capacity(sent.tree.len());
        for (theirs, more) in sent.tree {
            let place = self.branch(
                more.parent.and_then(|parent| places.get(parent).copied()),
                theirs.and_then(listed),
                more.adopted,
            );
            places.push(place);
            let node = &mut self.tree[place];
            add(&mut node.calls, more.calls);
            add(&mut node.open, more.open);
            add(&mut node.total_ns, more.total_ns);
            add(&mut node.self_ns, more.self_ns);
            add(&mut node.cpu_ns, more.cpu_ns);
            add(&mut node.self_cpu_ns, more.self_cpu_ns);
            add(&mut node.wait_ns, more.wait_ns);
            node.amounts.add(&more.amounts);
            node.spinning.add([more.spinning.total_ns(), more.spinning.self_ns()]);
            node.throttled |= more.throttled;
            node.estimated |= more.estimated;
            node.self_estimated |= more.self_estimated;
        }
        for ((theirs, outcome), more) in sent.events {
            event_row(&mut self.events, listed(theirs)?, outcome.as_deref()).absorb(more);
        }
        for (theirs, count) in sent.payloads {
            add(self.payloads.get_or_default(listed(theirs)?.0), count);
        }
        for (theirs, more) in sent.phases {
            let phase = self.phase(listed(theirs)?);
            add(&mut phase.count, more.count);
            add(&mut phase.total_ns, more.total_ns);
        }
        for (theirs, more) in sent.counters {
            self.counter(listed(theirs)?).absorb(more);
        }
        for (figure, extremes) in sent.extremes {
            let figure = match figure {
                Figure::Row(theirs) => Figure::Row(listed(theirs)?.0),
                Figure::Node(theirs) => Figure::Node(*places.get(theirs)?),
                Figure::EventTime((theirs, outcome)) => Figure::EventTime((listed(theirs)?.0, outcome)),
                Figure::EventCount((theirs, outcome)) => Figure::EventCount((listed(theirs)?.0, outcome)),
            };
            self.spreads.absorb(figure, extremes);
        }
        Some(())
    }
}

impl Region {
    fn absorb(&mut self, more: &Self) {
        if more.durations.count() > 0 {
            self.min_ns = if self.durations.count() > 0 { self.min_ns.min(more.min_ns) } else { more.min_ns };
        }
        self.max_ns = self.max_ns.max(more.max_ns);
        add(&mut self.calls, more.calls);
        add(&mut self.open, more.open);
        add(&mut self.total_ns, more.total_ns);
        add(&mut self.self_ns, more.self_ns);
        add(&mut self.cpu_ns, more.cpu_ns);
        add(&mut self.self_cpu_ns, more.self_cpu_ns);
        add(&mut self.preempted_ns, more.preempted_ns);
        self.estimated |= more.estimated;
        self.self_estimated |= more.self_estimated;
        self.throttled |= more.throttled;
        add(&mut self.polls, more.polls);
        add(&mut self.cancelled, more.cancelled);
        add(&mut self.wait_ns, more.wait_ns);
        add(&mut self.latency_ns, more.latency_ns);
        add(&mut self.pending, more.pending);
        add(&mut self.counting_ns, more.counting_ns);
        add(&mut self.forwarded, more.forwarded);
        add(&mut self.held_back, more.held_back);
        self.amounts.add(&more.amounts);
        self.spinning.add([more.spinning.total_ns(), more.spinning.self_ns()]);
        for (own, more) in [(&mut self.durations, &more.durations), (&mut self.latencies, &more.latencies)] {
            more.counts().iter().for_each(|&(nanos, count)| add_count(&mut own.0, nanos, count));
        }
    }
}

impl Event {
    fn absorb(&mut self, more: Self) {
        add(&mut self.count, more.count);
        add(&mut self.open, more.open);
        add(&mut self.total_ns, more.total_ns);
        self.max_ns = self.max_ns.max(more.max_ns);
        add(&mut self.held_back, more.held_back);
        more.durations.counts().iter().for_each(|&(nanos, count)| add_count(&mut self.durations.0, nanos, count));
        for (field, total) in more.sums {
            match self.sums.iter_mut().find(|(known, _)| *known == field) {
                Some((_, sum)) => *sum = sum.plus(total),
                None => self.sums.push((field, total)),
            }
        }
    }
}

impl Counter {
    fn absorb(&mut self, more: Self) {
        add(&mut self.count, more.count);
        self.value = self.value.saturating_add(more.value);
        self.sum = self.sum.saturating_add(more.sum);
        self.peak = self.peak.max(more.peak);
        more.buckets.into_iter().for_each(|(bucket, count)| add_count(&mut self.buckets, bucket, count));
    }
}
