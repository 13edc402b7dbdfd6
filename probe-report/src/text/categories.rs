//! The table of subtotals.

use super::Section;
use super::page::Page;
use super::table::{Name, Need, Table};
use super::units::{count, percent};
use crate::profile::Category;

/// Shares are of all time, on a core or not, so that a category that waits is not hidden.
pub fn print(page: &mut Page, &Section { subprofile, .. }: &Section) {
    if subprofile.categories.is_empty() {
        return;
    }
    let time = |row: &Category, nanos| Section::time_cell(nanos, row.self_estimated);
    let mut table = Table::new(&subprofile.categories);
    table.figures("self %", Need::Important, |row| percent(row.self_ns, subprofile.busy_ns));
    table.figures("self", Need::Essential, |row| time(row, row.self_ns));
    if subprofile.has_cpu_time {
        table.figures("self CPU", Need::Important, |row| time(row, row.self_cpu_ns));
        table.figures("waiting", Need::Useful, |row| time(row, row.self_ns.saturating_sub(row.self_cpu_ns)));
    }
    table.figures("calls", Need::Useful, |row| count(row.calls));
    table.figures("regions", Need::Detail, |row| count(row.regions));
    page.blank_line();
    table.print(page, "category", false, |row| Name::new(&row.name));
}
