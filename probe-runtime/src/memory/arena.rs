//! Private memory, straight from the system and never freed.
//!
//! The recorder cannot use the program's allocator: a probe may sit inside it, or in a signal handler that interrupted
//! it. Never freeing makes every reference `'static`, so the rest of the recorder is safe code over `Cell`s.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::sys::{self, unless_out_of_memory};

const FIRST_BYTES: usize = 64 << 10;
const MOST_BYTES: usize = 4 << 20;

/// A bump allocator. Each thread has its own, so that no two write to one cache line.
pub struct Arena {
    next: Cell<*mut u8>,
    left: Cell<usize>,
    growth: Cell<usize>,
    used: Cell<usize>,
}

impl Arena {
    pub const fn new() -> Self {
        Self {
            next: Cell::new(ptr::null_mut()),
            left: Cell::new(0),
            growth: Cell::new(FIRST_BYTES),
            used: Cell::new(0),
        }
    }

    /// Goes on where `other` has got to, so that an arena can move into memory of its own.
    pub fn take_over(&self, other: Self) {
        self.next.set(other.next.get());
        self.left.set(other.left.get());
        self.growth.set(other.growth.get());
        self.used.set(other.used.get());
    }

    pub fn used_bytes(&self) -> usize {
        self.used.get()
    }

    #[inline(never)]
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        let padding = self.next.get().addr().wrapping_neg() % layout.align();
        let mut needed = padding.checked_add(layout.size())?;
        if self.left.get() <= needed {
            // A mapping is aligned to a page, which is more than any of our types asks for.
            let bytes = layout.size().max(self.growth.get());
            self.next.set(unless_out_of_memory(sys::map_private(bytes))?.as_ptr());
            self.left.set(bytes);
            self.growth.set(MOST_BYTES.min(self.growth.get() * 2));
            needed = layout.size();
        }
        self.left.set(self.left.get() - needed);
        self.used.set(self.used.get() + needed);
        let end = self.next.get().wrapping_add(needed);
        self.next.set(end);
        NonNull::new(end.wrapping_sub(layout.size()))
    }

    /// `None`, here and below, if the system has no memory to give.
    pub fn keep<T>(&self, value: T) -> Option<&'static T> {
        let place = self.allocate(Layout::new::<T>()).map(NonNull::cast::<T>);
        let original = &raw const value;
        // SAFETY: the place is fresh, fits a `T`, and is never unmapped or handed out again. The original is forgotten.
        // To move it instead, a debug build would take several times its size in stack.
        let kept = place.map(|place| unsafe {
            place.as_ptr().copy_from_nonoverlapping(original, 1);
            place.as_ref()
        });
        std::mem::forget(value);
        kept
    }

    pub fn slice<T>(&self, length: usize, mut element: impl FnMut(usize) -> T) -> Option<&'static mut [T]> {
        let place = self.allocate(Layout::array::<T>(length).ok()?)?.cast::<T>();
        // SAFETY: as in `keep`, for `length` elements, all of which are written before the slice is made.
        unsafe {
            (0..length).for_each(|index| place.add(index).write(element(index)));
            Some(NonNull::slice_from_raw_parts(place, length).as_mut())
        }
    }

    #[inline(never)]
    pub fn bytes(&self, bytes: &[u8]) -> Option<&'static [u8]> {
        self.slice(bytes.len(), |index| bytes[index]).map(|copy| &*copy)
    }

    /// The bytes, and then so many zeros.
    pub fn collect(&self, mut bytes: impl Iterator<Item = u8> + Clone, zeros: usize) -> Option<&'static [u8]> {
        self.slice(bytes.clone().count() + zeros, |_| bytes.next().unwrap_or(0)).map(|copy| &*copy)
    }

    pub fn text(&self, text: &str) -> Option<&'static str> {
        str::from_utf8(self.bytes(text.as_bytes())?).ok()
    }
}

/// Empties the entries, and gives the whole pages among them back to the system.
pub(super) fn clear<T>(entries: &'static [Cell<Option<&T>>]) {
    entries.iter().for_each(|entry| entry.set(None));
    // SAFETY: `None` is all zeros for a reference, and cells may be written through a shared one.
    unsafe { sys::release_zeros(entries.as_ptr().cast_mut().cast(), size_of_val(entries)) }
}

/// A list in an arena, newest first. A copy keeps its items while the original grows.
pub struct List<T: 'static>(Option<&'static (T, List<T>)>);

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<T> List<T> {
    pub const EMPTY: Self = Self(None);

    pub fn push(&mut self, arena: &Arena, item: T) -> Option<&'static T> {
        let link = arena.keep((item, *self))?;
        self.0 = Some(link);
        Some(&link.0)
    }

    pub fn pop(&mut self) -> Option<&'static T> {
        let (item, rest) = self.0?;
        *self = *rest;
        Some(item)
    }

    pub fn iter(self) -> impl Iterator<Item = &'static T> + Clone {
        std::iter::successors(self.0, |(_, rest)| rest.0).map(|(item, _)| item)
    }
}
