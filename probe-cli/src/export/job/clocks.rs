//! Sets the ranks' clocks against each other, by the program's own messages and collectives.
//!
//! Each message from a rank to another bounds the difference of their clocks from one side. Clocks that keep within
//! the bounds are left alone. Otherwise a line is laid between the bounds of each pair, and every rank is tied to the
//! first by the pairs whose bounds are tightest. Last, the lines are nudged until the other pairs agree.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::evidence::{Evidence, Order};
use super::{Member, Rank};

/// No working clock is off by more than this share.
const MOST_DRIFT: f64 = 0.05;
/// The distance that a line keeps from the bounds where it can, since messages outside the sample may be faster.
const CLEARANCE_NS: f64 = 50_000.0;
/// Nudging gives up after this many passes, since clocks that jumped fit no line.
const MOST_PASSES: usize = 300;
/// A nudge moves a clock by this many times what is needed, which takes far fewer passes than the exact amount.
const OVERSHOOT: f64 = 1.8;

/// A time, and the nanoseconds that a clock is behind at it.
type Point = (f64, f64);

/// How far a clock is behind another. Times count from the job's start, so that floats keep their nanoseconds.
#[derive(Clone, Copy, Default, PartialEq)]
struct Line {
    offset: f64,
    slope: f64,
}

impl Line {
    fn at(self, time: f64) -> f64 {
        self.offset + self.slope * time
    }

    fn corrected(self, time: f64) -> f64 {
        time + self.at(time)
    }

    /// Moves the line by `amount` at `time`, and as little as it can at the two ends of a job that lasts `span`.
    fn nudge(&mut self, time: f64, amount: f64, span: f64) {
        let late = (self.corrected(time) / span).clamp(0.0, 1.0);
        let slope = amount * (2.0 * late - 1.0) / (late.powi(2) + (1.0 - late).powi(2)) / span;
        *self = Self { offset: self.offset + amount - slope * time, slope: self.slope + slope };
    }

    /// Against the clock that the other is behind by `further`.
    fn then(self, further: Self) -> Self {
        Self { offset: self.offset + further.at(self.offset), slope: self.slope + further.slope * (1.0 + self.slope) }
    }
}

struct Bounds {
    lower: Vec<Point>,
    upper: Vec<Point>,
    /// The offset to take where the bounds leave a choice.
    guess: f64,
}

impl Bounds {
    /// The least and the greatest offset for a slope.
    fn offsets(&self, slope: f64) -> [f64; 2] {
        let offset = |&(time, behind): &Point| behind - slope * time;
        [self.lower.iter().map(offset).fold(f64::MIN, f64::max), self.upper.iter().map(offset).fold(f64::MAX, f64::min)]
    }

    fn room(&self, slope: f64) -> f64 {
        let [least, greatest] = self.offsets(slope);
        (greatest - least).min(f64::MAX)
    }

    fn holds_already(&self) -> bool {
        let [least, greatest] = self.offsets(0.0);
        least <= 0.0 && 0.0 <= greatest
    }

    /// The line, and the room that it had.
    fn fit(&self) -> (Line, f64) {
        if self.holds_already() {
            return (Line::default(), self.room(0.0));
        }
        // The room has one peak as the slope changes, so a third can be ruled out at a time.
        let (low, high) = (0..100).fold((-MOST_DRIFT, MOST_DRIFT), |(low, high), _| {
            let (left, right) = (low + (high - low) / 3.0, high - (high - low) / 3.0);
            if self.room(left) < self.room(right) { (left, high) } else { (low, right) }
        });
        let best = f64::midpoint(low, high);
        let slope = if self.room(0.0) >= (self.room(best) / 2.0).clamp(0.0, 2.0 * CLEARANCE_NS) { 0.0 } else { best };
        let ([least, greatest], room) = (self.offsets(slope), self.room(slope));
        let clearance = CLEARANCE_NS.min(room / 2.0);
        (Line { offset: self.guess.max(least + clearance).min(greatest - clearance), slope }, room.abs())
    }
}

/// Two lines by their index, and times on their clocks of which the first cannot be the later.
type Demands = ([usize; 2], Vec<[f64; 2]>);

