//! What a call tree is made of.
//!
//! A node is a region under one chain of callers; a region's stats are its figures under any caller. Each is one cache
//! line, since a process has them for every thread and region. What only a budget or a future needs is kept apart.

use std::cell::Cell;
use std::num::NonZeroU64;

use probe_format::layout::{node, octave, region, wait};

use super::budget::Sampler;
use super::histogram::Histogram;
use super::pages::Memory;
use super::stack::LeafFlags;
use crate::catalog::Probe;
use crate::memory::{Arena, Key, List};
use crate::sys::Word;

/// Each call's end counts the call before it in the histogram. A region's first call has none before it, and counts
/// here instead, which saves a branch. Nothing reads it, so threads may all write it.
static NO_BUCKET: Word = Word::new();

#[repr(align(64))]
pub(super) struct Node {
    /// The [edge](super::tree::edge) that first led here. Its first word is the address of the caller's node.
    pub edge: Key,
    pub id: u32,
    /// How many nodes lead to it, itself included.
    pub depth: u16,
    pub leaf: LeafFlags,
    /// A stand-in's are those of the node that its thread was in when it adopted the parent.
    pub words: Cell<&'static [Word; node::WORDS]>,
    pub stats: &'static RegionStats,
    pub sampler: Sampler,
}

#[repr(C, align(64))]
pub(super) struct RegionStats {
    /// The node of the outermost open call.
    pub open: Cell<Option<&'static Node>>,
    pub words: &'static [Word; region::WORDS],
    /// Where the latest call belongs in the histogram.
    latest_bucket: Cell<&'static Word>,
    durations: Histogram,
    /// The probe's id.
    pub id: u32,
    /// Whether a probe has been met inside one of its calls.
    pub needs_frame: Cell<bool>,
    /// Whether the present thread has come to it.
    pub is_met: Cell<bool>,
    /// `None` for a private node, and for a stand-in.
    pub probe: Option<&'static Probe>,
    pub extras: &'static Extras,
}

const _: () = assert!(size_of::<Node>() == 64 && size_of::<RegionStats>() == 64);

/// Regions that are neither sampled nor futures share one, which stays empty.
pub(super) struct Extras {
    /// Until the region needs a frame, the nodes whose calls have gone without one.
    pub leaves: Cell<List<&'static Node>>,
    /// For the calls that find the region open.
    pub recursive: Sampler,
    pub latencies: Histogram,
    /// The node at which a future last ended, by its id, with its waits. That saves most calls the lookup.
    pub latest_waits: Cell<Option<(u32, &'static [Word; wait::WORDS])>>,
}

impl Extras {
    pub fn new(recursive: Sampler, arena: &Arena) -> Option<&'static Self> {
        arena.keep(Self {
            leaves: Cell::default(),
            recursive,
            latencies: Histogram::default(),
            latest_waits: Cell::new(None),
        })
    }
}

impl Node {
    /// A node that no reader sees. One is the caller of outermost calls, which spares the hot path a test.
    pub fn private(edge: Key, sampled: bool, arena: &Arena) -> Option<&'static Self> {
        Self::without_region(edge, (node::ROOT, 0), sampled, arena)
    }

    #[inline(never)]
    pub fn without_region(edge: Key, (id, depth): (u32, u16), sampled: bool, arena: &Arena) -> Option<&'static Self> {
        let extras = Extras::new(Sampler::new(sampled, arena)?, arena)?;
        let stats = arena.keep(RegionStats::new(None, arena.keep(Default::default())?, extras))?;
        let (words, sampler) = (Cell::new(arena.keep(Default::default())?), Sampler::new(sampled, arena)?);
        arena.keep(Self { edge, id, depth, leaf: LeafFlags::default(), words, stats, sampler })
    }

    pub fn parent(&self) -> u32 {
        (self.words.get()[node::IDS].get() >> 32) as u32
    }

    /// The id of the node whose self time runs while this is on top, or zero for none. A stand-in has borrowed that.
    pub fn charged_id(&self) -> u32 {
        self.words.get()[node::IDS].get() as u32
    }

    /// It wraps, and is negative while a call is open in which others have ended.
    pub fn self_ticks(&self) -> u64 {
        self.words.get()[node::SELF].get()
    }

    #[inline(always)]
    pub fn count_call(&self) {
        self.words.get()[node::CALLS].add(1);
    }

    /// Adds time to a node's `words` under `caller`, which is no longer the caller's own. It wraps, and so may be negative.
    #[inline(always)]
    pub fn add_time(words: &[Word; node::WORDS], caller: &Self, outermost: bool, ticks: u64) {
        if outermost {
            words[node::TOTAL].add(ticks);
        }
        words[node::SELF].add(ticks);
        caller.words.get()[node::SELF].add(ticks.wrapping_neg());
    }
}

