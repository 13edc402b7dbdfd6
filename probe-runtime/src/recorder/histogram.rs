//! A histogram whose octaves are published as they are first needed, so that a region pays only for those it reaches.

use std::cell::Cell;
use std::num::NonZeroU64;

use probe_format::layout::{octave, pair};

use super::pages::Memory;
use crate::sys::Word;

type Octave = [Word; octave::COUNTS + octave::BUCKETS];

/// Where the first octave is in the list. It makes an octave's place the logarithm of its values, which saves the hot
/// path a subtraction.
const FIRST_PLACE: usize = 3;
/// A cache line of places.
const PLACES_AT_ONCE: usize = 8;

#[derive(Default)]
pub(super) struct Histogram {
    /// As far as the highest that it has.
    octaves: Cell<&'static [Cell<Option<&'static Octave>>]>,
}

impl Histogram {
    pub fn is_empty(&self) -> bool {
        self.octaves.get().is_empty()
    }

    #[inline(always)]
    pub fn known_bucket(&self, value: u64) -> Option<&'static Word> {
        let (number, within) = octave::place(value);
        Some(&self.octaves.get().get(FIRST_PLACE + number)?.get()?[octave::COUNTS + within])
    }

    /// As [`Self::known_bucket`] in fewer steps, for a value of at least [`octave::BUCKETS`].
    #[inline(always)]
    pub fn known_bucket_of_large(&self, value: NonZeroU64) -> Option<&'static Word> {
        let place = value.ilog2();
        // The bits after the leading one go round to the top.
        let within = (value.get().rotate_right(place) >> (u64::BITS - octave::BUCKETS.ilog2())) as usize;
        Some(&self.octaves.get().get(place as usize)?.get()?[octave::COUNTS + within])
    }

    /// `owner` is the probe's id and the series.
    #[inline]
    pub fn bucket(&self, value: u64, owner: (u32, u32), memory: &Memory) -> Option<&'static Word> {
        self.known_bucket(value).or_else(|| self.add_octave(value, owner, memory))
    }

    #[cold]
    #[inline(never)]
    fn add_octave(&self, value: u64, (probe, series): (u32, u32), memory: &Memory) -> Option<&'static Word> {
        let ((number, _), known) = (octave::place(value), self.octaves.get());
        if FIRST_PLACE + number >= known.len() {
            let length = (FIRST_PLACE + number + 1).next_multiple_of(PLACES_AT_ONCE);
            // In two steps: as one loop with `known.get`, Rust 1.89 for AArch64 reads past the end of `known`.
            let longer = memory.arena.slice(length, |_| Cell::new(None))?;
            longer.iter().zip(known).for_each(|(place, octave)| place.set(octave.get()));
            self.octaves.set(longer);
        }
        let block = memory.pages.fixed(octave::KIND, [pair(probe, series), number as u64]);
        self.octaves.get().get(FIRST_PLACE + number)?.set(block);
        self.known_bucket(value)
    }

    pub fn blocks(&self) -> impl Iterator<Item = &'static [Word]> {
        self.octaves.get().iter().filter_map(|octave| Some(octave.get()?.as_slice()))
    }
}
