//! Timelines in other tools' formats.
//!
//! A [`TracedRun`] replays one process after another. The steps pass through a [`Selection`], which puts them on the
//! run's time axis and drops what was not asked for, into a [`Sink`], of which each format has one. No stage keeps
//! more than the open calls, the threads and the probes.

mod csv;
mod duration;
mod output;
mod perfetto;
mod run;
mod select;
mod source;

use anyhow::Result;
use probe_format::trace::{Payload, Track};

pub use csv::Csv;
pub use duration::parse_duration;
pub use output::Output;
pub use perfetto::Perfetto;
pub use run::TracedRun;
pub use select::Selection;
use source::Source;

/// A call that has begun, and is certain to be exported.
#[derive(Clone, Copy)]
pub struct Entry {
    /// An index into [`Source::threads`].
    thread: usize,
    /// An index into [`Source::probes`].
    probe: usize,
    /// Nanoseconds from the start of the run.
    begin: u64,
}

/// A whole interval or an instant.
pub struct Item<'a> {
    entry: Entry,
    end: u64,
    track: Track,
    /// How many exported intervals enclose it on its track.
    depth: usize,
    /// The index of the thread on which it ended.
    end_thread: usize,
    /// Whether its end is not in the trace.
    unfinished: bool,
    /// Whether the window cut a piece off it.
    clipped: bool,
    payload: Option<&'a Payload>,
}

/// A format. On each thread's stack, entries and items come in order of time and nest.
pub trait Sink {
    /// What follows belongs to this process.
    fn process(&mut self, source: &Source) -> Result<()>;
    /// The last of [`Source::threads`] is new.
    fn thread(&mut self, source: &Source) -> Result<()>;
    /// An interval on a thread's stack begins. Those on other tracks have nothing inside them, and come only whole.
    fn enter(&mut self, _source: &Source, _entry: Entry) -> Result<()> {
        Ok(())
    }
    /// An interval has ended.
    fn interval(&mut self, source: &Source, item: &Item) -> Result<()>;
    /// An instant, on a thread's stack.
    fn instant(&mut self, source: &Source, item: &Item) -> Result<()>;
}
