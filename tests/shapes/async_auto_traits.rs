//! A marked future has the auto traits of an unmarked one, and borrows no longer.
// expect: later 1
// expect: borrowing 1
use std::future::ready;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::task::{Context, Waker};

#[probe::region]
async fn later(n: u8) -> u8 {
    ready(n).await
}

fn poll(future: impl Future + Send + Sync + UnwindSafe + RefUnwindSafe) {
    assert!(Box::pin(future).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
}

fn is_unpin(_: &impl Unpin) {}

fn main() {
    poll(later(1));
    let mut text = String::from("x");
    poll(probe::future!("borrowing", ready(&text)));
    let unpolled = probe::future!("unpolled", ready(&text));
    is_unpin(&unpolled);
    text.push('y');
}
