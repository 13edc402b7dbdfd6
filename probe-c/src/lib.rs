//! The C and Fortran interface of probe, with DrHook's entry points.
//!
//! C and Fortran programs link it as `libprobe_c`. A Rust package that also links such code depends on this crate
//! instead and names it once, so that all languages share one runtime:
//!
//! ```
//! use probe_c as _;
//! ```
//!
//! The headers in `include` are the reference for every function. None of them unwinds.

#![cfg(unix)]
#![deny(unsafe_code)]

#[allow(unsafe_code)]
pub mod api;
mod cpp;
pub mod drhook;
#[allow(unsafe_code)]
mod loader;
#[allow(unsafe_code)]
mod mpi;
#[allow(unsafe_code)]
mod openmp;
mod stack;
#[allow(unsafe_code)]
mod text;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// For work that allocates. The program's allocator may panic, and C must not see that.
fn guarded<R>(work: impl FnOnce() -> R) -> Option<R> {
    probe::host::unrecorded(|| catch_unwind(AssertUnwindSafe(work)).ok())
}
