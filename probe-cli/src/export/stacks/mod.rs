//! The call trees of a run's statistics as one, for the formats that have stacks and no timeline.

pub mod folded;
pub mod pprof;

use std::collections::HashMap;
use std::iter;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use probe_format::layout::node;
use probe_format::metrics::Amounts;
use probe_format::{Filter, Probe};
use probe_report::Process;
use probe_report::process::Thread;
use probe_report::profile::{Inside, Part};
use probe_report::text::{FOLDED_LABEL, time};

use super::Progress;
use crate::history::Stretch;
use crate::naming::Namer;
use crate::terminal::warn;

/// Which part of a stack's self time.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Weight {
    /// All of it, running or waiting
    Time,
    /// The part on a core
    Cpu,
    /// The part off a core
    Waiting,
}

/// Summed over threads and processes.
#[derive(Default)]
pub struct CallTree {
    frames: Vec<Arc<Probe>>,
    /// By name and path.
    frame_indices: HashMap<(String, String), usize>,
    stacks: Vec<Stack>,
    /// By caller and frame.
    stack_indices: HashMap<(Option<usize>, usize), usize>,
    /// Those that any process has.
    flags: u64,
    lacks_cpu_time: bool,
    started_unix_ns: Option<u64>,
    /// Of the longest process in each repeat.
    wall_ns: HashMap<Option<u32>, u64>,
}

/// A frame under one chain of callers.
#[derive(Default)]
struct Stack {
    caller: Option<usize>,
    frame: usize,
    calls: u64,
    self_ns: u64,
    self_cpu_ns: u64,
    amounts: Amounts,
    inside: Inside,
}

impl Stack {
    fn nanos(&self, weight: Weight) -> u64 {
        match weight {
            Weight::Time => self.self_ns,
            Weight::Cpu => self.self_cpu_ns,
            Weight::Waiting => self.self_ns.saturating_sub(self.self_cpu_ns),
        }
    }
}

impl CallTree {
    /// A frame that the filter drops takes its own figures with it, and what it calls moves up a level.
    pub fn read(files: &[PathBuf], stretch: &Stretch, filter: Filter, mut progress: Progress) -> Result<Self> {
        let (mut tree, mut sampled, mut stretches) = (Self::default(), false, Vec::new());
        let mut namer = Namer::default();
        stretch.each(files, |path, mut process| {
            progress.begin_file(&path)?;
            namer.name(&path, &mut process);
            tree.add_process(&process, filter);
            sampled |= process.has_estimates();
            stretches.extend(process.stretch.into_iter().flatten());
            Ok(())
        })?;
        drop(progress);
        namer.warn_of_addresses();
        if tree.share_out_self_times() {
            warn(
                "the innermost frames that are no regions are estimates from samples; `probe report --inside` counts those",
            );
        }
        if let Some((&from, &to)) = stretches.iter().min().zip(stretches.iter().max()) {
            warn(format_args!("the export covers {} to {} of the run", time(from), time(to)));
        }
        if sampled {
            warn("some times are estimated from a sample of the calls, for PROBE_BUDGET; `probe report` marks them");
        }
        super::warn_of_throttle(tree.flags);
        if tree.stacks.is_empty() {
            warn("the export is empty, because no region was called or none passes --filter; see `probe list`");
        }
        Ok(tree)
    }

    /// Fails unless the run has measured this.
    pub fn having(self, weight: Weight) -> Result<Self> {
        ensure!(
            weight == Weight::Time || !self.lacks_cpu_time,
            "--metric needs CPU time, which a run of the first release or with PROBE_METRICS=none lacks"
        );
        Ok(self)
    }

