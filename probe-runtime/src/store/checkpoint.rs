//! Copies segments to a file that is not mapped, while their threads go on.
//!
//! Statistics are copied as they lie: each word is valid, old or new. A live chunk is not, since its thread starts it
//! afresh, so its cursor is written last and only if the records still belong to it.

use probe_format::layout::{Cursor, appended, header, live_chunk};

use super::session::Segment;
use super::{Checkpointing, blocks};
use crate::sys::{Errno, File, FileSystem, Word};

/// When the segments are copied.
#[derive(Clone, Copy)]
pub struct Checkpoints {
    /// The longest time between two of them.
    pub every_ns: u64,
    /// They stand in for a mapping on a local disk. So there is one at each heartbeat, and none waits for the disk.
    pub is_local: bool,
}

impl Checkpoints {
    const LOCAL: Self = Self { every_ns: 1_000_000_000, is_local: true };
    const NETWORK: Self = Self { every_ns: 5_000_000_000, is_local: false };

    /// `None` if the file is to be mapped.
    pub(super) fn choose(asked: Checkpointing, file_system: FileSystem, file: &File) -> Option<Self> {
        match (asked, file_system) {
            (Checkpointing::EveryNs(every_ns), _) => Some(Self { every_ns, is_local: false }),
            (Checkpointing::Auto, FileSystem::Network) => Some(Self::NETWORK),
            (Checkpointing::Auto, FileSystem::CopyOnWrite) => Some(Self::LOCAL),
            _ => file.refuses_mapping().then_some(Self::NETWORK),
        }
    }

    /// Whether a heartbeat so long after the last one takes another.
    pub fn is_due(self, since_ns: u64) -> bool {
        self.is_local || since_ns >= self.every_ns
    }
}

pub(super) fn copy_segment(file: &File, segment: Segment) -> Result<(), Errno> {
    let (words, Some(offset)) = (segment.memory.words(), segment.offset) else { return Ok(()) };
    let place = |index: usize| offset + 8 * index as u64;
    let (mut copied, mut end) = (0, if offset == 0 { header::WORDS } else { 0 });
    for (kind, block) in blocks(&words[end..]) {
        if kind == live_chunk::KIND && block.len() > 1 + appended::BODY {
            file.write_words(place(copied), &words[copied..=end])?;
            copy_chunk(file, place(end + 1), &block[1..])?;
            copied = end + block.len();
        }
        end += block.len();
    }
    file.write_words(place(copied), &words[copied..end])
}

/// A chunk that its thread has left behind meanwhile is in the file already, or counted as lost.
fn copy_chunk(file: &File, offset: u64, chunk: &[Word]) -> Result<(), Errno> {
    let place = |index: usize| offset + 8 * index as u64;
    let write_head = |head: [u64; 3]| file.write(place(appended::THREAD), head.map(u64::to_le_bytes).as_flattened());
    let head = || [appended::THREAD, appended::CURSOR, appended::TICK].map(|index| chunk[index].acquire());
    let identity = |[thread, cursor, tick]: [u64; 3]| (thread, Cursor(cursor).sequence(), tick);

    let before = head();
    let mut on_file = [[0; 8]; 3];
    file.read(place(appended::THREAD), on_file.as_flattened_mut())?;
    if identity(on_file.map(u64::from_le_bytes)) != identity(before) {
        write_head([0; 3])?;
    }
    let used = appended::BODY + Cursor(before[1]).units().div_ceil(4);
    file.write_words(place(appended::BODY), &chunk[appended::BODY..used.min(chunk.len())])?;
    std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
    let after = head();
    write_head(if identity(after) == identity(before) && after[1] >= before[1] { before } else { [0; 3] })
}
