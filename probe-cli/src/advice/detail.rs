//! Too much detail, which costs time, and too little, which hides where it goes.

use std::cmp::Reverse;

use probe_format::{Allowance, Filter, skip_list};
use probe_report::profile::Region;
use probe_report::text::{
    cost_in_words, count, counted, exact_percent, excluding, is_distorted, percent, time, to_leave_out,
    waiting_is_the_answer,
};

use super::rerun::Rerun;
use super::{Advice, MILLISECOND, Subject, glob};
use crate::shell;

/// More paths than this make a command too long to read.
const MOST_GLOBS: usize = 4;
const LEAST_OVERHEAD_PERCENT: u64 = 5;
const LEAST_OVERHEAD_NS: u64 = MILLISECOND;
const LITTLE_WORK_NS: u64 = 100 * MILLISECOND;
/// A call that a budget only counts costs about one part in so many of a timed one.
const TIMINGS_FOR_A_COUNT: u64 = 6;
const LONGER_FIT: &str = "probe-skip.txt";
const LEAST_SELF_PERCENT: u64 = 40;
const LEAST_SELF_NS: u64 = 20 * MILLISECOND;

#[derive(Debug, PartialEq)]
enum Remedy {
    Filter,
    Budget,
    Throttle,
}

impl Remedy {
    /// For so many paths that are too short, whose calls would take `counting_ns` to count in a run of `bare_ns`.
    fn of(paths: usize, counting_ns: u64, bare_ns: u64) -> Self {
        match paths {
            ..=MOST_GLOBS => Self::Filter,
            _ if Allowance::ADVISED.affords(counting_ns, bare_ns) => Self::Budget,
            _ => Self::Throttle,
        }
    }
}

/// Regions too short for what timing them costs. Under a budget or a throttle, the report's own note covers this.
pub fn too_fine(subject: &Subject) -> Option<Advice> {
    let subprofile = subject.subprofile;
    let overhead_ns = subprofile.overhead_ns.min(subprofile.cpu_ns);
    // In a program that hardly computes, the probes' first uses alone are much of the CPU time.
    let whole_ns = subprofile.cpu_ns.max(subprofile.busy_ns.min(LITTLE_WORK_NS));
    let floor_ns = LEAST_OVERHEAD_NS.max(whole_ns / 100 * LEAST_OVERHEAD_PERCENT);
    let facts = &subject.profile.longest_process()?.facts;
    let has_its_remedy = subprofile.budget_millionths != 0 || facts.throttle.is_some() || !facts.cargo.is_empty();
    if has_its_remedy || overhead_ns < floor_ns {
        return None;
    }
    let cost_ns = subject.profile.longest_process()?.call_cost_ns;
    let cost_of = |row: &Region| cost_ns.saturating_mul(row.entries());
    // Without its region, the time in an MPI call would pass for useful.
    let is_short = |row: &&Region| !row.is_mpi_call() && !Allowance::ADVISED.affords(cost_of(row), row.total_ns);
    let short = || subprofile.regions.iter().filter(is_short);
    let costs = || short().map(|row| (row.probe.path.as_str(), cost_of(row), row.total_ns));
    if costs().map(|(_, cost, _)| cost).fold(0, u64::saturating_add) < floor_ns {
        return None;
    }

    let mut rerun = Rerun::of(subject)?;
    let paths = to_leave_out(costs(), subprofile.cpu_ns, Allowance::ADVISED);
    let counting_ns = costs().map(|(_, cost, _)| cost / TIMINGS_FOR_A_COUNT).fold(0, u64::saturating_add);
    let step = match Remedy::of(paths.len(), counting_ns, subprofile.cpu_ns - overhead_ns) {
        Remedy::Throttle => {
            rerun.throttle = Some(exact_percent(Allowance::USUAL.millionths));
            "Even counting them would cost too much, so switch off the shortest"
        }
        Remedy::Budget => {
            rerun.budget = Some(exact_percent(Allowance::ADVISED.millionths));
            "Time only a sample of the short calls"
        }
        Remedy::Filter => {
            rerun.filter = excluding(&rerun.filter, paths.iter().map(|path| glob(path)));
            if paths.len() == 1 { "Leave it out" } else { "Leave out the busiest regions" }
        }
    };
    let worst = short().min_by_key(|row| Reverse(row.entries()))?;
    let took = match subject.profile.overhead() {
        (all_ns, Some(bare_ns)) => cost_in_words(all_ns, bare_ns),
        _ => format!("about {} of the time", percent(overhead_ns, subprofile.busy_ns)),
    };
    let (entry, entries, each_ns) = if worst.polls > worst.calls {
        ("poll", worst.polls, worst.total_ns / worst.polls)
    } else {
        ("call", worst.calls, worst.total_ns / worst.calls.saturating_add(worst.open).max(1))
    };
    let finding = format!(
        "probes took {took}. `{}` is too short for their {} a {entry}: {} {entry}s of {}. {step}:",
        subject.labels.of(&worst.probe),
        time(cost_ns),
        count(entries),
        time(each_ns),
    );
    Some(Advice { finding, command: rerun.command() })
}

