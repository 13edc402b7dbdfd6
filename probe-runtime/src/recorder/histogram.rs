//! A histogram whose octaves are published as they are first needed, so that a region pays only for those it reaches.

use std::cell::Cell;

use probe_format::layout::{octave, pair};

use super::pages::Pages;
use crate::sys::Word;

pub(super) struct Histogram {
    ids: u64,
    octaves: [Cell<Option<&'static [Word; octave::BUCKETS]>>; octave::OCTAVES],
}

impl Histogram {
    pub fn new(probe: u32, series: u32) -> Self {
        Self { ids: pair(probe, series), octaves: [const { Cell::new(None) }; _] }
    }

    #[inline(always)]
    pub fn known_bucket(&self, value: u64) -> Option<&'static Word> {
        let (number, within) = octave::place(value);
        Some(&self.octaves.get(number)?.get()?[within])
    }

    #[inline]
    pub fn bucket(&self, value: u64, pages: &Pages) -> Option<&'static Word> {
        self.known_bucket(value).or_else(|| self.add_octave(value, pages))
    }

    #[cold]
    fn add_octave(&self, value: u64, pages: &Pages) -> Option<&'static Word> {
        let (number, _) = octave::place(value);
        let block = pages.block(octave::KIND, octave::COUNTS + octave::BUCKETS, [self.ids, number as u64])?;
        self.octaves.get(number)?.set(block.last_chunk());
        self.known_bucket(value)
    }
}
