//! Where everything is in a run file, for both the recorder and the reader. `FORMAT.md` is the long form.
//!
//! A file is little-endian 64-bit words. It holds *segments*, which the recorder maps and updates in place, and
//! between them *appended blocks*, which are written whole. A ring and the history use their places again. A segment
//! is a list of blocks, each led by a word of kind and length, up to the first zero word. The first segment starts with
//! the [`header`]. The constants in each module below are word indices from the start of that block.

pub mod counts;
pub mod forwarded;
pub mod misuse;
pub mod mpi;
pub mod object;
pub mod record;
pub mod sample;
pub mod snapshot;
pub mod tasks;
pub mod wait;

/// The first word of every run file.
pub const MAGIC: u64 = u64::from_le_bytes(*b"\x89PROBE\r\n");
/// The format that a recorder writes.
pub const VERSION: u64 = 1;
/// That of a file which was [packed](crate::packing) at its end. It is the newest that this release reads.
pub const PACKED_VERSION: u64 = 2;
/// The ending of a run file's name.
pub const EXTENSION: &str = "probe";
/// The offset that a living recorder holds a lock on. It is past any data, since on SMB a lock refuses the reads and
/// writes of every other descriptor, the recorder's own included.
pub const LOCKED_BYTE: u64 = 1 << 62;

/// The kind of a block that only fills a gap.
pub const PADDING_KIND: u16 = 0;

/// The kind of a block that holds a list of others in LEB128, after a word with the number of its bytes.
pub const PACKED_KIND: u16 = 12;

/// The word that leads a block of `words` words, itself included. Its second quarter checks the other three.
pub const fn lead(kind: u16, words: usize) -> u64 {
    let check = kind ^ words as u16 ^ (words >> 16) as u16;
    kind as u64 | (check as u64) << 16 | (words as u64) << 32
}

/// The first word that a reset zeroes in a block of a thread; all after it are zeroed too. `None` if it leaves all.
pub const fn first_figure(kind: u16) -> Option<usize> {
    match kind {
        node::KIND => Some(node::CALLS),
        region::KIND => Some(region::INVERTED_MIN),
        octave::KIND => Some(octave::COUNTS),
        row::KIND => Some(row::COUNT),
        forwarded::KIND => Some(forwarded::CALLS),
        wait::KIND => Some(wait::SELF),
        sample::KIND => Some(sample::COUNT),
        counts::KIND => Some(counts::SELF),
        mpi::peer::KIND => Some(mpi::peer::MESSAGES),
        _ => None,
    }
}

/// Two 32-bit values in one word.
pub const fn pair(low: u32, high: u32) -> u64 {
    low as u64 | (high as u64) << 32
}

/// The low and the high half of a word.
pub const fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

/// The words that a text takes: its length in bytes, then its UTF-8, padded with zeros.
pub const fn text_words(text: &str) -> usize {
    1 + text.len().div_ceil(8)
}

/// The words of a text, as [`text_words`] counts them.
pub fn encode_text(text: &str) -> impl Iterator<Item = u64> {
    std::iter::once(text.len() as u64).chain(pack(text.as_bytes()))
}

/// Bytes as words, the last one padded with zeros.
pub fn pack(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks(8).map(word_of)
}

#[inline(never)]
fn word_of(chunk: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..chunk.len()].copy_from_slice(chunk);
    u64::from_le_bytes(word)
}

/// Fletcher's two sums over words, which a recorder can afford for every trace chunk.
#[derive(Clone, Copy, Default)]
pub struct Checksum(u64, u64);

impl Checksum {
    /// Takes in more words.
    #[must_use]
    pub fn with(self, words: impl IntoIterator<Item = u64>) -> Self {
        words.into_iter().fold(self, |Self(sum, sums), word| {
            let sum = sum.wrapping_add(word);
            Self(sum, sums.wrapping_add(sum))
        })
    }

    /// The value to store. It is never zero, which stands for no checksum.
    pub fn value(self) -> u64 {
        (self.0.rotate_left(32) ^ self.1).max(1)
    }
}

