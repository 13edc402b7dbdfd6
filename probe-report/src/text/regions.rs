//! The flat table of regions.

use super::page::Page;
use super::ranks::{self, Unit};
use super::table::{Name, Need, Table};
use super::units::{count, percent, time_cell};
use super::{Section, Sort, marked, metrics, print_folded, print_left_out};
use crate::profile::Region;

const SMALLER: (&str, &str) = ("smaller region", "smaller regions");

pub fn print(page: &mut Page, section: &Section) {
    let &Section { subprofile, options, .. } = section;
    if subprofile.regions.is_empty() {
        return print_left_out(page, subprofile.left_out[0], SMALLER, "--min-share 0");
    }
    let rows = section.sorted_regions();
    let (shown, folded) = section.split(&rows);

    let summed = |row: &Region, nanos| Section::time_cell(nanos, row.estimated);
    let mut table = Table::new(shown);
    add_self_columns(&mut table, section, "", &time_cell);
    table.figures("lost", Need::Essential, |row| {
        let lost_ns = if options.sort == Sort::Lost { row.lost_or_guess_ns() } else { row.lost_ns.unwrap_or(0) };
        if lost_ns > 0 {
            marked(time_cell(lost_ns), row.lost_ns.is_none() || row.self_estimated)
        } else {
            String::new()
        }
    });
    table.figures("total", section.need(Sort::Total, Need::Important), |row| summed(row, row.total_ns));
    table.figures("calls", Need::Essential, |row| count(row.calls));
    let of_a_call = |figure| of_a_call(figure, section);
    table.figures(&of_a_call("mean"), if rows[0].spread.is_some() { Need::Detail } else { Need::Useful }, |row| {
        summed(row, row.mean_ns())
    });
    table.figures(&of_a_call("p50"), Need::Least, |row| timed_cell(row, row.percentile_ns(50)));
    table.figures(&of_a_call("p99"), Need::Least, |row| timed_cell(row, row.percentile_ns(99)));
    table.figures(&of_a_call("max"), section.need(Sort::Max, Need::Detail), |row| timed_cell(row, row.max_ns));
    let if_any = |number: u64| if number > 0 { count(number) } else { String::new() };
    table.figures("held back", Need::Detail, |row| if_any(row.held_back));
    metrics::add_columns(&mut table, section.flags, |row| &row.amounts);
    ranks::add_columns(&mut table, section, |row| Some((row.spread_of_work()?, Unit::of_time(row.estimated))));
    page.blank_line();
    table.print(page, "region", options.full, |row| name(row, section));

    let rest = folded.iter().fold(0u64, |sum, row| sum.saturating_add(row.self_cpu_ns));
    print_folded(page, folded.len(), &format!("regions with {}", percent(rest, subprofile.cpu_ns.max(1))));
    print_left_out(page, subprofile.left_out[0], SMALLER, "--min-share 0");
}

/// A figure of the calls that were timed, which under a budget are a sample.
pub fn timed_cell(row: &Region, nanos: u64) -> String {
    if row.timed_calls() > 0 { Section::time_cell(nanos, row.estimated) } else { String::new() }
}

/// The heading of a figure of single calls, which for an async region must not be taken for its latency.
pub fn of_a_call(figure: &str, section: &Section) -> String {
    let has_async = section.subprofile.regions.iter().any(Region::is_async)
        || section.subprofile.tree.iter().any(|node| node.wait_ns > 0);
    format!("{figure}{}", if has_async { " busy" } else { "" })
}

pub fn plain_name(row: &Region, section: &Section) -> Name {
    let mut name = Name::new(section.labels.of(&row.probe)).with_open(row.open).with_throttle(row.throttled);
    if row.pending > 0 {
        name.mark += &format!(" ({} pending)", count(row.pending));
    }
    name
}

pub fn name(row: &Region, section: &Section) -> Name {
    plain_name(row, section).with_share(row.self_cpu_ns, section.subprofile.cpu_ns)
}

/// The first columns. Those that have a time end in `suffix`, and `show` makes their cells.
pub fn add_self_columns(table: &mut Table<&Region>, section: &Section, suffix: &str, show: &dyn Fn(u64) -> String) {
    let (subprofile, has_cpu_time) = (section.subprofile, section.subprofile.has_cpu_time);
    let (share, own) = if has_cpu_time { ("CPU %", "self CPU") } else { ("self %", "self") };
    // A short wait that is placed in a run's only call can take all of it, and the column must not go with that.
    let whole_ns = subprofile.cpu_ns.max(has_cpu_time.into());
    table.figures(share, Need::Important, |row| percent(row.self_cpu_ns, whole_ns));
    let mut add = |heading: &str, need, figure: fn(&Region) -> u64| {
        table.figures(&format!("{heading}{suffix}"), need, |row| marked(show(figure(row)), row.self_estimated));
    };
    add(own, Need::Essential, |row| row.self_cpu_ns);
    if has_cpu_time {
        add("waiting", section.need(Sort::Waiting, Need::Important), Region::waiting_ns);
    }
    if has_cpu_time && section.options.sort == Sort::SelfTime {
        add("self", Need::Essential, |row| row.self_ns);
    }
}
