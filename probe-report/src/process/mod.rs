//! What one process recorded, in its own ticks and ids.

mod estimates;
mod facts;
mod history;
mod identity;
mod mpi;
mod overhead;
mod samples;
mod since;
mod tasks;
mod thread;
mod waits;

use std::sync::Arc;

pub use estimates::{Costs, Effort};
pub use facts::Facts;
pub use history::Steps;
pub use identity::Identity;
pub use mpi::{LastSign, Position, Round};
pub use samples::{Address, Hits, Object, Place};
pub use tasks::Task;
pub(crate) use thread::add_count;
pub use thread::{Buckets, Misused, Node, Open, RegionStats, Row, RowKey, Thread, Total};
pub use waits::Waited;

use probe_format::collections::{Map, Set};
use probe_format::layout::{self, fact, field, gauge, header, object, outcome, page, probe};
use probe_format::words::{Block, cut};
use probe_format::{Clock, Error, Image, Kind, Probe};

/// Each phase has a copy of its enum's path.
const MAX_GROUP_BYTES: usize = 1024;

/// Whether a process is still there. A file says only whether it exited; the rest is for the reader to find out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// It ended its run in good order.
    Exited,
    /// It is still recording.
    Running,
    /// It is gone, and did not end its run.
    Killed,
    /// It did not end its run, and may or may not be there.
    Unknown,
}

impl State {
    /// The word for it in reports.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Exited => "exited",
            Self::Running => "running",
            Self::Killed => "killed",
            Self::Unknown => "unknown",
        }
    }
}

/// What a reader has found out about a process that has not exited.
#[derive(Clone, Copy, Debug)]
pub struct Liveness {
    /// Its state.
    pub state: State,
    /// Whether that is a guess from its heartbeat.
    pub inferred: bool,
    /// A time at which it was alive, in Unix nanoseconds. Open calls last until then, if the file shows nothing later.
    pub alive_at: u64,
}

impl Liveness {
    /// A state that is certain, with no time beyond the file's own.
    pub const fn certain(state: State) -> Self {
        Self { state, inferred: false, alive_at: 0 }
    }
}

/// What the recorder could not record as asked.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Shortfalls {
    /// Trace events that are not in the file.
    pub lost_events: u64,
    /// Guards that were leaked or ended out of order.
    pub misuses: u64,
    /// Probes that interrupted the recorder, or for which it had no memory.
    pub missed: u64,
    /// Calls counted but not timed, because their stack was too deep.
    pub too_deep: u64,
    /// The time for which the machine slept, and which counts in whatever was open.
    pub slept_ns: u64,
}

impl Shortfalls {
    pub(crate) fn add(&mut self, more: Self) {
        self.lost_events = self.lost_events.saturating_add(more.lost_events);
        self.misuses = self.misuses.saturating_add(more.misuses);
        self.missed = self.missed.saturating_add(more.missed);
        self.too_deep = self.too_deep.saturating_add(more.too_deep);
        // Processes on one machine sleep together.
        self.slept_ns = self.slept_ns.max(more.slept_ns);
    }
}

/// What a process has used of its machine.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "reduction", derive(serde::Serialize, serde::Deserialize))]
pub struct Usage {
    /// The CPU time of all its threads in the window, in regions or not.
    pub cpu_ns: u64,
    /// Its peak resident memory, at any time in its life.
    pub peak_bytes: u64,
}

impl Usage {
    /// The sum of the CPU times and the largest peak, if all have them.
    pub fn of_all(all: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let add = |one: Option<Self>, other: Option<Self>| {
            let (one, other) = one.zip(other)?;
            Some(Self {
                cpu_ns: one.cpu_ns.saturating_add(other.cpu_ns),
                peak_bytes: one.peak_bytes.max(other.peak_bytes),
            })
        };
        all.into_iter().reduce(add)?
    }
}

/// A gauge's value and its peak.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gauge {
    /// Its value now.
    pub value: i64,
    /// Its highest value in the window.
    pub peak: i64,
}

