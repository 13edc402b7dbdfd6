//! Tells the recorder what MPI knows. It holds for a session that has begun, one that begins later, and forks.

use super::clocks::Alignment;
use super::tree::Tree;
use crate::control::{self, Settings};
use crate::sys;
use crate::sys::ticks::Source;

fn settings() -> Option<&'static Settings> {
    control::with(|state| state.plan.settings)?
}

/// The clock that the session has, or will have.
pub fn source() -> Source {
    settings().and_then(|settings| settings.clock).unwrap_or_else(Source::best)
}

/// Rank 0 names the run, since not every launcher hands `PROBE_RUN` to other hosts.
pub fn join(tree: &Tree) {
    let given = settings().and_then(|settings| settings.run);
    let fresh = || format!("mpi-{:012x}-{}", sys::image_id(), sys::unix_ns() / 1_000_000_000);
    let shared = tree.pass_down(|name| name.unwrap_or_else(|| given.map_or_else(fresh, str::to_owned).into_bytes()));
    let shared = String::from_utf8_lossy(&shared);
    control::with(|state| {
        let run = given.or_else(|| state.catalog.arena().text(&shared));
        state.change_settings(|settings| Settings { run, ..settings });
        state.replace_facts(&[("run", run.unwrap_or(&shared))]);
        state.set_rank(tree.rank, tree.size);
    });
}

pub fn store(alignment: &Alignment) {
    let session = control::with(|state| {
        state.plan.alignment = alignment.points;
        state.running_session().inspect(|session| session.align(alignment.points))
    });
    // A job that is killed before its next checkpoint still has its name and its first point.
    session.flatten().inspect(|session| session.file.iter().for_each(|file| file.checkpoint(session)));
}

/// Turns this process's own report off, and returns the settings as they were.
pub fn keep_quiet() -> Option<&'static Settings> {
    let asked = settings();
    control::with(|state| state.change_settings(|settings| Settings { report: None, rescue: None, ..settings }));
    asked
}
