//! What this layer keeps under the lock, beside what the recorders share.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use super::decoders::Progress;
use super::settings::Settings;
use crate::memory::lock::Guarded;
use crate::recorder::{self, Locked, Shared};
use crate::store::Session;

/// What holds for sessions that start later too, as in a forked child.
#[derive(Clone, Copy)]
pub struct Plan {
    /// `None` until the variables have been read.
    pub settings: Option<&'static Settings>,
    /// What `probe::mpi` has measured.
    pub alignment: [(u64, u64); 2],
    /// A session then starts paused.
    pub(super) paused: bool,
    /// The latest session that a thread has installed the hooks for, or is doing so.
    pub(super) hooked: Option<&'static Session>,
    /// How far the decoders have come in the latest session's trace.
    pub(super) decoding: Option<&'static Mutex<Option<Box<Progress>>>>,
}

static PLAN: Guarded<Plan> =
    Guarded::new(Plan { settings: None, alignment: [(0, 0); 2], paused: false, hooked: None, decoding: None });

/// The lock, with all that it guards. The plan is a copy, which is stored when this is dropped.
pub struct State {
    pub plan: Plan,
    shared: Locked,
}

impl State {
    /// Unlike [`super::with`], this starts no session.
    pub(super) fn lock() -> Option<Self> {
        recorder::lock().map(|shared| Self { plan: *PLAN.get(&shared.0), shared })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        *PLAN.get_mut(&mut self.shared.0) = self.plan;
    }
}

impl Deref for State {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl DerefMut for State {
    fn deref_mut(&mut self) -> &mut Shared {
        &mut self.shared
    }
}