/// The start of the file. *Active* ticks are ticks less all the time paused before them.
pub mod header {
    /// [`super::MAGIC`].
    pub const MAGIC: usize = 0;
    /// [`super::VERSION`].
    pub const VERSION: usize = 1;
    /// 1 once the run has ended in good order.
    pub const EXITED: usize = 2;
    /// A set of [`flag`]s.
    pub const FLAGS: usize = 3;
    /// The checksum of all segments with this word as zero, once they can no longer change.
    pub const SEAL: usize = 4;
    /// The file's length in bytes when it was sealed.
    pub const SEALED_BYTES: usize = 5;
    /// How often the statistics were reset.
    pub const EPOCH: usize = 6;
    /// The active tick at which the statistics start.
    pub const WINDOW_START: usize = 7;
    /// The sum of all ended pauses.
    pub const PAUSED_TICKS: usize = 8;
    /// The tick at which the present pause began, or zero.
    pub const PAUSED_AT: usize = 9;
    /// Trace events that are not in the file.
    pub const LOST_EVENTS: usize = 10;
    /// Guards that were leaked or ended out of order.
    pub const MISUSES: usize = 11;
    /// Probes that were not recorded, because they interrupted the recorder or it had no memory.
    pub const MISSED: usize = 12;
    /// Calls that were counted but not timed, because their stack was too deep.
    pub const TOO_DEEP: usize = 13;
    /// The nanoseconds between checkpoints, or zero if the file is mapped.
    pub const CHECKPOINT_NS: usize = 14;
    /// Which of the [`LATER_READINGS`] is whole and newest: 0 or 1.
    pub const LATEST: usize = 15;
    /// A reading of all clocks at the start: ticks, monotonic nanoseconds, Unix nanoseconds.
    pub const FIRST_READING: usize = 16;
    /// Two more readings, written in turn so that a kill cannot tear the one in use.
    pub const LATER_READINGS: [usize; 2] = [20, 24];
    /// The active ticks at which `MPI_Init` returned and `MPI_Finalize` was called, each zero until then.
    pub const MPI_SPAN: [usize; 2] = [19, 23];
    /// A fault that the MPI wrappers saw: its signal's number in the low byte, and above that the rest of its tick.
    pub const FAULT: usize = 27;
    /// In the place of that number, for a call of `MPI_Abort`.
    pub const ABORT: u8 = 255;
    /// The number of the latest request of `probe set` that was carried out.
    pub const REQUEST: usize = 28;
    /// The nanoseconds for which the ticks ran on while the machine slept. The later readings include them.
    pub const SLEPT_NS: usize = 29;
    /// The tick of the latest reset, or zero.
    pub const RESET_TICK: usize = 30;
    /// How many steps had ended by then.
    pub const FIRST_STEP: usize = 31;
    /// The overhead budget in millionths, or zero for none.
    pub const BUDGET: usize = 32;
    /// What a timed call costs, in [`COST_UNIT`]s of a tick.
    pub const COST_TIMED: usize = 33;
    /// Under a budget, what an untimed call of a function or scope without callees costs.
    pub const COST_COUNTED: usize = 34;
    /// Under a budget, what an untimed call of any other region costs.
    pub const COST_FRAMED: usize = 35;
    /// Under a budget, what a timed call of nothing reads as.
    pub const COST_INSIDE: usize = 36;
    /// The whole ticks that a reading of a thread's CPU clock costs.
    pub const COST_CPU_CLOCK: usize = 37;
    /// What reading the [perf events](crate::metrics::PERF_EVENTS) adds to a call.
    pub const COST_PERF_EVENTS: usize = 38;
    /// How many futures are waiting without an entry among the [tasks](super::tasks). It is signed.
    pub const UNLISTED_TASKS: usize = 39;
    /// Costs are in this many parts of a tick.
    pub const COST_UNIT: u64 = 256;
    /// Two points, from the start and the end of an MPI job: a tick, and the job's common time at it in nanoseconds.
    /// One with a zero was not measured.
    pub const ALIGNMENT: [usize; 2] = [40, 42];
    /// The process's CPU time in the window, as of the latest reading. Zero if it was not measured.
    pub const CPU_NS: usize = 44;
    /// Its peak resident memory in bytes.
    pub const PEAK_BYTES: usize = 45;
    /// How many steps have ended.
    pub const STEPS: usize = 46;
    /// The active tick at which the latest of them did.
    pub const STEP_ENDED_AT: usize = 47;
    /// The slowest steps of the window, in no order: a number, and the ticks or zero.
    pub const SLOWEST_STEPS: std::ops::Range<usize> = 48..SEGMENTS;
    /// The offset and the length of each segment in bytes, up to the first zero length.
    pub const SEGMENTS: usize = 64;
    /// The header's length. Blocks follow it.
    pub const WORDS: usize = 512;

