//! Hints for the hot path, to the compiler and to the processor. None changes what the code does.

/// Marks the branch that calls it as unlikely. `std::hint::cold_path` is newer than the oldest Rust that we support.
#[cold]
#[inline(always)]
pub fn seldom() {}

/// Starts a load that the next reading of the counter does not wait for.
#[inline(always)]
pub fn prefetch<T>(_thing: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(_thing).cast());
    }
}
