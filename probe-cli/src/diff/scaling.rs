//! What more ranks have gained, for runs that differ in their number.
//!
//! A region goes by its slowest rank. By the mean, work that stays on one rank would seem to scale perfectly.

use probe_format::layout::mpi::begins_or_ends;
use probe_report::text::{counted, time, time_cell};

use super::region::{Group, Region};
use super::{Pair, Side};

pub const HEADINGS: [&str; 5] = ["old", "new", "speed-up", "efficiency", "own excess"];

/// A region is named as a cause if it has this much of the larger run's time in excess.
const NOTABLE_SHARE: f64 = 0.05;

pub struct Scaling<'a> {
    pub ranks: [u32; 2],
    /// `None` if a report lacks its processes.
    pub run: Option<Times>,
    /// The largest excess first.
    pub regions: Vec<Scaled<'a>>,
}

/// The old time and the new, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Times(pub [f64; 2]);

pub struct Scaled<'a> {
    pub region: &'a Region,
    pub times: Times,
    /// How much longer its self time is, with the more ranks, than if they had shared it out evenly.
    pub excess_ns: f64,
}

impl Times {
    pub fn speedup(self) -> Option<f64> {
        let [old, new] = self.0;
        (old > 0.0 && new > 0.0).then(|| old / new)
    }
}

impl<'a> Scaling<'a> {
    pub fn new(sides: [&Side; 2], pairs: &[Pair<'a>], removed: &[&'a Region], added: &[&'a Region]) -> Option<Self> {
        let ranks = sides.map(|side| side.ranks);
        if ranks[0] == ranks[1] {
            return None;
        }
        let [few, many] = if ranks[0] < ranks[1] { [0, 1] } else { [1, 0] };
        let matched = pairs.iter().map(|pair| (pair.new, [Some(pair.old), Some(pair.new)]));
        let removed = removed.iter().map(|&old| (old, [Some(old), None]));
        let all = matched.chain(removed).chain(added.iter().map(|&new| (new, [None, Some(new)])));
        let is_judged =
            |both: &[Option<&Region>]| both.iter().flatten().all(|it| it.group == Group::Regions && !it.throttled);
        let mut regions = Vec::from_iter(all.filter(|(_, both)| is_judged(both)).map(|(region, both)| {
            let own = |region: &Region, ranks| {
                region.blamed_ns.map_or(region.slowest_rank_ns * region.self_share, |nanos| nanos / f64::from(ranks))
            };
            let own_ns = [0, 1].map(|side| both[side].map_or(0.0, |region| own(region, ranks[side])));
            Scaled {
                region,
                times: Times(both.map(|region| region.map_or(0.0, |it| it.slowest_rank_ns))),
                excess_ns: own_ns[many] - own_ns[few] * f64::from(ranks[few]) / f64::from(ranks[many]),
            }
        }));
        regions.sort_by(|a, b| b.excess_ns.total_cmp(&a.excess_ns));
        let run = sides[0].elapsed_ns().zip(sides[1].elapsed_ns()).map(|both| Times(both.into()));
        Some(Self { ranks, run, regions })
    }

    /// The speed-up as a share of the rise in ranks.
    pub fn efficiency(&self, times: Times) -> Option<f64> {
        Some(times.speedup()? * f64::from(self.ranks[0]) / f64::from(self.ranks[1]))
    }

    /// One for each of the [`HEADINGS`].
    pub fn cells(&self, &Scaled { times, excess_ns, .. }: &Scaled) -> [String; 5] {
        let if_any = |nanos: f64| if nanos >= 1.0 { time_cell(nanos as u64) } else { String::new() };
        let speedup = times.speedup().map(|speedup| format!("{speedup:.2}"));
        let efficiency = self.efficiency(times).map(|share| format!("{:.0}%", 100.0 * share));
        let [old, new] = times.0.map(if_any);
        [old, new, speedup.unwrap_or_default(), efficiency.unwrap_or_default(), if_any(excess_ns)]
    }

    pub fn summary(&self) -> String {
        let [old, new] = self.ranks.map(|ranks| counted(u64::from(ranks), "rank", "ranks"));
        let figures = self.run.and_then(|times| Some((times.0, times.speedup()?, self.efficiency(times)?)));
        let Some((times, speedup, efficiency)) = figures else { return format!("The runs have {old} and {new}.") };
        let [before, after] = times.map(|nanos| time(nanos as u64));
        format!(
            "From {old} to {new}, the run went from {before} to {after}: a speed-up of {speedup:.2}, and an efficiency \
             of {:.0}%.",
            100.0 * efficiency
        )
    }

    /// The region that most holds back the run with more ranks, and the excess of starting and ending MPI, where they
    /// matter. A longer run would have no more of the second.
    pub fn causes(&self) -> (Option<&Scaled<'a>>, Option<f64>) {
        let whole_ns = self.run.map_or(f64::MAX, |run| run.0[usize::from(self.ranks[0] < self.ranks[1])]);
        let (ends, others): (Vec<_>, Vec<_>) =
            self.regions.iter().partition(|it| begins_or_ends(&it.region.probe.name));
        let is_notable = |nanos: f64| nanos > NOTABLE_SHARE * whole_ns;
        let ends_ns = ends.iter().map(|it| it.excess_ns).sum();
        (others.first().copied().filter(|it| is_notable(it.excess_ns)), is_notable(ends_ns).then_some(ends_ns))
    }
}

pub const NOTE: &str = "The runs differ in their number of ranks, so a call may do other work in each. A speed-up is of a \
    region's total on its slowest rank. Efficiency and excess take the problem to be the same; if it grew with the ranks, \
    the speed-up is the efficiency.";