    /// The time between two heartbeats of a run of this age. They come often at first, so that the end of a killed run,
    /// and each period, is known to a fiftieth of its length.
    pub fn heartbeat_ns(age_ns: u64) -> u64 {
        (age_ns / 50).clamp(5_000_000, 1_000_000_000)
    }

    /// The bits of [`FLAGS`].
    pub mod flag {
        /// Events were traced.
        pub const TRACED: u64 = 1;
        /// Only the latest events were kept.
        pub const RING: u64 = 2;
        /// The file could not grow, so it lacks some of the statistics.
        pub const INCOMPLETE: u64 = 4;
        /// The segments are copies made at intervals.
        pub const CHECKPOINTS: u64 = 8;
        /// Allocations were counted.
        pub const ALLOCATIONS: u64 = 16;
        /// Some of the lost events are in the trace, but without their fields, which no chunk could hold.
        pub const OVERSIZED: u64 = 32;
        /// Facts further on replace some of the leading ones.
        pub const LATER_FACTS: u64 = 64;
        /// Some of the lost events were in chunks that were not kept.
        pub const DROPPED: u64 = 128;
        /// The Fortran module registered a region. Those need not name their source file.
        pub const FORTRAN: u64 = 256;
        /// The CPU's counter was reset, as by a sleep of the machine. The ticks go on from where it was.
        pub const COUNTER_RESET: u64 = 512;
        /// Threads measured how long they were off their cores.
        pub const CPU_TIME: u64 = 1024;
        /// The system refused a thread its CPU clock, so those figures are not whole.
        pub const CPU_CLOCK_REFUSED: u64 = 2048;
        /// The file has a history.
        pub const HISTORY: u64 = 4096;
        /// It had no room for some of that.
        pub const HISTORY_CUT: u64 = 8192;
        /// Some regions were throttled.
        pub const THROTTLED: u64 = 16384;
        /// Threads took [samples](crate::layout::sample).
        pub const SAMPLES: u64 = 1 << 15;
        /// Some thread could not.
        pub const UNSAMPLED_THREAD: u64 = 1 << 16;
        /// The samples leave out the time in the kernel.
        pub const USER_SAMPLES: u64 = 1 << 17;
        /// Some thread could not count its perf events, or not to its end.
        pub const UNCOUNTED_THREAD: u64 = 1 << 18;
        /// The MPI wrappers recorded its calls.
        pub const MPI: u64 = 1 << 19;
        /// The program has the C interface.
        pub const C_INTERFACE: u64 = 1 << 20;
        /// It called DrHook, which was on.
        pub const DRHOOK: u64 = 1 << 21;
        /// It has the real DrHook too, which ours took the place of.
        pub const FIAT: u64 = 1 << 22;

        /// The [perf event](crate::metrics::PERF_EVENTS) with this index was counted.
        pub const fn counted(event: usize) -> u64 {
            1 << (32 + event)
        }

        /// It had to share a counter, so its counts are scaled up from a part of the time.
        pub const fn shared(event: usize) -> u64 {
            1 << (48 + event)
        }
    }
}

/// Something known about the process: a key and a value, both texts.
pub mod fact {
    /// A fact that the recorder found.
    pub const KIND: u16 = 1;
    /// A fact that the program gave. The last one with a key holds.
    pub const METADATA_KIND: u16 = 2;
}

/// What a probe is. Its texts follow the words: name, path, category, file and description.
pub mod probe {
    /// This block's kind.
    pub const KIND: u16 = 3;
    /// The probe's id, from 1; and the id of the probe that it is an instantiation or a phase of, or zero.
    pub const IDS: usize = 1;
    /// Its [`crate::Kind`] and its level.
    pub const CLASS: usize = 2;
    /// Its line in the source file.
    pub const LINE: usize = 3;
    /// Not zero once the program has come to it, even if it was off. It may have [`THROTTLED`] and [`SPAN`].
    pub const REACHED: usize = 4;
    /// The throttle has switched it off, for the rest of the run or for a part of it.
    pub const THROTTLED: u64 = 2;
    /// It is a span of another library, recorded as a future because it may be entered many times.
    pub const SPAN: u64 = 4;
    /// Where the texts start.
    pub const TEXTS: usize = 5;
}

