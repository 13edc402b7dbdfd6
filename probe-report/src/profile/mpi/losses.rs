//! Which regions made ranks wait.
//!
//! In a stretch that all ranks begin and end together, the job loses the slowest rank's useful time less the mean. That
//! is shared among the slowest ranks, and then among the regions in which each was above the mean. The whole run is one
//! such stretch, and is exact. Each round that the ranks have kept is another. Rounds show ranks that are slow in turn,
//! which the totals hide, so their result is used where they find a larger loss.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use probe_format::Probe;

use crate::process::Thread;
use crate::profile::sums::Source;
use crate::profile::{Listed, RankSet};

/// A rank's regions are kept from one part in so many of its useful time, which bounds their number.
const PARTS_KEPT: u64 = 200;
/// So many of a stretch's slowest ranks share its loss.
const RANKS_KEPT: usize = 8;
/// The rounds are a sample, so they have to find a tenth more than the totals.
const DOUBT_OF_ROUNDS: u64 = 10;

/// A region's index in the catalog, or `None` for the code outside any region.
type Region = Option<usize>;

/// What one region's imbalance has cost.
#[derive(Clone, Debug)]
pub struct Loss {
    /// `None` for the code outside any region.
    pub probe: Option<Arc<Probe>>,
    /// How much shorter the job would be if its work were even.
    pub gain_ns: u64,
    /// The ranks that were slow in it.
    pub ranks: RankSet,
    /// Its mean self time on those ranks and on the others, where under a 200th of a rank's time counts as none. `None`
    /// if they took turns, so that their totals are alike.
    pub steady: Option<[u64; 2]>,
    /// Whether they are steadily slow, and were asleep or blocked for most of their lead.
    pub is_blocked: bool,
    /// The one round that has most of the loss, if there is one.
    pub stall: Option<Stall>,
}

/// A round in which one rank was much slower than the others.
#[derive(Clone, Copy, Debug)]
pub struct Stall {
    /// That rank.
    pub rank: u32,
    /// How much longer it took than they did.
    pub excess_ns: u64,
    /// The number of the step, if the program counts steps.
    pub step: Option<u64>,
    /// When the round began and ended, from the start of that rank's figures.
    pub span_ns: [u64; 2],
}

/// What one rank did in a stretch.
#[derive(Clone, Default)]
struct Work {
    rank: u32,
    useful_ns: u64,
    parts: Vec<(Region, u64)>,
    /// How much of each part it was asleep or blocked. Only the whole run has this.
    blocked: Vec<(Region, u64)>,
    step: Option<u64>,
    span_ns: [u64; 2],
}

fn in_region(parts: &[(Region, u64)], region: Region) -> u64 {
    parts.iter().find(|part| part.0 == region).map_or(0, |part| part.1)
}

/// What all ranks did in it.
#[derive(Default)]
struct Stretch {
    ranks: u64,
    elapsed_ns: u64,
    useful_ns: u128,
    /// A region that a rank does not list may have had up to that rank's floor. So the mean is never too low, and no
    /// region is blamed for want of figures.
    floors_ns: u128,
    above_floors_ns: BTreeMap<Region, u128>,
    /// The slowest first.
    slowest: Vec<Work>,
}

impl Stretch {
    fn add(&mut self, work: &Work, elapsed_ns: u64, floor_ns: u64) {
        self.ranks += 1;
        self.elapsed_ns = self.elapsed_ns.max(elapsed_ns);
        self.useful_ns += u128::from(work.useful_ns);
        self.floors_ns += u128::from(floor_ns);
        for &(region, nanos) in work.parts.iter().filter(|part| part.1 > floor_ns) {
            *self.above_floors_ns.entry(region).or_default() += u128::from(nanos - floor_ns);
        }
        let place = self.slowest.partition_point(|kept| kept.useful_ns >= work.useful_ns);
        if place < RANKS_KEPT {
            self.slowest.insert(place, work.clone());
            self.slowest.truncate(RANKS_KEPT);
        }
    }

    fn mean(&self, sum: u128) -> u64 {
        (sum / u128::from(self.ranks.max(1))).try_into().unwrap_or(u64::MAX)
    }

    /// Mending the slowest rank gains only its lead over the next. What lies below that, both have to lose.
    fn losses(&self) -> Vec<(&Work, Region, u64)> {
        let mean_ns = |region| self.mean(self.floors_ns + self.above_floors_ns.get(&region).unwrap_or(&0));
        let (mut level_ns, mut share_ns, mut losses) = (self.mean(self.useful_ns), 0, Vec::new());
        for (place, work) in self.slowest.iter().enumerate().rev() {
            share_ns += work.useful_ns.saturating_sub(level_ns) / (place as u64 + 1);
            level_ns = level_ns.max(work.useful_ns);
            let excesses = work.parts.iter().map(|&(region, nanos)| (region, nanos.saturating_sub(mean_ns(region))));
            let all_ns = sum(excesses.clone().map(|excess| excess.1));
            losses.extend(excesses.map(|(region, nanos)| (work, region, scaled(share_ns, nanos, all_ns))));
        }
        losses.retain(|loss| loss.2 > 0);
        losses
    }
}

