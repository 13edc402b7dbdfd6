//! What other profilers were not told of.

use std::sync::Arc;

use probe_format::Probe;
use probe_format::collections::{Map, sort_by_key};

use super::labels::{Labels, Start};
use super::units::{count, counted};
use crate::profile::Profile;

const MOST_NAMED: usize = 3;

pub fn held_back_note(profile: &Profile) -> Option<String> {
    let regions = profile.regions().map(|row| (&row.probe, row.held_back));
    let events =
        profile.subprofiles.iter().flat_map(|subprofile| &subprofile.events).map(|row| (&row.probe, row.held_back));
    let mut by_probe = Map::<_, (&Probe, u64)>::default();
    for (probe, calls) in regions.chain(events).filter(|&(_, calls)| calls > 0) {
        let (_, sum) = by_probe.get_or_insert_with(Arc::as_ptr(probe), || (probe, 0));
        *sum = sum.saturating_add(calls);
    }
    let mut held: Vec<_> = by_probe.values().copied().collect();
    sort_by_key(&mut held, |&(probe, calls)| (std::cmp::Reverse(calls), &probe.name, &probe.path));
    let total = held.iter().map(|&(_, calls)| calls).reduce(u64::saturating_add)?;
    let labels = Labels::new(held.iter().map(|&(probe, _)| probe), Start::Short);
    let named = held.iter().take(MOST_NAMED).map(|&(probe, calls)| format!("{} of {}", count(calls), labels.of(probe)));
    let more = match held.len().saturating_sub(MOST_NAMED) {
        0 => String::new(),
        more => format!(", and some of {} more", count(more as u64)),
    };
    Some(format!(
        "{} held back from PROBE_FORWARD: {}{more}. This profile has them all. To forward more, raise \
         PROBE_SPAM_CALLS or set PROBE_SPAM_TIME=0.",
        counted(total, "call was", "calls were"),
        named.collect::<Vec<_>>().join(", "),
    ))
}