    fn add_process(&mut self, process: &Process, filter: Filter) {
        self.flags |= process.flags;
        self.lacks_cpu_time |= !process.has_cpu_time();
        self.started_unix_ns = self.started_unix_ns.into_iter().chain([process.clock.first.unix_ns]).min();
        let longest = self.wall_ns.entry(process.facts.repeat).or_default();
        *longest = process.wall_ns().max(*longest);
        let admitted = process.probes.iter().filter(|(_, probe)| probe.passes(filter));
        let frames = admitted.map(|(&id, probe)| (id, self.frame(probe))).collect();
        for thread in &process.threads {
            self.add_thread(process, thread, &frames);
        }
    }

    fn add_thread(&mut self, process: &Process, thread: &Thread, frames: &HashMap<u32, usize>) {
        let mut places = HashMap::from([(node::ROOT, None)]);
        for (&id, node) in &thread.nodes {
            let caller = places.get(&node.parent).copied().unwrap_or_else(|| {
                let overflow = self.frame(&Arc::new(Probe::made_up(FOLDED_LABEL)));
                Some(self.stack(None, overflow))
            });
            let place = frames.get(&node.probe).map(|&frame| self.stack(caller, frame));
            places.insert(id, place.or(caller));
            if let Some(stack) = place.map(|place| &mut self.stacks[place]) {
                stack.calls = stack.calls.saturating_add(node.calls);
                stack.self_ns = stack.self_ns.saturating_add(process.clock.nanos(node.own));
                stack.self_cpu_ns =
                    stack.self_cpu_ns.saturating_add(process.clock.nanos(thread.cpu_ticks(id, node)[1]));
                stack.amounts.add(&node.amounts);
            }
        }
        process.each_sample(thread, &mut |id, place, hits| {
            let is_shown = thread.nodes.get(&id).is_some_and(|node| frames.contains_key(&node.probe));
            if let Some(&Some(stack)) = places.get(&id).filter(|_| is_shown) {
                self.stacks[stack].inside.add(place, hits);
            }
        });
    }

    /// Gives each function that samples found a frame above its region, which keeps the time of its own code. Returns
    /// whether there were any.
    fn share_out_self_times(&mut self) -> bool {
        let regions = self.stacks.len();
        for caller in 0..regions {
            let Stack { frame, self_cpu_ns, ref inside, .. } = self.stacks[caller];
            let (region, parts) =
                (self.frames[frame].clone(), inside.parts((!self.lacks_cpu_time).then_some(self_cpu_ns)));
            for Part { place, cpu_ns, .. } in parts.into_iter().filter(|part| !part.place.is_in(&region)) {
                let function = Probe { file: place.file.clone(), line: place.line, ..Probe::made_up(&place.function) };
                let frame = self.frame(&Arc::new(Probe { path: String::new(), ..function }));
                let stack = self.stack(Some(caller), frame);
                let moved = cpu_ns.min(self.stacks[caller].self_cpu_ns);
                (self.stacks[stack].self_ns, self.stacks[stack].self_cpu_ns) = (moved, moved);
                self.stacks[caller].self_ns = self.stacks[caller].self_ns.saturating_sub(moved);
                self.stacks[caller].self_cpu_ns -= moved;
            }
        }
        self.stacks.len() > regions
    }

    fn frame(&mut self, probe: &Arc<Probe>) -> usize {
        *self.frame_indices.entry((probe.name.clone(), probe.path.clone())).or_insert_with(|| {
            self.frames.push(probe.clone());
            self.frames.len() - 1
        })
    }

    fn stack(&mut self, caller: Option<usize>, frame: usize) -> usize {
        *self.stack_indices.entry((caller, frame)).or_insert_with(|| {
            self.stacks.push(Stack { caller, frame, ..Stack::default() });
            self.stacks.len() - 1
        })
    }

    /// Its frames, the innermost first.
    fn frames_of<'a>(&'a self, stack: &'a Stack) -> impl Iterator<Item = usize> {
        iter::successors(Some(stack), |stack| stack.caller.map(|caller| &self.stacks[caller])).map(|stack| stack.frame)
    }
}
