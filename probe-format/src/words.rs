//! Walks over words that may be cut or damaged.

use crate::layout::halves;

/// A block, its lead word included, so that the indices of [`crate::layout`] apply.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub kind: u16,
    pub words: &'a [u64],
}

impl<'a> Block<'a> {
    /// Zero past the block's end, which is how a word that a later release adds reads in an older file.
    pub fn word(self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    pub fn halves(self, index: usize) -> (u32, u32) {
        halves(self.word(index))
    }

    pub fn from(self, index: usize) -> Words<'a> {
        Words(self.words.get(index..).unwrap_or_default())
    }
}

/// Words yet to be read.
pub(crate) struct Words<'a>(pub &'a [u64]);

impl<'a> Words<'a> {
    pub fn word(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    pub fn text(&mut self) -> Option<String> {
        let length = usize::try_from(self.word()?).ok()?;
        let mut text = bytes(self.0.split_off(..length.div_ceil(8))?);
        text.truncate(length);
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    /// The blocks up to the first zero word. One that overruns the words is given as `None`, and is the last.
    pub fn blocks(mut self) -> impl Iterator<Item = Option<Block<'a>>> {
        std::iter::from_fn(move || {
            let (kind, length) = halves(*self.0.first().filter(|&&lead| lead != 0)?);
            let words = self.0.split_off(..length as usize).filter(|words| !words.is_empty());
            if words.is_none() {
                self.0 = &[];
            }
            Some(words.map(|words| Block { kind: kind as u16, words }))
        })
    }
}

pub(crate) fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Reads up to `count` words at a byte offset; fewer where the source ends.
pub(crate) fn read_at(
    source: &mut (impl std::io::Read + std::io::Seek),
    offset: u64,
    count: usize,
) -> std::io::Result<Vec<u64>> {
    use std::io::Read;
    source.seek(std::io::SeekFrom::Start(offset))?;
    let mut bytes = Vec::with_capacity(count * 8);
    source.take(count as u64 * 8).read_to_end(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect())
}
