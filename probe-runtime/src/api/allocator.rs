//! Counts allocations for each region.

use std::alloc::{GlobalAlloc, Layout, System};

use probe_format::metrics::ALLOCATIONS;

use crate::{recorder, store};

/// Wraps an allocator, and adds the number of allocations and their bytes to each region.
///
/// An allocation counts for the innermost open region alone. A reallocation counts as one of its new size.
///
/// ```
/// use std::alloc::System;
///
/// #[global_allocator]
/// static ALLOCATOR: probe::Allocator<System> = probe::Allocator::new(System);
/// # fn main() {}
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Allocator<A = System>(A);

impl<A> Allocator<A> {
    /// Counts what `inner` allocates.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

#[inline]
fn counted(memory: *mut u8, bytes: usize) -> *mut u8 {
    // Only with this flag does a count of zero mean something.
    store::note_use(ALLOCATIONS.flag);
    if !memory.is_null() {
        recorder::charge(&ALLOCATIONS, [1, bytes as u64]);
    }
    memory
}

// SAFETY: every call goes to `A` unchanged, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `A` needs.
        counted(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        counted(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        counted(unsafe { self.0.realloc(memory, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { self.0.dealloc(memory, layout) }
    }
}
