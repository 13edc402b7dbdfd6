//! How each row's figure differs between ranks, in memory that does not grow with their number.

use std::hash::Hash;

use probe_format::collections::Map;

/// One figure of a row over the ranks of a run. A rank without the row counts as zero, and a missing rank not at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spread {
    /// The least of any rank.
    pub min: u64,
    /// The mean of the ranks.
    pub mean: u64,
    /// The most of any rank.
    pub max: u64,
    /// The lowest rank that has the most; `None` if all have zero.
    pub slowest_rank: Option<u32>,
}

impl Spread {
    /// (max - min) / max, in millionths.
    pub fn imbalance_ppm(self) -> u64 {
        (u128::from(self.max - self.min) * 1_000_000).checked_div(self.max.into()).unwrap_or(0) as u64
    }
}

/// The figures of the ranks that have a row.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Extremes {
    pub ranks: u64,
    pub sum: u128,
    pub min: u64,
    pub max: u64,
    pub slowest: u32,
}

impl Extremes {
    fn with(self, other: Self) -> Self {
        let other_is_slower = (other.max, self.slowest) > (self.max, other.slowest);
        Self {
            ranks: self.ranks.saturating_add(other.ranks),
            sum: self.sum.saturating_add(other.sum),
            min: self.min.min(other.min),
            ..if other_is_slower { other } else { self }
        }
    }
}

/// Sums the figures of one rank at a time, and keeps only their extremes when the next begins.
pub(super) struct Spreads<K> {
    rank: Option<u32>,
    of_rank: Map<K, u64>,
    pub extremes: Map<K, Extremes>,
}

impl<K> Default for Spreads<K> {
    fn default() -> Self {
        Self { rank: None, of_rank: Map::default(), extremes: Map::default() }
    }
}

impl<K: Ord + Hash> Spreads<K> {
    /// Starts on the figures of this rank. With `None`, figures that are added from now on count for no rank.
    pub fn turn_to(&mut self, rank: Option<u32>) {
        if let Some(slowest) = std::mem::replace(&mut self.rank, rank).filter(|&before| Some(before) != rank) {
            for (key, figure) in std::mem::take(&mut self.of_rank) {
                self.absorb(key, Extremes { ranks: 1, sum: figure.into(), min: figure, max: figure, slowest });
            }
        }
    }

    #[inline(never)]
    pub fn add(&mut self, key: K, figure: u64) {
        if self.rank.is_some() {
            let sum = self.of_rank.get_or_default(key);
            *sum = sum.saturating_add(figure);
        }
    }

    pub fn absorb(&mut self, key: K, more: Extremes) {
        match self.extremes.get_mut(&key) {
            Some(known) => *known = known.with(more),
            None => self.extremes.insert(key, more),
        }
    }

    /// `None` unless there are several ranks.
    pub fn over(&self, ranks: u64, key: &K) -> Option<Spread> {
        let spread = |known: &Extremes| Spread {
            min: if known.ranks < ranks { 0 } else { known.min },
            mean: u64::try_from(known.sum / u128::from(ranks)).unwrap_or(u64::MAX),
            max: known.max,
            slowest_rank: (known.max > 0).then_some(known.slowest),
        };
        (ranks > 1).then(|| self.extremes.get(key).map(spread).unwrap_or_default())
    }
}