/// An outcome of an event: the probe's id and the outcome's number in one word, then its name.
pub mod outcome {
    /// This block's kind.
    pub const KIND: u16 = 4;
    /// An end without a variant: an instant, an event with no outcome, or a struct outcome.
    pub const PLAIN: u32 = 0;
    /// The guard was dropped without the outcome that it needs.
    pub const ABANDONED: u32 = 1;
    /// The number of an enum outcome's first variant.
    pub const FIRST_VARIANT: u32 = 2;
}

/// A field of an event: the probe's id and the field's owner in one word, 1 if it is summed, its name, its type.
pub mod field {
    /// This block's kind.
    pub const KIND: u16 = 5;
    /// The owner of the event's own fields. The owner of an exit field is its outcome's number.
    pub const OF_EVENT: u32 = u32::MAX;
}

/// A gauge, which all threads share.
pub mod gauge {
    /// This block's kind.
    pub const KIND: u16 = 6;
    /// The probe's id.
    pub const PROBE: usize = 1;
    /// Its signed value.
    pub const VALUE: usize = 2;
    /// Its highest value in the window.
    pub const PEAK: usize = 3;
    /// The block's length.
    pub const WORDS: usize = 4;
}

/// A list of the blocks below, all written by one thread.
pub mod page {
    /// This block's kind.
    pub const KIND: u16 = 7;
    /// The thread's slot, from 1. A slot may serve several threads, one after another.
    pub const SLOT: usize = 1;
    /// Where the list starts.
    pub const BLOCKS: usize = 2;
}

/// Who uses a slot.
pub mod thread {
    /// This block's kind.
    pub const KIND: u16 = 16;
    /// The reset that the slot's statistics date from. With another than the header's they count as zero.
    pub const EPOCH: usize = 1;
    /// How many threads have used the slot.
    pub const OCCUPANTS: usize = 2;
    /// 1 once the latest of them has ended.
    pub const ENDED: usize = 3;
    /// The latest thread's number in this process, from 1, and its id in the system.
    pub const IDS: usize = 4;
    /// Its name, padded with zeros.
    pub const NAME: std::ops::Range<usize> = 5..9;
    /// The active tick at which it last read its own CPU clock. Its waits until then are in its [`super::wait`] blocks.
    pub const READ_AT: usize = 9;
    /// What that read, in nanoseconds.
    pub const READ_CPU_NS: usize = 10;
    /// What [`READ_AT`] was when the clock was last read from outside. The next four words hold only while it still is.
    pub const SEEN_SINCE: usize = 11;
    /// The active tick of that reading.
    pub const SEEN_AT: usize = 12;
    /// What it read.
    pub const SEEN_CPU_NS: usize = 13;
    /// The ticks of the window for which the thread waited between its own reading and that one.
    pub const SEEN_WAITING: usize = 14;
    /// Its share of waiting just before that one, in parts of [`WHOLE_SHARE`].
    pub const SEEN_SHARE: usize = 15;
    /// The ticks that its recorder took for all but plain calls: first uses, CPU clocks, chunks and steps.
    pub const UPKEEP: usize = 16;
    /// The block's length.
    pub const WORDS: usize = 17;
    /// The share of a thread that only waits.
    pub const WHOLE_SHARE: u64 = 1 << 16;
}

/// A thread's name, where the system's is cut short. It replaces that one unless it is empty.
pub mod long_name {
    /// This block's kind.
    pub const KIND: u16 = 26;
    /// Where the name starts. It is padded with zeros.
    pub const NAME: usize = 1;
    /// The block's length.
    pub const WORDS: usize = 33;
}

/// A piece of a thread's stack. Each frame is a node's id and the active tick of its entry; the stack ends at the first
/// frame with no node, whose tick is that of its last exit.
pub mod frames {
    /// This block's kind.
    pub const KIND: u16 = 17;
    /// How many frames come before these.
    pub const DEPTH: usize = 1;
    /// Where the frames start.
    pub const FRAMES: usize = 2;
    /// Added to a node's id for a call that is not timed. Its tick is then that of the last timed exit at its depth.
    pub const UNTIMED: u64 = 1 << 32;
    /// Added to a node's id, or to a phase's, from just before the clock is read for its end until its time is added.
    /// A budget's sample and a call that is ended out of order go without.
    pub const ENDING: u64 = 1 << 30;

