//! The slowest calls for the terminal. The answer comes last, where a long list cannot scroll it away.

use std::cmp::Reverse;

use probe_report::text::{
    Ink, Labels, Name, Need, Page, Start, Style, Table, count, counted, percent, time, time_cell,
};

use super::tally::Doing;
use super::{Cause, Row, SlowCall, Slowest};

const MOST_ROWS_OF_A_CALL: usize = 12;
const MOST_CAUSES: usize = 8;
/// A row is worth showing from one part in so many of the latency.
const PARTS: u64 = 100;

pub fn render(slowest: &Slowest, start: Start, style: Style) -> String {
    let mut page = Page::new(style);
    let rows = slowest.calls.iter().flat_map(|call| &call.tree).map(|row| &row.region);
    let named = rows.chain(slowest.causes.iter().map(|cause| &cause.region)).chain(&slowest.blocker);
    let labels = Labels::new(named.map(|named| &*named.0), start);
    let region = slowest.calls.first().map_or(&*slowest.region.0.name, |call| labels.of(&call.tree[0].region.0));
    let has_ranks = slowest.calls.iter().any(|call| call.rank.is_some());
    for (call, place) in slowest.calls.iter().zip(1..) {
        page.blank_line();
        page.paragraph(Ink::Strong, &title(call, place, has_ranks));
        print_tree(&mut page, call, &labels, start == Start::Name);
    }
    page.blank_line();
    if slowest.count == 0 {
        page.paragraph(Ink::Strong, &format!("The trace has no whole call of `{region}`."));
    } else {
        print_causes(&mut page, slowest, region, &labels, start == Start::Name);
    }
    if slowest.cut > 0 {
        let calls = counted(
            slowest.cut,
            "call is left out, since a part of it is",
            "calls are left out, since parts of them are",
        );
        page.paragraph(Ink::Warning, &format!("Note: {calls} no longer in the trace."));
    }
    if slowest.unfinished > 0 {
        let calls = counted(
            slowest.unfinished,
            "call has no end in the trace, and is",
            "calls have no end in the trace, and are",
        );
        page.paragraph(Ink::Warning, &format!("Note: {calls} left out; `probe stacks` shows what is still open."));
    }
    page.finish()
}

fn title(call: &SlowCall, place: usize, has_ranks: bool) -> String {
    let mut title = format!("{place}. {}, from {:.6} s", time(call.latency_ns), call.begin_ns as f64 / 1e9);
    title.extend(call.rank.filter(|_| has_ranks).map(|rank| format!(" on rank {rank}")));
    title += if call.cancelled { ", cancelled" } else { "" };
    if call.details.is_empty() { title } else { format!("{title}: {}", call.details) }
}

/// The largest rows and their callers, from top to bottom, each with its depth.
fn shown(call: &SlowCall) -> Vec<(&Row, usize)> {
    let weight = |at: usize| (call.tree[at].open_calls > 0, call.tree[at].latency_ns);
    let mut order = Vec::from_iter((1..call.tree.len()).filter(|&at| weight(at) >= (false, call.latency_ns / PARTS)));
    order.sort_by_key(|&at| Reverse(weight(at)));
    let mut kept = vec![false; call.tree.len()];
    for &at in order.iter().take(MOST_ROWS_OF_A_CALL) {
        std::iter::successors(Some(at), |&at| call.tree[at].parent).for_each(|at| kept[at] = true);
    }
    let (mut rows, mut to_come) = (Vec::new(), vec![(0, 0)]);
    while let Some((at, depth)) = to_come.pop() {
        rows.push((&call.tree[at], depth));
        let children = (at..call.tree.len()).rev().filter(|&child| kept[child] && call.tree[child].parent == Some(at));
        to_come.extend(children.map(|child| (child, depth + 1)));
    }
    rows
}

fn print_tree(page: &mut Page, call: &SlowCall, labels: &Labels, whole_names: bool) {
    let rows = shown(call);
    if call.tree.len() == 1 && call.tree[0].self_pending_ns == 0 {
        return;
    }
    let if_any = |nanos| if nanos > 0 { time_cell(nanos) } else { String::new() };
    let mut table = Table::new(&rows);
    table.figures("latency", Need::Essential, |(row, _)| if_any(row.latency_ns));
    table.figures("own busy", Need::Important, |(row, _)| if_any(row.self_busy_ns));
    table.figures("own pending", Need::Important, |(row, _)| if_any(row.self_pending_ns));
    table.figures("calls", Need::Useful, |(row, _)| count(row.calls));
    table.print(page, "region", whole_names, |&(row, depth)| {
        let name = Name::new(labels.of(&row.region.0)).with_open(row.open_calls.into());
        let mark = name.mark.clone() + if row.adopted { " (beside)" } else { "" };
        let own_ns = row.self_busy_ns.saturating_add(row.self_pending_ns);
        Name { guides: "  ".repeat(depth), mark, ..name.with_share(own_ns, call.latency_ns) }
    });
}

fn print_causes(page: &mut Page, slowest: &Slowest, region: &str, labels: &Labels, whole_names: bool) {
    let &Slowest { count: calls, slow_count, typical_ns, slow_ns, .. } = slowest;
    let slow = if slow_count == 1 {
        "The slowest took".to_owned()
    } else {
        format!("The slowest 1% ({}) took on average", count(slow_count))
    };
    let all = counted(calls, "call", "calls");
    page.paragraph(
        Ink::Strong,
        &format!("{all} of `{region}`. {slow} {}, and a typical one {}.", time(slow_ns), time(typical_ns)),
    );
    let more = |cause: &Cause| cause.slow_ns.saturating_sub(cause.typical_ns);
    let difference_ns = slow_ns.saturating_sub(typical_ns);
    let causes = slowest.causes.iter().take(MOST_CAUSES).take_while(|cause| more(cause) > difference_ns / PARTS);
    let causes = Vec::from_iter(causes);
    let Some(first) = causes.first() else {
        if slowest.causes.is_empty() {
            page.paragraph(
                Ink::Plain,
                "A detached interval has no callees. For causes, choose the region that does its work.",
            );
        }
        return;
    };
    let word = |cause: &Cause| if cause.kind == Doing::Busy { "busy" } else { "pending" };
    let mut table = Table::new(&causes);
    table.figures("typical", Need::Important, |cause| time_cell(cause.typical_ns));
    table.figures("slowest", Need::Important, |cause| time_cell(cause.slow_ns));
    table.figures("more", Need::Essential, |cause| time_cell(more(cause)));
    table.words("while", Need::Essential, |cause| word(cause).to_owned());
    page.blank_line();
    table.print(page, "region, outside its callees", whole_names, |cause| Name::new(labels.of(&cause.region.0)));
    page.blank_line();
    let meaning =
        if first.kind == Doing::Busy { "running or blocking its thread" } else { "waiting to be woken and polled" };
    let share = percent(more(first).min(difference_ns), difference_ns.max(1));
    page.paragraph(
        Ink::Strong,
        &format!("{share} of the difference is in `{}`, {meaning}.", labels.of(&first.region.0)),
    );
    if let Some(blocker) = slowest.blocker.as_ref().filter(|_| first.kind == Doing::Pending) {
        let warning = format!(
            "That may be the fault of `{}`, which blocks its executor: a task that is woken cannot be polled \
             meanwhile. `probe report` says more.",
            labels.of(&blocker.0)
        );
        page.paragraph(Ink::Warning, &warning);
    }
}
