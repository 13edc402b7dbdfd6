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
}

const FRACTION_BITS: u32 = 40;

impl Clock {
    /// `None` unless both clocks moved forward between the readings.
    pub fn new(first: Reading, latest: Reading) -> Option<Self> {
        let ticks = latest.tick.checked_sub(first.tick)?;
        let nanos = latest.monotonic_ns.checked_sub(first.monotonic_ns)?;
        let rate = u64::try_from((u128::from(nanos) << FRACTION_BITS).checked_div(ticks.into())?).ok()?;
        (rate > 0).then_some(Self { first, latest, rate })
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

    /// The nanoseconds from the start of the run to a tick. A later tick never gives less.
    #[inline]
    pub fn since_start(&self, tick: u64) -> u64 {
        self.nanos(tick.saturating_sub(self.first.tick))
    }
}
