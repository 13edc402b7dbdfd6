//! Finds this thread's recorder, and keeps it from being entered twice at once.
//!
//! While a recorder works, it is marked as busy. A signal handler that interrupts it leaves it alone, and that
//! handler's probes are counted as missed. These thread-locals have no destructors, so they work at any time in a
//! thread's life.

use std::cell::Cell;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, compiler_fence};

use super::control::route;
use super::{Recorder, is_on};
use crate::catalog::Site;
use crate::sys;
use crate::sys::hint::seldom;

#[derive(Clone, Copy)]
enum Role {
    Unattached,
    Attached(&'static Recorder),
    /// The thread is doing the recorder's own work, which is not the program's to record.
    Suspended,
}

/// What a probe looks at first. It is a recorder's first field.
pub(super) struct Gate {
    /// [`route::BUSY`] while the recorder is at work, and else zero. It is atomic because threads share [`CLOSED`].
    busy: AtomicU8,
    /// A [`route`]. It is written only under the lock.
    pub route: AtomicU8,
}

impl Gate {
    pub const fn new(route: u8) -> Self {
        Self { busy: AtomicU8::new(0), route: AtomicU8::new(route) }
    }

    #[inline(always)]
    fn is_busy(&self) -> bool {
        self.busy.load(Relaxed) != 0
    }
}

/// The gate of every thread that has no recorder, which spares the hot path a test. It is always busy.
static CLOSED: Gate = Gate { busy: AtomicU8::new(route::BUSY), route: AtomicU8::new(route::SLOW) };

/// A recorder that may be used, or [`CLOSED`].
struct Ready(Cell<*const Gate>);

const _: () = assert!(std::mem::offset_of!(Recorder, gate) == 0);

impl Ready {
    #[inline(always)]
    fn get(&self) -> Option<&'static Recorder> {
        // SAFETY: any other pointer is one to a recorder, from `replace`.
        (!ptr::eq(self.0.get(), &CLOSED)).then(|| unsafe { &*self.0.get().cast() })
    }

    fn replace(&self, recorder: Option<&'static Recorder>) -> Option<&'static Recorder> {
        let before = self.get();
        self.0.set(recorder.map_or(&raw const CLOSED, |recorder| ptr::from_ref(recorder).cast()));
        before
    }
}

#[inline(always)]
fn own() -> Option<&'static Recorder> {
    READY.with(Ready::get)
}

fn replace_own(recorder: Option<&'static Recorder>) -> Option<&'static Recorder> {
    READY.with(|ready| ready.replace(recorder))
}

thread_local! {
    static READY: Ready = const { Ready(Cell::new(&raw const CLOSED)) };
    static ROLE: Cell<Role> = const { Cell::new(Role::Unattached) };
}

/// This thread's recorder, at work.
#[repr(transparent)]
pub(super) struct Busy(&'static Recorder);

impl Busy {
    #[inline(always)]
    fn new(recorder: &'static Recorder) -> Self {
        recorder.gate.busy.store(route::BUSY, Relaxed);
        compiler_fence(SeqCst);
        Self(recorder)
    }
}

impl Deref for Busy {
    type Target = &'static Recorder;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Busy {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        self.0.gate.busy.store(0, Relaxed);
    }
}

/// The recorder, if the thread has one that is free. It may have missed a change of the control.
#[inline(always)]
pub(super) fn ready() -> Option<Busy> {
    let gate = READY.with(|ready| ready.0.get());
    // SAFETY: it points to a gate, and one that is not busy is the start of a recorder.
    unsafe { (!(*gate).is_busy()).then(|| Busy::new(&*gate.cast())) }
}

/// As [`ready`], with its route. One test finds it there, free and on the commonest route.
#[inline(always)]
pub(super) fn routed() -> Option<(Busy, u8)> {
    let pointer = READY.with(|ready| ready.0.get());
    // SAFETY: as in `ready`. `recorder` is called only if the gate was not busy, which `CLOSED` always is.
    let (gate, recorder) = (unsafe { &*pointer }, || Busy(unsafe { &*pointer.cast() }));
    let busy = gate.busy.load(Relaxed);
    gate.busy.store(route::BUSY, Relaxed);
    compiler_fence(SeqCst);
    match busy | gate.route.load(Relaxed) {
        route::STATISTICS => Some((recorder(), route::STATISTICS)),
        route => {
            seldom();
            if route == route::TRACE {
                Some((recorder(), route))
            } else {
                seldom();
                (route < route::BUSY).then(|| (recorder(), route))
            }
        }
    }
}

/// For a signal handler that keeps away from all that a probe may be changing.
pub(super) fn even_if_busy() -> Option<&'static Recorder> {
    own()
}

