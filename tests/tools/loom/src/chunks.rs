//! A reader copies the live chunk and then scans the appended blocks, while the writer appends the chunk and reuses it.

use std::io;

use loom::sync::Mutex;
use probe_format::Image;
use probe_format::layout::{appended, header, lead, live_chunk};
use probe_report::trace::{Step, Timeline};

use crate::atomic::Ordering::Relaxed;
use crate::file::{self, File, Words};
use crate::recorder::Recorder;
use crate::store::LiveChunk;
use crate::{UNITS, leak, pass_through_lock};

const CHUNK_WORDS: usize = appended::BODY + UNITS / 4;
const HEAD: usize = header::WORDS + 1;
const RECORDS: usize = HEAD + appended::BODY;
const END: usize = HEAD + CHUNK_WORDS;

struct Mapped {
    fixed: Vec<u64>,
    chunk: &'static LiveChunk,
    appended: &'static Mutex<Vec<u64>>,
}

impl Words for Mapped {
    fn length(&self) -> usize {
        END + self.appended.lock().unwrap().len()
    }

    fn load(&self, index: usize) -> Option<u64> {
        match index {
            ..HEAD => Some(self.fixed[index]),
            HEAD..RECORDS => Some(self.chunk.head[index - HEAD].get()),
            RECORDS..END => {
                let units = self.chunk.units.as_chunks::<4>().0[index - RECORDS].iter();
                Some(units.rev().fold(0, |word, unit| word << 16 | u64::from(unit.load(Relaxed))))
            }
            END.. => self.appended.lock().unwrap().get(index - END).copied(),
        }
    }
}

/// One call fills the chunk before the reader starts. Then `second_thread` makes another.
fn check(second_thread: u32, appends: bool, backwards: bool) {
    let fixed = [file::header(1 + CHUNK_WORDS), vec![lead(live_chunk::KIND, 1 + CHUNK_WORDS)]].concat();
    let bytes: Vec<_> = fixed.iter().chain(&[0; CHUNK_WORDS]).flat_map(|word| word.to_le_bytes()).collect();
    let image = Image::read(&mut io::Cursor::new(bytes)).unwrap();
    loom::model(move || {
        let chunk = leak(LiveChunk {
            head: Default::default(),
            units: Default::default(),
            one_writer: std::marker::PhantomData,
        });
        let appended = leak(Mutex::new(Vec::new()));
        let sink = appends.then_some(appended);
        let mut recorder = Recorder::start(chunk, sink, 1, 10);
        recorder.call(5, 11, 13);
        let writer = loom::thread::spawn(move || {
            if second_thread != 1 {
                recorder.end();
                pass_through_lock();
                recorder = Recorder::start(chunk, sink, second_thread, 20);
            }
            recorder.call(6, 24, 29);
        });

        let (file, mut seen) = (File::new(Mapped { fixed: fixed.clone(), chunk, appended }, backwards), Vec::new());
        let broken = Timeline::open(file, &image).unwrap().replay(99, |step| {
            if let Step::Begin(span) | Step::End(span) = step {
                seen.extend((!span.unfinished).then_some((span.thread, span.probe, span.end)));
            }
            Ok::<_, io::Error>(())
        });
        let written = [(1, 5, 11), (1, 5, 13), (second_thread, 6, 24), (second_thread, 6, 29)];
        let with_first = seen.len() >= 2 && written.starts_with(&seen);
        let without_first = !appends && written[2..].starts_with(&seen);
        assert!(broken.unwrap() == 0 && (with_first || without_first), "violated: {seen:?}");
        writer.join().unwrap();
    });
}

#[test]
fn an_appended_chunk_is_neither_lost_nor_doubled() {
    [false, true].into_iter().for_each(|backwards| check(1, true, backwards));
}

#[test]
fn a_chunk_that_is_reused_past_the_limit_is_never_torn() {
    [false, true].into_iter().for_each(|backwards| check(1, false, backwards));
}

#[test]
fn a_chunk_that_passes_to_another_thread_is_never_torn() {
    for (appends, backwards) in [(false, false), (false, true), (true, false), (true, true)] {
        check(2, appends, backwards);
    }
}
