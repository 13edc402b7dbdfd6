//! The rule that keeps many short calls from flooding a back end. But for the mean, it is DrHook's.

use probe_format::Clock;

/// Times are nanoseconds as they are set, and ticks as they are applied. A time of zero holds nothing back.
#[derive(Clone, Copy)]
pub struct SpamRule {
    pub calls: u64,
    pub total: u64,
    pub mean: u64,
}

/// What the rule knows of one region on one thread. Calls that were held back count like the others.
#[derive(Clone, Copy, Default)]
pub struct History {
    /// With the open calls, and the one that is being judged.
    pub begun: u64,
    pub ended: u64,
    /// The inclusive time of the ended calls.
    pub total: u64,
}

impl SpamRule {
    pub const DEFAULT: Self = Self { calls: 10, total: 100_000, mean: 0 };

    pub fn in_ticks(self, clock: &Clock) -> Self {
        // A time under one tick must not turn the rule off.
        let ticks = |nanos: u64| clock.ticks(nanos).max(nanos.min(1));
        Self { total: ticks(self.total), mean: ticks(self.mean), ..self }
    }

    pub fn holds_back(self, History { begun, ended, total }: History) -> bool {
        begun > self.calls && (total < self.total || total < self.mean.saturating_mul(ended))
    }
}

#[cfg(test)]
mod tests {
    use probe_format::Reading;

    use super::*;

    #[test]
    fn every_comparison_is_strict() {
        let held = |total_limit, mean, begun, ended, total| {
            SpamRule { calls: 10, total: total_limit, mean }.holds_back(History { begun, ended, total })
        };
        assert_eq!(
            [held(100, 0, 10, 9, 99), held(100, 0, 11, 10, 99), held(100, 0, 11, 10, 100)],
            [false, true, false]
        );
        assert_eq!([held(0, 7, 10, 9, 0), held(0, 7, 11, 10, 69), held(0, 7, 11, 10, 70)], [false, true, false]);
        assert_eq!([held(0, 0, 11, 10, 0), held(0, 7, 11, 0, 0), held(1, 0, 11, 0, 0)], [false, false, true]);
    }

    #[test]
    fn a_coarse_clock_turns_the_rule_neither_off_nor_on() {
        let clock = Clock::new(Reading::default(), Reading { tick: 25, monotonic_ns: 1000, unix_ns: 0 }).unwrap();
        let ticks = |total| SpamRule { total, ..SpamRule::DEFAULT }.in_ticks(&clock).total;
        assert_eq!([0, 1, 100_000].map(ticks), [0, 1, 2500]);
    }
}
