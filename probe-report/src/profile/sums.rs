//! Sums threads into a subprofile. Every sum saturates, because a damaged file may hold any number.

#[cfg(feature = "reduction")]
pub(super) mod transfer;

use std::sync::Arc;

use probe_format::collections::{Map, Set, sort_by};
use probe_format::layout::node;
use probe_format::{Clock, Kind, Probe};

use super::recursion::recursive_edges;
use super::spinning::sum_over_calls;
use super::spread::Spreads;
use super::tree::{complete_adopted_totals, find_own_waits, prune, sum_branches};
use super::{Counter, Distribution, Event, Listed, Number, Owner, Phase, Region, Subprofile, TreeNode};
use crate::process::Process;
use crate::process::add_count;
use crate::process::{Node, RegionStats, Row, RowKey, Thread};

/// Half the size of an `Option`, in a key that each node of a tree has.
const NO_INDEX: u32 = u32::MAX;
/// Added to the probe's index in that key.
const ADOPTED: u32 = 1 << 31;

/// A process, with the place of each of its probes in the merged catalog.
pub(super) struct Source<'a> {
    pub process: &'a Process,
    pub indices: &'a Map<u32, usize>,
    pub catalog: &'a [Listed],
}

impl Source<'_> {
    #[inline(never)]
    pub fn probe(&self, id: u32) -> Option<(usize, &Arc<Probe>)> {
        self.indices.get(&id).map(|&index| (index, &self.catalog[index].probe))
    }
}

/// Names a figure whose spread over the ranks is kept: a row by its catalog index, or a node by its index in the tree.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Figure {
    /// Of a region, a phase or a counter.
    Row(usize),
    Node(usize),
    EventTime((usize, Option<String>)),
    EventCount((usize, Option<String>)),
}

/// Rows by their probe's index in the catalog.
#[derive(Default)]
pub(super) struct ProfileSums {
    busy_ns: u64,
    cpu_ns: u64,
    lacks_cpu_time: bool,
    wall_ns: u64,
    overhead_ns: u64,
    budget_millionths: u64,
    regions: Map<usize, Region>,
    tree: Vec<TreeNode>,
    /// For each node of the tree, the index of its parent and that of its probe, or [`NO_INDEX`].
    branches: Set<(u32, u32)>,
    events: Map<(usize, Option<String>), Event>,
    /// The first in the alphabet of each event's outcomes.
    first_outcomes: Map<usize, String>,
    /// How often each event was a region's payload.
    payloads: Map<usize, u64>,
    /// The index of each of an event's sums, by the event's key and the field's name.
    sums: Map<(usize, Option<String>, String), usize>,
    phases: Map<usize, Phase>,
    counters: Map<usize, Counter>,
    spreads: Spreads<Figure>,
}

/// Those of one node of a thread.
struct Times {
    total_ns: u64,
    self_ns: u64,
    cpu_ns: u64,
    self_cpu_ns: u64,
    preempted_ns: u64,
    wait_ns: u64,
    /// What the two CPU times leave out.
    spinning: [u64; 2],
}

impl Times {
    /// `in_mpi` is the CPU time of the MPI calls at and below it.
    fn of(process: &Process, thread: &Thread, (id, node): (u32, &Node), in_mpi: u64) -> Self {
        let [cpu, own_cpu] = if process.has_cpu_time() { thread.cpu_ticks(id, node) } else { [node.total, node.own] };
        let (waited, is_mpi) = (thread.waits.get(&id).copied().unwrap_or_default(), process.is_mpi_call(node.probe));
        // A rank that waits for another gives its core away on purpose.
        let preempted = if is_mpi { 0 } else { waited.preempted.min(node.own - own_cpu) };
        let [total_ns, self_ns, cpu_ns, self_cpu_ns, preempted_ns, wait_ns, in_mpi_ns] =
            [node.total, node.own, cpu, own_cpu, preempted, waited.pending, in_mpi]
                .map(|ticks| process.clock.nanos(ticks));
        let spinning = [in_mpi_ns.min(cpu_ns), if is_mpi && process.has_cpu_time() { self_cpu_ns } else { 0 }];
        let (cpu_ns, self_cpu_ns) = (cpu_ns - spinning[0], self_cpu_ns - spinning[1]);
        Self { total_ns, self_ns, cpu_ns, self_cpu_ns, preempted_ns, wait_ns, spinning }
    }
}

fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

impl ProfileSums {
    /// Says which rank the threads and gauges that follow belong to.
    pub fn turn_to(&mut self, rank: Option<u32>) {
        self.spreads.turn_to(rank);
    }