    /// A node's or a phase's id, without what may be added to it.
    pub const fn id(word: u64) -> u32 {
        (word & !ENDING) as u32
    }
}

/// A node of a thread's call tree.
pub mod node {
    /// This block's kind.
    pub const KIND: u16 = 18;
    /// The node's id, counting from 1, and its parent's: an earlier node, [`ROOT`] or [`FOLDED`].
    pub const IDS: usize = 1;
    /// The probe's id, and a set of [`SAMPLED`], [`STAND_IN`] and [`ADOPTED`].
    pub const PROBE: usize = 2;
    /// Calls that have ended.
    pub const CALLS: usize = 3;
    /// Their ticks, for outermost calls only.
    pub const TOTAL: usize = 4;
    /// Their ticks less those of all ended calls directly below, wrapping: negative while a call is open.
    pub const SELF: usize = 5;
    /// Where the figures of the [metrics](crate::metrics) start.
    pub const METRICS: usize = 6;
    /// The block's length.
    pub const WORDS: usize = METRICS + crate::metrics::WORDS;
    /// The parent of an outermost node.
    pub const ROOT: u32 = 0;
    /// The parent of a node that takes a region's calls from anywhere, once the tree is full.
    pub const FOLDED: u32 = u32::MAX;
    /// A budget has made its times estimates.
    pub const SAMPLED: u32 = 1;
    /// It has no figures, and stands for a region of a parent that the thread has adopted.
    pub const STAND_IN: u32 = 2;
    /// The call that it stands for was itself adopted, as is every real call directly below a stand-in.
    pub const ADOPTED: u32 = 4;
}

/// What a thread knows of a region, wherever it is in the tree.
pub mod region {
    /// This block's kind.
    pub const KIND: u16 = 19;
    /// The probe's id.
    pub const PROBE: usize = 1;
    /// The shortest call with its bits inverted, so that zero is no call.
    pub const INVERTED_MIN: usize = 2;
    /// The longest call.
    pub const MAX: usize = 3;
    /// Polls that have ended.
    pub const POLLS: usize = 4;
    /// Futures dropped before they were ready.
    pub const CANCELLED: usize = 5;
    /// Ticks between the polls of ended futures.
    pub const WAIT: usize = 6;
    /// The latest call with its bits inverted, or zero. It is not yet in the histogram, and need not be in the extremes.
    pub const INVERTED_LATEST: usize = 7;
    /// The polls that a budget left untimed.
    pub const UNTIMED_POLLS: usize = 8;
    /// Ticks from the first poll to the end, of ended futures.
    pub const LATENCY: usize = 9;
    /// The block's length.
    pub const WORDS: usize = 10;
}

/// One octave of a histogram: sixteen buckets, so that a bucket's middle is within 3.2% of all its values.
pub mod octave {
    /// This block's kind.
    pub const KIND: u16 = 20;
    /// The probe's id and the series.
    pub const IDS: usize = 1;
    /// Which octave this is.
    pub const NUMBER: usize = 2;
    /// Where the counts start.
    pub const COUNTS: usize = 3;
    /// Buckets in an octave.
    pub const BUCKETS: usize = 16;
    /// Octaves in a histogram.
    pub const OCTAVES: usize = 61;
    /// The series of a region's call times, or of a counter's values.
    pub const VALUES: u32 = 0;
    /// The series of the times from a future's first poll to its end.
    pub const LATENCIES: u32 = 1;
    /// Plus an outcome's number, the series of the intervals that ended with it.
    pub const INTERVALS: u32 = 2;

    /// The bucket of a value, counting through all octaves.
    #[inline(always)]
    pub const fn bucket(value: u64) -> usize {
        let (number, within) = place(value);
        number * BUCKETS + within
    }

    /// The octave of a value and its bucket there. Neither waits for the other to be worked out.
    #[inline(always)]
    pub const fn place(value: u64) -> (usize, usize) {
        ((value | 15).ilog2() as usize - 3, (value >> (value >> 4 | 1).ilog2()) as usize % BUCKETS)
    }

    /// The lowest and the highest value of a bucket.
    pub const fn bounds(bucket: usize) -> (u64, u64) {
        let shift = (bucket / BUCKETS).saturating_sub(1);
        let low = ((bucket - shift * BUCKETS) as u64) << shift;
        (low, low + ((1 << shift) - 1))
    }
}

