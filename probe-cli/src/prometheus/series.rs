//! The series of one process. Only so many names get their own, and the rest are summed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use probe_format::Kind;
use probe_format::characters::{drives_terminal, escape};
use probe_report::profile::{Counter, Distribution, Event, Region, Subprofile};

use super::families::{self as family, Family, Scale};

const OTHER: &str = "(other)";
const MOST_LABEL_CHARACTERS: usize = 300;

/// A family, and the values of its labels.
pub type Series = (&'static Family, Vec<String>);

/// Each has one number. A histogram has its cumulative buckets, its count and its sum.
#[derive(Clone, Default)]
pub struct Figures(pub BTreeMap<Series, Vec<f64>>);

impl Figures {
    /// Combines each number with the one that is there, or with zero.
    pub fn merge(&mut self, series: Series, numbers: &[f64], combine: fn(f64, f64) -> f64) {
        let known = self.0.entry(series).or_insert_with(|| vec![0.0; numbers.len()]);
        known.iter_mut().zip(numbers).for_each(|(known, &number)| *known = combine(*known, number));
    }

    pub fn add(&mut self, family: &'static Family, labels: &[&str], numbers: &[f64]) {
        self.merge((family, labels.iter().map(|&label| label.to_owned()).collect()), numbers, |a, b| a + b);
    }

    fn add_time(&mut self, family: &'static Family, label: &str, nanos: u64) {
        self.add(family, &[label], &[Scale::Seconds.convert(nanos.into())]);
    }

    fn add_histogram(&mut self, family: &'static Family, labels: &[&str], counts: &[(u64, u64)], sum: u128) {
        let family::Kind::Histogram(scale) = family.kind else { return };
        let up_to = |bound| {
            counts.iter().filter(|&&(value, _)| value <= bound).map(|&(_, count)| count as f64).fold(0.0, |a, b| a + b)
        };
        let buckets = scale.bounds().iter().copied().chain([u64::MAX]).map(up_to);
        self.add(family, labels, &Vec::from_iter(buckets.chain([scale.convert(sum)])));
    }

    /// The exact sum may be of other calls than the histogram has: of more under a budget, of fewer under recursion.
    fn add_times(&mut self, family: &'static Family, labels: &[&str], times: &Distribution, exact_sum: Option<u64>) {
        let rough = || {
            times
                .counts()
                .iter()
                .map(|&(nanos, count)| u128::from(nanos) * u128::from(count))
                .fold(0, u128::saturating_add)
        };
        self.add_histogram(family, labels, times.counts(), exact_sum.map_or_else(rough, u128::from));
    }
}

/// Names that compete for series. Async regions have room of their own, since they are what a service is watched for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Room {
    Plain,
    Async,
    PlainHistograms,
    AsyncHistograms,
    Events,
    IntervalHistograms,
    Counters,
    CounterHistograms,
}

impl Room {
    fn size(self) -> usize {
        match self {
            Self::Async => 200,
            Self::Plain | Self::Events | Self::Counters => 100,
            Self::AsyncHistograms => 50,
            Self::PlainHistograms | Self::IntervalHistograms | Self::CounterHistograms => 16,
        }
    }
}

/// The names that have series. One that has them keeps them, or the sum of the others would fall.
#[derive(Default)]
pub struct Names(HashMap<Room, HashSet<[String; 2]>>);

/// The format itself escapes a line's end.
fn label(text: &str) -> String {
    let spell = |character: char| match character {
        _ if character != '\n' && drives_terminal(character) => escape(&character.to_string()).into_owned(),
        _ => character.to_string(),
    };
    text.chars().take(MOST_LABEL_CHARACTERS).map(spell).collect()
}

impl Names {
    fn admit(&mut self, room: Room, name: [&str; 2]) -> Option<[String; 2]> {
        let (names, name) = (self.0.entry(room).or_default(), name.map(label));
        if names.len() < room.size() {
            names.insert(name.clone());
        }
        names.contains(&name).then_some(name)
    }

