//! The time for which a thread was off its core in one node, or a future off its thread. Only a node that has waited
//! has such a block.

/// This block's kind.
pub const KIND: u16 = 25;
/// The node's id.
pub const NODE: usize = 1;
/// The ticks in which it was the innermost open call. Like the next two, they include calls that are still open.
pub const SELF: usize = 2;
/// The ticks in which an outermost call of it was open.
pub const TOTAL: usize = 3;
/// The part of [`SELF`] in which the thread could have run, as far as its context switches tell.
pub const PREEMPTED: usize = 4;
/// The ticks between the polls of the futures that ended at this node.
pub const PENDING: usize = 5;
/// The block's length.
pub const WORDS: usize = 6;
