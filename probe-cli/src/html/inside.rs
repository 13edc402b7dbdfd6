//! The functions inside a region, for the side panel.

use probe_report::profile::{ENOUGH_SAMPLES, Region, Subprofile};
use serde::Serialize;

const MOST_FUNCTIONS: usize = 12;

#[derive(Serialize)]
pub struct Inside {
    samples: u64,
    too_few: bool,
    /// The largest first.
    functions: Vec<Function>,
    left_out: usize,
}

#[derive(Serialize)]
struct Function {
    label: String,
    name: String,
    source: String,
    cpu_ns: u64,
}

impl Inside {
    /// `None` without samples.
    pub fn of(region: &Region, subprofile: &Subprofile) -> Option<Self> {
        let (parts, samples) = (subprofile.parts_of(region), region.inside.sum().samples);
        let functions = parts.iter().take(MOST_FUNCTIONS).map(|part| Function {
            label: part.place.label(),
            name: part.place.function.clone(),
            source: part.place.source(false),
            cpu_ns: part.cpu_ns,
        });
        let left_out = parts.len().saturating_sub(MOST_FUNCTIONS);
        (!parts.is_empty()).then(|| Self {
            samples,
            too_few: samples < ENOUGH_SAMPLES,
            functions: functions.collect(),
            left_out,
        })
    }
}
