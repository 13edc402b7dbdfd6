//! Times a case inside one process.

use std::hint::black_box;
use std::sync::Barrier;

use crate::cases::Case;
use crate::counter::counter;

const ROUNDS: u64 = 15;
/// About how many probes a round passes.
const PROBES: u64 = 200_000;

pub struct Sample {
    /// The probe's cost over that of two raw readings.
    pub ratio: f64,
    pub readings_ns: f64,
    /// How many probes were passed in all.
    pub calls: u64,
}

/// Nanoseconds of this thread's CPU time a call. The kernel's time for writing a trace is in it.
#[inline(never)]
fn time(calls: u64, mut call: impl FnMut(u64) -> u64) -> f64 {
    let cpu_ns = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call fills in the struct.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
    };
    let start = cpu_ns();
    black_box((0..calls).fold(0, |sum: u64, value| sum.wrapping_add(call(value))));
    (cpu_ns() - start) / calls as f64
}

/// The best round of each loop, since noise only ever adds; with several threads, of the thread that paid most.
pub fn sample(case: &Case) -> Sample {
    let together = Barrier::new(case.threads);
    let calls = PROBES / case.probes;
    let one_thread = || {
        let mut best = [f64::MAX; 3];
        for _ in 0..ROUNDS {
            let (plain, readings) = (time(calls, black_box(case.bare)), time(PROBES, |_| counter() ^ counter()));
            together.wait();
            let round = [plain, readings, time(calls, black_box(case.probed))];
            best = std::array::from_fn(|at| best[at].min(round[at]));
        }
        let [plain, readings_ns, probed] = best;
        let ratio = (probed - plain) / case.probes as f64 / readings_ns;
        Sample { ratio, readings_ns, calls: case.threads as u64 * ROUNDS * calls * case.probes }
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..case.threads).map(|_| scope.spawn(one_thread)).collect();
        let samples = threads.into_iter().map(|thread| thread.join().expect("a case does not panic"));
        samples.max_by(|a, b| a.ratio.total_cmp(&b.ratio)).expect("a case has threads")
    })
}
