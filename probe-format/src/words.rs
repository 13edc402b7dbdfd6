//! Walks over words that may be cut or damaged.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::sync::atomic::{Ordering, fence};

use crate::layout::{halves, lead};

/// What ends a text that was too long.
pub const CUT_MARK: &str = "…[cut]";

/// The kind and the length in a lead word, unless that fails its check.
pub(crate) fn split_lead(word: u64) -> Option<(u16, usize)> {
    let (kind, words) = (word as u16, halves(word).1 as usize);
    (words != 0 && word == lead(kind, words)).then_some((kind, words))
}

/// Bounds a text that output repeats, so that a small file cannot make a vast report.
pub fn cut(mut text: String, most_bytes: usize) -> String {
    if text.len() > most_bytes {
        let end = (0..=most_bytes).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        text.truncate(end);
        text.push_str(CUT_MARK);
        text.shrink_to_fit();
    }
    text
}

/// A block, its lead word included, so that the indices of [`crate::layout`] apply.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// What sort of block it is.
    pub kind: u16,
    /// All its words.
    pub words: &'a [u64],
}

impl<'a> Block<'a> {
    /// Zero past the block's end, which is how a word that a later release adds reads in an older file.
    #[inline]
    pub fn word(self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    /// The low and the high half of a word.
    #[inline]
    pub fn halves(self, index: usize) -> (u32, u32) {
        halves(self.word(index))
    }

    /// The words from an index on.
    #[inline]
    pub fn from(self, index: usize) -> Words<'a> {
        Words(self.words.get(index..).unwrap_or_default())
    }
}

/// Words yet to be read.
pub struct Words<'a>(pub &'a [u64]);

impl<'a> Words<'a> {
    /// The next word.
    pub fn word(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// A word of length, and that many bytes.
    pub fn text(&mut self) -> Option<String> {
        let length = usize::try_from(self.word()?).ok()?;
        let mut text = bytes(self.0.split_off(..length.div_ceil(8))?);
        text.truncate(length);
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    /// The blocks up to the first zero word. One that is not whole is given as `None`, and is the last.
    pub fn blocks(mut self) -> impl Iterator<Item = Option<Block<'a>>> {
        std::iter::from_fn(move || {
            let lead = split_lead(*self.0.first().filter(|&&lead| lead != 0)?);
            let block = lead.and_then(|(kind, length)| Some(Block { kind, words: self.0.split_off(..length)? }));
            if block.is_none() {
                self.0 = &[];
            }
            Some(block)
        })
    }
}

/// The bytes of words, in the order of the file.
pub fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Reads up to `count` words at a byte offset; fewer where the source ends. Callers bound `count`.
///
/// The words of one call are copied in no certain order, but all of them before those of the next call.
pub fn read_at(source: &mut (impl Read + Seek), offset: u64, count: usize) -> io::Result<Vec<u64>> {
    source.seek(SeekFrom::Start(offset))?;
    let (mut bytes, mut filled) = (vec![0; count * 8], 0);
    while filled < bytes.len() {
        match source.read(&mut bytes[filled..]) {
            Ok(0) => break,
            Ok(more) => filled += more,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    fence(Ordering::Acquire);
    Ok(bytes[..filled].as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect())
}
