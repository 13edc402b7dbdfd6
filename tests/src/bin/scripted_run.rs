//! Writes a run whose every time is known, with all that a trace can hold. One tick is one nanosecond.
//!
//! Usage: `scripted_run DIRECTORY`. Rank 1 starts 1000 ns after rank 0, has the same process id, has lost 7 events
//! and a chunk, and names a probe that it never defined.

use std::path::PathBuf;

use probe_format::Kind;
use probe_format::layout::record::{LONG, first_unit, long};
use probe_format::layout::{self, Checksum, Cursor, appended, encode_text, fact, field, header, lead, outcome, pair};
use probe_format::schema::code;

const PID: u32 = 70;
const END_TICK: u64 = 1000;

const MAIN: u32 = 1;
const STEP: u32 = 2;
const FETCH: u32 = 3;
const STEAL: u32 = 4;
const SENT: u32 = 5;
const SCHED: u32 = 6;
const LOOP: u32 = 7;
const FORK: u32 = 8;
const SAMPLE: u32 = 9;

const SUCCESS: u16 = outcome::FIRST_VARIANT as u16;

fn main() -> std::io::Result<()> {
    let directory = PathBuf::from(std::env::args_os().nth(1).expect("a directory"));
    std::fs::create_dir_all(&directory)?;
    for (rank, words) in [first_rank(), second_rank()].into_iter().enumerate() {
        let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        std::fs::write(directory.join(format!("{rank}.probe")), bytes)?;
    }
    Ok(())
}

fn first_rank() -> Vec<u64> {
    let mut main = Chunk::new(1, 0, PID, "main");
    main.enter(0, MAIN, &[]).enter(0, STEP, &[]).phase(0, LOOP).exit(100, 0, &[]);
    main.enter(100, STEAL, &[units(STEAL), vec![3]].concat()).exit(130, SUCCESS, &[2]).decoded("took 2, from \"3\"");
    main.enter(200, STEP, &[]).phase(250, FORK).record(300, long::INSTANT, &[&units(SENT), &[1]]);
    main.exit(300, 0, &[]).begin(310, 1, 5).begin(320, 2, 6).begin(330, 3, 7).end(400, 1);
    main.enter(500, STEAL, &[units(STEAL), vec![4]].concat()).exit(510, outcome::ABANDONED as u16, &[]);
    let (widest, tenth) = (vec![u16::MAX; 4], units(0.1_f32.to_bits()));
    let sample: [&[u16]; 7] = [&units(SAMPLE), &[-5_i16 as u16], &widest, &tenth, &[1], &string("a\nb"), &[8, 9, 0]];
    main.record(600, long::INSTANT, &sample);

    let mut worker = Chunk::new(2, 0, 71, "worker");
    worker.enter(340, FETCH, &[]).exit(360, 0, &[]).end(450, 2);
    let mut successor = Chunk::new(3, 0, 71, "worker");
    successor.enter(700, STEP, &[]).exit(705, 0, &[]);
    [statistics(0, 0), main.words(), worker.words(), successor.words()].concat()
}

fn second_rank() -> Vec<u64> {
    let (mut before_gap, mut after_gap) = (Chunk::new(1, 0, PID, "main"), Chunk::new(1, 2, PID, "main"));
    before_gap.enter(10, STEP, &[]).exit(20, 0, &[]);
    after_gap.enter(800, 99, &[]).exit(850, 0, &[]);
    [statistics(1, 7), before_gap.words(), after_gap.words()].concat()
}

fn statistics(rank: u64, lost_events: u64) -> Vec<u64> {
    let mut words = vec![0; header::WORDS];
    words[..4].copy_from_slice(&[layout::MAGIC, layout::VERSION, 1, header::flag::TRACED]);
    words[header::LOST_EVENTS] = lost_events;
    let start = 1_800_000_000_000_000_000 + rank * 1000;
    words[header::FIRST_READING..][..3].copy_from_slice(&[0, 0, start]);
    words[header::LATER_READINGS[0]..][..3].copy_from_slice(&[END_TICK, END_TICK, start + END_TICK]);
    for (key, value) in [("run", "script"), ("program", "app"), ("pid", &PID.to_string()), ("rank", &rank.to_string())]
    {
        words.extend(block(fact::KIND, &[], &[key, value], &[]));
    }
    words.extend(catalog());
    words[header::SEGMENTS + 1] = words.len() as u64 * 8;
    words
}

