//! The compiler's own diagnostics come once, on the user's tokens.
#![deny(unused)]

#[probe::region]
fn plain(ignored: u8) {}

#[probe::region]
async fn later(ignored: u8, mut fixed: u8, (left, _): (u8, u8)) -> u8 {
    fixed
}

fn main() {
    plain(0);
    drop(later(0, 0, (0, 0)));
}
