//! The small form of a finished file without a trace, since a job keeps one for each of its ranks.
//!
//! A recorder's words are wide so that it can add to them in place, and most of their bytes are zeros.

use std::io::{Read, Seek};

use crate::Image;
use crate::chunks::Snapshot;
use crate::layout::{self, Checksum, fact, header, lead, snapshot};
use crate::words::{Block, bytes};

/// A snapshot's pieces stay well under [`layout::appended::MAX_WORDS`].
const PIECE_BYTES: usize = 256 << 10;

/// All bytes of the packed form of a sealed file. `None` if that is not whole.
pub fn pack(file: &mut (impl Read + Seek)) -> Option<Vec<u8>> {
    let image = Image::read(file).ok().filter(|image| image.sealed && image.damage.is_none())?;
    let mut words = Vec::from_iter((0..header::SEGMENTS).map(|at| image.header(at)));
    words.resize(header::WORDS, 0);
    let mut rest = Vec::new();
    for block in image.blocks() {
        // A look at the start of the file must still tell whose it is.
        if block?.kind == fact::KIND { words.extend(block?.words) } else { encode(block?.words, &mut rest) }
    }
    words.extend([lead(layout::PACKED_KIND, 2 + rest.len().div_ceil(8)), rest.len() as u64]);
    words.extend(layout::pack(&rest));
    let segment_words = words.len();
    for snapshot in Snapshot::find_all(file).ok()? {
        snapshot.load(file).ok()?.inspect(|contents| append(&snapshot, contents, &mut words));
    }
    words[header::VERSION] = layout::PACKED_VERSION;
    words[header::SEGMENTS + 1] = 8 * segment_words as u64;
    words[header::SEALED_BYTES] = 8 * words.len() as u64;
    words[header::SEAL] = Checksum::default().with(words[..segment_words].iter().copied()).value();
    Some(bytes(&words))
}

fn encode(words: &[u64], into: &mut Vec<u8>) {
    let mut room = [0; snapshot::MOST_WORD_BYTES];
    for &word in words {
        let length = snapshot::encode(word, &mut room);
        into.extend(&room[..length]);
    }
}

/// Without the room that the recorder left for longer ones.
fn append(snapshot: &Snapshot, contents: &[u64], words: &mut Vec<u64>) {
    let mut all = Vec::new();
    encode(contents, &mut all);
    for (number, piece) in all.chunks(PIECE_BYTES).enumerate() {
        let is_last = (number + 1) * PIECE_BYTES >= all.len();
        let head = snapshot::head(piece, piece.len(), (number as u32, is_last), snapshot.steps, snapshot.tick);
        words.extend(head.into_iter().chain(layout::pack(piece)));
    }
}

/// The list of blocks in one, if it is a packed one.
pub(crate) fn unpack(block: Block) -> Option<Vec<u64>> {
    let mut packed = bytes(block.words.get(2..).filter(|_| block.kind == layout::PACKED_KIND)?);
    packed.truncate(block.word(1).try_into().unwrap_or(usize::MAX));
    Some(snapshot::decode(&packed).collect())
}
