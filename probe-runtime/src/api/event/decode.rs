//! Rebuilds an event from its raw fields, for its decoder.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::catalog::{Decode, Decoding, Reader, Schema};
use crate::control::decode_new_events;

impl Schema {
    pub const fn decoded_by(self, decode: Decode) -> Self {
        Self { decoding: Some(Decoding { decode, catch_up: decode_new_events }), ..self }
    }
}

/// Keeps a string for a field that borrows.
#[doc(hidden)]
pub fn borrowed(text: &str) -> &str {
    text
}

/// Keeps a string for a `&'static str`. The program had only so many of those, so the set stays small.
#[doc(hidden)]
pub fn interned(text: &str) -> &'static str {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    kept.get(text).copied().unwrap_or_else(|| {
        let text: &str = text.to_owned().leak();
        kept.insert(text);
        text
    })
}

/// The outcome, if the interval ended with one. The outer `None` is for bytes that cannot be read.
#[doc(hidden)]
pub fn read_outcome<'b, O>(
    variant: Option<u32>,
    fields: Reader<'b>,
    read: fn(u32, Reader<'b>) -> Option<O>,
) -> Option<Option<O>> {
    variant.map_or(Some(None), |variant| read(variant, fields).map(Some))
}

/// A function of either signature. `Arguments` only keeps the two implementations apart.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "this is not a decoder for `{E}`",
    label = "wrong signature",
    note = "a decoder is `fn(&{E}) -> String`; with `#[event(outcome = O)]` it may be `fn(&{E}, Option<&O>) -> String`"
)]
pub trait Decoder<E, O, Arguments> {
    fn decode(event: &E, outcome: Option<O>, decoder: Self) -> String;
}

#[diagnostic::do_not_recommend]
impl<E, O, F: Fn(&E) -> String> Decoder<E, O, [(); 1]> for F {
    fn decode(event: &E, _: Option<O>, decoder: Self) -> String {
        decoder(event)
    }
}

#[diagnostic::do_not_recommend]
impl<E, O, F: Fn(&E, Option<&O>) -> String> Decoder<E, O, [(); 2]> for F {
    fn decode(event: &E, outcome: Option<O>, decoder: Self) -> String {
        decoder(event, outcome.as_ref())
    }
}
