//! One thread's regions by name. The key is a name's bytes and never its address, since programs reuse buffers.

use std::cell::OnceCell;
use std::rc::Rc;

use probe::__private::Site;
use probe::host::{self, Description};
use probe_format::Kind;
use rustc_hash::FxHashMap;

use crate::guarded;
use crate::text::{self, Decoded};

/// The cache starts again at this size, so that names made from data cannot fill the memory.
const MOST_BYTES: usize = 16 << 20;
/// What an entry takes beyond its texts, roughly.
const ENTRY_BYTES: usize = 160;
/// Handles are whole numbers from here on: harmless under traps, exact in single precision, and unlike a cleared variable.
const FIRST_HANDLE: u32 = 7_000_000;

pub struct Region {
    /// Without padding.
    pub name: Box<[u8]>,
    pub file: Box<[u8]>,
    pub site: &'static Site,
    pub id: u32,
    /// As in DrHook, all calls of a region have the same handle, so a recursive routine may keep it in a static.
    pub handle: f64,
    sizes: OnceCell<Option<&'static Site>>,
}

/// The name of the counter that sums a region's sizes.
pub fn size_counter(region: impl std::fmt::Display) -> String {
    format!("{region} size")
}

fn describe<'a>(name: &'a str, file: &'a str) -> Description<'a> {
    Description { name, level: 0, category: "user", file, line: 0 }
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

#[derive(Default)]
pub struct Regions {
    by_name: FxHashMap<Box<[u8]>, Rc<Region>>,
    bytes: usize,
}

impl Regions {
    #[inline]
    pub fn get<'a>(&mut self, padded_name: &[u8], file: impl FnOnce() -> &'a [u8]) -> Option<Rc<Region>> {
        self.by_name.get(padded_name).cloned().or_else(|| guarded(|| self.add(padded_name, file()))?)
    }

    #[cold]
    fn add(&mut self, padded_name: &[u8], file: &[u8]) -> Option<Rc<Region>> {
        let (name, file) = (text::name(padded_name), text::unpadded(file));
        let (site, id) = host::region(describe(&Decoded(name).to_string(), &Decoded(file).to_string()))?;
        let handle = FIRST_HANDLE.wrapping_add(id).into();
        let region = Rc::new(Region { name: name.into(), file: file.into(), site, id, handle, sizes: OnceCell::new() });
        if self.bytes > MOST_BYTES {
            *self = Self::default();
        }
        self.bytes += ENTRY_BYTES + padded_name.len() + name.len() + file.len();
        self.by_name.insert(padded_name.into(), Rc::clone(&region));
        Some(region)
    }
}
