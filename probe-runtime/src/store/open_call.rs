//! The two published words of an open call or phase: whose it is, and since when.
//!
//! The order of these stores is what lets a reader add the time so far to the sums, and count none of it twice.

use std::sync::atomic::Ordering::{Release, SeqCst};
use std::sync::atomic::{compiler_fence, fence};

use probe_format::layout::frames::ENDING;

use crate::sys::Word;

#[derive(Clone, Copy)]
pub struct OpenCall(pub &'static [Word; 2]);

impl OpenCall {
    #[inline(always)]
    pub fn begin(self, id: u64, start: u64) {
        self.0[1].set(start);
        self.0[0].publish(id);
    }

    #[inline(always)]
    pub fn begin_untimed(self, id: u64) {
        self.0[0].publish(id);
    }

    /// Comes before the clock is read for the end. Should the thread lose its core after that reading, a live reader
    /// would otherwise let the call last longer than it will be recorded to.
    #[inline(always)]
    pub fn announce_end(self) {
        self.0[0].set(self.0[0].get() | ENDING);
        compiler_fence(SeqCst);
    }

    #[inline(always)]
    pub fn end(self, end: u64, add_to_sums: impl FnOnce()) {
        self.replace(0, end, add_to_sums);
    }

    /// The start moves up to the end first, so that the time is never both in the open call and in the sums.
    #[inline(always)]
    pub fn replace(self, next_id: u64, end: u64, add_to_sums: impl FnOnce()) {
        self.0[1].publish(end);
        // Without it, a processor with weaker ordering than x86 may show the sums first.
        fence(Release);
        add_to_sums();
        self.0[0].publish(next_id);
    }

    #[inline(always)]
    pub fn end_untimed(self) {
        self.0[0].set(0);
    }

    pub fn tick(self) -> u64 {
        self.0[1].get()
    }

    pub fn move_start(self, start: u64) {
        self.0[1].set(start);
    }
}