fn sum(figures: impl Iterator<Item = u64>) -> u64 {
    figures.fold(0, u64::saturating_add)
}

fn scaled(nanos: u64, numerator: u64, denominator: u64) -> u64 {
    (u128::from(nanos) * u128::from(numerator) / u128::from(denominator.max(1))).try_into().unwrap_or(u64::MAX)
}

/// One start of all ranks. A run has several if it was repeated.
#[derive(Default)]
pub(super) struct Launch {
    whole: Stretch,
    totals: Vec<Work>,
    rounds: BTreeMap<u64, Stretch>,
    /// The time that the rounds are a sample of, and the most that one rank has kept.
    sampled_ns: u64,
    most_rounds: usize,
}

/// A region's loss so far.
#[derive(Default)]
struct Account {
    gain_ns: u64,
    by_rank: BTreeMap<u32, u64>,
    /// The largest loss of one round, and that round.
    worst: Option<(u64, Stall)>,
}

impl Launch {
    pub fn add(&mut self, source: &Source, thread: &Thread, rank: u32, [elapsed_ns, useful_ns]: [u64; 2]) {
        let (process, clock) = (source.process, &source.process.clock);
        let region = |id| source.probe(id).map(|(index, _)| index);
        let [mut parts, mut blocked] = [const { BTreeMap::<Region, u64>::new() }; 2];
        for (id, node) in thread.nodes.iter().filter(|(_, node)| !process.is_mpi_call(node.probe)) {
            let waited = thread.waits.get(id).filter(|_| process.has_cpu_time()).copied().unwrap_or_default();
            for (sums, ticks) in [(&mut parts, node.own), (&mut blocked, waited.own.saturating_sub(waited.preempted))] {
                let part = sums.entry(region(node.probe)).or_default();
                *part = part.saturating_add(clock.nanos(ticks));
            }
        }
        parts.insert(None, useful_ns.saturating_sub(sum(parts.values().copied())));
        let [parts, blocked] =
            [parts, blocked].map(|sums| sums.into_iter().filter(|part| part.1 > useful_ns / PARTS_KEPT).collect());
        let total = Work { rank, useful_ns, parts, blocked, ..Work::default() };
        self.whole.add(&total, elapsed_ns, 0);
        self.totals.push(total);

        let Some((span, rounds)) = process.rounds(thread) else { return };
        self.sampled_ns = self.sampled_ns.max(clock.nanos(span.end.saturating_sub(span.start)));
        self.most_rounds = self.most_rounds.max(rounds.len());
        // Rounds that the first rank lacks cannot be compared.
        let is_first = self.totals.len() == 1;
        for round in rounds {
            if !is_first && !self.rounds.contains_key(&round.key) {
                continue;
            }
            let parts = Vec::from_iter(round.parts.iter().map(|&(id, ticks)| (region(id), clock.nanos(ticks))));
            let floor_ns = parts.iter().map(|part| part.1).min().unwrap_or(0);
            let span_ns = [round.span.start, round.span.end].map(|tick| clock.nanos(tick - process.window.start));
            let step = (round.step < process.steps.ended).then_some(round.step);
            let work = Work { rank, useful_ns: clock.nanos(round.useful), parts, step, span_ns, ..Work::default() };
            self.rounds.entry(round.key).or_default().add(&work, span_ns[1] - span_ns[0], floor_ns);
        }
    }

    /// Those that all ranks have kept, the longest first. None, if so few that they are no fair sample.
    fn common_rounds(&self) -> Vec<&Stretch> {
        let mut common = Vec::from_iter(self.rounds.values().filter(|round| round.ranks == self.whole.ranks));
        common.sort_by_key(|round| Reverse(round.elapsed_ns));
        if 3 * common.len() < self.most_rounds { Vec::new() } else { common }
    }

    /// A long round was kept for certain, and stands for itself. The others share the rest of the time evenly.
    fn losses_by_rounds(&self) -> Vec<(&Work, Region, u64, u64)> {
        let (common, mut rest_ns) = (self.common_rounds(), self.sampled_ns);
        let mut losses = Vec::new();
        for (place, round) in common.iter().enumerate() {
            let stands_for_ns = round.elapsed_ns.max(rest_ns / (common.len() - place) as u64);
            rest_ns = rest_ns.saturating_sub(stands_for_ns);
            let weighed = |(work, region, nanos)| (work, region, nanos, scaled(nanos, stands_for_ns, round.elapsed_ns));
            losses.extend(round.losses().into_iter().map(weighed));
        }
        losses
    }