/// One process's statistics, with the time of open calls and phases included.
#[derive(Clone, Debug)]
pub struct Process {
    /// Who it is.
    pub facts: Facts,
    /// Whether it is still there.
    pub liveness: Liveness,
    /// The rate of its ticks.
    pub clock: Clock,
    /// The first tick that the statistics cover.
    pub start_tick: u64,
    /// The last tick that the record covers.
    pub end_tick: u64,
    /// The active ticks that the statistics cover: since the last reset, without pauses.
    pub window: std::ops::Range<u64>,
    /// What its probes cost.
    pub costs: Costs,
    /// `None` in a file of the first release.
    pub usage: Option<Usage>,
    /// The steps of its main loop.
    pub steps: Steps,
    /// If it stands for only a part of its run: the nanoseconds from the start of that.
    pub stretch: Option<[u64; 2]>,
    /// Its [`header::flag`]s.
    pub flags: u64,
    /// What was not recorded as asked.
    pub shortfalls: Shortfalls,
    /// Its probes, by id.
    pub probes: Map<u32, Arc<Probe>>,
    /// Its threads, in the order in which they first recorded.
    pub threads: Vec<Thread>,
    /// How many futures wait beyond those that its threads list.
    pub unlisted_tasks: u64,
    /// Its gauges, by probe id.
    pub gauges: Map<u32, Gauge>,
    /// The objects that its samples are in, by id.
    pub objects: Map<u32, Object>,
    /// What their addresses are called. It is empty until a reader names them.
    pub places: Arc<Map<Address, Arc<Place>>>,
    /// What is wrong with its file. The rest of this struct is what was whole.
    pub damage: Option<&'static str>,
    /// How often its statistics were reset.
    pub epoch: u64,
    /// When and how it was last heard of.
    pub last_sign: LastSign,
    /// As [`header::MPI_SPAN`].
    pub mpi_span: [u64; 2],
    /// The words that [`Self::rounds`] reads.
    pub round_blocks: Arc<Vec<Vec<u64>>>,
}

impl Process {
    /// Parses an image. `liveness` holds unless the image says that the process has exited.
    pub fn parse(image: &Image, liveness: Liveness) -> Result<Self, Error> {
        let clock = image.clock()?;
        let parts = Parts::gather(image);
        let liveness = if image.header(header::EXITED) == 0 { liveness } else { Liveness::certain(State::Exited) };

        let epoch = image.header(header::EPOCH);
        let mut threads: Vec<_> = parts.slots.iter().map(|(&slot, pages)| Thread::parse(slot, pages, epoch)).collect();
        let paused = image.header(header::PAUSED_TICKS);
        let since_heartbeat = clock.ticks(liveness.alive_at.saturating_sub(clock.latest.unix_ns));
        let last_active = threads.iter().map(|thread| thread.last_active).max().unwrap_or(0);
        let alive_tick = clock.latest.tick.saturating_add(since_heartbeat);
        let end_tick = alive_tick.max(last_active.saturating_add(paused));
        let active_end = match image.header(header::PAUSED_AT) {
            0 => end_tick,
            paused_at => paused_at,
        };
        let window = image.header(header::WINDOW_START)..active_end.saturating_sub(paused);
        let costs = Costs::parse(image);
        // The threads of a running process were copied one after another, so one's ticks say nothing of another's calls.
        let seen_at = if liveness.state == State::Running { alive_tick.saturating_sub(paused) } else { window.end };
        threads.iter_mut().for_each(|thread| thread.settle(&window, seen_at, costs.budget_millionths != 0));
        tasks::add(parts.tasks, &mut threads, &parts.probes, &window);

        // A copy of a running process can catch a block half written; that is no damage.
        let torn = parts.torn && liveness.state != State::Running;
        Ok(Self {
            facts: parts.facts,
            liveness,
            clock,
            start_tick: image.header(header::RESET_TICK).max(clock.first.tick),
            end_tick,
            window,
            costs,
            usage: Some(Usage { cpu_ns: image.header(header::CPU_NS), peak_bytes: image.header(header::PEAK_BYTES) })
                .filter(|usage| usage.cpu_ns != 0),
            steps: Steps::parse(image),
            stretch: None,
            flags: image.header(header::FLAGS),
            shortfalls: Shortfalls {
                lost_events: image.header(header::LOST_EVENTS),
                misuses: image.header(header::MISUSES),
                missed: image.header(header::MISSED),
                too_deep: image.header(header::TOO_DEEP),
                slept_ns: image.header(header::SLEPT_NS),
            },
            probes: parts.probes.map_values(Arc::new),
            threads,
            unlisted_tasks: thread::at_least_zero(image.header(header::UNLISTED_TASKS)),
            gauges: parts.gauges,
            objects: parts.objects,
            places: Arc::default(),
            epoch,
            last_sign: LastSign::parse(image, &clock, end_tick),
            mpi_span: header::MPI_SPAN.map(|at| image.header(at)),
            round_blocks: Arc::new(parts.round_blocks),
            damage: image.damage.or(torn.then_some("some of its blocks are not whole")),
        })
    }

