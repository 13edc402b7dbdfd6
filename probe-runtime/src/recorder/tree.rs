//! A thread's call tree.
//!
//! A node is a region under one chain of callers; a region's stats are its figures under any caller. A call of a region
//! that is open already counts at the open node, so recursion does not grow the tree, and only the outermost call adds
//! to the total. A full tree sends new chains to one spare node for each region, which keeps the regions' own figures
//! exact.

use std::cell::Cell;

use probe_format::Kind;
use probe_format::layout::{node, octave, pair, tally};

use super::Recorder;
use super::budget::Sampler;
use super::histogram::Histogram;
use super::stack::LeafFlags;
use crate::catalog::{Probe, Site};
use crate::memory::{Arena, Key, List, Search, Table, address};
use crate::sys::Word;

/// Each call's end counts the call before it in the histogram. A region's first call has none before it, and counts
/// here instead, which saves a branch. Nothing reads it, so threads may all write it.
static NO_BUCKET: Word = Word::new();
pub const MAX_NODES: u32 = 1 << 17;

#[repr(align(64))]
pub(super) struct Node {
    pub id: u32,
    /// How many nodes lead to it, itself included.
    depth: u16,
    pub leaf: LeafFlags,
    pub words: &'static [Word; node::WORDS],
    pub stats: &'static RegionStats,
    pub sampler: Sampler,
}

const _: () = assert!(size_of::<Node>() == 64, "a node is one cache line");

#[repr(C)]
pub(super) struct RegionStats {
    /// The node of the outermost open call.
    pub open: Cell<Option<&'static Node>>,
    pub words: &'static [Word; tally::WORDS],
    /// Where the latest call belongs in the histogram.
    latest_bucket: Cell<&'static Word>,
    /// The probe's id.
    pub id: u32,
    /// Whether a probe has been met inside one of its calls.
    pub needs_frame: Cell<bool>,
    /// Until then, the nodes whose calls have gone without one.
    pub leaves: Cell<List<&'static Node>>,
    /// For the calls that find the region open.
    pub recursive: Sampler,
    /// `None` for a private node.
    pub probe: Option<&'static Probe>,
    pub latencies: Cell<Option<&'static Histogram>>,
    pub durations: Histogram,
}

pub(super) struct Tree {
    /// By the caller's node, the site and the instantiation: the one lookup of the hot path.
    edges: Table<Node>,
    /// By the parent's id and the probe's, since several sites may share a probe. Also by their own id alone.
    nodes: Table<Node>,
    /// By the site and the instantiation, and by the probe's id.
    region_stats: Table<RegionStats>,
    count: Cell<u32>,
    height: Cell<u16>,
}

impl Node {
    /// A node that no reader sees. One is the caller of outermost calls, which spares the hot path a test.
    pub fn private(arena: &Arena, sampled: bool) -> Option<&'static Self> {
        let stats = arena.keep(RegionStats::new(0, None, arena.keep(Default::default())?, sampled))?;
        arena.keep(Self {
            id: node::ROOT,
            depth: 0,
            leaf: LeafFlags::default(),
            words: arena.keep(Default::default())?,
            stats,
            sampler: Sampler::new(sampled),
        })
    }

    pub fn parent(&self) -> u32 {
        (self.words[node::IDS].get() >> 32) as u32
    }

    #[inline(always)]
    pub fn count_call(&self) {
        self.words[node::CALLS].add(1);
    }

    /// Counts a call that has ended after `ticks`. `None`, with nothing changed, if the histogram has to grow first.
    /// `stats` is the node's own, which the frame has at hand.
    #[inline(always)]
    pub fn count_fast(&self, stats: &RegionStats, ticks: u64) -> Option<()> {
        stats.replace_latest(ticks, stats.durations.known_bucket(ticks)?);
        self.count_call();
        Some(())
    }
}

impl RegionStats {
    fn new(id: u32, probe: Option<&'static Probe>, words: &'static [Word; tally::WORDS], sampled: bool) -> Self {
        let durations = Histogram::new(id, octave::VALUES);
        Self {
            open: Cell::new(None),
            words,
            latest_bucket: Cell::new(&NO_BUCKET),
            id,
            needs_frame: Cell::new(false),
            leaves: Cell::default(),
            recursive: Sampler::new(sampled),
            probe,
            latencies: Cell::new(None),
            durations,
        }
    }

    /// The latest call's ticks, which are not in the histogram yet.
    #[inline(always)]
    pub fn latest(&self) -> u64 {
        !self.words[tally::INVERTED_LATEST].get()
    }

