//! Counts for `tests/counters.rs`. Its first argument names a scenario.

use std::sync::Barrier;
use std::thread;

use probe_tests::scenario::{linger, timed};
use serde_json::json;

probe::counters! {
    /// Bytes handed
    /// to the network.
    static BYTES_SENT: Sum;
    static QUEUE_DEPTH: Gauge;
    static MATCH_TIME: Timer;
    static MESSAGE_SIZE: Histogram;
}

mod disk {
    probe::counters! {
        pub static BYTES_READ: Sum;
    }
}

fn send(bytes: u64) {
    let _timing = MATCH_TIME.start();
    QUEUE_DEPTH.add(2);
    BYTES_SENT.add(bytes);
    MESSAGE_SIZE.record(bytes);
    QUEUE_DEPTH.sub(1);
}

fn print_values() {
    println!("{}", json!([BYTES_SENT.get(), QUEUE_DEPTH.get(), QUEUE_DEPTH.peak(), MESSAGE_SIZE.get()]));
}

fn below_zero() {
    QUEUE_DEPTH.set(-5);
    probe::reset();
    QUEUE_DEPTH.set(-7);
}

#[probe::region]
fn few() {
    [0, 7, 7, 4096].into_iter().for_each(send);
    disk::BYTES_READ.add(1);
    print_values();
}

/// A reader looks on while eight threads count at once.
fn contend() {
    let start = Barrier::new(8);
    thread::scope(|scope| {
        let count = || {
            start.wait();
            (0..20_000).for_each(send);
        };
        let threads = [(); 8].map(|()| scope.spawn(count));
        let mut latest = 0;
        while !threads.iter().all(|thread| thread.is_finished()) {
            let now = BYTES_SENT.get();
            assert!(now >= latest, "a sum fell from {latest} to {now}");
            latest = now;
            thread::yield_now();
        }
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
    print_values();
}

/// 600 threads in waves of 20. Each sees its own figures alone, also where it has an ended thread's recorder.
fn come_and_go() {
    let count = |bytes| {
        send(bytes);
        probe::scope!("after");
        let own = probe::thread_snapshot();
        let value = |name| own.counters().iter().find(|row| row.name == name).map(|row| row.value);
        assert_eq!(["BYTES_SENT", "MESSAGE_SIZE", "QUEUE_DEPTH"].map(value), [Some(bytes.into()), Some(1), None]);
        assert_eq!(own.counters().iter().flat_map(|row| &row.buckets).count(), 1);
        assert_eq!(own.regions().iter().map(|row| row.calls).collect::<Vec<_>>(), [0]);
    };
    for wave in 0..30 {
        let threads: Vec<_> = (1..=20).map(|index| thread::spawn(move || count(20 * wave + index))).collect();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    }
    print_values();
}

fn time() {
    let bounds = timed(|| {
        let timing = MATCH_TIME.start();
        let least = linger(10);
        thread::spawn(|| drop(timing)).join().unwrap();
        least
    });
    linger(10);
    let by_name = probe::counters().get("MATCH_TIME").unwrap().read();
    println!("{}", json!({ "bounds": bounds, "read": [MATCH_TIME.get().as_nanos(), by_name] }));
}

fn by_name() {
    let counters = probe::counters();
    let describe = |it: &probe::Counter| json!([it.name(), it.path(), it.kind().as_str(), it.description()]);
    assert!(counters.get("BYTES").is_none());
    let sent = counters.get("counters::BYTES_SENT").unwrap();
    let mut seen = Vec::new();
    for (change, bytes) in [(drop as fn(_), 1), (probe::Counter::attach, 10), (probe::Counter::detach, 100)] {
        change(sent);
        send(bytes);
        seen.push(json!([sent.is_attached(), sent.read(), MESSAGE_SIZE.get()]));
    }
    println!("{}", json!({ "counters": counters.iter().map(describe).collect::<Vec<_>>(), "seen": seen }));
}

/// Each step sends another power of ten, so the sum's digits show in which steps it counted.
fn held() {
    let by_name = probe::counters().get("BYTES_SENT").unwrap();
    let (first, second) = (BYTES_SENT.attach_scoped(), by_name.attach_scoped());
    send(1);
    thread::spawn(|| drop(first)).join().unwrap();
    send(10);
    drop(second);
    send(100);

    let guard = by_name.attach_scoped();
    by_name.detach();
    send(1000);
    drop(guard);
    send(10_000);

    let guard = BYTES_SENT.attach_scoped();
    by_name.attach();
    drop(guard);
    send(100_000);
    by_name.attach();
    by_name.detach();
    send(1_000_000);
    println!("{}", json!([BYTES_SENT.get(), MESSAGE_SIZE.get()]));
}

/// Parent and child each end a timing from before the fork, and then one of their own.
fn fork() {
    let inherited = MATCH_TIME.start();
    // SAFETY: the program has one thread of its own, and `wait` takes a null pointer.
    unsafe { assert!(libc::fork() == 0 || libc::wait(std::ptr::null_mut()) > 0) };
    drop(inherited);
    drop(MATCH_TIME.start());
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "below-zero" => below_zero(),
        "few" => few(),
        "fork" => fork(),
        "contend" => contend(),
        "come-and-go" => come_and_go(),
        "time" => time(),
        "by-name" => by_name(),
        "held" => held(),
        other => panic!("no such scenario: {other}"),
    }
}
