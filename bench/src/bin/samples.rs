//! What samples cost at each interval, and what reading a perf event adds to a call.
//!
//! Only a thread that has met a probe takes samples. So two threads of one child do the same work in turns on one core,
//! and one of them meets none, which takes out the machine's changes of speed.

#[path = "../child.rs"]
mod child;

use std::error::Error;
use std::hint::black_box;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use child::{is_child, median, run_child};

const SETTINGS: [(&str, &str); 5] = [
    ("PROBE_SAMPLE", "off"),
    ("PROBE_SAMPLE", "on"),
    ("PROBE_SAMPLE", "1ms"),
    ("PROBE_SAMPLE", "200us"),
    ("PROBE_METRICS", "page-faults"),
];
/// About 20 ms.
const TURNS: u64 = 10_000_000;
const ROUNDS: usize = 41;
const RUNS: usize = 5;
const TINY_CALLS: u32 = 300_000;

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

#[inline(never)]
fn bare() {
    (0..TURNS).fold(1, |value: u64, turn| black_box(value.wrapping_mul(31) ^ turn));
}

#[probe::region]
fn marked() {
    bare();
}

#[probe::region]
#[inline(never)]
fn tiny() {}

fn stay_on_this_core() {
    // SAFETY: zeros are a valid set, which the last call only reads.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
    }
}

fn child() {
    marked();
    stay_on_this_core();
    let ((ask, asked), (answer, answers)) = (mpsc::channel::<()>(), mpsc::channel());
    thread::spawn(move || asked.iter().try_for_each(|()| answer.send(seconds(bare))));
    let unsampled = || ask.send(()).ok().and_then(|()| answers.recv().ok()).expect("the other thread lives");
    println!("{}", median((0..ROUNDS).map(|_| 100.0 * (seconds(marked) / unsampled() - 1.0)).collect()));
    let call_ns = |_| seconds(|| (0..TINY_CALLS).for_each(|_| tiny())) * 1e9 / f64::from(TINY_CALLS);
    println!("{}", median((0..3).map(call_ns).collect()));
}

fn main() -> Result<(), Box<dyn Error>> {
    if is_child() {
        child();
        return Ok(());
    }
    println!("| setting | added to long calls | a tiny call, ns |\n|---|--:|--:|");
    let runs = (0..RUNS).map(|_| SETTINGS.into_iter().map(run_child).collect());
    let runs = runs.collect::<Result<Vec<Vec<_>>, _>>()?;
    for (row, (variable, value)) in SETTINGS.into_iter().enumerate() {
        let [percent, call_ns] = [0, 1].map(|at| median(runs.iter().map(|run| run[row][at]).collect()));
        println!("| `{variable}={value}` | {percent:.2}% | {call_ns:.0} |");
    }
    Ok(())
}
