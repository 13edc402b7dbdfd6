//! Pauses and resets, with probes of every kind open on this thread and on others.

use std::thread;

use probe_tests::scenario::{linger, timed};
use serde_json::json;

use crate::probes::{DEPTH, Everything, Idler, SUM, Stage, once};

/// Everything counts five times. What happens at one instant counts three times, and the gauge ends at eight.
pub fn pause_counts() {
    probe::resume();
    once();
    let (before, idle_before) = (Everything::begin(), Idler::start(|| {}));
    probe::pause();
    probe::pause();
    before.end();
    idle_before.end();
    once();
    thread::spawn(once).join().unwrap();
    Idler::start(|| {}).end();
    let (within, idle_within) = (Everything::begin(), Idler::start(|| {}));
    assert_eq!(probe::stack().iter().map(|open| open.name).collect::<Vec<_>>(), ["call", "Nested"]);
    probe::resume();
    within.end();
    idle_within.end();
}

/// Two of everything are open through two pauses.
pub fn pause_times() {
    let ((least, paused), whole) = timed(|| {
        let (here, idler) = (Everything::begin(), Idler::start(|| {}));
        let (mut least, mut paused) = (0, 0);
        for _ in 0..2 {
            least += linger(5);
            probe::pause();
            let frozen = probe::snapshot().wall_ns();
            paused += linger(40);
            assert!(probe::snapshot().wall_ns().abs_diff(frozen) < frozen / 100);
            probe::resume();
        }
        here.end();
        idler.end();
        probe::finish();
        (least, paused)
    });
    println!("{}", json!([least, whole - paused]));
}

/// The run starts in a pause, and its last phase begins in another, after which no probe is met.
pub fn pause_edges() {
    probe::pause();
    once();
    probe::resume();
    Stage::Busy.switch();
    probe::pause();
    Stage::Busy.switch();
    probe::resume();
}

/// A warm-up on three threads, of which one has ended and one sleeps through the reset.
pub fn reset() {
    (0..3).for_each(|_| once());
    thread::spawn(once).join().unwrap();
    DEPTH.add(50);
    DEPTH.sub(50);
    let (here, idler) = (Everything::begin(), Idler::start(once));
    linger(60);
    let bounds = timed(|| {
        probe::reset();
        let fresh = probe::snapshot();
        assert!(fresh.regions().iter().all(|row| row.calls == 0) && fresh.events().iter().all(|row| row.count == 0));
        assert_eq!((SUM.get(), DEPTH.get(), DEPTH.peak()), (0, 11, 11));
        let least = linger(5);
        here.end();
        idler.end();
        probe::finish();
        least
    });
    println!("{}", json!(bounds));
}

/// Three threads do everything 3,000 times each, while this one pauses and resumes as fast as it can.
pub fn storm() {
    once();
    let threads = [(); 3].map(|()| thread::spawn(|| (0..3000).for_each(|_| once())));
    while !threads.iter().all(thread::JoinHandle::is_finished) {
        probe::pause();
        thread::yield_now();
        probe::resume();
        thread::yield_now();
    }
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}
