//! What the probes cost, and what a budget did about it.

use std::cmp::Reverse;

use probe_format::Allowance;
use probe_format::collections::{Map, sort_by_key};
use probe_format::cost::{without_overhead, worth};
use probe_format::layout::header::flag;

use super::signature::tail;
use super::units::{count, exact_percent, percent, time};
use super::{excluding, glob};
use crate::profile::{Owner, Profile, Subprofile};

/// Put before a time that rests on a sample of the calls.
const ESTIMATE_MARK: &str = "~";
const MOST_TO_FILTER: usize = 3;

/// Probes distort the rows once they add one part in so many to their CPU time, and take longer than noise does.
const DISTORTING_PARTS: u64 = 10;
const LEAST_DISTORTING_NS: u64 = 5_000_000;
const LEAST_TO_COMPARE_NS: u64 = 1_000_000;

/// For the line above a subprofile's tables.
pub fn sentence(profile: &Profile, subprofile: &Subprofile) -> String {
    let (overhead_ns, bare_ns) = match profile.overhead() {
        _ if subprofile.overhead_ns == 0 => return String::new(),
        // As in what follows the last step, where the recorder's work is nearly all.
        _ if subprofile.owner != Owner::All && subprofile.has_cpu_time && subprofile.cpu_ns < LEAST_TO_COMPARE_NS => {
            return String::new();
        }
        // The warning has said it.
        _ if subprofile.owner == Owner::All && is_distorted(profile) => return String::new(),
        (all_ns, Some(bare_ns)) if subprofile.owner == Owner::All => (all_ns, bare_ns),
        (_, Some(_)) if subprofile.has_cpu_time => {
            let cpu_ns = subprofile.cpu_ns.saturating_add(subprofile.spinning_ns());
            let bare_ns = without_overhead(cpu_ns, subprofile.overhead_ns);
            (cpu_ns - bare_ns, bare_ns)
        }
        _ => {
            let overhead_ns = subprofile.overhead_ns.min(subprofile.busy_ns);
            return format!(" Probes took about {} ({}).", time(overhead_ns), percent(overhead_ns, subprofile.busy_ns));
        }
    };
    // A switch that is off still keeps a tiny function from being inlined, which has made programs four times as slow.
    let is_throttled = subprofile.regions.iter().any(|row| row.throttled);
    let unknown =
        if is_throttled { " Throttled regions add more, perhaps much more, which is not measured." } else { "" };
    format!(" Probes took {}.{unknown}", cost_in_words(overhead_ns, bare_ns))
}

/// As `about 3 ms, and added 2.1% to the CPU time`. Once they are most of it, the rest is too uncertain to divide by.
pub fn cost_in_words(overhead_ns: u64, bare_ns: u64) -> String {
    let added = match u128::from(overhead_ns) * 100 / u128::from(bare_ns.max(1)) {
        0..10 => percent(overhead_ns, bare_ns.max(1)),
        whole @ 10..300 => format!("{whole}%"),
        whole => format!("{}% or more", count((whole / 100 * 100) as u64)),
    };
    format!("about {}, and added {added} to the CPU time", time(overhead_ns))
}

/// Whether the probes have cost so much that the rows mislead.
pub fn is_distorted(profile: &Profile) -> bool {
    warning(profile).is_some()
}

/// For the top of such a report.
pub fn warning(profile: &Profile) -> Option<String> {
    let (overhead_ns, bare_ns) = profile.overhead();
    let bare_ns = bare_ns.filter(|bare_ns| overhead_ns >= LEAST_DISTORTING_NS.max(bare_ns / DISTORTING_PARTS))?;
    Some(format!(
        "Warning: the rows are distorted. Probes took {}, so short regions and their callers look larger than they are.",
        cost_in_words(overhead_ns, bare_ns)
    ))
}

/// A time as text, marked if it is an estimate.
#[inline(never)]
pub fn marked(time: String, estimated: bool) -> String {
    if estimated && !time.is_empty() { format!("{ESTIMATE_MARK}{time}") } else { time }
}

pub fn estimates_note(profile: &Profile) -> Option<String> {
    let trace = if profile.has(flag::TRACED) { ", but the trace has only the sample" } else { "" };
    profile.regions().any(|row| row.self_estimated).then(|| {
        format!(
            "times marked {ESTIMATE_MARK} are estimated from a sample of the calls, for PROBE_BUDGET. \
             Counts are exact{trace}."
        )
    })
}

/// Counting alone has cost more than the budget.
struct Excess<'a> {
    counting_ns: u64,
    busy_ns: u64,
    /// The paths whose loss would mend that, the costliest first.
    paths: Vec<&'a str>,
    /// The filter that the run had already.
    earlier: &'a str,
}