    /// Enters the latest call in the histogram, and puts another in its place, which belongs in `bucket`.
    ///
    /// The next reading of the clock waits for a store to a bucket, whose address takes long to work out. So the end of
    /// a call only works out the address, and the end of the next one adds to it.
    #[inline(always)]
    fn replace_latest(&self, ticks: u64, bucket: &'static Word) {
        let words = self.words;
        self.latest_bucket.replace(bucket).add(1);
        words[tally::INVERTED_LATEST].set(!ticks);
        words[tally::INVERTED_MIN].raise(!ticks);
        words[tally::MAX].raise(ticks);
    }
}

#[inline(always)]
fn edge(caller: &Node, site: &Site, instance: &str) -> Key {
    [address(caller), address(site), address(instance)]
}

impl Tree {
    pub fn new() -> Self {
        Self {
            edges: Table::new(),
            nodes: Table::new(),
            region_stats: Table::new(),
            count: Cell::new(0),
            height: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn known_child(&self, caller: &Node, site: &Site, instance: &str) -> Option<&'static Node> {
        self.edges.get(edge(caller, site, instance))
    }

    #[inline(always)]
    pub fn seek_child(&self, caller: &Node, site: &Site, instance: &str) -> Option<Search<Node>> {
        self.edges.seek(edge(caller, site, instance))
    }

    /// After a reset, nothing from before it may count later.
    pub fn restart(&self) {
        for stats in self.region_stats.values() {
            stats.latest_bucket.set(&NO_BUCKET);
            stats.recursive.restart();
        }
        for node in self.nodes.values() {
            node.sampler.restart();
            node.show_sampled(false);
        }
    }

    /// The depth of its deepest node.
    pub fn height(&self) -> u32 {
        self.height.get().into()
    }

    pub fn node(&self, id: u32) -> Option<&'static Node> {
        self.nodes.get([id as usize, 0, 0])
    }
}

impl Recorder {
    #[inline]
    pub(super) fn child(&self, caller: &Node, site: &'static Site, instance: &str) -> Option<&'static Node> {
        self.tree
            .known_child(caller, site, instance)
            .or_else(|| self.unless_missed(self.add_child(caller, site, instance)))
    }

    #[cold]
    fn add_child(&self, caller: &Node, site: &'static Site, instance: &str) -> Option<&'static Node> {
        let stats = self.stats(site, instance)?;
        caller.stats.end_leaves();
        let full = self.tree.count.get() >= MAX_NODES;
        if full && self.tree.nodes.get([caller.id as usize, stats.id as usize, 0]).is_none() {
            return self.node(node::FOLDED, 1, stats);
        }
        self.tree.edges.get_or(edge(caller, site, instance), &self.arena, || {
            self.node(caller.id, caller.depth.saturating_add(1), stats)
        })
    }

    /// Makes a private node the one for a site's outermost calls.
    pub(super) fn graft(&self, node: &'static Node, site: &Site, instance: &str) -> Option<&'static Node> {
        self.tree.edges.get_or(edge(self.stack.top().node(), site, instance), &self.arena, || Some(node))
    }

    fn node(&self, parent: u32, depth: u16, stats: &'static RegionStats) -> Option<&'static Node> {
        self.tree.nodes.get_or([parent as usize, stats.id as usize, 0], &self.arena, || {
            let id = self.tree.count.get() + 1;
            let words = self.pages.fixed(node::KIND, [pair(id, parent), stats.id.into()])?;
            self.tree.count.set(id);
            self.tree.height.set(self.tree.height.get().max(depth));
            let kind = stats.probe?.kind();
            let (leaf, sampler) = (LeafFlags::default(), Sampler::new(self.samples(kind)));
            let node = self.arena.keep(Node { id, depth, leaf, words, stats, sampler })?;
            // A cancelled future finds its node again by the id.
            if kind == Kind::Future {
                self.tree.nodes.get_or([id as usize, 0, 0], &self.arena, || Some(node))
            } else {
                Some(node)
            }
        })
    }

    fn samples(&self, kind: Kind) -> bool {
        self.options.budget_millionths.is_some() && kind.is_region()
    }

    pub(super) fn stats(&self, site: &'static Site, instance: &str) -> Option<&'static RegionStats> {
        self.tree.region_stats.get_or([address(site), address(instance), 0], &self.arena, || {
            let probe = self.probe_of_call(site, instance)?;
            self.tree.region_stats.get_or([0, 0, probe.id as usize], &self.arena, || {
                let words = self.pages.fixed(tally::KIND, [probe.id.into()])?;
                self.arena.keep(RegionStats::new(probe.id, Some(probe), words, self.samples(probe.kind())))
            })
        })
    }

    /// Counts a call that has ended after `ticks`.
    #[inline]
    pub(super) fn count_call(&self, node: &Node, ticks: u64) {
        node.count_call();
        node.stats.replace_latest(
            ticks,
            self.unless_missed(node.stats.durations.bucket(ticks, &self.pages)).unwrap_or(&NO_BUCKET),
        );
    }
}
