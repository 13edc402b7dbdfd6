//! Why a file gives no profile.

use std::{fmt, io};

use crate::layout::PACKED_VERSION;

/// Why a file gives no profile. Its text reads well after the file's name and a colon.
#[derive(Debug)]
pub enum Error {
    /// The system could not read it.
    Io(io::Error),
    /// It has no bytes.
    Empty,
    /// It does not start as a run file does.
    Foreign,
    /// It is in this format, which a later release writes.
    Newer(u64),
    /// It is a run file, and this is wrong with it.
    Damaged(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(out),
            Self::Empty => out.write_str("the file is empty"),
            Self::Foreign => out.write_str("not a probe run file; a program writes one under `probe run` or PROBE_OUT"),
            Self::Newer(version) => write!(
                out,
                "the file has format version {version}, which is newer than this probe reads ({PACKED_VERSION}); update probe"
            ),
            Self::Damaged(cause) => write!(out, "the run file is damaged: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
