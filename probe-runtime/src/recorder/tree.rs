//! A thread's call tree.
//!
//! A call of a region that is open already counts at the open node, so recursion does not grow the tree, and only the
//! outermost call adds to the total. A full tree sends new chains to one spare node for each region, which keeps the
//! regions' own figures exact.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::Kind;
use probe_format::layout::{node, pair, region};

use super::budget::Sampler;
use super::node::{Extras, Node, RegionStats};
use super::pages::Memory;
use super::stack::LeafFlags;
use crate::catalog::{Probe, Site};
use crate::memory::{Arena, Index, Key, Keying, Search, Table, address, hash, spread};
use crate::sys::Word;

const MAX_NODES: u32 = 1 << 17;
/// A tree has room for so many nodes whatever the others have taken, and takes more from a [`Pool`] in such steps.
const OWN_NODES: u32 = 1 << 12;
const POOLED_NODES: u32 = 1 << 20;

/// The nodes that the trees of a process may still take.
pub(super) struct Pool(AtomicU32);

impl Pool {
    pub const fn new() -> Self {
        Self(AtomicU32::new(POOLED_NODES))
    }

    pub fn refill(&self) {
        self.0.store(POOLED_NODES, Relaxed);
    }

    pub fn take(&self, nodes: u32) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(nodes)).is_ok()
    }
}

/// Whether one word can stand for an [`edge`]. The hot path then has one comparison, and registers enough.
const HAS_FINGERPRINT: bool = usize::BITS == 64;

pub(super) struct ByEdge;

impl Keying for ByEdge {
    type Item = Node;
    const ROOM_FOR_EACH: usize = 8;

    #[inline(always)]
    fn key(node: &Node) -> Key {
        node.edge
    }

    #[inline(always)]
    fn hash(key: Key) -> u64 {
        if HAS_FINGERPRINT { key[2] as u64 } else { hash(key) }
    }

    #[inline(always)]
    fn matches(node: &Node, key: Key) -> bool {
        if HAS_FINGERPRINT { node.edge[2] == key[2] } else { node.edge == key }
    }
}

struct ByCallerAndRegion;

impl Keying for ByCallerAndRegion {
    type Item = Node;

    fn key(node: &Node) -> Key {
        [node.edge[0], node.stats.id as usize, 0]
    }
}

struct ById;

impl Keying for ById {
    type Item = Node;

    fn key(node: &Node) -> Key {
        [node.id as usize, 0, 0]
    }
}

struct ByProbe;

impl Keying for ByProbe {
    type Item = RegionStats;

    fn key(stats: &RegionStats) -> Key {
        [stats.id as usize, 0, 0]
    }
}

pub(super) struct Tree {
    /// The nodes that the present thread has come to: the one lookup of the hot path.
    met: Index<ByEdge>,
    /// Further edges to a node, since several sites may share a probe.
    other_edges: Table<Node>,
    nodes: Index<ByCallerAndRegion>,
    /// A cancelled future finds its node again by the id.
    futures: Index<ById>,
    region_stats: Index<ByProbe>,
    count: Cell<u32>,
    room: Cell<u32>,
    pool: &'static Pool,
    height: Cell<u16>,
    has_budget: bool,
    no_extras: &'static Extras,
}

#[inline(always)]
pub(super) fn edge(caller: &Node, site: &Site, instance: &str) -> Key {
    edge_between(address(caller), address(site), address(instance))
}

/// The caller, the callee and the fingerprint of both; or without a fingerprint, the three as they are.
///
/// The callee is one number for the site and the instantiation. Two sites are at least 8 bytes apart, which `SCALE`
/// turns into 16 GB, and no two texts of a program are as far apart.
/// Two edges of a full tree share a fingerprint by a chance of one in 2^31.
#[inline(always)]
fn edge_between(caller: usize, site: usize, instance: usize) -> Key {
    const SCALE: usize = 0x7a4c_96e5;
    if !HAS_FINGERPRINT {
        return [caller, site, instance];
    }
    let callee = site.wrapping_mul(SCALE).wrapping_add(instance);
    [caller, callee, spread(spread(callee as u64).wrapping_add(caller as u64)) as usize]
}

/// Whether a node's calls are those of this site and instantiation.
pub(super) fn leads_to(node: &Node, site: &Site, instance: &str) -> bool {
    node.edge == edge_between(node.edge[0], address(site), address(instance))
}

impl Tree {
    pub fn new(has_budget: bool, pool: &'static Pool, arena: &Arena) -> Option<Self> {
        Some(Self {
            met: Index::new(),
            other_edges: Table::new(),
            nodes: Index::new(),
            futures: Index::new(),
            region_stats: Index::new(),
            count: Cell::new(0),
            room: Cell::new(OWN_NODES),
            pool,
            height: Cell::new(0),
            has_budget,
            no_extras: Extras::new(Sampler::new(false, arena)?, arena)?,
        })
    }

    #[inline(always)]
    pub fn seek_child(&self, caller: &Node, site: &Site, instance: &str) -> Option<Search<ByEdge>> {
        self.met.seek(edge(caller, site, instance))
    }

