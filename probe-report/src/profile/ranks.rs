//! Which ranks a profile has.

use std::ops::RangeInclusive;

use probe_format::collections::{Map, sort_by_key};

use super::Summary;
use crate::process::Facts;

/// Ranks, as ranges in order with gaps between them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct RankSet(pub(super) Vec<RangeInclusive<u32>>);

impl RankSet {
    pub(super) fn of_ranges(mut ranges: Vec<RangeInclusive<u32>>) -> Self {
        sort_by_key(&mut ranges, |range| *range.start());
        ranges.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        Self(ranges)
    }

    /// Its ranges.
    pub fn ranges(&self) -> &[RangeInclusive<u32>] {
        &self.0
    }

    /// How many ranks it has.
    pub fn count(&self) -> u64 {
        self.0.iter().map(|range| u64::from(range.end() - range.start()) + 1).sum()
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        Self::of_ranges(ranks.into_iter().map(|rank| rank..=rank).collect())
    }
}

/// Where a profile's figures come from, which decides why a rank may be absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// Run files.
    #[default]
    Files,
    /// One process, which knows nothing of the others.
    OneProcess,
    /// The messages of a reduction.
    Reduction,
}

/// The ranks of a profile.
#[derive(Clone, Debug, Default)]
pub struct Ranks {
    /// Those that have figures.
    pub present: RankSet,
    /// How many were started, where that is known.
    pub size: Option<u32>,
    /// Those that more than one launch started.
    pub repeated: RankSet,
    /// Where their figures come from.
    pub origin: Origin,
}

impl Ranks {
    pub(super) fn of_one(facts: &Facts) -> Self {
        let present = RankSet(Vec::from_iter(facts.rank.map(|rank| rank..=rank)));
        Self { present, size: facts.rank.and(facts.size), origin: Origin::OneProcess, ..Self::default() }
    }

    pub(super) fn of(processes: &[Summary]) -> Self {
        let ranked = || processes.iter().filter_map(|process| Some((process.facts.rank?, &process.facts)));
        let mut launches = Map::default();
        let repeated = ranked().filter(|&(rank, facts)| {
            *launches.get_or_insert_with((rank, facts.repeat), || &facts.launch) != &facts.launch
        });
        Self {
            present: ranked().map(|(rank, _)| rank).collect(),
            size: ranked().filter_map(|(_, facts)| facts.size).max(),
            repeated: repeated.map(|(rank, _)| rank).collect(),
            origin: Origin::Files,
        }
    }

    /// Those that were started and have no figures. Without a size, only those below the highest are known.
    pub fn missing(&self) -> RankSet {
        let (mut gaps, mut next) = (Vec::new(), 0);
        for range in self.present.ranges() {
            gaps.extend((next < *range.start()).then(|| next..=range.start() - 1));
            next = range.end().saturating_add(1);
        }
        gaps.extend(self.size.filter(|&size| next < size).map(|size| next..=size - 1));
        RankSet(gaps)
    }
}