/// A run of `probe cargo` in which too much is marked. Only a build without those marks gives true figures.
pub fn unfitted(subject: &Subject) -> Option<Advice> {
    let mut rerun = Rerun::of(subject)?;
    let is_throttled = subject.subprofile.regions.iter().any(|row| row.throttled);
    if !rerun.is_of_cargo() || !(is_throttled || is_distorted(subject.profile)) {
        return None;
    }
    (rerun.fit, rerun.budget, rerun.throttle) = (rerun.facts.built_out.is_empty(), None, None);
    if !rerun.fit {
        // `--fit` would start afresh, and come to the same list.
        let finding = "the fit has left functions that are too short for a probe. Add those to it, and run again:";
        let fit = shell::on_run("fit", subject.run, ["-o", LONGER_FIT]);
        let command = format!("{fit} && {}={LONGER_FIT} {}", skip_list::VARIABLE, rerun.command());
        return Some(Advice { finding: finding.to_owned(), command });
    }
    let finding = "some functions are too short for a probe, which stretches their callers even while it is off. \
                   Build those out for true figures; this runs the program twice:";
    Some(Advice { finding: finding.to_owned(), command: rerun.command() })
}

/// A large self time, while the program came to regions that only the level kept off.
pub fn too_coarse(subject: &Subject) -> Option<Advice> {
    let subprofile = subject.subprofile;
    // A thread that waits for others hides nothing, unless waiting is all that the program does.
    let (own, whole_ns, what): (fn(&Region) -> u64, _, _) =
        if subprofile.has_cpu_time && !waiting_is_the_answer(subject.profile, subprofile) {
            (|row| row.self_cpu_ns, subprofile.cpu_ns, "CPU time")
        } else {
            (|row| row.self_ns, subprofile.busy_ns, "time")
        };
    let floor_ns = LEAST_SELF_NS.max(whole_ns / 100 * LEAST_SELF_PERCENT);
    let largest = subprofile.regions.iter().max_by_key(|row| own(row)).filter(|row| own(row) >= floor_ns)?;
    let mut rerun = Rerun::of(subject)?;
    let (filter, categories) = (Filter::new(&rerun.filter), Filter::of_categories(rerun.categories()));
    let off = subject.profile.catalog.iter().filter(|listed| listed.reached && !listed.recorded);
    let finer = off.map(|listed| &listed.probe).filter(|probe| {
        let is_selected = probe.passes(filter) && categories.admits(&probe.category);
        probe.kind.is_region() && probe.level > rerun.level && is_selected
    });
    let levels: Vec<_> = finer.map(|probe| probe.level).collect();
    rerun.level = *levels.iter().min()?;
    let finding = format!(
        "`{}` has {} of the {what} to itself ({}), and {} of level {} ran unrecorded. Look closer:",
        subject.labels.of(&largest.probe),
        percent(own(largest), whole_ns),
        time(own(largest)),
        counted(levels.iter().filter(|&&level| level == rerun.level).count(), "region", "regions"),
        rerun.level,
    );
    Some(Advice { finding, command: rerun.command() })
}

#[cfg(test)]
mod tests {
    use super::Remedy;

    #[test]
    fn a_budget_is_offered_only_where_it_can_be_kept() {
        let remedies = [(4, 900), (5, 20), (5, 21)].map(|(paths, counting_ns)| Remedy::of(paths, counting_ns, 1000));
        assert_eq!(remedies, [Remedy::Filter, Remedy::Budget, Remedy::Throttle]);
    }
}
