//! Which region of the new run is which of the old.

use std::collections::HashMap;

use super::region::Region;

pub struct Matches<'a> {
    pub pairs: Vec<(&'a Region, &'a Region)>,
    pub removed: Vec<&'a Region>,
    pub added: Vec<&'a Region>,
}

type Key = fn(&Region) -> [&str; 2];
type WholeKey<'a> = ([&'a str; 2], u8, Option<&'a str>);

/// Rows of different groups or outcomes never match.
fn whole_key(region: &Region, key: Key) -> WholeKey<'_> {
    (key(region), region.group as u8, region.outcome.as_deref())
}

/// Tried in order: name and path; the name alone, for a region that was named by hand and has moved; the path alone,
/// for a function whose signature has changed.
const KEYS: [Key; 3] = [|it| [&it.probe.name, &it.probe.path], |it| [&it.probe.name, ""], |it| ["", &it.probe.path]];

pub fn pair_up<'a>(old: &'a [Region], new: &'a [Region]) -> Matches<'a> {
    let (mut removed, mut added): (Vec<_>, Vec<_>) = (old.iter().map(Some).collect(), new.iter().map(Some).collect());
    let mut pairs = Vec::new();
    for key in KEYS {
        let (in_old, in_new) = (unique(old, key), unique(new, key));
        for region in old {
            if let (Some(&Some(before)), Some(&Some(after))) =
                (in_old.get(&whole_key(region, key)), in_new.get(&whole_key(region, key)))
                && let Some(pair) = removed[before].zip(added[after])
            {
                pairs.push(pair);
                (removed[before], added[after]) = (None, None);
            }
        }
    }
    Matches { pairs, removed: removed.into_iter().flatten().collect(), added: added.into_iter().flatten().collect() }
}

/// The index of the one region with each key. Matched ones count too, or an instantiation that has gone would be
/// taken for another that has come.
fn unique(regions: &[Region], key: Key) -> HashMap<WholeKey<'_>, Option<usize>> {
    let mut indices = HashMap::new();
    for (index, region) in regions.iter().enumerate() {
        indices.entry(whole_key(region, key)).and_modify(|only| *only = None).or_insert(Some(index));
    }
    indices
}
