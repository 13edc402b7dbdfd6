//! The table of async regions, by the time from a call's first poll to its end.

use std::cmp::Reverse;

use probe_format::collections::sort_by_key;

use super::page::{Ink, Page};
use super::table::{Need, Table};
use super::units::{count, percent, rate};
use super::{Section, Sort, print_folded, regions};
use crate::profile::{Number, Region, Subprofile};

/// With fewer calls a region is probably a connection or a loop, whose long life is no fault.
pub const CALLS_OF_A_REQUEST: u64 = 10;
/// A region leads the table from one part in so many of all latency.
const PARTS_TO_LEAD: u64 = 20;

/// Whether futures that are called again and again were pending for long, beside the time that all regions were busy.
pub fn latency_is_the_answer(subprofile: &Subprofile) -> bool {
    subprofile.regions.iter().any(|row| row.calls >= CALLS_OF_A_REQUEST && row.wait_ns > subprofile.busy_ns / 4)
}

/// A percentile is the middle of its bucket, which for the highest may be under the mean that stands beside it.
fn percentile_ns(row: &Region, percent: u8) -> u64 {
    let (nanos, mean_ns) = (row.latencies.percentile(percent), row.total_latency_ns() / row.calls.max(1));
    if nanos == row.latencies.percentile(100) { mean_ns.clamp(nanos, nanos.saturating_add(nanos / 24)) } else { nanos }
}

/// With `as_rates`, the calls are those of a second.
pub fn print(page: &mut Page, section: &Section, as_rates: bool) {
    let mut rows = section.sorted_regions();
    rows.retain(|row| row.is_async());
    if rows.is_empty() {
        return;
    }
    let is_request = |row: &Region| row.calls >= CALLS_OF_A_REQUEST;
    let requests = section.subprofile.regions.iter().filter(|row| is_request(row));
    let whole_ns = requests.fold(0u64, |sum, row| sum.saturating_add(row.own_latency_ns));
    if !matches!(section.options.sort, Sort::Calls | Sort::Name) {
        // First where the time goes, and then the routes and handlers that only await those, the slowest first.
        let own_ns = |row: &Region| if row.own_latency_ns >= whole_ns / PARTS_TO_LEAD { row.own_latency_ns } else { 0 };
        sort_by_key(&mut rows, |row| Reverse((is_request(row), own_ns(row), row.latencies.slowest_mean())));
    }
    let (shown, folded) = section.split(&rows);
    let mean = |row: &Region, sum_ns: u64| {
        sum_ns.checked_div(row.calls).map_or_else(String::new, |nanos| Section::time_cell(nanos, row.estimated))
    };
    let percentile = |at| {
        move |row: &&Region| {
            if row.latencies.count() > 0 {
                Section::time_cell(percentile_ns(row, at), row.estimated)
            } else {
                String::new()
            }
        }
    };
    let mut table = Table::new(shown);
    // A file of the first release cannot tell whose the pending time is.
    let knows_own = rows.iter().all(|row| row.wait_ns == 0 || row.latency_ns > 0);
    table.figures("own %", Need::Important, |row| {
        if knows_own && is_request(row) { percent(row.own_latency_ns, whole_ns) } else { String::new() }
    });
    if as_rates {
        table.figures("calls/s", Need::Essential, |row| rate(Number::Integer(row.calls.into()), section.wall_ns));
    } else {
        table.figures("calls", Need::Essential, |row| count(row.calls));
    }
    table.figures("mean latency", Need::Essential, |row| mean(row, row.total_latency_ns()));
    table.figures("p50", Need::Useful, percentile(50));
    table.figures("p99", Need::Essential, percentile(99));
    table.figures("max", Need::Useful, percentile(100));
    table.figures("mean busy", Need::Detail, |row| mean(row, row.total_latency_ns().saturating_sub(row.wait_ns)));
    table.figures(if knows_own { "own pending" } else { "pending" }, Need::Useful, |row| {
        mean(row, if knows_own { row.own_wait_ns } else { row.wait_ns })
    });
    table.figures("polls", Need::Least, |row| if as_rates { String::new() } else { count(row.polls) });
    table.figures(
        "cancelled",
        Need::Useful,
        |row| if row.cancelled > 0 { count(row.cancelled) } else { String::new() },
    );
    page.blank_line();
    table.print(page, "async region", section.options.full, |row| regions::plain_name(row, section));
    print_folded(page, folded.len(), "async regions");
    page.paragraph(
        Ink::Faint,
        "Latency is from first poll to end: busy in polls, and pending between. Own is outside other async regions.",
    );
}
