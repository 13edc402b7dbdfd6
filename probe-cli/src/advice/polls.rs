//! Async regions that keep their executor's thread for too long.

use std::collections::HashMap;

use probe_format::{Kind, Probe};
use probe_report::profile::{Region, TreeNode};
use probe_report::text::time;

use super::{Advice, MILLISECOND, Subject, glob};
use crate::shell;

const LEAST_MEAN_POLL_NS: u64 = 10 * MILLISECOND;
/// Higher, since a busy machine can stretch any one poll.
const LEAST_SINGLE_POLL_NS: u64 = 100 * MILLISECOND;

pub fn blocking(subject: &Subject) -> Option<Advice> {
    let nested = time_in_inner_futures(&subject.subprofile.tree);
    // An async `main` has its thread to itself.
    let futures = subject.subprofile.regions.iter().filter(|row| row.polls > 0 && !row.probe.path.ends_with("::main"));
    let findings = futures.filter_map(|row| {
        let inner_ns = nested.get(&std::ptr::from_ref(&*row.probe)).copied().unwrap_or(0);
        Some((row, long_poll(row, inner_ns)?))
    });
    let (row, (_, evidence)) = findings.max_by_key(|(_, (poll_ns, _))| *poll_ns)?;
    let finding = format!(
        "`{}` blocks its executor: {evidence}. Move that work to a thread, as `spawn_blocking` does. See who awaits it:",
        subject.labels.of(&row.probe),
    );
    Some(Advice {
        finding,
        command: shell::on_run("report", subject.run, ["--tree", "--filter", &glob(&row.probe.path)]),
    })
}

/// Single polls are not kept. But the longest call had at most the polls that the other calls leave it.
/// The destructors of a cancelled call hold the thread as a poll does, and their time cannot be told from the polls'.
fn long_poll(row: &Region, inner_ns: u64) -> Option<(u64, String)> {
    let mean_ns =
        row.total_ns.saturating_sub(inner_ns) / row.polls.saturating_add(row.open).saturating_add(row.cancelled);
    let most_polls = row.polls.saturating_sub(row.calls).saturating_add(1 + row.cancelled.min(1));
    let poll = if row.cancelled > 0 { "poll, or the dropping of a cancelled call," } else { "poll" };
    let single_ns = row.max_ns.saturating_sub(inner_ns) / most_polls;
    if mean_ns >= LEAST_MEAN_POLL_NS {
        Some((mean_ns, format!("a {poll} takes {} on average", time(mean_ns))))
    } else {
        (single_ns >= LEAST_SINGLE_POLL_NS)
            .then(|| (single_ns, format!("one {poll} took at least {}", time(single_ns))))
    }
}

/// For each future, the time of those that it awaits, so that only the innermost is blamed.
fn time_in_inner_futures(tree: &[TreeNode]) -> HashMap<*const Probe, u64> {
    let mut nested = HashMap::<_, u64>::new();
    let mut nearest_futures: Vec<Option<*const Probe>> = Vec::with_capacity(tree.len());
    for node in tree {
        let outer = node.parent.and_then(|parent| nearest_futures[parent]);
        let own = node.probe.as_deref().filter(|probe| probe.kind == Kind::Future).map(std::ptr::from_ref);
        if let Some(outer) = own.and(outer) {
            let sum = nested.entry(outer).or_default();
            *sum = sum.saturating_add(node.total_ns);
        }
        nearest_futures.push(own.or(outer));
    }
    nested
}
