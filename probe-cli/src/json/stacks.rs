//! The output of `probe stacks --json`.

use probe_report::Profile;
use probe_report::profile::OpenCall;
use probe_report::text::{self, Member, Place, rank_ranges};
use serde::Serialize;

use super::mpi::{Awaited, Hang};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    stacks: Vec<Group<'a>>,
    tasks: Vec<Tasks<'a>>,
    unlisted_tasks: u64,
    earlier_threads: u64,
    missing_ranks: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_first: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hang: Option<Hang>,
}

#[derive(Serialize)]
struct Group<'a> {
    place: &'static str,
    count: usize,
    ranks: String,
    departs_at: Option<usize>,
    open: Vec<Call<'a>>,
    threads: Vec<Thread<'a>>,
}

#[derive(Serialize)]
struct Tasks<'a> {
    count: usize,
    state: &'static str,
    ranks: String,
    min_idle_ns: u64,
    max_idle_ns: u64,
    open: Vec<Call<'a>>,
}

#[derive(Serialize)]
struct Call<'a> {
    name: &'a str,
    path: &'a str,
    min_open_ns: u64,
    max_open_ns: u64,
    timed: bool,
}

#[derive(Serialize)]
struct Thread<'a> {
    name: &'a str,
    tid: u32,
    program: &'a str,
    host: &'a str,
    pid: u32,
    rank: Option<u32>,
    state: &'static str,
    innermost_ns: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    awaits: Vec<Awaited>,
}

pub fn stacks(profile: &Profile) -> anyhow::Result<String> {
    let stacks = text::Stacks::of(profile);
    super::text(&Document {
        schema: super::SCHEMA,
        stacks: stacks.groups.iter().map(group).collect(),
        tasks: stacks.tasks.iter().map(tasks).collect(),
        unlisted_tasks: profile.unlisted_tasks(),
        earlier_threads: stacks.earlier_threads,
        missing_ranks: rank_ranges(&stacks.missing_ranks),
        ended_first: super::ranks::ended_first(profile),
        hang: Hang::of(profile),
    })
}

fn calls<'a>(group: &text::Group<'a>) -> Vec<Call<'a>> {
    let call = |(depth, OpenCall { probe, .. }): (usize, &'a OpenCall)| {
        let (min_open_ns, max_open_ns) = group.open_ns(depth);
        Call { name: &probe.name, path: &probe.path, min_open_ns, max_open_ns, timed: group.is_timed(depth) }
    };
    group.calls().iter().enumerate().map(call).collect()
}

fn tasks<'a>(group: &text::Group<'a>) -> Tasks<'a> {
    let ((min_idle_ns, max_idle_ns), ranks) = (group.idle_ns(), rank_ranges(&group.ranks()));
    Tasks { count: group.members.len(), state: group.state.word(), ranks, min_idle_ns, max_idle_ns, open: calls(group) }
}

fn group<'a>(group: &text::Group<'a>) -> Group<'a> {
    Group {
        place: match group.place {
            Place::Inside | Place::Pending => "inside",
            Place::Outside => "outside",
            Place::Ended => "ended",
        },
        count: group.members.len(),
        ranks: rank_ranges(&group.ranks()),
        departs_at: group.departs_at,
        open: calls(group),
        threads: group.members.iter().map(thread).collect(),
    }
}

fn thread<'a>(&Member { process, thread, .. }: &Member<'a>) -> Thread<'a> {
    Thread {
        name: &thread.name,
        tid: thread.tid,
        program: &process.facts.program,
        host: &process.facts.host,
        pid: process.facts.pid,
        rank: process.facts.rank,
        state: process.liveness.state.word(),
        innermost_ns: thread.open.last().map(|call| call.open_ns),
        awaits: Awaited::of(thread),
    }
}
