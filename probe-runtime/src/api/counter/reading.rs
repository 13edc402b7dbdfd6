//! Reads one counter, without a snapshot of everything.

use probe_format::Kind;
use probe_format::layout::row;

use crate::catalog::Site;
use crate::control;

#[derive(Default)]
pub(super) struct Figures {
    pub value: i128,
    pub peak: i64,
}

/// Zeros, if the counter has never been attached.
pub(super) fn read(site: &'static Site) -> Figures {
    let figures = control::with(|state| {
        let (session, epoch) = (state.session().filter(|_| site.name().is_some())?, state.control().epoch);
        let shares = &state.probe_of_site(site)?.counter;
        let sum = |word| shares.sum(word, epoch);
        let value = match site.kind {
            Kind::Gauge => {
                let [value, peak] = shares.value_and_peak();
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
