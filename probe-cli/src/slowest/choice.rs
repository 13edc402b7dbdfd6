//! Which region a filter means.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use probe_format::{Filter, Kind, Probe};
use probe_report::Profile;
use probe_report::text::{CALLS_OF_A_REQUEST, counted, glob};

use crate::shell;

const MOST_SUGGESTED: usize = 5;

pub fn has_calls(probe: &Probe) -> bool {
    probe.kind.is_region() || probe.kind == Kind::Event
}

/// All that share its path count as one, as the instantiations of a function do.
pub fn choose(profile: &Profile, filter: Filter) -> Result<Arc<Probe>> {
    let regions = profile.regions().map(|row| (&row.probe, row.calls, row.elapsed().slowest_mean()));
    let events = profile.subprofiles.iter().flat_map(|subprofile| &subprofile.events).filter(|row| row.total_ns > 0);
    let mut all = Vec::from_iter(regions.chain(events.map(|row| (&row.probe, row.count, row.max_ns))));
    all.sort_by_key(|&(_, calls, slow_ns)| Reverse((calls >= CALLS_OF_A_REQUEST, slow_ns)));
    let mut paths = std::collections::HashSet::new();
    let all = Vec::from_iter(all.into_iter().map(|(probe, ..)| probe).filter(|probe| paths.insert(&probe.path)));
    ensure!(!all.is_empty(), "the run has no calls; `probe list` shows what was reached");
    let suggest = |probes: &[&Arc<Probe>]| {
        let options =
            probes.iter().take(MOST_SUGGESTED).map(|probe| format!("--filter {}", shell::quote(&glob(&probe.path))));
        Vec::from_iter(options).join(", or ")
            + if probes.len() > MOST_SUGGESTED { "; `probe list` shows all" } else { "" }
    };
    let mut matches = Vec::from_iter(all.iter().copied().filter(|probe| probe.passes(filter)));
    // A route may have a `*` of its own.
    let is_spelled_out = |probe: &&Arc<Probe>| Vec::from_iter(filter.globs()) == [(&*glob(&probe.path), true)];
    if matches.iter().any(is_spelled_out) {
        matches.retain(is_spelled_out);
    }
    let probe = match matches[..] {
        [probe] => probe,
        [] => bail!(
            "the filter matches no region that was called; a glob matches a whole path, as `*::handler` does. Try {}",
            suggest(&all)
        ),
        ref several => {
            let found = counted(several.len(), "region", "regions");
            let found = if filter.globs().next().is_none() {
                format!("the run has {found}")
            } else {
                format!("the filter matches {found}")
            };
            bail!("{found}; choose one with {}", suggest(several))
        }
    };
    let is_old = profile.regions().any(|row| row.probe.kind == Kind::Future && row.wait_ns > 0 && row.latency_ns == 0);
    ensure!(!is_old, "a trace of the first release does not join the polls of a future; record the run again");
    if profile.regions().any(|row| row.probe.path == probe.path && row.throttled) {
        crate::terminal::warn(
            "the region was throttled, so the trace has only its first calls; record with --throttle off",
        );
    }
    Ok(probe.clone())
}
