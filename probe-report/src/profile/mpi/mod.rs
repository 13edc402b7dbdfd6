//! An MPI job as a whole: how well its ranks used their time, who sent to whom, and what made ranks wait.

mod losses;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use probe_format::Probe;
use probe_format::collections::{Map, Set};
use probe_format::layout::mpi::begins_or_ends;

use super::spinning::sum_over_calls;
use super::spread::Spreads;
use super::sums::Source;
use super::{Listed, Region, Spread};
use crate::process::{Node, Process, Thread};
use losses::Launch;
pub use losses::{Loss, Stall};

/// The figures of the POP model, from which its three efficiencies follow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Efficiency {
    /// The longest time of any rank.
    pub elapsed_ns: u64,
    /// The mean of the ranks' times outside MPI.
    pub mean_useful_ns: u64,
    /// The most of any rank.
    pub max_useful_ns: u64,
    /// The mean of the ranks' times inside MPI.
    pub mean_in_mpi_ns: u64,
    /// Their times outside it, if there are several.
    pub useful: Option<Spread>,
}

impl Efficiency {
    /// The parallel efficiency, and its two factors: the load balance and the communication efficiency. Each is a part
    /// and a whole.
    pub fn fractions(self) -> [[u64; 2]; 3] {
        let Self { elapsed_ns, mean_useful_ns, max_useful_ns, .. } = self;
        let balance = if max_useful_ns == 0 { [1, 1] } else { [mean_useful_ns, max_useful_ns] };
        [[mean_useful_ns, elapsed_ns.max(1)], balance, [max_useful_ns, elapsed_ns.max(1)]]
    }

    /// The time that a rank was in MPI or had finished, on average.
    pub fn unused_ns(self) -> u64 {
        self.elapsed_ns.saturating_sub(self.mean_useful_ns)
    }
}

/// The point-to-point sends from one rank to another.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Peers {
    pub from: u32,
    pub to: u32,
    pub messages: u64,
    pub bytes: u64,
}

/// What the MPI wrappers have found.
#[derive(Clone, Debug)]
pub struct Mpi {
    /// How many ranks they ran in.
    pub ranks: u64,
    /// From the return of `MPI_Init` to the call of `MPI_Finalize`.
    pub efficiency: Efficiency,
    /// In the order of the senders, and then of the receivers.
    pub peers: Vec<Peers>,
    /// The largest first.
    pub losses: Vec<Loss>,
    /// How many rounds could be compared between the ranks.
    pub rounds: usize,
    /// Whether any rank called MPI on several threads. Its figures are then those of the one that spent most time there.
    pub has_threads: bool,
    /// The calls that a filter kept from being recorded, so that their time passes for useful.
    pub unrecorded: BTreeSet<String>,
    /// Those that hold MPI calls.
    regions: Vec<(Arc<Probe>, Efficiency)>,
}

impl Mpi {
    /// How much shorter the job would be if no rank had to wait for a slower one.
    pub fn imbalance_ns(&self) -> u64 {
        self.losses.iter().fold(0, |sum, loss| sum.saturating_add(loss.gain_ns))
    }

    /// Gives the rows of the whole run their own figures.
    pub(super) fn annotate(&self, rows: &mut [Region]) {
        let held = Map::from_iter(self.regions.iter().map(|(probe, efficiency)| (Arc::as_ptr(probe), *efficiency)));
        let gains =
            Map::from_iter(self.losses.iter().filter_map(|it| Some((Arc::as_ptr(it.probe.as_ref()?), it.gain_ns))));
        // Nothing tells in which calls the ranks waited for a slower one, so each gets the same share.
        let in_mpi_ns = self.efficiency.mean_in_mpi_ns;
        let [part, whole] = [in_mpi_ns.saturating_sub(self.imbalance_ns()), in_mpi_ns.max(1)].map(u128::from);
        for row in rows.iter_mut().filter(|_| self.ranks > 1) {
            let is_counted = row.is_mpi_call() && !begins_or_ends(&row.probe.name);
            row.unexplained_ns = is_counted.then(|| (u128::from(row.self_ns) * part / whole) as u64);
            row.efficiency = held.get(&Arc::as_ptr(&row.probe)).copied();
            row.lost_ns = Some(gains.get(&Arc::as_ptr(&row.probe)).map_or(0, |gain| gain.saturating_mul(self.ranks)));
        }
    }
}

/// A time that is compared between ranks: a region's index in the catalog or `None` for the whole job, and whether it
/// is only the time outside MPI.
type Figure = (Option<usize>, bool);

#[derive(Default)]
pub(super) struct MpiSums {
    spreads: Spreads<Figure>,
    holders: Set<usize>,
    /// How many processes of each rank have used MPI. The first of all ranks are one launch, and so on.
    processes: BTreeMap<u32, usize>,
    launches: Vec<Launch>,
    peers: Vec<Peers>,
    has_time_in_calls: bool,
    has_threads: bool,
    unrecorded: BTreeSet<String>,
}

