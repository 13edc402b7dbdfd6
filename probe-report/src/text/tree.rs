//! The call tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use probe_format::collections::sort_by;

use super::labels::Labels;
use super::page::Page;
use super::ranks::{self, Unit};
use super::table::{Name, Need, Table};
use super::units::{count, percent};
use super::{Section, metrics, print_folded};
use crate::profile::TreeNode;

/// Deeper rows show their depth as a number, and are indented no further.
const MOST_GUIDES: usize = 32;
/// Guides take at most a third of the page, at two columns each.
const PAGE_COLUMNS_PER_GUIDE: usize = 6;
/// The caller of those calls for which a thread's tree had no more room.
pub const FOLDED_LABEL: &str = "(callers not kept)";

pub struct Row<'a> {
    pub node: &'a TreeNode,
    guides: String,
}

impl Row<'_> {
    pub fn name(&self, section: &Section) -> Name {
        let name = Name::new(label(section.labels, self.node)).with_open(self.node.open);
        Name { guides: self.guides.clone(), ..name.with_share(self.node.self_ns, section.subprofile.busy_ns) }
    }
}

/// The indices of each node's children, and at the end those of the roots.
type Children = Vec<Vec<usize>>;

pub fn print(page: &mut Page, section: &Section) {
    let &Section { subprofile, options, .. } = section;
    if subprofile.tree.is_empty() {
        return;
    }
    let rows = rows(page, section);
    let cell = |row: &Row, text| if row.node.probe.is_some() { text } else { String::new() };
    let time = |row: &Row, nanos| cell(row, Section::time_cell(nanos, row.node.estimated));
    let mut table = Table::new(&rows);
    table.figures("total %", Need::Important, |row| cell(row, percent(row.node.total_ns, subprofile.busy_ns)));
    table.figures("total", Need::Essential, |row| time(row, row.node.total_ns));
    table.figures("self", Need::Important, |row| {
        cell(row, Section::time_cell(row.node.self_ns, row.node.self_estimated))
    });
    table.figures("calls", Need::Essential, |row| cell(row, count(row.node.calls)));
    table.figures("mean", Need::Useful, |row| {
        time(row, row.node.total_ns / row.node.calls.saturating_add(row.node.open).max(1))
    });
    metrics::add_columns(&mut table, |row| row.node.amounts);
    ranks::add_columns(&mut table, section, |row| {
        row.node.probe.as_ref().and(Some((*row.node.spread.as_deref()?, Unit::Time)))
    });
    page.blank_line();
    table.print(page, "region", options.full, |row| row.name(section));
    print_folded(page, subprofile.tree.len() - rows.len(), "rows");
}

/// The nodes to show, from top to bottom.
pub fn rows<'a>(page: &Page, section: &Section<'a>) -> Vec<Row<'a>> {
    let &Section { subprofile, labels, options, .. } = section;
    let mut children: Children = vec![Vec::new(); subprofile.tree.len() + 1];
    for (index, node) in subprofile.tree.iter().enumerate() {
        children[node.parent.filter(|&parent| parent < index).unwrap_or(subprofile.tree.len())].push(index);
    }
    keep_heaviest(&mut children, &subprofile.tree, section.split(&subprofile.tree).0.len());
    for siblings in &mut children {
        let figure = |index: usize| Reverse(options.sort.figure_in_tree(&subprofile.tree[index]));
        let label = |index: usize| label(labels, &subprofile.tree[index]);
        sort_by(siblings, |&a, &b| figure(a).cmp(&figure(b)).then_with(|| label(a).cmp(label(b))));
    }
    lay_out(&subprofile.tree, &children, (page.width() / PAGE_COLUMNS_PER_GUIDE).clamp(1, MOST_GUIDES))
}

fn label<'a>(labels: &'a Labels, node: &'a TreeNode) -> &'a str {
    node.probe.as_deref().map_or(FOLDED_LABEL, |probe| labels.of(probe))
}

/// Leaves the `most` nodes with the largest totals that can be reached from the roots.
fn keep_heaviest(children: &mut Children, tree: &[TreeNode], most: usize) {
    let weighed = |&index: &usize| (if tree[index].probe.is_some() { tree[index].total_ns } else { u64::MAX }, index);
    let mut kept = vec![false; tree.len()];
    let mut candidates: BinaryHeap<_> = children[tree.len()].iter().map(weighed).collect();
    for _ in 0..most {
        let Some((_, index)) = candidates.pop() else { break };
        kept[index] = true;
        candidates.extend(children[index].iter().map(weighed));
    }
    children.iter_mut().for_each(|siblings| siblings.retain(|&index| kept[index]));
}

fn lay_out<'a>(tree: &'a [TreeNode], children: &Children, most_guides: usize) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    // For the roots and each level below them, the siblings that are still to come.
    let mut levels = vec![children[tree.len()].iter()];
    while let Some(siblings) = levels.last_mut() {
        let Some(&index) = siblings.next() else {
            levels.pop();
            continue;
        };
        let depth = levels.len() - 1;
        let guide = |(level, rest): (usize, &std::slice::Iter<usize>)| match (level == depth, rest.len() > 0) {
            (true, true) => "├ ",
            (true, false) => "└ ",
            (false, true) => "│ ",
            (false, false) => "  ",
        };
        let mut guides: String = levels.iter().enumerate().skip(1).take(most_guides).map(guide).collect();
        if depth > most_guides {
            guides += &format!("[{depth}] ");
        }
        rows.push(Row { node: &tree[index], guides });
        levels.push(children[index].iter());
    }
    rows
}
