//! Finds the chunks of a file: those appended between its segments, and those that threads were still filling.
//! The snapshots of its history lie among them.

mod scan;
mod snapshots;

use std::io::{self, Read, Seek};
use std::ops::Range;

use crate::Image;
use crate::collections::{Map, sort_by_key};
use crate::layout::header::{self, flag};
use crate::layout::{Cursor, appended};
use crate::words::{Words, read_at};
use scan::{Extent, Found, Scan};
pub use snapshots::Snapshot;

/// The records of one chunk, with the decoders' texts by position.
pub struct Chunk {
    /// The number of the thread that wrote it.
    pub thread: u32,
    /// Its number among the chunks of that thread.
    pub sequence: u32,
    /// The tick that its first record counts from.
    pub tick: u64,
    /// Its records.
    pub units: Vec<u16>,
    /// What decoders made of records, by the index of their first unit.
    pub texts: Map<u16, String>,
}

/// A chunk may be in both places, if its thread was between appending it and starting the next.
pub struct Entry {
    /// The number of the thread that wrote it.
    pub thread: u32,
    /// Its sequence number and its length.
    pub cursor: Cursor,
    tick: u64,
    appended: Option<Extent>,
    live: Option<Vec<u64>>,
}

/// A thread's number, and a chunk's in that thread.
type Key = (u32, u32);

/// Where the chunks of a file are.
pub struct Index {
    /// By their first tick, which keeps each thread's in order, and both ends of detached intervals close together.
    pub chunks: Vec<Entry>,
    texts: Map<Key, Vec<Extent>>,
    /// How many blocks were left out as damaged.
    pub damaged: u64,
}

impl Index {
    /// Finds the live chunks, and then the appended ones in some `stretches` of the file's bytes.
    pub fn build(
        file: &mut (impl Read + Seek),
        image: &Image,
        stretches: &mut dyn Iterator<Item = Range<u64>>,
    ) -> io::Result<Self> {
        let mut index = Self { chunks: Vec::new(), texts: Map::default(), damaged: 0 };
        // Live chunks first: one that is reused after this has been appended by then.
        let mut chunks = Map::default();
        for (offset, words) in image.live_chunks() {
            chunks.extend(copy_live(file, offset, words)?.map(|entry| (entry.key(), entry)));
        }
        let mut scan = Scan::new(image.sealed && image.header(header::FLAGS) & flag::RING == 0);
        for stretch in stretches {
            scan.each(file, stretch, |file, found| index.add(file, &mut chunks, found))?;
        }
        index.damaged += scan.damaged;

        // A chunk never comes before an earlier one of its thread, whatever a damaged tick says.
        let mut chunks = chunks.into_sorted_values();
        for at in (1..chunks.len()).rev() {
            if chunks[at - 1].thread == chunks[at].thread {
                chunks[at - 1].tick = chunks[at - 1].tick.min(chunks[at].tick);
            }
        }
        sort_by_key(&mut chunks, |entry| entry.tick);
        Ok(Self { chunks, ..index })
    }

    /// A block's key is not known to be right until its checksum is checked, which for most chunks waits for `load`.
    fn add(&mut self, file: &mut (impl Read + Seek), chunks: &mut Map<Key, Entry>, found: Found) -> io::Result<()> {
        let Found { kind, extent, head } = found;
        let Some(mut entry) = Entry::describe(&head) else { return Ok(()) };
        match kind {
            appended::CHUNK_KIND => {
                if chunks.get(&entry.key()).is_some_and(|rival| rival.appended.is_some()) {
                    self.damaged += 1;
                    if extent.read(file)?.is_none() {
                        return Ok(());
                    }
                }
                entry.appended = Some(extent);
                entry.live = chunks.get_mut(&entry.key()).and_then(|same| same.live.take());
                chunks.insert(entry.key(), entry);
            }
            appended::TEXTS_KIND if extent.read(file)?.is_none() => self.damaged += 1,
            appended::TEXTS_KIND => self.texts.get_or_default(entry.key()).push(extent),
            _ => {}
        }
        Ok(())
    }

    /// The chunk if there is a whole copy of it, and whether nothing about it was damaged.
    pub fn load(&self, file: &mut (impl Read + Seek), entry: &Entry) -> io::Result<(Option<Chunk>, bool)> {
        // A ring may have reused a block since it was found.
        let is_its_own = |words: &Vec<u64>| Entry::describe(words).is_some_and(|found| found.key() == entry.key());
        let appended = entry.appended.map(|extent| extent.read(file)).transpose()?.flatten().filter(is_its_own);
        let Some(words) = appended.as_ref().or(entry.live.as_ref()) else { return Ok((None, false)) };
        // A broken block that starts as the live chunk does is an append under way. Any other was another chunk.
        let mut whole = appended.is_some() || entry.appended.is_none_or(|extent| extent.tick == words[appended::TICK]);
        let mut units = Vec::with_capacity(words.len() * 4);
        for word in &words[appended::BODY..] {
            units.extend([0, 16, 32, 48].map(|shift| (word >> shift) as u16));
        }
        let claimed = Cursor(words[appended::CURSOR]).units();
        whole &= claimed <= units.len();
        units.truncate(claimed);

        let mut texts = Map::default();
        for &extent in self.texts.get(&entry.key()).into_iter().flatten() {
            let block = extent.read(file)?.filter(is_its_own).unwrap_or_default();
            let mut entries = Words(block.get(appended::BODY..).unwrap_or_default());
            texts.extend(std::iter::from_fn(|| Some((entries.word()? as u16, entries.text()?))));
        }
        let (thread, sequence) = entry.key();
        Ok((Some(Chunk { thread, sequence, tick: words[appended::TICK], units, texts }), whole))
    }
}

impl Entry {
    fn describe(words: &[u64]) -> Option<Self> {
        let head = words.get(..appended::BODY)?;
        let (thread, cursor) = (head[appended::THREAD] as u32, Cursor(head[appended::CURSOR]));
        Some(Self { thread, cursor, tick: head[appended::TICK], appended: None, live: None })
    }

    /// Whether its thread was still filling it, so that the thread has written nothing later.
    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    /// Its thread's number, and its own in that thread.
    pub fn key(&self) -> (u32, u32) {
        (self.thread, self.cursor.sequence())
    }
}

/// Copies a chunk that a thread may be writing, between two looks at whose chunk it is. Each word of those is a read of
/// its own, because the order matters: a thread number that is newer than the cursor would claim another's records.
///
/// `None` if it is empty, or was reused meanwhile. Then it has been appended, or its events are counted as lost.
fn copy_live(file: &mut (impl Read + Seek), offset: u64, room: usize) -> io::Result<Option<Entry>> {
    let word = |file: &mut _, at: usize| read_at(file, offset + 8 * at as u64, 1).map(|mut one| one.pop().unwrap_or(0));
    let (thread, cursor) = (word(file, appended::THREAD)?, Cursor(word(file, appended::CURSOR)?));
    if cursor.units() == 0 || room < appended::BODY {
        return Ok(None);
    }
    let mut words = vec![0; appended::TICK];
    (words[appended::THREAD], words[appended::CURSOR]) = (thread, cursor.0);
    let used = room.min(appended::BODY + cursor.units().div_ceil(4));
    words.extend(read_at(file, offset + 8 * appended::TICK as u64, used - appended::TICK)?);
    let same = Cursor(word(file, appended::CURSOR)?).sequence() == cursor.sequence()
        && word(file, appended::THREAD)? == thread;
    Ok(Entry::describe(&words).filter(|_| same).map(|entry| Entry { live: Some(words), ..entry }))
}
