//! A private copy of a recorder's segments. Everything else parses this, never the memory that is being written.

mod steady;

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::layout::{self, Checksum, header, live_chunk};
use crate::words::{Block, Words, read_at};
use crate::{Clock, Error, Reading, packing};

/// Segments are read in pieces, so that a length which a sparse file only claims is never allocated.
const PIECE_WORDS: u64 = 8192;
/// Segments double in size, so a recorder leaves about one piece of zeros for each that it has used.
const EMPTY_PIECES_FOR_EACH_USED: usize = 4;
const SPARE_EMPTY_PIECES: usize = 64;
/// A heartbeat is too slow to spoil more than one attempt to read the clock, unless the reader keeps being suspended.
const CLOCK_ATTEMPTS: usize = 8;

/// The segments of one process at one moment.
pub struct Image {
    /// The first holds at least the whole header.
    segments: Vec<Vec<u64>>,
    /// Where they are in the file, in order.
    extents: Vec<Range<u64>>,
    /// Whether its recorder has stopped writing for good.
    pub(crate) sealed: bool,
    /// What is wrong with the file as a whole.
    pub damage: Option<&'static str>,
}

impl Image {
    /// From a copy of the recorder's memory: the header, and blocks after it.
    pub fn from_words(mut words: Vec<u64>) -> Self {
        words.resize(words.len().max(header::WORDS), 0);
        Self { segments: vec![words], extents: Vec::new(), sealed: false, damage: None }
    }

    /// Adds a list of blocks.
    #[must_use]
    pub fn with_blocks(mut self, words: impl IntoIterator<Item = u64>) -> Self {
        self.segments.push(words.into_iter().collect());
        self
    }

    /// Reads the segments of a run file and nothing of its trace. They never take more memory than the file's size.
    pub fn read(file: &mut (impl Read + Seek)) -> Result<Self, Error> {
        let (listed, damage) = listed_segments(&read_header(file)?);
        // After the header, because a live file grows before its header lists the new segment.
        let length = file.seek(SeekFrom::End(0))?;
        let mut image = Self { segments: Vec::new(), extents: Vec::new(), sealed: false, damage };
        let mut spare_pieces = SPARE_EMPTY_PIECES;
        for extent in listed {
            if extent.end > length {
                image.damage = Some("it is cut short");
            }
            let words = read_segment(file, extent.start..extent.end.min(length), &mut spare_pieces)?;
            image.segments.push(words);
            image.extents.push(extent);
            if spare_pieces == 0 {
                image.damage = Some("its segments are far longer than what they hold");
                break;
            }
        }
        if image.segments.first().is_none_or(|first| first.len() < header::WORDS) {
            return Err(Error::Damaged("its header lists no statistics"));
        }
        image.check_seal(length);
        let unpacked = Vec::from_iter(image.blocks().flatten().filter_map(packing::unpack));
        image.segments.extend(unpacked);
        if !image.sealed {
            steady_clock(file, &mut image.segments[0])?;
        }
        Ok(image)
    }

    fn check_seal(&mut self, length: u64) {
        let seal = std::mem::take(&mut self.segments[0][header::SEAL]);
        self.sealed = seal != 0;
        if !self.sealed || self.damage.is_some() {
            return;
        }
        if seal != self.checksum() {
            self.damage = Some("its statistics do not match their checksum");
        } else if length < self.header(header::SEALED_BYTES) {
            self.damage = Some("its trace is cut short");
        }
    }

    /// The value for [`header::SEAL`].
    pub fn checksum(&self) -> u64 {
        Checksum::default().with(self.segments.iter().flatten().copied()).value()
    }

    /// One of the words that [`header`] names.
    pub fn header(&self, index: usize) -> u64 {
        self.segments[0][index]
    }

    /// The rate of the process's ticks, from the readings in the header.
    pub fn clock(&self) -> Result<Clock, Error> {
        let reading =
            |at| Reading { tick: self.header(at), monotonic_ns: self.header(at + 1), unix_ns: self.header(at + 2) };
        let [start, end] = header::ALIGNMENT.map(|at| (self.header(at), self.header(at + 1)));
        // The job's common time stands still in a sleep, so a rate from both points would scale the timeline.
        let has_slept =
            self.header(header::SLEPT_NS) != 0 || self.header(header::FLAGS) & header::flag::COUNTER_RESET != 0;
        Clock::new(reading(header::FIRST_READING), reading(latest_reading(self.header(header::LATEST))))
            .map(|clock| clock.aligned([start, if has_slept { (0, 0) } else { end }]))
            .ok_or(Error::Damaged("its clock readings do not move forward"))
    }

