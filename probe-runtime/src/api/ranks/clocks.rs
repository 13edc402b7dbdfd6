//! Finds the job's common time, which is rank 0's, at two ticks of each rank.
//!
//! A rank asks its parent for the time, and takes the answer of the fastest round trip to be from that trip's middle.
//! That is wrong by at most half the trip. Answers are in the parent's own monotonic time, so that pairs can measure
//! side by side. Each parent then says how its time relates to the common one, and the child does the sum.

use super::tree::{Peer, Tree};
use crate::sys;
use crate::sys::ticks::Source;

const MOST_TRIPS: u32 = 500;
const LEAST_TRIPS: u32 = 20;
/// Where ranks share cores, a trip can take a whole time slice.
const PATIENCE_NS: u64 = 100_000_000;

/// One moment on three clocks.
#[derive(Clone, Copy, Default)]
struct Sample {
    tick: u64,
    own_ns: u64,
    /// The parent's monotonic time; on the root, the common time.
    parent_ns: u64,
}

pub struct Alignment {
    source: Source,
    first: Sample,
    /// For [`probe_format::layout::header::ALIGNMENT`].
    pub points: [(u64, u64); 2],
}

impl Alignment {
    pub fn measure(tree: &Tree, source: Source) -> Self {
        let first = sample(tree, source, |_| sys::unix_ns());
        let [common_ns, _] = in_common_time(tree, [first; 2]);
        Self { source, first, points: [(first.tick, common_ns), (0, 0)] }
    }

    /// The first point is worked out again, now that the drift of the ranks above is known.
    pub fn measure_again(self, tree: &Tree) -> Self {
        let Self { source, first, .. } = self;
        let last = sample(tree, source, |own_ns| first.parent_ns.wrapping_add(own_ns.wrapping_sub(first.own_ns)));
        let [start_ns, end_ns] = in_common_time(tree, [first, last]);
        Self { points: [(first.tick, start_ns), (last.tick, end_ns)], ..self }
    }
}

fn sample(tree: &Tree, source: Source, on_root: impl FnOnce(u64) -> u64) -> Sample {
    tree.children().for_each(|child| answer(&child));
    tree.parent().map_or_else(
        || {
            let reading = source.reading();
            Sample { tick: reading.tick, own_ns: reading.monotonic_ns, parent_ns: on_root(reading.monotonic_ns) }
        },
        |parent| ask(&parent, source),
    )
}

fn answer(child: &Peer) {
    while child.receive_word() != 0 {
        child.send_word(sys::monotonic_ns());
    }
}

fn ask(parent: &Peer, source: Source) -> Sample {
    let trip = || {
        let (tick, own_ns) = (source.now(), sys::monotonic_ns());
        parent.send_word(1);
        let parent_ns = parent.receive_word();
        let (own_ns, end_tick) = (own_ns.midpoint(sys::monotonic_ns()), source.now());
        (end_tick.wrapping_sub(tick), Sample { tick: tick.midpoint(end_tick), own_ns, parent_ns })
    };
    // The first waits for the parent to arrive, which must not use up the patience.
    trip();
    let deadline = sys::monotonic_ns().saturating_add(PATIENCE_NS);
    let trips = (0..MOST_TRIPS).take_while(|&done| done < LEAST_TRIPS || sys::monotonic_ns() < deadline);
    let fastest = trips.map(|_| trip()).min_by_key(|&(ticks, _)| ticks);
    parent.send_word(0);
    fastest.unwrap_or_default().1
}

fn in_common_time(tree: &Tree, samples: [Sample; 2]) -> [u64; 2] {
    let mut common = samples.map(|sample| sample.parent_ns);
    tree.pass_down(|parents_line| {
        let words =
            Vec::from_iter(parents_line.unwrap_or_default().as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)));
        if let [from, common_from, to, common_to] = words[..] {
            common = common.map(|parent_ns| on_line((from, common_from), (to, common_to), parent_ns));
        }
        [samples[0].own_ns, common[0], samples[1].own_ns, common[1]].map(u64::to_le_bytes).concat()
    });
    common
}

/// The line through two points, or through one with a slope of 1. In integers: the host may trap on floats.
fn on_line(from: (u64, u64), to: (u64, u64), x: u64) -> u64 {
    let signed = |later: u64, earlier: u64| i128::from(later.wrapping_sub(earlier).cast_signed());
    let run = signed(x, from.0);
    let rise = (run * signed(to.1, from.1)).checked_div(signed(to.0, from.0)).unwrap_or(run);
    from.1.wrapping_add(rise as u64)
}
