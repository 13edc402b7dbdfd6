//! The entries of `processes`.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use probe_format::layout::header::flag;
use probe_report::profile::{Summary, ThreadSummary};
use serde::Serialize;

#[derive(Serialize)]
pub struct Process<'a> {
    program: &'a str,
    run: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat: Option<u32>,
    host: &'a str,
    pid: u32,
    rank: Option<u32>,
    state: &'static str,
    state_inferred: bool,
    command: &'a [String],
    started: String,
    metadata: BTreeMap<&'a String, &'a String>,
    wall_ns: u64,
    #[serde(flatten)]
    usage: Option<Usage>,
    #[serde(flatten)]
    steps: Option<Steps>,
    /// How many regions `PROBE_BUILD_SKIP` removed.
    built_out: usize,
    traced: bool,
    incomplete: bool,
    damaged: bool,
    lost_events: u64,
    misuses: u64,
    missed: u64,
    too_deep: u64,
    slept_ns: u64,
    counter_reset: bool,
    threads: Vec<Thread<'a>>,
}

#[derive(Serialize)]
struct Usage {
    cpu_ns: u64,
    max_rss_bytes: u64,
}

#[derive(Serialize)]
struct Steps {
    steps: u64,
    slowest_steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    step: u64,
    wall_ns: u64,
}

impl Steps {
    fn of(summary: &Summary) -> Option<Self> {
        let mut slowest_steps =
            Vec::from_iter(summary.slowest_steps.iter().map(|&(step, wall_ns)| Step { step, wall_ns }));
        slowest_steps.sort_by_key(|step| std::cmp::Reverse(step.wall_ns));
        (summary.steps > 0).then_some(Self { steps: summary.steps, slowest_steps })
    }
}

impl<'a> Process<'a> {
    pub fn of(summary: &'a Summary) -> Self {
        let Summary { facts, liveness, shortfalls, .. } = summary;
        let started = UNIX_EPOCH + Duration::from_nanos(summary.started_unix_ns);
        Self {
            program: &facts.program,
            run: &facts.run,
            repeat: facts.repeat,
            host: &facts.host,
            pid: facts.pid,
            rank: facts.rank,
            state: liveness.state.word(),
            state_inferred: liveness.inferred,
            command: &facts.command,
            started: humantime::format_rfc3339_micros(started).to_string(),
            metadata: facts.metadata.iter().collect(),
            wall_ns: summary.wall_ns,
            usage: summary.usage.map(|usage| Usage { cpu_ns: usage.cpu_ns, max_rss_bytes: usage.peak_bytes }),
            steps: Steps::of(summary),
            built_out: facts.built_out.len(),
            traced: summary.flags & flag::TRACED != 0,
            incomplete: summary.flags & flag::INCOMPLETE != 0,
            damaged: summary.damaged,
            lost_events: shortfalls.lost_events,
            misuses: shortfalls.misuses,
            missed: shortfalls.missed,
            too_deep: shortfalls.too_deep,
            slept_ns: shortfalls.slept_ns,
            counter_reset: summary.flags & flag::COUNTER_RESET != 0,
            threads: summary.threads.iter().map(Thread::of).collect(),
        }
    }
}

#[derive(Serialize)]
struct Thread<'a> {
    name: &'a str,
    tid: u32,
    occupants: u64,
    open: Vec<OpenCall<'a>>,
}

impl<'a> Thread<'a> {
    fn of(thread: &'a ThreadSummary) -> Self {
        let open = thread.open.iter().map(|open| OpenCall {
            name: &open.probe.name,
            path: &open.probe.path,
            open_ns: open.open_ns,
            timed: open.timed,
        });
        Self { name: &thread.name, tid: thread.tid, occupants: thread.occupants, open: open.collect() }
    }
}

#[derive(Serialize)]
struct OpenCall<'a> {
    name: &'a str,
    path: &'a str,
    open_ns: u64,
    timed: bool,
}
