//! A library without `std`.
#![no_std]
#![forbid(unsafe_code, unused_crate_dependencies)]
#![deny(warnings)]

mod grid;

pub use grid::{Grid, Strip};

/// ```
/// assert_eq!(solver::double(2), 4);
/// ```
pub fn double(value: u64) -> u64 {
    2 * value
}

#[test]
fn doubles() {
    assert_eq!(double(3), 6);
}
