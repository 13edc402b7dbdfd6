//! Files that no recorder writes: those of a later release, and those made to cost far more than their size.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use probe_format::layout::record::{self, first_unit, long};
use probe_format::layout::{self, Checksum, appended, encode_text, field, header, lead, node, octave, pair};
use probe_format::schema::{CUT_MARK, code};
use probe_format::{Image, Kind};
use probe_report::process::{Liveness, State};
use probe_report::text::{self, Options, View};
use probe_report::trace::Timeline;
use probe_report::{Process, Profile};

use super::exercise::exercise;
use super::whole;

const LATER_KIND: u16 = 999;
const EXIT: u16 = first_unit(record::EXIT, 1);

fn block(kind: u16, body: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let body: Vec<_> = body.into_iter().collect();
    [vec![lead(kind, 1 + body.len())], body].concat()
}

fn probe(id: u32, kind: u64, name: &str, category: &str) -> Vec<u64> {
    let texts = [name, name, category, "", ""].into_iter().flat_map(encode_text);
    block(layout::probe::KIND, [id.into(), kind, 0, 1].into_iter().chain(texts))
}

fn scope(id: u32, name: &str) -> Vec<u64> {
    probe(id, Kind::Scope as u64, name, "user")
}

fn field(id: u32, levels: &[u64]) -> Vec<u64> {
    block(field::KIND, [pair(id, field::OF_EVENT), 0].into_iter().chain(encode_text("f")).chain(levels.to_vec()))
}

fn page(blocks: impl IntoIterator<Item = Vec<u64>>) -> Vec<u64> {
    block(
        layout::page::KIND,
        [1].into_iter().chain(block(layout::thread::KIND, [0])).chain(blocks.into_iter().flatten()),
    )
}

fn node(id: u32, parent: u32, probe: u32) -> Vec<u64> {
    block(node::KIND, [pair(id, parent), probe.into(), 1, 10, 10])
}

fn long(kind: u16, body: &[u16]) -> Vec<u16> {
    [&[first_unit(record::LONG, 1), kind, body.len() as u16], body].concat()
}

fn opening(open: &[u16]) -> Vec<u16> {
    let ids = open.iter().flat_map(|&id| [id, 0]);
    long(long::OPENING, &[7, 0, 0, 0, open.len() as u16, 0].into_iter().chain(ids).collect::<Vec<_>>())
}

fn enter(id: u16) -> Vec<u16> {
    vec![first_unit(record::ENTER, 1), id]
}

fn appended(kind: u16, sequence: u32, records: &[Vec<u16>]) -> Vec<u64> {
    let bytes: Vec<_> = records.concat().into_iter().flat_map(u16::to_le_bytes).collect();
    let head = [1, layout::Cursor::start(sequence).after(bytes.len() / 2, 0).0, 100 * u64::from(sequence)];
    let checked: Vec<_> = head.into_iter().chain(layout::pack(&bytes)).collect();
    let checksum = Checksum::default().with(checked.clone()).value();
    [vec![appended::MARK, lead(kind, appended::THREAD + checked.len()), checksum], checked].concat()
}

fn chunk(sequence: u32, records: &[Vec<u16>]) -> Vec<u64> {
    appended(appended::CHUNK_KIND, sequence, records)
}

fn file(blocks: &[Vec<u64>], trace: &[Vec<u64>]) -> Vec<u8> {
    let mut words = [vec![0; header::WORDS], blocks.concat()].concat();
    words[..3].copy_from_slice(&[layout::MAGIC, layout::VERSION, 1]);
    words[header::LATER_READINGS[0]..][..3].fill(1000);
    words[header::SEGMENTS + 1] = 8 * words.len() as u64;
    words.into_iter().chain(trace.concat()).flat_map(u64::to_le_bytes).collect()
}

fn with_word(mut file: Vec<u8>, index: usize, value: u64) -> Vec<u8> {
    file.as_chunks_mut().0[index] = value.to_le_bytes();
    file
}

#[test]
fn what_a_later_release_adds_is_passed_over_without_a_warning() {
    let later = block(LATER_KIND, [1, 2, 3]);
    let calls = page([node(1, node::ROOT, 1), later.clone(), node(2, 1, 2), node(3, 2, 3)]);
    let blocks = [later, scope(1, "outer"), probe(2, 99, "later", ""), field(2, &[99]), scope(3, "inner"), calls];
    let records = [opening(&[]), enter(1), long(LATER_KIND, &[5, 5]), vec![EXIT]];
    let outcome = whole(&file(&blocks, &[appended(LATER_KIND, 0, &[enter(3)]), chunk(0, &records)]));
    assert_eq!(outcome.spans, [([1, 1], 1, 2, 4)]);
    let profile = Profile::of(&outcome.process);
    let tree = profile.subprofiles[0].tree.iter().map(|node| (&*node.probe.as_ref().unwrap().name, node.parent));
    assert_eq!(tree.collect::<Vec<_>>(), [("outer", None), ("inner", Some(0))]);
}

#[test]
fn a_probe_whose_texts_overrun_its_block_is_damage() {
    let broken = block(layout::probe::KIND, [1, Kind::Scope as u64, 0, 1, u64::MAX]);
    let process = exercise(&file(&[broken, scope(2, "after")], &[]), 0).unwrap().process;
    assert!(process.damage.is_some());
    assert_eq!(process.probes.keys().collect::<Vec<_>>(), [&2]);
}

