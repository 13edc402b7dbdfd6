//! Counts in a few bins of equal width on a logarithmic axis.

use serde::Serialize;

const MOST_BINS: usize = 48;

/// Bin `i` starts at two to the power of `(first + i) / per_octave`. Zero counts as one.
#[derive(Debug, PartialEq, Serialize)]
pub struct Histogram {
    per_octave: u32,
    first: usize,
    counts: Vec<u64>,
}

impl Histogram {
    /// Finer bins would show the recorder's own buckets as a comb.
    pub fn of_times(values: impl Iterator<Item = (u64, u64)>) -> Option<Self> {
        Self::of(values, &[4, 2])
    }

    /// Whole octaves, since finer bins would have no small integer in them.
    pub fn of_integers(values: impl Iterator<Item = (u64, u64)>) -> Option<Self> {
        Self::of(values, &[])
    }

    /// From values in rising order, each with its count. `None` if there are none.
    fn of(values: impl Iterator<Item = (u64, u64)>, bins_per_octave: &[u32]) -> Option<Self> {
        let values: Vec<_> = values.collect();
        let (least, most) = (values.first()?.0, values.last()?.0);
        let bin = |value: u64, per_octave: u32| ((value.max(1) as f64).log2() * f64::from(per_octave)) as usize;
        let bins = |per_octave| bin(most, per_octave) - bin(least, per_octave) + 1;
        let per_octave = bins_per_octave.iter().copied().find(|&per_octave| bins(per_octave) <= MOST_BINS).unwrap_or(1);
        let (first, mut counts) = (bin(least, per_octave), vec![0u64; bins(per_octave)]);
        for (value, count) in values {
            let sum = &mut counts[bin(value, per_octave) - first];
            *sum = sum.saturating_add(count);
        }
        Some(Self { per_octave, first, counts })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wider_range_gets_wider_bins() {
        let narrow = Histogram::of_times([(1024, 2), (1100, 3), (1800, 1)].into_iter());
        assert_eq!(narrow, Some(Histogram { per_octave: 4, first: 40, counts: vec![5, 0, 0, 1] }));
        let widest = Histogram::of_times([(0, 7), (u64::MAX, 1)].into_iter()).unwrap();
        assert_eq!((widest.per_octave, widest.first, widest.counts[0], widest.counts[64]), (1, 0, 7, 1));
        assert_eq!(Histogram::of_times([].into_iter()), None);
    }
}
