//! Where the timers found a thread. A file has only objects and offsets; a reader that can name those fills in places.

use std::sync::Arc;

use probe_format::collections::Map;
use probe_format::layout::header::flag;
use probe_format::layout::{object, sample};
use probe_format::words::Block;

use super::{Process, State, Thread};

/// Samples explain a CPU time well enough unless they lack a quarter of it, this much, and the time of so many samples.
const LEAST_UNSAMPLED_NS: u64 = 20_000_000;
const LEAST_MISSING_SAMPLES: u64 = 20;
/// The CPU time of an open call is a guess since the latest heartbeat, which may be this old.
const GUESSED_NS: u64 = 1_000_000_000;

/// A program or a library, as [`object`] describes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Where it was.
    pub path: String,
    /// The length of its file, or zero if that could not be read.
    pub bytes: u64,
    /// When that was last changed.
    pub modified_ns: u64,
    /// Of its start.
    pub checksum: u64,
}

impl Object {
    pub(super) fn parse(block: Block) -> Option<(u32, Self)> {
        let [id, bytes, modified_ns, checksum] =
            [object::ID, object::BYTES, object::MODIFIED_NS, object::CHECKSUM].map(|at| block.word(at));
        Some((id as u32, Self { path: block.from(object::PATH).text()?, bytes, modified_ns, checksum }))
    }
}

/// An instruction, or without an object one of the offsets that [`sample`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The object's id.
    pub object: u32,
    /// The offset in its file.
    pub offset: u64,
}

impl Address {
    /// In no file. It stands for the time that samples leave out, as in an old kernel, or once the signal is blocked.
    pub const UNSAMPLED: Self = Self { object: sample::NO_OBJECT, offset: u64::MAX };
}

/// What an address is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// A function's name; an object's name and an offset; or a word in square brackets.
    pub function: String,
    /// The source file, if that is known.
    pub file: String,
    /// The line there, or zero.
    pub line: u32,
}

impl Place {
    /// What is equal for the lines of one function. Two files of C may each have one of the same name.
    pub fn identity(&self) -> (&str, &str) {
        (&self.function, if self.function.contains("::") { "" } else { &self.file })
    }
}

/// So many samples, which stand for so much CPU time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hits {
    /// How many.
    pub samples: u64,
    /// The time.
    pub nanos: u64,
}

impl Hits {
    pub(super) fn parse(block: Block) -> ((u32, Address), Self) {
        let (node, object) = block.halves(sample::IDS);
        let hits = Self { samples: block.word(sample::COUNT), nanos: block.word(sample::NANOS) };
        ((node, Address { object, offset: block.word(sample::OFFSET) }), hits)
    }

    /// Saturates, because a damaged file may hold any number.
    pub fn add(&mut self, more: Self) {
        *self =
            Self { samples: self.samples.saturating_add(more.samples), nanos: self.nanos.saturating_add(more.nanos) };
    }

    pub(super) fn subtract(&mut self, earlier: Self) {
        self.samples = self.samples.saturating_sub(earlier.samples);
        self.nanos = self.nanos.saturating_sub(earlier.nanos);
    }
}

impl Process {
    /// Shows each of a thread's samples that has a place, with the id of its node.
    pub fn each_sample(&self, thread: &Thread, visit: &mut dyn FnMut(u32, &Arc<Place>, Hits)) {
        let (mut sampled_ns, mut all) = (Map::<u32, u64>::default(), Hits::default());
        for (&(node, address), &hits) in thread.samples.iter().filter(|(_, hits)| hits.samples > 0) {
            self.places.get(&address).inspect(|place| visit(node, place, hits));
            let sum = sampled_ns.get_or_default(node);
            *sum = sum.saturating_add(hits.nanos);
            all.add(hits);
        }
        let Some(unsampled) = self.places.get(&Address::UNSAMPLED).filter(|_| self.has_cpu_time()) else { return };
        let least_ns = LEAST_UNSAMPLED_NS.max((all.nanos / all.samples.max(1)).saturating_mul(LEAST_MISSING_SAMPLES));
        let least_ns = if self.liveness.state == State::Exited { least_ns } else { least_ns.max(GUESSED_NS) };
        let lack = |own_ns: u64, sampled_ns| {
            Some(own_ns.saturating_sub(sampled_ns)).filter(|&nanos| nanos >= least_ns.max(own_ns / 4))
        };
        let own = || thread.nodes.iter().map(|(&id, node)| (id, self.clock.nanos(thread.cpu_ticks(id, node)[1])));
        // Samples and probes may disagree on which of two tiny regions had the time, but not on the thread's sum.
        let whole_ns = own().fold(0u64, |sum, (_, nanos)| sum.saturating_add(nanos));
        if !self.has(flag::USER_SAMPLES) && lack(whole_ns, all.nanos).is_none() {
            return;
        }
        for (id, own_ns) in own() {
            if let Some(nanos) = lack(own_ns, sampled_ns.get(&id).copied().unwrap_or(0)) {
                visit(id, unsampled, Hits { samples: 0, nanos });
            }
        }
    }
}
