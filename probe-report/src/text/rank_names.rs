//! Many ranks in a few words.

use std::ops::RangeInclusive;

use super::units::count;

const MOST_RANGES: usize = 12;

/// The end of a list that leaves so many out.
pub fn more(number: u64) -> String {
    if number == 0 { String::new() } else { format!(" and {} more", count(number)) }
}

/// Ranges in the form `0-2,4`.
pub fn rank_ranges(ranges: &[RangeInclusive<u32>]) -> String {
    let spell = |range: &RangeInclusive<u32>| match (range.start(), range.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    ranges.iter().map(spell).collect::<Vec<_>>().join(",")
}

/// As `rank 3` or `ranks 0-2,4`. A long list is cut, unless it is wanted `whole`.
pub fn name_ranks(ranges: &[RangeInclusive<u32>], whole: bool) -> String {
    let ranks =
        |ranges: &[RangeInclusive<u32>]| ranges.iter().map(|it| u64::from(it.end() - it.start()) + 1).sum::<u64>();
    let (shown, rest) = ranges.split_at(if whole { ranges.len() } else { ranges.len().min(MOST_RANGES) });
    format!("{} {}{}", if ranks(ranges) == 1 { "rank" } else { "ranks" }, rank_ranges(shown), more(ranks(rest)))
}
