//! Uses the whole API of release 0.1, but for `probe::mpi`, and checks what it can see of itself.
//!
//! With the argument `hang` it stops inside a region, for a kill. With `busy` it also calls a tiny function often.
#![deny(warnings)]

use std::alloc::System;
use std::future::Future;
use std::hint::black_box;
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use probe::{CounterKind, Kind, Region, region};

#[global_allocator]
static ALLOCATOR: probe::Allocator<System> = probe::Allocator::new(System);

const FINE: u8 = 2;

struct Grid<T>(Vec<T>);

#[region(level = 1)]
impl<T: Copy> Grid<T> {
    fn new(value: T) -> Self {
        Grid(vec![value; 100])
    }

    #[region(level = FINE, category = "internal")]
    fn at(&self, index: usize) -> T {
        self.0[index % self.len()]
    }

    #[region(skip)]
    fn len(&self) -> usize {
        self.0.len()
    }
}

#[region]
trait Solve {
    fn solve(&self, depth: u32) -> u32 {
        if depth == 0 { 0 } else { 1 + self.solve(depth - 1) }
    }
}

impl Solve for Grid<f32> {}

#[region(category = "task")]
mod io {
    pub async fn fetch(id: u64) -> u64 {
        probe::future!("query", async move { id + 1 }, level = 1, category = "task").await
    }

    pub async fn stall() {
        std::future::pending().await
    }
}

#[region(name = "spare, \"never\" called", crate = probe)]
#[allow(dead_code)]
fn spare() {}

struct Timeout(Duration);

impl probe::Field for Timeout {
    type Raw = f64;

    fn to_raw(&self) -> f64 {
        self.0.as_secs_f64()
    }

    fn from_raw(seconds: f64) -> Self {
        Timeout(Duration::from_secs_f64(seconds))
    }
}

#[derive(probe::Event)]
struct Sent {
    peer: u32,
    #[event(sum)]
    bytes: u64,
}

#[derive(probe::Event)]
struct Mixed<'a>(i8, i128, f32, bool, char, &'a str, String, [u16; 2], Option<i64>, Timeout);

#[derive(probe::Event)]
#[event(name = "steal", level = 2, category = "internal", outcome = Stolen, decode = describe)]
struct Steal {
    victim: u32,
}

#[derive(probe::Outcome)]
enum Stolen {
    Success {
        #[event(sum)]
        tasks: u32,
    },
    #[event(name = "lost")]
    Fail,
}

fn describe(steal: &Steal, outcome: Option<&Stolen>) -> String {
    format!("{} at {}", if let Some(Stolen::Success { .. }) = outcome { "won" } else { "nothing" }, steal.victim)
}

#[derive(probe::Event)]
#[event(outcome = Written, decode = name_save)]
struct Save;

#[derive(probe::Outcome)]
struct Written {
    #[event(sum)]
    megabytes: f64,
}

fn name_save(_: &Save) -> String {
    "a checkpoint".to_owned()
}

#[derive(probe::Phase)]
#[phase(level = 1, category = "internal")]
enum Sched {
    #[phase(name = "P_loop")]
    Loop,
    Fork,
}

probe::counters! {
    /// Bytes handed to the network.
    pub static BYTES_SENT: Sum;
    #[counter(level = 2, category = "internal")]
    static QUEUE_DEPTH: Gauge;
    static MATCH_TIME: Timer;
    static MESSAGE_SIZE: Histogram;
}