#[test]
fn a_segment_may_claim_any_length_and_offset() {
    for (offset, bytes) in [(1 << 20, u64::MAX), (u64::MAX - 7, 7), (u64::MAX - 15, 9), (1 << 63, 8)] {
        let file = with_word(file(&[scope(1, "kept")], &[]), header::SEGMENTS + 2, offset);
        let process = exercise(&with_word(file, header::SEGMENTS + 3, bytes), 0).unwrap().process;
        assert_eq!((process.damage.is_some(), process.probes.len()), (true, 1));
    }
}

/// Fails once it has given more than it is allowed to.
struct Metered(io::Take<File>);

impl Metered {
    fn sparse(start: &[u8], allowed: u64) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(start).unwrap();
        file.set_len(1 << 36).unwrap();
        Self(file.take(allowed))
    }
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        assert!(self.0.limit() > 0, "too much was read");
        self.0.read(buffer)
    }
}

impl Seek for Metered {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.get_mut().seek(to)
    }
}

#[test]
fn the_zeros_of_a_sparse_file_are_not_all_read() {
    let start = file(&[scope(1, "kept")], &[chunk(0, &[opening(&[]), enter(1), vec![EXIT]])]);
    let vast_segment = with_word(start.clone(), header::SEGMENTS + 1, 1 << 36);
    let image = Image::read(&mut Metered::sparse(&vast_segment, 8 << 20)).unwrap();
    let process = Process::parse(&image, Liveness::certain(State::Killed)).unwrap();
    assert_eq!((process.damage, process.probes.len()), (Some("its segments are far longer than what they hold"), 1));

    let (image, mut steps) = (Image::read(&mut Cursor::new(&start)).unwrap(), 0);
    let broken = Timeline::open(Metered::sparse(&start, 300 << 20), &image).unwrap().replay(0, |step| {
        steps += u32::from(!matches!(step, probe_report::trace::Step::Passed(_) | probe_report::trace::Step::Gap(..)));
        Ok::<_, io::Error>(())
    });
    assert_eq!((broken.unwrap(), steps), (1, 3));
}

#[test]
fn a_long_text_is_not_repeated_whole_in_every_row() {
    let long_text = "x".repeat(100_000);
    let others = (2..200).map(|id| scope(id, &format!("s{id}")));
    let calls = page((1..200).map(|id| node(id, id - 1, 1)));
    let blocks: Vec<_> = others.chain([probe(1, Kind::Scope as u64, &long_text, &long_text), calls]).collect();
    let process = whole(&file(&blocks, &[])).process;
    assert_eq!(process.probes[&1].name, format!("{}{CUT_MARK}", &long_text[..32 << 10]));
    let (profile, options) = (Profile::of(&process), Options { view: View::Tree, ..Options::default() });
    // The catalog has each path whole, for copying into a filter.
    for (page, long_lines) in [(text::render(&profile, &options), 0), (text::render_catalog(&profile, &options), 1)] {
        assert!(page.lines().count() > 199, "{page}");
        assert_eq!(page.lines().filter(|line| line.len() > 1300).count(), long_lines);
    }
}

#[test]
fn values_that_take_no_room_are_bounded_by_their_record() {
    let empty_arrays = [pair(code::ARRAY, 60_000), pair(code::ARRAY, 0), code::BOOL.into()];
    let blocks = [probe(1, Kind::Event as u64, "event", ""), field(1, &empty_arrays)];
    let records: Vec<_> = [opening(&[])].into_iter().chain((0..100).map(|_| long(long::INSTANT, &[1, 0]))).collect();
    assert_eq!(whole(&file(&blocks, &[chunk(0, &records)])).spans.len(), 100);
}

#[test]
fn spare_rows_of_a_counter_do_not_each_add_its_histogram() {
    let rows = (0..50).map(|outcome| block(layout::row::KIND, [pair(1, 1), outcome, 1]));
    let figures = page(rows.chain([block(octave::KIND, [pair(1, octave::VALUES), 0, 3])]));
    let profile = Profile::of(&whole(&file(&[probe(1, Kind::Histogram as u64, "sizes", ""), figures], &[])).process);
    assert_eq!(profile.subprofiles[0].counters[0].buckets().collect::<Vec<_>>(), [(0, 0, 3)]);
}

#[test]
fn after_a_malformed_record_the_next_opening_says_what_is_open() {
    let no_such_tag = vec![first_unit(7, 0)];
    let first = chunk(0, &[opening(&[]), enter(1), enter(2), no_such_tag, vec![EXIT]]);
    let outcome = exercise(&file(&[], &[first, chunk(1, &[opening(&[1]), vec![EXIT]])]), 0).unwrap();
    assert_eq!((outcome.broken, outcome.spans), (1, vec![([1, 1], 1, 101, 102)]));
}

#[test]
fn an_opening_reopens_only_the_calls_that_it_lists() {
    let deepest = long(long::OPENING, &[7, 0, 0, 0, u16::MAX, u16::MAX, 1, 0]);
    let chunks: Vec<_> = (0..50).map(|number| chunk(2 * number, &[deepest.clone(), vec![EXIT; 9]])).collect();
    let outcome = exercise(&file(&[], &chunks), 0).unwrap();
    assert_eq!((outcome.broken, outcome.spans.len()), (49, 0));
}
