//! What is measured: the same tiny functions, marked in each tool's way.

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Tiny,
    Tree,
    Parent,
    Recursion,
    Async,
}

pub struct Case {
    pub name: &'static str,
    pub shape: Shape,
    /// The marked functions that one call of the shape passes.
    pub sites: u64,
    pub threads: usize,
}

pub const CASES: [Case; 6] = [
    Case { name: "one function", shape: Shape::Tiny, sites: 1, threads: 1 },
    Case { name: "1,000 sites, 20 deep", shape: Shape::Tree, sites: 1000, threads: 1 },
    Case { name: "200 children", shape: Shape::Parent, sites: 201, threads: 1 },
    Case { name: "recursion, 20 deep", shape: Shape::Recursion, sites: 20, threads: 1 },
    Case { name: "async, one poll", shape: Shape::Async, sites: 1, threads: 1 },
    Case { name: "two threads", shape: Shape::Tiny, sites: 1, threads: 2 },
];

/// Gives a shape's outermost function.
pub type Functions = fn(Shape) -> fn(u64) -> u64;

/// Declares the module `functions`. Each of them gets an attribute, or begins with a macro that is given its name.
#[macro_export]
macro_rules! functions {
    ($(#[$attribute:meta])? $($first:ident!)?) => {
        mod functions {
            use std::hint::black_box;
            use std::task::{Context, Poll, Waker};

            use $crate::cases::Shape;

            pub fn of(shape: Shape) -> fn(u64) -> u64 {
                match shape {
                    Shape::Tiny => tiny,
                    Shape::Tree => tree,
                    Shape::Parent => parent,
                    Shape::Recursion => |_| recurse(19),
                    Shape::Async => poll_once,
                }
            }

            #[inline(always)]
            fn mix(value: u64) -> u64 {
                value.wrapping_mul(31) ^ value >> 3
            }

            macro_rules! site {
                (fn $name:ident($value:ident) { $body:expr }) => {
                    $(#[$attribute])?
                    #[inline(never)]
                    fn $name($value: u64) -> u64 {
                        $($first!($name);)?
                        $body
                    }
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
            fn poll_once(value: u64) -> u64 {
                match std::pin::pin!(later(value)).poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(result) => result,
                    Poll::Pending => 0,
                }
            }
        }
    };
}

functions!();
pub const UNMARKED: Functions = functions::of;
