//! An async function's arguments may be patterns and carry attributes, and each lint on them still fires.
// expect: patterns 1
// expect: attributes 1
// expect: wasteful 1
// expect: bumped 1
// expect: pinned 1
// expect: fragments 1
#![deny(warnings)]
use probe::region;
use std::pin::Pin;

struct Point {
    x: u8,
    y: u8,
}
struct Unit;

#[region]
async fn patterns(Point { x, y: mut down }: Point, ref mut r: u8, n @ 0..=255: u8, &[a, ..]: &[u8; 2], Unit: Unit, r#in: u8,) -> u8 {
    down += 1;
    *r += 1;
    x + down + *r + n + a + r#in
}

#[region]
async fn attributes(
    #[cfg(any())] absent: Missing,
    #[cfg(any())] (also, _): Missing,
    #[cfg(all())] (present, _): (u8, u8),
    #[allow(unused_variables)] allowed: u8,
    #[expect(unused_variables)] expected: u8,
    #[expect(unused_mut)] mut fixed: u8,
    #[expect(non_snake_case)] Loud: u8,
    #[cfg_attr(all(), expect(unused_variables))] (first, second): (u8, u8),
) -> u8 {
    present + fixed + Loud
}

#[region]
#[expect(unused_variables)]
async fn wasteful(ignored: u8) {}

#[region]
impl Point {
    async fn bumped(mut self) -> Self {
        self.x += 1;
        self
    }
    async fn pinned(self: Pin<&mut Self>) -> u8 {
        self.x
    }
}

macro_rules! define {
    ($plain:pat, $either:pat, $t:ty => $sum:expr) => {
        #[region]
        async fn fragments($plain: &$t, $either: Result<u8, u8>, n: u8) -> u8 {
            n * $sum
        }
    };
}
define!(f, (Ok(n) | Err(n)), dyn Fn() -> u8 + Sync => f() + n);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    assert_eq!(patterns(Point { x: 1, y: 1 }, 1, 1, &[1, 0], Unit, 1).await, 8);
    assert_eq!(attributes((1, 0), 0, 0, 2, 4, (0, 0)).await, 7);
    wasteful(0).await;
    assert_eq!(Pin::new(&mut Point { x: 1, y: 0 }.bumped().await).pinned().await, 2);
    assert_eq!(fragments(&|| 1, Err(2), 3).await, 9);
}