    fn settle(&self, accounts: &mut BTreeMap<Region, Account>) {
        let (by_totals, by_rounds) = (self.whole.losses(), self.losses_by_rounds());
        let (totals_ns, rounds_ns) = (sum(by_totals.iter().map(|it| it.2)), sum(by_rounds.iter().map(|it| it.3)));
        // A rank may run ahead of a collective, and then catch up. No more was lost than the ranks spent waiting.
        let found_ns = rounds_ns.min(self.whole.elapsed_ns.saturating_sub(self.whole.mean(self.whole.useful_ns)));
        let rounds_decide = found_ns > totals_ns.saturating_add(totals_ns / DOUBT_OF_ROUNDS);
        for (Work { rank, step, span_ns, .. }, region, own_ns, weighed_ns) in by_rounds {
            let account = accounts.entry(region).or_default();
            if account.worst.is_none_or(|(worst_ns, _)| own_ns > worst_ns) {
                let excess_ns = scaled(own_ns, self.whole.ranks, self.whole.ranks - 1);
                account.worst = Some((own_ns, Stall { rank: *rank, excess_ns, step: *step, span_ns: *span_ns }));
            }
            account.charge(*rank, if rounds_decide { scaled(weighed_ns, found_ns, rounds_ns) } else { 0 });
        }
        for (work, region, nanos) in by_totals.into_iter().filter(|_| !rounds_decide) {
            accounts.entry(region).or_default().charge(work.rank, nanos);
        }
    }
}

impl Account {
    fn charge(&mut self, rank: u32, nanos: u64) {
        let of_rank = self.by_rank.entry(rank).or_default();
        (self.gain_ns, *of_rank) = (self.gain_ns.saturating_add(nanos), of_rank.saturating_add(nanos));
    }

    /// For each rank, `totals` has the region's self time, `blocked` that part of it, and `useful` all that it did.
    fn describe(self, probe: Option<Arc<Probe>>, [totals, blocked, useful]: [&BTreeMap<u32, u64>; 3]) -> Loss {
        let mean = |all: &mut dyn Iterator<Item = u64>| {
            let (count, sum) = all.fold((0u128, 0u128), |(count, sum), nanos| (count + 1, sum + u128::from(nanos)));
            (sum / count.max(1)) as u64
        };
        let (mean_ns, max_ns) = (mean(&mut totals.values().copied()), totals.values().copied().max().unwrap_or(0));
        let is_slow = |nanos: u64| nanos > mean_ns.midpoint(max_ns).saturating_sub((max_ns - mean_ns) / 4);
        let is_steady = max_ns - mean_ns > self.gain_ns / 2;
        let fair_ns = self.gain_ns / self.by_rank.len().max(1) as u64;
        // A rank with much of this region and little else makes nobody wait.
        let late_ns = mean(&mut useful.values().copied()).saturating_add(self.gain_ns / 4);
        let slow = totals.iter().filter(|&(rank, &nanos)| is_steady && is_slow(nanos) && useful[rank] > late_ns);
        let mut ranks = BTreeSet::from_iter(slow.map(|(&rank, _)| rank));
        if ranks.is_empty() {
            ranks.extend(self.by_rank.iter().filter(|(_, nanos)| **nanos > fair_ns / 4).map(|(&rank, _)| rank));
        }
        let [means, blocked] = [totals, blocked].map(|all| {
            [true, false].map(|slow| mean(&mut all.iter().filter(|it| ranks.contains(it.0) == slow).map(|it| *it.1)))
        });
        let [lead_ns, blocked_ns] = [means, blocked].map(|[slow_ns, others_ns]| slow_ns.saturating_sub(others_ns));
        Loss {
            probe,
            gain_ns: self.gain_ns,
            ranks: ranks.into_iter().collect(),
            steady: is_steady.then_some(means),
            is_blocked: is_steady && blocked_ns > lead_ns / 3 * 2,
            stall: self.worst.filter(|&(nanos, _)| nanos > self.gain_ns / 5 * 3).map(|(_, stall)| stall),
        }
    }
}

/// The losses, the largest first, and how many rounds were compared.
pub(super) fn find(launches: &[Launch], catalog: &[Listed]) -> (Vec<Loss>, usize) {
    let mut accounts = BTreeMap::new();
    launches.iter().for_each(|launch| launch.settle(&mut accounts));
    let by_rank = |figure: &dyn Fn(&Work) -> u64| {
        let mut totals = BTreeMap::<u32, u64>::new();
        for work in launches.iter().flat_map(|launch| &launch.totals) {
            let total = totals.entry(work.rank).or_default();
            *total = total.saturating_add(figure(work));
        }
        totals
    };
    let useful = by_rank(&|work| work.useful_ns);
    let losses = accounts.into_iter().filter(|(_, account)| account.gain_ns > 0).map(|(region, account)| {
        let totals = by_rank(&|work| in_region(&work.parts, region));
        let blocked = by_rank(&|work| in_region(&work.blocked, region));
        account.describe(region.map(|index| catalog[index].probe.clone()), [&totals, &blocked, &useful])
    });
    let mut losses = Vec::from_iter(losses);
    losses.sort_by_key(|loss| Reverse(loss.gain_ns));
    (losses, launches.iter().map(|launch| launch.common_rounds().len()).max().unwrap_or(0))
}
