//! Rows of intervals, in bounded memory.
//!
//! Neighbours that together fit in the *grain* become one block. The grain starts at nothing, and doubles whenever
//! there are too many blocks. So a short trace is kept whole, and a call longer than the grain is always exact.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

const MOST_DETAIL_CHARACTERS: usize = 200;
/// Of all different details together. The longest blocks keep theirs.
const MOST_DETAIL_BYTES: usize = 2_000_000;

/// The reasons for which an interval was longer than its block, as bits.
pub mod cut {
    pub const START_LOST: u8 = 1;
    pub const END_LOST: u8 = 2;
    pub const STILL_OPEN: u8 = 4;
    /// By the stretch that the page is of.
    pub const CLIPPED: u8 = 8;
}

pub struct Block {
    begin: u64,
    end: u64,
    /// That of the longest interval in it.
    probe: usize,
    longest: u64,
    count: u64,
    busy: u64,
    cuts: u8,
    /// Those of all its intervals, so that a search finds a rare one among many others.
    outcomes: Vec<usize>,
    details: Option<String>,
}

impl Block {
    pub fn single(begin: u64, end: u64, probe: usize) -> Self {
        let length = end.saturating_sub(begin);
        Self {
            begin,
            end: begin + length,
            probe,
            longest: length,
            count: 1,
            busy: length,
            cuts: 0,
            outcomes: Vec::new(),
            details: None,
        }
    }

    pub fn with(self, cuts: u8, outcome: Option<usize>) -> Self {
        Self { cuts, outcomes: outcome.into_iter().collect(), ..self }
    }

    /// Takes in a later block, if the two fit in the grain.
    fn absorb(&mut self, next: &Self, grain: u64) -> bool {
        let end = self.end.max(next.end);
        if end - self.begin >= grain {
            return false;
        }
        if next.longest > self.longest {
            (self.probe, self.longest) = (next.probe, next.longest);
        }
        (self.end, self.details) = (end, None);
        self.count += next.count;
        self.cuts |= next.cuts;
        for outcome in &next.outcomes {
            if !self.outcomes.contains(outcome) {
                self.outcomes.push(*outcome);
            }
        }
        self.busy = self.busy.saturating_add(next.busy);
        true
    }
}

/// Blocks by column, which compresses well.
#[derive(Default, Serialize)]
pub struct Row {
    /// From the start of the block before.
    advances: Vec<u64>,
    lengths: Vec<u64>,
    probes: Vec<usize>,
    counts: Vec<u64>,
    /// The percentage of the block that its intervals cover.
    fills: Vec<u8>,
    /// These three have only the blocks that have any, by their place.
    cuts: BTreeMap<usize, u8>,
    outcomes: BTreeMap<usize, Vec<usize>>,
    /// An index into [`Summary::texts`], or `None` if there was no room for it.
    details: BTreeMap<usize, Option<usize>>,
}

impl Row {
    fn of(blocks: Vec<Block>, texts: &HashMap<String, usize>) -> Self {
        let (mut row, mut before) = (Self::default(), 0);
        for (place, block) in blocks.into_iter().enumerate() {
            let length = block.end - block.begin;
            row.advances.push(block.begin.saturating_sub(before));
            before = before.max(block.begin);
            row.lengths.push(length);
            row.probes.push(block.probe);
            row.counts.push(block.count);
            row.fills.push((u128::from(block.busy) * 100).checked_div(length.into()).unwrap_or(100).min(100) as u8);
            row.cuts.extend((block.cuts != 0).then_some((place, block.cuts)));
            row.outcomes.extend((!block.outcomes.is_empty()).then_some((place, block.outcomes)));
            row.details.extend(block.details.map(|text| (place, texts.get(&text).copied())));
        }
        row
    }
}

pub struct Summary {
    pub grain: u64,
    /// In the order in which they were added.
    pub rows: Vec<Row>,
    /// The details, each once.
    pub texts: Vec<String>,
}

pub struct Rows {
    rows: Vec<Vec<Block>>,
    blocks: usize,
    most_blocks: usize,
    grain: u64,
}

impl Rows {
    pub fn new(most_blocks: usize) -> Self {
        Self { rows: Vec::new(), blocks: 0, most_blocks, grain: 0 }
    }

    pub fn add_row(&mut self) -> usize {
        self.rows.push(Vec::new());
        self.rows.len() - 1
    }

