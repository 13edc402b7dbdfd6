//! What a node of the call tree counts beside its calls and its time.
//!
//! A metric is one row of [`ALL`]. That gives it its words in each node, and its place in the tables, the tree, the
//! JSON, pprof and the reduction over ranks. Like self time, its figures belong to the innermost open region, add up
//! over threads and ranks, and are zeroed by a reset.
//!
//! A row of [`PERF_EVENTS`] is shown in the same places. Its words are in a block beside the node, so that a run without
//! it pays nothing, and it has a total too.

use crate::layout::header::flag;
use crate::layout::{counts, node};
use crate::words::Block;

/// Figures that are measured together.
pub struct Metric {
    /// The header's flag that says that it was measured. Without that, a zero means nothing.
    pub flag: u64,
    /// Where its figures start in a node.
    pub first_word: usize,
    /// In the order of their words.
    pub figures: &'static [Figure],
}

/// One word of a node.
pub struct Figure {
    /// Its key in JSON.
    pub key: &'static str,
    /// Its column's heading.
    pub heading: &'static str,
    /// Its sample type in pprof.
    pub pprof_type: &'static str,
    /// What it counts.
    pub unit: Unit,
}

/// What a figure counts.
#[derive(Clone, Copy)]
pub enum Unit {
    /// Things.
    Count,
    /// Bytes.
    Bytes,
}

/// Allocations, and the bytes that they asked for.
pub const ALLOCATIONS: Metric = Metric {
    flag: flag::ALLOCATIONS,
    first_word: node::METRICS,
    figures: &[
        Figure { key: "allocs", heading: "allocs", pprof_type: "alloc_objects", unit: Unit::Count },
        Figure { key: "alloc_bytes", heading: "bytes", pprof_type: "alloc_space", unit: Unit::Bytes },
    ],
};

/// The bytes that MPI calls sent, received, read or wrote.
pub const MPI: Metric = Metric {
    flag: flag::MPI,
    first_word: ALLOCATIONS.first_word + ALLOCATIONS.figures.len(),
    figures: &[Figure { key: "mpi_bytes", heading: "moved", pprof_type: "mpi_space", unit: Unit::Bytes }],
};

/// A new one goes at the end, and older files read as zero there.
pub const ALL: &[Metric] = &[ALLOCATIONS, MPI];

/// The words of all metrics.
pub const WORDS: usize = {
    let (mut words, mut rest) = (0, ALL);
    while let [metric, others @ ..] = rest {
        assert!(metric.first_word == node::METRICS + words, "each metric starts where the one before it ends");
        (words, rest) = (words + metric.figures.len(), others);
    }
    words
};

/// Something that Linux counts for a thread.
pub struct PerfEvent {
    /// Its key is `perf`'s name for it.
    pub figure: Figure,
    /// Another name that `perf` takes.
    pub alias: Option<&'static str>,
    /// Whether it takes one of the processor's counters.
    pub is_hardware: bool,
    /// Its number among the hardware or the software events of `perf_event_open`.
    pub config: u64,
}

const fn perf_event(key: &'static str, heading: &'static str, is_hardware: bool, config: u64) -> PerfEvent {
    PerfEvent { figure: Figure { key, heading, pprof_type: key, unit: Unit::Count }, alias: None, is_hardware, config }
}

/// The order is that of their words and flags.
pub const PERF_EVENTS: [PerfEvent; 6] = [
    PerfEvent { alias: Some("faults"), ..perf_event("page-faults", "faults", false, 2) },
    PerfEvent { alias: Some("cs"), ..perf_event("context-switches", "switches", false, 3) },
    perf_event("instructions", "instructions", true, 1),
    PerfEvent { alias: Some("cpu-cycles"), ..perf_event("cycles", "cycles", true, 0) },
    perf_event("cache-misses", "cache misses", true, 3),
    perf_event("branch-misses", "branch misses", true, 5),
];

/// Indices into [`PERF_EVENTS`].
pub mod event {
    /// The only one that happens in the kernel. The others are counted in the program's own code alone.
    pub const CONTEXT_SWITCHES: usize = 1;
    /// Instructions.
    pub const INSTRUCTIONS: usize = 2;
    /// Cycles.
    pub const CYCLES: usize = 3;
    /// Misses of the last cache.
    pub const CACHE_MISSES: usize = 4;
}

/// The figures in nodes that a run with these flags has measured, each with its index in [`Amounts`].
pub fn measured_in_nodes(flags: u64) -> impl Iterator<Item = (usize, &'static Figure)> {
    let metrics = ALL.iter().filter(move |metric| flags & metric.flag != 0);
    metrics.flat_map(|metric| (metric.first_word - node::METRICS..).zip(metric.figures))
}

/// The perf events that it has counted, each with its index in [`PERF_EVENTS`].
pub fn counted(flags: u64) -> impl Iterator<Item = (usize, &'static PerfEvent)> {
    PERF_EVENTS.iter().enumerate().filter(move |&(event, _)| flags & flag::counted(event) != 0)
}

/// As [`measured_in_nodes`], and then the perf events outside any region below.
pub fn measured(flags: u64) -> impl Iterator<Item = (usize, &'static Figure)> {
    measured_in_nodes(flags).chain(counted(flags).map(|(index, event)| (Amounts::own(index), &event.figure)))
}

const AMOUNTS: usize = WORDS + counts::WORDS - counts::SELF;

/// A value for each figure of each metric. Boxed, since a tree may have millions of nodes in which all are zero.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Amounts(Option<Box<[u64; AMOUNTS]>>);

impl Amounts {
    /// The index of a perf event's count outside any region below.
    pub const fn own(event: usize) -> usize {
        WORDS + event
    }

    /// The index of its count with those.
    pub const fn total(event: usize) -> usize {
        WORDS + PERF_EVENTS.len() + event
    }

    /// Takes the figures of a node's block, or of the block of its counts.
    pub fn read(&mut self, block: Block) {
        let (indices, first_word) =
            if block.kind == counts::KIND { (WORDS..AMOUNTS, counts::SELF) } else { (0..WORDS, node::METRICS) };
        indices.zip(first_word..).for_each(|(index, word)| self.set(index, block.word(word)));
    }

    /// One value.
    pub fn get(&self, index: usize) -> u64 {
        self.0.as_ref().and_then(|all| all.get(index).copied()).unwrap_or(0)
    }

    /// Changes one value.
    #[inline(never)]
    pub fn set(&mut self, index: usize, value: u64) {
        if value != self.get(index) {
            self.0.get_or_insert_default().get_mut(index).into_iter().for_each(|place| *place = value);
        }
    }

    /// Those of one metric, which has `N` figures.
    pub fn of<const N: usize>(&self, metric: &Metric) -> [u64; N] {
        std::array::from_fn(|index| self.get(metric.first_word - node::METRICS + index))
    }

    /// Saturates, because a damaged file may hold any number.
    pub fn add(&mut self, more: &Self) {
        self.combine(more, u64::saturating_add);
    }

    /// Leaves what came after `earlier`.
    pub fn subtract(&mut self, earlier: &Self) {
        self.combine(earlier, u64::saturating_sub);
    }

    fn combine(&mut self, other: &Self, operation: fn(u64, u64) -> u64) {
        for (index, &value) in other.0.iter().flat_map(|all| all.iter().enumerate()) {
            self.set(index, operation(self.get(index), value));
        }
    }
}
