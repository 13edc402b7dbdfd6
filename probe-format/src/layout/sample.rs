//! The samples that found a thread at one instruction, with one node as its innermost open call.

/// This block's kind.
pub const KIND: u16 = 27;
/// The node's id, and that of the [object](super::object) or [`NO_OBJECT`].
pub const IDS: usize = 1;
/// The instruction's offset in the object's file. Without an object, [`UNPLACED`] or [`PROBES`].
pub const OFFSET: usize = 2;
/// How many samples.
pub const COUNT: usize = 3;
/// The CPU time that they stand for, in nanoseconds.
pub const NANOS: usize = 4;
/// The block's length.
pub const WORDS: usize = 5;
/// The object of a sample that has none.
pub const NO_OBJECT: u32 = 0;
/// The code is in no file, or there was no room to note where it is.
pub const UNPLACED: u64 = 0;
/// The recorder was at work.
pub const PROBES: u64 = 1;