    #[inline(always)]
    pub fn child_in_second_place(&self, caller: &Node, site: &Site, instance: &str) -> Option<&'static Node> {
        self.met.seek_next(edge(caller, site, instance))?.at_once()
    }

    #[inline(always)]
    pub fn known_child(&self, caller: &Node, site: &Site, instance: &str) -> Option<&'static Node> {
        let edge = edge(caller, site, instance);
        self.met.get(edge).or_else(|| self.met.get(self.other_edges.get(edge)?.edge))
    }

    /// The node for a call of `probe` that [`Self::known_child`] does not have.
    pub fn add_child(&self, caller: &Node, edge: Key, probe: &'static Probe, memory: &Memory) -> Option<&'static Node> {
        let known = self.region_stats.get([probe.id as usize, 0, 0]);
        let stats = known.or_else(|| self.add_stats(probe, memory))?;
        caller.stats.end_leaves();
        let node = match self.nodes.get([address(caller), probe.id as usize, 0]) {
            Some(node) => node,
            // A region's first node is always granted, so that one with a single caller keeps it.
            None if self.has_room() || known.is_none() => {
                self.add_node(edge, (caller.id, caller.depth.saturating_add(1)), stats, memory)?
            }
            None => return self.meet(self.spare_node(stats, memory)?, &memory.arena),
        };
        if node.edge != edge {
            self.other_edges.get_or(edge, &memory.arena, || Some(node))?;
        }
        self.meet(node, &memory.arena)
    }

    /// Every node that a thread writes to has passed through here on that thread.
    pub fn meet(&self, node: &'static Node, arena: &Arena) -> Option<&'static Node> {
        node.stats.is_met.set(true);
        self.met.get(node.edge).or_else(|| self.met.insert(node, arena))
    }

    fn has_room(&self) -> bool {
        let room = self.room.get();
        if (room..MAX_NODES).contains(&self.count.get()) && self.pool.take(OWN_NODES) {
            self.room.set(room + OWN_NODES);
        }
        self.count.get() < self.room.get()
    }

    fn spare_node(&self, stats: &'static RegionStats, memory: &Memory) -> Option<&'static Node> {
        let (id, without_caller) = (stats.id as usize, edge_between(0, stats.id as usize, 0));
        self.nodes.get([0, id, 0]).or_else(|| self.add_node(without_caller, (node::FOLDED, 1), stats, memory))
    }

    fn add_node(
        &self,
        edge: Key,
        (parent, depth): (u32, u16),
        stats: &'static RegionStats,
        Memory { arena, pages }: &Memory,
    ) -> Option<&'static Node> {
        let (id, kind) = (self.count.get() + 1, stats.probe?.kind());
        let words = Cell::new(pages.fixed(node::KIND, [pair(id, parent), stats.id.into()])?);
        self.count.set(id);
        self.height.set(self.height.get().max(depth));
        let (leaf, sampler) = (LeafFlags::default(), self.sampler(kind, arena)?);
        let node = arena.keep(Node { edge, id, depth, leaf, words, stats, sampler })?;
        if kind == Kind::Future {
            self.futures.insert(node, arena)?;
        }
        self.nodes.insert(node, arena)
    }

    /// A node for a region of an adopted parent, or with no `probe` for none. Only that one fits in a full tree.
    pub fn add_stand_in(&self, caller: &Node, (probe, flags): (u32, u32), memory: &Memory) -> Option<&'static Node> {
        let id = (probe == 0 || self.has_room()).then_some(self.count.get() + 1)?;
        memory.pages.block(node::KIND, node::CALLS, [pair(id, caller.id), pair(probe, flags | node::STAND_IN)])?;
        self.count.set(id);
        Node::without_region([0; 3], (id, caller.depth.saturating_add(1)), false, &memory.arena)
    }

    fn add_stats(&self, probe: &'static Probe, Memory { arena, pages }: &Memory) -> Option<&'static RegionStats> {
        let (words, kind) = (pages.fixed(region::KIND, [probe.id.into()])?, probe.kind());
        let needs_extras = self.has_budget || kind == Kind::Future;
        let extras = if needs_extras { Extras::new(self.sampler(kind, arena)?, arena)? } else { self.no_extras };
        self.region_stats.insert(arena.keep(RegionStats::new(Some(probe), words, extras))?, arena)
    }

    fn sampler(&self, kind: Kind, arena: &Arena) -> Option<Sampler> {
        let samples = self.has_budget && kind.is_region();
        if samples { Sampler::new(true, arena) } else { Some(self.no_extras.recursive.clone()) }
    }

    pub fn node_of_future(&self, id: u32) -> Option<&'static Node> {
        self.futures.get([id as usize, 0, 0])
    }

    /// All but the stand-ins, in no order.
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> {
        self.nodes.items()
    }

    /// How many nodes it has.
    pub fn size(&self) -> usize {
        self.count.get() as usize
    }

    /// The depth of its deepest node.
    pub fn height(&self) -> u32 {
        self.height.get().into()
    }

    /// After a reset, nothing from before it may count later.
    pub fn restart(&self) {
        self.region_stats.items().for_each(RegionStats::restart);
        for node in self.nodes.items() {
            node.sampler.restart();
            node.show_sampled(false);
        }
    }

    /// For a new thread. Shows `changed` each block that the last one may have written to.
    pub fn hand_over(&self, mut changed: impl FnMut(&'static [Word])) {
        self.met.drain(|node| {
            changed(node.words.get());
            if node.stats.is_met.take() {
                node.stats.blocks().for_each(&mut changed);
            }
        });
    }
}
