//! What a node of the call tree counts beside its calls and its time.
//!
//! A metric is one row of [`ALL`]. That gives it its words in each node, and its place in the tables, the tree, the
//! JSON, pprof and the reduction over ranks. Like self time, its figures belong to the innermost open region, add up
//! over threads and ranks, and are zeroed by a reset.

use crate::layout::header::flag;
use crate::layout::node;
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

/// A new one goes at the end, and older files read as zero there.
pub const ALL: &[Metric] = &[ALLOCATIONS];

/// The words of all metrics.
pub const WORDS: usize = {
    let (mut words, mut rest) = (0, ALL);
    while let [metric, others @ ..] = rest {
        assert!(metric.first_word == node::METRICS + words, "each metric starts where the one before it ends");
        (words, rest) = (words + metric.figures.len(), others);
    }
    words
};

/// The figures that a run with these flags has measured, each with its index in [`Amounts`].
pub fn measured(flags: u64) -> impl Iterator<Item = (usize, &'static Figure)> {
    let metrics = ALL.iter().filter(move |metric| flags & metric.flag != 0);
    metrics.flat_map(|metric| (metric.first_word - node::METRICS..).zip(metric.figures))
}

/// A value for each figure of each metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amounts(pub [u64; WORDS]);

impl Amounts {
    /// From a node's block.
    pub fn parse(block: Block) -> Self {
        Self(std::array::from_fn(|index| block.word(node::METRICS + index)))
    }

    /// Those of one metric, which has `N` figures.
    pub fn of<const N: usize>(&self, metric: &Metric) -> [u64; N] {
        std::array::from_fn(|index| self.0.get(metric.first_word - node::METRICS + index).copied().unwrap_or(0))
    }

    /// Saturates, because a damaged file may hold any number.
    pub fn add(&mut self, more: &Self) {
        self.0.iter_mut().zip(more.0).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }

    /// Leaves what came after `earlier`.
    pub fn subtract(&mut self, earlier: &Self) {
        self.0.iter_mut().zip(earlier.0).for_each(|(sum, earlier)| *sum = sum.saturating_sub(earlier));
    }
}
