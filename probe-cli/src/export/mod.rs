//! Runs in other tools' formats.
//!
//! A [`TracedRun`] replays one process after another. The steps pass through a [`Selection`], which puts them on the
//! run's time axis and drops what was not asked for, into a [`Sink`], of which each format has one. No stage keeps
//! more than the open calls, the threads and the probes.
//!
//! The formats in [`stacks`] have no timeline, and are made from the statistics.

mod arguments;
mod chrome;
mod csv;
mod directory;
mod ids;
pub mod interrupt;
mod item;
mod job;
mod labels;
mod lanes;
mod massivelogger;
mod otf2;
mod output;
mod parquet;
mod perfetto;
mod progress;
mod ranks;
mod run;
mod select;
mod source;
pub mod stacks;
mod tasks;

use anyhow::Result;

pub use self::parquet::Parquet;
pub use chrome::Chrome;
pub use csv::Csv;
pub use directory::Directory;
use item::Entry;
pub use item::Item;
use job::Message;
pub use lanes::DetachedLanes;
pub use massivelogger::MassiveLogger;
pub use otf2::{Library as Otf2Library, Otf2};
pub use output::{Output, cannot_write};
pub use perfetto::Perfetto;
pub use progress::Progress;
pub use ranks::Ranks;
pub use run::{TracedRun, losses};
pub use select::Selection;
pub use source::Source;
use tasks::TaskEdge;

/// A format. On each thread's stack, entries and items come in order of time and nest.
pub trait Sink: Sized {
    /// Whether it takes [`Self::task`].
    const HAS_TASKS: bool = false;
    /// Whether it joins sends to their receives.
    const HAS_FLOWS: bool = false;

    /// What follows belongs to this process.
    fn process(&mut self, source: &Source) -> Result<()>;
    /// The last of [`Source::threads`] is new.
    fn thread(&mut self, source: &Source) -> Result<()>;
    /// An interval on a thread's stack begins. Those on other tracks have nothing inside them, and come only whole.
    fn enter(&mut self, _source: &Source, _entry: Entry) -> Result<()> {
        Ok(())
    }
    /// As [`Self::enter`], for an MPI call that has done these.
    fn enter_call(&mut self, source: &Source, entry: Entry, _messages: &[Message]) -> Result<()> {
        self.enter(source, entry)
    }
    /// An interval has ended.
    fn interval(&mut self, source: &Source, item: &Item) -> Result<()>;
    /// An instant, on a thread's stack.
    fn instant(&mut self, source: &Source, item: &Item) -> Result<()>;
    /// The trace of the thread with this index lacks what happened between these times.
    fn gap(&mut self, _source: &Source, _thread: usize, _between: [u64; 2]) {}
    /// A part of the future with this key, whose polls are on their threads' stacks too.
    fn task(&mut self, _source: &Source, _key: u64, _edge: TaskEdge) -> Result<()> {
        Ok(())
    }
    /// Nothing more belongs to the present process.
    fn end_process(&mut self) -> Result<()> {
        Ok(())
    }
    /// There are no more processes.
    fn finish(self) -> Result<()> {
        Ok(())
    }
}

/// `flags` are those of all processes.
fn warn_of_throttle(flags: u64) {
    if flags & probe_format::layout::header::flag::THROTTLED != 0 {
        crate::terminal::warn("throttled regions have only their first calls; `probe report` marks them");
    }
}
