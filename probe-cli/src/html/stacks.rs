//! The calls that were open at the end, with equal stacks grouped as in `probe stacks`.

use probe_report::Profile;
use probe_report::text::{self, Place, Stacks, counted, last_polled, name_processes, name_threads};
use serde::Serialize;

use super::index::Index;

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
}

#[derive(Serialize)]
struct Call {
    probe: usize,
    min_ns: u64,
    max_ns: u64,
    timed: bool,
}

/// The smallest first, since the odd one out is the likeliest cause of a hang. The waiting tasks follow.
pub fn groups(profile: &Profile, index: &Index) -> Vec<Group> {
    let stacks = Stacks::of(profile);
    let inside = stacks.groups.iter().filter(|group| group.place == Place::Inside);
    let has_ranks_outside = stacks.ranks_outside().count() > 0;
    let outside = stacks.groups.iter().filter(|group| group.place == Place::Outside && has_ranks_outside);
    let groups = outside.chain(inside).chain(&stacks.tasks).map(|group| {
        let calls = group.calls().iter().enumerate().map(|(depth, call)| {
            let (min_ns, max_ns) = group.open_ns(depth);
            Call { probe: index.number(&call.probe), min_ns, max_ns, timed: group.is_timed(depth) }
        });
        let (calls, awaited) = (calls.collect(), group.awaited(false));
        Group { who: who(group), state: group.state.word(), departs_at: group.departs_at, calls, awaited }
    });
    groups.collect()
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
