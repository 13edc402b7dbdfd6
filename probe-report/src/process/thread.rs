//! What one thread recorded: its call tree, its histograms, its rows and its open calls.

use std::ops::Range;

use probe_format::collections::{Map, Set, sort_by};
use probe_format::layout::mpi::{peer, position};
use probe_format::layout::{counts, region, row, sample, thread, wait};
use probe_format::layout::{first_figure, forwarded, frames, long_name, misuse, node, octave, page, phase};
use probe_format::metrics::{Amounts, PERF_EVENTS};
use probe_format::words::{Block, bytes};

use super::mpi::Position;
use super::samples::{Address, Hits};
use super::tasks::Task;
use super::waits::{CpuReadings, Waited};

/// Counts by [`octave::bucket`], in order, without the empty ones.
pub type Buckets = Vec<(u16, u64)>;

/// Adds to a histogram that is kept in the order of its keys.
pub(crate) fn add_count<K: Ord + Copy>(counts: &mut Vec<(K, u64)>, key: K, count: u64) {
    match counts.binary_search_by_key(&key, |&(key, _)| key) {
        Ok(at) => counts[at].1 = counts[at].1.saturating_add(count),
        Err(at) => counts.insert(at, (key, count)),
    }
}

/// A node of the call tree. Times are in ticks.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// A lower id, [`node::ROOT`] or [`node::FOLDED`].
    pub parent: u32,
    /// The probe's id.
    pub probe: u32,
    /// Calls that have ended.
    pub calls: u64,
    /// Calls that have not.
    pub open: u32,
    /// The time of outermost calls.
    pub total: u64,
    /// The time outside any call below.
    pub own: u64,
    /// What the metrics counted directly in the node.
    pub amounts: Amounts,
    /// Whether a budget left some of its calls untimed, so that its times rest on a sample.
    pub estimated: bool,
    /// Whether its self time is an estimate: its own time is one, or that of a callee.
    pub self_estimated: bool,
    /// Whether it has no figures, and stands for a region of a parent that the thread has adopted.
    pub is_stand_in: bool,
    /// Whether its calls were made on behalf of its parent, and not inside that.
    pub adopted: bool,
}

/// A region's figures on one thread, wherever it is in the tree; or a histogram counter's buckets.
#[derive(Clone, Debug, Default)]
pub struct RegionStats {
    /// The shortest call.
    pub min: u64,
    /// The longest call.
    pub max: u64,
    /// Polls that have ended.
    pub polls: u64,
    /// Those that a budget left untimed.
    pub untimed_polls: u64,
    /// Futures dropped before they were ready.
    pub cancelled: u64,
    /// Ticks between the polls of ended futures.
    pub wait: u64,
    /// Ticks from their first polls to their ends.
    pub latency: u64,
    /// Futures that are between two polls now.
    pub pending: u64,
    /// Calls, polls or intervals that were passed on to other profilers.
    pub forwarded: u64,
    /// Those that were held back from them.
    pub held_back: u64,
    /// Call times.
    pub values: Buckets,
    /// Times from a future's first poll to its end.
    pub latencies: Buckets,
    /// The time of the latest call, which the recorder has not yet added to the histogram and the extremes.
    latest: Option<u64>,
}

/// Which row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowKey {
    /// The id of the probe that names it.
    pub probe: u32,
    /// The id of the event whose fields it sums: the same, unless that is the payload of a region.
    pub event: u32,
    /// The outcome's number.
    pub outcome: u32,
}

/// The two words of a summed field, which its type gives meaning to.
#[derive(Clone, Copy, Debug)]
pub struct Total(pub [u64; 2]);

impl Total {
    /// As the sum of integers.
    pub fn integer(self) -> i128 {
        (i128::from(self.0[1] as i64) << 64).saturating_add((self.0[0] as i64).into())
    }

    /// As the sum of floats.
    pub fn float(self) -> f64 {
        f64::from_bits(self.0[0])
    }
}

/// The figures of an outcome, a phase or a counter.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// How often it happened.
    pub count: u64,
    /// The sum of its ticks or values.
    pub total: u64,
    /// The largest of them.
    pub max: u64,
    /// Its summed fields.
    pub sums: Vec<Total>,
    /// The lengths of its intervals.
    pub durations: Buckets,
}

/// A call or a phase that has not ended.
#[derive(Clone, Copy, Debug)]
pub struct Open {
    /// The probe's id.
    pub probe: u32,
    /// Its time so far.
    pub ticks: u64,
    /// The part of that for which it is known to have been open, which no later reading of its thread can undercut.
    pub certain_ticks: u64,
    /// If a budget left it untimed, its time is only the most that it can be.
    pub timed: bool,
}

