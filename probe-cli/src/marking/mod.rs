//! Marks packages as Cargo compiles them, without changing their files.
//!
//! `project` sets up Cargo, which then calls this same program in place of rustc: that is `wrapper`. For a chosen package
//! it has `scan` find the functions, `mirror` write marked copies of their files, and `runtime` build the recorder that
//! the command carries. `invocation` is one call of the compiler, and `place` says where all this is kept.

mod invocation;
mod mirror;
mod place;
mod project;
mod runtime;
mod scan;
mod wrapper;

pub use project::Project;
pub use wrapper::stand_in;
