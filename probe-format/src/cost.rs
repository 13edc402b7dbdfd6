//! When probes cost too much. The budget, the throttle, a fit, the report's filter and the advice all decide by this.

/// However much the probes seem to have cost, the program is taken to need one part in so many of the CPU time.
const MOST_PARTS: u64 = 50;
/// A row is worth one part in so many of the run, however short it is. So a region that is seldom called stays.
const PARTS_FOR_A_ROW: u64 = 1000;
/// No worth is as high.
const WORTHS: usize = 96;

/// What calls cost among a program's own work, from what they cost in a loop. They keep the processor from overlapping
/// the work around them.
pub fn in_real_code(in_a_loop: u64) -> u64 {
    in_a_loop.saturating_mul(30) / 16
}

/// What is left of some CPU time without the probes.
pub fn without_overhead(cpu: u64, overhead: u64) -> u64 {
    cpu.saturating_sub(overhead).max(cpu / MOST_PARTS)
}

/// How much of a run of length `whole` a region explains for its `cost`, if its calls take `time`. Those of the least
/// worth are the first to go. It is a rank under `WORTHS`, which rises by four for each doubling.
pub fn worth(cost: u64, time: u64, whole: u64) -> usize {
    let explained = u128::from(time.min(whole)) + u128::from(whole / PARTS_FOR_A_ROW);
    let ratio = u64::try_from(explained * 256 / u128::from(cost.max(1))).unwrap_or(u64::MAX).max(4);
    let doublings = ratio.ilog2() as usize;
    (4 * doublings + (ratio >> (doublings - 2)) as usize % 4).min(WORTHS - 1)
}

/// What regions cost, by their [`worth`]. It finds where to draw the line with no allocation and no sorting.
pub struct Costs {
    whole: u64,
    by_worth: [u64; WORTHS],
}

impl Costs {
    /// For a run of this length without its probes.
    pub fn new(whole: u64) -> Self {
        Self { whole, by_worth: [0; WORTHS] }
    }

    /// Takes one region.
    pub fn add(&mut self, cost: u64, time: u64) {
        let sum = &mut self.by_worth[worth(cost, time, self.whole)];
        *sum = sum.saturating_add(cost);
    }

    /// The regions of this worth and more cost no more than is `allowed`.
    pub fn least_worth_within(&self, allowed: u64) -> usize {
        let mut left = Some(allowed);
        let is_too_much = |cost: &u64| {
            left = left.and_then(|left| left.checked_sub(*cost));
            left.is_none()
        };
        self.by_worth.iter().rposition(is_too_much).map_or(0, |worth| worth + 1)
    }
}

/// The share of a time that probes may take.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// The share.
    pub millionths: u64,
}

impl Allowance {
    /// What the advice brings the overhead down to.
    pub const ADVISED: Self = Self { millionths: 20_000 };
    /// What a throttle and a fit allow, unless they are told otherwise.
    pub const USUAL: Self = Self { millionths: 50_000 };

    /// One in so many calls that last `time` may have a probe of this `cost`, in the same unit.
    #[inline]
    pub fn period(self, cost: u64, time: u64) -> u64 {
        cost.saturating_mul(1_000_000).div_ceil(time.saturating_mul(self.millionths).max(1))
    }

    /// How much of `time` they may take.
    pub fn of(self, time: u64) -> u64 {
        (u128::from(time) * u128::from(self.millionths) / 1_000_000) as u64
    }

    /// Whether probes may take `cost` of `time`.
    pub fn affords(self, cost: u64, time: u64) -> bool {
        u128::from(cost) * 1_000_000 <= u128::from(time) * u128::from(self.millionths)
    }
}

#[cfg(test)]
mod tests {
    use super::{Allowance, Costs, worth};

    #[test]
    fn short_busy_regions_go_first_and_rare_ones_last() {
        // A cost and a time for each: tiny and busy, short, long, and tiny but rare.
        let regions = [(900_000, 50_000), (60_000, 300_000), (30_000, 900_000), (10, 1)];
        let mut costs = Costs::new(1_000_000);
        regions.iter().for_each(|&(cost, time)| costs.add(cost, time));
        let kept =
            |allowed| regions.map(|(cost, time)| worth(cost, time, 1_000_000) >= costs.least_worth_within(allowed));
        assert_eq!(kept(50_000), [false, false, true, true]);
        assert_eq!(kept(100_000), [false, true, true, true]);
        assert_eq!([kept(0), kept(u64::MAX)], [[false; 4], [true; 4]]);
    }

    #[test]
    fn every_call_is_timed_exactly_when_that_can_be_afforded() {
        let allowance = Allowance::ADVISED;
        assert_eq!([1000, 999, 500, 10].map(|time| allowance.period(20, time)), [1, 2, 2, 100]);
        assert_eq!([1000, 999, 0].map(|time| allowance.affords(20, time)), [true, false, false]);
    }
}
