//! Steering the run from inside the program.

use std::fmt::Display;

use crate::catalog::Level;
use crate::{control, recorder};

/// Changes the level for all threads, and starts statistics if nothing was recording. It takes any type of integer.
///
/// Calls that are open end as they began. A negative level records nothing until the next change. This does nothing if
/// `PROBE_LEVEL` is `off` or negative, or after [`finish`].
///
/// ```
/// #[probe::region(level = 2)]
/// fn step() {}
///
/// probe::set_level(1);
/// step();
/// probe::set_level(2_usize);
/// step();
/// assert_eq!(probe::snapshot().regions()[0].calls, 1);
/// ```
pub fn set_level(level: impl TryInto<i128>) {
    let level = Level::from_number(level.try_into().unwrap_or(i128::MAX));
    control::with(|state| state.change_selection(|selection| selection.level = Some(level)));
}

/// Stops the clock for all threads until [`resume`].
///
/// Paused time is left out of every figure, and what begins and ends within it is not counted. Stacks and gauges stay
/// true. Pauses do not nest: a second one does nothing, and the first `resume` ends both.
///
/// A pause from before recording starts holds too.
///
/// | what | in a pause |
/// |---|---|
/// | the elapsed time, open calls, intervals, phases, timings, a future's pending time | the clock stands still |
/// | whatever crosses its start or its end | counted once, with its time outside the pause |
/// | instants, sums, histograms, allocations | not counted |
///
/// A trace keeps real time, so a call that spans a pause is longer there than in the report. A call that begins in a
/// pause and outlasts it enters the trace where the pause ends; an interval then has its outcome, but not its own
/// fields. Other threads add such calls at their next probe, so the trace lacks them if none follows. Their perf events
/// also stop and start at their next probe.
pub fn pause() {
    control::with(|state| state.set_paused(true));
    // This thread's perf events are read now, and not at its next probe.
    recorder::catch_up();
}

/// Ends a [`pause`], if there is one.
pub fn resume() {
    control::with(|state| state.set_paused(false));
    recorder::catch_up();
}

/// Zeroes the statistics and the elapsed time on all threads, to leave out a warm-up.
///
/// Open calls, intervals, phases and timings count from now. A gauge keeps its value, which becomes its peak. The
/// history is dropped. The trace is kept, so it then has more than the report counts. Under a budget, a call that is
/// open and untimed on another thread may be dropped.
pub fn reset() {
    control::with(|state| state.reset());
    // An untimed call may end without a look at the recorder.
    recorder::catch_up();
}

/// Ends one step of the program's main loop. Steps count from 0, and the first begins with the run.
///
/// `probe report --by step` then shows the calls and times of each, on all threads. Call it from one thread of a
/// process, when the step's work is done. It takes a few microseconds while a run file is being written.
///
/// As a run grows, neighbouring steps merge into ranges. One of the eight slowest keeps its own section if it took 1.5
/// times the mean and some 0.3 ms, unless copying the statistics at every step would cost over 1%. A step is also the
/// event `probe::step`, which no filter switches off.
///
/// ```
/// #[probe::region]
/// fn advance() {}
///
/// probe::set_level(0);
/// for _ in 0..3 {
///     advance();
///     probe::step();
/// }
/// assert_eq!(probe::snapshot().events()[0].count, 3);
/// ```
pub fn step() {
    recorder::step();
}

/// Runs the decoders of the events so far, and brings the run file up to date. It may be called often.
///
/// The raw events need no flush to survive a kill, unless the file is written by checkpoints.
///
/// Each event is decoded once, on the thread that flushes. A flush waits up to 5 s for that of another thread, and then
/// leaves the decoding to the next.
pub fn flush() {
    control::flush();
}

/// Ends the run and reports now, instead of at exit. Nothing is recorded afterwards.
///
/// It runs the decoders, and reports open calls as open. Nothing more is printed at exit, but
/// [`snapshot`](crate::snapshot()) still has the figures. Call it before `exec` or `_exit`, or to leave out a long
/// teardown.
pub fn finish() {
    control::finish();
}

/// Notes a fact about the run, which reports and diffs show. A later value for the same key replaces the earlier one.
///
/// What is noted before recording starts is kept. A key or a value is cut at 64 KiB. Past 16 MiB in all, changes are
/// left out with a warning.
///
/// ```
/// probe::metadata("grid", format_args!("{0}x{0}", 512));
/// probe::metadata("steps", 1000);
/// ```
pub fn metadata(key: impl Display, value: impl Display) {
    let (key, value) = recorder::suspended(|| (key.to_string(), value.to_string()));
    control::with(|state| state.note_metadata(&key, &value));
    recorder::suspended(|| drop((key, value)));
}
