//! A run over time. A file's snapshots each have the figures since its start, and a stretch is the difference of two.

mod steps;
mod stretch;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use probe_format::chunks::Snapshot;
use probe_report::Process;

use crate::runs::Loaded;
pub use steps::profile_by_step;
pub use stretch::{Stretch, StretchArgs};

/// One process, and the earlier moments that its file has.
pub struct History {
    pub process: Process,
    /// Those inside its window, the earliest first.
    pub snapshots: Vec<Snapshot>,
    file: File,
    path: PathBuf,
}

impl History {
    pub fn read(Loaded { path, mut file, process, .. }: Loaded) -> Result<Self> {
        let mut snapshots = Snapshot::find_all(&mut file).with_context(|| path.display().to_string())?;
        snapshots.retain(|snapshot| process.start_tick < snapshot.tick && snapshot.tick <= process.end_tick);
        Ok(Self { process, snapshots, file, path })
    }

    /// The process as it was then. `None` if that snapshot is damaged, or a running program has since written over it.
    pub fn at(&self, snapshot: &Snapshot) -> Result<Option<Process>> {
        let words = snapshot.load(&mut &self.file).with_context(|| self.path.display().to_string())?;
        Ok(words.and_then(|words| self.process.at(snapshot.tick, &words)))
    }
}
