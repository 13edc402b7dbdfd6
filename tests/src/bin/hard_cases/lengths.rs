//! Runs that are long, deep or wide. Those about memory print its peak.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

use probe::{Region, region};

use crate::{argument, die, memory, step, steps};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "calls" => || measured(|| steps(argument(2))),
        "short-threads" => || measured(short_threads),
        "recursion" => || measured(|| on_a_large_stack(|| descend(argument(2), argument(3)))),
        "many-threads" => many_threads,
        "too-deep" => too_deep,
        "pairs" => pairs,
        "pairs-in-turn" => pairs_in_turn,
        "names" => || (0..argument::<u32>(2)).for_each(|number| drop(named(number).enter())),
        "long-name" => || drop(Region::named("ä".repeat(argument(2))).register().enter()),
        "flush-and-die" => flush_and_die,
        _ => return None,
    })
}

fn measured(work: fn()) {
    work();
    // The report's memory counts too.
    probe::finish();
    println!("{}", memory("VmHWM"));
}

fn short_threads() {
    for _ in 0..argument::<u32>(2) / 4 {
        thread::scope(|scope| (0..4).map(|_| scope.spawn(step)).collect::<Vec<_>>().into_iter().for_each(join));
    }
}

fn join(thread: thread::ScopedJoinHandle<()>) {
    thread.join().unwrap();
}

fn on_a_large_stack(work: fn()) {
    thread::Builder::new().stack_size(256 << 20).spawn(work).unwrap().join().unwrap();
}

#[region]
fn descend(depth: u64, calls_at_bottom: u64) {
    if depth > 1 { descend(black_box(depth - 1), calls_at_bottom) } else { steps(calls_at_bottom) }
}

/// Threads that are all there at once, each with a call around its steps, and then one last call on `main`.
fn many_threads() {
    let (threads, calls) = (argument(2), argument(3));
    let all = Barrier::new(threads);
    let member = || {
        probe::scope!("member");
        all.wait();
        steps(calls);
    };
    thread::scope(|scope| (0..threads).map(|_| scope.spawn(member)).collect::<Vec<_>>().into_iter().for_each(join));
    probe::scope!("last");
}

fn too_deep() {
    let level = Region::named("level").register();
    let guards: Vec<_> = (0..argument::<u32>(2)).map(|_| level.enter()).collect();
    guards.into_iter().rev().for_each(drop);
}

fn named(number: u32) -> Region {
    Region::named(format!("name{number}")).register()
}

/// Each of some regions calls each of them once.
fn pairs() {
    let regions: Vec<_> = (0..argument(2)).map(named).collect();
    for outer in &regions {
        let _outer = outer.enter();
        regions.iter().for_each(|inner| drop(inner.enter()));
    }
}

/// One thread after another does [`pairs`]. Each must see its own calls alone, whatever it has taken over.
fn pairs_in_turn() {
    for _ in 0..argument::<u32>(3) {
        let own = thread::spawn(|| (pairs(), probe::thread_snapshot()).1).join().unwrap();
        assert!(own.regions().iter().map(|row| row.calls).eq(vec![1 + argument::<u64>(2); argument(2)]));
    }
}

fn flush_and_die() {
    probe::scope!("open");
    steps(argument(2));
    probe::flush();
    steps(argument(3));
    die();
}