impl MpiSums {
    /// The processes of one rank must follow each other.
    pub fn add(&mut self, source: &Source, threads: &[&Thread]) -> Option<()> {
        let Source { process, .. } = *source;
        let (rank, window) = (process.facts.rank?, process.mpi_window()?);
        self.unrecorded.extend(process.unrecorded_mpi_calls(threads).map(str::to_owned));

        let ticks_in_mpi = |thread: &Thread| {
            let calls = thread
                .nodes
                .values()
                .filter(|it| process.is_mpi_call(it.probe) && !process.begins_or_ends_mpi(it.probe));
            calls.fold(0u64, |sum, node| sum.saturating_add(node.own))
        };
        let callers = Vec::from_iter(threads.iter().map(|&thread| (ticks_in_mpi(thread), thread)));
        self.has_threads |= callers.iter().filter(|(ticks, _)| *ticks > 0).count() > 1;
        let &(in_mpi, busiest) = callers.iter().rev().max_by_key(|(ticks, _)| ticks)?;
        self.has_time_in_calls |= in_mpi > 0;
        let elapsed_ns = process.clock.nanos(window.end - window.start);
        let useful_ns = elapsed_ns.saturating_sub(process.clock.nanos(in_mpi));

        self.spreads.turn_to(Some(rank));
        self.spreads.add((None, false), elapsed_ns);
        self.spreads.add((None, true), useful_ns);
        threads.iter().for_each(|thread| self.add_regions(source, thread));
        self.add_peers(rank, threads);
        let earlier = self.processes.entry(rank).or_default();
        self.launches.resize_with(self.launches.len().max(*earlier + 1), Launch::default);
        self.launches[*earlier].add(source, busiest, rank, [elapsed_ns, useful_ns]);
        *earlier += 1;
        Some(())
    }

    fn add_regions(&mut self, source: &Source, thread: &Thread) {
        let process: &Process = source.process;
        let of_ends = |wanted: bool| {
            move |_, node: &Node| if process.begins_or_ends_mpi(node.probe) == wanted { node.own } else { 0 }
        };
        let [in_ends, in_others] = [true, false].map(|wanted| sum_over_calls(process, thread, &of_ends(wanted)));
        for (id, node) in thread.nodes.iter().filter(|(_, node)| !process.is_mpi_call(node.probe)) {
            let Some((index, _)) = source.probe(node.probe) else { continue };
            let [in_ends, in_others] = [&in_ends, &in_others].map(|sums| sums.get(id).copied().unwrap_or(0));
            let elapsed = node.total.saturating_sub(in_ends);
            self.spreads.add((Some(index), false), process.clock.nanos(elapsed));
            self.spreads.add((Some(index), true), process.clock.nanos(elapsed.saturating_sub(in_others)));
            self.holders.extend((in_others > 0).then_some(index));
        }
    }

    fn add_peers(&mut self, from: u32, threads: &[&Thread]) {
        let sent = threads.iter().flat_map(|thread| &thread.sent).filter(|(_, [messages, _])| *messages > 0);
        self.peers.extend(sent.map(|(&to, &[messages, bytes])| Peers { from, to, messages, bytes }));
    }

    pub fn finish(mut self, catalog: &[Listed]) -> Option<Mpi> {
        // With every call left out, the job would seem perfect.
        let has_calls = self.unrecorded.is_empty() || self.has_time_in_calls;
        let ranks = Some(self.processes.len() as u64).filter(|&ranks| ranks > 0 && has_calls)?;
        self.spreads.turn_to(None);
        let efficiency = |whose| {
            let [elapsed, useful] = [false, true].map(|is_useful| self.spreads.extremes.get(&(whose, is_useful)));
            let (elapsed, useful) = (elapsed?, useful?);
            let mean_useful_ns = (useful.sum / u128::from(ranks)) as u64;
            let mean_in_mpi_ns = (elapsed.sum.saturating_sub(useful.sum) / u128::from(ranks)) as u64;
            let (max_useful_ns, useful) = (useful.max, self.spreads.over(ranks, &(whose, true)));
            Some(Efficiency { elapsed_ns: elapsed.max, mean_useful_ns, max_useful_ns, mean_in_mpi_ns, useful })
        };
        let of_region = |&index: &usize| Some((catalog[index].probe.clone(), efficiency(Some(index))?));
        self.peers.sort_unstable_by_key(|pair| (pair.from, pair.to));
        self.peers.dedup_by(|next, kept| {
            let is_same = (next.from, next.to) == (kept.from, kept.to);
            if is_same {
                kept.messages = kept.messages.saturating_add(next.messages);
                kept.bytes = kept.bytes.saturating_add(next.bytes);
            }
            is_same
        });
        let (losses, rounds) = losses::find(&self.launches, catalog);
        Some(Mpi {
            ranks,
            efficiency: efficiency(None)?,
            regions: self.holders.as_slice().iter().filter_map(of_region).collect(),
            peers: self.peers,
            losses,
            rounds,
            has_threads: self.has_threads,
            unrecorded: self.unrecorded,
        })
    }
}
