//! The calls that change the level, end the run, or look at it.

use std::hint::black_box;
use std::thread;

use probe::{Region, Snapshot, region};
use probe_tests::scenario::{linger, timed};
use serde_json::{Value, json};

use crate::probes::{Ended, Everything, Nested, once, poll, task};

#[region(level = 1)]
fn coarse(inner: impl FnOnce()) {
    inner();
}

#[region(level = 2)]
fn fine() {}

fn print_calls() {
    let calls =
        |name| probe::snapshot().regions().iter().filter(|row| row.path.ends_with(name)).map(|row| row.calls).sum();
    println!("{}", json!(["coarse", "fine"].map::<_, u64>(calls)));
}

pub fn levels() {
    coarse(fine);
    probe::set_level(1);
    coarse(fine);
    coarse(|| probe::set_level(2));
    thread::spawn(|| coarse(fine)).join().unwrap();
    coarse(|| probe::set_level(-1));
    coarse(fine);
    print_calls();
}

/// One of everything is switched off while open. Of two more futures, one ends on a new thread and one is dropped.
pub fn switched_off() {
    let (everything, mut ended, mut dropped) = (Everything::begin(), Box::pin(task()), Box::pin(task()));
    assert!(poll(ended.as_mut()).is_pending() && poll(dropped.as_mut()).is_pending());
    probe::set_level(-1);
    everything.end();
    thread::spawn(move || assert!(poll(ended.as_mut()).is_ready())).join().unwrap();
    drop(dropped);
    once();
}

#[region]
pub fn finish() {
    once();
    probe::finish();
    eprintln!("after the finish");
    probe::set_level(9);
    probe::reset();
    probe::flush();
    probe::finish();
    once();
    thread::spawn(once).join().unwrap();
}

pub fn metadata() {
    probe::metadata("grid", format_args!("{0}x{0}", 512));
    probe::metadata("steps", 10);
    probe::set_level(0);
    probe::metadata("steps", 20);
    probe::metadata(String::from("größe"), "a\n\u{1b}[31m");
}

pub fn stack() {
    coarse(|| {
        probe::scope!("too fine", level = 5);
        let _interval = Nested.begin();
        let _guard = Region::named("in\nner\x1b[2J").register().enter();
        assert!(thread::spawn(probe::stack).join().unwrap().is_empty());
        print!("{}", probe::stack());
    });
    assert!(probe::stack().is_empty());
}

pub fn catalog() {
    let entries = probe::catalog().into_iter().map(|entry| (entry.path, format!("{:?} {}", entry.kind, entry.level)));
    println!("{}", entries.collect::<Value>());
}

fn as_json(snapshot: &Snapshot) -> Value {
    macro_rules! list {
        ($rows:ident: $($key:ident),*) => {
            snapshot.$rows().iter().map(|row| json!({ $(stringify!($key): row.$key),* })).collect::<Value>()
        };
    }
    json!({
        "regions": list!(regions: name, path, level, category, file, line, calls, timed_calls, total_ns, self_ns,
            estimated, self_estimated, min_ns, p50_ns, p99_ns, max_ns, allocs, alloc_bytes),
        "events": list!(events: name, path, outcome, count, total_ns, max_ns),
        "phases": list!(phases: name, path, count, total_ns),
        "counters": list!(counters: name, path, value),
    })
}

pub fn snapshot() {
    once();
    let other = thread::spawn(|| {
        (0..2).for_each(|_| once());
        probe::thread_snapshot()
    });
    let (other, own) = (other.join().unwrap(), probe::thread_snapshot());
    probe::finish();
    let all = probe::snapshot();
    println!(
        "{}",
        json!({ "all": as_json(&all), "own": as_json(&own), "other": as_json(&other), "text": all.to_string() })
    );
}

/// One of everything is open at the earlier snapshot, and ends before or after the later one.
pub fn since() {
    let nothing = probe::snapshot();
    probe::set_level(0);
    (0..3).for_each(|_| once());
    let open = Everything::begin();
    linger(60);
    let ((least, still_open, ended), most) = timed(|| {
        let earlier = probe::snapshot();
        let least = linger(5);
        let still_open = probe::snapshot().since(&earlier);
        open.end();
        (least, still_open, probe::snapshot().since(&earlier))
    });
    let whole = probe::snapshot().since(&nothing);
    let earlier = probe::snapshot();
    probe::reset();
    once();
    let [still_open, ended, whole, reset] =
        [still_open, ended, whole, probe::snapshot().since(&earlier)].map(|it| as_json(&it));
    println!(
        "{}",
        json!({ "bounds": [least, most], "open": still_open, "ended": ended, "whole": whole, "reset": reset })
    );
}

#[region]
pub fn allocate() {
    let mut grown = black_box(Vec::<u8>::with_capacity(100));
    grown.reserve_exact(300);
    coarse(|| drop(black_box(vec![0u8; 1000])));
    {
        probe::scope!("looking on");
        probe::metadata("key", 1);
        drop((probe::snapshot(), probe::stack(), probe::catalog(), probe::counters(), Region::named("new").register()));
        probe::flush();
        probe::pause();
        drop(black_box(Box::new(0u64)));
        probe::resume();
    }
    probe::scope!("with an interval");
    let interval = Nested.begin();
    drop(black_box(Box::new(0u64)));
    interval.end(Ended::Well);
}
