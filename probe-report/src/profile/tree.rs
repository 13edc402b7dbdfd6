//! Passes over a merged call tree, in which a parent comes before its children.

use super::TreeNode;

/// Gives each node the CPU time of its branch.
pub(super) fn sum_branches(tree: &mut [TreeNode]) {
    for index in (0..tree.len()).rev() {
        let branch_ns = tree[index].branch_cpu_ns.saturating_add(tree[index].self_cpu_ns);
        tree[index].branch_cpu_ns = branch_ns;
        if let Some(parent) = tree[index].parent {
            tree[parent].branch_cpu_ns = tree[parent].branch_cpu_ns.saturating_add(branch_ns);
        }
    }
}

/// Takes from each future's pending time that of those which it awaited. Some that ran at once may leave it none.
pub(super) fn find_own_waits(tree: &mut [TreeNode]) {
    // Until a node's turn comes, its figure holds the sum of those below it.
    for index in (0..tree.len()).rev() {
        let node = &mut tree[index];
        let (below_ns, parent) = (node.own_wait_ns, node.parent.filter(|_| !node.adopted));
        node.own_wait_ns = node.wait_ns.saturating_sub(below_ns);
        let passed_on_ns = if node.wait_ns > 0 { node.wait_ns } else { below_ns };
        if let Some(parent) = parent {
            tree[parent].own_wait_ns = tree[parent].own_wait_ns.saturating_add(passed_on_ns);
        }
    }
}

/// A thread may take a job while it is inside another of the same region. That adds nothing to the region's total, which
/// is running already, but the job's own row must still hold the self times at and below it.
pub(super) fn complete_adopted_totals(tree: &mut [TreeNode]) {
    if !tree.iter().any(|node| node.adopted) {
        return;
    }
    let mut inside: Vec<Option<[u64; 2]>> = Vec::with_capacity(tree.len());
    for node in &*tree {
        let is_in_job = node.adopted || node.parent.is_some_and(|parent| inside[parent].is_some());
        inside.push(is_in_job.then_some([node.self_ns, node.self_cpu_ns]));
    }
    for (index, node) in tree.iter_mut().enumerate().rev() {
        let Some([all_ns, cpu_ns]) = inside[index] else { continue };
        (node.total_ns, node.cpu_ns) = (node.total_ns.max(all_ns), node.cpu_ns.max(cpu_ns));
        if let Some(sums) = node.parent.filter(|_| !node.adopted).and_then(|parent| inside[parent].as_mut()) {
            *sums = [sums[0].saturating_add(all_ns), sums[1].saturating_add(cpu_ns)];
        }
    }
}

/// Keeps the wanted nodes and their callers. Each is asked once, in order.
pub(super) fn prune(tree: &mut Vec<TreeNode>, wanted: impl FnMut(&TreeNode) -> bool) {
    let mut kept: Vec<_> = tree.iter().map(wanted).collect();
    for (index, node) in tree.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            kept[parent] |= kept[index];
        }
    }
    let mut places = Vec::with_capacity(tree.len());
    let mut next = 0;
    tree.retain_mut(|node| {
        let keep = kept[places.len()];
        places.push(next);
        next += usize::from(keep);
        node.parent = node.parent.map(|parent| places[parent]);
        keep
    });
    tree.shrink_to_fit();
}
