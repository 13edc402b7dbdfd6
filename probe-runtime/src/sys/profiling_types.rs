//! What `profiling` speaks of, on the systems that have it and on those that do not.
#![allow(dead_code, reason = "only some systems make these")]

use std::fmt;
use std::ops::Range;

use super::Errno;

/// Why the system does not sample or count.
#[derive(Clone, Copy)]
pub enum Refusal {
    /// The program has a use of its own for the samples' signal.
    SignalTaken,
    Forbidden,
    /// The processor has no such counter, or hides it from a virtual machine.
    Absent,
    /// Taking another descriptor might leave the program short.
    FewDescriptors,
    Unsupported,
    Other(Errno),
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::SignalTaken => "the program has a handler of its own for SIGURG",
            Self::Forbidden => "the system forbids it",
            Self::Absent => {
                "this processor, or this virtual machine, has no such counter; `perf list` shows its events"
            }
            Self::FewDescriptors => "the program has few descriptors left; raise `ulimit -n`",
            Self::Unsupported => "that takes Linux with `perf_event`, on x86-64 or AArch64",
            Self::Other(error) => return error.fmt(out),
        })
    }
}

/// A timer has stopped this thread.
#[derive(Clone, Copy)]
pub struct Interrupt {
    /// Of the next instruction.
    pub address: usize,
    /// It was the fine timer, and not the one that goes by the scheduler's tick.
    pub is_fine: bool,
}

/// A mapping of the process.
pub struct Code<'a> {
    pub addresses: Range<usize>,
    /// Of its start in its file.
    pub offset: u64,
    /// Empty if it has no file.
    pub path: &'a [u8],
    pub file: FileIdentity,
    /// Whether something else may take its place later, and there is a way to find that out.
    pub may_change: bool,
}

/// What tells a file from a later build of it. All zeros if it cannot be read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FileIdentity {
    pub bytes: u64,
    pub modified_ns: u64,
    pub checksum: u64,
}

/// A reading of a perf event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub value: u64,
    /// For how long it was to be counted, and for how long it had a counter.
    pub wanted_ns: u64,
    pub counted_ns: u64,
}
