//! MPI waits by spinning. Rows count that as waiting, and keep the amount apart for those who want it as measured.

use probe_format::collections::Map;

use crate::process::{Process, Thread};

/// The CPU time that a row's figures leave out. Boxed, since a tree may have millions of nodes without any.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Spinning(Option<Box<[u64; 2]>>);

impl Spinning {
    /// That of its total.
    pub fn total_ns(&self) -> u64 {
        self.0.as_ref().map_or(0, |both| both[0])
    }

    /// That of its self time.
    pub fn self_ns(&self) -> u64 {
        self.0.as_ref().map_or(0, |both| both[1])
    }

    #[inline(never)]
    pub(super) fn add(&mut self, [total_ns, self_ns]: [u64; 2]) {
        if total_ns | self_ns != 0 {
            let sums = [self.total_ns().saturating_add(total_ns), self.self_ns().saturating_add(self_ns)];
            **self.0.get_or_insert_default() = sums;
        }
    }
}

/// For each node that has MPI calls at or below it on this thread, the sum of a figure of theirs.
pub(super) fn sum_over_calls(
    process: &Process,
    thread: &Thread,
    figure: &dyn Fn(u32, &crate::process::Node) -> u64,
) -> Map<u32, u64> {
    let mut sums = Map::<u32, u64>::default();
    let has_any = process.has(probe_format::layout::header::flag::MPI);
    for (&id, node) in thread.nodes.iter().rev().take_while(|_| has_any).filter(|(_, node)| !node.is_stand_in) {
        let own = process.is_mpi_call(node.probe).then(|| figure(id, node));
        let Some(sum) = own.into_iter().chain(sums.get(&id).copied()).reduce(u64::saturating_add) else { continue };
        sums.insert(id, sum);
        let callers = sums.get_or_default(node.parent);
        *callers = callers.saturating_add(sum);
    }
    sums
}
