//! Finds the regions that call themselves, directly or through others.
//!
//! The recorder counts a call of a region that is open already at the open node. It still makes a node under the true
//! caller, which stays empty. Those nodes tell who calls whom, but not how often.

use probe_format::collections::Set;

use super::TreeNode;

/// A caller and a callee, by their indices in the catalog.
type Edge = [usize; 2];

/// The edges that are part of a recursion. `probe_of` gives the index in the catalog for a place in the tree.
pub(super) fn recursive_edges(tree: &[TreeNode], probe_of: &dyn Fn(usize) -> usize) -> Vec<Edge> {
    // An adopted call runs beside its parent, and not inside it.
    let caller_of = |place: usize| tree[place].parent.filter(|_| !tree[place].adopted);
    let reenters = |&place: &usize| {
        let mut callers = std::iter::successors(caller_of(place), |&caller| caller_of(caller));
        tree[place].is_empty() && callers.any(|caller| probe_of(caller) == probe_of(place))
    };
    let mut reentered = Vec::from_iter((0..tree.len()).filter(reenters).map(probe_of));
    if reentered.is_empty() {
        return Vec::new();
    }
    let edges = (0..tree.len()).filter_map(|place| Some([probe_of(caller_of(place)?), probe_of(place)]));
    let (edges, mut recursive) = (Set::from_iter(edges), Vec::new());
    while let Some(&region) = reentered.last() {
        let [below, above] = [0, 1].map(|from| reachable(region, edges.as_slice(), from));
        let is_in_cycle = |probe: &usize| below.contains(probe) && above.contains(probe);
        recursive.extend(edges.as_slice().iter().filter(|edge| edge.iter().all(is_in_cycle)));
        reentered.retain(|probe| !is_in_cycle(probe));
    }
    recursive
}

/// `start`, and all that the edges lead to from it, when each is followed `from` this end.
fn reachable(start: usize, edges: &[Edge], from: usize) -> Set<usize> {
    let (mut found, mut has_grown) = (Set::from_iter([start]), true);
    while std::mem::take(&mut has_grown) {
        // Callers come before their callees, so in the right direction one pass finds nearly all.
        for step in 0..edges.len() {
            let edge = edges[if from == 0 { step } else { edges.len() - 1 - step }];
            has_grown |= found.contains(&edge[from]) && found.insert(edge[1 - from]);
        }
    }
    found
}
