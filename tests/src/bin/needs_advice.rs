//! A program with the problems that its arguments name, for advice to find.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;
use std::{env, mem, thread};

use probe::{Region, region};

const MANY_CALLS: usize = 100_000;

fn sleep(milliseconds: u64) {
    thread::sleep(Duration::from_millis(milliseconds));
}

/// Short calls, spread over regions of these names.
fn short_calls(names: &[String]) {
    let regions: Vec<_> = names.iter().map(|name| Region::named(name).level(1).register()).collect();
    for region in regions.iter().cycle().take(MANY_CALLS) {
        drop(black_box(region.enter()));
    }
}

#[region]
fn solve() {
    sweep();
}

#[region(level = 3)]
fn sweep() {
    sleep(60);
}

#[region]
fn work(milliseconds: u64) {
    sleep(milliseconds);
}

#[region]
fn rest(milliseconds: u64) {
    sleep(milliseconds);
}

#[region]
async fn serve(milliseconds: u64) {
    read_file(milliseconds).await;
}

#[region]
async fn read_file(milliseconds: u64) {
    sleep(milliseconds);
}

struct SlowToClose;

impl Drop for SlowToClose {
    fn drop(&mut self) {
        sleep(60);
    }
}

#[region]
async fn listen() {
    let _connection = SlowToClose;
    std::future::pending().await
}

fn poll_each(milliseconds: impl IntoIterator<Item = u64>) {
    for milliseconds in milliseconds {
        assert!(pin!(serve(milliseconds)).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    }
}

fn workers(milliseconds: [u64; 3]) {
    thread::scope(|scope| {
        for (number, milliseconds) in milliseconds.into_iter().enumerate() {
            let builder = thread::Builder::new().name(format!("worker-{number}"));
            builder.spawn_scoped(scope, move || work(milliseconds)).expect("a thread starts");
        }
    });
}

#[region]
fn leak() {
    mem::forget(Region::named("leaked").register().enter());
}

#[region]
fn main() {
    for problem in env::args().skip(1) {
        match problem.as_str() {
            "short calls" => short_calls(&["it's $(a), b\n".to_owned()]),
            "spread calls" => short_calls(&Vec::from_iter((0..10).map(|number| format!("short {number}")))),
            "solve" => solve(),
            "block" => poll_each([30, 30]),
            "block once" => poll_each([120].into_iter().chain([0; 100])),
            "cancel" => assert!(pin!(listen()).poll(&mut Context::from_waker(Waker::noop())).is_pending()),
            "poll" => poll_each([0; 100]),
            "uneven" => workers([10, 300, 10]),
            "even" => workers([300; 3]),
            "leak" => leak(),
            "rank" => {
                let working = if env::var("PMI_RANK").as_deref() == Ok("2") { 200 } else { 10 };
                work(working);
                rest(220 - working);
            }
            _ => {}
        }
    }
}
