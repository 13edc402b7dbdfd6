//! When probes cost too much. The recorder's budget, the report's filter and the advice all decide by this.

/// What calls cost among a program's own work, from what they cost in a loop. They keep the processor from overlapping
/// the work around them.
pub fn in_real_code(in_a_loop: u64) -> u64 {
    in_a_loop.saturating_mul(30) / 16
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

    /// One in so many calls that last `time` may have a probe of this `cost`, in the same unit.
    #[inline]
    pub fn period(self, cost: u64, time: u64) -> u64 {
        cost.saturating_mul(1_000_000).div_ceil(time.saturating_mul(self.millionths).max(1))
    }

    /// Whether probes may take `cost` of `time`.
    pub fn affords(self, cost: u64, time: u64) -> bool {
        u128::from(cost) * 1_000_000 <= u128::from(time) * u128::from(self.millionths)
    }
}

#[cfg(test)]
mod tests {
    use super::Allowance;

    #[test]
    fn every_call_is_timed_exactly_when_that_can_be_afforded() {
        let allowance = Allowance::ADVISED;
        assert_eq!([1000, 999, 500, 10].map(|time| allowance.period(20, time)), [1, 2, 2, 100]);
        assert_eq!([1000, 999, 0].map(|time| allowance.affords(20, time)), [true, false, false]);
    }
}
