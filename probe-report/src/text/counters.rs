//! The tables of counters, one for each kind.

use probe_format::Kind;

use super::page::Page;
use super::ranks::{self, Unit};
use super::table::{Name, Need, Table};
use super::units::{count, mean, rate, time_cell};
use super::{Section, print_folded};
use crate::profile::Number;

pub fn print(page: &mut Page, section: &Section) {
    let nanos = |value: i128| time_cell(u64::try_from(value).unwrap_or(u64::MAX));
    for kind in [Kind::Sum, Kind::Gauge, Kind::Timer, Kind::Histogram] {
        let counters: Vec<_> =
            section.subprofile.counters.iter().filter(|counter| counter.probe.kind == kind).collect();
        if counters.is_empty() {
            continue;
        }
        let (shown, folded) = section.split(&counters);
        let mut table = Table::new(shown);
        match kind {
            Kind::Gauge => table.figures("value", Need::Essential, |row| count(row.value)).figures(
                "peak",
                Need::Essential,
                |row| count(row.peak),
            ),
            Kind::Timer => table
                .figures("total", Need::Essential, |row| nanos(row.value))
                .figures("count", Need::Essential, |row| count(row.count))
                .figures("mean", Need::Useful, |row| nanos(row.value / i128::from(row.count.max(1))))
                .figures("max", Need::Detail, |row| nanos(row.peak)),
            Kind::Histogram => table
                .figures("count", Need::Essential, |row| count(row.count))
                .figures("mean", Need::Essential, |row| mean(row.sum, row.count))
                .figures("p50", Need::Useful, |row| count(row.percentile(50)))
                .figures("p99", Need::Useful, |row| count(row.percentile(99)))
                .figures("max", Need::Important, |row| count(row.peak)),
            _ => {
                table
                    .figures("value", Need::Essential, |row| count(row.value))
                    .figures("per s", Need::Useful, |row| rate(Number::Integer(row.value), section.wall_ns))
            }
        };
        let unit = if kind == Kind::Timer { Unit::Time } else { Unit::Count };
        ranks::add_columns(&mut table, section, |row| Some((row.spread?, unit)));
        page.blank_line();
        table.print(page, kind.word(), section.options.full, |row| Name::new(section.labels.of(&row.probe)));
        print_folded(page, folded.len(), "counters");
    }
}
