//! Hands out blocks of published memory. It grows by segments, which never move.

use probe_format::layout::header::flag;
use probe_format::layout::{PADDING_KIND, encode_text, text_words};

use super::publish_block;
use super::session::{FIRST_SEGMENT_BYTES, MAX_SEGMENTS, Segment, Session};
use crate::sys::{self, Word, unless_out_of_memory};

const MAX_SEGMENT_BYTES: usize = 32 << 20;
/// Two cache lines, since processors fetch them in pairs.
const APART_WORDS: usize = 16;

/// The unused rest of a session's newest segment. It lives under the lock.
pub struct Store {
    session: &'static Session,
    free: &'static [Word],
    next_bytes: usize,
}

impl Store {
    pub(super) fn new(session: &'static Session, free: &'static [Word]) -> Self {
        Self { session, free, next_bytes: 2 * FIRST_SEGMENT_BYTES }
    }

    pub fn session(&self) -> &'static Session {
        self.session
    }

    /// Publishes a block of `length` words: its lead word, `body`, and zeros.
    pub fn block(&mut self, kind: u16, length: usize, body: impl IntoIterator<Item = u64>) -> Option<&'static [Word]> {
        self.make_room(length)?;
        let block = self.free.split_off(..length)?;
        publish_block(block, kind, body);
        Some(block)
    }

    /// As [`Self::block`], for one that is written often: it shares no cache line with another such block.
    pub fn busy_block(
        &mut self,
        kind: u16,
        length: usize,
        body: impl IntoIterator<Item = u64>,
    ) -> Option<&'static [Word]> {
        self.make_room(length + APART_WORDS)?;
        self.block(PADDING_KIND, self.free.len() % APART_WORDS, [])?;
        self.block(kind, length, body)
    }

    /// Publishes a block of a key and a value.
    #[inline(never)]
    pub fn texts(&mut self, kind: u16, key: &str, value: &str) {
        self.block(kind, 1 + text_words(key) + text_words(value), encode_text(key).chain(encode_text(value)));
    }

    fn make_room(&mut self, words: usize) -> Option<()> {
        if self.free.len() >= words {
            return Some(());
        }
        unless_out_of_memory((self.session.segments().count() < MAX_SEGMENTS).then_some(()))?;
        let bytes = self.next_bytes.max((words * 8).next_multiple_of(FIRST_SEGMENT_BYTES));
        let segment = match self.session.file.as_ref().map(|file| file.grow(bytes)) {
            Some(Some(segment)) => segment,
            in_file => {
                if in_file.is_some() {
                    self.session.flag(flag::INCOMPLETE);
                }
                Segment { memory: unless_out_of_memory(sys::map_words(bytes))?, offset: None }
            }
        };
        self.session.add_segment(segment)?;
        (self.free, self.next_bytes) = (segment.memory.words(), MAX_SEGMENT_BYTES.min(self.next_bytes * 2));
        Some(())
    }
}
