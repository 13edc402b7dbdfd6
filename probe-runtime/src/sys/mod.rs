//! Everything that the recorder asks of the system. The platform is chosen here and nowhere else.
//!
//! These functions leave `errno` as it was and never use the program's allocator, but for `only_heartbeats_remain` and
//! the portable `arguments`.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(not(unix), path = "inert.rs")]
mod platform;

pub use platform::*;
