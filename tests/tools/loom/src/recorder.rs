//! The recorder's trace writer, with as little of a recorder around it as it needs.

use std::cell::Cell;

use loom::sync::Mutex;
use probe_format::layout::{Checksum, Cursor, appended, header, lead, thread};

use crate::store::LiveChunk;
use crate::sys::Word;

#[allow(dead_code, unused_imports, unused_must_use, reason = "the models use a part of it")]
mod trace {
    include!(concat!(env!("OUT_DIR"), "/trace.rs"));
}

pub struct Recorder {
    trace: trace::Trace,
    session: Session,
    words: [Word; thread::WORDS],
    name: Cell<&'static [Word]>,
    stack: Stack,
    tick: u64,
}

struct Session {
    header: [Word; header::LATEST],
    /// The end of the file, or `None` past the trace's limit. The system puts writes and reads in one order.
    appended: Option<&'static Mutex<Vec<u64>>>,
}

impl Session {
    fn append_chunk(&self, chunk: &LiveChunk, cursor: Cursor) {
        let Some(file) = self.appended else { return };
        let units = chunk.units.as_chunks::<4>().0.iter().take(cursor.units().div_ceil(4));
        let records = units.map(|units| units.iter().rev().fold(0, |word, unit| word << 16 | u64::from(unit.latest())));
        let head = [chunk.head[appended::THREAD].get(), cursor.0, chunk.head[appended::TICK].get()];
        let checked: Vec<_> = head.into_iter().chain(records).collect();
        let lead = lead(appended::CHUNK_KIND, appended::THREAD + checked.len());
        let checksum = Checksum::default().with(checked.clone()).value();
        file.lock().unwrap().extend([appended::MARK, lead, checksum].into_iter().chain(checked));
    }

    fn flag(&self, _: u64) {}
}

/// Always empty when a chunk opens. One type stands for a stack, a frame and its node.
#[derive(Clone)]
struct Stack {
    stats: RegionStats,
}

#[derive(Clone)]
struct RegionStats {
    id: u32,
}

impl Stack {
    fn frames(&self) -> std::iter::Empty<Self> {
        std::iter::empty()
    }

    fn is_traced(&self) -> bool {
        true
    }

    fn node(&self) -> &Self {
        self
    }
}

impl Recorder {
    /// A thread that starts at `tick`.
    pub fn start(
        chunk: &'static LiveChunk,
        appended: Option<&'static Mutex<Vec<u64>>>,
        thread: u32,
        tick: u64,
    ) -> Self {
        let (session, stack) =
            (Session { header: Default::default(), appended }, Stack { stats: RegionStats { id: 0 } });
        let (words, name) = Default::default();
        let recorder = Self { trace: trace::Trace::new(Some(chunk)), session, words, name, stack, tick };
        recorder.start_trace(thread);
        recorder
    }

    pub fn call(&self, probe: u32, begin: u64, end: u64) {
        self.trace_enter(begin, probe);
        self.trace_exit(end);
    }

    pub fn end(&self) {
        self.end_trace();
    }

    fn as_upkeep(&self, work: impl FnOnce()) {
        work();
    }

    fn now(&self) -> &Self {
        self
    }

    fn traced_phases(&self) -> std::iter::Empty<(u32, u32)> {
        std::iter::empty()
    }
}
