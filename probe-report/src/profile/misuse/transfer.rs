//! The misuses of one rank on their way to another.

use probe_format::collections::Set;
use serde::{Deserialize, Serialize};

use super::{Cause, Misuses};

/// The misuses of one probe with one cause. Indices are those of the sender's catalog.
#[derive(Serialize, Deserialize)]
pub(in crate::profile) struct SentMisuse {
    probe: Option<usize>,
    cause: Cause,
    calls: u64,
    noticed_in: Vec<usize>,
    callers: Vec<usize>,
    callees: Vec<usize>,
}

impl Misuses {
    pub fn into_sent(self) -> Vec<SentMisuse> {
        let sent = self.0.into_iter().map(|((probe, cause), sums)| {
            let [noticed_in, callers, callees] = [sums.noticed_in, sums.callers, sums.callees].map(Set::into_sorted);
            SentMisuse { probe, cause, calls: sums.calls, noticed_in, callers, callees }
        });
        sent.collect()
    }

    /// `indices` has the place in this catalog of each of the sender's probes.
    pub fn absorb(&mut self, sent: Vec<SentMisuse>, indices: &[usize]) {
        let ours = |theirs: usize| indices.get(theirs).copied();
        for more in sent {
            let sums = self.count(more.probe.and_then(ours), more.cause, more.calls);
            sums.noticed_in.extend(more.noticed_in.into_iter().filter_map(ours));
            sums.callers.extend(more.callers.into_iter().filter_map(ours));
            sums.callees.extend(more.callees.into_iter().filter_map(ours));
        }
    }
}
