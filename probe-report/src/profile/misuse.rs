//! The regions whose calls were not ended in order, and the rows that this puts in doubt.

#[cfg(feature = "reduction")]
pub(super) mod transfer;

use std::sync::Arc;

use probe_format::collections::{Map, Set, sort_by_key};
use probe_format::layout::misuse;
use probe_format::{Kind, Language, Probe};

use super::Listed;
use super::sums::Source;
use crate::process::{Misused, Thread};

/// How a call was misused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub enum Cause {
    /// It was open when a call around it ended.
    OutlivedCaller,
    /// It was open when its thread ended.
    OutlivedThread,
    /// It was ended inside a function or a poll that it had called.
    EndedInCallee,
    /// It was ended on another thread than its own.
    EndedElsewhere,
    /// Only a suspicion, which the recorder has not counted: its region is open several times on one thread. That is
    /// how a `longjmp` in a loop looks until the call around it ends, and also how recursion looks.
    OpenRepeatedly,
}

impl Cause {
    const ALL: [Self; 5] =
        [Self::OutlivedCaller, Self::OutlivedThread, Self::EndedInCallee, Self::EndedElsewhere, Self::OpenRepeatedly];

    /// The word for it in JSON.
    pub const fn word(self) -> &'static str {
        match self {
            Self::OutlivedCaller => "outlived_caller",
            Self::OutlivedThread => "outlived_thread",
            Self::EndedInCallee => "ended_in_callee",
            Self::EndedElsewhere => "ended_elsewhere",
            Self::OpenRepeatedly => "open_repeatedly",
        }
    }
}

/// All misuses of one region or interval that have one cause.
#[derive(Clone, Debug)]
pub struct Misuse {
    /// Whose calls they were. `None` if they were ended on another thread, and their own does not tell.
    pub probe: Option<Arc<Probe>>,
    /// What happened.
    pub cause: Cause,
    /// To how many calls.
    pub calls: u64,
    /// The regions that ended around those calls, or that they were ended in.
    pub noticed_in: Vec<Arc<Probe>>,
    /// Its direct callers, whose self time is in doubt.
    pub callers: Vec<Arc<Probe>>,
    /// What the tree has directly below it, which it may never have called.
    pub callees: Vec<Arc<Probe>>,
}

/// A [`Misuse`] by indices into the catalog.
#[derive(Default)]
struct Sums {
    calls: u64,
    noticed_in: Set<usize>,
    callers: Set<usize>,
    callees: Set<usize>,
}

/// By the misused probe's index in the catalog, and the cause.
#[derive(Default)]
pub(super) struct Misuses(Map<(Option<usize>, Cause), Sums>);

/// Calls that were ended on the wrong thread. Whose they were shows only once all of a process's threads are known.
#[derive(Default)]
pub(super) struct Strays {
    /// The low bits of the number of the thread that began them, where they were ended, and how many.
    ended: Vec<(u32, Option<usize>, u64)>,
    /// By the low bits of a thread's number, the one probe whose calls it left open.
    suspects: Map<u32, usize>,
}

impl Misuses {
    pub fn add_thread(&mut self, source: &Source, thread: &Thread, strays: &mut Strays) {
        strays.suspects.extend(only_call_left_open(source, thread).map(|it| (u32::from(thread.number as u16), it)));
        let mut places = Set::default();
        for &misused in &thread.misuses {
            places.extend(self.add_counted(source, thread, misused, strays));
        }
        self.add_open_repeatedly(source, thread, &mut places);
        self.add_neighbours(source, thread, &places);
    }

    pub fn add_strays(&mut self, strays: Strays) {
        for (thread, here, calls) in strays.ended {
            self.count(strays.suspects.get(&thread).copied(), Cause::EndedElsewhere, calls).noticed_in.extend(here);
        }
    }

    #[inline(never)]
    fn count(&mut self, probe: Option<usize>, cause: Cause, calls: u64) -> &mut Sums {
        let sums = self.0.get_or_default((probe, cause));
        sums.calls = sums.calls.saturating_add(calls);
        sums
    }

