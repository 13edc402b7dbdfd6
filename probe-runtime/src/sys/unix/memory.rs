//! Mappings. None that is used is ever unmapped, so all are `'static`.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

use super::{Errno, keeping_errno};
use crate::sys::Word;

const ANONYMOUS: c_int = libc::MAP_PRIVATE | libc::MAP_ANON;

/// # Safety
/// With `MAP_FIXED`, the range must be one of our own mappings, used only as atomics.
unsafe fn map(at: *const Word, bytes: usize, flags: c_int, file: (c_int, u64)) -> Result<*mut c_void, Errno> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: without `MAP_FIXED` the kernel picks free addresses; with it, the caller vouches for them.
    keeping_errno(|| match unsafe { libc::mmap(at.cast_mut().cast(), bytes, access, flags, file.0, file.1 as _) } {
        libc::MAP_FAILED => Err(Errno::last()),
        start => Ok(start),
    })
}

/// A whole mapping of words. Only this module makes one, so it is never a part of one, or other memory.
#[derive(Clone, Copy)]
pub struct Mapping(&'static [Word]);

impl Mapping {
    pub fn words(self) -> &'static [Word] {
        self.0
    }

    /// Puts zeroed memory in its place.
    pub fn blank(self) {
        let _ = self.replace(ANONYMOUS, (-1, 0));
    }

    /// Keeps the contents of a shared mapping, but lets no later store reach the file.
    pub(super) fn make_private(self, descriptor: c_int, offset: u64) -> Result<(), Errno> {
        self.replace(libc::MAP_PRIVATE, (descriptor, offset))
    }

    fn replace(self, flags: c_int, file: (c_int, u64)) -> Result<(), Errno> {
        // SAFETY: the range is a mapping of ours, and atomics may change under their users.
        unsafe { map(self.0.as_ptr(), size_of_val(self.0), flags | libc::MAP_FIXED, file) }.map(drop)
    }
}

fn map_fresh_words(bytes: usize, flags: c_int, file: (c_int, u64)) -> Result<Mapping, Errno> {
    // SAFETY: the mapping is new, aligned and never unmapped, and any bits are valid atomics.
    unsafe { Ok(Mapping(std::slice::from_raw_parts(map(ptr::null(), bytes, flags, file)?.cast(), bytes / 8))) }
}

/// Zeroed memory.
pub fn map_private(bytes: usize) -> Option<NonNull<u8>> {
    // SAFETY: there is no `MAP_FIXED`.
    NonNull::new(unsafe { map(ptr::null(), bytes, ANONYMOUS, (-1, 0)) }.ok()?.cast())
}

/// Lets the system take back the whole pages in a range. They read as zeros afterwards, or stay as they are.
///
/// # Safety
/// The range must be all zeros, writable, and in private memory.
pub unsafe fn release_zeros(start: *mut u8, bytes: usize) {
    // SAFETY: the call only reads a value.
    let page = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).unwrap_or(usize::MAX).max(1);
    let skipped = start.addr().wrapping_neg() % page;
    let whole = bytes.saturating_sub(skipped) / page * page;
    if whole > 0 {
        // SAFETY: the pages are inside the range, and what they read as does not change.
        keeping_errno(|| unsafe { libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_DONTNEED) });
    }
}

/// Zeroed words that belong to no file.
pub fn map_words(bytes: usize) -> Option<Mapping> {
    map_fresh_words(bytes, ANONYMOUS, (-1, 0)).ok()
}

/// Address space that nothing refers to, held until this is dropped.
pub struct Reserve {
    start: usize,
    bytes: usize,
}

impl Reserve {
    pub fn new(bytes: usize) -> Option<Self> {
        map_private(bytes).map(|start| Self { start: start.addr().get(), bytes })
    }
}

impl Drop for Reserve {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no pointer into it was ever given out.
        keeping_errno(|| unsafe { libc::munmap(ptr::without_provenance_mut(self.start), self.bytes) });
    }
}

pub(super) fn map_shared(descriptor: c_int, offset: u64, bytes: usize) -> Result<Mapping, Errno> {
    map_fresh_words(bytes, libc::MAP_SHARED, (descriptor, offset))
}

/// Maps a page of a file as [`map_shared`] would, and lets it go untouched.
pub(super) fn try_sharing(descriptor: c_int) -> Result<(), Errno> {
    // SAFETY: there is no `MAP_FIXED`.
    let start = unsafe { map(ptr::null(), 1, libc::MAP_SHARED, (descriptor, 0)) }?;
    drop(Reserve { start: start.addr(), bytes: 1 });
    Ok(())
}
