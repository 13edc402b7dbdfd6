//! An [appended] block with a piece of a snapshot: a copy of all threads' pages at one moment.
//!
//! The pieces' bytes, joined in order, are words in LEB128. [`HEAD_WORDS`] of them come before the list of pages.

use super::{Checksum, appended, lead, pair};

/// This block's kind.
pub const KIND: u16 = 34;
/// The piece's number from 0, and a set of [`LAST`] and [`AT_STEP`].
pub const PIECE: usize = 3;
/// How many steps had ended, if it was taken at the end of one.
pub const STEPS: usize = 4;
/// The tick at which it was taken.
pub const TICK: usize = 5;
/// How many of the bytes that follow are in use. The checksum covers no others.
pub const USED_BYTES: usize = 6;
/// Where the bytes start.
pub const BYTES: usize = 7;

/// No piece follows.
pub const LAST: u32 = 1;
/// It was taken at the end of a step, and not by the heartbeat.
pub const AT_STEP: u32 = 2;

/// The active tick, and the process's CPU time.
pub const HEAD_WORDS: usize = 2;
/// The most bytes that one word takes.
pub const MOST_WORD_BYTES: usize = 10;

/// Writes a word, seven bits a byte from the lowest on. Returns how many bytes that took.
#[inline]
pub fn encode(mut word: u64, bytes: &mut [u8; MOST_WORD_BYTES]) -> usize {
    let mut length = 0;
    while word > 0x7f {
        bytes[length] = word as u8 | 0x80;
        (word, length) = (word >> 7, length + 1);
    }
    bytes[length] = word as u8;
    length + 1
}

/// The words that [`encode`] has written.
pub fn decode(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let words = bytes.split_inclusive(|&byte| byte <= 0x7f);
    words.map(|word| word.iter().rev().fold(0, |high, &byte| high << 7 | u64::from(byte & 0x7f)))
}

/// Of a piece's words from [`PIECE`] up to its bytes, and the bytes in use.
pub fn checksum(head: &[u64], bytes: &[u8]) -> u64 {
    Checksum::default().with(head.iter().copied()).with(super::pack(bytes)).value()
}

/// The words before the `bytes` of a piece that has `room` for so many. `steps` is for a snapshot at the end of one.
pub fn head(bytes: &[u8], room: usize, (number, is_last): (u32, bool), steps: Option<u64>, tick: u64) -> [u64; BYTES] {
    let flags = if is_last { LAST } else { 0 } | if steps.is_some() { AT_STEP } else { 0 };
    let (lead, steps) = (lead(KIND, BYTES + room.div_ceil(8)), steps.unwrap_or(0));
    let mut head = [appended::MARK, lead, 0, pair(number, flags), steps, tick, bytes.len() as u64];
    head[appended::CHECKSUM] = checksum(&head[PIECE..], bytes);
    head
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_of_every_length_come_back() {
        let words: Vec<_> = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]).collect();
        let mut bytes = Vec::new();
        for &word in &words {
            let mut room = [0; super::MOST_WORD_BYTES];
            let length = super::encode(word, &mut room);
            bytes.extend(&room[..length]);
        }
        assert_eq!(bytes[..4], [0, 1, 1, 2]);
        assert_eq!(Vec::from_iter(super::decode(&bytes)), words);
    }
}
