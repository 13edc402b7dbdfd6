//! What is measured: tiny functions with probes in them, each beside its twin without.

pub struct Case {
    pub name: &'static str,
    pub threads: usize,
    pub probed: fn(u64) -> u64,
    pub bare: fn(u64) -> u64,
    /// The probes that one call passes.
    pub probes: u64,
}

const fn case(name: &'static str, probed: fn(u64) -> u64, bare: fn(u64) -> u64, probes: u64) -> Case {
    Case { name, threads: 1, probed, bare, probes }
}

pub const CASES: &[Case] = &[
    case("one function", marked::tiny, bare::tiny, 1),
    Case { threads: 2, ..case("one function", marked::tiny, bare::tiny, 1) },
    case("1,000 functions, 20 deep", marked::tree, bare::tree, 1000),
    case("a parent with 200 children", marked::parent, bare::parent, 201),
    case("recursion, 20 deep", |_| marked::recurse(19), |_| bare::recurse(19), 20),
    case("async function, one poll", marked::poll_once, bare::poll_once, 1),
    case("async function, two polls", marked::poll_twice, bare::poll_twice, 1),
    case("interval with two integer fields", interval, bare::tiny, 1),
    case("instant with two integer fields", instant, bare::tiny, 1),
    case("phase switch", phase, bare::tiny, 1),
    case("`Sum::add`", sum, bare::tiny, 1),
    Case { threads: 2, ..case("`Sum::add`", sum, bare::tiny, 1) },
];

#[inline(always)]
fn mix(value: u64) -> u64 {
    value.wrapping_mul(31) ^ value >> 3
}

macro_rules! functions {
    ($module:ident $(, $attribute:meta)?) => {
        mod $module {
            use std::hint::black_box;
            use std::task::{Context, Poll, Waker};

            use super::mix;

            macro_rules! site {
                (fn $name:ident($value:ident) $body:block) => {
                    $(#[$attribute])?
                    #[inline(never)]
                    pub fn $name($value: u64) -> u64 $body
                };
            }

            site!(fn tiny(value) { mix(value) });
            site!(fn recurse(depth) { if depth == 0 { 1 } else { mix(recurse(black_box(depth - 1))) } });
            include!(concat!(env!("OUT_DIR"), "/wide.rs"));

            $(#[$attribute])?
            async fn later(value: u64) -> u64 {
                mix(value)
            }

            #[inline(never)]
            pub fn poll_once(value: u64) -> u64 {
                match std::pin::pin!(later(value)).poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(result) => result,
                    Poll::Pending => 0,
                }
            }

            $(#[$attribute])?
            async fn after_a_wait(value: u64) -> u64 {
                let mut is_ready = true;
                std::future::poll_fn(|_| {
                    is_ready = black_box(!is_ready);
                    if is_ready { Poll::Ready(mix(value)) } else { Poll::Pending }
                })
                .await
            }

            #[inline(never)]
            pub fn poll_twice(value: u64) -> u64 {
                let mut future = std::pin::pin!(after_a_wait(value));
                loop {
                    if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                        return result;
                    }
                }
            }
        }
    };
}

functions!(bare);
functions!(marked, probe::region);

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
