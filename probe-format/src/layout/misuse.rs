//! How often a thread met one kind of misuse at one node. A reset leaves it alone, as it does the header's count.

/// This block's kind.
pub const KIND: u16 = 24;
/// The node's id, and the cause.
pub const IDS: usize = 1;
/// What the cause says that it is.
pub const DETAIL: usize = 2;
/// How often it happened.
pub const COUNT: usize = 3;
/// The block's length.
pub const WORDS: usize = 4;

/// The node's call was open when one around it ended. The detail is that one's probe, or zero if it is not known.
pub const OUTLIVED_CALLER: u32 = 1;
/// The node's call was open when its thread ended.
pub const OUTLIVED_THREAD: u32 = 2;
/// The node's call was ended inside a function or a poll that it had called. The detail is that one's probe.
pub const ENDED_IN_CALLEE: u32 = 3;
/// A call of another thread was ended while the node, if any, was the innermost here. The detail is the low 16 bits of
/// that thread's number.
pub const ENDED_ELSEWHERE: u32 = 4;
