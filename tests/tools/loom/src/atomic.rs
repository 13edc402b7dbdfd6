//! Loom's atomics, under the names that the recorder uses.

use std::sync::atomic as is_fast;

pub use is_fast::compiler_fence;
pub use loom::sync::atomic::{AtomicU64, Ordering, fence};

/// Leaves out stores that change nothing. Loom would branch on each, and a chunk's opening is mostly the same units.
#[derive(Default)]
pub struct AtomicU16 {
    shared: loom::sync::atomic::AtomicU16,
    latest: is_fast::AtomicU16,
}

impl AtomicU16 {
    pub fn store(&self, value: u16, order: Ordering) {
        if self.latest.swap(value, Ordering::Relaxed) != value {
            self.shared.store(value, order);
        }
    }

    pub fn load(&self, order: Ordering) -> u16 {
        self.shared.load(order)
    }

    /// What the writer itself reads.
    pub fn latest(&self) -> u16 {
        self.latest.load(Ordering::Relaxed)
    }
}