    /// Adds a misuse that the recorder counted. Returns its node, whose caller and callees it puts in doubt, and its cause.
    fn add_counted(
        &mut self,
        source: &Source,
        thread: &Thread,
        Misused { node, cause, detail, count }: Misused,
        strays: &mut Strays,
    ) -> Option<(u32, Cause)> {
        let here = probe_at(source, thread, node);
        let cause = match cause {
            misuse::OUTLIVED_CALLER => Cause::OutlivedCaller,
            misuse::OUTLIVED_THREAD => Cause::OutlivedThread,
            misuse::ENDED_IN_CALLEE => Cause::EndedInCallee,
            misuse::ENDED_ELSEWHERE => {
                strays.ended.push((u32::from(detail as u16), here, count));
                return None;
            }
            _ => return None,
        };
        self.count(Some(here?), cause, count).noticed_in.extend(source.indices.get(&detail).copied());
        Some((node, cause))
    }

    /// Not for Rust, where no jump skips a guard's end.
    fn add_open_repeatedly(&mut self, source: &Source, thread: &Thread, places: &mut Set<(u32, Cause)>) {
        for (&id, node) in thread.nodes.iter().filter(|(_, node)| node.open > 1) {
            if let Some((index, probe)) = source.probe(node.probe)
                && probe.kind == Kind::Scope
                && Language::of_file(&probe.file) != Some(Language::Rust)
            {
                self.count(Some(index), Cause::OpenRepeatedly, node.open.into());
                places.insert((id, Cause::OpenRepeatedly));
            }
        }
    }

    fn add_neighbours(&mut self, source: &Source, thread: &Thread, places: &Set<(u32, Cause)>) {
        if places.as_slice().is_empty() {
            return;
        }
        for (&id, node) in &thread.nodes {
            let [own, caller] = [id, node.parent].map(|id| probe_at(source, thread, id));
            for cause in Cause::ALL.into_iter().filter(|_| own != caller) {
                if places.contains(&(id, cause)) {
                    self.count(own, cause, 0).callers.extend(caller);
                }
                if places.contains(&(node.parent, cause)) {
                    self.count(caller, cause, 0).callees.extend(own);
                }
            }
        }
    }

    /// What is certain comes first, and then what is most frequent.
    pub fn finish(mut self, catalog: &[Listed]) -> Vec<Misuse> {
        self.0.sort();
        let probe = |index: usize| catalog[index].probe.clone();
        let probes = |indices: Set<usize>| indices.into_sorted().into_iter().map(probe).collect();
        let all = self.0.into_iter().map(|((index, cause), sums)| Misuse {
            probe: index.map(probe),
            cause,
            calls: sums.calls,
            noticed_in: probes(sums.noticed_in),
            callers: probes(sums.callers),
            callees: probes(sums.callees),
        });
        let mut all: Vec<_> = all.collect();
        sort_by_key(&mut all, |misuse| (misuse.cause == Cause::OpenRepeatedly, std::cmp::Reverse(misuse.calls)));
        all
    }
}

fn probe_at(source: &Source, thread: &Thread, node: u32) -> Option<usize> {
    source.indices.get(&thread.nodes.get(&node)?.probe).copied()
}

/// When a call is ended on the wrong thread, the file has only the number of the thread that began it. There the call
/// stays open, so if that thread left the calls of just one probe open, that probe must be the one.
fn only_call_left_open(source: &Source, thread: &Thread) -> Option<usize> {
    let ended =
        thread.misuses.iter().filter(|it| matches!(it.cause, misuse::OUTLIVED_CALLER | misuse::OUTLIVED_THREAD));
    let open = thread.open.iter().filter_map(|open| source.probe(open.probe));
    let guarded = open.filter(|(_, probe)| matches!(probe.kind, Kind::Scope | Kind::Event)).map(|(index, _)| index);
    let mut candidates = ended.filter_map(|it| probe_at(source, thread, it.node)).chain(guarded);
    candidates.next().filter(|&first| candidates.all(|other| other == first))
}
