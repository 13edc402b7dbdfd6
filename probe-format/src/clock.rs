//! Ticks to nanoseconds, in integers: the host may have floating-point traps on.

/// All clocks at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The recorder's clock.
    pub tick: u64,
    /// The system's monotonic clock.
    pub monotonic_ns: u64,
    /// The wall clock.
    pub unix_ns: u64,
}

/// The rate of a process's ticks, from two readings.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// The reading at the start of the run.
    pub first: Reading,
    /// The latest reading: the heartbeat.
    pub latest: Reading,
    /// Nanoseconds a tick, in fixed point.
    rate: u64,
    /// Two ticks, each with the run's common time at it. They are the same tick unless drift was measured.
    anchors: [(u64, u64); 2],
    /// The rate between those.
    common_rate: u64,
}

const FRACTION_BITS: u32 = 40;

/// Each point is a tick and its nanoseconds.
fn rate_between(start: (u64, u64), end: (u64, u64)) -> Option<u64> {
    let (ticks, nanos) = (end.0.checked_sub(start.0)?, end.1.checked_sub(start.1)?);
    u64::try_from((u128::from(nanos) << FRACTION_BITS).checked_div(ticks.into())?).ok()
}

impl Clock {
    /// `None` unless both clocks moved forward between the readings.
    pub fn new(first: Reading, latest: Reading) -> Option<Self> {
        let rate = rate_between((first.tick, first.monotonic_ns), (latest.tick, latest.monotonic_ns))?;
        let anchors = [(first.tick, first.unix_ns); 2];
        (rate > 0).then_some(Self { first, latest, rate, anchors, common_rate: rate })
    }

    /// Ties it to the points of [`crate::layout::header::ALIGNMENT`]. A second that is not after the first is ignored.
    #[must_use]
    pub fn aligned(self, [start, end]: [(u64, u64); 2]) -> Self {
        if start.0 == 0 || start.1 == 0 {
            return self;
        }
        match rate_between(start, end) {
            Some(common_rate) => Self { anchors: [start, end], common_rate, ..self },
            None => Self { anchors: [start; 2], ..self },
        }
    }

    /// With its rate rounded to one part in 8,000, so that a new heartbeat does not move the last digits of old times.
    #[must_use]
    pub fn steadied(self) -> Self {
        let step = 1 << self.rate.ilog2().saturating_sub(12);
        Self { rate: self.rate.saturating_add(step / 2) / step * step, ..self }
    }

    /// A tick on the time axis that the processes of a run share, in Unix nanoseconds. A later tick never gives less.
    ///
    /// That is rank 0's clock where the clocks were aligned, and otherwise this machine's wall clock at the start.
    #[inline]
    pub fn common_ns(&self, tick: u64) -> u64 {
        let [start, end] = self.anchors;
        // Two points that are close together give a poor rate, so it is used only between them.
        if tick >= end.0 {
            end.1.saturating_add(self.nanos(tick - end.0))
        } else if tick >= start.0 {
            start.1 + ((u128::from(tick - start.0) * u128::from(self.common_rate)) >> FRACTION_BITS) as u64
        } else {
            start.1.saturating_sub(self.nanos(start.0 - tick))
        }
    }

    /// A span of ticks in nanoseconds.
    #[inline]
    pub fn nanos(&self, ticks: u64) -> u64 {
        u64::try_from((u128::from(ticks) * u128::from(self.rate)) >> FRACTION_BITS).unwrap_or(u64::MAX)
    }

    /// A span of nanoseconds in ticks.
    pub fn ticks(&self, nanos: u64) -> u64 {
        u64::try_from((u128::from(nanos) << FRACTION_BITS) / u128::from(self.rate)).unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_time_follows_the_points_that_were_measured_and_never_goes_back() {
        let reading = |tick| Reading { tick, monotonic_ns: tick / 2, unix_ns: 7000 + tick / 2 };
        let clock = Clock::new(reading(100), reading(2100)).unwrap();
        let times = |points| [100, 200, 700, 1200, 1400].map(|tick| clock.aligned(points).common_ns(tick));
        assert_eq!(times([(0, 0); 2]), [7050, 7100, 7350, 7600, 7700]);
        assert_eq!(times([(200, 5000), (0, 0)]), [4950, 5000, 5250, 5500, 5600]);
        assert_eq!(times([(200, 5000), (1200, 5750)]), [4950, 5000, 5375, 5750, 5850]);
        let odd = [1, 200, 1200, u64::MAX].map(|tick| [1, 5000, u64::MAX].map(|nanos| (tick, nanos))).concat();
        for (&start, &end) in odd.iter().flat_map(|start| odd.iter().map(move |end| (start, end))) {
            assert!(times([start, end]).is_sorted(), "{start:?} {end:?}");
        }
    }
}
