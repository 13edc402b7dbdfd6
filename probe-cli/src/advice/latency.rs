//! Async regions whose calls are slow without being busy: they queue, or a few take far longer than the rest.

use std::collections::HashSet;
use std::ptr;

use probe_format::Probe;
use probe_format::layout::header::flag;
use probe_report::profile::{Region, Subprofile, TreeNode};
use probe_report::text::time;

use super::rerun::Rerun;
use super::{Advice, MILLISECOND, Subject, glob, polls};
use crate::shell;

const LEAST_CALLS_IN_A_QUEUE: u64 = 30;
const LEAST_MEDIAN_IN_A_QUEUE_NS: u64 = 2 * MILLISECOND;
const LEAST_LENGTH_OF_A_QUEUE: f64 = 2.0;
const LEAST_CALLS_WITH_A_TAIL: u64 = 100;
const LEAST_TAIL_NS: u64 = 10 * MILLISECOND;

/// How many of its calls were pending at once, on average.
fn length(row: &Region, wall_ns: u64) -> f64 {
    row.own_wait_ns as f64 / wall_ns.max(1) as f64
}

/// The fastest call that surely ran to its end: any faster one may be among the cancelled.
fn fastest_ns(row: &Region) -> u64 {
    let cancelled_percent = (row.cancelled.saturating_mul(100) / row.calls.max(1)).min(99) as u8;
    row.latencies.percentile(if row.cancelled > 0 { cancelled_percent + 1 } else { 0 })
}

/// Calls that take turns are pending many at once, and the fastest, which found no queue, is far below the median.
fn longest_queue<'a>(subject: &Subject<'a>) -> Option<&'a Region> {
    let is_queue = |row: &&Region| {
        let (fastest_ns, median_ns) = (fastest_ns(row), row.latencies.percentile(50));
        row.calls >= LEAST_CALLS_IN_A_QUEUE
            && length(row, subject.profile.wall_ns()) >= LEAST_LENGTH_OF_A_QUEUE
            && median_ns >= LEAST_MEDIAN_IN_A_QUEUE_NS.max(fastest_ns.saturating_mul(4))
            && row.own_wait_ns >= row.total_latency_ns() / 2
    };
    subject.subprofile.regions.iter().filter(is_queue).max_by_key(|row| row.own_wait_ns)
}

pub fn queue(subject: &Subject) -> Option<Advice> {
    let row = longest_queue(subject)?;
    let cause = match polls::blocker(subject.subprofile) {
        Some(_) => "A contended lock or a small pool does that, and so does the blocked executor",
        None => "A contended lock or a small pool does that, as when a guard is held across an `.await`",
    };
    let finding = format!(
        "calls of `{}` seem to queue: {:.1} were pending at once on average, and the median took {}, against {} for the \
         fastest. {cause}. See who awaits it:",
        subject.labels.of(&row.probe),
        length(row, subject.profile.wall_ns()),
        time(row.latencies.percentile(50)),
        time(fastest_ns(row)),
    );
    Some(Advice { finding, command: subject.callers_command(&row.probe) })
}

/// The probes of the nodes above those of a region, wherever it is called.
fn callers(tree: &[TreeNode], region: &Region) -> HashSet<*const Probe> {
    let own = tree.iter().filter(|node| node.probe.as_deref().is_some_and(|probe| ptr::eq(probe, &*region.probe)));
    let above = own.flat_map(|node| std::iter::successors(node.parent, |&at| tree[at].parent));
    above.filter_map(|at| Some(ptr::from_ref(tree[at].probe.as_deref()?))).collect()
}

fn has_tail(row: &Region) -> bool {
    let least_ns = LEAST_TAIL_NS.max(row.latencies.percentile(50).saturating_mul(5));
    row.is_async() && row.calls >= LEAST_CALLS_WITH_A_TAIL && row.latencies.slowest_mean() >= least_ns
}

/// The outermost region with the longest tail, and the innermost in it that has much of that.
fn longest_tail<'a>(subprofile: &'a Subprofile, explained: &[&Region]) -> Option<(&'a Region, Option<&'a Region>)> {
    let (tree, address) = (&subprofile.tree, |row: &Region| ptr::from_ref(&*row.probe));
    let explained =
        HashSet::<_>::from_iter(explained.iter().flat_map(|row| callers(tree, row).into_iter().chain([address(row)])));
    let rows = subprofile.regions.iter().filter(|row| has_tail(row) && !explained.contains(&address(row)));
    let rows = Vec::from_iter(rows.map(|row| (row, callers(tree, row))));
    let is_outermost = |callers: &HashSet<_>| !rows.iter().any(|(row, _)| callers.contains(&address(row)));
    let tail_ns = |row: &Region| row.latencies.slowest_mean();
    let (outer, _) = rows.iter().max_by_key(|(row, callers)| (is_outermost(callers), tail_ns(row)))?;
    let inside =
        rows.iter().filter(|(row, callers)| callers.contains(&address(outer)) && tail_ns(row) >= tail_ns(outer) / 2);
    Some((outer, inside.max_by_key(|(_, callers)| callers.len()).map(|(row, _)| *row)))
}

pub fn tail(subject: &Subject) -> Option<Advice> {
    let blocker = polls::blocker(subject.subprofile).map(|(row, ..)| row);
    let (row, inner) =
        longest_tail(subject.subprofile, &Vec::from_iter(blocker.into_iter().chain(longest_queue(subject))))?;
    // Any call may have to wait for a few blocked polls.
    if blocker.is_some_and(|blocker| row.latencies.slowest_mean() / 4 < blocker.durations.slowest_mean()) {
        return None;
    }
    let mut finding = format!(
        "the slowest 1% of `{}` take {}, and the median {}",
        subject.labels.of(&row.probe),
        time(row.latencies.slowest_mean()),
        time(row.latencies.percentile(50)),
    );
    finding.extend(
        inner.map(|inner| format!("; `{}` inside it is slow now and then too", subject.labels.of(&inner.probe))),
    );
    finding += if blocker.is_some() { ". The blocked executor may do that" } else { "" };
    if subject.profile.has(flag::TRACED) {
        let command = shell::on_run("slowest", subject.run, ["--filter", &glob(&row.probe.path)]);
        return Some(Advice { finding: finding + ". See why:", command });
    }
    let command = Rerun { trace: true, ..Rerun::of(subject)? }.command();
    Some(Advice { finding: finding + ". Record a trace, from which `probe slowest` tells why:", command })
}