    /// The blocks of all segments, with `None` where a list breaks off.
    pub fn blocks(&self) -> impl Iterator<Item = Option<Block<'_>>> {
        let starts = std::iter::once(header::WORDS).chain(std::iter::repeat(0));
        self.segments.iter().zip(starts).flat_map(|(words, start)| Words(&words[start..]).blocks())
    }

    /// The whole blocks, each with its segment and its index there.
    fn placed_blocks(&self) -> impl Iterator<Item = (usize, usize, Block<'_>)> {
        self.segments.iter().enumerate().flat_map(|(segment, words)| {
            let mut next = if segment == 0 { header::WORDS } else { 0 };
            Words(&words[next..]).blocks().flatten().map(move |block| {
                next += block.words.len();
                (segment, next - block.words.len(), block)
            })
        })
    }

    /// For each live chunk, the byte offset of the word after its lead word, and the number of words from there.
    pub(crate) fn live_chunks(&self) -> impl Iterator<Item = (u64, usize)> {
        self.placed_blocks().filter(|(.., block)| block.kind == live_chunk::KIND).filter_map(|(segment, at, block)| {
            Some((self.extents.get(segment)?.start + 8 * (at as u64 + 1), block.words.len() - 1))
        })
    }
}

/// The bytes of each segment that a header lists, as far as the list makes sense, and what is wrong with the rest.
pub(crate) fn listed_segments(head: &[u64]) -> (Vec<Range<u64>>, Option<&'static str>) {
    let mut listed: Vec<Range<u64>> = Vec::new();
    let entries = head.get(header::SEGMENTS..).unwrap_or_default().as_chunks().0;
    for &[offset, bytes] in entries.iter().take_while(|entry| entry[1] != 0) {
        let in_order = listed.last().map_or(offset == 0, |before| offset >= before.end);
        match offset.checked_add(bytes & !7).filter(|_| in_order && offset % 8 == 0) {
            Some(end) => listed.push(offset..end),
            None => return (listed, Some("its list of segments is out of order")),
        }
    }
    (listed, None)
}

/// Stops early where it has used up the `spare` pieces of nothing but zeros.
fn read_segment(file: &mut (impl Read + Seek), bytes: Range<u64>, spare: &mut usize) -> io::Result<Vec<u64>> {
    // Zeros that come from the allocator and are never written take no memory, and up to half of a file is zeros.
    let mut words = vec![0; (bytes.end.saturating_sub(bytes.start) / 8).min(*spare as u64 * PIECE_WORDS) as usize];
    let mut filled = 0;
    for offset in bytes.clone().step_by(PIECE_WORDS as usize * 8) {
        let piece = read_at(file, offset, PIECE_WORDS.min((bytes.end - offset) / 8) as usize)?;
        words.resize(words.len().max(filled + piece.len()), 0);
        if piece.iter().all(|&word| word == 0) {
            *spare -= 1;
        } else {
            *spare += EMPTY_PIECES_FOR_EACH_USED;
            words[filled..][..piece.len()].copy_from_slice(&piece);
        }
        filled += piece.len();
        if *spare == 0 {
            break;
        }
    }
    words.truncate(filled);
    words.shrink_to_fit();
    Ok(words)
}

fn latest_reading(latest: u64) -> usize {
    header::LATER_READINGS[(latest & 1) as usize]
}

/// Gives `head` a latest reading that reads the same twice. One copy may be torn, if two heartbeats overtake it.
pub fn steady_clock(file: &mut (impl Read + Seek), head: &mut [u64]) -> io::Result<()> {
    let mut look = || -> io::Result<_> {
        let latest = read_at(file, 8 * header::LATEST as u64, 1)?.pop().unwrap_or(0);
        Ok((latest, read_at(file, 8 * latest_reading(latest) as u64, 3)?))
    };
    for _ in 0..CLOCK_ATTEMPTS {
        let (first, (latest, reading)) = (look()?, look()?);
        if first.0 == latest && first.1 == reading {
            head[header::LATEST] = latest;
            head[latest_reading(latest)..][..reading.len()].copy_from_slice(&reading);
            break;
        }
    }
    Ok(())
}

/// The header's words, if the file is a run file that this release can read.
pub fn read_header(file: &mut (impl Read + Seek)) -> Result<Vec<u64>, Error> {
    let head = read_at(file, 0, header::WORDS)?;
    match head[..] {
        [] if file.seek(SeekFrom::End(0))? == 0 => Err(Error::Empty),
        [layout::MAGIC, version, ..] if version > layout::PACKED_VERSION => Err(Error::Newer(version)),
        [layout::MAGIC, 0, ..] => Err(Error::Damaged("it has no format version")),
        [layout::MAGIC, ..] if head.len() < header::WORDS => Err(Error::Damaged("it is cut short inside its header")),
        [layout::MAGIC, ..] => Ok(head),
        _ => Err(Error::Foreign),
    }
}
