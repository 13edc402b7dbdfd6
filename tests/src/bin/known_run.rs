//! Writes a run with every kind of row, whose every figure is known. One tick is one nanosecond.
//!
//! Usage: `known_run FILE [troubled]`. A troubled run fell silent on another host, and has every shortfall.

use probe_format::Kind;
use probe_format::layout::header::flag;
use probe_format::layout::{self, encode_text, fact, field, gauge, header, lead, node, octave, outcome, pair};
use probe_format::schema::code;

const MS: u64 = 1_000_000;
const END: u64 = 2000 * MS;
const START_UNIX_NS: u64 = 1_700_000_000_000_000_000;

const MAIN: u32 = 1;
const STEP: u32 = 2;
const FETCH: u32 = 3;
const STEAL: u32 = 4;
const SAMPLE: u32 = 5;
const SCHED: u32 = 6;
const LOOP: u32 = 7;
const FORK: u32 = 8;
const SENT: u32 = 9;
const DEPTH: u32 = 10;
const MATCHING: u32 = 11;
const SIZE: u32 = 12;

const SUCCESS: u32 = outcome::FIRST_VARIANT;

fn main() -> std::io::Result<()> {
    let path = std::env::args_os().nth(1).expect("a file");
    let troubled = std::env::args_os().nth(2).is_some();
    let mut words = vec![0; header::WORDS];
    words[..4].copy_from_slice(&[layout::MAGIC, layout::VERSION, (!troubled).into(), flag::ALLOCATIONS]);
    words[header::FIRST_READING..][..3].copy_from_slice(&[0, 0, START_UNIX_NS]);
    words[header::LATER_READINGS[0]..][..3].copy_from_slice(&[END, END, START_UNIX_NS + END]);
    if troubled {
        words[header::FLAGS] |= flag::INCOMPLETE;
        words[header::LOST_EVENTS..=header::TOO_DEEP].copy_from_slice(&[7, 1, 3, 4000]);
    }
    for fact in [["run", "known"], ["program", "app"], ["argument", "./app"], ["pid", "70"], ["host", "elsewhere"]] {
        words.extend(block(fact::KIND, &[], &fact, &[]));
    }
    words.extend(block(fact::METADATA_KIND, &[], &["grid", "64x64\n"], &[]));
    words.extend(catalog());
    words.extend(block(gauge::KIND, &[DEPTH.into(), -2_i64 as u64, 17], &[], &[]));
    words.extend(main_thread());
    words.extend(worker(troubled));
    words[header::SEGMENTS + 1] = words.len() as u64 * 8;
    std::fs::write(path, words.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>())
}

fn catalog() -> Vec<u64> {
    let probes = [
        (MAIN, 0, Kind::Function, "fn app::main()", "main"),
        (STEP, 0, Kind::Function, "fn app::step(dt: f64)", "step"),
        (FETCH, 0, Kind::Future, "async fn app::fetch()", "fetch"),
        (STEAL, 0, Kind::Event, "steal", "steal"),
        (SAMPLE, 0, Kind::Event, "Sample", "Sample"),
        (SCHED, 0, Kind::Phases, "Sched", "Sched"),
        (LOOP, SCHED, Kind::Phase, "Sched::Loop", "Sched::Loop"),
        (FORK, SCHED, Kind::Phase, "Sched::Fork", "Sched::Fork"),
        (SENT, 0, Kind::Sum, "SENT", "SENT"),
        (DEPTH, 0, Kind::Gauge, "DEPTH", "DEPTH"),
        (MATCHING, 0, Kind::Timer, "MATCHING", "MATCHING"),
        (SIZE, 0, Kind::Histogram, "SIZE", "SIZE"),
    ];
    let probes = probes.map(|(id, origin, kind, name, path)| {
        let texts = [name, &format!("app::{path}"), "user", "app.rs", ""];
        block(layout::probe::KIND, &[pair(id, origin), kind as u64, id.into(), 1], &texts, &[])
    });
    let (integer, float) = (pair(code::UNSIGNED, 2), pair(code::FLOAT, 4));
    let of_event = field::OF_EVENT;
    let sums =
        [(STEAL, SUCCESS, "tasks", integer), (SAMPLE, of_event, "heat", float), (SAMPLE, of_event, "error", float)];
    let sums = sums.map(|(id, owner, name, level)| block(field::KIND, &[pair(id, owner), 1], &[name], &[level]));
    [probes.concat(), sums.concat(), block(outcome::KIND, &[pair(STEAL, SUCCESS)], &["success"], &[])].concat()
}

