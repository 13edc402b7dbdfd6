//! A column for each figure of each metric. One that is all zeros is not printed.

use probe_format::metrics::{self, Amounts, Unit};

use super::table::{Need, Table};
use super::units::{bytes, count};

pub fn add_columns<Row>(table: &mut Table<Row>, amounts: impl Fn(&Row) -> Amounts) {
    for (index, figure) in metrics::measured(u64::MAX) {
        table.figures(figure.heading, Need::Useful, |row| match (amounts(row).0[index], figure.unit) {
            (0, _) => String::new(),
            (amount, Unit::Count) => count(amount),
            (amount, Unit::Bytes) => bytes(amount),
        });
    }
}