    /// Gives each row its spread, once all of so many ranks are added.
    pub fn spread_over(&mut self, ranks: u64) {
        self.turn_to(None);
        let spread = |figure| self.spreads.over(ranks, &figure);
        self.regions.iter_mut().for_each(|(&index, row)| row.spread = spread(Figure::Row(index)));
        self.phases.iter_mut().for_each(|(&index, row)| row.spread = spread(Figure::Row(index)));
        self.counters.iter_mut().for_each(|(&index, row)| row.spread = spread(Figure::Row(index)));
        self.tree
            .iter_mut()
            .enumerate()
            .for_each(|(place, node)| node.spread = spread(Figure::Node(place)).map(Box::new));
        for (key, row) in &mut self.events {
            row.spread = spread(if row.total_ns > 0 { Figure::EventTime } else { Figure::EventCount }(key.clone()));
        }
    }

    pub fn add_thread(&mut self, source: &Source, thread: &Thread) {
        let clock = &source.process.clock;
        self.lacks_cpu_time |= !source.process.has_cpu_time();
        self.wall_ns = self.wall_ns.max(source.process.wall_ns());
        let mut places = Map::default();
        let on_a_core = |id, node: &Node| if source.process.has_cpu_time() { thread.cpu_ticks(id, node)[1] } else { 0 };
        let in_mpi = sum_over_calls(source.process, thread, &on_a_core);
        for (&id, node) in &thread.nodes {
            let parent = match places.get(&node.parent) {
                None if node.parent == node::ROOT => None,
                None => Some(self.branch(None, None, false)),
                Some(&place) => place,
            };
            // A later release may record sorts of probes that this one skips. Their callees move up to the caller.
            let Some((index, probe)) = source.probe(node.probe) else {
                places.insert(id, parent);
                continue;
            };
            let place = self.branch(parent, Some((index, probe)), node.adopted);
            places.insert(id, Some(place));
            let times = Times::of(source.process, thread, (id, node), in_mpi.get(&id).copied().unwrap_or(0));
            self.add_node(place, (index, probe), node, times);
            if source.process.probes.get(&node.probe).is_some_and(|own| own.throttled) {
                self.tree[place].throttled = true;
                self.regions.get_mut(&index).into_iter().for_each(|region| region.throttled = true);
            }
        }
        source.process.each_sample(thread, &mut |id, place, hits| {
            let Some((index, _)) = thread.nodes.get(&id).and_then(|node| source.probe(node.probe)) else { return };
            let branch = places.get(&id).copied().flatten().map(|branch| &mut self.tree[branch].inside);
            let region = self.regions.get_mut(&index).map(|region| &mut region.inside);
            branch.into_iter().chain(region).for_each(|inside| inside.add(place, hits));
        });
        for (&id, stats) in &thread.region_stats {
            if let Some(region) = source.probe(id).and_then(|(index, _)| self.regions.get_mut(&index)) {
                add_stats(region, stats, clock);
            }
        }
        self.add_overhead(source, thread);
        for (key, row) in thread.rows.iter().filter(|(_, row)| row.count != 0 || row.total != 0) {
            self.add_row(source, thread, key, row);
        }
        self.add_held_back_intervals(source, thread);
        // An open interval has no outcome yet, and only its outermost entry counts.
        let mut seen = Set::default();
        for open in &thread.open {
            let event = source.probe(open.probe).filter(|(_, probe)| probe.kind == Kind::Event);
            if let Some(event) = event.filter(|(index, _)| seen.insert(*index)) {
                let row = event_row(&mut self.events, event, None);
                add(&mut row.open, 1);
                add(&mut row.total_ns, clock.nanos(open.certain_ticks));
                self.spreads.add(Figure::EventTime((event.0, None)), clock.nanos(open.certain_ticks));
            }
        }
    }

    fn add_held_back_intervals(&mut self, source: &Source, thread: &Thread) {
        for (&id, stats) in thread.region_stats.iter().filter(|(_, stats)| stats.held_back > 0) {
            let Some(event) = source.probe(id).filter(|(_, probe)| probe.kind == Kind::Event) else { continue };
            let has_plain_row = self.events.contains_key(&(event.0, None));
            let outcome = self.first_outcomes.get(&event.0).filter(|_| !has_plain_row).cloned();
            add(&mut event_row(&mut self.events, event, outcome.as_deref()).held_back, stats.held_back);
        }
    }

