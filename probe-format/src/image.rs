//! A private copy of a recorder's segments. Everything else parses this, never the memory that is being written.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use crate::layout::{self, Checksum, header};
use crate::words::{Block, Words, read_at};
use crate::{Error, Reading};

/// The segments of one process at one moment.
pub struct Image {
    /// The first holds at least the whole header.
    segments: Vec<Vec<u64>>,
    /// Where they are in the file, in order.
    pub(crate) extents: Vec<Range<u64>>,
    /// What is wrong with the file as a whole.
    pub(crate) damage: Option<&'static str>,
}

impl Image {
    /// From a copy of the recorder's memory: the header, and blocks after it.
    pub fn from_words(mut words: Vec<u64>) -> Self {
        words.resize(words.len().max(header::WORDS), 0);
        Self { segments: vec![words], extents: Vec::new(), damage: None }
    }

    /// Adds a list of blocks.
    #[must_use]
    pub fn with_blocks(mut self, words: impl IntoIterator<Item = u64>) -> Self {
        self.segments.push(words.into_iter().collect());
        self
    }

    /// Reads the segments of a run file and nothing of its trace. They never take more memory than the file's size.
    pub fn read(file: &mut (impl Read + Seek)) -> Result<Self, Error> {
        let head = read_header(file)?;
        // After the header, because a live file grows before its header lists the new segment.
        let length = file.seek(SeekFrom::End(0))?;
        let mut image = Self { segments: Vec::new(), extents: Vec::new(), damage: None };
        for &[offset, bytes] in head[header::SEGMENTS..].as_chunks().0.iter().take_while(|entry| entry[1] != 0) {
            let in_order = image.extents.last().map_or(offset == 0, |before| offset >= before.end);
            if !in_order || offset % 8 != 0 {
                image.damage = Some("its list of segments is out of order");
                break;
            }
            let extent = offset..offset.saturating_add(bytes);
            if extent.end > length {
                image.damage = Some("it is cut short");
            }
            let present = extent.end.min(length).saturating_sub(offset);
            image.segments.push(read_at(file, offset.min(length), (present / 8) as usize)?);
            image.extents.push(extent);
        }
        if image.segments.first().is_none_or(|first| first.len() < header::WORDS) {
            return Err(Error::Damaged("its header lists no statistics"));
        }
        image.check_seal(length);
        Ok(image)
    }

    fn check_seal(&mut self, length: u64) {
        let seal = std::mem::take(&mut self.segments[0][header::SEAL]);
        if seal == 0 || self.damage.is_some() {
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

    pub(crate) fn header(&self, index: usize) -> u64 {
        self.segments[0][index]
    }

    pub(crate) fn reading(&self, at: usize) -> Reading {
        Reading { tick: self.header(at), monotonic_ns: self.header(at + 1), unix_ns: self.header(at + 2) }
    }

    /// The blocks of all segments, with `None` where a list breaks off.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Option<Block<'_>>> {
        let starts = std::iter::once(header::WORDS).chain(std::iter::repeat(0));
        self.segments.iter().zip(starts).flat_map(|(words, start)| Words(&words[start..]).blocks())
    }
}

fn read_header(file: &mut (impl Read + Seek)) -> Result<Vec<u64>, Error> {
    let head = read_at(file, 0, header::WORDS)?;
    match head[..] {
        [] if file.seek(SeekFrom::End(0))? == 0 => Err(Error::Empty),
        [layout::MAGIC, version, ..] if version > layout::VERSION => Err(Error::Newer(version)),
        [layout::MAGIC, 0, ..] => Err(Error::Damaged("it has no format version")),
        [layout::MAGIC, ..] if head.len() < header::WORDS => Err(Error::Damaged("it is cut short inside its header")),
        [layout::MAGIC, ..] => Ok(head),
        _ => Err(Error::Foreign),
    }
}
