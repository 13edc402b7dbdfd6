//! Steers its own run for `tests/control.rs`. Its first argument names a scenario.

mod inside;
mod probes;
mod windows;

use std::alloc::System;

#[global_allocator]
static ALLOCATOR: probe::Allocator<System> = probe::Allocator::new(System);

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "pause-counts" => windows::pause_counts(),
        "pause-times" => windows::pause_times(),
        "pause-edges" => windows::pause_edges(),
        "reset" => windows::reset(),
        "storm" => windows::storm(),
        "levels" => inside::levels(),
        "switched-off" => inside::switched_off(),
        "finish" => inside::finish(),
        "metadata" => inside::metadata(),
        "stack" => inside::stack(),
        "catalog" => inside::catalog(),
        "snapshot" => inside::snapshot(),
        "since" => inside::since(),
        "allocate" => inside::allocate(),
        other => panic!("no such scenario: {other}"),
    }
}
