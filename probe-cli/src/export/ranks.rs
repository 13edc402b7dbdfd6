//! `--ranks 0-3,7`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use probe_report::profile::RankSet;
use probe_report::text::name_ranks;

use crate::runs;
use crate::terminal::warn;

/// The ranks that one `--ranks` names.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranks(Vec<RangeInclusive<u32>>);

impl Ranks {
    /// Also takes the brackets that Slurm prints around such a list.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const EXPECTED: &str = "expected ranks and ranges of ranks, as in 0-3,7";
        let number = |text: &str| text.trim().parse::<u32>().map_err(|_| EXPECTED);
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = number(first)?..=number(last)?;
            if range.is_empty() { Err("a range goes from the lower rank to the higher, as in 0-3") } else { Ok(range) }
        };
        let parts = text.trim().trim_matches(['[', ']']).split(',').filter(|part| !part.trim().is_empty());
        let ranges: Vec<_> = parts.map(range).collect::<Result<_, _>>()?;
        if ranges.is_empty() { Err(EXPECTED) } else { Ok(Self(ranges)) }
    }

    /// The files of these ranks, or all if none are named. It is an error if that leaves none.
    pub fn choose(lists: &[Self], files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let wanted: Vec<_> = lists.iter().flat_map(|list| list.0.clone()).collect();
        if wanted.is_empty() {
            return Ok(files.to_vec());
        }
        let ranked = files.iter().filter_map(|path| Some((runs::identify(path).ok()?.facts.rank?, path)));
        let ranked: Vec<_> = ranked.collect();
        if ranked.is_empty() {
            // If no file can be read, that is the better error.
            runs::each(files, |_| Ok(()))?;
        }
        ensure!(!ranked.is_empty(), "this run has no ranks, because no launcher started it; leave out --ranks");
        let present: BTreeSet<_> = ranked.iter().map(|&(rank, _)| rank).collect();
        let described = name_ranks(present.iter().copied().collect::<RankSet>().ranges(), false);
        let chosen = ranked.iter().filter(|(rank, _)| wanted.iter().any(|range| range.contains(rank)));
        let chosen: Vec<_> = chosen.map(|&(_, path)| path.clone()).collect();
        ensure!(!chosen.is_empty(), "this run has none of those ranks; it has {described}");
        let is_whole = |range: &RangeInclusive<u32>| range.clone().all(|rank| present.contains(&rank));
        if !wanted.iter().all(is_whole) {
            warn(format_args!("this run lacks some of those ranks; it has {described}"));
        }
        Ok(chosen)
    }

    /// Whether any of these files has a rank.
    pub fn any_in(files: &[PathBuf]) -> bool {
        files.iter().any(|path| runs::identify(path).is_ok_and(|process| process.facts.rank.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::Ranks;

    #[test]
    fn lists_read_as_people_type_them() {
        for text in ["0-3,7", " 0 - 3, 7 ", "[0-3,07]", "0-3,7,"] {
            assert_eq!(Ranks::parse(text), Ok(Ranks(vec![0..=3, 7..=7])), "{text}");
        }
        for text in ["", ",", "-1", "3-", "3-1", "1-2-3", "a", "4294967296"] {
            assert!(Ranks::parse(text).is_err(), "{text}");
        }
    }
}
