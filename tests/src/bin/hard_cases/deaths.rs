//! Sudden ends.

use std::fs::File;
use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::mpsc;
use std::{ptr, thread};

use probe::region;

use crate::{argument, die, step, steps};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "sigkill" => || dies(|| die()),
        "abort" => || dies(|| std::process::abort()),
        "segfault" => || dies(write_to_nowhere),
        "overflow" => || dies(overflow_stack),
        "hang" => || dies(hang),
        "counted" => counted,
        _ => return None,
    })
}

#[region]
fn dies(end: fn()) {
    let (arrived, arrival) = mpsc::channel();
    thread::spawn(move || {
        probe::scope!("bystander");
        arrived.send(()).unwrap();
        hang();
    });
    arrival.recv().unwrap();
    steps(20_000);
    probe::scope!("last words");
    end();
}

fn write_to_nowhere() {
    // SAFETY: none; the page at this address is never mapped.
    unsafe { ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
}

#[region]
fn overflow_stack() {
    black_box([0u8; 512]);
    black_box(overflow_stack as fn())();
}

fn hang() {
    loop {
        thread::park();
    }
}

/// Works until it is killed. Word N of the file `counts` has the finished calls of `step` on the threads `workerN`.
fn counted() {
    let file = File::options().read(true).write(true).create_new(true).open("counts").unwrap();
    file.set_len(4096).unwrap();
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the mapping is new, as long as the file, and never unmapped.
    let counts: &[AtomicU64; 512] =
        unsafe { &*libc::mmap(ptr::null_mut(), 4096, access, libc::MAP_SHARED, file.as_raw_fd(), 0).cast() };
    let work = |worker: usize, calls: u64| {
        let run = move || {
            probe::scope!("work");
            for _ in 0..calls {
                step();
                counts[worker].store(counts[worker].load(Relaxed) + 1, SeqCst);
            }
        };
        thread::Builder::new().name(format!("worker{worker}")).spawn(run).unwrap()
    };
    (1..argument(2)).for_each(|worker| drop(work(worker, u64::MAX)));
    // Short threads, so that kills also meet chunks that are changing hands.
    for calls in [10, 30_000, 500].into_iter().cycle() {
        work(0, calls).join().unwrap();
    }
}
