//! The tables of events and of phases.

use std::sync::Arc;

use probe_format::collections::Set;

use super::page::{Ink, Page};
use super::ranks::{self, Unit};
use super::signature::tail;
use super::table::{Name, Need, Table};
use super::units::{count, percent, rate, sum, time, time_cell};
use super::{Section, print_folded};
use crate::profile::{Event, Number};

/// Each summed field has a row of its own below its event, since no two events need have the same fields.
enum Row<'a> {
    Event(&'a Event),
    Sum { field: &'a str, total: Number, last: bool },
}

pub fn print_events(page: &mut Page, section: &Section) {
    let &Section { subprofile, labels, options, wall_ns, .. } = section;
    if subprofile.events.is_empty() {
        return;
    }
    let (shown, folded) = section.split(&subprofile.events);
    let mut rows = Vec::new();
    for event in shown {
        rows.push(Row::Event(event));
        let sums = event.sums.iter().zip(1..);
        rows.extend(sums.map(|((field, total), number)| Row::Sum {
            field,
            total: *total,
            last: number == event.sums.len(),
        }));
    }
    let of_interval = |row: &Row, cell: &dyn Fn(&Event) -> String| match row {
        Row::Event(event) if event.total_ns > 0 => cell(event),
        _ => String::new(),
    };
    // Detached intervals overlap each other and the calls, so they are no share of the time in those.
    let nested: Set<_> = subprofile.tree.iter().filter_map(|node| node.probe.as_ref().map(Arc::as_ptr)).collect();
    let share = |event: &Event| {
        if nested.contains(&Arc::as_ptr(&event.probe)) {
            percent(event.total_ns, subprofile.busy_ns)
        } else {
            String::new()
        }
    };
    let mut table = Table::new(&rows);
    table.figures("total %", Need::Important, |row| of_interval(row, &share));
    table.figures("total", Need::Essential, |row| of_interval(row, &|event| time_cell(event.total_ns)));
    table.figures("count", Need::Essential, |row| match row {
        Row::Event(event) => count(event.count),
        Row::Sum { .. } => String::new(),
    });
    table.figures("mean", Need::Useful, |row| of_interval(row, &|event| time_cell(event.mean_ns())));
    for (heading, need, percent) in [("p50", Need::Least, 50), ("p99", Need::Useful, 99)] {
        let cell = |event: &Event| event.percentile_ns(percent).map_or_else(String::new, time_cell);
        table.figures(heading, need, |row| of_interval(row, &cell));
    }
    table.figures("max", Need::Detail, |row| {
        of_interval(row, &|event| if event.count > 0 { time_cell(event.max_ns) } else { String::new() })
    });
    table.figures("sum", Need::Essential, |row| match row {
        Row::Event(_) => String::new(),
        Row::Sum { total, .. } => sum(*total),
    });
    table.figures("per s", Need::Useful, |row| match row {
        Row::Event(_) => String::new(),
        Row::Sum { total, .. } => rate(*total, wall_ns),
    });
    ranks::add_columns(&mut table, section, |row| match row {
        Row::Event(event) => Some((event.spread?, if event.total_ns > 0 { Unit::Time } else { Unit::Count })),
        Row::Sum { .. } => None,
    });
    page.blank_line();
    table.print(page, "event", options.full, |row| match *row {
        Row::Event(Event { probe, outcome: None, open, .. }) => Name::new(labels.of(probe)).with_open(*open),
        Row::Event(Event { probe, outcome: Some(outcome), .. }) => {
            Name::new(&format!("{} ({outcome})", labels.of(probe)))
        }
        Row::Sum { field, last, .. } => {
            Name { guides: if last { "└ " } else { "├ " }.to_owned(), ..Name::new(field) }
        }
    });
    print_folded(page, folded.len(), "events");
}

pub fn print_phases(page: &mut Page, section: &Section) {
    let &Section { subprofile, labels, options, .. } = section;
    for phases in subprofile.phases.chunk_by(|a, b| a.probe.group == b.probe.group) {
        let whole = phases.iter().fold(0u64, |sum, phase| sum.saturating_add(phase.total_ns));
        let (shown, folded) = section.split(phases);
        page.blank_line();
        let group = tail(&phases[0].probe.group, 1);
        page.paragraph(
            Ink::Faint,
            &format!("Percentages are of the {} spent in these phases of {group}.", time(whole)),
        );
        let mut table = Table::new(shown);
        table
            .figures("total %", Need::Important, |phase| percent(phase.total_ns, whole))
            .figures("total", Need::Essential, |phase| time_cell(phase.total_ns))
            .figures("count", Need::Essential, |phase| count(phase.count))
            .figures("mean", Need::Useful, |phase| time_cell(phase.total_ns / phase.count.max(1)));
        ranks::add_columns(&mut table, section, |phase| Some((phase.spread?, Unit::Time)));
        table.print(page, "phase", options.full, |phase| Name::new(labels.of(&phase.probe)));
        print_folded(page, folded.len(), "phases");
    }
}
