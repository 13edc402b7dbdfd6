//! Regions whose names and signatures are looked for in the binary. Each such text ends in `_text`.
use probe::region;
use std::task::{Context, Waker};

const COARSE: u8 = 1;
const FINE: u8 = 2;
const TASK: &str = "Task";
const NAME: &str = "fine_constant_name_text";

#[region(level = 1)]
fn a(_coarse_literal_text: u8) {}

#[region(level = 2)]
fn b(_fine_literal_text: u8) {}

#[region(level = COARSE)]
fn c(_coarse_constant_text: u8) {}

#[region(level = FINE)]
fn d<T>(_fine_constant_text: T) {}

#[region(level = FINE)]
async fn e(_fine_async_text: u8) {}

#[region(level = COARSE)]
async fn f(_coarse_async_text: u8) {}

#[region(category = "task", name = "task_literal_text")]
fn g() {}

#[region(category = TASK)]
mod m {
    pub fn h(_task_constant_text: u8) {}
}

fn main() {
    probe::scope!(NAME, level = FINE);
    probe::scope!("coarse_scope_text", level = 1);
    let future = probe::future!("fine_future_text", async { (e(0).await, f(0).await) }, level = FINE);
    assert!(std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    let _ = (a(0), b(0), c(0), d(0), g(), m::h(0));
}