impl<'a> Excess<'a> {
    fn of(profile: &'a Profile) -> Option<Self> {
        let allowance = Allowance { millionths: profile.budget_millionths()? };
        let busy_ns = profile.subprofiles.iter().map(|subprofile| subprofile.busy_ns).fold(0, u64::saturating_add);
        let costs = || profile.regions().map(|row| (row.probe.path.as_str(), row.counting_ns, row.total_ns));
        let counting_ns = costs().map(|(_, cost, _)| cost).fold(0, u64::saturating_add);
        let paths = to_leave_out(costs(), busy_ns, allowance);
        let earlier = profile.longest_process().map_or("", |process| &process.facts.filter);
        (!paths.is_empty()).then_some(Self { counting_ns, busy_ns, paths, earlier })
    }
}

/// The paths of the least worth, without which the others' costs are within a share of the run; the costliest first.
/// Each row is a path, its cost and its total, in nanoseconds.
pub fn to_leave_out<'a>(
    rows: impl Iterator<Item = (&'a str, u64, u64)>,
    busy_ns: u64,
    allowance: Allowance,
) -> Vec<&'a str> {
    let mut by_path = Map::<_, [u64; 2]>::default();
    for (path, cost, total) in rows {
        let sums = by_path.get_or_default(path);
        *sums = [sums[0].saturating_add(cost), sums[1].saturating_add(total)];
    }
    // What is left out shortens the run too, and with it what the share allows.
    let mut left = [by_path.values().fold(0u64, |sum, [cost, _]| sum.saturating_add(*cost)), busy_ns];
    let mut paths = Vec::from_iter(by_path);
    sort_by_key(&mut paths, |&(path, [cost, total])| (worth(cost, total, busy_ns), Reverse(cost), path));
    let needed = paths.iter().take_while(|&&(_, [cost, _])| {
        // The costs are rough, and may seem to be all of the run.
        let is_enough = allowance.affords(left[0], left[1].max(busy_ns / 10));
        left = left.map(|nanos| nanos.saturating_sub(cost));
        !is_enough
    });
    let needed = needed.count();
    sort_by_key(&mut paths[..needed], |&(path, [cost, _])| (Reverse(cost), path));
    paths[..needed].iter().map(|&(path, _)| path).collect()
}

/// If counting alone costs more than the budget: the run's filter, less the regions whose loss would mend that.
pub fn budget_filter(profile: &Profile) -> Option<String> {
    let Excess { paths, earlier, .. } = Excess::of(profile)?;
    Some(excluding(earlier, paths.into_iter().map(glob)))
}

/// Has as much of the [`budget_filter`] as a person can copy.
pub fn over_budget_note(profile: &Profile) -> Option<String> {
    let excess = Excess::of(profile)?;
    let globs = excluding("", excess.paths.iter().take(MOST_TO_FILTER).map(|path| short_glob(path, profile)));
    let how = match excess.earlier {
        "" => format!("with PROBE_FILTER='{globs}'"),
        _ => format!("by adding ',{globs}' to PROBE_FILTER"),
    };
    let more = match excess.paths.len().saturating_sub(MOST_TO_FILTER) {
        0 => String::new(),
        more => format!(", and {more} more: `probe report --json` has the whole filter as `budget_filter`"),
    };
    Some(format!(
        "counting alone took about {}, over the budget of {}. Leave out the busiest regions {how}{more}.",
        percent(excess.counting_ns.min(excess.busy_ns), excess.busy_ns.max(1)),
        exact_percent(profile.budget_millionths()?),
    ))
}

/// The path's last two parts, unless those are another probe's too. A quote would end the shell's word; `*` matches it.
fn short_glob(path: &str, profile: &Profile) -> String {
    let is_its_own = |tail: &&str| {
        profile.catalog.iter().all(|listed| listed.probe.path == path || !listed.probe.path.ends_with(tail))
    };
    let tail = (path.len() - tail(path, 2).len()).checked_sub("::".len()).map(|at| &path[at..]).filter(is_its_own);
    glob(&tail.map_or_else(|| path.to_owned(), |tail| format!("*{tail}"))).replace('\'', "*")
}

#[cfg(test)]
mod tests {
    use super::{Allowance, to_leave_out};

    #[test]
    fn the_share_is_of_the_run_that_remains() {
        let costs = [("generic", 250), ("rare", 1), ("generic", 250), ("busy", 15), ("idle", 0)];
        let left_out = |millionths| {
            to_leave_out(costs.into_iter().map(|(path, cost)| (path, cost, 10)), 1000, Allowance { millionths })
        };
        // 16 is within 2% of the whole run, but not of the 500 that remain.
        assert_eq!(left_out(20_000), ["generic", "busy"]);
        assert_eq!(left_out(40_000), ["generic"]);
        assert_eq!(left_out(1), ["generic", "busy", "rare"]);
        assert!(left_out(600_000).is_empty());
    }
}
