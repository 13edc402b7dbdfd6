//! What the derives say about an event: its fields, its outcomes and its decoder.

use probe_format::layout::outcome::{FIRST_VARIANT, PLAIN};
use probe_format::layout::pair;

#[doc(hidden)]
pub struct FieldInfo {
    pub name: &'static str,
    pub summed: bool,
    pub shape: Shape,
}

/// An enum's variant, or with no name a struct.
#[doc(hidden)]
pub struct Variant {
    pub name: Option<&'static str>,
    pub fields: &'static [FieldInfo],
}

/// What the run file is told about an event.
#[doc(hidden)]
pub struct Schema {
    pub fields: &'static [FieldInfo],
    pub variants: &'static [Variant],
    pub decoding: Option<Decoding>,
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Decoding {
    pub(crate) decode: Decode,
    /// Runs all decoders over the events that are new in the trace.
    pub(crate) catch_up: fn(),
}

impl Schema {
    pub const fn new(fields: &'static [FieldInfo], variants: &'static [Variant]) -> Self {
        Self { fields, variants, decoding: None }
    }

    /// Each variant with its outcome's number.
    pub(crate) fn outcomes(&self) -> impl Iterator<Item = (u32, &'static Variant)> {
        let numbered = (FIRST_VARIANT..).zip(self.variants);
        numbered.map(|(number, variant)| (if variant.name.is_some() { number } else { PLAIN }, variant))
    }

    /// How many fields a row of this outcome totals.
    pub(crate) fn sums(&self, outcome: u32) -> usize {
        let exit_fields =
            self.outcomes().filter(|&(number, _)| number == outcome).flat_map(|(_, variant)| variant.fields);
        self.fields.iter().chain(exit_fields).filter(|field| field.summed).count()
    }
}

/// A type as the run file describes it: a word, and for an option or an array the type inside.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Shape {
    pub(crate) word: u64,
    pub(crate) inner: Option<&'static Shape>,
}

impl Shape {
    pub(crate) const fn plain(code: u32, units: usize) -> Self {
        Self { word: pair(code, units as u32), inner: None }
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = u64> + Clone {
        std::iter::successors(Some(self), |shape| shape.inner).map(|shape| shape.word)
    }
}

/// From the event's fields, the index of its outcome's variant if it has one, and that outcome's fields.
#[doc(hidden)]
pub type Decode = for<'b> fn(Reader<'b>, Option<u32>, Reader<'b>) -> Option<String>;

/// The bytes of fields that are yet to be read.
#[doc(hidden)]
pub struct Reader<'b>(pub(crate) &'b [u8]);

impl<'b> Reader<'b> {
    pub(crate) fn number(&mut self, units: usize) -> Option<u128> {
        Some(self.0.split_off(..2 * units)?.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte)))
    }

    pub(crate) fn string(&mut self) -> Option<&'b str> {
        let length = self.number(1)? as usize;
        str::from_utf8(self.0.split_off(..length.next_multiple_of(2))?.get(..length)?).ok()
    }
}
