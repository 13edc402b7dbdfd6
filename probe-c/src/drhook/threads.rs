//! DrHook's numbers for threads, which are OpenMP's plus one.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use probe::host;

use crate::openmp;

#[derive(Clone, Default)]
pub struct Known {
    /// By their ids in the system: the threads that were a team's workers when they first called DrHook.
    workers: BTreeMap<u32, u32>,
    /// By name: the regions that were entered for several threads at once, and for how many.
    pub shared: BTreeMap<String, u32>,
}

pub fn known() -> MutexGuard<'static, Known> {
    static KNOWN: Mutex<Known> = Mutex::new(Known { workers: BTreeMap::new(), shared: BTreeMap::new() });
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn note_own() {
    if let Some(number) = openmp::thread_number().filter(|&number| number > 0) {
        known().workers.insert(host::thread_id(), number + 1);
    }
}

impl Known {
    /// Takes ids in the order of the threads' first probes. Of those that OpenMP did not start, the first is 1, and the
    /// others follow its own.
    pub fn numbers(&self, ids: impl Iterator<Item = u32>) -> Vec<u32> {
        let last = self.workers.values().chain(self.shared.values()).copied().fold(1, u32::max);
        let mut others = [1].into_iter().chain(last + 1..);
        ids.map(|id| self.workers.get(&id).copied().or_else(|| others.next()).unwrap_or(0)).collect()
    }
}
