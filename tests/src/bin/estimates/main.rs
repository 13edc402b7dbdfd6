//! Work for a budget to estimate, on a simulated clock. Each scenario prints the nanoseconds that it really spent.

mod clock;

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use clock::spend;
use probe::{Event, region};
use serde_json::{Value, json};

const MICROSECOND: u64 = 1000;
const MILLISECOND: u64 = 1_000_000;

#[region]
fn tiny() {
    spend(20);
}

#[region]
fn wrapper() {
    tiny();
    tiny();
}

#[region]
fn fibonacci(n: u64) -> u64 {
    spend(20);
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

/// Every eighth call does all the work, so a fixed gap could see only those calls or none.
#[region]
fn periodic(call: u64) -> u64 {
    spend(if call.is_multiple_of(8) { 8 * MICROSECOND } else { 0 })
}

#[region]
fn all() -> Value {
    (0..200_000).for_each(|_| wrapper());
    fibonacci(24);
    (0..100).for_each(|_| load());
    (0..100_000).map(periodic).sum::<u64>().into()
}

fn poll(future: Pin<&mut impl Future>) {
    _ = future.poll(&mut Context::from_waker(Waker::noop()));
}

/// Works at each poll, given how many more there will be.
async fn polled(mut polls: u32, mut work: impl FnMut(u32)) {
    std::future::poll_fn(|_| {
        polls -= 1;
        work(polls);
        if polls == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[region]
async fn thrice(busy: &mut u64) {
    polled(3, |_| {
        *busy += spend(2 * MICROSECOND);
        tiny();
    })
    .await;
}

/// Of every ten futures, one is dropped after two polls.
#[region]
fn futures() -> Value {
    let (mut busy, mut wait) = (0, 0);
    for call in 0..50_000 {
        let mut future = pin!(thrice(&mut busy));
        for _ in 0..2 {
            poll(future.as_mut());
            wait += spend(4 * MICROSECOND);
        }
        if call % 10 != 0 {
            poll(future);
        }
    }
    json!({ "busy": busy, "wait": wait })
}

#[region]
async fn mostly_idle(busy: &mut u64) {
    polled(40, |left| *busy += spend(if left == 0 { 100 * MICROSECOND } else { 20 })).await;
}

fn heavy_polls() -> Value {
    let mut busy = 0;
    for _ in 0..4000 {
        let mut future = pin!(mostly_idle(&mut busy));
        (0..40).for_each(|_| poll(future.as_mut()));
    }
    busy.into()
}

#[derive(Event)]
struct Fetch;

#[region]
fn load() {
    spend(10 * MILLISECOND);
}

#[region]
fn lookup(rarely: Option<fn()>) -> u64 {
    let own = spend(MICROSECOND);
    rarely.inspect(|more| more());
    own
}

#[region]
fn serve(rarely: Option<fn()>) -> u64 {
    lookup(rarely)
}

/// The result is the time of the lookups without the rare work.
#[region]
fn misses(rarely: fn()) -> Value {
    (1..=100_000).map(|call| serve((call % 2000 == 0).then_some(rarely))).sum::<u64>().into()
}

#[region]
fn write(call: u64) -> u64 {
    spend(if call % 128 == 127 { 300 * MICROSECOND } else { 100 })
}

/// Exits in a call that has every reason to be untimed, after its caller has spent a long time by itself.
#[region]
fn late() -> Value {
    (0..300_000).for_each(|_| _ = serve(None));
    println!("{}", spend(300 * MILLISECOND));
    serve(Some(|| std::process::exit(0))).into()
}

fn main() {
    clock::start();
    let spent = match std::env::args().nth(1).expect("a scenario").as_str() {
        "periodic" => all(),
        "futures" => futures(),
        "heavy-poll" => heavy_polls(),
        "miss" => misses(load),
        "miss-recursive" => misses(|| _ = lookup(Some(load))),
        "miss-interval" => misses(|| {
            let _fetch = Fetch.begin();
            spend(10 * MILLISECOND);
        }),
        // So many, because one long sample may stand for a thousand calls.
        "bursts" => (0..6_000_000).map(write).sum::<u64>().into(),
        "exit" => late(),
        other => panic!("no scenario {other}"),
    };
    println!("{spent}");
}
