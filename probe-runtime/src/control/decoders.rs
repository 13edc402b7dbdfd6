//! Runs the program's decoders over the trace, and appends their texts to the file.
//!
//! They read the file as any reader does, so the raw events are safe before any of the program's code runs. Each event
//! is decoded once: the replay goes on from flush to flush.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use probe_format::Image;
use probe_format::chunks::Index;
use probe_format::collections::Map;
use probe_format::layout::outcome;
use probe_report::trace::{Payload, Replay, Step, Timeline};

use super::headroom;
use super::state::State;
use super::texts::Texts;
use crate::catalog::{Decode, Decoding, Detail, Probe, Reader, Schema};
use crate::recorder::lock;
use crate::store::{ChunkKey, Mode, RunFile, Session, Sink};
use crate::sys::{self, Quoted, warn};

/// How long to wait for another thread's flush, whose decoder may be waiting for this thread.
const PATIENCE_MS: usize = 5000;

/// How far the decoders have come in a session's trace.
pub(super) struct Progress {
    replay: Replay,
    unread: Unread,
    texts: Texts,
    /// The ids of the events whose decoders have panicked.
    panicked: Vec<u32>,
}

/// Which of the appended chunks have not been replayed.
enum Unread {
    /// Those from this offset on.
    From(u64),
    /// Those of a ring's slots that no longer hold these.
    Replaced(Vec<Option<ChunkKey>>),
}

type Decoders = Map<u32, (&'static Probe, &'static Schema, Decoding)>;

/// Decodes the events that have come since the last time, if the program has any with decoders.
pub(super) fn catch_up() {
    decoders().values().take(1).for_each(|(.., decoding)| (decoding.catch_up)());
}

/// Only an event with a decoder refers to this, so other programs do not link the replay of a trace.
pub fn decode_new_events() {
    let Some((session, plan)) = State::lock().and_then(|state| state.session().zip(Some(state.plan))) else { return };
    let Session { file: Some(file), sink: Some(sink), .. } = session else { return };
    let (Some(settings), Some(progress)) = (plan.settings, plan.decoding) else { return };
    // They read the segments back, which takes a few copies.
    if !headroom::can_afford(4 * session.segment_bytes()) {
        return sys::warn_of_fault(format_args!("there is no memory to run the decoders; events show their fields"));
    }
    let try_lock = |_| progress.try_lock().inspect_err(|_| sys::sleep(1_000_000)).ok();
    if let Some(mut progress) = (0..PATIENCE_MS).find_map(try_lock) {
        let start = || Box::new(Progress::new(settings.mode == Mode::Ring, settings.trace_limit));
        let progress = progress.get_or_insert_with(start);
        // A file that cannot be read back has had its warning, or gets it when it is sealed.
        if progress.advance(file, sink).is_err() {
            progress.unread.look_at_all_again();
        }
    }
}

impl Progress {
    fn new(is_ring: bool, limit: u64) -> Self {
        let unread = if is_ring { Unread::Replaced(Vec::new()) } else { Unread::From(0) };
        Self { replay: Replay::default(), unread, texts: Texts::new(is_ring, limit), panicked: Vec::new() }
    }

    fn advance(&mut self, file: &RunFile, sink: &Sink) -> io::Result<()> {
        let Self { replay, unread, texts, panicked } = self;
        let image = Image::read(&mut file.handle.reader()).map_err(io::Error::other)?;
        let index = Index::build(&mut file.handle.reader(), &image, &mut unread.take(file, sink))?;
        // After the chunks were found, so that it has every event that is in them.
        let decoders = decoders();
        let in_ring = sink.ring().flatten().map(|(key, _)| key);
        texts.keep_for(in_ring.chain(index.chunks.iter().map(|chunk| chunk.key())));
        let fed = Timeline::of(file.handle.reader(), index).feed(replay, &mut |step| {
            if let Step::End(span) | Step::Instant(span) = step
                && let Some(payload @ Payload { place: Some(place), .. }) = span.payload.as_deref()
                && let Some(&(probe, schema, decoding)) = decoders.get(&payload.event).filter(|_| !texts.are_full())
            {
                match run(decoding.decode, schema, payload, matches!(step, Step::End(_)), !panicked.is_empty()) {
                    Ok(text) => text.into_iter().for_each(|text| texts.add(file, *place, &text)),
                    Err(()) if panicked.contains(&probe.id) => {}
                    Err(()) => {
                        panicked.push(probe.id);
                        warn(format_args!(
                            "the decoder of {} panicked; where it does, the fields are shown",
                            Quoted(probe.path.as_bytes())
                        ));
                    }
                }
            }
            Ok(())
        });
        texts.write(file);
        fed.map(drop)
    }
}

impl Unread {
    /// The replay skips what it has had.
    fn look_at_all_again(&mut self) {
        match self {
            Self::From(offset) => *offset = 0,
            Self::Replaced(seen) => seen.clear(),
        }
    }

    /// The bytes to look at. A ring's slots are asked only as the iterator advances, which is after the live chunks have
    /// been copied, so a chunk that moves from there to here meanwhile is not missed.
    fn take<'a>(&'a mut self, file: &RunFile, sink: &'a Sink) -> Box<dyn Iterator<Item = Range<u64>> + 'a> {
        match self {
            Self::From(offset) => {
                let from = std::mem::replace(offset, file.settled_end().unwrap_or(*offset));
                Box::new(std::iter::once(from..u64::MAX))
            }
            Self::Replaced(seen) => {
                seen.resize(sink.ring().count(), None);
                Box::new(sink.ring().zip(seen).filter_map(|(slot, seen)| {
                    let (key, bytes) = slot?;
                    (seen.replace(key) != Some(key)).then_some(bytes)
                }))
            }
        }
    }
}

/// The decoders of the events that the program has come to.
fn decoders() -> Decoders {
    let probes = lock().map(|state| state.catalog.registry.probes()).unwrap_or_default();
    let decoder = |probe: &'static Probe| match probe.site.detail() {
        Detail::Event(schema) if !probe.site.is_undecided() => Some((probe.id, (probe, schema, schema.decoding?))),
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
