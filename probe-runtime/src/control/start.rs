//! Nothing happens before the first probe. That one reads the variables, and starts a session if they ask for one.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::layout::header;

use super::facts::Identity;
use super::settings::{self, Settings};
use super::state::State;
use super::{allowed, ending, heartbeat, supplied};
use crate::recorder::{self, Shared, forward};
use crate::store::{self, Session};
use crate::sys;

pub fn start_if_asked() {
    with(|_| {});
}

/// Works on the state, with the variables read and the session started. `None` if this thread is doing so already.
pub fn with<R>(work: impl FnOnce(&mut State) -> R) -> Option<R> {
    let mut state = State::lock()?;
    state.start_if_asked();
    let result = work(&mut state);
    state.unlock_and_install_hooks();
    Some(result)
}

impl State {
    pub(super) fn start_if_asked(&mut self) {
        if self.store.is_some() || self.control().finished {
            return;
        }
        let first_look = self.catalog.selection.is_none();
        if first_look {
            let (settings, selection) = settings::read(self.catalog.arena());
            self.plan.settings = self.catalog.arena().keep(settings);
            self.catalog.selection = Some(selection);
        }
        let Some(settings) = self.plan.settings.filter(|settings| !settings.forbidden) else { return };
        if self.catalog.selection.is_some_and(|selection| selection.asks_for_anything())
            && self.start(settings).is_none()
        {
            sys::warn_of_fault(format_args!("nothing is recorded: {}", sys::Errno::NO_MEMORY));
            self.change_control(|control| control.finished = true);
        }
        // C and Fortran name their counters as they run, so there the warning waits for the end.
        if first_look && !supplied::is_linked() {
            self.warn_of_unknown_counters();
        }
    }

    /// `None` without memory.
    fn start(&mut self, settings: &Settings) -> Option<()> {
        let identity = Identity::find(self.catalog.arena())?;
        let Settings { mode, out, clock, trace_limit, checkpointing, .. } = *settings;
        let (program, rank) = (identity.program, settings.placement.map(|placement| placement.rank));
        self.plan.decoding = Some(self.catalog.arena().keep(Mutex::new(None))?);
        let options = store::Options { mode, out, program, rank, clock, trace_limit, checkpointing };
        let mut store = Session::start(&options, self.catalog.arena())?;
        let session = store.session();
        let recording = allowed::options(settings, session);
        session.header[header::BUDGET].set(recording.budget_millionths.unwrap_or(0));
        if settings.cpu_time {
            recorder::try_cpu_clock(session);
        }
        if supplied::is_linked() {
            session.flag(header::flag::C_INTERFACE);
        }
        session.align(self.plan.alignment);
        identity.publish(settings, &mut store, self.catalog.arena())?;
        self.catalog.publish_all(&mut store);
        self.begin_session(store, recording);
        self.set_throttle(settings.throttle);
        self.publish_catalog();
        self.set_paused(self.plan.paused);
        self.beat();
        session.reveal();
        Some(())
    }

    /// Only a file is ever asked for what was not reached.
    pub(super) fn publish_catalog(&mut self) {
        if self.session().is_some_and(|session| session.file.is_some()) {
            self.all_probes();
        }
    }

    pub(super) fn warn_of_unknown_counters(&mut self) {
        let Shared { catalog, store, .. } = &mut **self;
        catalog.warn_of_unknown_counters(store.as_mut());
    }

    /// The C library takes locks of its own for the hooks, under which another thread may meet a probe.
    fn unlock_and_install_hooks(mut self) {
        let Some(session) = self.running_session() else { return };
        let (hooked, options) = (self.plan.hooked.replace(session), self.options);
        drop(self);
        if hooked.is_none_or(|hooked| !ptr::eq(hooked, session)) && !install_hooks(session, options) {
            State::lock().into_iter().for_each(|mut state| state.plan.hooked = None);
        }
    }
}

/// Arranges for the report at exit, the back ends, the costs of probes and the heartbeat.
/// Returns `false` if it is to be called again later.
fn install_hooks(session: &'static Session, options: recorder::Options) -> bool {
    // A forked child inherits both.
    static AT_EXIT: AtomicBool = AtomicBool::new(false);
    static PINNED: AtomicBool = AtomicBool::new(false);
    if !AT_EXIT.swap(true, Relaxed) {
        sys::at_exit(ending::at_exit);
    }
    // The loader and `pthread_create` call `malloc`, which a signal may have interrupted.
    let may_allocate = !sys::is_in_signal_handler();
    if may_allocate && !PINNED.swap(true, Relaxed) {
        sys::pin_library();
    }
    // A handler's regions would go unseen while the thread is suspended.
    let signals = sys::delay_signals();
    // Before the costs are measured, which depend on whether any back end is found.
    if may_allocate && recorder::suspended(|| forward::load(options.forward)).is_some() {
        // Threads that began to record in a handler have yet to hear of it.
        recorder::lock().into_iter().for_each(|mut shared| shared.change_control(|_| {}));
    }
    if session.header[header::COST_TIMED].get() == 0 {
        recorder::measure_costs(session, options);
    }
    drop(signals);
    if session.file.is_none() {
        // Without a heartbeat, this is the last reading that is sure to come before a sleep, and so gives the rate.
        recorder::lock().map(|mut shared| shared.beat());
    } else if may_allocate {
        heartbeat::start();
    }
    may_allocate
}
