//! Where the timers found a thread. A file has only objects and offsets; a reader that can name those fills in places.

use std::sync::Arc;

use probe_format::collections::Map;
use probe_format::layout::header::flag;
use probe_format::layout::{object, sample};
use probe_format::words::Block;

use super::{Process, Thread};

/// Samples explain a node's CPU time well enough unless they lack this much of it, and a quarter.
const LEAST_KERNEL_NS: u64 = 20_000_000;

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
    /// In no file. It stands for the time that the samples of an old kernel leave out.
    pub const KERNEL: Self = Self { object: sample::NO_OBJECT, offset: u64::MAX };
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
        let mut sampled_ns = Map::<u32, u64>::default();
        for (&(node, address), &hits) in thread.samples.iter().filter(|(_, hits)| hits.samples > 0) {
            self.places.get(&address).inspect(|place| visit(node, place, hits));
            let sum = sampled_ns.get_or_default(node);
            *sum = sum.saturating_add(hits.nanos);
        }
        let lacks_kernel = self.has(flag::USER_SAMPLES) && self.has_cpu_time() && !self.has(flag::UNSAMPLED_THREAD);
        let Some(kernel) = self.places.get(&Address::KERNEL).filter(|_| lacks_kernel) else { return };
        for (&id, node) in &thread.nodes {
            let own_ns = self.clock.nanos(thread.cpu_ticks(id, node)[1]);
            let nanos = own_ns.saturating_sub(sampled_ns.get(&id).copied().unwrap_or(0));
            if nanos >= LEAST_KERNEL_NS.max(own_ns / 4) {
                visit(id, kernel, Hits { samples: 0, nanos });
            }
        }
    }
}
