//! What is measured: the same tiny function, with one probe of each kind in it.

pub struct Case {
    pub name: &'static str,
    pub threads: usize,
    pub call: fn(u64) -> u64,
}

pub const CASES: &[Case] =
    &[Case { name: "region", threads: 1, call: region }, Case { name: "region", threads: 2, call: region }];

#[inline(always)]
pub fn mix(value: u64) -> u64 {
    value.wrapping_mul(31) ^ value >> 3
}

#[inline(never)]
#[probe::region]
fn region(value: u64) -> u64 {
    mix(value)
}
