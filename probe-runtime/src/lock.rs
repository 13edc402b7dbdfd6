//! The one lock of the cold paths, around the one [`State`].
//!
//! Its holder only ever waits for the kernel, never for the program, so waiting for it cannot deadlock. Signals wait
//! while it is held, so that a handler may record, fork or exit. A thread that still meets it twice is refused.
//!
//! A fork does not hold it, because `fork` waits for the locks of allocators, under which a thread may meet a probe.
//! Other threads merely stand back for a while, so that the child all but always gets a whole state.

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};

use crate::state::State;
use crate::{recorder, sys};

/// How long threads stand back for a fork, which may be waiting for one of them.
const PATIENCE_NS: u64 = 1_000_000_000;

struct Shared(UnsafeCell<State>);

// SAFETY: the state is reached only through `Held`. What leaves it with `Cell`s inside is either read for its
// immutable fields alone (probes), or is given to one thread at a time (recorders).
unsafe impl Sync for Shared {}

static STATE: Shared = Shared(UnsafeCell::new(State::new()));
static TAKEN: AtomicBool = AtomicBool::new(false);
/// How many threads are inside `fork`.
static FORKS: AtomicUsize = AtomicUsize::new(0);
/// A thread has lost patience, and none stands back again until the forks have ended.
static FORK_IS_STUCK: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HOLDING: Cell<bool> = const { Cell::new(false) };
    /// Set inside `fork`. It has no destructor, so that it works at any time in a thread's life.
    static FORKING: Cell<Option<ManuallyDrop<Fork>>> = const { Cell::new(None) };
}

/// The state, locked.
pub struct Held {
    _signals: sys::Delayed,
}

/// `None` if this thread holds the lock already, or is inside `fork`.
pub fn lock() -> Option<Held> {
    let signals = sys::delay_signals();
    if is_forking() || HOLDING.replace(true) {
        return None;
    }
    compiler_fence(SeqCst);
    // Threads that come first together each add the hooks, since none may go on before they are there.
    static FORK_IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if !FORK_IS_WATCHED.load(Acquire) {
        sys::at_fork(before_fork, in_parent, in_child);
        FORK_IS_WATCHED.store(true, Release);
    }
    let mut first_met_fork = None;
    let mut may_go = || FORKS.load(SeqCst) == 0 || fork_is_stuck(*first_met_fork.get_or_insert_with(sys::monotonic_ns));
    wait_until(|| {
        let taken = may_go() && !TAKEN.load(Relaxed) && !TAKEN.swap(true, SeqCst);
        // A fork that began just now may have seen the lock free.
        let kept = taken && may_go();
        if taken && !kept {
            TAKEN.store(false, Release);
        }
        kept
    });
    Some(Held { _signals: signals })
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
        if attempts < 200 { std::hint::spin_loop() } else { sys::sleep(20_000) }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        TAKEN.store(false, Release);
        compiler_fence(SeqCst);
        HOLDING.set(false);
    }
}

impl Deref for Held {
    type Target = State;

    fn deref(&self) -> &State {
        // SAFETY: there is one `Held` at a time.
        unsafe { &*STATE.0.get() }
    }
}

impl DerefMut for Held {
    fn deref_mut(&mut self) -> &mut State {
        // SAFETY: there is one `Held` at a time, and it is borrowed mutably.
        unsafe { &mut *STATE.0.get() }
    }
}

/// Until the child has let go of its parent's file, neither signal handlers nor other fork hooks may record.
struct Fork {
    _recorder: recorder::SetAside,
    _signals: sys::Delayed,
}

fn is_forking() -> bool {
    let fork = FORKING.take();
    let forking = fork.is_some();
    FORKING.set(fork);
    forking
}

extern "C" fn before_fork() {
    let signals = sys::delay_signals();
    if !HOLDING.get() && !is_forking() {
        FORKING.set(Some(ManuallyDrop::new(Fork { _recorder: recorder::set_aside(), _signals: signals })));
        FORKS.fetch_add(1, SeqCst);
        wait_until(|| !TAKEN.load(SeqCst));
    }
}

extern "C" fn in_parent() {
    let Some(_fork) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    if FORKS.fetch_sub(1, SeqCst) == 1 {
        FORK_IS_STUCK.store(false, Relaxed);
    }
}

extern "C" fn in_child() {
    let Some(_fork) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    // Otherwise the lock's holder was only about to see the fork, and to stand back.
    let was_changing = TAKEN.swap(false, SeqCst) && FORK_IS_STUCK.load(Relaxed);
    FORK_IS_STUCK.store(false, Relaxed);
    FORKS.store(0, SeqCst);
    if let Some(mut state) = lock() {
        state.leave_parents_session();
        if was_changing {
            state.start_afresh();
        }
    }
}