/// Inside `main` from start to end.
fn main_thread() -> Vec<u64> {
    let blocks = [
        tree_node(1, node::ROOT, MAIN, &[0, 0, (1500 * MS).wrapping_neg()]),
        tree_node(2, 1, STEP, &[1000, 1500 * MS, 1500 * MS, 2000, 4096 * 1000]),
        stats(STEP, 1000, 3 * MS / 2, &[]),
        block(layout::frames::KIND, &[0, 1, 0, 0, 0], &[], &[]),
        row(SAMPLE, outcome::PLAIN, &[5, 0, 0, 2.5_f64.to_bits(), 0, f64::NAN.to_bits(), 0]),
        row(SENT, outcome::PLAIN, &[4, 16_384, 4096]),
        row(MATCHING, outcome::PLAIN, &[4, 8000, 5000]),
        row(SIZE, outcome::PLAIN, &[3, 24, 8]),
        histogram(SIZE, octave::VALUES, 8, 3),
    ];
    page(1, "main", 1, &blocks)
}

fn worker(troubled: bool) -> Vec<u64> {
    let blocks = [
        tree_node(1, node::ROOT, FETCH, &[4, 400 * MS, 400 * MS]),
        stats(FETCH, 4, 100 * MS, &[12, 1, 800 * MS]),
        histogram(FETCH, octave::LATENCIES, 300 * MS, 4),
        tree_node(2, if troubled { node::FOLDED } else { node::ROOT }, STEAL, &[30, 100 * MS, 100 * MS]),
        row(STEAL, SUCCESS, &[20, 80 * MS, 9 * MS, 5000, 0]),
        row(STEAL, outcome::ABANDONED, &[10, 20 * MS, 3 * MS]),
        row(LOOP, outcome::PLAIN, &[6, 1500 * MS]),
        row(FORK, outcome::PLAIN, &[5, 500 * MS]),
    ];
    page(2, "worker", 3, &blocks)
}

fn page(slot: u32, name: &str, occupants: u64, blocks: &[Vec<u64>]) -> Vec<u64> {
    let name: Vec<_> = layout::pack(name.as_bytes()).chain([0; 3]).collect();
    let thread = block(layout::thread::KIND, &[0, occupants, 0, pair(slot, 69 + slot)], &[], &name);
    block(layout::page::KIND, &[slot.into()], &[], &[thread, blocks.concat()].concat())
}

fn tree_node(id: u32, parent: u32, probe: u32, figures: &[u64]) -> Vec<u64> {
    block(node::KIND, &[pair(id, parent), probe.into()], &[], figures)
}

/// Calls that all took the same time.
fn stats(probe: u32, calls: u64, each: u64, of_future: &[u64]) -> Vec<u64> {
    let stats = block(layout::region::KIND, &[probe.into(), !each, each], &[], of_future);
    [stats, histogram(probe, octave::VALUES, each, calls)].concat()
}

fn histogram(probe: u32, series: u32, value: u64, count: u64) -> Vec<u64> {
    let bucket = octave::bucket(value);
    let mut counts = [0; octave::BUCKETS];
    counts[bucket % octave::BUCKETS] = count;
    block(octave::KIND, &[pair(probe, series), (bucket / octave::BUCKETS) as u64], &[], &counts)
}

fn row(probe: u32, outcome: u32, figures: &[u64]) -> Vec<u64> {
    block(layout::row::KIND, &[pair(probe, probe), outcome.into()], &[], figures)
}

fn block(kind: u16, head: &[u64], texts: &[&str], tail: &[u64]) -> Vec<u64> {
    let texts: Vec<_> = texts.iter().flat_map(|text| encode_text(text)).collect();
    [&[lead(kind, 1 + head.len() + texts.len() + tail.len())], head, &texts, tail].concat()
}
