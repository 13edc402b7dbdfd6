//! One run: a process that times one case with one tool, as `with-TOOL MODE CASE CALLS`, in an empty directory.
//!
//! It times three stretches, each between two calls of [`edge_of_stretch`]: the unmarked functions, raw readings of the
//! counter, and the marked functions together with the tool's draining.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::Duration;

use crate::Result;
use crate::cases::{CASES, Case, Functions, UNMARKED};
use crate::counter::counter;

/// About how many marked calls make one frame or request, for the tools that think in those.
const BATCH: u64 = 1000;

pub trait Tool: Sized {
    /// The records that [`Tool::batch`] adds of its own.
    const RECORDS_A_BATCH: u64 = 0;

    /// Sets the tool up for this many records. Not timed.
    fn start(records: u64) -> Result<Self>;

    fn batch(calls: impl FnOnce()) {
        calls();
    }

    /// Hands on what the calling thread still holds after its last batch. Timed.
    fn drain_this_thread() {}

    /// Returns when the tool has done all its work for the calls so far. Timed.
    fn drain(&mut self) -> Result<()> {
        Ok(())
    }

    /// The records that only the calling thread can see.
    fn recorded_on_this_thread() -> Result<u64> {
        Ok(0)
    }

    /// What the tool's own output holds. `None` if it is off.
    fn recorded(self) -> Result<Option<Recorded>>;
}

#[derive(Default)]
pub struct Recorded {
    pub calls: u64,
    /// The size of a trace, if one is written.
    pub bytes: u64,
}

/// A tool that is compiled in, but was never set up.
pub struct Off;

impl Tool for Off {
    fn start(_: u64) -> Result<Self> {
        Ok(Self)
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        Ok(None)
    }
}

pub fn mode() -> String {
    std::env::args().nth(1).unwrap_or_default()
}

/// Prints the nanoseconds that a call adds, those of two readings, the bytes a call, and the calls in a stretch.
/// Fails unless the tool recorded every call.
pub fn run<T: Tool>(marked: Functions) -> Result<()> {
    let [_, _, case, calls] = &Vec::from_iter(std::env::args())[..] else {
        return Err("this program is for `calls` to start".into());
    };
    let case = CASES.iter().find(|known| known.name == case).ok_or("there is no such case")?;
    let threads = case.threads as u64;
    let rounds = BATCH.div_ceil(case.sites);
    let batches = calls.parse::<u64>()?.div_ceil(rounds * case.sites * threads);
    let calls = threads * batches * rounds * case.sites;
    let repeat = |function: fn(u64) -> u64| {
        let function = black_box(function);
        black_box((0..rounds).fold(0, |sum, value| sum ^ function(value)));
    };

    wait_until_idle()?;
    let (unmarked_ns, _) = stretch(case, batches, || repeat(UNMARKED(case.shape)), &mut Off)?;
    let readings = || _ = black_box((0..BATCH).fold(0, |sum, _| sum ^ counter() ^ counter()));
    let reading_batches = batches.min(1000);
    let readings_ns =
        stretch(case, reading_batches, readings, &mut Off)?.0 / (threads * reading_batches * BATCH) as f64;

    // Each thread has one batch more, which warms it up.
    let records = threads * (batches + 1) * (rounds * case.sites + T::RECORDS_A_BATCH);
    let mut tool = T::start(records)?;
    wait_until_idle()?;
    let (marked_ns, on_threads) = stretch(case, batches, || T::batch(|| repeat(marked(case.shape))), &mut tool)?;
    let bytes = match tool.recorded()? {
        Some(Recorded { calls, .. }) if calls + on_threads != records => {
            return Err(format!("{} of {records} calls were recorded", calls + on_threads).into());
        }
        recorded => recorded.unwrap_or_default().bytes,
    };
    println!("{} {readings_ns} {} {calls}", (marked_ns - unmarked_ns) / calls as f64, bytes as f64 / records as f64);
    Ok(())
}

/// The process's CPU time for `batches` on each thread and for draining, and what the threads say they recorded.
fn stretch<T: Tool>(case: &Case, batches: u64, batch: impl Fn() + Sync, tool: &mut T) -> Result<(f64, u64)> {
    let together = Barrier::new(case.threads + 1);
    // Workers stand still between the two waits, while this thread reads the clock.
    let stand_still = || _ = [together.wait(), together.wait()];
    let work = || {
        batch();
        stand_still();
        (0..batches).for_each(|_| batch());
        T::drain_this_thread();
        stand_still();
        T::recorded_on_this_thread()
    };
    std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..case.threads).map(|_| scope.spawn(work)));
        together.wait();
        let start = edge_of_stretch();
        stand_still();
        let drained = tool.drain();
        let end = edge_of_stretch();
        together.wait();
        drained?;
        let counts = workers.into_iter().map(|worker| worker.join().expect("a case does not panic"));
        Ok((end - start, counts.sum::<Result<_>>()?))
    })
}

/// Keeps a tool's start out of the stretches: Tracy, for one, reads the kernel's symbols on a thread of its own.
fn wait_until_idle() -> Result<()> {
    const NAP: Duration = Duration::from_millis(30);
    let is_idle = |_| {
        let before = process_cpu_ns();
        std::thread::sleep(NAP);
        process_cpu_ns() - before < NAP.as_nanos() as f64 / 20.0
    };
    if (0..2000).any(is_idle) { Ok(()) } else { Err("the tool's threads never came to rest".into()) }
}

/// The time at a stretch's beginning or end. Callgrind is told to dump its counts here, by this name.
#[unsafe(no_mangle)]
#[inline(never)]
fn edge_of_stretch() -> f64 {
    black_box(process_cpu_ns())
}

/// User and system time of all threads.
fn process_cpu_ns() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call fills in the struct.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}
