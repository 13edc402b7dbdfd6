//! Counts allocations for each region.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::recorder;

static IN_USE: AtomicBool = AtomicBool::new(false);

/// Whether the program allocates through an [`Allocator`], so that a count of zero means something.
pub(crate) fn is_in_use() -> bool {
    IN_USE.load(Relaxed)
}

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
    // Storing only once keeps the flag's cache line shared.
    if !is_in_use() {
        IN_USE.store(true, Relaxed);
    }
    if !memory.is_null() {
        recorder::count_allocation(bytes);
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
