//! The profile so far, for the program itself. It comes from the same reader as every report.

mod rows;

use std::fmt;

use probe_format::Image;
use probe_format::layout::{gauge, page};
use probe_report::process::{Liveness, State};
use probe_report::text::{Options, render};
use probe_report::{Process, Profile};

pub use rows::{Bucket, CounterRow, EventRow, PhaseRow, RegionRow};

use crate::{control, recorder};

/// The profile at one moment, with the time so far of open calls and phases. It displays as the table at exit does.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// `None` if nothing was recording.
    process: Option<Process>,
    regions: Vec<RegionRow>,
    events: Vec<EventRow>,
    phases: Vec<PhaseRow>,
    counters: Vec<CounterRow>,
}

fn parse(image: &Image) -> Option<Process> {
    Process::parse(image, Liveness::certain(State::Running)).ok()
}

/// The profile of all threads so far. It is empty if nothing is recording. No other thread waits for it.
///
/// Other threads go on meanwhile, so their figures may be a few calls apart from each other. It waits up to 10 ms for
/// those that have lost their core while ending a call.
///
/// ```
/// #[probe::region]
/// fn step() {}
///
/// probe::set_level(0);
/// step();
/// let before = probe::snapshot();
/// step();
/// step();
/// assert_eq!(probe::snapshot().since(&before).regions()[0].calls, 2);
/// ```
#[must_use]
pub fn snapshot() -> Snapshot {
    recorder::update_counts();
    // The beat brings the CPU time of open calls up to date.
    let session = control::with(|state| (state.beat(), state.session()).1).flatten();
    recorder::suspended(|| Snapshot::of(session.and_then(|session| parse(&session.image(&|_, _| true)))))
}

/// As [`snapshot`], for the calling thread alone. Gauges belong to no thread, and are left out.
#[must_use]
pub fn thread_snapshot() -> Snapshot {
    recorder::update_counts();
    recorder::lock().and_then(|mut state| state.beat());
    let snapshot = recorder::inspect(|recorder| {
        let shared = |kind| kind != page::KIND && kind != gauge::KIND;
        let own = |kind, block: &[_]| kind == page::KIND && recorder.owns(block);
        let now = parse(&recorder.session().image(&|kind, block| shared(kind) || own(kind, block)))?;
        // A recorder may have served other threads first, whose figures it still holds.
        let Some((pages, since)) = recorder.inheritance() else { return Some(Snapshot::of(Some(now))) };
        let mut before = parse(&recorder.session().image(&|kind, _| shared(kind)).with_blocks(pages))?;
        before.window.end = since;
        Some(Snapshot::of(Some(now.since(&before))))
    });
    snapshot.flatten().unwrap_or_default()
}

impl Snapshot {
    fn of(process: Option<Process>) -> Self {
        let Some(lane) = process.as_ref().and_then(|process| Profile::of(process).subprofiles.pop()) else {
            return Self::default();
        };
        let flags = process.as_ref().map_or(0, |process| process.flags);
        Self {
            process,
            regions: lane.regions.iter().map(|row| RegionRow::new(row, lane.has_cpu_time, flags)).collect(),
            events: lane.events.iter().map(EventRow::new).collect(),
            phases: lane.phases.iter().map(PhaseRow::new).collect(),
            counters: lane.counters.iter().filter_map(CounterRow::new).collect(),
        }
    }

    /// What happened between an earlier snapshot of the same threads and this one.
    ///
    /// A phase counts where it was entered, and all else where it ended. A detached interval, a timing and a future's
    /// pending time count whole if they ended in between.
    ///
    /// Gauges are as they are in this one. A region's extremes are within 7% if they may date from before, and an
    /// event's or a timer's maximum is then an upper bound. After a [`reset`](crate::reset), this is all since that.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        recorder::suspended(|| match self.process.as_ref().zip(earlier.process.as_ref()) {
            Some((later, earlier)) => Self::of(Some(later.since(earlier))),
            None => self.clone(),
        })
    }

    /// The regions that were called, the largest self time first.
    pub fn regions(&self) -> &[RegionRow] {
        &self.regions
    }

    /// The events that happened, with a row for each outcome.
    pub fn events(&self) -> &[EventRow] {
        &self.events
    }

    /// The phases that were entered.
    pub fn phases(&self) -> &[PhaseRow] {
        &self.phases
    }

    /// The counters that have counted.
    pub fn counters(&self) -> &[CounterRow] {
        &self.counters
    }

    /// The time that it covers, without pauses.
    pub fn wall_ns(&self) -> u64 {
        self.process.as_ref().map_or(0, Process::wall_ns)
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(process) = &self.process else { return out.write_str("Nothing is being recorded.\n") };
        out.write_str(&recorder::suspended(|| render(&Profile::of(process), &Options::default())))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { regions, events, phases, counters, .. } = self;
        let mut out = out.debug_struct("Snapshot");
        out.field("regions", regions)
            .field("events", events)
            .field("phases", phases)
            .field("counters", counters)
            .finish()
    }
}