impl RegionStats {
    pub fn new(probe: Option<&'static Probe>, words: &'static [Word; region::WORDS], extras: &'static Extras) -> Self {
        let (id, latest_bucket) = (probe.map_or(0, |probe| probe.id), Cell::new(&NO_BUCKET));
        let (open, durations, needs_frame, is_met) = Default::default();
        Self { open, words, latest_bucket, durations, id, needs_frame, is_met, probe, extras }
    }

    /// The latest call's ticks, which are not in the histogram yet.
    #[inline(always)]
    pub fn latest(&self) -> u64 {
        !self.words[region::INVERTED_LATEST].get()
    }

    /// Takes the length of a call that has ended. `None`, with nothing changed, if the histogram has to grow first.
    #[inline(always)]
    pub fn add_duration_fast(&self, ticks: u64) -> Option<()> {
        self.replace_latest(ticks, self.durations.known_bucket(ticks)?);
        Some(())
    }

    /// The same for a length of at least [`octave::BUCKETS`].
    #[inline(always)]
    pub fn add_large_duration_fast(&self, ticks: NonZeroU64) -> Option<()> {
        self.replace_latest(ticks.get(), self.durations.known_bucket_of_large(ticks)?);
        Some(())
    }

    /// A histogram takes as much memory as all else of a region, so it is begun only by the second call. `None` if
    /// there was no memory for it.
    pub fn add_duration_slowly(&self, ticks: u64, memory: &Memory) -> Option<()> {
        let bucket_of = |ticks| self.durations.bucket(ticks, (self.id, octave::VALUES), memory);
        let bucket = match self.latest() {
            _ if !self.durations.is_empty() => bucket_of(ticks),
            u64::MAX => Some(&NO_BUCKET),
            first => bucket_of(first).inspect(|bucket| self.latest_bucket.set(bucket)).and(bucket_of(ticks)),
        };
        self.replace_latest(ticks, bucket.unwrap_or(&NO_BUCKET));
        bucket.map(drop)
    }

    /// Enters the latest call in the histogram, and puts another in its place, which belongs in `bucket`.
    ///
    /// The next reading of the clock waits for a store to a bucket, whose address takes long to work out. So the end of
    /// a call only works out the address, and the end of the next one adds to it.
    #[inline(always)]
    fn replace_latest(&self, ticks: u64, bucket: &'static Word) {
        let words = self.words;
        self.latest_bucket.replace(bucket).add(1);
        words[region::MAX].raise(ticks);
        words[region::INVERTED_LATEST].set(!ticks);
        words[region::INVERTED_MIN].raise(!ticks);
    }

    /// After a reset, nothing from before it may count later.
    pub fn restart(&self) {
        self.latest_bucket.set(&NO_BUCKET);
        self.extras.recursive.restart();
    }

    pub fn blocks(&self) -> impl Iterator<Item = &'static [Word]> {
        self.durations.blocks().chain(self.extras.latencies.blocks()).chain([self.words.as_slice()])
    }
}