    /// A copy of all but its threads, which are the bulk of it.
    fn without_threads(&self) -> Self {
        Self {
            facts: self.facts.clone(),
            window: self.window.clone(),
            probes: self.probes.clone(),
            threads: Vec::new(),
            gauges: self.gauges.clone(),
            objects: self.objects.clone(),
            places: self.places.clone(),
            round_blocks: self.round_blocks.clone(),
            ..*self
        }
    }

    /// A thread of this process as it was at the end of the window, from pages that are not in its image.
    pub(crate) fn parse_thread(&self, slot: u32, pages: &[Block]) -> Thread {
        let mut thread = Thread::parse(slot, pages, self.epoch);
        thread.settle(&self.window, self.window.end, self.costs.budget_millionths != 0);
        thread
    }

    /// Whether it has one of the [`header::flag`]s.
    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// Whether its threads told running from waiting.
    pub fn has_cpu_time(&self) -> bool {
        self.has(header::flag::CPU_TIME) && !self.has(header::flag::CPU_CLOCK_REFUSED)
    }

    /// The length of the window in nanoseconds.
    pub fn wall_ns(&self) -> u64 {
        self.clock.nanos(self.window.end.saturating_sub(self.window.start))
    }
}

/// An image's blocks, sorted by what they are about.
#[derive(Default)]
struct Parts<'a> {
    facts: Facts,
    probes: Map<u32, Probe>,
    /// The ids of probes whose sort is from a later release.
    passed_over: Set<u32>,
    gauges: Map<u32, Gauge>,
    objects: Map<u32, Object>,
    tasks: Vec<tasks::Entry>,
    round_blocks: Vec<Vec<u64>>,
    /// The pages of each thread.
    slots: Map<u32, Vec<Block<'a>>>,
    torn: bool,
}

impl<'a> Parts<'a> {
    fn gather(image: &'a Image) -> Self {
        let mut parts = Self::default();
        for block in image.blocks() {
            parts.torn |= block.and_then(|block| parts.add(block)).is_none();
        }
        parts.facts.metadata.sort();
        parts.probes.sort();
        parts.gauges.sort();
        parts.slots.sort();
        parts.name_groups();
        parts
    }

    fn name_groups(&mut self) {
        let phases = self.probes.iter().filter(|(_, probe)| probe.kind == Kind::Phase);
        let group = |phase: &Probe| Some(cut(self.probes.get(&phase.origin?)?.path.clone(), MAX_GROUP_BYTES));
        let groups: Vec<_> = phases.filter_map(|(&id, phase)| Some((id, group(phase)?))).collect();
        for (id, group) in groups {
            if let Some(phase) = self.probes.get_mut(&id) {
                phase.group = group;
            }
        }
    }

    fn add(&mut self, block: Block<'a>) -> Option<()> {
        match block.kind {
            fact::KIND | fact::METADATA_KIND => self.facts.add(block)?,
            probe::KIND if Probe::is_of_later_kind(block) => drop(self.passed_over.insert(block.halves(probe::IDS).0)),
            probe::KIND => self.probes.extend([Probe::parse(block)?]),
            field::KIND | outcome::KIND if self.passed_over.contains(&block.halves(1).0) => {}
            field::KIND | outcome::KIND => self.probes.get_mut(&block.halves(1).0)?.schema.add(block)?,
            gauge::KIND => {
                let (value, peak) = (block.word(gauge::VALUE) as i64, block.word(gauge::PEAK) as i64);
                self.gauges.insert(block.word(gauge::PROBE) as u32, Gauge { value, peak: peak.max(value) });
            }
            object::KIND => self.objects.extend([Object::parse(block)?]),
            layout::tasks::KIND => self.tasks.extend(tasks::Entry::parse_all(block)),
            layout::mpi::rounds::KIND => self.round_blocks.push(block.words.to_vec()),
            page::KIND => {
                self.slots.get_or_default(block.word(page::SLOT) as u32).push(block);
                block.from(page::BLOCKS).blocks().try_for_each(|inner| inner.map(drop))?;
            }
            _ => {}
        }
        Some(())
    }
}