    fn own_or_other(&mut self, room: Room, name: [&str; 2], figures: &mut Figures) -> [String; 2] {
        self.admit(room, name).unwrap_or_else(|| {
            figures.add(&family::FOLDED, &[], &[1.0]);
            [OTHER.to_owned(), String::new()]
        })
    }

    pub fn figures(&mut self, subprofile: &Subprofile) -> Figures {
        let mut figures = Figures::default();
        let mut regions = Vec::from_iter(&subprofile.regions);
        regions.sort_by_key(|row| Reverse((row.calls > 1, row.total_ns.saturating_add(row.wait_ns))));
        regions.into_iter().for_each(|row| self.add_region(row, subprofile.has_cpu_time, &mut figures));
        subprofile.events.iter().for_each(|row| self.add_event(row, &mut figures));
        subprofile.counters.iter().for_each(|row| self.add_counter(row, &mut figures));
        figures
    }

    fn add_region(&mut self, row: &Region, has_cpu_time: bool, figures: &mut Figures) {
        let (is_future, name) = (row.probe.kind == Kind::Future, [&*row.probe.path, ""]);
        let [region, _] = self.own_or_other(if is_future { Room::Async } else { Room::Plain }, name, figures);
        figures.add(&family::CALLS, &[&region], &[row.calls as f64]);
        figures.add_time(&family::BUSY, &region, row.total_ns);
        if has_cpu_time {
            figures.add_time(&family::CPU, &region, row.measured_cpu_ns()[1]);
            figures.add_time(&family::WAITING, &region, row.waiting_ns());
        }
        if is_future {
            figures.add_time(&family::PENDING, &region, row.wait_ns);
            figures.add(&family::CANCELLED, &[&region], &[row.cancelled as f64]);
            figures.add(&family::TASKS, &[&region], &[row.pending as f64]);
        }
        let room = if is_future { Room::AsyncHistograms } else { Room::PlainHistograms };
        if region != OTHER && row.calls > 0 && self.admit(room, name).is_some() {
            let exact_sum = (is_future && !row.estimated).then(|| row.total_latency_ns());
            figures.add_times(&family::LATENCY, &[&region], row.elapsed(), exact_sum);
        }
    }

    fn add_event(&mut self, row: &Event, figures: &mut Figures) {
        let name = [&*row.probe.path, row.outcome.as_deref().unwrap_or_default()];
        let [event, outcome] = self.own_or_other(Room::Events, name, figures);
        figures.add(&family::EVENTS, &[&event, &outcome], &[row.count as f64]);
        if event != OTHER && row.durations.count() > 0 && self.admit(Room::IntervalHistograms, name).is_some() {
            figures.add_times(&family::INTERVALS, &[&event, &outcome], &row.durations, None);
        }
    }

    fn add_counter(&mut self, row: &Counter, figures: &mut Figures) {
        let room = if row.probe.kind == Kind::Histogram { Room::CounterHistograms } else { Room::Counters };
        let [counter, _] = self.own_or_other(room, [&row.probe.path, ""], figures);
        match row.probe.kind {
            Kind::Gauge => figures.add(&family::GAUGES, &[&counter], &[row.value as f64]),
            Kind::Timer => {
                figures.add_time(&family::TIMED, &counter, row.value.try_into().unwrap_or(u64::MAX));
                figures.add(&family::TIMINGS, &[&counter], &[row.count as f64]);
            }
            Kind::Histogram => {
                // By its lowest value, so that a round number is not put above the bound that it equals.
                let counts = Vec::from_iter(row.buckets().map(|(low, _, count)| (low, count)));
                figures.add_histogram(&family::VALUES, &[&counter], &counts, row.sum);
            }
            _ => figures.add(&family::SUMS, &[&counter], &[row.value as f64]),
        }
    }
}
