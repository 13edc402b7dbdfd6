//! A process as it was at one of the snapshots in its file, and the steps of its main loop.

use probe_format::Image;
use probe_format::collections::Map;
use probe_format::layout::{header, page, snapshot};
use probe_format::words::{Block, Words};

use super::{Process, Usage};

const SLOWEST: usize = (header::SLOWEST_STEPS.end - header::SLOWEST_STEPS.start) / 2;

/// The steps of a process.
#[derive(Clone, Copy, Debug, Default)]
pub struct Steps {
    /// The number of the first in the window.
    pub first: u64,
    /// How many have ended, those before the window included.
    pub ended: u64,
    /// A number, and its ticks or zero.
    slowest: [[u64; 2]; SLOWEST],
}

impl Steps {
    pub(super) fn parse(image: &Image) -> Self {
        let slowest = |place| [0, 1].map(|half| image.header(header::SLOWEST_STEPS.start + 2 * place + half));
        let [first, ended] = [header::FIRST_STEP, header::STEPS].map(|at| image.header(at));
        Self { first: first.min(ended), ended, slowest: std::array::from_fn(slowest) }
    }
}

impl Process {
    /// The number and the nanoseconds of each of the slowest steps, in no order.
    pub fn slowest_steps(&self) -> Vec<(u64, u64)> {
        let listed = self.steps.slowest.iter().filter(|[_, ticks]| *ticks != 0);
        listed.map(|&[number, ticks]| (number, self.clock.nanos(ticks))).collect()
    }

    /// As it was at `tick`, when a snapshot of these words was taken. Gauges have no history, and are left out.
    pub fn at(&self, tick: u64, words: &[u64]) -> Option<Self> {
        let (&[active, cpu_ns], pages) = words.split_first_chunk::<{ snapshot::HEAD_WORDS }>()?;
        let mut slots = Map::<u32, Vec<Block>>::default();
        for block in Words(pages).blocks() {
            slots.get_or_default(block?.word(page::SLOT) as u32).push(block?);
        }
        slots.sort();
        let earlier = Self {
            end_tick: tick,
            window: self.window.start..active,
            usage: self.usage.map(|usage| Usage { cpu_ns, ..usage }),
            unlisted_tasks: 0,
            gauges: Map::default(),
            ..self.without_threads()
        };
        Some(Self {
            threads: slots.iter().map(|(&slot, pages)| earlier.parse_thread(slot, pages)).collect(),
            ..earlier
        })
    }
}
