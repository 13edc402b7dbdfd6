//! Counters and metrics. Each thread adds to words of its own, so threads never contend; only gauges are shared.

use probe_format::Kind;
use probe_format::layout::{gauge, octave};
use probe_format::metrics::Metric;

use super::{Recorder, local, lock};
use crate::catalog::Site;
use crate::memory::address;

#[inline(never)]
pub extern "C" fn add(site: &'static Site, amount: u64) {
    let added = local::ready().filter(|recorder| recorder.is_fast()).and_then(|recorder| {
        recorder.known_row(site, 0)?.count(amount);
        Some(())
    });
    if added.is_none() {
        record(site, amount);
    }
}

/// Adds to a counter of any kind but a gauge.
#[inline(never)]
pub extern "C" fn record(site: &'static Site, amount: u64) {
    if let Some(recorder) = local::recording(site).filter(|recorder| !recorder.is_paused()) {
        recorder.record(site, amount);
    }
}

/// The active tick now, or zero if the timer is not recorded.
#[inline(never)]
pub extern "C" fn start_timer(site: &'static Site) -> u64 {
    local::recording(site).map_or(0, |recorder| recorder.now().active)
}

#[inline(never)]
pub extern "C" fn stop_timer(site: &'static Site, started: u64) {
    let Some(recorder) = local::attaching() else { return };
    let (now, control) = (recorder.now(), recorder.control.get());
    let started = recorder.mended(started);
    // A timing from before the session began was inherited through a fork, and is the parent's to count.
    if started >= recorder.session.first_tick && !control.hides(started) {
        recorder.record(site, now.active.saturating_sub(started.max(control.reset_at)));
    }
}

/// Gauges go on in a pause, so that they stay true.
#[inline(never)]
pub fn change_gauge(site: &'static Site, change: impl Fn(i64) -> i64) {
    let Some(recorder) = local::recording(site) else { return };
    let words = recorder.gauges.get_or([address(site), 0, 0], &recorder.memory.arena, || {
        let mut shared = lock()?;
        let probe = shared.probe_of_site(site)?;
        probe.counter.gauge(probe.id, shared.store.as_mut()?)
    });
    let Some(words) = recorder.unless_missed(words) else { return };
    let value = change(words[gauge::VALUE].update_shared(|value| change(value as i64) as u64) as i64);
    if value > words[gauge::PEAK].get() as i64 {
        words[gauge::PEAK].update_shared(|peak| value.max(peak as i64) as u64);
    }
}

/// Adds to a metric's figures in the innermost open region.
#[inline(always)]
pub fn charge<const N: usize>(metric: &Metric, amounts: [u64; N]) {
    if let Some(recorder) = local::attached().filter(|recorder| !recorder.is_paused()) {
        let words = recorder.stack.top_region().node().words.get().iter().skip(metric.first_word);
        words.zip(amounts).for_each(|(word, amount)| word.add(amount));
    }
}

impl Recorder {
    #[inline]
    fn record(&self, site: &'static Site, amount: u64) {
        let Some(row) = self.row(site, site, 0) else { return };
        row.count_with_max(amount);
        if site.kind == Kind::Histogram {
            let bucket = row.values.bucket(amount, (row.id, octave::VALUES), &self.memory);
            self.unless_missed(bucket).inspect(|bucket| bucket.add(1));
        }
    }
}
