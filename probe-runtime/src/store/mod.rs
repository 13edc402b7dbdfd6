//! Published memory, and the run file behind it. This layer knows blocks and chunks, but not what they describe.

#[allow(unsafe_code)]
mod blocks;
mod checkpoint;
mod file;
mod history;
mod open_call;
mod place;
mod readings;
mod segments;
mod session;
#[allow(unsafe_code)]
mod sink;
mod sleep;

pub use blocks::{LiveChunk, blocks, publish_block};
pub use file::RunFile;
pub use history::{History, Moment};
pub use open_call::OpenCall;
pub use segments::Store;
pub use session::{Session, note_use};
pub use sink::{ChunkKey, Sink};

use crate::sys::ticks::Source;

/// Where and how a session keeps what is recorded.
#[derive(Clone, Copy)]
pub struct Options {
    pub mode: Mode,
    /// The directory for the run file, if there is to be one.
    pub out: Option<&'static [u8]>,
    /// This and the rank are for the file's name.
    pub program: &'static [u8],
    pub rank: Option<u32>,
    /// `None` leaves the choice to the recorder.
    pub clock: Option<Source>,
    pub trace_limit: u64,
    pub checkpointing: Checkpointing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Stats,
    Trace,
    Ring,
}

#[derive(Clone, Copy)]
pub enum Checkpointing {
    /// As the file system needs.
    Auto,
    Off,
    EveryNs(u64),
}
