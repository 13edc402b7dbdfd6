//! Spans of `tracing` among regions, beside a layer that counts what it is given.

use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};
use std::thread;

use probe::region;
use probe_tests::scenario::linger;
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber, instrument};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, layer};

static SEEN: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

struct Counting;

impl<S: Subscriber> Layer<S> for Counting {
    fn on_new_span(&self, _: &Attributes<'_>, _: &Id, _: layer::Context<'_, S>) {
        SEEN[0].fetch_add(1, Relaxed);
    }

    fn on_event(&self, _: &Event<'_>, _: layer::Context<'_, S>) {
        SEEN[1].fetch_add(1, Relaxed);
    }
}

#[region]
fn marked() {}

#[instrument(level = "debug")]
fn detail() {
    marked();
    tracing::debug!("no layer has asked for this: {}", SEEN[1].fetch_add(1000, Relaxed));
}

#[instrument]
fn plain() {
    detail();
    tracing::info!("for the other layer");
    linger(15);
}

#[instrument]
async fn later() {
    let mut has_waited = false;
    std::future::poll_fn(|_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending })
        .await;
}

#[region]
fn outer() {
    (0..3).for_each(|_| plain());
    let mut future = pin!(later());
    while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        linger(20);
    }
    let (shared, _unused) = (tracing::span!(Level::WARN, "shared"), tracing::info_span!("unused"));
    shared.in_scope(|| {
        shared.in_scope(marked);
        thread::scope(|scope| drop(scope.spawn(|| shared.in_scope(marked))));
    });
    linger(1);
    drop(shared.enter());
}

fn main() {
    let registry = tracing_subscriber::registry();
    match &*std::env::args().nth(1).unwrap() {
        "first" => registry.with(probe_tracing::layer()).with(Counting.with_filter(LevelFilter::INFO)).init(),
        _ => registry.with(Counting.with_filter(LevelFilter::INFO)).with(probe_tracing::layer()).init(),
    }
    outer();
    println!("{SEEN:?}");
}
