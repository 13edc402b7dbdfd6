//! One process as formats see it: probes and threads by dense indices, so that their tables are plain vectors.

use std::collections::HashMap;
use std::sync::Arc;

use probe_format::Probe;
use probe_report::Process;
use probe_report::trace::ThreadInfo;

use super::job::Member;

/// The process whose trace is being replayed.
pub struct Source<'a> {
    pub process: &'a Process,
    /// In the order of their ids, and then one that stands for any id which the file does not define.
    pub probes: Vec<Arc<Probe>>,
    /// Those that have appeared so far. All have a name.
    pub threads: Vec<ThreadInfo>,
    /// Its place in an MPI job.
    pub member: Option<Member>,
    probe_ids: Vec<u32>,
    thread_indices: HashMap<u32, usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(process: &'a Process, member: Option<Member>) -> Self {
        Self {
            process,
            probes: process.probes.values().cloned().chain([Arc::new(Probe::made_up("(unknown)"))]).collect(),
            threads: Vec::new(),
            member,
            probe_ids: process.probes.keys().copied().collect(),
            thread_indices: HashMap::new(),
        }
    }

    /// The program's name, with the rank if there is one.
    pub(super) fn name(&self) -> String {
        let facts = &self.process.facts;
        facts.rank.map_or_else(|| facts.program.clone(), |rank| format!("{} (rank {rank})", facts.program))
    }

    /// For formats in which the phases of an enum pass for a thread.
    pub fn phase_lane_name(&self, thread: usize, group: u32) -> String {
        format!("{}: {}", self.threads[thread].name, self.probes[self.probe_index(group)].name)
    }

    pub(super) fn add_thread(&mut self, thread: &ThreadInfo) {
        let name = if thread.name.is_empty() { format!("thread {}", thread.number) } else { thread.name.clone() };
        self.thread_indices.insert(thread.number, self.threads.len());
        self.threads.push(ThreadInfo { name, ..*thread });
    }

    #[inline]
    pub(super) fn probe_index(&self, id: u32) -> usize {
        // Ids count from 1, without gaps unless the file is damaged.
        let usual = id.wrapping_sub(1) as usize;
        if self.probe_ids.get(usual) == Some(&id) {
            return usual;
        }
        self.probe_ids.binary_search(&id).unwrap_or(self.probe_ids.len())
    }

    /// A replay announces each thread before its spans.
    pub(super) fn thread_index(&self, number: u32) -> usize {
        self.thread_indices[&number]
    }
}
