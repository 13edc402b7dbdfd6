//! The fuzzer's inputs: run files without their zeros, and with checksums that are put right.
//!
//! An input is the used start of the header, and then all that follows the header. Its word [`CHOICES`], where
//! any value is valid, also says what to put right and how to report.

use probe_format::layout::{Checksum, Cursor, appended, frames, halves, header, lead, live_chunk, page, snapshot};
use probe_format::{Image, words};

/// Room for four segments.
const HEADER_WORDS: usize = header::SEGMENTS + 8;
const CHOICES: usize = header::SEGMENTS - 1;
/// In the high half of [`CHOICES`]: leave these as they are.
const RAW_LEADS: u32 = 1;
const RAW_CHECKSUMS: u32 = 2;
const RAW_SEAL: u32 = 4;

fn words_of(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

/// The file that an input stands for, and the choice of reports.
pub fn file_of(input: &[u8]) -> (Vec<u8>, u32) {
    let mut words = words_of(input);
    if words.len() < HEADER_WORDS {
        return (input.to_vec(), 0);
    }
    words.splice(HEADER_WORDS..HEADER_WORDS, [0; header::WORDS - HEADER_WORDS]);
    let (choice, raw) = halves(words[CHOICES]);
    let first_end = (words[header::SEGMENTS + 1] as usize / 8).clamp(header::WORDS, words.len());
    if raw & RAW_LEADS == 0 {
        mend_leads(&mut words[header::WORDS..first_end], true);
    }
    if raw & RAW_CHECKSUMS == 0 {
        mend_appended(&mut words[first_end..]);
    }
    let mut file = bytes_of(&words);
    if raw & RAW_SEAL == 0
        && words[header::SEAL] != 0
        && let Ok(image) = Image::read(&mut std::io::Cursor::new(&file))
    {
        file[8 * header::SEAL..][..8].copy_from_slice(&image.checksum().to_le_bytes());
    }
    (file, choice)
}

/// Returns the block's length.
fn mend_lead(word: &mut u64) -> usize {
    *word = lead(*word as u16, halves(*word).1 as usize);
    halves(*word).1 as usize
}

fn mend_leads(mut list: &mut [u64], outermost: bool) {
    while let Some(length @ 1..) = list.first_mut().map(mend_lead)
        && let Some(block) = list.split_off_mut(..length)
    {
        if outermost && block[0] as u16 == page::KIND && length > page::BLOCKS {
            mend_leads(&mut block[page::BLOCKS..], false);
        }
    }
}

fn mend_appended(mut words: &mut [u64]) {
    while let Some(at) = words.iter().position(|&word| word == appended::MARK) {
        words = &mut words[at..];
        let length = words.get_mut(appended::LEAD).map_or(1, mend_lead).clamp(1, words.len());
        if length >= snapshot::BYTES && words[appended::LEAD] as u16 == snapshot::KIND {
            let mut used = words::bytes(&words[snapshot::BYTES..length]);
            used.truncate(words[snapshot::USED_BYTES] as usize);
            words[appended::CHECKSUM] = snapshot::checksum(&words[snapshot::PIECE..snapshot::BYTES], &used);
        } else if length >= appended::BODY {
            words[appended::CHECKSUM] = Checksum::default().with(words[appended::THREAD..length].to_vec()).value();
        }
        words = &mut words[length..];
    }
}

/// The input for a whole run file, with its segments joined into one, and a choice of reports.
pub fn input_of(file: &[u8], choice: u32) -> Vec<u8> {
    let words = words_of(file);
    let (mut statistics, mut trace, mut end) = (Vec::new(), Vec::new(), 0);
    for &[offset, bytes] in words[header::SEGMENTS..header::WORDS].as_chunks().0.iter().filter(|entry| entry[1] != 0) {
        let start = offset as usize / 8;
        trace.extend(without_holes(&words[end..start]));
        end = start + bytes as usize / 8;
        statistics.extend(trimmed(&words[start.max(header::WORDS)..end]));
    }
    trace.extend(without_holes(&words[end..]));
    let mut head = words[..HEADER_WORDS].to_vec();
    head[CHOICES] = choice.into();
    head[header::SEGMENTS..].fill(0);
    head[header::SEGMENTS + 1] = 8 * (header::WORDS + statistics.len()) as u64;
    head[header::SEALED_BYTES] = head[header::SEGMENTS + 1] + 8 * trace.len() as u64;
    bytes_of(&[head, statistics, trace].concat())
}

fn without_holes(words: &[u64]) -> Vec<u64> {
    let starts = (0..words.len()).filter(|&at| words[at] == appended::MARK);
    starts.flat_map(|at| &words[at..][..halves(words[at + appended::LEAD]).1 as usize]).copied().collect()
}

/// A list of blocks without the room that they do not use.
fn trimmed(mut list: &[u64]) -> Vec<u64> {
    let mut kept = Vec::new();
    while let Some(&first @ 1..) = list.first() {
        let block = list.split_off(..halves(first).1 as usize).expect("the file is whole");
        let body = match first as u16 {
            probe_format::layout::PADDING_KIND => continue,
            page::KIND => [&block[1..page::BLOCKS], &trimmed(&block[page::BLOCKS..])].concat(),
            frames::KIND => block[1..block.len().min(frames::FRAMES + 12)].to_vec(),
            live_chunk::KIND => {
                block[1..][..appended::BODY + Cursor(block[1 + appended::CURSOR]).units().div_ceil(4)].to_vec()
            }
            _ => block[1..].to_vec(),
        };
        kept.push(lead(first as u16, 1 + body.len()));
        kept.extend(body);
    }
    kept
}
