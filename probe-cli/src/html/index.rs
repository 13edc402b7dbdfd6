//! A number and a label for each probe, so that a name is in the views only once.

use std::collections::{HashMap, HashSet};

use probe_format::{Kind, Probe};
use probe_report::Profile;
use probe_report::text::{FOLDED_LABEL, THROTTLED_MARK, short_labels};

/// The regions come first, in the order of the profile's rows. Colours go by number, so events and phases are next.
pub struct Index<'a> {
    numbers: HashMap<(Kind, &'a str, &'a str, &'a str), usize>,
    labels: Vec<String>,
}

impl<'a> Index<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let short = short_labels(profile);
        let (mut numbers, mut labels) = (HashMap::new(), Vec::new());
        let throttled = profile.regions().filter(|row| row.throttled).map(|row| row.probe.identity());
        let throttled = HashSet::<_>::from_iter(throttled);
        let reached = profile.catalog.iter().filter(|listed| listed.reached).map(|listed| &listed.probe);
        let events = profile.subprofiles.iter().flat_map(|subprofile| &subprofile.events).map(|row| &row.probe);
        let phases = profile.subprofiles.iter().flat_map(|subprofile| &subprofile.phases).map(|row| &row.probe);
        for probe in profile.regions().map(|row| &row.probe).chain(events).chain(phases).chain(reached) {
            numbers.entry(probe.identity()).or_insert_with(|| {
                let mark = if throttled.contains(&probe.identity()) { THROTTLED_MARK } else { "" };
                labels.push(format!("{}{mark}", short.of(probe)));
                labels.len() - 1
            });
        }
        labels.extend([FOLDED_LABEL, "(unknown)"].map(str::to_owned));
        Self { numbers, labels }
    }

    /// The probe may be from another reading of the files. A running program can have reached new ones since.
    pub fn number(&self, probe: &Probe) -> usize {
        self.numbers.get(&probe.identity()).copied().unwrap_or(self.unknown())
    }

    pub fn folded(&self) -> usize {
        self.labels.len() - 2
    }

    pub fn unknown(&self) -> usize {
        self.labels.len() - 1
    }

    pub fn labels(&self) -> &[String] {
        &self.labels
    }
}
