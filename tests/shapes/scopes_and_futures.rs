//! `scope!` lasts to the end of its block, and `future!` evaluates its expression once, among the user's own names.
// expect: halo exchange 2
// expect: second 2
// expect: query 1
// expect: borrowing 1
// expect: converted 1
// expect: doubled 1
// expect: unpolled 0
// named: scopes_and_futures::halo exchange = halo exchange
// named: scopes_and_futures::query = query
// switched: halo exchange 1 user
// switched: second 2 task
// switched: query 2 io
#![deny(warnings)]
use std::future::{Ready, ready};

const FINE: u8 = 2;
const SECOND: &str = "second";
static __PROBE_SITE: u8 = 5;

struct Later;

impl IntoFuture for Later {
    type Output = u8;
    type IntoFuture = Ready<u8>;
    fn into_future(self) -> Ready<u8> {
        ready(4)
    }
}

async fn length<A, B>(text: &str) -> usize {
    text.len()
}

macro_rules! doubled {
    ($e:expr) => {
        probe::future!("doubled", $e.pop().unwrap())
    };
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    for _ in 0..2 {
        probe::scope!("halo exchange", level = 1); // line: halo exchange
        probe::scope!(SECOND, category = "task", level = FINE,);
    }
    let mut evaluated = 0;
    let query = probe::future!("query", { evaluated += 1; ready(__PROBE_SITE) }, level = FINE, category = "io"); // line: query
    assert_eq!((evaluated, tokio::spawn(query).await.unwrap()), (1, 5));
    let three = probe::future!("borrowing", length::<u8, u8>(&String::from("abc"))).await;
    probe::future!("converted", Later).await;
    drop(probe::future!("unpolled", async {}));
    let pending = &mut vec![ready(3)];
    assert_eq!(doubled!(*pending).await, three);
}
