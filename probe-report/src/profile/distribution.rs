//! Histograms of time from processes whose ticks differ.

use probe_format::Clock;
use probe_format::layout::octave;

use crate::process::{Buckets, add_count};

/// Merged times keep this many significant bits, which adds at most 0.8% to the 3.2% of a recorder's bucket.
const SIGNIFICANT_BITS: u32 = 7;

/// How many calls took how long.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Distribution(pub(super) Vec<(u64, u64)>);

impl Distribution {
    pub(super) fn add(&mut self, buckets: &Buckets, clock: &Clock) {
        for &(bucket, count) in buckets {
            let (low, high) = octave::bounds(bucket.into());
            let nanos = clock.nanos(low.midpoint(high));
            let dropped = (u64::BITS - nanos.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
            add_count(&mut self.0, nanos >> dropped << dropped | (1 << dropped) >> 1, count);
        }
    }

    /// Nanoseconds, each with the number of calls that took about so long, shortest first.
    pub fn counts(&self) -> &[(u64, u64)] {
        &self.0
    }

    /// The number of calls.
    pub fn count(&self) -> u64 {
        total(&self.0)
    }

    /// The mean time of the calls, within 4%, if there are any.
    pub fn mean(&self) -> Option<u64> {
        (self.count() > 0).then(|| self.mean_of_slowest(self.count()))
    }

    /// The mean time of the slowest hundredth of the calls, or of the slowest one.
    pub fn slowest_mean(&self) -> u64 {
        self.mean_of_slowest(self.count().div_ceil(100))
    }

    fn mean_of_slowest(&self, wanted: u64) -> u64 {
        let (mut left, mut sum) = (wanted, 0u128);
        for &(nanos, count) in self.0.iter().rev() {
            sum += u128::from(nanos) * u128::from(count.min(left));
            left -= count.min(left);
        }
        (sum / u128::from(wanted.max(1))) as u64
    }

    /// The time that `percent` of the calls took at most, within 4%; zero without calls.
    pub fn percentile(&self, percent: u8) -> u64 {
        percentile(&self.0, percent).unwrap_or(0)
    }
}

fn total<K>(counts: &[(K, u64)]) -> u64 {
    counts.iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
}

pub(super) fn percentile<K: Copy>(counts: &[(K, u64)], percent: u8) -> Option<K> {
    let rank = (u128::from(total(counts)) * u128::from(percent)).div_ceil(100);
    let mut seen = 0;
    let reaches_rank = |(_, count): &&(K, u64)| {
        seen += u128::from(*count);
        seen >= rank
    };
    counts.iter().find(reaches_rank).map(|&(key, _)| key)
}
