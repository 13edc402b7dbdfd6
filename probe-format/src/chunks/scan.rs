//! Walks the appended blocks between a file's segments, over holes and damage.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::image::listed_segments;
use crate::layout::{Checksum, appended, header};
use crate::words::{read_at, split_lead};

/// The most words to search at a time for the block after a hole.
const SEARCH_WORDS: u64 = 8192;
/// How far to search, so that a sparse file cannot keep a reader for hours. A kill leaves a chunk's length for each
/// thread that was appending.
const MAX_HOLE_BYTES: u64 = 256 << 20;
/// Each block that is found extends the search by this much, since a ring may leave such a hole after it.
const HOLE_BYTES_FOR_EACH_BLOCK: u64 = 64 << 10;
/// A word that differs from the mark in no more bits is a damaged mark. One random word in 10^13 is as close.
const NEAR_MARK_BITS: u32 = 4;

/// Where a block is.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    offset: u64,
    words: usize,
    /// The tick that its head had when it was found.
    pub tick: u64,
}

impl Extent {
    pub fn read_unchecked(self, file: &mut (impl Read + Seek)) -> io::Result<Vec<u64>> {
        read_at(file, self.offset, self.words)
    }

    /// The block, if it is whole.
    pub fn read(self, file: &mut (impl Read + Seek)) -> io::Result<Option<Vec<u64>>> {
        let words = self.read_unchecked(file)?;
        let whole = words.len() == self.words
            && words[appended::CHECKSUM] == Checksum::default().with(words[appended::THREAD..].iter().copied()).value();
        Ok(whole.then_some(words))
    }
}

/// A block whose checksum is yet to be checked.
pub(super) struct Found {
    pub kind: u16,
    pub extent: Extent,
    /// Its first [`appended::BODY`] words.
    pub head: Vec<u64>,
}

pub(super) struct Scan {
    /// Whether holes must be zeros: so they are once a file is sealed, except in a ring.
    tidy: bool,
    hole_allowance: u64,
    /// How many stretches were neither blocks nor holes.
    pub damaged: u64,
}

impl Scan {
    pub fn new(tidy: bool) -> Self {
        Self { tidy, hole_allowance: MAX_HOLE_BYTES, damaged: 0 }
    }

    /// Visits the blocks in a stretch of the file's bytes.
    pub fn each<F: Read + Seek>(
        &mut self,
        file: &mut F,
        stretch: Range<u64>,
        mut visit: impl FnMut(&mut F, Found) -> io::Result<()>,
    ) -> io::Result<()> {
        let length = file.seek(SeekFrom::End(0))?.min(stretch.end);
        // Not the image's list: the live chunks in a newer segment would pass for damaged blocks.
        let (segments, _) = listed_segments(&read_at(file, 0, header::WORDS)?);
        let ends = segments.iter().skip(1).map(|segment| segment.start).chain([length]);
        for (segment, end) in segments.iter().zip(ends) {
            let mut bytes = segment.end.max(stretch.start)..end.min(length);
            while let Some(found) = self.next(file, &mut bytes)? {
                visit(file, found)?;
            }
        }
        Ok(())
    }

    /// Takes the next block, and all before it, off the front of `bytes`.
    fn next(&mut self, file: &mut (impl Read + Seek), bytes: &mut Range<u64>) -> io::Result<Option<Found>> {
        let (mut found, mut damaged, mut search) = (None, false, 1);
        while found.is_none() && bytes.end.saturating_sub(bytes.start) >= 8 {
            let left = (bytes.end - bytes.start) / 8;
            let head = read_at(file, bytes.start, left.min(appended::BODY as u64) as usize)?;
            let [mark, lead, ..] = head[..] else { break };
            let plausible = split_lead(lead)
                .filter(|(_, words)| mark == appended::MARK && (appended::BODY..=appended::MAX_WORDS).contains(words));
            if let Some((kind, words)) = plausible.filter(|&(_, words)| words as u64 <= left)
                && head.len() == appended::BODY
            {
                let extent = Extent { offset: bytes.start, words, tick: head[appended::TICK] };
                found = Some(Found { kind, extent, head });
                bytes.start += 8 * words as u64;
                self.hole_allowance = MAX_HOLE_BYTES.min(self.hole_allowance + HOLE_BYTES_FOR_EACH_BLOCK);
                continue;
            }
            let half_written = !self.tidy && mark == appended::MARK && (lead == 0 || plausible.is_some());
            damaged |= self.is_of_note(mark) && !half_written;

            let ahead = read_at(file, bytes.start + 8, search.min(left - 1) as usize)?;
            let passed =
                ahead.iter().position(|&word| if damaged { word == appended::MARK } else { self.is_of_note(word) });
            let hole = 8 + 8 * passed.unwrap_or(ahead.len()) as u64;
            bytes.start += hole;
            // Growing by steps keeps a file full of false marks from being read over and over.
            search = if passed.is_some() { 1 } else { SEARCH_WORDS.min(search * 8) };
            self.hole_allowance = self.hole_allowance.saturating_sub(hole);
            if self.hole_allowance == 0 {
                (damaged, bytes.start) = (true, bytes.end);
            }
        }
        self.damaged += u64::from(damaged);
        Ok(found)
    }

    /// Whether a word cannot be part of a hole.
    fn is_of_note(&self, word: u64) -> bool {
        word != 0 && (self.tidy || (word ^ appended::MARK).count_ones() <= NEAR_MARK_BITS)
    }
}
