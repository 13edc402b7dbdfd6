//! The one lock of the cold paths, and the values that it guards.
//!
//! Its holder only ever waits for the kernel, never for the program, so waiting for it cannot deadlock. Signals wait
//! while it is held, so that a handler may record, fork or exit. A thread that still meets it twice is refused.
//!
//! A fork does not hold it, because `fork` waits for the locks of allocators, under which a thread may meet a probe.
//! Other threads merely stand back for a while, so that the child all but always gets a whole state.

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, compiler_fence};

use crate::sys;

/// Tries before a thread gives up its core. The lock is mostly held for less time than a sleep takes.
const SPINS: u32 = 200;
/// How long threads stand back for a fork, which may be waiting for one of them.
const PATIENCE_NS: u64 = 1_000_000_000;

/// A value that only the holder of the lock can reach.
pub struct Guarded<T>(UnsafeCell<T>);

// SAFETY: the value is reached only through `Held`. What leaves it with `Cell`s inside is either read for its
// immutable fields alone (probes), or is given to one thread at a time (recorders).
unsafe impl<T> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub fn get<'a>(&'a self, _: &'a Held) -> &'a T {
        // SAFETY: there is one `Held` at a time, and `get_mut` needs it for itself.
        unsafe { &*self.0.get() }
    }

    pub fn get_mut<'a>(&'a self, _: &'a mut Held) -> &'a mut T {
        // SAFETY: there is one `Held` at a time, and it is borrowed mutably.
        unsafe { &mut *self.0.get() }
    }
}

/// One while the lock is held. It is a number, since the system lets threads sleep on those.
static TAKEN: AtomicU32 = AtomicU32::new(0);
/// How many threads are asleep on it, or about to be.
static SLEEPERS: AtomicUsize = AtomicUsize::new(0);
/// How many threads are inside `fork`.
static FORKS: AtomicUsize = AtomicUsize::new(0);
/// A thread has lost patience, and none stands back again until the forks have ended.
static FORK_IS_STUCK: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HOLDING: Cell<bool> = const { Cell::new(false) };
    static FORKING: Cell<bool> = const { Cell::new(false) };
}

/// Proof that this thread has the lock.
pub struct Held {
    _signals: sys::Delayed,
    /// Last, so that a write that blocks can be interrupted.
    warnings: sys::Warnings,
}

/// `None` if this thread holds the lock already, or is inside `fork`.
///
/// `watch_forks` is called before the lock is first taken. It must see to it that [`begin_fork`] and its two ends are.
pub fn lock(watch_forks: fn()) -> Option<Held> {
    let signals = sys::delay_signals();
    if FORKING.get() || HOLDING.replace(true) {
        return None;
    }
    compiler_fence(SeqCst);
    // Threads that come first together each add the hooks, since none may go on before they are there.
    static FORK_IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if !FORK_IS_WATCHED.load(Acquire) {
        watch_forks();
        FORK_IS_WATCHED.store(true, Release);
    }
    let mut first_met_fork = None;
    let mut may_go = || FORKS.load(SeqCst) == 0 || fork_is_stuck(*first_met_fork.get_or_insert_with(sys::monotonic_ns));
    wait_until(|| {
        let taken = may_go() && TAKEN.load(Relaxed) == 0 && TAKEN.swap(1, SeqCst) == 0;
        // A fork that began just now may have seen the lock free.
        let kept = taken && may_go();
        if taken && !kept {
            release();
        }
        kept
    });
    sys::hold_warnings_back();
    Some(Held { _signals: signals, warnings: sys::Warnings::default() })
}

fn release() {
    TAKEN.store(0, SeqCst);
    if SLEEPERS.load(SeqCst) > 0 {
        sys::wake_one(&TAKEN);
    }
}

fn fork_is_stuck(waiting_since: u64) -> bool {
    if sys::monotonic_ns() - waiting_since > PATIENCE_NS {
        FORK_IS_STUCK.store(true, Relaxed);
    }
    FORK_IS_STUCK.load(Relaxed)
}

fn wait_until(mut done: impl FnMut() -> bool) {
    let mut attempts = 0u32;
    while !done() {
        attempts = attempts.saturating_add(1);
        if attempts < SPINS {
            std::hint::spin_loop();
        } else if FORKS.load(SeqCst) > 0 {
            // The end of a fork, or of the patience with it, wakes nobody.
            sys::sleep(20_000);
        } else {
            SLEEPERS.fetch_add(1, SeqCst);
            sys::sleep_while(&TAKEN, 1);
            SLEEPERS.fetch_sub(1, SeqCst);
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.warnings = sys::take_warnings();
        release();
        compiler_fence(SeqCst);
        HOLDING.set(false);
    }
}

/// Has other threads stand back. Returns `false`, having done nothing, if this thread holds the lock or is forking.
pub fn begin_fork() -> bool {
    if HOLDING.get() || FORKING.replace(true) {
        return false;
    }
    FORKS.fetch_add(1, SeqCst);
    wait_until(|| TAKEN.load(SeqCst) == 0);
    true
}

pub fn end_fork_in_parent() {
    FORKING.set(false);
    if FORKS.fetch_sub(1, SeqCst) == 1 {
        FORK_IS_STUCK.store(false, Relaxed);
    }
}

/// Frees the lock. Returns whether the guarded values are whole: a thread that lost patience may have been changing
/// them.
pub fn end_fork_in_child() -> bool {
    FORKING.set(false);
    // Otherwise the lock's holder was only about to see the fork, and to stand back.
    let was_changing = TAKEN.swap(0, SeqCst) == 1 && FORK_IS_STUCK.load(Relaxed);
    FORK_IS_STUCK.store(false, Relaxed);
    FORKS.store(0, SeqCst);
    SLEEPERS.store(0, SeqCst);
    !was_changing
}
