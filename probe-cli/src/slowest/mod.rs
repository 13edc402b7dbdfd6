//! The slowest calls of a region, and what makes them differ from the others.
//!
//! One pass over each trace follows every call (`follow`), sums it (`tally`), and keeps only the slowest few. So the memory
//! is that of the calls under way at once.

mod call;
mod choice;
mod follow;
mod tally;
pub mod text;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use probe_format::layout::header::flag;
use probe_format::{Filter, Probe};
use probe_report::Process;
use probe_report::profile::Split;
use probe_report::trace::{Payload, Step, Timeline};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::export::TracedRun;
use crate::runs::{self, Loaded};
use crate::terminal::warn;
use call::{Call, ROOT};
use follow::{Follower, Shared};
use tally::{Doing, Tally};

/// Its keys are a contract: later releases only add to them.
#[derive(Serialize)]
pub struct Slowest {
    schema: u32,
    #[serde(flatten)]
    region: Named,
    /// Of the calls that are whole in the trace.
    count: u64,
    cut: u64,
    unfinished: u64,
    slow_count: u64,
    typical_ns: u64,
    slow_ns: u64,
    calls: Vec<SlowCall>,
    causes: Vec<Cause>,
    /// A region whose polls keep other tasks pending.
    blocker: Option<Named>,
}

#[derive(Clone)]
struct Named(Arc<Probe>);

impl Serialize for Named {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map([("name", &self.0.name), ("path", &self.0.path)])
    }
}

#[derive(Serialize)]
struct SlowCall {
    begin_ns: u64,
    latency_ns: u64,
    details: String,
    cancelled: bool,
    pid: u32,
    rank: Option<u32>,
    /// On which it began.
    thread: String,
    tree: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    region: Named,
    parent: Option<usize>,
    adopted: bool,
    calls: u64,
    open_calls: u32,
    latency_ns: u64,
    self_busy_ns: u64,
    self_pending_ns: u64,
}

#[derive(Serialize)]
struct Cause {
    #[serde(flatten)]
    region: Named,
    kind: Doing,
    typical_ns: u64,
    slow_ns: u64,
}

/// The probes of all processes, each once. The first stands for those that a damaged file does not define.
struct Regions {
    all: Vec<Named>,
    indices: HashMap<(String, String), usize>,
}

impl Regions {
    fn find(&self, probe: &Probe) -> Option<Named> {
        Some(self.all[*self.indices.get(&(probe.name.clone(), probe.path.clone()))?].clone())
    }

    /// By id.
    fn indices_of(&mut self, process: &Process) -> FxHashMap<u32, usize> {
        let index = |(&id, probe): (&u32, &Arc<Probe>)| {
            let entry = self.indices.entry((probe.name.clone(), probe.path.clone())).or_insert_with(|| {
                self.all.push(Named(probe.clone()));
                self.all.len() - 1
            });
            (id, *entry)
        };
        process.probes.iter().map(index).collect()
    }
}

struct Search {
    path: String,
    most_calls: usize,
    origin_unix_ns: u64,
    regions: Regions,
    tally: Tally,
    calls: Vec<SlowCall>,
    cut: u64,
    unfinished: u64,
}

pub fn find(files: &[PathBuf], filter: Filter, most_calls: usize) -> Result<Slowest> {
    let origin_unix_ns = TracedRun::survey(files)?.origin_unix_ns();
    let mut profile = runs::profile(files, Split::Whole)?;
    profile.thin_trees();
    let region = choice::choose(&profile, filter)?;
    let regions = Regions { all: vec![Named(Arc::new(Probe::made_up("(unknown)")))], indices: HashMap::new() };
    let (path, (tally, calls, cut, unfinished)) = (region.path.clone(), Default::default());
    let mut search = Search { path, most_calls, origin_unix_ns, regions, tally, calls, cut, unfinished };
    // Those that cannot be read have been named already.
    for loaded in files.iter().filter_map(|path| runs::load(path).ok()) {
        let place = loaded.path.display().to_string();
        search.read(loaded).with_context(|| format!("cannot read {place}"))?;
    }
    if profile.budget_percent().is_some() {
        warn("the trace has only a sample of the short calls, for PROBE_BUDGET");
    }
    // The trace may lack the end of a call that the statistics saw end.
    if region.kind.is_region() {
        let rows = profile.regions().filter(|row| row.probe.path == region.path);
        let ended = search.unfinished.saturating_sub(rows.map(|row| row.open.saturating_add(row.pending)).sum());
        (search.cut, search.unfinished) = (search.cut + ended, search.unfinished - ended);
    }
    let blocker = profile
        .subprofiles
        .iter()
        .find_map(crate::advice::blocker)
        .and_then(|(row, ..)| search.regions.find(&row.probe));
    Ok(search.finish(Named(region), blocker))
}