/// The recorder, up to date, if the thread has one that is free and the run goes on.
#[inline]
pub(super) fn attached() -> Option<Busy> {
    ready().filter(|recorder| recorder.catch_up())
}

/// Applies what has changed now, instead of at this thread's next probe.
pub fn catch_up() {
    drop(attached());
}

/// As [`attached`], if the site is on. A thread gets its recorder here.
#[inline]
pub(super) fn recording(site: &'static Site) -> Option<Busy> {
    is_on(site).then(attaching)?
}

/// As [`attached`], but a thread without a recorder gets one.
#[inline]
pub(super) fn attaching() -> Option<Busy> {
    ready().or_else(attach).filter(|recorder| recorder.catch_up())
}

#[cold]
fn attach() -> Option<Busy> {
    match ROLE.get() {
        Role::Unattached => {
            let signals = sys::delay_signals();
            // A handler may have attached one just now.
            if let Some(recorder) = ready() {
                return Some(recorder);
            }
            let recorder = suspended(|| Recorder::for_this_thread(&signals))?;
            ROLE.set(Role::Attached(recorder));
            replace_own(Some(recorder));
            Some(Busy::new(recorder))
        }
        Role::Attached(interrupted) => ready().or_else(|| interrupted.unless_missed(None)),
        Role::Suspended => None,
    }
}

/// Takes the recorder from its thread for good. A later probe on the thread attaches another.
pub(super) fn detach(release: impl FnOnce(&'static Recorder)) {
    let _signals = sys::delay_signals();
    if let Role::Attached(recorder) = ROLE.get() {
        forget_this_thread();
        suspended(|| release(recorder));
    }
}

/// While this lives, the thread's probes are counted as missed.
pub struct SetAside(Option<&'static Recorder>);

pub fn set_aside() -> SetAside {
    SetAside(replace_own(None))
}

impl Drop for SetAside {
    fn drop(&mut self) {
        // A forked child has forgotten its parent's recorder.
        if matches!(ROLE.get(), Role::Attached(_)) {
            replace_own(self.0);
        }
    }
}

pub fn forget_this_thread() {
    replace_own(None);
    compiler_fence(SeqCst);
    ROLE.set(Role::Unattached);
}

/// Runs `work` with this thread's probes off, because it calls code of the program, such as the allocator.
pub fn suspended<R>(work: impl FnOnce() -> R) -> R {
    struct Resume(Role, Option<&'static Recorder>);

    impl Drop for Resume {
        fn drop(&mut self) {
            compiler_fence(SeqCst);
            // Otherwise `work` has forked, and this is the child, whose thread starts anew.
            if matches!(ROLE.get(), Role::Suspended) {
                ROLE.set(self.0);
                replace_own(self.1);
            }
        }
    }

    let _resume = Resume(ROLE.replace(Role::Suspended), replace_own(None));
    compiler_fence(SeqCst);
    work()
}

pub fn is_suspended() -> bool {
    matches!(ROLE.get(), Role::Suspended)
}

/// Whether this thread is inside the recorder already.
pub(super) fn is_busy() -> bool {
    !matches!(ROLE.get(), Role::Unattached) && own().is_none_or(|recorder| recorder.gate.is_busy())
}

/// Looks at this thread's recorder, if it has one, with its probes off.
pub fn inspect<R>(look: impl FnOnce(&Recorder) -> R) -> Option<R> {
    let Role::Attached(recorder) = ROLE.get() else { return None };
    Some(suspended(|| look(recorder)))
}

/// Runs `work` with another recorder in the place of this thread's.
pub(super) fn lend(recorder: &'static Recorder, work: impl FnOnce()) {
    suspended(|| {
        replace_own(Some(recorder));
        work();
    });
}
