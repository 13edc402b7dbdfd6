//! What programs, generated code and the other languages call. `lib.rs` says which of it is public.

#[allow(unsafe_code)]
pub mod allocator;
pub mod catalog;
pub mod counter;
#[allow(missing_docs, reason = "only generated code sees it")]
mod entries;
pub mod event;
#[allow(missing_docs, reason = "only probe-c and probe-tracing see it")]
pub mod host;
#[cfg(feature = "mpi")]
pub mod mpi;
#[allow(unsafe_code)]
pub mod parent;
#[allow(unsafe_code)]
pub mod polled;
#[cfg(feature = "ranks")]
#[allow(missing_docs, reason = "only `host` shows it")]
pub mod ranks;
pub mod region;
pub mod run;
pub mod snapshot;
#[allow(missing_docs, reason = "only `host` shows it")]
mod span;
pub mod stack;
#[allow(unsafe_code)]
mod wrappers;
