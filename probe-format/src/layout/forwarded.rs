//! What a thread passed on to other profilers of one probe's calls, polls or intervals.

/// This block's kind.
pub const KIND: u16 = 23;
/// The probe's id.
pub const PROBE: usize = 1;
/// Those that were forwarded, counted when they began.
pub const CALLS: usize = 2;
/// Those that were held back.
pub const HELD_BACK: usize = 3;
/// The block's length.
pub const WORDS: usize = 4;
