//! Spreads detached intervals over lanes, so that on each lane they come in order of time and do not overlap.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::{Entry, Item};

/// By probe: the time from which each lane is free, and the lane.
#[derive(Default)]
pub struct DetachedLanes(HashMap<usize, BTreeSet<(u64, u64)>>);

impl DetachedLanes {
    /// Of the lanes that are free, takes the one freed last, which leaves the others to threads replayed later.
    pub fn take(&mut self, entry: Entry, new_lane: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let lanes = self.0.entry(entry.probe).or_default();
        let free = lanes.range(..=(entry.begin, u64::MAX)).next_back().copied();
        free.and_then(|free| lanes.take(&free)).map_or_else(new_lane, |(_, lane)| Ok(lane))
    }

    pub fn free(&mut self, entry: Entry, end: u64, lane: u64) {
        self.0.entry(entry.probe).or_default().insert((end, lane));
    }

    /// For an interval that is whole.
    pub fn place(&mut self, item: &Item, new_lane: impl FnOnce() -> Result<u64>) -> Result<u64> {
        self.take(item.entry, new_lane).inspect(|&lane| self.free(item.entry, item.end, lane))
    }
}
