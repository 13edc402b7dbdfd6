//! An async function may return a future, or a type without values, and may never reach its end.
// expect: start 1
// expect: leave_early 1
#![deny(warnings)]
#![allow(dead_code)]
use probe::region;
use std::convert::Infallible;
use std::future::{Ready, pending, ready};

#[region]
async fn start() -> Ready<u8> {
    ready(1)
}

#[region]
async fn leave_early(n: u8) -> u8 {
    return n;
}

#[region]
async fn forever(_unused: u8) -> Infallible {
    loop {
        pending::<()>().await;
    }
}

#[region]
async fn never() -> ! {
    panic!()
}

#[region]
async fn unwritten() -> impl Sized {
    todo!()
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    assert_eq!(start().await.await + leave_early(1).await, 2);
}
