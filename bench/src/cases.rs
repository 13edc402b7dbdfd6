//! What is measured: the same tiny function, with one probe of each kind in it.

pub struct Case {
    pub name: &'static str,
    pub threads: usize,
    pub call: fn(u64) -> u64,
}

pub const CASES: &[Case] = &[
    Case { name: "region", threads: 1, call: region },
    Case { name: "region", threads: 2, call: region },
    Case { name: "interval with two integer fields", threads: 1, call: interval },
    Case { name: "instant with two integer fields", threads: 1, call: instant },
    Case { name: "phase switch", threads: 1, call: phase },
    Case { name: "`Sum::add`", threads: 1, call: sum },
    Case { name: "`Sum::add`", threads: 2, call: sum },
];

#[inline(always)]
pub fn mix(value: u64) -> u64 {
    value.wrapping_mul(31) ^ value >> 3
}

#[inline(never)]
#[probe::region]
fn region(value: u64) -> u64 {
    mix(value)
}

#[derive(probe::Event)]
struct Sent {
    peer: u32,
    #[event(sum)]
    bytes: u64,
}

#[inline(never)]
fn interval(value: u64) -> u64 {
    let _sending = Sent { peer: value as u32, bytes: value }.begin();
    mix(value)
}

#[inline(never)]
fn instant(value: u64) -> u64 {
    Sent { peer: value as u32, bytes: value }.emit();
    mix(value)
}

#[derive(probe::Phase)]
enum Step {
    Even,
    Odd,
}

#[inline(never)]
fn phase(value: u64) -> u64 {
    if value.is_multiple_of(2) { Step::Even } else { Step::Odd }.switch();
    mix(value)
}

probe::counters! {
    static BYTES: Sum;
}

#[inline(never)]
fn sum(value: u64) -> u64 {
    BYTES.add(value);
    mix(value)
}
