//! What the probes cost, and what a budget did about it.

use super::units::{percent, time};
use crate::Profile;
use crate::profile::{Lane, Region};

/// Put before a time that rests on a sample of the calls.
pub const ESTIMATE_MARK: &str = "~";
const MOST_TO_FILTER: usize = 3;

/// For the line above a lane's tables.
pub fn sentence(lane: &Lane) -> String {
    match lane.overhead_ns.min(lane.busy_ns) {
        0 => String::new(),
        overhead => format!(" Probes took about {} ({}).", time(overhead), percent(overhead, lane.busy_ns)),
    }
}

pub fn estimates_note(profile: &Profile) -> Option<String> {
    let any = profile.lanes.iter().any(|lane| lane.regions.iter().any(|row| lane.is_estimated(row)));
    any.then(|| {
        format!(
            "times marked {ESTIMATE_MARK} are estimated from a sample of the calls, for PROBE_BUDGET. Counts are exact."
        )
    })
}

/// If counting alone costs more than the budget, names the fewest regions whose loss would mend that.
pub fn over_budget_note(profile: &Profile) -> Option<String> {
    let sum = |figure: fn(&Lane) -> u64| profile.lanes.iter().map(figure).fold(0, u64::saturating_add);
    let budget = profile.lanes.iter().map(|lane| lane.budget_millionths).max()?;
    let (busy, allowed) =
        (sum(|lane| lane.busy_ns), (u128::from(sum(|lane| lane.busy_ns)) * u128::from(budget) / 1_000_000) as u64);
    let mut by_path = std::collections::BTreeMap::<_, u64>::new();
    for Region { probe, counting_ns, .. } in profile.regions() {
        let cost = by_path.entry(probe.path.as_str()).or_default();
        *cost = cost.saturating_add(*counting_ns);
    }
    let counting = by_path.values().copied().fold(0, u64::saturating_add);
    if budget == 0 || counting <= allowed {
        return None;
    }
    let mut costliest: Vec<_> = by_path.into_iter().collect();
    costliest.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
    let mut left = counting;
    costliest.retain(|&(_, cost)| {
        let needed = left > allowed;
        left = left.saturating_sub(cost);
        needed
    });
    let globs = costliest.iter().take(MOST_TO_FILTER).map(|(path, _)| exclusion(path));
    let more = match costliest.len().saturating_sub(MOST_TO_FILTER) {
        0 => String::new(),
        more => format!(", and then the {more} with the next most calls"),
    };
    Some(format!(
        "counting alone took about {}, over the budget of {}. Leave out the busiest regions with PROBE_FILTER='{}'{more}.",
        percent(counting.min(busy), busy.max(1)),
        percent(budget, 1_000_000),
        globs.collect::<Vec<_>>().join(","),
    ))
}

/// A glob short enough to copy. A comma would end it, and a quote the shell's word; `*` matches either.
fn exclusion(path: &str) -> String {
    let tail = path.rmatch_indices("::").nth(1).map(|(at, _)| format!("*{}", &path[at..]));
    format!("-{}", tail.as_deref().unwrap_or(path).replace([',', '\''], "*"))
}