    /// Estimates what the probes cost. Instants, phases and counters are left out, but for their first uses.
    fn add_overhead(&mut self, source: &Source, thread: &Thread) {
        let Process { clock, costs, usage, .. } = source.process;
        self.budget_millionths = self.budget_millionths.max(costs.budget_millionths);
        let (mut all_timed, mut warm_ns) = (0, 0);
        for (id, effort) in thread.efforts() {
            let timed = match source.probe(id).and_then(|(index, _)| self.regions.get_mut(&index)) {
                Some(region) => {
                    let counting_ns = clock.nanos(costs.of_untimed(effort.untimed, effort.framed));
                    add(&mut region.counting_ns, counting_ns);
                    add(&mut self.overhead_ns, counting_ns);
                    effort.timed
                }
                // An interval keeps no histogram, but each one is timed.
                None => effort.timed.saturating_add(effort.untimed),
            };
            add(&mut all_timed, timed);
            add(&mut warm_ns, clock.nanos(costs.of_timed(timed)));
        }
        // A file of the first release has no CPU time to hold a higher estimate to.
        let whole_ns = usage.map(|_| clock.nanos(thread.cost_of_calls(costs, all_timed).saturating_add(thread.upkeep)));
        add(&mut self.overhead_ns, whole_ns.unwrap_or(warm_ns));
    }

    fn branch(&mut self, parent: Option<usize>, probe: Option<(usize, &Arc<Probe>)>, adopted: bool) -> usize {
        let narrow = |index: Option<usize>| index.map_or(NO_INDEX, |index| index as u32);
        let key = (narrow(parent), narrow(probe.map(|(index, _)| index)) | if adopted { ADOPTED } else { 0 });
        let place = self.branches.position_or_add(key);
        if place == self.tree.len() {
            self.tree.push(TreeNode {
                probe: probe.map(|(_, probe)| probe.clone()),
                parent,
                adopted,
                ..TreeNode::default()
            });
        }
        place
    }

    fn add_node(&mut self, place: usize, (index, probe): (usize, &Arc<Probe>), node: &Node, times: Times) {
        let Times { total_ns, self_ns, cpu_ns, self_cpu_ns, preempted_ns, wait_ns, spinning } = times;
        let branch = &mut self.tree[place];
        add(&mut branch.calls, node.calls);
        add(&mut branch.open, node.open.into());
        add(&mut branch.total_ns, total_ns);
        add(&mut branch.self_ns, self_ns);
        add(&mut branch.cpu_ns, cpu_ns);
        add(&mut branch.self_cpu_ns, self_cpu_ns);
        add(&mut branch.wait_ns, wait_ns);
        branch.amounts.add(&node.amounts);
        branch.spinning.add(spinning);
        branch.estimated |= node.estimated;
        branch.self_estimated |= node.self_estimated;
        add(&mut self.busy_ns, self_ns);
        add(&mut self.cpu_ns, self_cpu_ns);
        self.spreads.add(Figure::Node(place), total_ns);
        if probe.kind.is_region() && node.calls | u64::from(node.open) | node.total != 0 {
            let region = self.regions.get_or_insert_with(index, || Region::new(probe.clone()));
            add(&mut region.calls, node.calls);
            add(&mut region.open, node.open.into());
            add(&mut region.total_ns, total_ns);
            add(&mut region.self_ns, self_ns);
            add(&mut region.cpu_ns, cpu_ns);
            add(&mut region.self_cpu_ns, self_cpu_ns);
            add(&mut region.preempted_ns, preempted_ns);
            region.estimated |= node.estimated;
            region.self_estimated |= node.self_estimated;
            region.amounts.add(&node.amounts);
            region.spinning.add(spinning);
            self.spreads.add(Figure::Row(index), total_ns);
        }
    }