/// One kind of misuse at one node, as [`misuse`] describes it.
#[derive(Clone, Copy, Debug)]
pub struct Misused {
    /// The node's id.
    pub node: u32,
    /// What happened.
    pub cause: u32,
    /// Its meaning depends on the cause.
    pub detail: u32,
    /// How often.
    pub count: u64,
}

/// One thread; or, in a program that started very many, several that ran one after another.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// Its slot in the file.
    pub slot: u32,
    /// Its number in the process, which the trace goes by.
    pub number: u32,
    /// Its id in the system.
    pub tid: u32,
    /// Its name.
    pub name: String,
    /// How many threads' figures these are.
    pub occupants: u64,
    /// Whether it has ended.
    pub ended: bool,
    /// The call tree, by node id.
    pub nodes: Map<u32, Node>,
    /// The waits of those nodes that have any.
    pub waits: Map<u32, Waited>,
    /// Its samples, by their node's id and their address.
    pub samples: Map<(u32, Address), Hits>,
    /// The ticks that the recorder took for all but plain calls.
    pub upkeep: u64,
    pub(super) cpu_readings: CpuReadings,
    /// Figures by probe id.
    pub region_stats: Map<u32, RegionStats>,
    /// Outcomes, phases and counters.
    pub rows: Map<RowKey, Row>,
    /// Its open calls, outermost first.
    pub open: Vec<Open>,
    /// The waiting futures that it was the last to poll.
    pub tasks: Vec<Task>,
    /// Its calls that were not ended in order.
    pub misuses: Vec<Misused>,
    /// The messages and the bytes that it has sent to each rank.
    pub sent: Map<u32, [u64; 2]>,
    /// Where it is among the other ranks.
    pub position: Position,
    /// The latest time that it wrote anywhere, in ticks without pauses.
    pub(super) last_active: u64,
    /// The node and the entry tick of each open call, and whether it is timed, until [`Self::settle`].
    frames: Vec<(u32, u64, bool)>,
    has_counts: bool,
    /// By probe and outcome, until the rows have them.
    intervals: Map<(u32, u32), Buckets>,
    /// The probe and the first tick of each present phase, until [`Self::settle`].
    phases: Vec<(u32, u64)>,
}

impl Thread {
    pub(super) fn parse(slot: u32, pages: &[Block], epoch: u64) -> Self {
        let mut this = Self { slot, ..Self::default() };
        let blocks = || pages.iter().flat_map(|page| page.from(page::BLOCKS).blocks().flatten());
        // A thread zeroes its figures at its first probe after a reset. Until then the reader does it.
        let current = blocks().any(|block| block.kind == thread::KIND && block.word(thread::EPOCH) == epoch);
        for mut block in blocks() {
            if let Some(first) = first_figure(block.kind).filter(|_| !current) {
                block.words = block.words.get(..first).unwrap_or(block.words);
            }
            match block.kind {
                thread::KIND => this.identify(block, current),
                long_name::KIND => this.name_if_any(block.from(long_name::NAME).0),
                wait::KIND => this.waits.extend([Waited::parse(block)]),
                sample::KIND => this.samples.extend([Hits::parse(block)]),
                counts::KIND => this.add_counts(block),
                frames::KIND => this.add_frames(block),
                node::KIND => this.add_node(block, current),
                phase::KIND if frames::id(block.word(phase::PROBE)) != 0 => {
                    this.phases.push((frames::id(block.word(phase::PROBE)), block.word(phase::SINCE)));
                    this.note_active(block.word(phase::SINCE));
                }
                misuse::KIND if block.word(misuse::COUNT) != 0 => this.add_misuse(block),
                region::KIND => this.add_stats(block),
                forwarded::KIND => this.add_forwarded(block),
                octave::KIND => this.add_octave(block),
                row::KIND => this.add_row(block),
                peer::KIND => {
                    this.sent
                        .insert(block.word(peer::RANK) as u32, [peer::MESSAGES, peer::BYTES].map(|at| block.word(at)));
                }
                position::KIND => this.position = Position::parse(block),
                _ => {}
            }
        }
        this.nodes.sort();
        this.nodes.shrink_to_fit();
        this.region_stats.sort();
        this.rows.sort();
        for (key, row) in &mut this.rows {
            row.durations = this.intervals.get_mut(&(key.probe, key.outcome)).map(std::mem::take).unwrap_or_default();
            sort_by(&mut row.durations, Ord::cmp);
        }
        for stats in this.region_stats.values_mut() {
            sort_by(&mut stats.values, Ord::cmp);
            sort_by(&mut stats.latencies, Ord::cmp);
            if let Some(latest) = stats.latest.take() {
                (stats.min, stats.max) = (stats.min.min(latest), stats.max.max(latest));
                add_count(&mut stats.values, octave::bucket(latest) as u16, 1);
            }
        }
        this
    }

