//! A session is one process's recording: its published memory, the file behind that, and its readings of the clocks.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use probe_format::layout::header::{self, flag};
use probe_format::layout::{self, live_chunk, page};
use probe_format::{Clock, Image, Reading};

use super::file::RunFile;
use super::readings::Readings;
use super::sink::Sink;
use super::sleep::Corrections;
use super::{Mode, Options, Store, blocks};
use crate::memory::Arena;
use crate::sys::ticks::Source;
use crate::sys::{self, Word};

pub(super) const FIRST_SEGMENT_BYTES: usize = 64 << 10;
pub(super) const MAX_SEGMENTS: usize = (header::WORDS - header::SEGMENTS) / 2;

/// Address space that is never touched, and goes back to the system just before the report.
const RESERVE_BYTES: usize = 8 << 20;

/// The milliseconds for which a snapshot waits for threads that are ending a call. The program is waiting for it.
const MOST_PAUSES: usize = 10;

/// The header's flags for what the program has begun to use, perhaps before any session began.
static USES: AtomicU64 = AtomicU64::new(0);

/// Has this and later sessions show a flag, from their next heartbeat or report on. Returns whether it is new.
#[inline]
pub fn note_use(flag: u64) -> bool {
    // Storing only once keeps the cache line shared.
    USES.load(Relaxed) & flag == 0 && USES.fetch_or(flag, Relaxed) & flag == 0
}

pub struct Session {
    pub source: Source,
    pub first_tick: u64,
    /// What resets of the counter have taken from it. Written under the lock.
    lost_ticks: AtomicU64,
    pub header: &'static [Word; header::WORDS],
    pub file: Option<RunFile>,
    /// Where full chunks go, if events are traced.
    pub sink: Option<Sink>,
    for_report: Mutex<Option<sys::Reserve>>,
    /// Added to under the lock, and read without it.
    segments: &'static [OnceLock<Segment>],
}

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub memory: sys::Mapping,
    /// Its place in the file, unless there is no file or that could not grow.
    pub offset: Option<u64>,
}

impl Session {
    /// `None` only without memory. A file that cannot be made costs a warning, and the session goes on without.
    pub fn start(options: &Options, arena: &Arena) -> Option<Store> {
        let source = options.clock.unwrap_or_else(Source::best);
        let first_reading = source.reading();
        let draft = options.out.and_then(|directory| RunFile::create(directory, options, arena));
        let (file, first) = match draft {
            Some((file, first)) => (Some(file), first),
            None => (None, Segment { memory: sys::map_words(FIRST_SEGMENT_BYTES)?, offset: None }),
        };
        let sink = if file.is_some() && options.mode != Mode::Stats { Some(Sink::new(options, arena)?) } else { None };
        let (header, free) = first.memory.words().split_first_chunk()?;
        let session = arena.keep(Self {
            source,
            first_tick: first_reading.tick,
            lost_ticks: AtomicU64::new(0),
            header,
            file,
            sink,
            for_report: Mutex::new(sys::Reserve::new(RESERVE_BYTES)),
            segments: arena.slice(MAX_SEGMENTS, |_| OnceLock::new())?,
        })?;

        header[header::MAGIC].set(layout::MAGIC);
        header[header::VERSION].set(layout::VERSION);
        header[header::WINDOW_START].set(first_reading.tick);
        let flags = [
            (flag::HISTORY, session.file.is_some()),
            (flag::TRACED, session.sink.is_some()),
            (flag::RING, session.sink.is_some() && options.mode == Mode::Ring),
            (flag::CHECKPOINTS, session.file.as_ref().is_some_and(|file| file.checkpoints.is_some())),
        ];
        flags.into_iter().filter(|&(_, set)| set).for_each(|(flag, _)| session.flag(flag));
        header[header::CHECKPOINT_NS]
            .set(session.file.as_ref().and_then(|file| file.checkpoints).map_or(0, |plan| plan.every_ns));
        session.readings().set_first(first_reading);
        session.add_segment(first)?;
        // A second reading now, so that a process killed at once still has a rate for its ticks.
        session.beat();
        Some(Store::new(session, free))
    }

    /// Lets readers find the file. The catalog is in it by now, so a trace has its names without a later checkpoint.
    pub fn reveal(&self) {
        self.file.as_ref().inspect(|file| file.reveal(self));
    }

    #[inline(never)]
    pub fn flag(&self, flag: u64) {
        self.header[header::FLAGS].update_shared(|flags| flags | flag);
    }

    pub fn align(&self, points: [(u64, u64); 2]) {
        for (at, (tick, common_ns)) in header::ALIGNMENT.into_iter().zip(points) {
            self.header[at + 1].set(common_ns);
            self.header[at].publish(tick);
        }
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = Segment> {
        self.segments.iter().map_while(|segment| segment.get().copied())
    }

    pub(super) fn add_segment(&self, segment: Segment) -> Option<()> {
        let index = self.segments().count();
        self.segments.get(index)?.set(segment).ok()?;
        if let Some(offset) = segment.offset {
            self.header[header::SEGMENTS + 2 * index].set(offset);
            self.header[header::SEGMENTS + 2 * index + 1].publish(size_of_val(segment.memory.words()) as u64);
        }
        Some(())
    }

    /// The rate of the ticks up to now.
    pub fn clock(&self) -> Option<Clock> {
        Clock::new(self.readings().first(), self.reading().0)
    }

    /// The rate of the ticks up to the latest beat.
    pub fn stored_clock(&self) -> Option<Clock> {
        Clock::new(self.readings().first(), self.readings().latest())
    }

    /// The tick now, for a thread that has no recorder to ask.
    pub fn now(&self) -> u64 {
        self.source.now().wrapping_add(self.lost_ticks())
    }

    /// What to add to the source's ticks.
    pub fn lost_ticks(&self) -> u64 {
        self.lost_ticks.load(Relaxed)
    }

    fn readings(&self) -> Readings<'static> {
        Readings(self.header)
    }

