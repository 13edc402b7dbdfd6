//! Marked functions whose coverage is measured. A comment says how often its line runs.

use std::task::{Context, Waker};

#[probe::region]
async fn later(n: u8) -> u8 {
    if n > 5 {
        return 0; // runs 0
    }
    n + 1 // runs 2
}

#[probe::region]
fn plain(n: u8) -> u8 {
    const LIMIT: u8 = 5;
    if n > LIMIT {
        return 0; // runs 0
    }
    n + 1 // runs 1
}

fn main() {
    let all = probe::future!("all", async {
        let sum = later(1).await + later(2).await; // runs 1
        sum + plain(1)
    });
    assert!(Box::pin(all).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
}
