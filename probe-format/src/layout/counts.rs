//! The perf events of one node, in the order of [`crate::metrics::PERF_EVENTS`].

use crate::metrics::PERF_EVENTS;

/// This block's kind.
pub const KIND: u16 = 28;
/// The node's id.
pub const NODE: usize = 1;
/// The counts while it was the innermost open call, up to its thread's latest probe.
pub const SELF: usize = 2;
/// The counts of its outermost calls that have ended.
pub const TOTAL: usize = SELF + PERF_EVENTS.len();
/// The block's length.
pub const WORDS: usize = TOTAL + PERF_EVENTS.len();
