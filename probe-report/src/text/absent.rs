//! The regions that a run has only in part or not at all, because they cost too much.

use probe_format::collections::Set;

use super::units::counted;
use crate::profile::Profile;

/// Follows the name of a region that the throttle switched off.
pub const THROTTLED_MARK: &str = " (throttled)";

pub fn throttled_note(profile: &Profile) -> Option<String> {
    let throttled = profile.catalog.iter().filter(|listed| listed.throttled && listed.recorded).count();
    (throttled > 0).then(|| {
        format!(
            "{} throttled: switched off as too short to afford. Such a row has the figures until then, and its later \
             time is its callers'. Each call still tests its switch. \
             PROBE_THROTTLE=off gives exact counts.",
            counted(throttled, "region was", "regions were")
        )
    })
}

/// For the process that has the most, since each test of a package is a program with some of them.
pub fn built_out_note(profile: &Profile) -> Option<String> {
    let all = || profile.processes.iter().map(|process| &process.facts);
    let mut used = Set::default();
    used.extend(all().flat_map(|facts| &facts.built_out));
    let functions = all().map(|facts| facts.built_out.len()).max()?.max(used.as_slice().len());
    let stale = all().map(|facts| facts.entries).max()?.saturating_sub(used.as_slice().len());
    let mut note = format!("{} built out by a fit", counted(functions, "function is", "functions are"));
    note += if functions > 0 { ", and the callers have that time." } else { "." };
    if stale > 0 {
        note += &format!(
            " {} nothing in this program.",
            counted(stale, "entry of its list matches", "entries of its list match")
        );
    }
    (functions + stale > 0).then_some(note)
}
