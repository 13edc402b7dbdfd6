//! What the MPI wrappers add to a thread's regions.

use super::{halves, pair};

/// The category of the region of every MPI call.
pub const CATEGORY: &str = "mpi";

/// The region around all that a program without a runtime of its own does between `MPI_Init` and `MPI_Finalize`.
pub const UNMARKED: &str = "(unmarked code)";

/// Whether a region is a call of the MPI library.
pub fn is_call(category: &str, name: &str) -> bool {
    category == CATEGORY && name.starts_with("MPI_")
}

/// Whether a call of this name lies outside the time that efficiencies cover.
pub fn begins_or_ends(name: &str) -> bool {
    matches!(name, "MPI_Init" | "MPI_Init_thread" | "MPI_Finalize")
}

/// Something that a call has done, or waits for. The wrappers' `recorder.h` has the same struct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Exchange {
    /// One of the constants below.
    pub kind: u16,
    /// Its communicator's place in [`position::COMMUNICATORS`], if there is so high a one.
    pub slot: u16,
    /// A rank in the world, or negative for any or none. For a collective it is the root.
    pub peer: i32,
    /// Negative for any.
    pub tag: i64,
    /// The same in all its members; [`Self::WORLD`] for the world.
    pub communicator: u64,
    /// The number of a collective on its communicator, or that of a request; zero for a call without one.
    pub number: u64,
    /// The bytes of a message, or a rank's share of a collective's.
    pub bytes: u64,
}

impl Exchange {
    /// A message is sent.
    pub const SEND: u16 = 1;
    /// A message is received.
    pub const RECEIVE: u16 = 2;
    /// A collective operation.
    pub const COLLECTIVE: u16 = 3;
    /// The request of a send has completed.
    pub const SENT: u16 = 4;
    /// A request for a receive begins.
    pub const POST: u16 = 5;
    /// A request was cancelled.
    pub const CANCEL: u16 = 6;
    /// The process is a member of a new communicator, in which its rank is the peer.
    pub const JOIN: u16 = 7;
    /// The id of `MPI_COMM_WORLD`.
    pub const WORLD: u64 = 1;
    /// Its length in a file.
    pub const WORDS: usize = 5;

    /// Its form in a file.
    #[inline]
    pub fn encode(&self) -> [u64; Self::WORDS] {
        [pair(self.kind.into(), self.peer as u32), self.tag as u64, self.communicator, self.number, self.bytes]
    }

    /// From what [`Self::encode`] gave.
    pub fn decode([ids, tag, communicator, number, bytes]: [u64; Self::WORDS]) -> Self {
        let (kind, peer) = halves(ids);
        Self { kind: kind as u16, slot: 0, peer: peer as i32, tag: tag as i64, communicator, number, bytes }
    }

    /// The peer, if it is a certain rank.
    pub fn rank(&self) -> Option<u32> {
        self.peer.try_into().ok()
    }
}

/// A thread's point-to-point sends to one rank.
pub mod peer {
    /// This block's kind.
    pub const KIND: u16 = 29;
    /// The receiver's rank in the world.
    pub const RANK: usize = 1;
    /// How many.
    pub const MESSAGES: usize = 2;
    /// Their bytes.
    pub const BYTES: usize = 3;
    /// The block's length.
    pub const WORDS: usize = 4;
}

/// What a thread's latest MPI call waits for, and how far the thread has come on each communicator.
pub mod position {
    use super::Exchange;

    /// This block's kind.
    pub const KIND: u16 = 30;
    /// How many exchanges the call waits for.
    pub const COUNT: usize = 1;
    /// The first few of them.
    pub const AWAITED: std::ops::Range<usize> = 2..2 + 8 * Exchange::WORDS;
    /// Pairs of a communicator's id or zero, and the number of the latest collective that was begun on it.
    pub const COMMUNICATORS: std::ops::Range<usize> = AWAITED.end..AWAITED.end + 2 * 32;
    /// The block's length.
    pub const WORDS: usize = COMMUNICATORS.end;
}

/// A sample of a thread's rounds. A round lasts from one collective of all ranks to the next, or is a step without one.
pub mod rounds {
    /// This block's kind. It is in no page, so snapshots do not repeat it.
    pub const KIND: u16 = 11;
    /// The thread's slot.
    pub const SLOT: usize = 1;
    /// The reset that the sample dates from.
    pub const EPOCH: usize = 2;
    /// The active ticks at which the first round began, and the latest ended.
    pub const SPAN: [usize; 2] = [3, 4];
    /// Where the entries start.
    pub const ENTRIES: usize = 5;
    /// In an entry: what this round is known by on all ranks, or zero for none.
    pub const KEY: usize = 0;
    /// The active tick of its end.
    pub const END: usize = 1;
    /// Its ticks.
    pub const TICKS: usize = 2;
    /// Those outside MPI.
    pub const USEFUL: usize = 3;
    /// The number of the step that it ended in.
    pub const STEP: usize = 4;
    /// The largest self times among the useful ticks: a probe's id or zero for no region, and a share of [`WHOLE`].
    pub const SHARES: std::ops::Range<usize> = 5..ENTRY_WORDS;
    /// An entry's length.
    pub const ENTRY_WORDS: usize = 11;
    /// A share of all.
    pub const WHOLE: u64 = u32::MAX as u64;
    /// How many entries a block has.
    pub const MOST: usize = 128;
}

/// Whether a call asks for progress, and returns at once if there is none.
pub fn is_poll(name: &str) -> bool {
    name.starts_with("MPI_Test") || ["MPI_Iprobe", "MPI_Improbe", "MPI_Win_test"].contains(&name)
}