    fn add_row(&mut self, source: &Source, thread: &Thread, key: &RowKey, row: &Row) {
        let Some((index, probe)) = source.probe(key.probe) else { return };
        let Process { clock, probes, .. } = source.process;
        if probe.kind == Kind::Phase {
            let phase = self.phase((index, probe));
            add(&mut phase.count, row.count);
            add(&mut phase.total_ns, clock.nanos(row.total));
            self.spreads.add(Figure::Row(index), clock.nanos(row.total));
        } else if probe.kind.is_counter() {
            // A counter has one row. Any others in a damaged file must not each add its histogram again.
            let stats = thread.region_stats.get(&key.probe).filter(|_| (key.event, key.outcome) == (key.probe, 0));
            let value = add_to_counter(self.counter((index, probe)), row, stats, clock);
            self.spreads.add(Figure::Row(index), value);
        } else if let Some(payload) = probes.get(&key.event) {
            let outcome = payload.schema.outcome(key.outcome);
            if let Some((carried, _)) = source.probe(key.event).filter(|_| key.event != key.probe) {
                add(self.payloads.get_or_default(carried), row.count);
            }
            // A region's plain payloads would only repeat the region's own row.
            if probe.kind.is_region() && outcome.is_none() && row.sums.is_empty() {
                return;
            }
            if let Some(outcome) = outcome.filter(|&it| self.first_outcomes.get(&index).is_none_or(|first| it < first))
            {
                self.first_outcomes.insert(index, outcome.to_owned());
            }
            let event = event_row(&mut self.events, (index, probe), outcome);
            add(&mut event.count, row.count);
            add(&mut event.total_ns, clock.nanos(row.total));
            self.spreads.add(Figure::EventTime((index, event.outcome.clone())), clock.nanos(row.total));
            self.spreads.add(Figure::EventCount((index, event.outcome.clone())), row.count);
            event.max_ns = event.max_ns.max(clock.nanos(row.max));
            event.durations.add(&row.durations, clock);
            for (field, total) in payload.schema.summed(key.outcome).zip(&row.sums) {
                let more =
                    if field.is_float() { Number::Float(total.float()) } else { Number::Integer(total.integer()) };
                let key = (index, event.outcome.clone(), field.name.clone());
                let at = *self.sums.get_or_insert_with(key, || event.sums.len());
                match event.sums.get_mut(at) {
                    Some((_, sum)) => *sum = sum.plus(more),
                    None => event.sums.push((field.name.clone(), more)),
                }
            }
        }
    }

    fn phase(&mut self, (index, probe): (usize, &Arc<Probe>)) -> &mut Phase {
        self.phases.get_or_insert_with(index, || Phase { probe: probe.clone(), count: 0, total_ns: 0, spread: None })
    }

    fn counter(&mut self, (index, probe): (usize, &Arc<Probe>)) -> &mut Counter {
        let peak = if probe.kind == Kind::Gauge { i64::MIN.into() } else { 0 };
        let new =
            || Counter { probe: probe.clone(), value: 0, count: 0, sum: 0, peak, spread: None, buckets: Vec::new() };
        self.counters.get_or_insert_with(index, new)
    }

    pub fn add_gauges(&mut self, source: &Source) {
        for (&id, gauge) in &source.process.gauges {
            if let Some(probe) = source.probe(id) {
                let counter = self.counter(probe);
                counter.value += i128::from(gauge.value);
                counter.peak = counter.peak.max(gauge.peak.into());
                self.spreads.add(Figure::Row(probe.0), gauge.peak.try_into().unwrap_or(0));
            }
        }
    }

    /// The catalog index of each row, with its count.
    pub fn counts(&self) -> impl Iterator<Item = (usize, u64)> {
        let regions = self.regions.iter().map(|(&index, row)| (index, row.calls));
        let events = self.events.iter().filter(|(_, row)| row.probe.kind == Kind::Event);
        let phases = self.phases.iter().map(|(&index, row)| (index, row.count));
        let counters = self.counters.iter().map(|(&index, row)| (index, row.count));
        let payloads = self.payloads.iter().map(|(&index, &count)| (index, count));
        regions.chain(events.map(|((index, _), row)| (*index, row.count))).chain(payloads).chain(phases).chain(counters)
    }

    /// Each node's own time counts for the nearest async region at or above it, in whose polls it was.
    fn add_own_latencies(&mut self) {
        let mut nearest: Vec<u32> = Vec::new();
        let has_any = self.regions.values().any(Region::is_async);
        for (node, &(_, key)) in self.tree.iter().zip(self.branches.as_slice()).filter(|_| has_any) {
            let own = Some(key & !ADOPTED).filter(|&it| self.regions.get(&(it as usize)).is_some_and(Region::is_async));
            let index = own.or(node.parent.filter(|_| !node.adopted).map(|parent| nearest[parent])).unwrap_or(NO_INDEX);
            nearest.push(index);
            if let Some(region) = self.regions.get_mut(&(index as usize)) {
                add(&mut region.own_wait_ns, node.own_wait_ns);
                add(&mut region.own_latency_ns, node.own_wait_ns.saturating_add(node.self_ns));
            }
        }
    }

