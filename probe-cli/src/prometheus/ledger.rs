//! Totals that never fall: not between two readings of a process, nor when it resets its figures or ends.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use probe_format::Filter;
use probe_report::process::State;
use probe_report::{Process, Profile};
use prometheus::{TextEncoder, proto};

use super::families::{self as family, Family, Kind, Scale};
use super::series::{Figures, Names};

/// The highest totals of one process since its latest reset, and its latest gauges.
#[derive(Default)]
struct Account {
    epoch: u64,
    figures: Figures,
}

#[derive(Default)]
pub struct Ledger {
    globs: String,
    names: Names,
    /// By run file.
    accounts: HashMap<PathBuf, Account>,
    /// The totals from before resets, and those of files that are read no more.
    closed: Figures,
    /// The highest that have been given out.
    shown: Figures,
    latest_start_ms: u64,
    /// The most names that a process had in `(other)`, whose totals outlast it.
    most_folded: f64,
}

impl Ledger {
    /// Only for the paths that a filter lets in.
    pub fn new(globs: &str) -> Self {
        Self { globs: globs.to_owned(), ..Self::default() }
    }

    /// Takes a reading of the process of a run file.
    pub fn read(&mut self, path: &Path, mut process: Process) {
        process.clock = process.clock.steadied();
        let mut profile = Profile::of(&process);
        profile.retain(Filter::new(&self.globs));
        let mut figures = self.names.figures(&profile.subprofiles[0]);
        let folded = figures.0.remove(&(&family::FOLDED, Vec::new()));
        self.most_folded = self.most_folded.max(folded.map_or(0.0, |numbers| numbers[0]));
        figures.add(&family::PROCESSES, &[], &[f64::from(process.liveness.state == State::Running)]);
        self.latest_start_ms = self.latest_start_ms.max(process.clock.common_ns(process.start_tick) / 1_000_000);
        if self.accounts.get(path).is_some_and(|account| account.epoch != process.epoch) {
            self.close(path);
        }
        let account = self.accounts.entry(path.to_owned()).or_default();
        account.epoch = process.epoch;
        account.figures.0.retain(|(family, _), _| family.kind != Kind::Gauge);
        for (series, numbers) in figures.0 {
            let combine = if series.0.kind == Kind::Gauge { |_, new| new } else { f64::max };
            account.figures.merge(series, &numbers, combine);
        }
    }

    /// Keeps a file's totals, and drops its gauges.
    pub fn close(&mut self, path: &Path) {
        let figures = self.accounts.remove(path).unwrap_or_default().figures.0.into_iter();
        for (series, numbers) in figures.filter(|((family, _), _)| family.kind != Kind::Gauge) {
            self.closed.merge(series, &numbers, |a, b| a + b);
        }
    }

    pub fn text(&mut self) -> Result<String> {
        let mut all = self.closed.clone();
        for (series, numbers) in self.accounts.values().flat_map(|account| &account.figures.0) {
            all.merge(series.clone(), numbers, |a, b| a + b);
        }
        all.add(&family::PROCESSES, &[], &[0.0]);
        all.add(&family::FOLDED, &[], &[self.most_folded]);
        if self.latest_start_ms > 0 {
            all.add(&family::START, &[], &[self.latest_start_ms as f64 / 1e3]);
        }
        // The order of a sum of floats may change its last digit.
        for (series, numbers) in all.0.iter_mut().filter(|((family, _), _)| family.kind != Kind::Gauge) {
            self.shown.merge(series.clone(), numbers, f64::max);
            numbers.clone_from(&self.shown.0[series]);
        }
        let all = Vec::from_iter(all.0);
        let families = all.chunk_by(|one, other| one.0.0 == other.0.0).map(|of_one| {
            let (Family { name, kind, help, .. }, mut family) = (of_one[0].0.0, proto::MetricFamily::default());
            family.set_name((*name).to_owned());
            family.set_help((*help).to_owned());
            family.set_field_type(match kind {
                Kind::Counter => proto::MetricType::COUNTER,
                Kind::Gauge => proto::MetricType::GAUGE,
                Kind::Histogram(_) => proto::MetricType::HISTOGRAM,
            });
            family
                .set_metric(of_one.iter().map(|((family, labels), numbers)| metric(family, labels, numbers)).collect());
            family
        });
        Ok(TextEncoder::new().encode_to_string(&Vec::from_iter(families))?)
    }
}

fn metric(family: &Family, values: &[String], numbers: &[f64]) -> proto::Metric {
    let labels = family.labels.iter().zip(values).filter(|(_, value)| !value.is_empty()).map(|(name, value)| {
        let mut pair = proto::LabelPair::default();
        pair.set_name((*name).to_owned());
        pair.set_value(value.clone());
        pair
    });
    let (mut metric, mut counter, mut gauge) =
        (proto::Metric::from_label(labels.collect()), proto::Counter::default(), proto::Gauge::default());
    match family.kind {
        Kind::Counter => {
            counter.set_value(numbers[0]);
            metric.set_counter(counter);
        }
        Kind::Gauge => {
            gauge.set_value(numbers[0]);
            metric.set_gauge(gauge);
        }
        Kind::Histogram(scale) => metric.set_histogram(histogram(scale, numbers)),
    }
    metric
}

fn histogram(scale: Scale, numbers: &[f64]) -> proto::Histogram {
    let buckets = scale.bounds().iter().zip(numbers).map(|(&bound, &count)| {
        let mut bucket = proto::Bucket::default();
        bucket.set_upper_bound(scale.convert(bound.into()));
        bucket.set_cumulative_count(count as u64);
        bucket
    });
    let mut histogram = proto::Histogram::default();
    histogram.set_bucket(buckets.collect());
    histogram.set_sample_count(numbers[scale.bounds().len()] as u64);
    histogram.set_sample_sum(numbers[scale.bounds().len() + 1]);
    histogram
}
