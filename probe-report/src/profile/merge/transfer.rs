//! All that one rank has merged, on its way to another.

use std::sync::Arc;

use probe_format::Probe;
use serde::{Deserialize, Serialize};

use super::Merger;
use crate::profile::Owner;
use crate::profile::misuse::transfer::SentMisuse;
use crate::profile::sums::transfer::SentSums;

/// The catalog, and the unsplit sums.
#[derive(Serialize, Deserialize)]
pub(in crate::profile) struct SentProfile {
    /// Each with whether it is a generic function that has an instantiation.
    catalog: Vec<(Probe, bool)>,
    sums: SentSums,
    misuses: Vec<SentMisuse>,
}

impl Merger {
    pub(in crate::profile) fn into_sent(mut self) -> SentProfile {
        let sums = std::mem::take(self.whole()).into_sent();
        let catalog = self.catalog.listed.iter().enumerate().map(|(index, listed)| {
            let probe = Probe { reached: listed.reached, throttled: listed.throttled, ..Probe::clone(&listed.probe) };
            (probe, self.catalog.instantiated.contains(&index))
        });
        SentProfile { catalog: catalog.collect(), sums, misuses: self.misuses.into_sent() }
    }

    pub(in crate::profile) fn absorb(&mut self, sent: SentProfile) -> Option<()> {
        let mut indices = Vec::with_capacity(sent.catalog.len());
        for (probe, instantiated) in sent.catalog {
            let index = self.catalog.list(&Arc::new(probe));
            self.catalog.instantiated.extend(instantiated.then_some(index));
            indices.push(index);
        }
        self.misuses.absorb(sent.misuses, &indices);
        self.subprofiles.of(Owner::All).absorb(sent.sums, &indices, &self.catalog.listed)
    }
}
