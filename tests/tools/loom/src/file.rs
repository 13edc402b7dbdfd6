//! A mapped run file as the system shows it to a reader.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};

use probe_format::layout::{self, header};

use crate::atomic::{Ordering, fence};

/// The header of a file with one segment, which has `words` more words.
pub fn header(words: usize) -> Vec<u64> {
    let mut head = vec![0; header::WORDS];
    head[..2].copy_from_slice(&[layout::MAGIC, layout::VERSION]);
    head[header::SEGMENTS + 1] = 8 * (header::WORDS + words) as u64;
    head
}

pub trait Words {
    fn length(&self) -> usize;

    /// `None` past the end.
    fn load(&self, index: usize) -> Option<u64>;
}

pub struct File<W> {
    words: W,
    /// The system promises no order within one read, so the models try both ways.
    backwards: bool,
    position: usize,
    /// For the fault `no-second-look`: what each read gave, by its position and length.
    earlier: HashMap<(usize, usize), Vec<u64>>,
}

impl<W> File<W> {
    pub fn new(words: W, backwards: bool) -> Self {
        Self { words, backwards, position: 0, earlier: HashMap::new() }
    }
}

impl<W: Words> Read for File<W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let places = buffer.as_chunks_mut::<8>().0;
        let (key, indices) = ((self.position, places.len()), self.position..self.position + places.len());
        let words = match self.earlier.get(&key).filter(|_| option_env!("WEAKEN") == Some("no-second-look")) {
            Some(words) => words.clone(),
            None if self.backwards => {
                let loaded: Vec<_> = indices.rev().map(|index| self.words.load(index)).collect();
                loaded.into_iter().rev().map_while(|word| word).collect()
            }
            None => indices.map_while(|index| self.words.load(index)).collect(),
        };
        // The reader has this fence after each read, where loom cannot see it.
        fence(Ordering::Acquire);
        places.iter_mut().zip(&words).for_each(|(place, word)| *place = word.to_le_bytes());
        self.position += words.len();
        Ok(8 * self.earlier.entry(key).insert_entry(words).get().len())
    }
}

impl<W: Words> Seek for File<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(offset) => offset as usize / 8,
            SeekFrom::End(0) => self.words.length(),
            _ => panic!("the reader does not seek so"),
        };
        Ok(8 * self.position as u64)
    }
}
