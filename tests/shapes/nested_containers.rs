//! What a container passes over, how inner attributes replace it, and where the names in its arguments are looked up.
// expect: in_skipped_impl 0
// expect: in_skipped_trait 0
// expect: in_skipped_module 0
// expect: renamed_skip 0
// expect: bare 0
// switched: outermost 2 task
// switched: deepest 2 task
// switched: after_braces 2 task
// switched: replaced 0 internal
// switched: renamed 5 user
// switched: in_finer_impl 7 user
// switched: marked_again 1 user
// switched: relative 3 task
#![deny(warnings)]
use probe as tools;

const FINE: u8 = 2;
const TASK: &str = "task";

#[probe::region(level = FINE, category = TASK)]
mod outer {
    #![allow(dead_code)]
    use probe::region as timed;

    pub struct Grid<const N: usize>;
    const CHOSEN: fn() -> u8 = if true { outermost } else { replaced };

    unsafe extern "C" {
        pub safe fn abs(n: i32) -> i32;
    }
    #[cfg(target_arch = "x86_64")]
    #[unsafe(naked)]
    pub extern "C" fn bare() {
        core::arch::naked_asm!("ret")
    }
    pub fn outermost() -> u8 { 1 }
    #[probe::region(category = "internal")]
    pub fn replaced() -> u8 { 1 }
    #[timed(level = 5)]
    pub fn renamed() -> u8 { 1 }
    #[cfg_attr(all(), timed(skip))]
    pub fn renamed_skip() -> u8 { 1 }

    impl Grid<{ 1 + 1 }> where Self: Sized {
        pub fn after_braces() -> Grid<{ 1 + 1 }> { Grid }
    }
    #[timed(skip)]
    impl Grid<0> {
        pub fn in_skipped_impl() -> u8 { 1 }
        #[timed(level = 1)]
        pub fn marked_again() -> u8 { 1 }
    }
    #[cfg_attr(all(), timed(level = 7))]
    impl Grid<1> {
        pub fn in_finer_impl() -> u8 { 1 }
    }
    #[timed(skip)]
    pub trait Skipped {
        fn in_skipped_trait() -> u8 { 1 }
    }
    impl Skipped for u8 {}
    #[timed(skip)]
    pub mod skipped {
        pub fn in_skipped_module() -> u8 { 1 }
    }
    pub mod deeper {
        const FINE: u8 = 9;
        pub mod still {
            pub fn deepest() -> u8 { 1 }
        }
    }
}

mod parent {
    const STEP: u8 = 1;

    #[probe::region(level = super::FINE + self::STEP, category = super::TASK, crate = super::tools)]
    pub mod child {
        pub mod grandchild {
            pub fn relative() -> u8 { 1 }
        }
    }
}

fn main() {
    use outer::*;
    #[cfg(target_arch = "x86_64")]
    bare();
    Grid::after_braces();
    let functions = [outermost, replaced, renamed, renamed_skip, Grid::in_skipped_impl, Grid::marked_again, Grid::in_finer_impl,
        u8::in_skipped_trait, skipped::in_skipped_module, deeper::still::deepest, parent::child::grandchild::relative];
    assert_eq!(functions.map(|function| function()), [1; 11]);
    assert_eq!(abs(-1), 1);
}
