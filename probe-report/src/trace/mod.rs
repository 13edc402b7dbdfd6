//! The events of a traced run, streamed in memory that does not grow with the run.
//!
//! A [`Timeline`] finds a file's chunks and feeds them to a [`Replay`], which turns records into [`Step`]s. On each
//! thread's stack and phase tracks the steps come in order of time and nest, whatever is missing from the file. Threads
//! are interleaved by chunk, and [`InOrder`] sorts what needs more than that.

mod order;
mod replay;
mod span;

use std::io::{self, Read, Seek};

pub use order::InOrder;
pub use replay::Replay;
pub use span::{Link, Payload, Place, Poll, Span, Step, ThreadInfo, Track};

use probe_format::Image;
use probe_format::chunks::Index;
use probe_format::layout::header::{self, flag};

/// The trace of one file.
pub struct Timeline<R> {
    file: R,
    index: Index,
    /// Whether the recorder has dropped chunks, which may have been a thread's last.
    has_dropped: bool,
}

impl<R: Read + Seek> Timeline<R> {
    /// Finds the chunks. Those of a live file may hold events that are newer than its image.
    pub fn open(mut file: R, image: &Image) -> io::Result<Self> {
        let index = Index::build(&mut file, image, &mut std::iter::once(0..u64::MAX))?;
        Ok(Self { file, index, has_dropped: image.header(header::FLAGS) & flag::DROPPED != 0 })
    }

    /// With only the chunks of an index.
    pub fn of(file: R, index: Index) -> Self {
        Self { file, index, has_dropped: false }
    }

    /// The number of events in the chunks.
    pub fn events(&self) -> u64 {
        self.index.chunks.iter().map(|chunk| u64::from(chunk.cursor.events())).sum()
    }

    /// Replays everything, and ends what is still open at `end_tick`, or at its thread's last event if that is later.
    /// What may have ended in a lost chunk ends where the trace stops. Returns how many blocks were not whole, or were
    /// missing between others.
    pub fn replay<E: From<io::Error>>(
        mut self,
        end_tick: u64,
        mut visit: impl FnMut(Step) -> Result<(), E>,
    ) -> Result<u64, E> {
        let mut replay = Replay::default();
        let damaged = self.feed(&mut replay, &mut visit)?;
        let missing = replay.missing_chunks();
        if self.has_dropped {
            let live = self.index.chunks.iter().filter(|chunk| chunk.is_live());
            replay.end_lost_tails(&live.map(|chunk| chunk.thread).collect(), end_tick, &mut visit)?;
        }
        replay.finish(end_tick, self.has_dropped, &mut visit)?;
        Ok(damaged.max(missing))
    }

    /// Gives `replay` the records that it has not had yet. Returns how many chunks were not whole.
    pub fn feed<E: From<io::Error>>(
        &mut self,
        replay: &mut Replay,
        visit: &mut impl FnMut(Step) -> Result<(), E>,
    ) -> Result<u64, E> {
        let mut damaged = self.index.damaged;
        for entry in &self.index.chunks {
            if !replay.wants(entry.thread, entry.cursor) {
                continue;
            }
            let (chunk, whole) = self.index.load(&mut self.file, entry)?;
            let well_formed = chunk.map_or(Ok(false), |chunk| replay.feed(chunk, visit))?;
            damaged += u64::from(!(whole && well_formed));
        }
        Ok(damaged)
    }
}