    /// Marks the rows and the nodes that are part of a recursion, and returns who calls whom in it.
    fn mark_recursions(&mut self) -> Vec<[Arc<Probe>; 2]> {
        let probe_of = |place: usize| (self.branches.as_slice()[place].1 & !ADOPTED) as usize;
        let edges = recursive_edges(&self.tree, &probe_of);
        let (callees, mut probes) = (Set::from_iter(edges.iter().map(|edge| edge[1])), Map::default());
        for (place, node) in self.tree.iter_mut().enumerate().filter(|(place, _)| callees.contains(&probe_of(*place))) {
            node.recursive = true;
            probes.insert(probe_of(place), place);
        }
        self.regions.iter_mut().for_each(|(index, row)| row.recursive = callees.contains(index));
        self.events.iter_mut().for_each(|((index, _), row)| row.recursive = callees.contains(index));
        let probe = |index| self.tree[*probes.get(&index)?].probe.clone();
        edges.iter().filter_map(|&[caller, callee]| Some([probe(caller)?, probe(callee)?])).collect()
    }

    pub fn finish(mut self, owner: Owner) -> Subprofile {
        find_own_waits(&mut self.tree);
        self.add_own_latencies();
        let recursions = self.mark_recursions();
        drop(self.branches);
        let mut subprofile = Subprofile {
            owner,
            busy_ns: self.busy_ns,
            cpu_ns: self.cpu_ns,
            has_cpu_time: !self.lacks_cpu_time,
            wall_ns: self.wall_ns,
            left_out: [0; 2],
            overhead_ns: self.overhead_ns,
            budget_millionths: self.budget_millionths,
            regions: self.regions.into_sorted_values(),
            categories: Vec::new(),
            tree: self.tree,
            recursions,
            events: self.events.into_sorted_values(),
            phases: self.phases.into_sorted_values(),
            counters: self.counters.into_sorted_values(),
        };
        complete_adopted_totals(&mut subprofile.tree);
        sum_branches(&mut subprofile.tree);
        prune(&mut subprofile.tree, |node| !node.is_empty());
        sort_by(&mut subprofile.regions, |a, b| {
            b.self_ns.cmp(&a.self_ns).then_with(|| a.probe.name.cmp(&b.probe.name))
        });
        sort_by(&mut subprofile.events, |a, b| (&a.probe.name, &a.probe.path).cmp(&(&b.probe.name, &b.probe.path)));
        sort_by(&mut subprofile.phases, |a, b| a.probe.group.cmp(&b.probe.group).then(b.total_ns.cmp(&a.total_ns)));
        sort_by(&mut subprofile.counters, |a, b| (&a.probe.name, &a.probe.path).cmp(&(&b.probe.name, &b.probe.path)));
        subprofile
    }
}

fn event_row<'a>(
    events: &'a mut Map<(usize, Option<String>), Event>,
    (index, probe): (usize, &Arc<Probe>),
    outcome: Option<&str>,
) -> &'a mut Event {
    events.get_or_insert_with((index, outcome.map(str::to_owned)), || Event {
        probe: probe.clone(),
        outcome: outcome.map(str::to_owned),
        count: 0,
        open: 0,
        total_ns: 0,
        max_ns: 0,
        recursive: false,
        durations: Distribution::default(),
        held_back: 0,
        sums: Vec::new(),
        spread: None,
    })
}

fn add_stats(region: &mut Region, stats: &RegionStats, clock: &Clock) {
    add(&mut region.polls, stats.polls);
    add(&mut region.cancelled, stats.cancelled);
    add(&mut region.forwarded, stats.forwarded);
    add(&mut region.held_back, stats.held_back);
    add(&mut region.wait_ns, clock.nanos(stats.wait));
    add(&mut region.latency_ns, clock.nanos(stats.latency));
    add(&mut region.pending, stats.pending);
    if !stats.values.is_empty() {
        let min_ns = clock.nanos(stats.min.min(stats.max));
        region.min_ns = if region.durations.counts().is_empty() { min_ns } else { region.min_ns.min(min_ns) };
        region.max_ns = region.max_ns.max(clock.nanos(stats.max));
    }
    region.durations.add(&stats.values, clock);
    region.latencies.add(&stats.latencies, clock);
}

/// Returns what the row adds to its value.
fn add_to_counter(counter: &mut Counter, row: &Row, stats: Option<&RegionStats>, clock: &Clock) -> u64 {
    let (value, peak) = match counter.probe.kind {
        Kind::Timer => (clock.nanos(row.total), clock.nanos(row.max)),
        Kind::Histogram => (row.count, row.max),
        _ => (row.total, 0),
    };
    add(&mut counter.count, row.count);
    counter.value += i128::from(value);
    counter.sum += u128::from(row.total);
    counter.peak = counter.peak.max(peak.into());
    for &(bucket, count) in stats.map_or(&[][..], |stats| &stats.values) {
        add_count(&mut counter.buckets, bucket, count);
    }
    value
}
