//! The flat table of regions.

use probe_format::Kind;

use super::page::Page;
use super::ranks::{self, Unit};
use super::table::{Name, Need, Table};
use super::units::{count, percent, time_cell};
use super::{Section, Sort, metrics, print_folded};
use crate::profile::Region;

pub fn print(page: &mut Page, section: &Section) {
    let &Section { subprofile, labels, options, .. } = section;
    if subprofile.regions.is_empty() {
        return;
    }
    let rows = section.sorted_regions();
    let (shown, folded) = section.split(&rows);

    let need = |sort, otherwise| if options.sort == sort { Need::Essential } else { otherwise };
    let summed = |row: &Region, nanos| Section::time_cell(nanos, row.estimated);
    let mut table = Table::new(shown);
    table.figures("self %", Need::Important, |row| percent(row.self_ns, subprofile.busy_ns));
    table.figures("self", Need::Essential, |row| Section::time_cell(row.self_ns, row.self_estimated));
    table.figures("total", need(Sort::Total, Need::Important), |row| summed(row, row.total_ns));
    table.figures("calls", Need::Essential, |row| count(row.calls));
    table.figures("mean", if rows[0].spread.is_some() { Need::Detail } else { Need::Useful }, |row| {
        summed(row, row.mean_ns())
    });
    let timed = |row: &Region, nanos| if row.timed_calls() > 0 { time_cell(nanos) } else { String::new() };
    table.figures("p50", Need::Least, |row| timed(row, row.percentile_ns(50)));
    table.figures("p99", Need::Least, |row| timed(row, row.percentile_ns(99)));
    table.figures("max", need(Sort::Max, Need::Detail), |row| timed(row, row.max_ns));
    let of_future = |row: &Region, cell| if row.probe.kind == Kind::Future { cell } else { String::new() };
    let if_any = |number: u64, show: fn(u64) -> String| if number > 0 { show(number) } else { String::new() };
    table.figures("wait", Need::Important, |row| of_future(row, summed(row, row.wait_ns)));
    table.figures("polls", Need::Detail, |row| of_future(row, count(row.polls)));
    table.figures("cancelled", Need::Useful, |row| if_any(row.cancelled, count));
    table.figures("held back", Need::Detail, |row| if_any(row.held_back, count));
    metrics::add_columns(&mut table, |row| row.amounts);
    ranks::add_columns(&mut table, section, |row| Some((row.spread?, Unit::Time)));
    page.blank_line();
    table.print(page, "region", options.full, |row| {
        Name::new(labels.of(&row.probe)).with_open(row.open).with_share(row.self_ns, subprofile.busy_ns)
    });

    let rest = folded.iter().fold(0u64, |sum, row| sum.saturating_add(row.self_ns));
    print_folded(page, folded.len(), &format!("regions with {}", percent(rest, subprofile.busy_ns.max(1))));
}
