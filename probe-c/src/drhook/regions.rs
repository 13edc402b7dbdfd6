//! One thread's regions by name. The key is a name's bytes. Its address is only a hint, since programs reuse buffers.
//!
//! Blanks around a name are dropped, a null or blank one is `(unnamed)`, and a byte that is not UTF-8 is spelt `\xE9`.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use probe::__private::Site;
use probe::host::{self, Description};
use probe_format::Kind;
use rustc_hash::FxHashMap;

use crate::text::{self, Decoded};
use crate::{guarded, openmp};

/// The cache starts again at this size, so that names made from data cannot fill the memory.
const MOST_BYTES: usize = 16 << 20;
/// What an entry takes beyond its texts, roughly.
const ENTRY_BYTES: usize = 160;
const HINT_BITS: u32 = 10;
/// Handles are whole numbers from here on: harmless under traps, exact in single precision, and unlike a cleared variable.
const FIRST_HANDLE: u32 = 7_000_000;

pub struct Region {
    padded_name: Rc<[u8]>,
    /// Without padding.
    pub name: Box<[u8]>,
    pub file: Box<[u8]>,
    pub site: &'static Site,
    pub id: u32,
    /// As in DrHook, all calls of a region have the same handle, so a recursive routine may keep it in a static.
    pub handle: f64,
    /// The most threads that one call, with an array of handles, has stood for.
    pub threads: Cell<u32>,
    sizes: OnceCell<Option<&'static Site>>,
}

/// The name of the counter that sums a region's sizes.
pub fn size_counter(region: impl std::fmt::Display) -> String {
    format!("{region} size")
}

fn describe<'a>(name: &'a str, file: &'a str) -> Description<'a> {
    Description { name, cpp_path: None, level: 0, category: "user", file, line: 0 }
}

impl Region {
    pub fn add_size(&self, size: u64) {
        let register = || {
            let (name, file) = (size_counter(Decoded(&self.name)), Decoded(&self.file).to_string());
            host::counter(Kind::Sum, describe(&name, &file), "The sizes given to DrHook on leaving the region.")
        };
        self.sizes.get_or_init(|| guarded(register)?).inspect(|sum| host::add(sum, size));
    }
}

pub struct Regions {
    by_name: FxHashMap<Rc<[u8]>, Rc<Region>>,
    /// What was last found at such an address. Most names are constants, and this saves hashing them.
    hints: [Option<Rc<Region>>; 1 << HINT_BITS],
    bytes: usize,
}

impl Default for Regions {
    fn default() -> Self {
        Self { by_name: FxHashMap::default(), hints: [const { None }; 1 << HINT_BITS], bytes: 0 }
    }
}

#[inline(always)]
fn hint_for(name: &[u8]) -> usize {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    ((name.as_ptr().addr() as u64).wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - HINT_BITS)) as usize
}

/// As `==`, which for short names spends more on calling `memcmp` than on comparing.
#[inline(always)]
fn same(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        let last = one.len() - N;
        one[..N] == other[..N] && one[last..][..N] == other[last..][..N]
    }
    match one.len() {
        length if length != other.len() => false,
        16..=32 => same_ends::<16>(one, other),
        8..16 => same_ends::<8>(one, other),
        4..8 => same_ends::<4>(one, other),
        _ => one == other,
    }
}

impl Regions {
    /// The region, if this name was last seen at this address.
    #[inline(always)]
    pub fn hinted(&self, padded_name: &[u8]) -> Option<&Rc<Region>> {
        self.hints[hint_for(padded_name)].as_ref().filter(|region| same(padded_name, &region.padded_name))
    }

    pub fn get<'a>(&mut self, padded_name: &[u8], file: impl FnOnce() -> &'a [u8]) -> Option<Rc<Region>> {
        let region = self.by_name.get(padded_name).cloned().or_else(|| guarded(|| self.add(padded_name, file()))?)?;
        self.hints[hint_for(padded_name)] = Some(Rc::clone(&region));
        Some(region)
    }

    #[cold]
    fn add(&mut self, padded_name: &[u8], file: &[u8]) -> Option<Rc<Region>> {
        let (name, file) = (text::name(padded_name), text::unpadded(file));
        let (site, id) = host::region(describe(&Decoded(name).to_string(), &Decoded(file).to_string()))?;
        openmp::follow_for(id);
        let handle = FIRST_HANDLE.wrapping_add(id).into();
        let region = Rc::new(Region {
            padded_name: padded_name.into(),
            name: name.into(),
            file: file.into(),
            site,
            id,
            handle,
            threads: Cell::new(1),
            sizes: OnceCell::new(),
        });
        if self.bytes > MOST_BYTES {
            self.by_name.clear();
            self.hints.fill(None);
            self.bytes = 0;
        }
        self.bytes += ENTRY_BYTES + padded_name.len() + name.len() + file.len();
        self.by_name.insert(Rc::clone(&region.padded_name), Rc::clone(&region));
        Some(region)
    }
}

#[cfg(test)]
mod tests {
    use super::same;

    #[test]
    fn names_differ_in_any_byte_and_in_length() {
        for length in 0..40 {
            let name = vec![b'a'; length];
            assert!(same(&name, &name.clone()) && !same(&name, &vec![b'a'; length + 1]));
            for at in 0..length {
                let mut other = name.clone();
                other[at] = b'b';
                assert!(!same(&name, &other), "byte {at} of {length}");
            }
        }
    }
}
