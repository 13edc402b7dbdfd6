//! Rust calls Fortran, which calls Rust.

// This links the C interface into the runtime that the Rust probes use.
use probe_c as _;

unsafe extern "C" {
    safe fn integrate(points: i32) -> f64;
}

/// A curve with an area of pi.
#[probe::region(level = 2)]
#[unsafe(no_mangle)]
pub extern "C" fn height(x: f64) -> f64 {
    4.0 / (1.0 + x * x)
}

/// The area, extrapolated from two grids.
#[probe::region]
#[unsafe(no_mangle)]
pub extern "C" fn refine() -> f64 {
    let (coarse, fine) = (integrate(100), integrate(200));
    fine + (fine - coarse) / 3.0
}