/// A thread's figures for one outcome of an event, for a phase, or for a counter.
pub mod row {
    /// This block's kind.
    pub const KIND: u16 = 21;
    /// The id of the probe that names the row, and of the event whose fields it sums.
    pub const IDS: usize = 1;
    /// The outcome's number.
    pub const OUTCOME: usize = 2;
    /// How often it ended or was added to.
    pub const COUNT: usize = 3;
    /// The sum of its ticks or values.
    pub const TOTAL: usize = 4;
    /// The largest of them.
    pub const MAX: usize = 5;
    /// Two words for each summed field: a float and nothing, or a wrapping signed sum and how often it wrapped.
    pub const SUMS: usize = 6;
}

/// The phase that a thread is in, for one enum.
pub mod phase {
    /// This block's kind.
    pub const KIND: u16 = 22;
    /// The phase's id, or zero for none.
    pub const PROBE: usize = 1;
    /// The active tick at which it began.
    pub const SINCE: usize = 2;
    /// The block's length.
    pub const WORDS: usize = 3;
}

/// A block between the segments. All kinds start with these words.
pub mod appended {
    /// The first word, by which a reader finds the next block after a hole.
    pub const MARK: u64 = u64::from_le_bytes(*b"\xf7PRBLK\xfe\x01");
    /// The word of kind and length.
    pub const LEAD: usize = 1;
    /// The checksum of all the words after this one.
    pub const CHECKSUM: usize = 2;
    /// The thread's number.
    pub const THREAD: usize = 3;
    /// A [`super::Cursor`].
    pub const CURSOR: usize = 4;
    /// The tick that the first record counts from.
    pub const TICK: usize = 5;
    /// Where the records or the texts start.
    pub const BODY: usize = 6;
    /// The kind of a chunk of trace records.
    pub const CHUNK_KIND: u16 = 32;
    /// The kind of decoders' output for a chunk: each entry is the position of a record, and a text.
    pub const TEXTS_KIND: u16 = 33;
    /// The longest block that a reader accepts.
    pub const MAX_WORDS: usize = 1 << 16;
}

/// The chunk that a thread is filling. After the lead word it is laid out as the block that it will be appended as.
pub mod live_chunk {
    /// This block's kind.
    pub const KIND: u16 = 8;
    /// Room for records, in 16-bit units.
    pub const UNITS: usize = 32 * 1024 - 4 * super::appended::BODY;
}

/// How much of which chunk is whole. One store of this word publishes a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(pub u64);

impl Cursor {
    /// The start of a thread's chunk number `sequence`, counting from 0.
    pub const fn start(sequence: u32) -> Self {
        Self(pair(0, sequence))
    }

    /// The cursor after `units` more units that hold `events` more events.
    #[inline(always)]
    #[must_use]
    pub const fn after(self, units: usize, events: u16) -> Self {
        Self(self.0.wrapping_add(units as u64 | (events as u64) << 16))
    }

    /// The chunk's number in its thread.
    pub const fn sequence(self) -> u32 {
        halves(self.0).1
    }

    /// The events in the chunk.
    pub const fn events(self) -> u16 {
        (self.0 >> 16) as u16
    }

    /// The units in use.
    #[inline(always)]
    pub const fn units(self) -> usize {
        self.0 as u16 as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_tile_all_values_and_their_middles_are_close() {
        let mut next = 0u64;
        for bucket in 0..octave::OCTAVES * octave::BUCKETS {
            let (low, high) = octave::bounds(bucket);
            assert_eq!(low, next);
            assert_eq!((octave::bucket(low), octave::bucket(high)), (bucket, bucket));
            assert!((high - low) as f64 / 2.0 <= low as f64 * 0.032);
            next = high.wrapping_add(1);
        }
        assert_eq!(next, 0);
    }

    #[test]
    fn any_flipped_bit_changes_the_checksum() {
        let words = [0, 7, u64::MAX, 1 << 63, 0, 0x1234_5678_9abc_def0];
        let whole = Checksum::default().with(words).value();
        for bit in 0..words.len() * 64 {
            let mut damaged = words;
            damaged[bit / 64] ^= 1 << (bit % 64);
            assert_ne!(Checksum::default().with(damaged).value(), whole, "bit {bit}");
        }
    }
}
