//! Sums where the time of all calls went, by their latency. So the slow ones need not be known beforehand.

use std::collections::BTreeMap;
use std::ops::Range;

use probe_format::layout::octave;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// The calls around the median stand for a typical one, since a single call may be odd.
const TYPICAL_PERCENT: Range<u64> = 45..55;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doing {
    /// On a thread, running or blocked.
    Busy,
    /// Between polls.
    Pending,
}

/// A region's index, and what it did.
pub type Part = (usize, Doing);

#[derive(Default)]
struct Sums {
    calls: u64,
    latency_ns: f64,
    parts_ns: FxHashMap<Part, f64>,
}

/// The means of some calls.
#[derive(Default)]
pub struct Mean {
    pub latency_ns: f64,
    pub parts_ns: BTreeMap<Part, f64>,
}

/// By the buckets of a histogram.
#[derive(Default)]
pub struct Tally(BTreeMap<usize, Sums>);

impl Tally {
    pub fn add(&mut self, latency_ns: u64, parts_ns: impl Iterator<Item = (Part, u64)>) {
        let sums = self.0.entry(octave::bucket(latency_ns)).or_default();
        sums.calls += 1;
        sums.latency_ns += latency_ns as f64;
        parts_ns
            .filter(|&(_, nanos)| nanos > 0)
            .for_each(|(part, nanos)| *sums.parts_ns.entry(part).or_default() += nanos as f64);
    }

    pub fn calls(&self) -> u64 {
        self.0.values().map(|sums| sums.calls).sum()
    }

    /// How many calls are the slowest hundredth.
    pub fn slow_calls(&self) -> u64 {
        self.calls().div_ceil(100)
    }

    pub fn slow(&self) -> Mean {
        self.mean(self.calls() - self.slow_calls()..self.calls())
    }

    pub fn typical(&self) -> Mean {
        let first = self.calls() * TYPICAL_PERCENT.start / 100;
        self.mean(first..(self.calls() * TYPICAL_PERCENT.end / 100).max(first + 1))
    }

    /// Of the calls with these ranks, counting from the fastest. A bucket that has only some of them counts in part.
    fn mean(&self, ranks: Range<u64>) -> Mean {
        let (mut mean, mut before) = (Mean::default(), 0);
        for sums in self.0.values() {
            let wanted = (before + sums.calls).min(ranks.end).saturating_sub(before.max(ranks.start));
            before += sums.calls;
            if wanted > 0 {
                let weight = wanted as f64 / sums.calls as f64 / (ranks.end - ranks.start) as f64;
                mean.latency_ns += weight * sums.latency_ns;
                sums.parts_ns
                    .iter()
                    .for_each(|(&part, nanos)| *mean.parts_ns.entry(part).or_default() += weight * nanos);
            }
        }
        mean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_hundredth_may_take_a_part_of_a_bucket() {
        let (mut tally, [work, wait]) = (Tally::default(), [(0, Doing::Busy), (1, Doing::Pending)]);
        (0..199).for_each(|_| tally.add(100, [(work, 100)].into_iter()));
        tally.add(1100, [(work, 100), (wait, 1000)].into_iter());
        let rounded =
            |mean: Mean| (mean.latency_ns.round(), Vec::from_iter(mean.parts_ns.values().map(|it| it.round())));
        assert_eq!(rounded(tally.typical()), (100.0, vec![100.0]));
        assert_eq!(rounded(tally.slow()), (600.0, vec![100.0, 500.0]));
    }
}
