//! The programs and libraries that samples have found running. Each is published once, when it is first met.

use std::ops::Range;

use probe_format::layout::{object, pack, sample};

use super::Shared;
use crate::memory::List;
use crate::sys::{Code, FileIdentity, profiling};

/// A program that loads and unloads libraries for ever must not fill the file with them.
const MOST_MAPPINGS: u32 = 4096;

/// A part of an object in memory. It never changes, so any thread may keep it.
pub(super) struct Mapping {
    addresses: Range<usize>,
    offset: u64,
    path: &'static [u8],
    file: FileIdentity,
    may_change: bool,
    object: u32,
}

impl Mapping {
    pub fn holds(&self, address: usize) -> bool {
        self.addresses.contains(&address)
            && (!self.may_change || profiling::is_still_mapped(&self.addresses, self.path))
    }

    /// The object's id, and the offset in its file.
    pub fn place(&self, address: usize) -> (u32, u64) {
        match self.object {
            sample::NO_OBJECT => (sample::NO_OBJECT, sample::UNPLACED),
            object => (object, self.offset + (address - self.addresses.start) as u64),
        }
    }
}

pub(super) struct Objects {
    /// The newest first.
    pub mappings: List<Mapping>,
    count: u32,
    /// Not on the stack, of which a signal handler may have little.
    buffer: Option<&'static mut [u8]>,
}

impl Objects {
    pub const fn new() -> Self {
        Self { mappings: List::EMPTY, count: 0, buffer: None }
    }
}

impl Shared {
    /// `None` if the system does not say, or there is no room.
    pub(super) fn mapping_at(&mut self, address: usize) -> Option<&'static Mapping> {
        let Self { objects: Objects { mappings, count, buffer }, store, catalog, control, .. } = self;
        if let Some(known) = mappings.iter().find(|known| known.holds(address)) {
            return Some(known);
        }
        let (store, arena) = (store.as_mut().filter(|_| *count < MOST_MAPPINGS && !control.finished)?, catalog.arena());
        if buffer.is_none() {
            *buffer = arena.slice(profiling::CODE_BUFFER_BYTES, |_| 0);
        }
        let Code { addresses, offset, path, file, may_change } = profiling::code_at(address, buffer.as_mut()?)?;
        *count += 1;
        let (object, path) = match mappings.iter().find(|known| (known.path, known.file) == (path, file)) {
            Some(known) => (known.object, known.path),
            None if path.is_empty() => (sample::NO_OBJECT, &[][..]),
            None => {
                let head = [(*count).into(), file.bytes, file.modified_ns, file.checksum, path.len() as u64];
                store.block(
                    object::KIND,
                    1 + head.len() + path.len().div_ceil(8),
                    head.into_iter().chain(pack(path)),
                )?;
                (*count, arena.bytes(path)?)
            }
        };
        mappings.push(arena, Mapping { addresses, offset, path, file, may_change, object })
    }
}
