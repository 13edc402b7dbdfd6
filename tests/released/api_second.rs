//! Uses what the second release added to the API, and checks what it can see of itself.
#![deny(warnings)]

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use probe::{Adopted, Adoption, Attachment, Parent, Polled, Region, region};
use tracing_subscriber::layer::SubscriberExt;

probe::counters! {
    static STEPS: Sum;
}

#[region]
fn compute() -> u64 {
    (0..300_000).fold(0, |sum, number| black_box(sum ^ number))
}

#[region]
fn wait() {
    thread::sleep(Duration::from_millis(3));
}

#[region]
fn step() {
    let parent: Parent = probe::parent();
    thread::scope(|scope| {
        scope.spawn(|| {
            let _inside: Adoption = parent.adopt();
            compute();
        });
        wait();
    });
}

/// It is pending once.
#[region]
async fn fetch() {
    let mut was_polled = false;
    std::future::poll_fn(|_| if std::mem::replace(&mut was_polled, true) { Poll::Ready(()) } else { Poll::Pending })
        .await;
}

#[region]
fn serve() {
    let request: Polled<_> = Region::named("GET /item").register().around(fetch());
    let task: Adopted<_> = probe::parent().around(request);
    let mut task = pin!(task);
    while task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
}

fn main() {
    let _attached: [Attachment; 2] = [STEPS.attach_scoped(), probe::counters().get("STEPS").unwrap().attach_scoped()];
    for _ in 0..3 {
        step();
        STEPS.add(1);
        probe::step();
    }
    serve();
    let subscriber = tracing_subscriber::registry().with(probe_tracing::layer());
    tracing::subscriber::with_default(subscriber, || tracing::info_span!("spanned").in_scope(compute));

    let snapshot = probe::snapshot();
    let row = snapshot.regions().iter().find(|row| row.path == "api_second::compute").unwrap();
    assert_eq!((row.calls, row.throttled, row.metrics.len()), (4, false, row.self_metrics.len()));
    assert!(row.self_cpu_ns <= row.cpu_ns && row.cpu_ns <= Some(row.total_ns));
}
