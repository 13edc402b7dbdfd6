//! What the page takes from the call tree: the flame graph, and each region's callers and callees.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use probe_report::profile::{ENOUGH_SAMPLES, Part, Subprofile, TreeNode};
use serde::Serialize;

use super::index::Index;

const MOST_FRAMES: usize = 30_000;
/// A sampled function has a frame from one part in so many of the CPU time, which bounds their number.
const PARTS_FOR_A_FUNCTION: u64 = 5000;
const MOST_NEIGHBOURS: usize = 12;

/// The widest nodes of the tree. A parent comes before its children.
#[derive(Serialize)]
pub struct Flame {
    frames: Vec<Frame>,
    left_out: usize,
}

#[derive(Serialize)]
struct Frame {
    parent: Option<usize>,
    probe: usize,
    calls: u64,
    self_ns: u64,
    self_cpu_ns: u64,
    /// The self times of the node and all below it. Unlike totals, these nest under recursion too.
    width_ns: u64,
    cpu_width_ns: u64,
    adopted: bool,
    /// For a function that samples found in its parent. Its `probe` is then the parent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    sampled: Option<Sampled>,
}

#[derive(Serialize)]
struct Sampled {
    label: String,
    samples: u64,
    too_few: bool,
}

impl Flame {
    pub fn of(Subprofile { tree, busy_ns, cpu_ns, has_cpu_time, .. }: &Subprofile, index: &Index) -> Self {
        let mut widths: Vec<_> = tree.iter().map(|node| node.self_ns).collect();
        for (place, node) in tree.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                widths[parent] = widths[parent].saturating_add(widths[place]);
            }
        }
        // The larger of its two shares, each times both wholes.
        let weight = |place: usize| {
            (u128::from(widths[place]) * u128::from(*cpu_ns))
                .max(u128::from(tree[place].branch_cpu_ns) * u128::from(*busy_ns))
        };
        // The sort is stable, so a parent stays ahead of a child that is as wide.
        let mut kept: Vec<_> = (0..tree.len()).collect();
        kept.sort_by_key(|&place| Reverse(weight(place)));
        kept.truncate(MOST_FRAMES);
        let mut new_places = vec![0; tree.len()];
        kept.iter().enumerate().for_each(|(new, &old)| new_places[old] = new);
        let frames = kept.iter().map(|&place| {
            let node = &tree[place];
            Frame {
                parent: node.parent.map(|parent| new_places[parent]),
                probe: number(node, index),
                calls: node.calls.saturating_add(node.open),
                self_ns: node.self_ns,
                self_cpu_ns: node.self_cpu_ns,
                width_ns: widths[place],
                cpu_width_ns: node.branch_cpu_ns,
                adopted: node.adopted,
                sampled: None,
            }
        });
        let functions = kept.iter().map(|&place| &tree[place]).enumerate().flat_map(|(parent, node)| {
            let too_few = node.inside.sum().samples < ENOUGH_SAMPLES;
            let parts = node.inside.parts(has_cpu_time.then_some(node.self_cpu_ns)).into_iter();
            let is_shown = move |part: &Part| {
                part.cpu_ns > cpu_ns / PARTS_FOR_A_FUNCTION
                    && node.probe.as_ref().is_some_and(|probe| !part.place.is_in(probe))
            };
            parts.filter(is_shown).map(move |Part { place, samples, cpu_ns }| Frame {
                parent: Some(parent),
                probe: number(node, index),
                calls: 0,
                self_ns: cpu_ns,
                self_cpu_ns: cpu_ns,
                width_ns: cpu_ns,
                cpu_width_ns: cpu_ns,
                adopted: false,
                sampled: Some(Sampled { label: place.label(), samples, too_few }),
            })
        });
        Self { frames: frames.chain(functions).collect(), left_out: tree.len() - kept.len() }
    }
}

#[derive(Default, Serialize)]
pub struct Neighbours {
    callers: Links,
    callees: Links,
}

/// The longest first.
#[derive(Default, Serialize)]
struct Links {
    links: Vec<Link>,
    left_out: usize,
}

#[derive(Clone, Copy, Serialize)]
struct Link {
    /// `None` for calls from outside any region.
    probe: Option<usize>,
    /// `None` for a recursive callee with several callers, since a run counts its calls together.
    calls: Option<u64>,
    /// Of the outermost calls. `None` if all were inside another call of the callee.
    total_ns: Option<u64>,
}

impl Links {
    fn add(&mut self, link: Link) {
        if self.links.len() < MOST_NEIGHBOURS {
            self.links.push(link);
        } else {
            self.left_out += 1;
        }
    }
}

/// For each of the subprofile's regions, from the whole tree.
pub fn neighbours(subprofile: &Subprofile, index: &Index) -> Vec<Neighbours> {
    let mut sums: BTreeMap<_, (u64, Option<u64>)> = BTreeMap::new();
    for node in &subprofile.tree {
        let caller = node.parent.map(|parent| number(&subprofile.tree[parent], index));
        let (calls, total_ns) = sums.entry((caller, number(node, index))).or_default();
        *calls = calls.saturating_add(node.calls).saturating_add(node.open);
        *total_ns = Some(total_ns.unwrap_or(0).saturating_add(node.total_ns));
    }
    let mut recursive = HashSet::new();
    for [caller, callee] in &subprofile.recursions {
        sums.entry((Some(index.number(caller)), index.number(callee))).or_default();
        recursive.insert(index.number(callee));
    }
    let mut callers = HashMap::<_, usize>::new();
    sums.keys().for_each(|&(_, callee)| *callers.entry(callee).or_default() += 1);
    let mut edges = Vec::from_iter(sums);
    edges.sort_by_key(|&(_, (_, total_ns))| Reverse(total_ns));
    let mut regions: Vec<_> = subprofile.regions.iter().map(|_| Neighbours::default()).collect();
    for ((caller, callee), (calls, total_ns)) in edges {
        let calls = Some(calls).filter(|_| !recursive.contains(&callee) || callers[&callee] == 1);
        if let Some(region) = regions.get_mut(callee) {
            region.callers.add(Link { probe: caller, calls, total_ns });
        }
        if let Some(region) = caller.and_then(|caller| regions.get_mut(caller)) {
            region.callees.add(Link { probe: Some(callee), calls, total_ns });
        }
    }
    regions
}

fn number(node: &TreeNode, index: &Index) -> usize {
    node.probe.as_ref().map_or(index.folded(), |probe| index.number(probe))
}
