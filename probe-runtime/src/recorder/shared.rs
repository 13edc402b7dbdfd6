//! What the recorders of all threads share, under the one lock, and what a fork does to it.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use probe_format::layout::header;

use super::contact::Contact;
use super::control::Control;
use super::objects::Objects;
use super::tasks::TaskPool;
use super::threads::Threads;
use super::throttle::Throttle;
use super::{Options, forward, local};
use crate::catalog::{Catalog, Probe, Site};
use crate::memory::List;
use crate::memory::lock::{self, Guarded, Held};
use crate::store::{Session, Store};
use crate::sys;

pub struct Shared {
    pub catalog: Catalog,
    /// There while a session is, and after it has finished.
    pub store: Option<Store>,
    /// The store's. It is one word, so a forked child can trust it even if the store was being changed.
    session: Option<&'static Session>,
    /// What new recorders are made with.
    pub options: Options,
    /// Only [`Self::change_control`] changes it, so that every recorder hears of that.
    pub(super) control: Control,
    pub(super) threads: Threads,
    pub(super) throttle: Throttle,
    pub(super) objects: Objects,
    pub(super) tasks: TaskPool,
    /// The process's CPU time at the latest beat.
    cpu_ns: u64,
}

static SHARED: Guarded<Shared> = Guarded::new(Shared::new(Threads::new(1), Control::START));

/// The lock, and with it the shared state.
pub struct Locked(pub Held);

/// `None` if this thread holds the lock already, or is inside `fork`.
pub fn lock() -> Option<Locked> {
    lock::lock(|| sys::at_fork(before_fork, in_parent, in_child)).map(Locked)
}

impl Deref for Locked {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        SHARED.get(&self.0)
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Shared {
        SHARED.get_mut(&mut self.0)
    }
}

/// Whether a site records, deciding that first if need be.
#[inline]
pub fn is_on(site: &'static Site) -> bool {
    if site.is_undecided() {
        decide(site);
    }
    site.is_switched_on()
}

#[cold]
fn decide(site: &'static Site) {
    crate::AT_FIRST_USE();
    if let Some(mut shared) = lock() {
        let (catalog, store) = shared.catalog_and_running_store();
        catalog.decide(site, store);
    }
}

impl Shared {
    const fn new(threads: Threads, control: Control) -> Self {
        let (catalog, options) = (Catalog::new(), Options::DEFAULT);
        Self {
            catalog,
            store: None,
            session: None,
            options,
            control,
            threads,
            throttle: Throttle::new(),
            objects: Objects::new(),
            tasks: TaskPool::new(),
            cpu_ns: 0,
        }
    }

    pub fn begin_session(&mut self, store: Store, options: Options) {
        (self.session, self.store, self.options) = (Some(store.session()), Some(store), options);
        self.cpu_ns = sys::process_usage().map_or(0, |(cpu_ns, _)| cpu_ns);
    }

    pub fn control(&self) -> Control {
        self.control
    }

    pub fn session(&self) -> Option<&'static Session> {
        self.session
    }

    /// The session, unless it has finished.
    pub fn running_session(&self) -> Option<&'static Session> {
        self.session().filter(|_| !self.control.finished)
    }

    /// Without the store once the session has finished.
    pub fn catalog_and_running_store(&mut self) -> (&mut Catalog, Option<&mut Store>) {
        (&mut self.catalog, self.store.as_mut().filter(|_| !self.control.finished))
    }

    /// Every probe that is linked in, reached or not.
    pub fn all_probes(&mut self) -> List<Probe> {
        self.catalog.registry.complete(self.store.as_mut());
        self.catalog.registry.probes()
    }

    pub fn probe_of_site(&mut self, site: &'static Site) -> Option<&'static Probe> {
        self.catalog.registry.of_site(site, self.store.as_mut())
    }

    pub(super) fn probe_of_call(&mut self, site: &'static Site, instance: &str) -> Option<&'static Probe> {
        self.catalog.registry.of_call(site, instance, self.store.as_mut())
    }

    pub fn change_control(&mut self, change: impl FnOnce(&mut Control)) {
        change(&mut self.control);
        self.threads.announce_change();
    }

    /// Stores a fresh reading of the clocks, those of the process's and each thread's CPU time too. Returns its tick,
    /// unless no session is running.
    pub fn beat(&mut self) -> Option<u64> {
        let session = self.running_session()?;
        let (lost_ticks, tick) = (session.lost_ticks(), session.beat());
        if session.lost_ticks() != lost_ticks {
            self.threads.announce_change();
        }
        self.threads.contacts.iter().for_each(|contact| contact.look_at_cpu_clock(session, self.control));
        if let Some((cpu_ns, peak_bytes)) = sys::process_usage() {
            let more = cpu_ns.saturating_sub(std::mem::replace(&mut self.cpu_ns, cpu_ns));
            session.header[header::CPU_NS].add(if self.control.paused_at.is_some() { 0 } else { more });
            // Zero would mean that it was not measured.
            session.header[header::CPU_NS].raise(1);
            session.header[header::PEAK_BYTES].set(peak_bytes);
        }
        Some(tick)
    }

    /// For a reset, just after a beat.
    pub fn forget_usage(&self, session: &Session) {
        self.threads.contacts.iter().for_each(Contact::forget_waiting);
        session.header[header::CPU_NS].set(session.header[header::CPU_NS].get().min(1));
    }

    /// In a forked child. Its sites stay as they are, so its next probe starts a session of its own.
    fn leave_parents_session(&mut self, is_whole: bool) {
        local::forget_this_thread();
        let control = Control { finished: self.control.finished, ..Control::START };
        self.session.inspect(|session| session.abandon());
        forward::loaded().inspect(|back_ends| back_ends.forget_ranges());
        if is_whole {
            (self.session, self.store, self.threads, self.control) = (None, None, self.threads.for_child(), control);
            self.objects = Objects::new();
        } else {
            *self = Self::new(Threads::new(self.threads.next_number), control);
        }
        self.tasks = TaskPool::for_child();
    }
}

/// Until the child has let go of its parent's file, neither signal handlers nor other fork hooks may record.
struct Fork {
    _recorder: local::SetAside,
    _signals: sys::Delayed,
}

thread_local! {
    /// Set inside `fork`. It has no destructor, so that it works at any time in a thread's life.
    static FORK: Cell<Option<ManuallyDrop<Fork>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    let signals = sys::delay_signals();
    if lock::begin_fork() {
        FORK.set(Some(ManuallyDrop::new(Fork { _recorder: local::set_aside(), _signals: signals })));
    }
}

extern "C" fn in_parent() {
    let Some(_fork) = FORK.take().map(ManuallyDrop::into_inner) else { return };
    lock::end_fork_in_parent();
}

extern "C" fn in_child() {
    let Some(_fork) = FORK.take().map(ManuallyDrop::into_inner) else { return };
    let is_whole = lock::end_fork_in_child();
    lock().into_iter().for_each(|mut shared| shared.leave_parents_session(is_whole));
}