/// Where messages go round in one direction, no pair bounds its clocks from both sides, but the whole ring does.
fn settle(lines: &mut [Line], demands: &[Demands], span: f64) {
    for _ in 0..MOST_PASSES {
        let mut is_settled = true;
        for &([first, second], ref orders) in demands {
            for &[early, late] in orders {
                let excess = lines[first].corrected(early) - lines[second].corrected(late);
                if excess > 0.0 {
                    // The added nanoseconds outlast the rounding of ticks.
                    let half = (OVERSHOOT * excess + 10.0) / 2.0;
                    lines[first].nudge(early, -half, span);
                    lines[second].nudge(late, half, span);
                    is_settled = false;
                }
            }
        }
        if is_settled {
            return;
        }
    }
}

struct Pairs<'a> {
    ranks: &'a BTreeMap<Member, Rank>,
    evidence: &'a Evidence,
    origin: u64,
}

impl Pairs<'_> {
    fn since_origin(&self, nanos: u64) -> f64 {
        nanos.wrapping_sub(self.origin).cast_signed() as f64
    }

    fn certain_orders(&self, pair: [Member; 2]) -> impl Iterator<Item = Order> {
        let has_messages = pair.iter().map(|it| &self.ranks[it]).all(|rank| rank.is_countable && rank.is_ordered);
        self.evidence.by_messages(pair).filter(move |_| has_messages).chain(self.evidence.by_meetings(pair))
    }

    fn demands(&self) -> Vec<Demands> {
        let members = Vec::from_iter(self.ranks.keys());
        let demand = |pair @ [first, second]: [Member; 2]| {
            let indices = [members.binary_search(&&first).ok()?, members.binary_search(&&second).ok()?];
            Some((indices, self.certain_orders(pair).map(|order| order.map(|it| self.since_origin(it))).collect()))
        };
        self.evidence
            .pairs()
            .into_iter()
            .flat_map(|[one, other]| [[one, other], [other, one]])
            .filter_map(demand)
            .collect()
    }

    /// Of the second's clock against the first's.
    fn bounds(&self, pair @ [first, second]: [Member; 2]) -> Bounds {
        let ranks = pair.map(|member| &self.ranks[&member]);
        let orders = |pair, with_ends: bool| -> Vec<Order> {
            self.certain_orders(pair).chain(self.evidence.by_ends(pair).filter(|_| with_ends)).collect()
        };
        let point = |[of_first, of_second]: Order| {
            (self.since_origin(of_second), self.since_origin(of_first) - self.since_origin(of_second))
        };
        let bounds = |with_ends| Bounds {
            lower: orders(pair, with_ends).into_iter().map(point).collect(),
            upper: orders([second, first], with_ends).into_iter().map(|[early, late]| point([late, early])).collect(),
            guess: self.evidence.start(first).zip(self.evidence.start(second)).map_or(0.0, |both| point(both.into()).1),
        };
        // On one machine, only what is certain may overrule the clock.
        Some(bounds(false))
            .filter(|it| ranks[0].boot == ranks[1].boot && it.holds_already())
            .unwrap_or_else(|| bounds(true))
    }

    /// Against the first rank of each launch.
    fn lines(&self) -> BTreeMap<Member, Line> {
        let mut neighbours = BTreeMap::<Member, BTreeSet<Member>>::new();
        let first_of =
            |member: Member| *self.ranks.range(Member { rank: 0, ..member }..).next().map_or(&member, |it| it.0);
        let all = self.evidence.pairs().into_iter().chain(self.ranks.keys().map(|&member| [first_of(member), member]));
        for [one, other] in all.filter(|pair| pair.iter().all(|member| self.ranks.contains_key(member))) {
            neighbours.entry(one).or_default().insert(other);
            neighbours.entry(other).or_default().insert(one);
        }
        let firsts = self.ranks.keys().filter(|&&member| first_of(member) == member);
        let (mut lines, mut candidates) =
            (BTreeMap::new(), BinaryHeap::from_iter(firsts.map(|&it| Reverse((0, it, 0)))));
        let mut offered = vec![Line::default()];
        while let Some(Reverse((_, member, offer))) = candidates.pop() {
            if lines.contains_key(&member) {
                continue;
            }
            lines.insert(member, offered[offer]);
            for &next in neighbours[&member].iter().filter(|next| !lines.contains_key(next)) {
                let (line, room) = self.bounds([member, next]).fit();
                candidates.push(Reverse((room as u64, next, offered.len())));
                offered.push(line.then(offered[offer]));
            }
        }
        lines
    }
}

