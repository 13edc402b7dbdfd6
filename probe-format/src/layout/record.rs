//! Trace records, in 16-bit units. The first unit of each has a tag in its top three bits, and in the rest the ticks
//! since the record before. Ids in long records take two units, ticks four, the low unit first.

/// The bits of the first unit that hold ticks.
pub const DELTA_BITS: u32 = 13;
/// The innermost interval ends.
pub const EXIT: u16 = 0;
/// A region begins; its id is the next unit.
pub const ENTER: u16 = 1;
/// The region of the chunk's latest `ENTER` begins again.
pub const ENTER_AGAIN: u16 = 2;
/// Time passes: the ticks field, shifted left by [`DELTA_BITS`].
pub const SKIP: u16 = 3;
/// A long record: a unit for its kind, one for the length of its body, and the body.
pub const LONG: u16 = 4;
/// An event's interval begins: a unit for its id, one for the length of its fields, and the fields.
pub const ENTER_EVENT: u16 = 5;
/// A phase changes: a unit for the enum's id, and one for the phase's or zero.
pub const PHASE: u16 = 6;

/// The first unit of a record.
#[inline(always)]
pub const fn first_unit(tag: u16, delta: u64) -> u16 {
    tag << DELTA_BITS | delta as u16
}

/// The kinds of long records. A reader passes over those that it does not know.
pub mod long {
    /// Time passes: ticks.
    pub const JUMP: u16 = 0;
    /// Starts every chunk, so that it can be read alone: the thread's system id, its name as a string value, the
    /// number of its phases and for each the enum's and the phase's id, its depth, and the outermost open ids.
    pub const OPENING: u16 = 1;
    /// An interval begins: its id, then, if it has a payload, the event's id and the fields.
    pub const ENTER: u16 = 2;
    /// The innermost interval ends: a unit for the outcome, and its fields.
    pub const EXIT: u16 = 3;
    /// An instant: the event's id and the fields.
    pub const INSTANT: u16 = 4;
    /// A detached interval begins: a four-unit key, the event's id and the fields.
    pub const BEGIN: u16 = 5;
    /// A detached interval ends: its key, a unit for the outcome, and its fields.
    pub const END: u16 = 6;
    /// A phase changes: the enum's id, and the phase's or zero.
    pub const PHASE: u16 = 7;
    /// A detached interval ends that began in a pause, and so has no `BEGIN`: its length in ticks, the event's
    /// id, and then what `END` has.
    pub const END_ALONE: u16 = 8;
    /// The innermost interval is a poll that leaves its future pending: a [`super::Suspension`].
    pub const SUSPEND: u16 = 9;
    /// The innermost interval goes on from such a suspension.
    pub const RESUME: u16 = 10;
    /// The innermost interval is the dropping of a cancelled future: its last suspension.
    pub const CANCEL: u16 = 11;
    /// A call ended with such a suspension, as a span does that is closed.
    pub const CLOSE: u16 = 12;
    /// The open calls become a parent: a key.
    pub const HAND_OVER: u16 = 13;
    /// The thread adopts the parent with a key, or none with zero.
    pub const ADOPT: u16 = 14;
    /// Its latest adoption ends: zero.
    pub const END_ADOPTION: u16 = 15;
    /// The innermost interval is an MPI call that has made an [`Exchange`](crate::layout::mpi::Exchange).
    pub const EXCHANGE: u16 = 16;
}

/// One of the times at which a future was left pending: a key for the call in 48 bits, and above it a wrapping count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Suspension(pub u64);

impl Suspension {
    const KEY_BITS: u32 = 48;

    /// A call's first. The key is its thread's slot, and a count on that thread.
    pub const fn first(slot: u16, count: u32) -> Self {
        Self((slot as u64) << 32 | count as u64).next()
    }

    /// The next of the same call.
    #[must_use]
    pub const fn next(self) -> Self {
        Self(self.0.wrapping_add(1 << Self::KEY_BITS))
    }

    /// What all of one call share.
    pub const fn call(self) -> u64 {
        self.0 % (1 << Self::KEY_BITS)
    }

    /// Whether this stands for one at all.
    pub const fn is_some(self) -> bool {
        self.0 != 0
    }

    /// Whether none of its call came before, unless the count has wrapped.
    pub const fn is_first(self) -> bool {
        self.0 >> Self::KEY_BITS == 1
    }
}
