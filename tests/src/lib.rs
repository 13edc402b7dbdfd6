//! What the tests share: starting the real command and real programs, and reading the files that they leave.

pub mod child;
mod command;
pub mod descriptors;
pub mod sandbox;
pub mod scenario;
pub mod scratch;

use std::fs::{self, File};
use std::path::Path;

pub use command::{example, plugin, probe, program, report_json};
use probe_format::Image;
use probe_report::process::{Liveness, State};
use probe_report::profile::{Merger, Split};
use probe_report::{Process, Profile};

/// The merged profile of all run files in a directory. A process that has not exited has the state `Unknown`.
pub fn profile_of(directory: &Path) -> Profile {
    let entries = fs::read_dir(directory).expect("the run directory exists");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the run directory can be listed").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == probe_format::layout::EXTENSION));
    paths.sort();
    assert!(!paths.is_empty(), "no run file in {}", directory.display());
    let mut merger = Merger::new(Split::Whole);
    for path in paths {
        let image = File::open(&path).map_err(Into::into).and_then(|mut file| Image::read(&mut file));
        let process = image.and_then(|image| Process::parse(&image, Liveness::certain(State::Unknown)));
        merger.add(&process.unwrap_or_else(|error| panic!("{}: {error}", path.display())));
    }
    merger.finish()
}
