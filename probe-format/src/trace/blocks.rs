//! Finds the chunks of a file: those appended between its segments, and those that threads were still filling.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::Image;
use crate::layout::{Checksum, Cursor, appended, halves, live_chunk};
use crate::words::{Words, read_at};

/// How many words to search at a time for the block after a hole.
const SEARCH_WORDS: usize = 8192;

/// The records of one chunk, with the decoders' texts by position.
pub(super) struct Chunk {
    pub thread: u32,
    pub sequence: u32,
    pub tick: u64,
    pub units: Vec<u16>,
    pub texts: HashMap<u16, String>,
}

#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    words: usize,
}

/// A chunk may be in both places, if its thread was between appending it and starting the next.
pub(super) struct Entry {
    pub thread: u32,
    pub cursor: Cursor,
    tick: u64,
    appended: Option<Extent>,
    live: Option<Vec<u64>>,
}

pub(super) struct Index {
    /// By their first tick, which keeps each thread's in order, and both ends of detached intervals close together.
    pub chunks: Vec<Entry>,
    texts: HashMap<(u32, u32), Vec<Extent>>,
}

impl Index {
    pub fn build(file: &mut (impl Read + Seek), image: &Image, from: u64) -> io::Result<Self> {
        let mut chunks = BTreeMap::new();
        let mut texts: HashMap<_, Vec<_>> = HashMap::new();
        for block in image.blocks().flatten().filter(|block| block.kind == live_chunk::KIND) {
            let words = block.from(1).0;
            if let Some(mut entry) = Entry::describe(words).filter(|entry| entry.cursor.units() != 0) {
                entry.live = Some(words.to_vec());
                chunks.insert(entry.key(), entry);
            }
        }
        let length = file.seek(SeekFrom::End(0))?;
        let starts = image.extents.iter().map(|segment| segment.end.next_multiple_of(8).max(from));
        let ends = image.extents.iter().skip(1).map(|segment| segment.start).chain([length]);
        for (start, end) in starts.zip(ends) {
            scan(file, start..end.min(length), |kind, extent, mut entry| match kind {
                appended::CHUNK_KIND => {
                    entry.appended = Some(extent);
                    entry.live = chunks.remove(&entry.key()).and_then(|same: Entry| same.live);
                    chunks.insert(entry.key(), entry);
                }
                appended::TEXTS_KIND => texts.entry(entry.key()).or_default().push(extent),
                _ => {}
            })?;
        }

        // A chunk never comes before an earlier one of its thread, whatever a damaged tick says.
        let mut chunks: Vec<_> = chunks.into_values().collect();
        for at in (1..chunks.len()).rev() {
            if chunks[at - 1].thread == chunks[at].thread {
                chunks[at - 1].tick = chunks[at - 1].tick.min(chunks[at].tick);
            }
        }
        chunks.sort_by_key(|entry| entry.tick);
        Ok(Self { chunks, texts })
    }

    /// `None` if the chunk is not whole.
    pub fn load(&self, file: &mut (impl Read + Seek), entry: &Entry) -> io::Result<Option<Chunk>> {
        let appended = entry.appended.map(|extent| read_checked(file, extent)).transpose()?.flatten();
        // A ring may have reused the block since it was found.
        let same = |words: &&Vec<u64>| Entry::describe(words).is_some_and(|found| found.key() == entry.key());
        let Some(words) = appended.iter().chain(&entry.live).find(same) else { return Ok(None) };
        let mut units = Vec::with_capacity(words.len() * 4);
        for word in &words[appended::BODY..] {
            units.extend([0, 16, 32, 48].map(|shift| (word >> shift) as u16));
        }
        units.truncate(Cursor(words[appended::CURSOR]).units());

        let mut texts = HashMap::new();
        for &extent in self.texts.get(&entry.key()).into_iter().flatten() {
            let block = read_checked(file, extent)?.unwrap_or_default();
            let mut entries = Words(block.get(appended::BODY..).unwrap_or_default());
            texts.extend(std::iter::from_fn(|| Some((entries.word()? as u16, entries.text()?))));
        }
        let (thread, sequence) = entry.key();
        Ok(Some(Chunk { thread, sequence, tick: words[appended::TICK], units, texts }))
    }
}

impl Entry {
    fn describe(words: &[u64]) -> Option<Self> {
        let head = words.get(..appended::BODY)?;
        let (thread, cursor) = (head[appended::THREAD] as u32, Cursor(head[appended::CURSOR]));
        Some(Self { thread, cursor, tick: head[appended::TICK], appended: None, live: None })
    }

    fn key(&self) -> (u32, u32) {
        (self.thread, self.cursor.sequence())
    }
}

/// Hops from block to block. After a hole, which a kill between two threads' appends leaves, it searches for the mark.
fn scan(
    file: &mut (impl Read + Seek),
    Range { start: mut offset, end }: Range<u64>,
    mut found: impl FnMut(u16, Extent, Entry),
) -> io::Result<()> {
    let mut search = 1;
    while offset < end {
        let head = read_at(file, offset, appended::BODY)?;
        let Some(entry) = Entry::describe(&head) else { break };
        let (kind, words) = halves(head[appended::LEAD]);
        let words = words as usize;
        let fits = (appended::BODY..=appended::MAX_WORDS).contains(&words) && words as u64 * 8 <= end - offset;
        if head[0] == appended::MARK && fits {
            found(kind as u16, Extent { offset, words }, entry);
            offset += words as u64 * 8;
            search = 1;
        } else {
            let ahead = read_at(file, offset + 8, search)?;
            let passed = ahead.iter().position(|&word| word == appended::MARK);
            offset += 8 + 8 * passed.unwrap_or(ahead.len()) as u64;
            // Growing by steps keeps a file full of false marks from being read over and over.
            search = if passed.is_some() { 1 } else { SEARCH_WORDS.min(search * 8) };
        }
    }
    Ok(())
}

fn read_checked(file: &mut (impl Read + Seek), extent: Extent) -> io::Result<Option<Vec<u64>>> {
    let words = read_at(file, extent.offset, extent.words)?;
    let whole = words.len() == extent.words
        && words[appended::CHECKSUM] == Checksum::default().with(words[appended::THREAD..].iter().copied()).value();
    Ok(whole.then_some(words))
}
