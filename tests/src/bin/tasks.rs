//! Futures that wait in known places, for known times. The arguments name the scenario, and any number that it takes.

use std::future::{pending, poll_fn};
use std::io::BufRead;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use probe::{Event, Region, region};
use probe_tests::scenario::linger;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Mutex;
use tokio::time::sleep;

type Boxed = Pin<Box<dyn Future<Output = ()> + Send>>;

#[derive(Event)]
#[event(name = "asked")]
struct Asked {
    id: u64,
}

probe::counters! {
    static BYTES: Sum;
    static DEPTH: Gauge;
    static SIZES: Histogram;
}

fn argument() -> u64 {
    env::args().nth(2).unwrap().parse().unwrap()
}

fn runtime() -> Runtime {
    Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap()
}

/// Returns whether it is ready.
fn poll(future: &mut Boxed) -> bool {
    future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

fn started(future: impl Future<Output = ()> + Send + 'static) -> Boxed {
    let mut future: Boxed = Box::pin(future);
    assert!(!poll(&mut future));
    future
}

async fn yield_once() {
    let mut has_waited = false;
    poll_fn(|_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

fn stay() -> ! {
    println!("ready");
    loop {
        thread::park();
    }
}

#[region]
async fn handler(lock: Arc<Mutex<()>>) {
    let _first = lock.lock().await;
    let _second = lock.lock().await;
}

#[region]
async fn query() {
    pending().await
}

#[region]
async fn page(asks: bool) {
    if asks { query().await } else { pending().await }
}

#[region]
async fn brief() {
    yield_once().await;
}

fn hang() {
    let (runtime, lock) = (runtime(), Arc::new(Mutex::new(())));
    (0..50).for_each(|_| drop(runtime.spawn(handler(lock.clone()))));
    let _pages = Vec::from_iter((0..10).map(|number| started(page(number < 7))));
    let (mut ended, cancelled) = (started(brief()), started(page(true)));
    thread::spawn(move || (assert!(poll(&mut ended)), drop(cancelled))).join().unwrap();
    while probe::snapshot().regions().iter().all(|row| !row.path.ends_with("handler") || row.polls < 50) {
        linger(1);
    }
    linger(100);
    stay();
}

/// More than there is room for, of which some end again. Before that, many more pass from one thread to another.
fn crowd() {
    for _ in 0..100 {
        let batch = Vec::from_iter((0..1000).map(|_| started(brief())));
        thread::spawn(move || batch.into_iter().for_each(|mut future| assert!(poll(&mut future)))).join().unwrap();
    }
    let mut all = Vec::from_iter((0..70_000).map(|_| started(query())));
    all.truncate(69_000);
    probe::scope!("settled");
    stay();
}

fn forks() {
    let (mut inherited, _kept) = (started(brief()), started(page(false)));
    // SAFETY: the heartbeat is the only other thread, and the child uses nothing of its.
    if unsafe { libc::fork() } == 0 {
        assert!(poll(&mut inherited));
        std::mem::forget([(); 3].map(|()| started(query())));
        std::process::exit(0);
    }
    // SAFETY: the status is not asked for.
    unsafe { libc::wait(std::ptr::null_mut()) };
    std::process::exit(0);
}

#[region]
async fn steady() {
    sleep(Duration::from_millis(2)).await;
}

#[region]
async fn lookup(milliseconds: u64) {
    sleep(Duration::from_millis(milliseconds)).await;
}

#[region]
fn crunch(milliseconds: u64) {
    linger(milliseconds);
}

/// The first of 20 requests is slow, in the way that the scenario names. Each prints its own latency.
fn requests(cause: &'static str) {
    let (runtime, route) = (runtime(), Region::named("GET /a").register());
    let request = |id| async move {
        let began = Instant::now();
        let delay = move |wanted| if cause == wanted && id == 0 { 1500 } else { 1 };
        Asked { id }.emit();
        // It outlasts the request, which does not wait for it.
        tokio::spawn(probe::parent().around(probe::future!("log", sleep(Duration::from_secs(1)))));
        steady().await;
        lookup(delay("awaits")).await;
        crunch(delay("blocks"));
        tokio::spawn(probe::parent().around(probe::future!("job", lookup(delay("spawns"))))).await.unwrap();
        let parent = probe::parent();
        let on_a_pool = move || {
            let _inside = parent.adopt();
            probe::scope!("resize");
            linger(delay("hands-over"));
        };
        tokio::task::spawn_blocking(on_a_pool).await.unwrap();
        began.elapsed().as_nanos() as u64
    };
    let latencies = (0..20).map(|id| runtime.block_on(runtime.spawn(route.around(request(id)))).unwrap());
    println!("{}", serde_json::json!(Vec::from_iter(latencies)));
}

/// Calls that wait for nothing but time, of which the latest are cancelled at once.
fn shutdown() {
    let mut calls = Vec::from_iter((0..100).map(|_| started(brief())));
    linger(300);
    calls.iter_mut().for_each(|call| assert!(poll(call)));
    (0..5).for_each(|_| drop(started(brief())));
}

fn plain() {
    let solve = Region::named("solve").register();
    ["GET /*", "GET /a"].into_iter().for_each(|route| drop(Region::named(route).register().enter()));
    for id in 0..20 {
        let _call = solve.enter_with(Asked { id });
        crunch(1);
        let parent = probe::parent();
        thread::scope(|scope| {
            scope.spawn(|| {
                let _inside = parent.adopt();
                probe::scope!("helper");
                linger(if id == 7 { 1500 } else { 1 });
            });
        });
    }
}

/// Always 100 under way, so that wherever a ring or a chunk ends, some are cut.
fn overlapping() {
    let mut window = std::collections::VecDeque::from_iter((0..100).map(|_| started(brief())));
    for _ in 0..30_000 {
        assert!(poll(&mut window.pop_front().unwrap()));
        window.push_back(started(brief()));
    }
    std::mem::forget(window);
}

/// Each line on stdin is an order, and is answered when it has been carried out.
fn service() {
    let mut waiting = Vec::new();
    for line in io::stdin().lock().lines().map(Result::unwrap) {
        match line.split_once(' ') {
            Some(("call", name)) => {
                let mut call = started(Region::named(name.replace('|', "\n")).register().around(yield_once()));
                linger(2);
                assert!(poll(&mut call));
                let _asked = Asked { id: 1 }.begin();
                BYTES.add(10);
                DEPTH.add(1);
                SIZES.record(100);
            }
            Some(("names", count)) => {
                let enter = |number| drop(Region::named(format!("name {number}")).register().enter());
                (0..count.parse().unwrap()).for_each(enter);
            }
            _ if line == "wait" => waiting.push(started(query())),
            _ => probe::reset(),
        }
        println!("done");
    }
}

fn main() {
    match &*env::args().nth(1).unwrap() {
        "hang" => hang(),
        "crowd" => crowd(),
        "forks" => forks(),
        "awaits" => requests("awaits"),
        "blocks" => requests("blocks"),
        "hands-over" => requests("hands-over"),
        "shutdown" => shutdown(),
        "spawns" => requests("spawns"),
        "plain" => plain(),
        "overlapping" => overlapping(),
        "gate" => runtime().block_on(async {
            for _ in 0..3 {
                lookup(argument()).await;
            }
        }),
        "service" => service(),
        other => panic!("there is no scenario `{other}`"),
    }
}