    /// An active tick is the clock less all pauses, so it can be negative just after the CPU's counter was reset.
    fn note_active(&mut self, tick: u64) {
        self.last_active = self.last_active.max(at_least_zero(tick));
    }

    fn identify(&mut self, block: Block, is_current: bool) {
        (self.number, self.tid) = block.halves(thread::IDS);
        self.occupants = block.word(thread::OCCUPANTS);
        self.ended = block.word(thread::ENDED) != 0;
        self.upkeep = if is_current { block.word(thread::UPKEEP) } else { 0 };
        self.cpu_readings = CpuReadings::parse(block);
        self.name_if_any(block.words.get(thread::NAME).unwrap_or_default());
    }

    #[inline(never)]
    fn name_if_any(&mut self, words: &[u64]) {
        let name = bytes(&words[..words.len().min(long_name::WORDS)]);
        if let Some(name) = name.split(|&byte| byte == 0).next().filter(|name| !name.is_empty()) {
            self.name = String::from_utf8_lossy(name).into_owned();
        }
    }

    fn add_frames(&mut self, block: Block) {
        let mut continues = block.word(frames::DEPTH) == self.frames.len() as u64;
        for &[node, tick] in block.from(frames::FRAMES).0.as_chunks().0 {
            self.note_active(tick);
            let below = self.frames.last().map_or(0, |&(_, below, _)| below);
            // An untimed call began no earlier than the last thing that was timed at its depth or around it.
            let timed = node & frames::UNTIMED == 0;
            let tick = if timed { tick } else { tick.max(below) };
            // A frame older than the one below it was copied at another moment of a running thread.
            continues &= node != 0 && below <= tick;
            if continues {
                self.frames.push((frames::id(node), tick, timed));
            }
        }
    }

    fn add_node(&mut self, block: Block, is_current: bool) {
        let (id, parent) = block.halves(node::IDS);
        let caller = self.nodes.get(&parent).filter(|_| parent < id);
        let (known, (probe, flags)) = (parent == node::ROOT || caller.is_some(), block.halves(node::PROBE));
        let is_stand_in = flags & node::STAND_IN != 0;
        let mut node = Node {
            parent: if known { parent } else { node::FOLDED },
            probe,
            calls: block.word(node::CALLS),
            open: 0,
            total: block.word(node::TOTAL),
            own: block.word(node::SELF),
            amounts: Amounts::default(),
            estimated: is_current && flags & node::SAMPLED != 0,
            self_estimated: false,
            is_stand_in,
            adopted: match caller {
                Some(caller) if caller.is_stand_in && !is_stand_in => caller.probe != 0,
                _ => flags & node::ADOPTED != 0,
            },
        };
        node.amounts.read(block);
        if id != node::ROOT && id != node::FOLDED {
            self.nodes.insert(id, node);
        }
    }

    /// A node is published before its counts are.
    fn add_counts(&mut self, block: Block) {
        self.has_counts = true;
        self.nodes.get_mut(&(block.word(counts::NODE) as u32)).into_iter().for_each(|node| node.amounts.read(block));
    }

    /// A total count grows only when a call ends. Until then it is at least all that was counted at and below its node.
    fn complete_open_counts(&mut self) {
        let mut below = Map::<u32, Amounts>::default();
        for (id, node) in self.nodes.iter_mut().rev().filter(|(_, node)| !node.is_stand_in) {
            let mut branch = below.get_mut(id).map(std::mem::take).unwrap_or_default();
            branch.add(&node.amounts);
            for event in (0..PERF_EVENTS.len()).filter(|_| node.open > 0) {
                let (total, least) = (Amounts::total(event), branch.get(Amounts::own(event)));
                node.amounts.set(total, node.amounts.get(total).max(least));
            }
            below.get_or_default(node.parent).add(&branch);
        }
    }

    fn add_misuse(&mut self, block: Block) {
        let ((node, cause), detail) = (block.halves(misuse::IDS), block.word(misuse::DETAIL) as u32);
        self.misuses.push(Misused { node, cause, detail, count: block.word(misuse::COUNT) });
    }

    fn add_stats(&mut self, block: Block) {
        let stats = self.region_stats.get_or_default(block.word(region::PROBE) as u32);
        stats.min = !block.word(region::INVERTED_MIN);
        stats.max = block.word(region::MAX);
        stats.polls = block.word(region::POLLS);
        stats.untimed_polls = block.word(region::UNTIMED_POLLS);
        stats.cancelled = block.word(region::CANCELLED);
        stats.wait = block.word(region::WAIT);
        stats.latency = block.word(region::LATENCY);
        stats.latest = Some(!block.word(region::INVERTED_LATEST)).filter(|&ticks| ticks != u64::MAX);
    }

