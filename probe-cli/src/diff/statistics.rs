//! Telling a change from noise.
//!
//! Noise in times is proportional to them, so the tests are on logarithms. Welch's test makes the most of a few
//! repeats, but one disturbed repeat blinds it. Yuen's is the same test on trimmed means, and withstands that.
//!
//! One is added to each value first, since a count may be zero. Yuen's test joins from five repeats on, and the smaller
//! p-value counts, doubled. The medians must also differ by as much as the test asks of the means.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

pub const METHOD: &str = "Welch's t-test on logarithms (from five repeats also Yuen's), with Holm's correction";

/// Yuen's test leaves out one value in so many at each end.
const TRIMMED_ONE_IN: usize = 5;

/// A test of the hypothesis that nothing changed.
#[derive(Clone, Copy)]
pub struct Test {
    /// Two-sided.
    pub p_value: f64,
    /// Of the logarithms: the new side's mean less the old one's.
    pub difference: f64,
    standard_error: f64,
    freedom: f64,
    /// Of how many tests this was the best.
    tries: f64,
}

impl Test {
    /// The difference at which its p-value would be just `level`.
    pub fn margin(&self, level: f64) -> f64 {
        let student = StudentsT::new(0.0, 1.0, self.freedom);
        student.map_or(0.0, |student| student.inverse_cdf(1.0 - level / self.tries / 2.0) * self.standard_error)
    }
}

/// `None` unless each side has at least two values.
///
/// `error` is a relative standard error that all values of a side share.
pub fn test(old: &[f64], new: &[f64], error: f64) -> Option<Test> {
    let (old, new) = (sorted_logarithms(old)?, sorted_logarithms(new)?);
    let welch = compare(Estimate::of(&old, 0), Estimate::of(&new, 0), error);
    let (old_cut, new_cut) = (old.len() / TRIMMED_ONE_IN, new.len() / TRIMMED_ONE_IN);
    if old_cut + new_cut == 0 {
        return Some(welch);
    }
    let yuen = compare(Estimate::of(&old, old_cut), Estimate::of(&new, new_cut), error);
    let better = if yuen.p_value < welch.p_value { yuen } else { welch };
    // Doubled, since taking the better of two tests gives noise two chances.
    Some(Test { p_value: (2.0 * better.p_value).min(1.0), tries: 2.0, ..better })
}

/// Of one more than each value, since a count may be zero.
fn sorted_logarithms(values: &[f64]) -> Option<Vec<f64>> {
    let mut logarithms: Vec<_> = values.iter().map(|value| value.ln_1p()).collect();
    logarithms.sort_by(f64::total_cmp);
    (logarithms.len() > 1).then_some(logarithms)
}

/// A trimmed mean, and how well it is known.
struct Estimate {
    mean: f64,
    squared_error: f64,
    freedom: f64,
}

impl Estimate {
    fn of(sorted: &[f64], cut: usize) -> Self {
        let kept = &sorted[cut..sorted.len() - cut];
        let (least, most, size) = (kept[0], kept[kept.len() - 1], kept.len() as f64);
        // From the least, so that equal values have a variance of exactly zero.
        let winsorized = sorted.iter().map(|value| value.clamp(least, most) - least);
        let squares = winsorized.variance() * (sorted.len() - 1) as f64;
        Self { mean: kept.mean(), squared_error: squares / (size * (size - 1.0)), freedom: size - 1.0 }
    }
}

fn compare(old: Estimate, new: Estimate, error: f64) -> Test {
    let variance = old.squared_error + new.squared_error + 2.0 * error.powi(2);
    let (difference, standard_error) = (new.mean - old.mean, variance.sqrt());
    if variance == 0.0 {
        return Test { p_value: f64::from(difference == 0.0), difference, standard_error, freedom: 1.0, tries: 1.0 };
    }
    let shares = [old, new].map(|side| (side.squared_error / variance).powi(2) / side.freedom);
    // By then the distribution is normal; and the shares are zero where `error` is all that there is.
    let freedom = shares.iter().sum::<f64>().recip().min(1e4);
    let student = StudentsT::new(0.0, 1.0, freedom);
    let p_value = student.map_or(1.0, |student| 2.0 * student.sf(difference.abs() / standard_error));
    Test { p_value, difference, standard_error, freedom, tries: 1.0 }
}

/// Raises p-values so that a level holds for all of them together. Each comes with the factor by which it was raised.
pub fn holm(p_values: &[Option<f64>]) -> Vec<Option<(f64, f64)>> {
    let mut ascending: Vec<_> = p_values.iter().enumerate().filter_map(|(index, &p)| Some((index, p?))).collect();
    ascending.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (mut corrected, mut highest) = (vec![None; p_values.len()], 0.0_f64);
    for (earlier, &(index, p)) in ascending.iter().enumerate() {
        let left = (ascending.len() - earlier) as f64;
        highest = highest.max(p * left);
        corrected[index] = Some((highest.min(1.0), if p > 0.0 { highest / p } else { left }));
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::holm;

    fn test(old: &[f64], new: &[f64], error: f64) -> Option<f64> {
        super::test(old, new, error).map(|test| test.p_value)
    }

    #[test]
    fn the_margin_at_a_tests_own_level_is_its_difference() {
        for new in [&[110.0, 125.0, 118.0][..], &[120.0, 121.0, 119.0, 300.0, 118.0]] {
            let test = super::test(&[100.0, 101.0, 99.0, 102.0, 98.0], new, 0.0).unwrap();
            assert!((test.margin(test.p_value) / test.difference - 1.0).abs() < 1e-3);
        }
    }

    fn assert_close(found: Option<f64>, expected: f64) {
        assert!(found.is_some_and(|found| (found / expected - 1.0).abs() < 1e-6), "{found:?} is not {expected}");
    }

    /// The expected values are from SciPy's `ttest_ind` of `log1p`, with `equal_var=False`, and for Yuen's `trim=0.2`.
    #[test]
    fn p_values_are_scipys() {
        assert_close(test(&[100.0, 104.0, 98.0], &[110.0, 125.0, 118.0, 109.0], 0.0), 1.69828345e-02);
        let steady = [100.0, 101.0, 99.0, 102.0, 98.0];
        assert_close(test(&steady, &[120.0, 121.0, 119.0, 123.0, 118.0], 0.0), 2.0 * 8.15115659e-08);
        assert_close(test(&steady, &[120.0, 121.0, 119.0, 300.0, 118.0], 0.0), 2.0 * 8.43912445e-05);
    }

    #[test]
    fn exact_counts_need_no_luck_and_one_value_is_no_sample() {
        assert_eq!(test(&[7.0; 3], &[7.0; 6], 0.0), Some(1.0));
        assert_eq!(test(&[0.0; 2], &[1.0; 2], 0.0), Some(0.0));
        assert_eq!(test(&[7.0], &[9.0; 5], 0.0), None);
    }

    #[test]
    fn neighbouring_buckets_are_no_change() {
        assert!(test(&[1000.0; 5], &[1065.0; 5], 0.025).unwrap() > 0.05);
        assert!(test(&[1000.0; 5], &[1200.0; 5], 0.025).unwrap() < 0.001);
    }

    #[test]
    fn holms_correction_steps_down_and_keeps_the_order() {
        let corrected = holm(&[Some(0.04), None, Some(0.01), Some(0.03), Some(0.9)]);
        let corrected = Vec::from_iter(corrected.into_iter().map(|found| found.map(|(p, _)| p)));
        assert_eq!(corrected, [Some(0.09), None, Some(0.04), Some(0.09), Some(0.9)]);
    }
}
