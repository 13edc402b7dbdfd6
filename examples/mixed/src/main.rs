//! A Rust main program over Fortran: `DR_HOOK=1 PROBE_REPORT=tree cargo run --release`.

#[probe::region]
fn main() {
    println!("pi is {:.6}", mixed::refine());
}
