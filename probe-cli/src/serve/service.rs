//! The run files of a service, from one restart to the next.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use probe_report::process::State;

use crate::prometheus::Ledger;
use crate::runs::{self, RunArgs};

pub struct Service {
    run: RunArgs,
    ledger: Ledger,
    /// The files in the directory that have been looked at, whether they count or not.
    known: HashSet<PathBuf>,
    /// Those that may still change.
    followed: BTreeSet<PathBuf>,
}

impl Service {
    /// Follows the chosen run, and each process that starts later. A directory may still be empty.
    pub fn new(run: RunArgs, globs: &str) -> Result<Self> {
        let known = run.directory().map(runs::files_in).transpose()?;
        let followed = if known.as_ref().is_some_and(Vec::is_empty) { Vec::new() } else { run.files()? };
        let known = known.into_iter().flatten().chain(followed.clone()).collect();
        Ok(Self { run, ledger: Ledger::new(globs), known, followed: followed.into_iter().collect() })
    }

    pub fn metrics(&mut self) -> Result<String> {
        self.find_newcomers();
        self.followed.retain(|path| {
            // One that cannot be read just now keeps its figures.
            let goes_on = runs::load(path).map_or_else(
                |_| path.exists(),
                |loaded| {
                    let liveness = loaded.process.liveness;
                    self.ledger.read(path, loaded.into_process());
                    liveness.inferred || matches!(liveness.state, State::Running | State::Unknown)
                },
            );
            if !goes_on {
                self.ledger.close(path);
            }
            goes_on
        });
        self.ledger.text()
    }

    fn find_newcomers(&mut self) {
        for (path, facts) in runs::newcomers(self.run.directory(), &mut self.known) {
            self.followed.extend(self.run.name().is_none_or(|name| name == facts.run).then_some(path));
        }
    }
}
