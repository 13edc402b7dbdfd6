//! The pages of `probe top`. Each table is a block of lines that starts with its heading.

use probe_format::layout::header::flag;
use probe_format::metrics::{Amounts, counted};

use super::labels::{Labels, Start};
use super::page::{Ink, Page};
use super::table::{Need, Table};
use super::tree::Row;
use super::units::{rate, time, time_cell};
use super::{
    Options, Section, Sort, Style, View, counters, events, heading, marked, notes, print_tables, regions, shown_probes,
    stacks, tree, waiting,
};
use crate::profile::Number;
use crate::profile::Profile;

/// The line that says what the run is, and in what state.
pub fn heading(profile: &Profile, style: Style) -> String {
    let mut page = Page::new(style);
    heading::print(&mut page, profile);
    super::mpi::print_sentence(&mut page, profile);
    super::overhead::warning(profile).inspect(|warning| page.paragraph(Ink::Warning, warning));
    page.finish()
}

/// The time that a profile covers, and what its percentages are of.
pub fn scope(profile: &Profile) -> (String, String) {
    let whole = time(profile.subprofiles.first().map_or(0, |subprofile| subprofile.cpu_ns));
    (time(profile.wall_ns()), if profile.has_cpu_time() { whole + " of CPU time" } else { whole })
}

/// The tables of a report.
pub fn totals(profile: &Profile, options: &Options) -> String {
    let flat = |page: &mut Page, section: &Section| print_tables(page, section, regions::print, false);
    tables(profile, options, if options.view == View::Tree { tree::print } else { flat })
}

/// The same, with the figures of regions for each second of the profile's time.
pub fn rates(profile: &Profile, options: &Options) -> String {
    let flat = |page: &mut Page, section: &Section| print_tables(page, section, print_regions, true);
    tables(profile, options, if options.view == View::Tree { print_tree } else { flat })
}

/// Where the threads are.
pub fn open_stacks(profile: &Profile, options: &Options) -> String {
    let mut page = Page::new(options.style);
    stacks::print_all(&mut page, profile, &Labels::new(shown_probes(profile), Start::Short), options);
    page.finish()
}

fn tables(profile: &Profile, options: &Options, print_calls: fn(&mut Page, &Section)) -> String {
    let mut page = Page::new(options.style);
    let labels = Labels::new(shown_probes(profile), Start::Short);
    for subprofile in &profile.subprofiles {
        let section = Section {
            subprofile,
            labels: &labels,
            options,
            wall_ns: profile.wall_ns(),
            flags: profile.flags(),
            extras: super::EXTRAS,
        };
        print_calls(&mut page, &section);
        waiting::print(&mut page, waiting::sentence(subprofile, &labels));
        events::print_events(&mut page, &section);
        events::print_phases(&mut page, &section);
        counters::print(&mut page, &section);
    }
    notes::print(&mut page, profile);
    page.finish()
}

fn time_a_second(nanos: u64, section: &Section) -> String {
    let scaled = (u128::from(nanos) * 1_000_000_000).checked_div(section.wall_ns.into());
    scaled.map_or_else(String::new, |nanos| time_cell(nanos.try_into().unwrap_or(u64::MAX)))
}

fn calls_a_second(calls: u64, section: &Section) -> String {
    rate(Number::Integer(calls.into()), section.wall_ns)
}

/// A call that has been open all the while has no mean worth showing.
fn mean(total_ns: u64, calls: u64) -> String {
    total_ns.checked_div(calls).map_or_else(String::new, time_cell)
}

fn print_regions(page: &mut Page, section: &Section) {
    if section.subprofile.regions.is_empty() {
        return;
    }
    let rows = section.sorted_regions();
    let timed = regions::timed_cell;
    let mut table = Table::new(&rows);
    regions::add_self_columns(&mut table, section, "/s", &|nanos| time_a_second(nanos, section));
    table.figures("total/s", section.need(Sort::Total, Need::Important), |row| {
        marked(time_a_second(row.total_ns, section), row.estimated)
    });
    table.figures("calls/s", Need::Essential, |row| calls_a_second(row.calls, section));
    table.figures(&regions::of_a_call("mean", section), Need::Useful, |row| {
        if row.recursive { timed(row, row.mean_ns()) } else { marked(mean(row.total_ns, row.calls), row.estimated) }
    });
    table.figures(&regions::of_a_call("p99", section), Need::Least, |row| timed(row, row.percentile_ns(99)));
    table.figures(&regions::of_a_call("max", section), section.need(Sort::Max, Need::Detail), |row| {
        timed(row, row.max_ns)
    });
    for (index, event) in counted(section.flags) {
        table.figures(&format!("{}/s", event.figure.heading), Need::Important, |row| {
            marked(
                calls_a_second(row.amounts.get(Amounts::own(index)), section),
                section.flags & flag::shared(index) != 0,
            )
        });
    }
    page.blank_line();
    table.print(page, "region", false, |row| regions::name(row, section));
}

fn print_tree(page: &mut Page, section: &Section) {
    let rows = tree::rows(page, section);
    if rows.is_empty() {
        return;
    }
    let mut table = Table::new(&rows);
    tree::add_time_columns(&mut table, section, "/s", &|nanos| time_a_second(nanos, section));
    table.figures("calls/s", Need::Essential, |Row { node, .. }| calls_a_second(node.calls, section));
    table.figures(&regions::of_a_call("mean", section), Need::Useful, |Row { node, .. }| {
        if node.recursive { String::new() } else { marked(mean(node.total_ns, node.calls), node.estimated) }
    });
    tree::add_latency_columns(&mut table);
    table.print(page, "region", false, |row| row.name(section));
}
