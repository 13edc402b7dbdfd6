//! A program or a library that a sample has found running, with what tells it from a later build.

use super::{Checksum, pack};

/// This block's kind.
pub const KIND: u16 = 9;
/// Its id, from 1.
pub const ID: usize = 1;
/// The length of its file, or zero if that could not be read.
pub const BYTES: usize = 2;
/// When the file was last changed, in Unix nanoseconds.
pub const MODIFIED_NS: usize = 3;
/// The [`checksum`] of the file's start.
pub const CHECKSUM: usize = 4;
/// Its path, as a text.
pub const PATH: usize = 5;
/// The start of a file holds the linker's build id, if there is one, and the sizes of its segments.
pub const START_BYTES: usize = 4096;

/// Of a file's first [`START_BYTES`].
pub fn checksum(start: &[u8]) -> u64 {
    Checksum::default().with(pack(start)).value()
}
