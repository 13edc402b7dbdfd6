//! The calls that were open at the end, with equal stacks grouped as in `probe stacks`.

use std::cmp::Reverse;

use probe_report::Profile;
use probe_report::text::{self, Member, Place, Stacks, counted, last_polled, name_processes, name_threads};
use serde::Serialize;

use super::index::Index;

const MOST_MEMBERS: usize = 1000;

#[derive(Serialize)]
pub struct Group {
    who: String,
    state: &'static str,
    /// The first call that a larger group does not share.
    departs_at: Option<usize>,
    /// Outermost first.
    calls: Vec<Call>,
    /// What its ranks wait for in MPI.
    awaited: Vec<String>,
    size: usize,
    /// Those that have been where they are for longest, in the order of their processes and their creation.
    members: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    who: String,
    /// The time so far of its innermost call; for a task, that since its latest poll.
    since_ns: Option<u64>,
    timed: bool,
    awaited: Vec<String>,
}

#[derive(Serialize)]
struct Call {
    probe: usize,
    min_ns: u64,
    max_ns: u64,
    timed: bool,
}

/// The smallest first, since the odd one out is the likeliest cause of a hang. That may be a rank outside all regions,
/// but an idle thread is last, after the waiting tasks. Also returns sentences on those that are in no group.
pub fn groups(profile: &Profile, index: &Index) -> (Vec<Group>, Vec<String>) {
    let stacks = Stacks::of(profile);
    let at = |place| stacks.groups.iter().filter(move |group| group.place == place);
    let mut groups = Vec::from_iter(at(Place::Inside).chain(&stacks.tasks));
    let first_outside = if stacks.ranks_outside().count() > 0 { 0 } else { groups.len() };
    groups.splice(first_outside..first_outside, at(Place::Outside));
    let groups = groups.into_iter().map(|group| {
        let calls = group.calls().iter().enumerate().map(|(depth, call)| {
            let (min_ns, max_ns) = group.open_ns(depth);
            Call { probe: index.number(&call.probe), min_ns, max_ns, timed: group.is_timed(depth) }
        });
        Group {
            who: who(group),
            state: group.state.word(),
            departs_at: group.departs_at,
            calls: calls.collect(),
            awaited: group.awaited(false),
            size: group.members.len(),
            members: members(group),
        }
    });
    let mut others = Vec::from_iter(at(Place::Ended).map(|group| format!("Ended: {}.", who(group))));
    let mut silent = profile.processes.iter().filter(|process| process.threads.is_empty()).peekable();
    if silent.peek().is_some() {
        let silent = name_processes(silent.map(|process| &process.facts), false);
        others.push(format!("No thread has recorded anything in {silent}."));
    }
    (groups.collect(), others)
}

fn members(group: &text::Group) -> Vec<Listed> {
    let is_of_tasks = group.place == Place::Pending;
    let since_ns = |member: &Member| if is_of_tasks { Some(member.idle_ns) } else { Some(member.open.last()?.open_ns) };
    let mut members = group.members.clone();
    members.sort_by_key(|member| Reverse(since_ns(member)));
    members.truncate(MOST_MEMBERS);
    members.sort_by_key(|Member { process, thread, .. }| (process.facts.rank, process.facts.pid, thread.tid));
    let list = |member: Member| {
        let process = name_processes([&member.process.facts].into_iter(), false);
        let thread = name_threads(&[member], false);
        Listed {
            who: format!("{}{thread} of {process}", if is_of_tasks { "last polled on " } else { "" }),
            since_ns: since_ns(&member),
            timed: is_of_tasks || member.open.last().is_none_or(|call| call.timed),
            awaited: text::Group { members: vec![member], ..*group }.awaited(true),
        }
    };
    members.into_iter().map(list).collect()
}

fn who(group @ text::Group { members, .. }: &text::Group) -> String {
    let processes = name_processes(members.iter().map(|member| &member.process.facts), false);
    if group.place == Place::Pending {
        return format!(
            "{} of {processes}: {}",
            counted(members.len(), "waiting task", "waiting tasks"),
            last_polled(group)
        );
    }
    format!("{} of {processes}: {}", counted(members.len(), "thread", "threads"), name_threads(members, false))
}
