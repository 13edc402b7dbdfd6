//! The difference between two moments of one process.

use probe_format::collections::{Map, Set};
use probe_format::layout::octave;
use probe_format::schema::Field;

use super::{Buckets, Node, Process, RegionStats, Row, Thread, Total, Usage};

impl Process {
    /// What happened after `earlier`. Gauges and facts stay as they are now, and open calls count from then.
    ///
    /// Extremes cannot be subtracted. Where they may date from before, a region's come from its histogram, and a
    /// row's maximum is only an upper bound.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        // After a reset or a fork, everything here is newer already.
        if earlier.window.end <= self.window.start || earlier.facts.pid != self.facts.pid {
            return self.clone();
        }
        let difference = |thread: &Thread| {
            let mut thread = thread.clone();
            if let Ok(at) = earlier.threads.binary_search_by_key(&thread.slot, |before| before.slot) {
                let before = &earlier.threads[at];
                self.subtract(&mut thread, before);
                self.subtract_open(&mut thread, before, self.window.end.saturating_sub(earlier.window.end));
            }
            // The tree of an idle or ended thread is all zeros by now, and may be large.
            let is_idle = |node: &Node| node.calls | u64::from(node.open) | node.total | node.own == 0;
            if thread.misuses.is_empty() && thread.nodes.values().all(is_idle) {
                thread.nodes = Map::default();
            }
            thread
        };
        Self {
            start_tick: earlier.end_tick,
            window: earlier.window.end..self.window.end,
            usage: self.usage.map(|usage| Usage {
                cpu_ns: usage.cpu_ns.saturating_sub(earlier.usage.map_or(0, |earlier| earlier.cpu_ns)),
                ..usage
            }),
            threads: self.threads.iter().map(difference).collect(),
            ..self.without_threads()
        }
    }

    fn subtract(&self, thread: &mut Thread, before: &Thread) {
        for (node, before) in thread.nodes.iter_mut().filter_map(|(id, node)| Some((node, before.nodes.get(id)?))) {
            node.calls = node.calls.saturating_sub(before.calls);
            node.total = node.total.saturating_sub(before.total);
            node.own = node.own.saturating_sub(before.own);
            node.amounts.subtract(&before.amounts);
        }
        for (id, waited) in &mut thread.waits {
            before.waits.get(id).inspect(|before| waited.subtract(before));
        }
        for (key, hits) in &mut thread.samples {
            before.samples.get(key).inspect(|&&before| hits.subtract(before));
        }
        for (rank, sent) in &mut thread.sent {
            let before = before.sent.get(rank).copied().unwrap_or_default();
            *sent = [0, 1].map(|at| sent[at].saturating_sub(before[at]));
        }
        thread.upkeep = thread.upkeep.saturating_sub(before.upkeep);
        for (probe, stats) in &mut thread.region_stats {
            if let Some(before) = before.region_stats.get(probe) {
                subtract_stats(stats, before);
            }
        }
        for (key, row) in &mut thread.rows {
            if let (Some(before), Some(event)) = (before.rows.get(key), self.probes.get(&key.event)) {
                subtract_row(row, before, event.schema.summed(key.outcome));
            }
        }
    }

    /// An interval that was open at the earlier moment and has ended since has added its whole time to its row. This
    /// takes the earlier part off again. Its outcome is not known, so the row with the longest interval is taken.
    fn subtract_open(&self, thread: &mut Thread, before: &Thread, elapsed: u64) {
        let still_open = thread.open.iter().take_while(|open| open.ticks > elapsed).count();
        for open in &mut thread.open {
            (open.ticks, open.certain_ticks) = (open.ticks.min(elapsed), open.certain_ticks.min(elapsed));
        }
        let mut seen = Set::default();
        let outermost = before.open.iter().enumerate().filter(|(_, open)| seen.insert(open.probe));
        for (_, open) in outermost.filter(|&(depth, _)| depth >= still_open) {
            let first = thread.rows.keys().as_slice().partition_point(|key| key.probe < open.probe);
            let rows = thread.rows.iter_mut().skip(first).take_while(|(key, _)| key.probe == open.probe);
            let rows = rows.filter(|(_, row)| row.total >= open.certain_ticks);
            if let Some((_, row)) = rows.max_by_key(|(_, row)| row.max) {
                row.total -= open.certain_ticks;
                row.max = row.max.min(row.total);
            }
        }
    }
}

fn subtract_stats(stats: &mut RegionStats, before: &RegionStats) {
    stats.polls = stats.polls.saturating_sub(before.polls);
    stats.untimed_polls = stats.untimed_polls.saturating_sub(before.untimed_polls);
    stats.cancelled = stats.cancelled.saturating_sub(before.cancelled);
    stats.forwarded = stats.forwarded.saturating_sub(before.forwarded);
    stats.held_back = stats.held_back.saturating_sub(before.held_back);
    stats.wait = stats.wait.saturating_sub(before.wait);
    stats.latency = stats.latency.saturating_sub(before.latency);
    subtract_buckets(&mut stats.values, &before.values);
    subtract_buckets(&mut stats.latencies, &before.latencies);
    if let (Some(&(lowest, _)), Some(&(highest, _))) = (stats.values.first(), stats.values.last()) {
        stats.min = stats.min.max(octave::bounds(lowest.into()).0);
        stats.max = stats.max.min(octave::bounds(highest.into()).1);
    }
}

fn subtract_buckets(buckets: &mut Buckets, before: &Buckets) {
    buckets.retain_mut(|(bucket, count)| {
        if let Ok(at) = before.binary_search_by_key(bucket, |&(bucket, _)| bucket) {
            *count = count.saturating_sub(before[at].1);
        }
        *count != 0
    });
}

fn subtract_row<'a>(row: &mut Row, before: &Row, fields: impl Iterator<Item = &'a Field>) {
    row.count = row.count.saturating_sub(before.count);
    row.total = row.total.saturating_sub(before.total);
    row.max = row.max.min(row.total);
    subtract_buckets(&mut row.durations, &before.durations);
    for ((sum, before), field) in row.sums.iter_mut().zip(&before.sums).zip(fields) {
        *sum = if field.is_float() {
            Total([(sum.float() - before.float()).to_bits(), 0])
        } else {
            let difference = sum.integer().saturating_sub(before.integer());
            let low = difference as i64;
            Total([low as u64, (difference.wrapping_sub(low.into()) >> 64) as u64])
        };
    }
}
