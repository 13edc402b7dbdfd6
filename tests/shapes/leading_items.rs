//! Items at the head of a body stay ahead of the region's guard, and all code that runs comes after it.
// within: every_kind work 2
// within: constant_block work 1
// within: unsafe_block work 1
// within: only_looks_like_union work 1
// within: braces_in_a_constant work 1
// expect: only_items 1
#![allow(dead_code, unused_unsafe)]
use probe::region;

#[region]
fn work() -> u8 { 1 }

#[region]
fn every_kind() -> u8 {
    use std::cell::Cell;
    const ONE: u8 = 1;
    static TWO: u8 = 2;
    #[derive(Default)]
    pub(crate) struct Pair<T>(T, T) where T: Copy;
    enum Never {}
    union Bits { number: u8 }
    type Small = u8;
    const fn three() -> Small { 3 }
    unsafe extern "C" {}
    mod nothing {}
    trait Marker {}
    impl<T: Copy> Marker for Pair<T> {}
    macro_rules! four { () => { 4 } }
    thread_local!(static FIVE: Cell<u8> = const { Cell::new(5) });
    work();
    work() + ONE + TWO + three() + four!() + FIVE.get()
}

#[region]
fn constant_block() -> u8 { const { 1u8 }.max(work()) }

#[region]
fn unsafe_block() -> u8 { unsafe { work() } }

#[region]
fn only_looks_like_union(union: u8) -> u8 { union as u8 + work() }

#[region]
fn braces_in_a_constant() -> u8 {
    const ONE: u8 = if true { 1 } else { 2 };
    ONE * work()
}

#[region]
fn only_items() {
    struct Unused;
}

fn main() {
    only_items();
    assert_eq!(every_kind() + constant_block() + unsafe_block() + only_looks_like_union(1) + braces_in_a_constant(), 21);
}
