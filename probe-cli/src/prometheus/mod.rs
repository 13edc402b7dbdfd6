//! A run's figures in Prometheus's text format.
//!
//! `series` turns a process into a bounded set of series, and a [`Ledger`] sums those of many readings and processes.

mod families;
mod ledger;
mod series;

use std::collections::HashMap;

pub use ledger::Ledger;

/// Raises the totals of an export to those of an earlier one, unless the figures have begun anew since.
///
/// A live reading can put a little less in a self time than the one before. Prometheus would take that for a restart.
pub fn not_below(text: &str, earlier: &str) -> String {
    let before = HashMap::<_, _>::from_iter(earlier.lines().filter_map(|line| line.rsplit_once(' ')));
    let began = families::START.name;
    let is_same_run = text.lines().any(|line| line.rsplit_once(' ') == before.get(began).map(|&value| (began, value)));
    let raise = |line: &str| {
        let (series, value) = line.rsplit_once(' ')?;
        let name = series.split('{').next()?;
        let is_total = ["_total", "_bucket", "_sum", "_count"].iter().any(|ending| name.ends_with(ending));
        let old = before.get(series).filter(|_| is_same_run && is_total)?;
        (old.parse::<f64>().ok()? > value.parse().ok()?).then(|| format!("{series} {old}"))
    };
    text.lines().map(|line| raise(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_totals_of_the_same_run_are_raised() {
        let export = |began, total| {
            format!("probe_start_time_seconds {began}\na_total{{region=\"b c\"}} {total}\nlevel {total}\n")
        };
        assert_eq!(super::not_below(&export(7, 2), &export(7, 3)), export(7, 2).replacen("} 2", "} 3", 1));
        assert_eq!(super::not_below(&export(8, 2), &export(7, 3)), export(8, 2));
        assert_eq!(super::not_below(&export(7, 4), &export(7, 3)), export(7, 4));
    }
}
