//! Async regions that keep their executor's thread for too long.

use std::collections::HashMap;
use std::ptr;

use probe_format::{Kind, Probe};
use probe_report::profile::{Region, Subprofile};
use probe_report::text::time;

use super::{Advice, MILLISECOND, Subject};

const LEAST_MEAN_POLL_NS: u64 = 10 * MILLISECOND;
/// Higher, since a busy machine can stretch any one poll.
const LEAST_SINGLE_POLL_NS: u64 = 100 * MILLISECOND;
/// Off a core, in all its polls together and in each of its slowest calls.
const LEAST_BLOCKED_NS: [u64; 2] = [50 * MILLISECOND, 2 * MILLISECOND];

/// What a future's polls did, outside those of the futures that it awaits.
#[derive(Default)]
struct Polls<'a> {
    inner_ns: u64,
    cpu_ns: u64,
    /// Off a core, and not for want of one.
    blocked_ns: u64,
    /// The time of the future itself and of each plain region in it.
    own_ns: HashMap<*const Probe, (&'a Probe, u64)>,
}

/// The future with the longest polls, the evidence in words, and the region that has most of their time.
pub fn blocker(subprofile: &Subprofile) -> Option<(&Region, String, &Probe)> {
    let all = polls(subprofile);
    // An async `main` has its thread to itself.
    let futures =
        subprofile.regions.iter().filter(|row| row.is_async() && row.polls > 0 && !row.probe.path.ends_with("::main"));
    let findings = futures.filter_map(|row| {
        let polls = all.get(&ptr::from_ref(&*row.probe))?;
        Some((row, polls, long_poll(row, polls)?))
    });
    let (row, polls, (_, evidence)) = findings.max_by_key(|(.., (poll_ns, _))| *poll_ns)?;
    Some((row, evidence, polls.own_ns.values().max_by_key(|(_, nanos)| *nanos)?.0))
}

pub fn blocking(subject: &Subject) -> Option<Advice> {
    let (row, mut evidence, hottest) = blocker(subject.subprofile)?;
    if !ptr::eq(hottest, &*row.probe) {
        evidence += &format!(", most of it in `{}`", subject.labels.of(hottest));
    }
    let finding = format!(
        "`{}` blocks its executor: {evidence}. Move that work to a thread, as `spawn_blocking` does. See who awaits it:",
        subject.labels.of(&row.probe),
    );
    Some(Advice { finding, command: subject.callers_command(hottest) })
}

/// Single polls are not kept. But the longest call had at most the polls that the other calls leave it.
/// The destructors of a cancelled call hold the thread as a poll does, and their time cannot be told from the polls'.
fn long_poll(row: &Region, polls: &Polls) -> Option<(u64, String)> {
    let own_ns = row.total_ns.saturating_sub(polls.inner_ns);
    let mean_ns = own_ns / row.polls.saturating_add(row.open).saturating_add(row.cancelled);
    let most_polls = row.polls.saturating_sub(row.calls).saturating_add(1 + row.cancelled.min(1));
    let poll = if row.cancelled > 0 { "poll, or the dropping of a cancelled call," } else { "poll" };
    let single_ns = row.max_ns.saturating_sub(polls.inner_ns) / most_polls;
    let (slow_ns, slow_calls) = (row.durations.slowest_mean(), row.calls / 100);
    let slow_poll_ns = slow_ns / row.polls.div_ceil(row.calls.max(1));
    if mean_ns >= LEAST_MEAN_POLL_NS {
        Some((mean_ns, format!("a {poll} takes {} on average", time(mean_ns))))
    } else if single_ns >= LEAST_SINGLE_POLL_NS {
        Some((single_ns, format!("one {poll} took at least {}", time(single_ns))))
    } else if polls.blocked_ns >= LEAST_BLOCKED_NS[0].max(row.total_ns / 2) && slow_ns >= LEAST_BLOCKED_NS[1] {
        let evidence = format!(
            "its polls held a thread off its core for about {} in each of its slowest calls, and {} in all",
            time(slow_ns),
            time(polls.blocked_ns)
        );
        Some((slow_ns, evidence))
    } else {
        let is_own_work =
            slow_calls > 0 && polls.cpu_ns >= (slow_ns / 2).saturating_mul(slow_calls).max(row.total_ns / 2);
        (is_own_work && slow_poll_ns >= LEAST_MEAN_POLL_NS)
            .then(|| (slow_poll_ns, format!("its slowest calls are each busy for {}", time(slow_ns))))
    }
}

/// By future, so that only the innermost is blamed. Work that adopted it is in none of its polls.
fn polls(subprofile: &Subprofile) -> HashMap<*const Probe, Polls<'_>> {
    let regions = HashMap::<_, _>::from_iter(subprofile.regions.iter().map(|row| (ptr::from_ref(&*row.probe), row)));
    let mut all = HashMap::<_, Polls>::new();
    let mut nearest_futures: Vec<Option<*const Probe>> = Vec::with_capacity(subprofile.tree.len());
    for node in &subprofile.tree {
        let outer = node.parent.filter(|_| !node.adopted).and_then(|parent| nearest_futures[parent]);
        let row = node.probe.as_deref().and_then(|probe| regions.get(&ptr::from_ref(probe)));
        let is_future = |probe: &&Probe| probe.kind == Kind::Future && row.is_none_or(|row| row.is_async());
        let own = node.probe.as_deref().filter(is_future).map(ptr::from_ref);
        if let Some(outer) = own.and(outer) {
            let polls = all.entry(outer).or_default();
            polls.inner_ns = polls.inner_ns.saturating_add(node.total_ns);
        }
        nearest_futures.push(own.or(outer));
        let Some((future, probe)) = own.or(outer).zip(node.probe.as_deref()) else { continue };
        let polls = all.entry(future).or_default();
        let for_a_core = row.map_or(0.0, |row| row.preempted_ns as f64 / row.waiting_ns().max(1) as f64);
        polls.blocked_ns = polls.blocked_ns.saturating_add((node.waiting_ns() as f64 * (1.0 - for_a_core)) as u64);
        polls.cpu_ns = polls.cpu_ns.saturating_add(node.self_cpu_ns);
        let (_, own_ns) = polls.own_ns.entry(ptr::from_ref(probe)).or_insert((probe, 0));
        *own_ns = own_ns.saturating_add(node.self_ns);
    }
    all
}