fn poll_once(future: impl Future) -> bool {
    std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

#[region]
fn regions() {
    let (floats, bytes) = (Grid::new(0.5f32), Grid::new(7u8));
    assert_eq!((floats.at(1), bytes.at(2), floats.solve(3)), (0.5, 7, 3));
    assert!(poll_once(io::fetch(1)) && !poll_once(io::stall()));
    probe::scope!("halo exchange", level = 1, category = "task");
    let kernel: Region = Region::named(format!("gemm {}", 64)).level(2).category("task").register();
    assert_eq!(kernel, Region::named("gemm 64").register());
    drop(kernel.enter_with(Sent { peer: 2, bytes: 8 }));
    let _guard: probe::Guard = kernel.enter();

    let stack: probe::Stack = probe::stack();
    let open: &probe::OpenRegion = stack.last().unwrap();
    assert_eq!((open.name, open.path), ("gemm 64", "gemm 64"));
    assert!(stack[0].file.ends_with(".rs") && stack[0].line > 0 && stack.to_string().contains("halo exchange"));
}

#[region]
fn events() {
    assert!(Sent::enabled());
    Sent { peer: 1, bytes: 4096 }.emit();
    Mixed(-1, 1 << 100, 0.25, true, 'é', "a,b", "c".to_owned(), [1, 2], None, Timeout(Duration::from_secs(2))).emit();
    Steal { victim: 3 }.begin().end(Stolen::Success { tasks: 2 });
    Steal { victim: 4 }.begin().end(Stolen::Fail);
    let abandoned: probe::Interval<Steal> = Steal { victim: 5 }.begin();
    drop(abandoned);
    let save: probe::Detached<Save> = Save.begin_detached();
    let writer = thread::Builder::new().name("writer".to_owned());
    writer.spawn(move || save.end(Written { megabytes: 1.5 })).unwrap().join().unwrap();
    Sched::Loop.switch();
    Sched::Fork.switch();
    Sched::stop();
}

#[region]
fn counters() {
    BYTES_SENT.add(4096);
    QUEUE_DEPTH.set(1);
    QUEUE_DEPTH.add(4);
    QUEUE_DEPTH.sub(2);
    MESSAGE_SIZE.record(512);
    let timing: probe::Timing = MATCH_TIME.start();
    thread::sleep(Duration::from_millis(1));
    drop(timing);
    assert_eq!((BYTES_SENT.get(), QUEUE_DEPTH.get(), QUEUE_DEPTH.peak(), MESSAGE_SIZE.get()), (4096, 3, 5, 1));
    assert!(MATCH_TIME.get() > Duration::ZERO);

    let all: probe::Counters = probe::counters();
    let sent: probe::Counter = all.get("BYTES_SENT").unwrap();
    assert_eq!((sent.name(), sent.kind(), sent.kind().as_str()), ("BYTES_SENT", CounterKind::Sum, "sum"));
    assert!(sent.path().ends_with("::BYTES_SENT") && sent.description() == "Bytes handed to the network.");
    sent.detach();
    BYTES_SENT.add(1);
    sent.attach();
    assert_eq!((sent.is_attached(), sent.read(), all.into_iter().count()), (true, 4096, 4));
}

fn check(snapshot: &probe::Snapshot) {
    let region = |end: &str| snapshot.regions().iter().find(|row| row.path.ends_with(end)).unwrap();
    let (solve, stall, new): (&probe::RegionRow, _, _) = (region("::solve"), region("::stall"), region("::new"));
    assert_eq!((solve.calls, solve.timed_calls, solve.level, &*solve.category), (4, 4, 0, "user"));
    assert!(solve.name.ends_with("solve(&self, depth: u32) -> u32") && solve.file.ends_with(".rs") && solve.line > 0);
    assert!(!solve.estimated && !solve.self_estimated);
    assert!([solve.min_ns, solve.p50_ns, solve.p99_ns, solve.max_ns].is_sorted());
    assert!([solve.self_ns, snapshot.wall_ns()].is_sorted() && solve.total_ns > 0);
    assert_eq!((stall.polls, stall.cancelled, new.allocs, new.alloc_bytes % 100), (1, 1, 1, 0));
    assert!(stall.latency_p50_ns <= stall.latency_p99_ns && stall.wait_ns <= snapshot.wall_ns());

    let won: &probe::EventRow = snapshot.events().iter().find(|row| row.outcome.as_deref() == Some("success")).unwrap();
    assert_eq!((&*won.name, won.count, won.sums["tasks"]), ("steal", 1, 2.0));
    assert!(won.path.ends_with("::steal") && won.max_ns >= won.total_ns / 2);
    let fork: &probe::PhaseRow = snapshot.phases().iter().find(|row| row.name == "Sched::Fork").unwrap();
    assert!(fork.count == 1 && fork.path.ends_with("Sched::Fork") && fork.total_ns <= snapshot.wall_ns());
    let counter = |kind| snapshot.counters().iter().find(|row| row.kind == kind).unwrap();
    let (depth, sizes): (&probe::CounterRow, _) = (counter(CounterKind::Gauge), counter(CounterKind::Histogram));
    assert!((&*depth.name, depth.value, depth.peak) == ("QUEUE_DEPTH", 3, Some(5)) && depth.path.contains("::"));
    assert!(matches!(sizes.buckets[..], [probe::Bucket { low: 512, high: 543, count: 1, .. }]));
    assert!(snapshot.to_string().contains("halo exchange") && counter(CounterKind::Timer).value > 0);
}

fn check_catalog() {
    let catalog: Vec<probe::CatalogEntry> = probe::catalog();
    let spare = catalog.iter().find(|entry| entry.name.starts_with("spare")).unwrap();
    assert_eq!((spare.kind, spare.level, spare.category), (Kind::Region, 0, "user"));
    assert!(spare.path.ends_with(spare.name) && spare.file.ends_with(".rs") && spare.line > 0);
    for kind in [Kind::Event, Kind::Phase, Kind::Counter] {
        assert!(catalog.iter().any(|entry| entry.kind == kind));
    }
}

#[region(level = 3)]
fn tiny(value: u32) -> u32 {
    black_box(value)
}

#[region]
fn hang() {
    probe::scope!("barrier");
    println!("waiting");
    thread::sleep(Duration::from_secs(60));
}

#[region]
fn main() {
    probe::set_level(3);
    probe::metadata("grid", 100);
    tiny(0);
    probe::reset();
    probe::pause();
    tiny(1);
    probe::resume();

    let before = probe::snapshot();
    regions();
    events();
    counters();
    check(&probe::snapshot().since(&before));
    assert!(probe::thread_snapshot().events().iter().all(|row| row.name != "Save"));
    check_catalog();
    probe::flush();
    match std::env::args().nth(1).as_deref() {
        Some("hang") => hang(),
        Some("busy") => assert_eq!((0..100_000).map(tiny).max(), Some(99_999)),
        _ => {}
    }
    probe::finish();
}