    fn add_forwarded(&mut self, block: Block) {
        let stats = self.region_stats.get_or_default(block.word(forwarded::PROBE) as u32);
        (stats.forwarded, stats.held_back) = (block.word(forwarded::CALLS), block.word(forwarded::HELD_BACK));
    }

    fn add_octave(&mut self, block: Block) {
        let (probe, series) = block.halves(octave::IDS);
        let number = block.word(octave::NUMBER);
        let stats = self.region_stats.get_or_default(probe);
        let buckets = match series {
            _ if number >= octave::OCTAVES as u64 => return,
            octave::VALUES => &mut stats.values,
            octave::LATENCIES => &mut stats.latencies,
            _ => self.intervals.get_or_default((probe, series - octave::INTERVALS)),
        };
        let counts = block.from(octave::COUNTS).0.iter().copied().take(octave::BUCKETS);
        buckets.extend((number as u16 * octave::BUCKETS as u16..).zip(counts).filter(|&(_, count)| count != 0));
    }

    fn add_row(&mut self, block: Block) {
        let (probe, event) = block.halves(row::IDS);
        let sums = block.from(row::SUMS).0.as_chunks().0.iter().copied().map(Total).collect();
        let [count, total, max] = [row::COUNT, row::TOTAL, row::MAX].map(|at| block.word(at));
        let row = Row { count, total, max, sums, durations: Buckets::new() };
        self.rows.insert(RowKey { probe, event, outcome: block.word(row::OUTCOME) as u32 }, row);
    }

    /// Adds the time of open calls and phases, as the recorder would if they ended now. They are known to have been open
    /// at the tick `seen_at`, or at the thread's own latest one.
    pub(super) fn settle(&mut self, window: &Range<u64>, seen_at: u64, has_estimates: bool) {
        let until = |end: u64, start: u64| end.saturating_sub(start.max(window.start));
        let end = seen_at.max(self.last_active).min(window.end);
        let so_far = |start| until(end, start);
        let mut seen = Set::default();
        let mut below = node::ROOT;
        let mut frames = std::mem::take(&mut self.frames);
        frames.truncate(frames.iter().take_while(|(id, ..)| self.nodes.contains_key(id)).count());
        frames.retain(|(id, ..)| self.nodes.get(id).is_some_and(|node| !node.is_stand_in));
        let mut timed_calls = Vec::new();
        // An untimed call has no start on record. It gets the time of the timed call inside it, which is the least
        // that it can have lasted.
        let known = frames.iter().rev().scan(0, |inside, &(_, start, timed)| {
            *inside = if timed { so_far(start) } else { *inside };
            Some(*inside)
        });
        for (&(id, start, timed), ticks) in frames.iter().zip(Vec::from_iter(known).into_iter().rev()) {
            let Some(node) = self.nodes.get_mut(&id) else { break };
            node.open = node.open.saturating_add(1);
            node.estimated |= !timed;
            node.own = node.own.wrapping_add(ticks);
            let is_outermost = seen.insert(node.probe);
            if is_outermost {
                node.total = node.total.wrapping_add(ticks);
            }
            timed_calls.extend(timed.then_some((id, is_outermost, start.max(window.start))));
            self.open.push(Open {
                probe: node.probe,
                ticks: until(window.end, start),
                certain_ticks: so_far(start),
                timed,
            });
            if let Some(caller) = self.nodes.get_mut(&below) {
                caller.own = caller.own.wrapping_sub(ticks);
            }
            below = id;
        }
        if has_estimates {
            self.fit_estimates(so_far(0));
        }
        for node in self.nodes.values_mut() {
            // Negative if a kill, or the copy, came between two of the stores that end a call.
            [node.total, node.own] = [node.total, node.own].map(at_least_zero);
        }
        self.add_open_waits(&timed_calls, end);
        if has_estimates {
            self.pass_waits_to_estimates();
        }
        if self.has_counts && !self.open.is_empty() {
            self.complete_open_counts();
        }
        for (probe, since) in std::mem::take(&mut self.phases) {
            let row = self.rows.get_or_default(RowKey { probe, event: probe, outcome: 0 });
            row.count = row.count.saturating_add(1);
            row.total = row.total.saturating_add(so_far(since));
        }
        self.rows.sort();
    }
}

/// For ticks that wrap when they are negative.
pub(super) fn at_least_zero(signed: u64) -> u64 {
    (signed as i64).max(0) as u64
}
