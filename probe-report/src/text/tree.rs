//! The call tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use probe_format::collections::{Map, sort_by};

use super::labels::Labels;
use super::page::{Ink, Page};
use super::ranks::{self, Unit};
use super::table::{Name, Need, Table};
use super::units::{count, percent, time_cell};
use super::{Section, Sort, marked, metrics, print_folded, print_left_out, regions};
use crate::profile::{Subprofile, TreeNode};

/// Deeper rows show their depth as a number, and are indented no further.
const MOST_GUIDES: usize = 32;
/// Guides take at most a third of the page, at two columns each.
const PAGE_COLUMNS_PER_GUIDE: usize = 6;
/// The caller of those calls for which a thread's tree had no more room.
pub const FOLDED_LABEL: &str = "(callers not kept)";
const ADOPTED_MARK: &str = " (beside)";

pub struct Row<'a> {
    pub node: &'a TreeNode,
    guides: String,
    /// That of its branch, if the rows are in that order.
    lost_ns: u64,
}

impl Row<'_> {
    pub fn name(&self, section: &Section) -> Name {
        let mut name =
            Name::new(label(section.labels, self.node)).with_open(self.node.open).with_throttle(self.node.throttled);
        name.mark += if self.node.adopted { ADOPTED_MARK } else { "" };
        Name { guides: self.guides.clone(), ..name.with_share(self.node.self_cpu_ns, section.subprofile.cpu_ns) }
    }
}

/// The indices of each node's children, and at the end those of the roots.
type Children = Vec<Vec<usize>>;

pub fn print(page: &mut Page, section: &Section) {
    let &Section { subprofile, options, .. } = section;
    let rows = rows(page, section);
    let cell = |row: &Row, text| if row.node.probe.is_some() { text } else { String::new() };
    let time = |row: &Row, nanos| cell(row, Section::time_cell(nanos, row.node.estimated));
    let mut table = Table::new(&rows);
    add_time_columns(&mut table, section, "", &time_cell);
    table.figures("lost", Need::Essential, |row| if row.lost_ns > 0 { time_cell(row.lost_ns) } else { String::new() });
    table.figures("calls", Need::Essential, |row| cell(row, count(row.node.calls)));
    table.figures(&regions::of_a_call("mean", section), Need::Useful, |row| {
        // Under recursion the calls include the inner ones, and the total does not.
        let mean_ns = row.node.total_ns / row.node.calls.saturating_add(row.node.open).max(1);
        if row.node.recursive { String::new() } else { time(row, mean_ns) }
    });
    add_latency_columns(&mut table);
    metrics::add_columns(&mut table, section.flags, |row| &row.node.amounts);
    ranks::add_columns(&mut table, section, |row| {
        row.node.probe.as_ref().and(Some((*row.node.spread.as_deref()?, Unit::of_time(row.node.estimated))))
    });
    if !rows.is_empty() {
        page.blank_line();
        table.print(page, "region", options.full, |row| row.name(section));
    }
    let left_out = subprofile.tree.len() - rows.len() + subprofile.left_out[1];
    if options.most_rows.is_some() {
        print_folded(page, left_out, "rows");
    } else {
        print_left_out(page, left_out, ("more row", "more rows"), "--tree --min-share 0");
    }
    if rows.iter().any(|row| row.node.adopted) {
        page.paragraph(
            Ink::Faint,
            "(beside): ran on behalf of its parent, whose CPU includes it; the parent's total need not.",
        );
    }
}

/// The first columns. Those that have a time end in `suffix`, and `show` makes their cells.
pub fn add_time_columns(table: &mut Table<Row>, section: &Section, suffix: &str, show: &dyn Fn(u64) -> String) {
    type Figure = fn(&TreeNode) -> (u64, bool);
    const TOTAL: Figure = |node| (node.total_ns, node.estimated);
    let subprofile = section.subprofile;
    let with_cpu_time: [(_, _, Figure); 4] = [
        ("CPU", Need::Essential, |node| (node.branch_cpu_ns, node.estimated)),
        ("self CPU", Need::Important, |node| (node.self_cpu_ns, node.self_estimated)),
        ("waiting", Need::Essential, |node| (node.waiting_ns(), node.self_estimated)),
        ("total", section.need(Sort::Total, Need::Important), TOTAL),
    ];
    let without: [(_, _, Figure); 2] =
        [("total", Need::Essential, TOTAL), ("self", Need::Important, |node| (node.self_ns, node.self_estimated))];
    let (columns, whole_ns) = if subprofile.has_cpu_time {
        (&with_cpu_time[..], subprofile.cpu_ns)
    } else {
        (&without[..], subprofile.busy_ns)
    };
    let of_region = |row: &Row, figure: Figure| row.node.probe.as_ref().map(|_| figure(row.node));
    table.figures(&format!("{} %", columns[0].0), Need::Important, |row| {
        of_region(row, columns[0].2).map_or_else(String::new, |(nanos, _)| percent(nanos, whole_ns))
    });
    for &(heading, need, figure) in columns {
        table.figures(&format!("{heading}{suffix}"), need, |row| {
            of_region(row, figure).map_or_else(String::new, |(nanos, estimated)| marked(show(nanos), estimated))
        });
    }
}

