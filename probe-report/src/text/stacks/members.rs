//! Many ranks, processes or threads in a few words.

use probe_format::collections::{Map, Set};

use super::groups::Member;
use crate::process::Facts;
use crate::profile::RankSet;
use crate::text::rank_names::{more, name_ranks};
use crate::text::units::count;

const MOST_NAMES: usize = 4;

/// The first few, or with `whole` all.
pub(super) fn some_of(names: impl ExactSizeIterator<Item = String>, whole: bool) -> String {
    let total = names.len();
    let shown = if whole || total <= MOST_NAMES + 1 { total } else { MOST_NAMES };
    names.take(shown).collect::<Vec<_>>().join(", ") + &more((total - shown) as u64)
}

/// As `ranks 0-2,4` or `heat (pid 7)`. Long lists are cut, unless they are wanted `whole`. The text is not escaped.
pub fn name_processes<'a>(processes: impl Iterator<Item = &'a Facts>, whole: bool) -> String {
    let mut ranks = Set::default();
    let mut programs: Map<&str, Set<u32>> = Map::default();
    for facts in processes {
        match facts.rank {
            Some(rank) => ranks.insert(rank),
            None => programs.get_or_default(&facts.program).insert(facts.pid),
        };
    }
    let program = |(program, pids): (&str, Set<u32>)| {
        let pids = pids.into_sorted();
        let noun = if pids.len() == 1 { "pid" } else { "pids" };
        format!("{program} ({noun} {})", some_of(pids.iter().map(u32::to_string), whole))
    };
    programs.sort();
    let ranks = ranks.into_sorted();
    let ranked = (!ranks.is_empty()).then(|| name_ranks(RankSet::from_iter(ranks).ranges(), whole));
    some_of(ranked.into_iter().chain(programs.into_iter().map(program)).collect::<Vec<_>>().into_iter(), whole)
}

/// The threads by name. One that is alone has its id too, for a debugger. The text is not escaped.
pub fn name_threads(members: &[Member], whole: bool) -> String {
    let mut names: Map<&str, u64> = Map::default();
    for Member { thread, .. } in members {
        *names.get_or_default(if thread.name.is_empty() { "unnamed" } else { &thread.name }) += 1;
    }
    names.sort();
    let alike = names.len() == 1;
    let spell = |(name, threads): (&str, u64)| match members {
        [only] => format!("{name} (tid {})", only.thread.tid),
        _ if alike || threads == 1 => name.to_owned(),
        _ => format!("{name} x{}", count(threads)),
    };
    some_of(names.into_iter().map(spell), whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(ranks: impl IntoIterator<Item = u32>, whole: bool) -> String {
        let facts: Vec<_> = ranks.into_iter().map(|rank| Facts { rank: Some(rank), ..Facts::default() }).collect();
        name_processes(facts.iter(), whole)
    }

    #[test]
    fn ranks_are_ranges_and_a_long_list_says_how_many_it_leaves_out() {
        assert_eq!(named([3, 3], false), "rank 3");
        assert_eq!(named([4, 0, 2, 1, u32::MAX], false), "ranks 0-2,4,4294967295");
        assert_eq!(named((0..4096).step_by(2), false), "ranks 0,2,4,6,8,10,12,14,16,18,20,22 and 2,036 more");
        assert!(named((0..4096).step_by(2), true).ends_with(",4092,4094"));
    }
}
