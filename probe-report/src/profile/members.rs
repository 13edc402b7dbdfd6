//! Which files are one process.
//!
//! Each library that links the runtime writes a file of its own, and those become one [`Summary`]. The programs that a
//! process runs before and after an `exec` stay apart.

use probe_format::collections::{Map, sort_by_key};
use probe_format::layout::header::flag;

use super::{Summary, ThreadSummary};
use crate::process::{Facts, Liveness, State};

/// The host, the boot, the process id, the birth and the rank.
type Identity = (String, String, u32, String, Option<u32>);

#[derive(Default)]
pub(super) struct Members {
    pub summaries: Vec<Summary>,
    /// The programs that each process has run, as indices into the summaries.
    programs: Map<Identity, Vec<usize>>,
}

impl Members {
    /// Returns the index of the file's process, and those of its threads there.
    pub fn add(&mut self, summary: Summary) -> (usize, Vec<usize>) {
        let Facts { host, boot, pid, birth, rank, image, .. } = &summary.facts;
        let programs = self.programs.get_or_default((host.clone(), boot.clone(), *pid, birth.clone(), *rank));
        // Only the latest few, so that files which all claim one process cannot make this slow.
        let mut recent = programs.iter().copied().rev().take(64);
        if let Some(index) = recent.find(|&index| !image.is_empty() && self.summaries[index].facts.image == *image) {
            return (index, self.summaries[index].absorb(summary));
        }
        programs.extend((!image.is_empty()).then_some(self.summaries.len()));
        let threads = (0..summary.threads.len()).collect();
        self.summaries.push(summary);
        (self.summaries.len() - 1, threads)
    }

    /// A program that another has followed in its process was not killed, and does not run.
    pub fn finish(mut self) -> Vec<Summary> {
        for programs in self.programs.values_mut() {
            sort_by_key(programs, |&index| self.summaries[index].started_unix_ns);
            for &replaced in programs.iter().rev().skip(1) {
                let liveness = &mut self.summaries[replaced].liveness;
                if liveness.state != State::Exited {
                    *liveness = Liveness::certain(State::Unknown);
                }
            }
        }
        self.summaries
    }
}

impl Summary {
    /// Takes in another copy of the runtime. Returns the indices that its threads have here.
    fn absorb(&mut self, other: Self) -> Vec<usize> {
        // One copy may have finished its run while the other went on.
        if self.liveness.state == State::Exited || other.liveness.state == State::Running {
            self.liveness = other.liveness;
        }
        self.started_unix_ns = self.started_unix_ns.min(other.started_unix_ns);
        self.wall_ns = self.wall_ns.max(other.wall_ns);
        // Each copy has measured the whole process, for as long as it recorded.
        self.usage = self.usage.into_iter().chain(other.usage).max_by_key(|usage| usage.cpu_ns);
        if other.steps > self.steps {
            (self.steps, self.slowest_steps) = (other.steps, other.slowest_steps);
        }
        if other.flags & flag::MPI != 0 {
            self.last_sign = other.last_sign;
        }
        self.flags |= other.flags;
        self.facts.metadata.extend(other.facts.metadata);
        self.facts.metadata.sort();
        self.damaged |= other.damaged;
        self.shortfalls.add(other.shortfalls);
        self.unlisted_tasks = self.unlisted_tasks.saturating_add(other.unlisted_tasks);

        let single = self.threads.iter().enumerate().filter(|(_, thread)| thread.occupants <= 1);
        let mut by_tid: Map<_, _> = single.map(|(index, thread)| (thread.tid, Some(index))).collect();
        let place = |thread: ThreadSummary| match (thread.occupants <= 1)
            .then(|| by_tid.get_mut(&thread.tid)?.take())
            .flatten()
        {
            Some(index) => {
                let same = &mut self.threads[index];
                same.ended |= thread.ended;
                same.tasks.extend(thread.tasks);
                if other.flags & flag::MPI != 0 {
                    same.position = thread.position;
                }
                same.open.extend(thread.open);
                sort_by_key(&mut same.open, |call| call.began_tick);
                // The copies' last heartbeats differ, but no call is younger than one inside it.
                same.open.iter_mut().rfold(0, |inner, call| {
                    call.open_ns = call.open_ns.max(inner);
                    call.open_ns
                });
                index
            }
            None => {
                self.threads.push(thread);
                self.threads.len() - 1
            }
        };
        other.threads.into_iter().map(place).collect()
    }
}
