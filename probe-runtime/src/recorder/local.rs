//! Finds this thread's recorder, and keeps it from being entered twice at once.
//!
//! While a recorder works, it is marked as busy. A signal handler that interrupts it leaves it alone, and that
//! handler's probes are counted as missed. These thread-locals have no destructors, so they work at any time in a
//! thread's life.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use super::{Recorder, is_on};
use crate::catalog::Site;
use crate::sys;

#[derive(Clone, Copy)]
enum Role {
    Unattached,
    Attached(&'static Recorder),
    /// The thread is doing the recorder's own work, which is not the program's to record.
    Suspended,
}

thread_local! {
    static READY: Cell<Option<&'static Recorder>> = const { Cell::new(None) };
    static ROLE: Cell<Role> = const { Cell::new(Role::Unattached) };
}

/// This thread's recorder, at work.
#[repr(transparent)]
pub(super) struct Busy(&'static Recorder);

impl Busy {
    #[inline(always)]
    fn new(recorder: &'static Recorder) -> Self {
        recorder.busy.set(true);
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
        self.0.busy.set(false);
    }
}

/// The recorder, if the thread has one that is free. It may have missed a change of the control.
#[inline(always)]
pub(super) fn ready() -> Option<Busy> {
    READY.with(Cell::get).filter(|recorder| !recorder.busy.get()).map(Busy::new)
}

/// For a signal handler that keeps away from all that a probe may be changing.
pub(super) fn even_if_busy() -> Option<&'static Recorder> {
    READY.get()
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
            READY.set(Some(recorder));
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
    SetAside(READY.take())
}

impl Drop for SetAside {
    fn drop(&mut self) {
        // A forked child has forgotten its parent's recorder.
        if matches!(ROLE.get(), Role::Attached(_)) {
            READY.set(self.0);
        }
    }
}

pub fn forget_this_thread() {
    READY.set(None);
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
                READY.set(self.1);
            }
        }
    }

    let _resume = Resume(ROLE.replace(Role::Suspended), READY.take());
    compiler_fence(SeqCst);
    work()
}

pub fn is_suspended() -> bool {
    matches!(ROLE.get(), Role::Suspended)
}

/// Whether this thread is inside the recorder already.
pub(super) fn is_busy() -> bool {
    !matches!(ROLE.get(), Role::Unattached) && READY.get().is_none_or(|recorder| recorder.busy.get())
}

/// Looks at this thread's recorder, if it has one, with its probes off.
pub fn inspect<R>(look: impl FnOnce(&Recorder) -> R) -> Option<R> {
    let Role::Attached(recorder) = ROLE.get() else { return None };
    Some(suspended(|| look(recorder)))
}

/// Runs `work` with another recorder in the place of this thread's.
pub(super) fn lend(recorder: &'static Recorder, work: impl FnOnce()) {
    suspended(|| {
        READY.set(Some(recorder));
        work();
    });
}