    /// A row's blocks must come in order of time.
    pub fn push(&mut self, row: usize, block: Block, details: impl FnOnce() -> Option<String>) {
        let row = &mut self.rows[row];
        if row.last_mut().is_some_and(|last| last.absorb(&block, self.grain)) {
            return;
        }
        row.push(Block { details: details().map(shorten), ..block });
        self.blocks += 1;
        while self.blocks > self.most_blocks && self.grain < u64::MAX {
            self.grain = self.grain.saturating_mul(2).max(1);
            for row in &mut self.rows {
                row.dedup_by(|next, kept| kept.absorb(next, self.grain));
                row.shrink_to_fit();
            }
            self.blocks = self.rows.iter().map(Vec::len).sum();
        }
    }

    pub fn finish(self) -> Summary {
        let mut detailed: Vec<_> = self.rows.iter().flatten().filter(|block| block.details.is_some()).collect();
        detailed.sort_by_key(|block| Reverse(block.longest));
        let (mut texts, mut places, mut bytes) = (Vec::new(), HashMap::new(), 0);
        for text in detailed.into_iter().filter_map(|block| block.details.as_ref()) {
            if !places.contains_key(text) && bytes + text.len() <= MOST_DETAIL_BYTES {
                bytes += text.len();
                places.insert(text.clone(), texts.len());
                texts.push(text.clone());
            }
        }
        let rows = self.rows.into_iter().map(|blocks| Row::of(blocks, &places)).collect();
        Summary { grain: self.grain, rows, texts }
    }
}

fn shorten(text: String) -> String {
    match text.char_indices().nth(MOST_DETAIL_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summarise(most_blocks: usize, intervals: impl Iterator<Item = (u64, u64, usize)>) -> (u64, Row, Vec<String>) {
        let mut rows = Rows::new(most_blocks);
        let row = rows.add_row();
        for (begin, end, probe) in intervals {
            rows.push(row, Block::single(begin, end, probe), || Some(format!("at {begin}")));
        }
        let Summary { grain, mut rows, texts } = rows.finish();
        (grain, rows.remove(0), texts)
    }

    #[test]
    fn a_short_trace_is_kept_whole() {
        let (grain, row, texts) = summarise(3, [(5, 5, 0), (5, 5, 1), (9, 20, 2)].into_iter());
        assert_eq!((grain, row.advances, row.lengths, row.probes), (0, vec![5, 0, 4], vec![0, 0, 11], vec![0, 1, 2]));
        assert_eq!(texts[row.details[&2].unwrap()], "at 9");
    }

    #[test]
    fn a_long_trace_keeps_its_count_and_its_long_calls() {
        let short = |from: u64| (0..50_000).map(move |call| (from + call * 10, from + call * 10 + 5, 0));
        let (_, row, texts) = summarise(100, short(0).chain([(500_000, 900_000, 1)]).chain(short(900_000)));
        assert!((25..=100).contains(&row.counts.len()), "{}", row.counts.len());
        assert_eq!(row.counts.iter().sum::<u64>(), 100_001);
        let long = row.probes.iter().position(|&probe| probe == 1).unwrap();
        assert_eq!((row.advances[..=long].iter().sum(), row.lengths[long], row.counts[long]), (500_000u64, 400_000, 1));
        assert_eq!((Vec::from_iter(row.details), texts), (vec![(long, Some(0))], vec!["at 500000".to_owned()]));
        assert_eq!((row.fills[0], row.fills[long]), (50, 100));
    }

    #[test]
    fn equal_details_take_room_once_and_those_without_room_are_marked() {
        for (different, kept) in [(10, 30_000), (30_000, MOST_DETAIL_BYTES / 100)] {
            let mut rows = Rows::new(usize::MAX);
            let row = rows.add_row();
            (0..30_000)
                .for_each(|at| rows.push(row, Block::single(at, at, 0), || Some(format!("{:100}", at % different))));
            let details = &rows.finish().rows[0].details;
            assert_eq!((details.len(), details.values().flatten().count()), (30_000, kept));
        }
    }

    #[test]
    fn a_merged_block_has_the_outcomes_and_the_cuts_of_all_its_intervals() {
        let mut rows = Rows::new(1);
        let row = rows.add_row();
        for (at, cuts, outcome) in [(0, cut::START_LOST, 0), (1, 0, 7), (2, cut::END_LOST, 0)] {
            rows.push(row, Block::single(at, at + 1, 0).with(cuts, Some(outcome)), || None);
        }
        let row = &rows.finish().rows[0];
        assert_eq!((row.cuts[&0], &row.outcomes[&0]), (cut::START_LOST | cut::END_LOST, &vec![0, 7]));
    }
}