/// For the futures that were ever pending: the means of a call.
pub fn add_latency_columns(table: &mut Table<Row>) {
    let mean = |node: &TreeNode, sum_ns: u64| match sum_ns.checked_div(node.calls) {
        Some(nanos) if node.wait_ns > 0 => Section::time_cell(nanos, node.estimated),
        _ => String::new(),
    };
    table.figures("mean latency", Need::Essential, |Row { node, .. }| {
        mean(node, node.total_ns.saturating_add(node.wait_ns))
    });
    table.figures("own pending", Need::Important, |Row { node, .. }| mean(node, node.own_wait_ns));
}

/// The nodes to show, from top to bottom.
pub fn rows<'a>(page: &Page, section: &Section<'a>) -> Vec<Row<'a>> {
    let &Section { subprofile, labels, options, .. } = section;
    let mut children: Children = vec![Vec::new(); subprofile.tree.len() + 1];
    for (index, node) in subprofile.tree.iter().enumerate() {
        children[node.parent.filter(|&parent| parent < index).unwrap_or(subprofile.tree.len())].push(index);
    }
    let most = section.split(&subprofile.tree).0.len().min(options.most_tree_rows.unwrap_or(usize::MAX));
    keep_heaviest(&mut children, subprofile, most);
    let lost = if options.sort == Sort::Lost { lost_in_branches(subprofile) } else { Vec::new() };
    let lost_ns = |index: usize| lost.get(index).copied().unwrap_or(0);
    for siblings in &mut children {
        let figure = |index: usize| {
            Reverse(options.sort.figure_in_tree(&subprofile.tree[index], subprofile.has_cpu_time, lost_ns(index)))
        };
        let label = |index: usize| label(labels, &subprofile.tree[index]);
        sort_by(siblings, |&a, &b| figure(a).cmp(&figure(b)).then_with(|| label(a).cmp(label(b))));
    }
    lay_out(&subprofile.tree, &children, (page.width() / PAGE_COLUMNS_PER_GUIDE).clamp(1, MOST_GUIDES), &lost_ns)
}

/// A region's lost time is shared among its nodes by their self times.
fn lost_in_branches(Subprofile { regions, tree, .. }: &Subprofile) -> Vec<u64> {
    let rows = Map::from_iter(regions.iter().map(|row| (Arc::as_ptr(&row.probe), row)));
    let mut lost = vec![0u64; tree.len()];
    for (index, node) in tree.iter().enumerate().rev() {
        let row = node.probe.as_ref().and_then(|probe| rows.get(&Arc::as_ptr(probe)));
        let own = row.map_or(0, |row| {
            u128::from(row.lost_or_guess_ns()) * u128::from(node.self_ns) / u128::from(row.self_ns.max(1))
        });
        lost[index] = lost[index].saturating_add(own as u64);
        node.parent.into_iter().for_each(|parent| lost[parent] = lost[parent].saturating_add(lost[index]));
    }
    lost
}

fn label<'a>(labels: &'a Labels, node: &'a TreeNode) -> &'a str {
    node.probe.as_deref().map_or(FOLDED_LABEL, |probe| labels.of(probe))
}

/// Leaves the `most` nodes with the largest shares, of the CPU time, of all time or of the time between polls, that can
/// be reached from the roots.
fn keep_heaviest(children: &mut Children, subprofile: &Subprofile, most: usize) {
    let (Subprofile { tree, cpu_ns, busy_ns, .. }, wait_ns) = (subprofile, subprofile.own_wait_ns());
    let weight = |node: &TreeNode| {
        let share = |part: u64, whole: u64| (u128::from(part) * u128::from(*busy_ns) / u128::from(whole).max(1)) as u64;
        let largest = node.total_ns.max(share(node.branch_cpu_ns, *cpu_ns)).max(share(node.wait_ns, wait_ns));
        if node.probe.is_some() { largest } else { u64::MAX }
    };
    let weighed = |&index: &usize| (weight(&tree[index]), index);
    let mut kept = vec![false; tree.len()];
    let mut candidates: BinaryHeap<_> = children[tree.len()].iter().map(weighed).collect();
    for _ in 0..most {
        let Some((_, index)) = candidates.pop() else { break };
        kept[index] = true;
        candidates.extend(children[index].iter().map(weighed));
    }
    children.iter_mut().for_each(|siblings| siblings.retain(|&index| kept[index]));
}

fn lay_out<'a>(
    tree: &'a [TreeNode],
    children: &Children,
    most_guides: usize,
    lost_ns: &dyn Fn(usize) -> u64,
) -> Vec<Row<'a>> {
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
        rows.push(Row { node: &tree[index], guides, lost_ns: lost_ns(index) });
        levels.push(children[index].iter());
    }
    rows
}
