//! Where a counter's value is, so that reading one does not take a snapshot of everything.

use std::cell::Cell;

use probe_format::Kind;
use probe_format::layout::{gauge, row};

use crate::arena::{Arena, List};
use crate::site::Site;
use crate::state::{self, State};
use crate::word::Word;

/// A part of each probe, touched under the lock only.
#[derive(Default)]
pub(crate) struct Shares {
    /// What the program chose, which overrides the variables.
    pub attached: Cell<Option<bool>>,
    /// How many guards hold it attached, which overrides that choice.
    pub holders: Cell<usize>,
    /// Each thread's row, with the epoch that it dates from.
    rows: Cell<List<(&'static [Word; row::SUMS], &'static Word)>>,
    gauge: Cell<Option<&'static [Word; gauge::WORDS]>>,
}

#[derive(Default)]
pub(super) struct Figures {
    pub value: i128,
    pub peak: i64,
}

impl Shares {
    pub fn add_share(&self, row: &'static [Word; row::SUMS], epoch: &'static Word, arena: &Arena) -> Option<()> {
        let mut rows = self.rows.get();
        rows.push(arena, (row, epoch))?;
        self.rows.set(rows);
        Some(())
    }

    /// For a new session, after a fork.
    pub fn forget(&self) {
        self.rows.take();
        self.gauge.take();
    }

    pub fn restart_peak(&self) {
        self.gauge.get().inspect(|words| words[gauge::PEAK].set(words[gauge::VALUE].get()));
    }
}

impl State {
    pub(crate) fn gauge(&mut self, site: &'static Site) -> Option<&'static [Word; gauge::WORDS]> {
        let probe = self.probe_of_site(site)?;
        if probe.counter.gauge.get().is_none() {
            probe
                .counter
                .gauge
                .set(self.store.as_mut()?.busy_block(gauge::KIND, gauge::WORDS, [probe.id.into()])?.first_chunk());
        }
        probe.counter.gauge.get()
    }
}

/// Zeros, if the counter has never been attached.
pub(super) fn read(site: &'static Site) -> Figures {
    let figures = state::with(|state| {
        let (session, epoch) = (state.session().filter(|_| site.name().is_some())?, state.control.epoch);
        let shares = &state.probe_of_site(site)?.counter;
        let current = shares.rows.get().iter().filter(|(_, dated)| dated.acquire() == epoch);
        let sum = |index: usize| current.fold(0u64, |sum, (row, _)| sum.wrapping_add(row[index].get()));
        let value = match site.kind {
            Kind::Gauge => {
                let [value, peak] =
                    [gauge::VALUE, gauge::PEAK].map(|at| shares.gauge.get().map_or(0, |words| words[at].get() as i64));
                return Some(Figures { value: value.into(), peak: peak.max(value) });
            }
            Kind::Timer => session.clock()?.nanos(sum(row::TOTAL)),
            Kind::Histogram => sum(row::COUNT),
            _ => sum(row::TOTAL),
        };
        Some(Figures { value: value.into(), peak: 0 })
    });
    figures.flatten().unwrap_or_default()
}