pub fn align(ranks: &mut BTreeMap<Member, Rank>, evidence: &Evidence) {
    let Some(origin) = ranks.values().next().map(|rank| rank.clock.common_ns(rank.clock.first.tick)) else { return };
    let pairs = Pairs { ranks, evidence, origin };
    let mut lines = Vec::from_iter(pairs.lines().into_values());
    let ends = ranks.values().map(|rank| pairs.since_origin(rank.clock.common_ns(rank.end_tick)));
    let span = ends.zip(&lines).map(|(end, line)| line.corrected(end)).fold(1.0, f64::max);
    settle(&mut lines, &pairs.demands(), span);
    for (rank, line) in ranks.values_mut().zip(lines).filter(|(_, line)| *line != Line::default()) {
        let point = |tick| {
            let own = rank.clock.common_ns(tick);
            (tick, own.saturating_add_signed(line.at(own.wrapping_sub(origin).cast_signed() as f64) as i64))
        };
        rank.clock = rank.clock.aligned([rank.clock.first.tick, rank.end_tick].map(point));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Messages in both directions each millisecond for a second, which take from 10 to 70 µs.
    fn bounds(truth: Line) -> Bounds {
        let points = |sign: f64| {
            let times = (0..1000).map(|at| (f64::from(at) * 1e6, f64::from(10_000 + at * 7919 % 60_000)));
            Vec::from_iter(times.map(|(time, latency)| (time, truth.at(time) + sign * latency)))
        };
        Bounds { lower: points(-1.0), upper: points(1.0), guess: truth.offset + 3e6 }
    }

    #[test]
    fn a_line_is_found_to_within_the_latency_and_a_good_clock_is_left_alone() {
        for (offset, slope) in [(2e9, 0.0), (-3e9, 0.02), (40_000.0, -5e-5), (0.0, 1e-4)] {
            let truth = Line { offset, slope };
            let (found, _) = bounds(truth).fit();
            assert!(
                [0.0, 1e9].iter().all(|&time| (found.at(time) - truth.at(time)).abs() < 11_000.0),
                "{offset} {slope}"
            );
        }
        assert!(bounds(Line { offset: 9000.0, slope: 0.0 }).fit().0 == Line::default());
    }

    #[test]
    fn with_messages_in_one_direction_the_guess_holds_unless_they_forbid_it() {
        let one_way =
            |guess| Bounds { upper: Vec::new(), guess, ..bounds(Line { offset: 1e9, slope: 0.0 }) }.fit().0.offset;
        assert_eq!([one_way(1.001e9), one_way(0.0)], [1.001e9, 1e9 - 10_000.0 + CLEARANCE_NS]);
    }

    #[test]
    fn a_ring_in_one_direction_is_settled() {
        for ranks in [3, 4, 16, 64] {
            let error = |rank: usize| Line { offset: (rank * 7 % 5) as f64 * 2e5, slope: (rank % 4) as f64 * 1e-3 };
            let demand = |from: usize| {
                let (to, sends) = ((from + 1) % ranks, (1..200).map(|at| f64::from(at) * 5e6));
                ([from, to], sends.map(|sent| [error(from).corrected(sent), error(to).corrected(sent + 2e4)]).collect())
            };
            let (mut lines, demands) = (vec![Line::default(); ranks], Vec::from_iter((0..ranks).map(demand)));
            settle(&mut lines, &demands, 1e9);
            for ([from, to], orders) in demands {
                assert!(orders.iter().all(|it| lines[from].corrected(it[0]) <= lines[to].corrected(it[1])), "{ranks}");
            }
        }
    }

    #[test]
    fn lines_chain() {
        let (one, other) = (Line { offset: 100.0, slope: 0.5 }, Line { offset: -30.0, slope: 0.25 });
        let time = 1000.0 + one.at(1000.0);
        assert_eq!(1000.0 + one.then(other).at(1000.0), time + other.at(time));
    }
}
