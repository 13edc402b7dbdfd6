//! The one lock of the cold paths, around the one [`State`].
//!
//! Its holder only ever waits for the kernel, never for the program, so waiting for it cannot deadlock. A thread that
//! meets it while holding it, from a signal handler, is refused instead.

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

use crate::state::State;
use crate::sys;

struct Shared(UnsafeCell<State>);

// SAFETY: the state is reached only through `Held`. What leaves it with `Cell`s inside is either read for its
// immutable fields alone (probes), or is given to one thread at a time (recorders).
unsafe impl Sync for Shared {}

static STATE: Shared = Shared(UnsafeCell::new(State::new()));
static TAKEN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HOLDING: Cell<bool> = const { Cell::new(false) };
    static HELD_FOR_FORK: Cell<bool> = const { Cell::new(false) };
}

/// The state, locked.
pub struct Held(PhantomData<*const ()>);

/// `None` if this thread holds the lock already.
pub fn lock() -> Option<Held> {
    if HOLDING.replace(true) {
        return None;
    }
    compiler_fence(SeqCst);
    static FORK_IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if !FORK_IS_WATCHED.swap(true, Relaxed) {
        sys::at_fork(before_fork, in_parent, in_child);
    }
    let mut attempts = 0u32;
    while TAKEN.load(Relaxed) || TAKEN.swap(true, Acquire) {
        attempts = attempts.saturating_add(1);
        if attempts < 200 { std::hint::spin_loop() } else { sys::sleep(20_000) }
    }
    Some(Held(PhantomData))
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

/// Holds the lock across a fork, so that the child gets a whole state and no lock of a thread that it does not have.
extern "C" fn before_fork() {
    HELD_FOR_FORK.set(lock().map(std::mem::forget).is_some());
}

fn held_for_fork() -> Option<Held> {
    HELD_FOR_FORK.take().then(|| Held(PhantomData))
}

extern "C" fn in_parent() {
    drop(held_for_fork());
}

extern "C" fn in_child() {
    if let Some(mut state) = held_for_fork() {
        state.leave_parents_session();
    }
}
