//! Entries for the futures that are between two polls. Any thread may fill any of them.

/// This block's kind.
pub const KIND: u16 = 10;
/// Where the entries start. The words before are padding, so that no entry crosses a cache line.
pub const ENTRIES: usize = ENTRY_WORDS;
/// In an entry: the node of the future's latest poll, and that thread's slot. Zero if the entry is free.
pub const PLACE: usize = 0;
/// The active tick of its first poll.
pub const FIRST: usize = 1;
/// The active tick at which its latest poll ended, or zero during a poll.
pub const SINCE: usize = 2;
/// The thread's count of calls when that poll began, and when it ended. They tell which future was polled in which.
pub const CALLS: usize = 3;
/// An entry's length.
pub const ENTRY_WORDS: usize = 4;
