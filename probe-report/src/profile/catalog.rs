//! The probes of all processes that are merged, each listed once.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use probe_format::collections::{Map, Set, sort_by};
use probe_format::{Kind, Probe};

use super::Listed;
use crate::process::Process;

/// A probe, as a key that is equal across processes.
struct SameProbe(Arc<Probe>);

impl PartialEq for SameProbe {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for SameProbe {}

impl PartialOrd for SameProbe {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for SameProbe {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.identity().cmp(&other.0.identity())
    }
}

impl Hash for SameProbe {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.identity().hash(hasher);
    }
}

#[derive(Default)]
pub(super) struct Catalog {
    pub listed: Vec<Listed>,
    /// The same probes in the same order.
    indices: Set<SameProbe>,
    /// The indices of generic functions that have an instantiation.
    pub instantiated: Set<usize>,
}

impl Catalog {
    /// Returns the index in the catalog of each of its probes, by id.
    pub fn list_all(&mut self, process: &Process) -> Map<u32, usize> {
        let indices: Map<_, _> = process.probes.iter().map(|(&id, probe)| (id, self.list(probe))).collect();
        for (id, probe) in process.probes.iter().filter(|(_, probe)| probe.kind.is_region()) {
            let origin = probe.origin.and_then(|origin| indices.get(&origin));
            self.instantiated.extend(origin.copied().filter(|&origin| origin != indices[id]));
        }
        indices
    }

    pub fn list(&mut self, probe: &Arc<Probe>) -> usize {
        let index = self.indices.position_or_add(SameProbe(probe.clone()));
        if index == self.listed.len() {
            self.listed.push(Listed {
                probe: probe.clone(),
                reached: false,
                recorded: false,
                throttled: false,
                count: 0,
            });
        }
        self.listed[index].reached |= probe.reached;
        self.listed[index].throttled |= probe.throttled;
        index
    }

    /// Notes that the probe at an index has a row, with so many calls or values.
    pub fn count(&mut self, (index, count): (usize, u64)) {
        let listed = &mut self.listed[index];
        (listed.reached, listed.recorded, listed.count) = (true, true, listed.count.saturating_add(count));
    }

    /// In the order of their paths, without those that only stand for others.
    pub fn finish(mut self) -> Vec<Listed> {
        let mut indices = 0..;
        self.listed.retain(|listed| {
            let is_generic = indices.next().is_some_and(|index| self.instantiated.contains(&index));
            listed.probe.kind != Kind::Phases && (listed.recorded || !is_generic)
        });
        sort_by(&mut self.listed, |a, b| (&a.probe.path, &a.probe.name).cmp(&(&b.probe.path, &b.probe.name)));
        self.listed
    }
}