impl Search {
    fn read(&mut self, Loaded { path, file, image, process }: Loaded) -> std::io::Result<()> {
        if !process.has(flag::TRACED) {
            warn(format_args!("{}: this process has no trace (left out)", path.display()));
            return Ok(());
        }
        let of_region = process.probes.iter().filter(|(_, probe)| probe.path == self.path && choice::has_calls(probe));
        let (wanted, indices) = (Vec::from_iter(of_region.map(|(&id, _)| id)), self.regions.indices_of(&process));
        let index = |probe: u32| indices.get(&probe).copied().unwrap_or(0);
        let (mut slowest, mut shares, mut threads) = (BTreeMap::new(), Vec::new(), HashMap::new());
        let mut number = 0u64;
        let mut done = |shared: Shared| {
            let latency = shared.borrow().latency;
            shared.borrow().shares(&mut shares);
            let parts = shares.iter().flatten().flat_map(|share| {
                [(Doing::Busy, share.busy), (Doing::Pending, share.pending)]
                    .map(|(doing, ticks)| ((index(share.probe), doing), process.clock.nanos(ticks)))
            });
            self.tally.add(process.clock.nanos(latency), parts);
            number += 1;
            slowest.insert((latency, number), shared);
            (slowest.len() > self.most_calls).then(|| slowest.pop_first()).flatten().map(|(_, shared)| shared)
        };
        let mut follower = Follower::new(&wanted, &mut done);
        let broken = Timeline::open(file, &image)?.replay(process.end_tick, |step| {
            match step {
                Step::Thread(thread) => drop(threads.insert(thread.number, thread.name.clone())),
                step => follower.take(step),
            }
            Ok::<_, std::io::Error>(())
        })?;
        let left_out = follower.finish();
        (self.cut, self.unfinished) = (self.cut + left_out.cut, self.unfinished + left_out.unfinished);
        crate::export::losses(&process, broken).for_each(|loss| warn(format_args!("{}: {loss}", path.display())));
        for call in slowest.values().map(|shared| shared.borrow()) {
            let thread = threads.get(&call.thread).cloned().unwrap_or_default();
            let described = self.describe(&call, &process, thread, &index);
            self.calls.push(described);
        }
        self.calls.sort_by_key(|call| Reverse(call.latency_ns));
        self.calls.truncate(self.most_calls);
        Ok(())
    }

    fn describe(&self, call: &Call, process: &Process, thread: String, index: &dyn Fn(u32) -> usize) -> SlowCall {
        let clock = &process.clock;
        let tree = call.nodes.iter().enumerate().map(|(at, node)| Row {
            region: self.regions.all[index(node.probe)].clone(),
            parent: (at != ROOT).then_some(node.parent),
            adopted: node.is_beside,
            calls: node.calls,
            open_calls: node.open,
            latency_ns: clock.nanos(node.elapsed),
            self_busy_ns: clock.nanos(node.own_busy),
            self_pending_ns: clock.nanos(node.own_pending),
        });
        let of_event = |event: &Payload| {
            format!("{} {}", self.regions.all[index(event.event)].0.name, details(event, process)).trim_end().to_owned()
        };
        SlowCall {
            begin_ns: clock.common_ns(call.begin).saturating_sub(self.origin_unix_ns),
            latency_ns: clock.nanos(call.latency),
            details: match &call.payload {
                Some(payload) => details(payload, process),
                None => Vec::from_iter(call.events.iter().map(of_event)).join("; "),
            },
            cancelled: call.is_cancelled,
            pid: process.facts.pid,
            rank: process.facts.rank,
            thread,
            tree: tree.collect(),
        }
    }

    fn finish(self, region: Named, blocker: Option<Named>) -> Slowest {
        let (typical, slow) = (self.tally.typical(), self.tally.slow());
        let parts = BTreeSet::from_iter(typical.parts_ns.keys().chain(slow.parts_ns.keys()));
        let mut causes = Vec::from_iter(parts.into_iter().map(|part @ &(index, kind)| {
            let [typical_ns, slow_ns] =
                [&typical, &slow].map(|mean| mean.parts_ns.get(part).map_or(0, |ns| *ns as u64));
            Cause { region: self.regions.all[index].clone(), kind, typical_ns, slow_ns }
        }));
        causes.sort_by_key(|cause| i128::from(cause.typical_ns) - i128::from(cause.slow_ns));
        Slowest {
            schema: crate::json::SCHEMA,
            region,
            count: self.tally.calls(),
            cut: self.cut,
            unfinished: self.unfinished,
            slow_count: self.tally.slow_calls(),
            typical_ns: typical.latency_ns as u64,
            slow_ns: slow.latency_ns as u64,
            calls: self.calls,
            causes,
            blocker,
        }
    }
}

fn details(payload: &Payload, process: &Process) -> String {
    let outcome = payload.outcome(process).map(|outcome| format!(" ({outcome})")).unwrap_or_default();
    (payload.details(process) + &outcome).trim_start().to_owned()
}
