//! Keeps the readings of the clocks in step when the machine sleeps.
//!
//! The monotonic clock stands still in a sleep. The CPU's counter may do the same, run on, or start again from zero.
//! The rate of the ticks is the ratio of the two, so each reading is compared with what the rate so far predicts:
//!
//! - If the counter is ahead, it has run on. Calls that were open have that time in them already, so it is added to
//!   this and all later monotonic readings.
//! - If it is behind, it was reset. What it lost is added to all later ticks; see `recorder/waking.rs`.

use probe_format::{Clock, Reading};

/// A smaller difference between two clocks is noise.
const NOISE_NS: u64 = 100_000;
/// The clocks may drift apart by one part in so many, since a time daemon may slew the monotonic one by a twelfth.
const SLEWING: u64 = 8;
/// The same where the wall clock has leapt ahead, as it does in a sleep. This allows only for the error of an early
/// rate.
const AFTER_A_LEAP: u64 = 256;

/// What the sleeps so far add to a reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Corrections {
    pub slept_ns: u64,
    pub lost_ticks: u64,
}

impl Corrections {
    pub fn apply(self, raw: Reading) -> Reading {
        let (tick, monotonic_ns) =
            (raw.tick.wrapping_add(self.lost_ticks), raw.monotonic_ns.wrapping_add(self.slept_ns));
        Reading { tick, monotonic_ns, ..raw }
    }

    /// With any sleep between the latest reading of `clock` and `raw`.
    pub fn updated(self, clock: &Clock, raw: Reading) -> Self {
        let (before, now) = (clock.latest, self.apply(raw));
        let awake_ns = now.monotonic_ns.saturating_sub(before.monotonic_ns);
        let has_leapt = now.unix_ns.saturating_sub(before.unix_ns).saturating_sub(awake_ns) > NOISE_NS;
        let tolerance_ns = NOISE_NS + awake_ns / if has_leapt { AFTER_A_LEAP } else { SLEWING };
        let expected = before.tick.saturating_add(clock.ticks(awake_ns));
        let (ticks, nanos) = (now.tick.abs_diff(expected), clock.nanos(now.tick.abs_diff(expected)));
        if nanos <= tolerance_ns {
            self
        } else if now.tick > expected {
            Self { slept_ns: self.slept_ns.saturating_add(nanos), ..self }
        } else {
            Self { lost_ticks: self.lost_ticks.saturating_add(ticks), ..self }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: u64 = 1_000_000;

    /// The corrections in milliseconds after these readings of the counter, the monotonic and the wall clock. The
    /// counter has two ticks a nanosecond, and all three began at 1,000 ms.
    fn after(readings: &[[u64; 3]]) -> [u64; 2] {
        let reading = |times: [u64; 3]| {
            let [counter, monotonic_ns, unix_ns] = times.map(|time| time * MILLISECOND);
            Reading { tick: 2 * counter, monotonic_ns, unix_ns }
        };
        let mut clock = Clock::new(reading([1000; 3]), reading([1001; 3])).unwrap();
        let mut corrections = Corrections::default();
        for raw in readings.iter().copied().map(reading) {
            corrections = corrections.updated(&clock, raw);
            clock = Clock::new(clock.first, corrections.apply(raw)).unwrap();
        }
        [corrections.slept_ns / MILLISECOND, corrections.lost_ticks / 2 / MILLISECOND]
    }

    #[test]
    fn a_counter_that_runs_on_or_is_reset_is_corrected_each_time() {
        assert_eq!(after(&[[9000, 2000, 9000], [9500, 2500, 9500]]), [7000, 0]);
        assert_eq!(after(&[[10, 2000, 9000], [510, 2500, 9500]]), [0, 1990]);
        assert_eq!(after(&[[10, 2000, 9000], [1010, 2500, 10_000], [5, 3000, 20_000]]), [500, 3495]);
        assert_eq!(after(&[[101_000, 100_000, 101_000]]), [1000, 0], "a short sleep in a long run without a heartbeat");
    }

    #[test]
    fn a_counter_that_stops_a_stepped_wall_clock_and_slewing_need_no_correction() {
        for reading in [[2000, 2000, 9000], [2000, 2000, 5], [2000, 2083, 2083], [2000, 1917, 1917]] {
            assert_eq!(after(&[reading]), [0, 0], "{reading:?}");
        }
    }
}
