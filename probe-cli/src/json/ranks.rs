//! What several ranks add: which of them the run has, and how each row differs between them.

use probe_report::text::{first_to_end, rank_ranges};
use probe_report::{Profile, profile};
use serde::Serialize;

#[derive(Serialize)]
pub struct Ranks {
    size: Option<u32>,
    present: String,
    missing: String,
    repeated: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_first: Option<String>,
}

impl Ranks {
    pub fn of(profile @ Profile { ranks, .. }: &Profile) -> Option<Self> {
        (ranks.present.count() > 0).then(|| Self {
            size: ranks.size,
            present: rank_ranges(ranks.present.ranges()),
            missing: rank_ranges(ranks.missing().ranges()),
            repeated: rank_ranges(ranks.repeated.ranges()),
            ended_first: ended_first(profile),
        })
    }
}

/// Empty if that cannot be told.
pub fn ended_first(profile: &Profile) -> Option<String> {
    first_to_end(profile).map(|first| rank_ranges(first.ranks.ranges()))
}

#[derive(Serialize)]
pub struct Spread {
    imbalance: f64,
    slowest_rank: Option<u32>,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Figures {
    Times { rank_min_ns: u64, rank_mean_ns: u64, rank_max_ns: u64 },
    Counts { rank_min: u64, rank_mean: u64, rank_max: u64 },
}

impl Spread {
    pub fn of(spread: Option<profile::Spread>, is_time: bool) -> Option<Self> {
        let profile::Spread { min, mean, max, slowest_rank } = spread?;
        let figures = if is_time {
            Figures::Times { rank_min_ns: min, rank_mean_ns: mean, rank_max_ns: max }
        } else {
            Figures::Counts { rank_min: min, rank_mean: mean, rank_max: max }
        };
        Some(Self { imbalance: (max - min) as f64 / max.max(1) as f64, slowest_rank, figures })
    }
}