fn catalog() -> Vec<u64> {
    let probes = [
        (MAIN, 0, Kind::Function, "fn app::main()", "app::main", "user"),
        (STEP, 0, Kind::Function, "fn app::step()", "app::step", "user"),
        (FETCH, 0, Kind::Future, "async fn app::fetch()", "app::fetch", "task"),
        (STEAL, 0, Kind::Event, "steal", "app::steal", "internal"),
        (SENT, 0, Kind::Event, "Sent", "app::Sent", "user"),
        (SCHED, 0, Kind::Phases, "Sched", "app::Sched", "user"),
        (LOOP, SCHED, Kind::Phase, "Sched::Loop", "app::Sched::Loop", "user"),
        (FORK, SCHED, Kind::Phase, "Sched::Fork", "app::Sched::Fork", "user"),
        (SAMPLE, 0, Kind::Event, "Sample", "app::Sample", "user"),
    ];
    let short = pair(code::UNSIGNED, 1);
    let fields: [(u32, u32, &str, &[u64]); 10] = [
        (STEAL, field::OF_EVENT, "target", &[short]),
        (STEAL, SUCCESS.into(), "outcome", &[short]),
        (SENT, field::OF_EVENT, "peer", &[short]),
        (SAMPLE, field::OF_EVENT, "signed", &[pair(code::SIGNED, 1)]),
        (SAMPLE, field::OF_EVENT, "wide", &[pair(code::UNSIGNED, 4)]),
        (SAMPLE, field::OF_EVENT, "float", &[pair(code::FLOAT, 2)]),
        (SAMPLE, field::OF_EVENT, "flag", &[code::BOOL.into()]),
        (SAMPLE, field::OF_EVENT, "text", &[code::STRING.into()]),
        (SAMPLE, field::OF_EVENT, "list", &[pair(code::ARRAY, 2), short]),
        (SAMPLE, field::OF_EVENT, "maybe", &[code::OPTION.into(), short]),
    ];
    let probes = probes.map(|(id, origin, kind, name, path, category)| {
        block(layout::probe::KIND, &[pair(id, origin), kind as u64, 1, 1], &[name, path, category, "app.rs", ""], &[])
    });
    let fields = fields.map(|(id, owner, name, levels)| block(field::KIND, &[pair(id, owner), 0], &[name], levels));
    [probes.concat(), fields.concat(), block(outcome::KIND, &[pair(STEAL, SUCCESS.into())], &["success"], &[])].concat()
}

fn block(kind: u16, head: &[u64], texts: &[&str], tail: &[u64]) -> Vec<u64> {
    let texts: Vec<_> = texts.iter().flat_map(|text| encode_text(text)).collect();
    [&[lead(kind, 1 + head.len() + texts.len() + tail.len())], head, &texts, tail].concat()
}

fn units(number: u32) -> Vec<u16> {
    vec![number as u16, (number >> 16) as u16]
}

fn string(text: &str) -> Vec<u16> {
    let pairs = text.as_bytes().chunks(2).map(|two| u16::from_le_bytes([two[0], *two.get(1).unwrap_or(&0)]));
    [text.len() as u16].into_iter().chain(pairs).collect()
}

#[derive(Default)]
struct Chunk {
    thread: u32,
    sequence: u32,
    tick: u64,
    events: u16,
    units: Vec<u16>,
    latest_record: usize,
    texts: Vec<u64>,
}

impl Chunk {
    fn new(thread: u32, sequence: u32, tid: u32, name: &str) -> Self {
        let mut chunk = Self { thread, sequence, ..Self::default() };
        chunk.record(0, long::OPENING, &[&units(tid), &string(name), &[0], &units(0)]);
        Self { events: 0, ..chunk }
    }

    fn record(&mut self, tick: u64, kind: u16, body: &[&[u16]]) -> &mut Self {
        let body = body.concat();
        self.latest_record = self.units.len();
        self.units.extend([first_unit(LONG, tick - self.tick), kind, body.len() as u16].into_iter().chain(body));
        (self.tick, self.events) = (tick, self.events + 1);
        self
    }

    fn enter(&mut self, tick: u64, probe: u32, payload: &[u16]) -> &mut Self {
        self.record(tick, long::ENTER, &[&units(probe), payload])
    }

    fn exit(&mut self, tick: u64, outcome: u16, fields: &[u16]) -> &mut Self {
        self.record(tick, long::EXIT, &[&[outcome], fields])
    }

    fn phase(&mut self, tick: u64, phase: u32) -> &mut Self {
        self.record(tick, long::PHASE, &[&units(SCHED), &units(phase)])
    }

    fn begin(&mut self, tick: u64, key: u16, peer: u16) -> &mut Self {
        self.record(tick, long::BEGIN, &[&[key, 0, 0, 0], &units(SENT), &[peer]])
    }

    fn end(&mut self, tick: u64, key: u16) -> &mut Self {
        self.record(tick, long::END, &[&[key, 0, 0, 0, 0]])
    }

    fn decoded(&mut self, text: &str) {
        self.texts.extend([self.latest_record as u64].into_iter().chain(encode_text(text)));
    }

    fn words(&self) -> Vec<u64> {
        let cursor = Cursor::start(self.sequence).after(self.units.len(), self.events);
        let appended = |kind, body: &[u64]| {
            let checked = [&[self.thread.into(), cursor.0, 0], body].concat();
            let checksum = Checksum::default().with(checked.iter().copied()).value();
            [vec![appended::MARK, lead(kind, appended::BODY + body.len()), checksum], checked].concat()
        };
        let bytes: Vec<_> = self.units.iter().flat_map(|unit| unit.to_le_bytes()).collect();
        let records: Vec<_> = layout::pack(&bytes).collect();
        [appended(appended::CHUNK_KIND, &records), appended(appended::TEXTS_KIND, &self.texts)].concat()
    }
}
