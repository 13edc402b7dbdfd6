//! With the feature `library`, the cases are compiled here, where a thread-local costs more than in an executable.

#[cfg(feature = "library")]
pub mod cases;
