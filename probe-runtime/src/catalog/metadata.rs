//! What the program has said about its run. It is kept apart from any session, which may start later or after a fork.

use std::cell::Cell;

use probe_format::layout::fact;
use probe_format::schema::CUT_MARK;

use crate::memory::{Arena, Table, intern};
use crate::store::Store;
use crate::sys::{prefix, warn};

const MAX_TEXT_BYTES: usize = 64 << 10;
/// Each change of a value takes new room, so a program that changes one in a loop needs a bound.
const MAX_BYTES: usize = 16 << 20;
/// What an entry takes beyond its texts, roughly.
const ENTRY_BYTES: usize = 64;

pub struct Metadata {
    entries: Table<(&'static str, Cell<&'static str>)>,
    bytes: usize,
}

/// A copy, cut and marked if it is too long.
fn keep(text: &str, arena: &Arena) -> Option<&'static str> {
    let kept = prefix(text, MAX_TEXT_BYTES);
    let bytes = kept.bytes().chain(if kept.len() < text.len() { CUT_MARK } else { "" }.bytes());
    str::from_utf8(arena.collect(bytes, 0)?).ok()
}

impl Metadata {
    pub const fn new() -> Self {
        Self { entries: Table::new(), bytes: 0 }
    }

    pub fn note(&mut self, key: &str, value: &str, arena: &Arena, store: Option<&mut Store>) -> Option<()> {
        let had_room = self.bytes <= MAX_BYTES;
        let mut is_new = false;
        let same_key = |(known, _): &(&str, _)| prefix(known, MAX_TEXT_BYTES) == prefix(key, MAX_TEXT_BYTES);
        let (key, known) = intern(&self.entries, key, same_key, arena, || {
            is_new = true;
            had_room.then(|| arena.keep((keep(key, arena)?, Cell::new(""))))?
        })?;
        (had_room && (is_new || known.get() != value)).then_some(())?;
        known.set(keep(value, arena)?);
        self.bytes += ENTRY_BYTES + key.len() + known.get().len();
        if self.bytes > MAX_BYTES {
            warn(format_args!("the metadata has passed {} MiB; further changes to it are left out", MAX_BYTES >> 20));
        }
        store?.texts(fact::METADATA_KIND, key, known.get());
        Some(())
    }

    pub fn publish_all(&self, store: &mut Store) {
        self.entries.values().for_each(|(key, value)| store.texts(fact::METADATA_KIND, key, value.get()));
    }
}