    /// A fresh reading that is in step with the stored ones, and the corrections that this took.
    fn reading(&self) -> (Reading, Corrections) {
        let so_far = self.stored_clock();
        let known = Corrections { slept_ns: self.header[header::SLEPT_NS].get(), lost_ticks: self.lost_ticks() };
        let raw = self.source.reading();
        let corrections = so_far.map_or(known, |clock| known.updated(&clock, raw));
        (corrections.apply(raw), corrections)
    }

    /// As [`Self::reading`], and later ones build on its corrections.
    fn binding_reading(&self) -> Reading {
        let (reading, Corrections { slept_ns, lost_ticks }) = self.reading();
        self.header[header::SLEPT_NS].set(slept_ns);
        if self.lost_ticks.swap(lost_ticks, Relaxed) != lost_ticks {
            self.flag(flag::COUNTER_RESET);
        }
        reading
    }

    /// Shows the flags of [`note_use`].
    pub fn show_uses(&self) {
        self.flag(USES.load(Relaxed));
    }

    /// Stores a fresh reading of the clocks. Callers hold the lock. Returns its tick.
    pub fn beat(&self) -> u64 {
        self.show_uses();
        let first = self.header[header::FIRST_READING].get();
        // A coarse counter may not have moved yet, and a rate needs two readings that differ.
        let reading = (0..10_000).map(|_| self.binding_reading()).find(|reading| reading.tick != first);
        self.readings().set_latest(reading.unwrap_or_default());
        reading.map_or(first, |reading| reading.tick)
    }

    pub fn mark_exited(&self) {
        self.beat();
        self.header[header::EXITED].publish(1);
    }

    /// All published blocks but those of the trace.
    fn statistics(&self) -> impl Iterator<Item = (u16, &'static [Word])> {
        let starts = std::iter::once(header::WORDS).chain(std::iter::repeat(0));
        let all = self.segments().zip(starts).flat_map(|(segment, start)| blocks(&segment.memory.words()[start..]));
        all.filter(|&(kind, _)| kind != live_chunk::KIND)
    }

    /// The size of all published blocks but those of the trace.
    pub fn statistics_bytes(&self) -> usize {
        self.statistics().map(|(_, block)| size_of_val(block)).sum()
    }

    pub fn segment_bytes(&self) -> usize {
        self.segments().map(|segment| size_of_val(segment.memory.words())).sum()
    }

    /// Whether a reader would find no file, or one that lacks some statistics.
    pub fn is_unsaved(&self) -> bool {
        self.file.as_ref().is_none_or(|file| file.lacks_statistics(self))
    }

    pub fn release_reserve(&self) {
        drop(self.for_report.try_lock().map(|mut reserve| reserve.take()));
    }

    /// The pages of all threads, each with its slot.
    pub fn pages(&self) -> impl Iterator<Item = (u32, &'static [Word])> {
        let pages = self.statistics().filter(|&(kind, _)| kind == page::KIND);
        pages.filter_map(|(_, page)| Some((page.get(page::SLOT)?.get() as u32, page)))
    }

    /// A copy of the blocks that are `wanted`, once the run has ended. This allocates, so callers do not hold the lock.
    pub fn final_image(&self, wanted: &dyn Fn(u16) -> bool) -> Image {
        self.show_uses();
        let mut words: Vec<_> = self.header.iter().map(Word::acquire).collect();
        for (_, block) in self.statistics().filter(|&(kind, _)| wanted(kind)) {
            words.extend(block.iter().map(Word::acquire));
        }
        Image::from_words(words)
    }

    /// As [`Self::final_image`], at any time.
    pub fn image(&self, wanted: &dyn Fn(u16, &[Word]) -> bool) -> Image {
        self.show_uses();
        let mut words: Vec<_> = self.header.iter().map(Word::acquire).collect();
        let is_running = words[header::EXITED] == 0;
        if is_running {
            let Reading { tick, monotonic_ns, unix_ns } = self.reading().0;
            let latest = header::LATER_READINGS[(words[header::LATEST] & 1) as usize];
            words[latest..latest + 3].copy_from_slice(&[tick, monotonic_ns, unix_ns]);
        }
        // Each page is a segment of the image, after that of the header and all other blocks.
        let mut pages = vec![&[][..]];
        for (kind, block) in self.statistics().filter(|&(kind, block)| wanted(kind, block)) {
            if kind == page::KIND { pages.push(block) } else { words.extend(block.iter().map(Word::acquire)) }
        }
        let copies = pages[1..].iter().map(|page| page.iter().map(Word::acquire));
        let mut image = copies.fold(Image::from_words(words), Image::with_blocks);
        if is_running {
            let _ = image.steady(MOST_PAUSES, &mut |page, start, into| {
                into.iter_mut().zip(&pages[page][start..]).for_each(|(copy, word)| *copy = word.acquire());
                Ok(())
            });
        }
        image
    }

    /// In a forked child: lets go of the parent's file, so that nothing here can write to it or keep it locked.
    pub fn abandon(&self) {
        self.segments().for_each(|segment| segment.memory.blank());
        self.file.as_ref().inspect(|file| file.handle.abandon());
        self.release_reserve();
        sys::forget_faults();
    }
}
