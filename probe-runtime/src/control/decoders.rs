//! Runs the program's decoders over the trace, and appends their texts to the file.
//!
//! They read the file as any reader does, so the raw events are safe before any of the program's code runs. Each event
//! is decoded once: the replay goes on from flush to flush.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use probe_format::Image;
use probe_format::layout::{Checksum, Cursor, appended, encode_text, lead, outcome};
use probe_format::schema::CUT_MARK;
use probe_report::trace::{Payload, Place, Replay, Step, Timeline};

use super::settings::Settings;
use crate::catalog::{Decode, Detail, Probe, Reader, Schema};
use crate::recorder::lock;
use crate::store::{Mode, RunFile};
use crate::sys::{Quoted, prefix, warn};

/// A longer text is cut, and marked.
const MAX_TEXT_BYTES: usize = 64 << 10;
/// A block of texts is written when it has grown to this.
const BLOCK_WORDS: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Decoding {
    replay: Replay,
    /// All blocks before this offset have been replayed.
    offset: u64,
    written_bytes: u64,
    /// The ids of the events whose decoders have panicked.
    panicked: Vec<u32>,
}

type Decoders = BTreeMap<u32, (&'static Probe, &'static Schema, Decode)>;

impl Decoding {
    pub fn catch_up(&mut self, settings: &Settings, file: &RunFile) -> io::Result<()> {
        let settled = file.settled_end().filter(|_| settings.mode != Mode::Ring);
        let image = Image::read(&mut file.handle.reader()).map_err(io::Error::other)?;
        let mut timeline = Timeline::open_from(file.handle.reader(), &image, self.offset)?;
        // After the chunks were found, so that it has every event that is in them.
        let decoders = decoders();
        let mut texts = Texts { file, of: Place::default(), words: Vec::new() };
        let Self { replay, written_bytes, panicked, .. } = self;
        let limit = settings.trace_limit;
        timeline.feed(replay, &mut |step| {
            if let Step::End(span) | Step::Instant(span) = step
                && let Some(payload @ Payload { place: Some(place), .. }) = span.payload.as_deref()
                && let Some(&(probe, schema, decode)) = decoders.get(&payload.event).filter(|_| *written_bytes <= limit)
            {
                match run(decode, schema, payload, matches!(step, Step::End(_)), !panicked.is_empty()) {
                    Ok(text) => *written_bytes += text.map_or(0, |text| texts.add(*place, &text)),
                    Err(()) if panicked.contains(&probe.id) => {}
                    Err(()) => {
                        panicked.push(probe.id);
                        warn(format_args!(
                            "the decoder of {} panicked; where it does, the fields are shown",
                            Quoted(probe.path.as_bytes())
                        ));
                    }
                }
                if *written_bytes > limit {
                    warn(format_args!(
                        "the decoders' texts have reached PROBE_TRACE_LIMIT; later events show their fields"
                    ));
                }
            }
            Ok::<_, io::Error>(())
        })?;
        texts.write();
        self.offset = settled.unwrap_or(self.offset);
        Ok(())
    }
}

/// The decoders of the events that the program has come to.
pub(super) fn decoders() -> Decoders {
    let probes = lock().map(|state| state.catalog.registry.probes()).unwrap_or_default();
    let decoder = |probe: &'static Probe| match probe.site.detail() {
        Detail::Event(schema) if !probe.site.is_undecided() => Some((probe.id, (probe, schema, schema.decode?))),
        _ => None,
    };
    probes.iter().filter_map(decoder).collect()
}

thread_local! {
    static HUSHED: Cell<bool> = const { Cell::new(false) };
}

/// `Err` if the decoder panicked. Only the first panic prints its message, since there may be one for every event.
fn run(decode: Decode, schema: &Schema, payload: &Payload, ended: bool, hushed: bool) -> Result<Option<String>, ()> {
    static HUSHING: Once = Once::new();
    if hushed && !std::thread::panicking() {
        HUSHING.call_once(|| {
            let programs = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !HUSHED.get() {
                    programs(panic);
                }
            }));
        });
    }
    let has_outcome = ended && payload.outcome != outcome::ABANDONED;
    let variant =
        schema.outcomes().position(|(number, _)| has_outcome && number == payload.outcome).map(|index| index as u32);
    let [fields, exit_fields] = [&payload.fields, &payload.exit_fields]
        .map(|units| units.iter().flat_map(|unit| unit.to_le_bytes()).collect::<Vec<_>>());
    HUSHED.set(hushed);
    let text = panic::catch_unwind(AssertUnwindSafe(|| decode(Reader(&fields), variant, Reader(&exit_fields))));
    HUSHED.set(false);
    text.map_err(drop)
}

/// The block of texts that is being filled, all for one chunk.
struct Texts<'a> {
    file: &'a RunFile,
    of: Place,
    words: Vec<u64>,
}

impl Texts<'_> {
    /// Returns the bytes that it takes.
    fn add(&mut self, place: Place, text: &str) -> u64 {
        if (place.thread, place.sequence) != (self.of.thread, self.of.sequence) || self.words.len() >= BLOCK_WORDS {
            self.write();
        }
        let (before, kept) = (self.words.len(), prefix(text, MAX_TEXT_BYTES));
        self.of = place;
        self.words.push(place.position.into());
        self.words.extend(encode_text(&[kept, if kept.len() < text.len() { CUT_MARK } else { "" }].concat()));
        (self.words.len() - before) as u64 * 8
    }

    fn write(&mut self) {
        if self.words.is_empty() {
            return;
        }
        let length = appended::BODY + self.words.len();
        let checked =
            [self.of.thread.into(), Cursor::start(self.of.sequence).0, 0].into_iter().chain(self.words.iter().copied());
        let head =
            [appended::MARK, lead(appended::TEXTS_KIND, length), Checksum::default().with(checked.clone()).value()];
        let bytes: Vec<_> = head.into_iter().chain(checked).flat_map(u64::to_le_bytes).collect();
        self.file.append(bytes.len() as u64, |offset| self.file.write(offset, &bytes));
        self.words.clear();
    }
}
