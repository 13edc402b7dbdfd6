//! Decoders that misbehave, and decoders that count their calls.

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, thread};

use probe::{Event, region};

#[derive(Event)]
#[event(decode = misbehave)]
struct Faulty {
    fault: &'static str,
}

thread_local! {
    static PREFIX: RefCell<String> = RefCell::default();
}

#[region]
fn misbehave(&Faulty { fault }: &Faulty) -> String {
    match fault {
        "panic" => panic!("this decoder is broken"),
        "emit" => Faulty { fault }.emit(),
        "flush" => probe::flush(),
        "snapshot" => return format!("{} rows", probe::snapshot().events().len()),
        "local" => return PREFIX.with_borrow(|prefix| format!("{prefix} local")),
        "huge" => return "é".repeat(3 << 20),
        _ => {}
    }
    format!("did {fault}")
}

/// Each fault meets a flush, and then the exit.
pub fn faulty() {
    PREFIX.set("thread".to_owned());
    let emit =
        || ["panic", "emit", "flush", "snapshot", "local", "huge", "nothing"].map(|fault| Faulty { fault }.emit());
    emit();
    probe::flush();
    emit();
}

#[derive(Event)]
#[event(decode = count_and_print)]
struct Numbered(u32);

static DECODED: AtomicU32 = AtomicU32::new(0);

fn count_and_print(&Numbered(number): &Numbered) -> String {
    DECODED.fetch_add(1, Relaxed);
    println!("{number}");
    format!("number {number}")
}

/// Three threads record 30,000 events and flush now and then, while the main thread does nothing but flush.
pub fn flushes() {
    let (open, late) = (Numbered(30_000).begin(), Numbered(30_001).begin_detached());
    Numbered(30_002).emit();
    assert_eq!(DECODED.load(Relaxed), 0, "nothing is decoded while recording");
    let record = |first: u32| {
        for number in first..first + 10_000 {
            match number % 3 {
                0 => Numbered(number).emit(),
                1 => drop(Numbered(number).begin()),
                _ => drop(Numbered(number).begin_detached()),
            }
            if number % 1500 == 0 {
                probe::flush();
            }
        }
    };
    let threads = [0, 10_000, 20_000].map(|first| thread::spawn(move || record(first)));
    while !threads.iter().all(thread::JoinHandle::is_finished) {
        probe::flush();
        thread::yield_now();
    }
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    probe::flush();
    println!("flushed");
    drop((open, late));
}

#[derive(Event)]
#[event(decode = pad)]
struct Padded {
    number: u32,
    width: u16,
}

fn pad(&Padded { number, width }: &Padded) -> String {
    format!("{number:0>width$}", width = width.into())
}

#[region]
fn work() {}

/// Emits 100,000 events among other calls, with a flush after each thousand. Prints the bytes that the last one reads.
pub fn ring(width: u16) {
    let bytes_read = || -> u64 {
        let figures = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        figures.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let mut read = 0;
    for number in 1..=100_000 {
        Padded { number, width }.emit();
        (0..5).for_each(|_| work());
        if number % 1000 == 0 {
            let before = bytes_read();
            probe::flush();
            read = bytes_read() - before;
        }
    }
    println!("{read}");
}

/// Waits to be killed, with one event flushed and one not.
pub fn hang() {
    Numbered(1).emit();
    probe::flush();
    Numbered(2).emit();
    println!("ready");
    io::read_to_string(io::stdin()).unwrap();
}
