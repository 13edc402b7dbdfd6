//! Fragments keep their meaning where tokens are rebuilt: beside inner attributes, and in a marked container.
// expect: inner 1
// expect: inner_later 1
// expect: statements 1
// expect: from_item 2
// expect: from_parts 1
// expect: left_out 0
// expect: provided 1
// expect: from_meta 1
// named: rebuilt_fragments::Holder::from_parts = fn rebuilt_fragments::Holder::from_parts(text: &'static str) -> &'static str
// switched: from_meta 4 user
#![deny(warnings)]
use probe::region;

#[derive(PartialEq)]
struct Pair {
    a: i32,
}

macro_rules! bodies {
    ($sum:expr, $negative:literal, $pair:expr, $field:expr, $object:ty, $path:path) => {
        #[region]
        fn inner() -> i32 {
            #![allow(unused_variables)]
            let unused: &$object = &1;
            let whole = $sum;
            let $path { a } = $pair;
            if let $negative..=0 = whole {
                return 0;
            }
            if $pair != $pair {
                return 0;
            }
            -$sum * 2 + $negative.pow(2) + $field() + $sum as i32 * whole + a
        }
        #[region]
        async fn inner_later() -> i32 {
            #![allow(unused_variables)]
            $sum * 2
        }
    };
}
bodies!(1 + 2, -2i32, Pair { a: 1 }, (|| 10,).0, dyn Send + Sync, Pair);

macro_rules! with_statements {
    ($item:item $block:block $($statement:stmt);* => $result:expr) => {
        #[region]
        fn statements() -> u8 {
            #![allow(redundant_semicolons)]
            $item $block $($statement)* $result * 2
        }
    };
}
with_statements!(fn one() -> u8 { 1 } { one(); } let mut n = 1; for i in 0..1 + 2 { n += i }; n += 1; let m = n => m + one());

struct Holder;
struct Sized2<const N: usize>;

macro_rules! containers {
    ($sum:expr, $visibility:vis, $t:ty, $object:ty, $block:block, $skip:meta, $level:meta, $item:item) => {
        #[region]
        impl Holder {
            const TWICE: u8 = $sum * 2;
            const OBJECT: &'static $object = &1;
            #[inline] $item
            $visibility fn from_parts(text: $t) -> $t { text }
            #[$skip] $visibility fn left_out() -> u8 $block
            #[region($level)] fn from_meta() -> Sized2<{ $sum }> { Sized2 }
        }
        #[region]
        trait Provider {
            const TWICE: u8 = $sum * 2;
            fn provided() -> u8 $block
        }
        #[region]
        mod module {
            pub static TWICE: u8 = $sum * 2;
            $item
        }
    };
}
containers!(1 + 2, pub(crate), &'static str, dyn Send + Sync, { 5 }, region(skip), level = 4, #[must_use] pub fn from_item() -> u8 { 7 });

impl Provider for Holder {}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    assert_eq!((inner(), inner_later().await, statements()), (18, 6, 12));
    assert_eq!([Holder::TWICE, <Holder as Provider>::TWICE, module::TWICE], [6; 3]);
    assert_eq!([Holder::from_item(), module::from_item(), Holder::left_out(), Holder::provided()], [7, 7, 5, 5]);
    let _: (Sized2<3>, _, _) = (Holder::from_meta(), Holder::OBJECT, Holder::from_parts(""));
}
