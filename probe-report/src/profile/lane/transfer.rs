//! A lane's sums on their way from one rank to another, where they are added to that rank's.

use std::collections::BTreeMap;

use super::{Figure, LaneSums, add, event_row};
use crate::process::add_count;
use crate::profile::spread::Extremes;
use crate::profile::wire::{Wire, wire_struct};
use crate::profile::{Counter, Event, Listed, Phase, Region, TreeNode};

wire_struct!(Region: probe, calls, open, total_ns, self_ns, estimated, self_estimated, min_ns, max_ns, durations,
    polls, cancelled, wait_ns, latencies, allocs, alloc_bytes, counting_ns, forwarded, held_back; spread);
wire_struct!(TreeNode: parent, calls, open, total_ns, self_ns, estimated, self_estimated; probe, spread);
wire_struct!(Event: probe, outcome, count, open, total_ns, max_ns, held_back, sums; spread);
wire_struct!(Phase: probe, count, total_ns; spread);
wire_struct!(Counter: probe, value, count, sum, peak, buckets; spread);

/// Indices are those of the sender's catalog and tree.
pub(in crate::profile) struct Parcel {
    busy_ns: u64,
    overhead_ns: u64,
    budget_millionths: u64,
    regions: BTreeMap<usize, Region>,
    tree: Vec<(Option<usize>, TreeNode)>,
    events: BTreeMap<(usize, Option<String>), Event>,
    payloads: BTreeMap<usize, u64>,
    phases: BTreeMap<usize, Phase>,
    counters: BTreeMap<usize, Counter>,
    extremes: Vec<(Figure, Extremes)>,
}
wire_struct!(Parcel: busy_ns, overhead_ns, budget_millionths, regions, tree, events, payloads, phases, counters, extremes);

impl LaneSums {
    pub fn into_parcel(self) -> Parcel {
        let Self { busy_ns, overhead_ns, budget_millionths, regions, events, payloads, phases, counters, .. } = self;
        let mut tree: Vec<_> = self.tree.into_iter().map(|node| (None, node)).collect();
        self.branches.into_iter().for_each(|((_, index), place)| tree[place].0 = index);
        let extremes = self.spreads.extremes.into_iter().collect();
        Parcel { busy_ns, overhead_ns, budget_millionths, regions, tree, events, payloads, phases, counters, extremes }
    }

    /// `indices` has the place in `catalog` of each of the sender's probes.
    pub fn absorb(&mut self, parcel: Parcel, indices: &[usize], catalog: &[Listed]) -> Option<()> {
        let listed = |theirs: usize| indices.get(theirs).map(|&index| (index, &catalog[index].probe));
        add(&mut self.busy_ns, parcel.busy_ns);
        add(&mut self.overhead_ns, parcel.overhead_ns);
        self.budget_millionths = self.budget_millionths.max(parcel.budget_millionths);
        for (theirs, more) in parcel.regions {
            let (index, probe) = listed(theirs)?;
            self.regions.entry(index).or_insert_with(|| Region::new(probe.clone())).absorb(&more);
        }
        let mut places = Vec::with_capacity(parcel.tree.len());
        for (theirs, more) in parcel.tree {
            let place =
                self.branch(more.parent.and_then(|parent| places.get(parent).copied()), theirs.and_then(listed));
            places.push(place);
            let node = &mut self.tree[place];
            add(&mut node.calls, more.calls);
            add(&mut node.open, more.open);
            add(&mut node.total_ns, more.total_ns);
            add(&mut node.self_ns, more.self_ns);
            node.estimated |= more.estimated;
            node.self_estimated |= more.self_estimated;
        }
        for ((theirs, outcome), more) in parcel.events {
            event_row(&mut self.events, listed(theirs)?, outcome.as_deref()).absorb(more);
        }
        for (theirs, count) in parcel.payloads {
            add(self.payloads.entry(listed(theirs)?.0).or_default(), count);
        }
        for (theirs, more) in parcel.phases {
            let phase = self.phase(listed(theirs)?);
            add(&mut phase.count, more.count);
            add(&mut phase.total_ns, more.total_ns);
        }
        for (theirs, more) in parcel.counters {
            self.counter(listed(theirs)?).absorb(more);
        }
        for (figure, extremes) in parcel.extremes {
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
        self.estimated |= more.estimated;
        self.self_estimated |= more.self_estimated;
        add(&mut self.polls, more.polls);
        add(&mut self.cancelled, more.cancelled);
        add(&mut self.wait_ns, more.wait_ns);
        add(&mut self.counting_ns, more.counting_ns);
        add(&mut self.forwarded, more.forwarded);
        add(&mut self.held_back, more.held_back);
        add(&mut self.allocs, more.allocs);
        add(&mut self.alloc_bytes, more.alloc_bytes);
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
