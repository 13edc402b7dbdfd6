//! Signals: keeping them from the recorder's cold paths, and swallowing those that its own calls raise.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::{mem, ptr};

use super::{Errno, flavour, keeping_errno};

/// The processor or the kernel raises these at an instruction, and kills a thread that has them blocked.
const FAULTS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];
/// Linux's last; other systems refuse the numbers that they lack.
const LAST_SIGNAL: c_int = 64;

/// While this lives, signals for its thread wait.
pub struct Delayed {
    pub(super) before: libc::sigset_t,
    stays_on_its_thread: PhantomData<*const ()>,
}

#[inline(never)]
fn block(choose: impl FnOnce(&mut libc::sigset_t)) -> Delayed {
    // SAFETY: both sets are initialised before they are read.
    unsafe {
        let (mut chosen, mut before) = (mem::zeroed(), mem::zeroed());
        keeping_errno(|| {
            libc::sigemptyset(&mut chosen);
            choose(&mut chosen);
            libc::pthread_sigmask(libc::SIG_BLOCK, &chosen, &mut before);
        });
        Delayed { before, stays_on_its_thread: PhantomData }
    }
}

impl Drop for Delayed {
    fn drop(&mut self) {
        // SAFETY: the set is one that the system filled in.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, ptr::null_mut()) };
    }
}

pub(super) fn has(set: &libc::sigset_t, signal: c_int) -> bool {
    // SAFETY: the set is initialised.
    keeping_errno(|| unsafe { libc::sigismember(set, signal) }) == 1
}

/// Keeps the program's handlers off this thread for a moment, but for those of faults.
pub fn delay_signals() -> Delayed {
    block(all_but_faults)
}

pub(super) fn all_but_faults(set: &mut libc::sigset_t) {
    // SAFETY: the set is initialised.
    unsafe {
        libc::sigfillset(set);
        for fault in FAULTS {
            libc::sigdelset(set, fault);
        }
    }
}

/// Makes a call that writes, and swallows the deadly signal that comes with a broken pipe or a file that is too large.
pub(super) fn without_write_signals<R>(call: impl FnOnce() -> Result<R, Errno>) -> Result<R, Errno> {
    // SAFETY: the set is initialised.
    let _blocked = block(|set| unsafe {
        libc::sigaddset(set, libc::SIGPIPE);
        libc::sigaddset(set, libc::SIGXFSZ);
    });
    let result = call();
    match result {
        Err(Errno(libc::EPIPE)) => swallow(libc::SIGPIPE),
        Err(Errno(libc::EFBIG)) => swallow(libc::SIGXFSZ),
        _ => {}
    }
    result
}

/// Takes a blocked signal, if it is pending.
#[inline(never)]
fn swallow(signal: c_int) {
    // SAFETY: the set is initialised before it is read.
    keeping_errno(|| unsafe {
        let mut set = mem::zeroed();
        if libc::sigpending(&mut set) == 0 && has(&set, signal) {
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, signal);
            libc::sigwait(&set, &mut 0);
        }
    });
}

fn signal_stack() -> libc::stack_t {
    // SAFETY: zeros are a valid `stack_t`, which the call fills in. It cannot fail.
    unsafe {
        let mut current = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut current);
        current
    }
}

/// Whether this thread has a stack for signal handlers.
pub fn has_signal_stack() -> bool {
    signal_stack().ss_flags & libc::SS_DISABLE == 0
}

/// Whether this runs on a signal stack that has less than so many bytes left.
pub fn signal_stack_lacks(bytes: usize) -> bool {
    let current = signal_stack();
    current.ss_flags & libc::SS_ONSTACK != 0 && (&raw const current).addr().wrapping_sub(current.ss_sp.addr()) < bytes
}

/// Whether a signal has interrupted this thread, perhaps inside `malloc`.
///
/// A handler runs with its signal blocked. So do many plain threads, and only then is the stack walked to tell.
pub fn is_in_signal_handler() -> bool {
    let mask = block(|_| {}).before;
    // SAFETY: zeros are a valid `sigaction`, which the call fills in. It changes nothing.
    let is_handled = |signal| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
    };
    keeping_errno(|| {
        (1..=LAST_SIGNAL).any(|signal| has(&mask, signal) && is_handled(signal)) && flavour::stack_has_signal_frame()
    })
}
