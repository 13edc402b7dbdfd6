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
    before: libc::sigset_t,
    stays_on_its_thread: PhantomData<*const ()>,
}

fn block(choose: impl FnOnce(&mut libc::sigset_t)) -> Delayed {
    // SAFETY: both sets are initialised before they are read.
    keeping_errno(|| unsafe {
        let [mut chosen, mut before]: [libc::sigset_t; 2] = mem::zeroed();
        libc::sigemptyset(&mut chosen);
        choose(&mut chosen);
        libc::pthread_sigmask(libc::SIG_BLOCK, &chosen, &mut before);
        Delayed { before, stays_on_its_thread: PhantomData }
    })
}

impl Drop for Delayed {
    fn drop(&mut self) {
        // SAFETY: the set is one that the system filled in.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, ptr::null_mut()) };
    }
}

fn has(set: &libc::sigset_t, signal: c_int) -> bool {
    // SAFETY: the set is initialised.
    keeping_errno(|| unsafe { libc::sigismember(set, signal) }) == 1
}

/// Keeps the program's handlers off this thread for a moment, but for those of faults.
pub fn delay_signals() -> Delayed {
    // SAFETY: the set is initialised.
    block(|set| unsafe {
        libc::sigfillset(set);
        for fault in FAULTS {
            libc::sigdelset(set, fault);
        }
    })
}

/// Makes a call whose `error` comes with a deadly `signal`, and swallows that signal.
pub(super) fn without_signal<R>(
    signal: c_int,
    error: c_int,
    call: impl FnOnce() -> Result<R, Errno>,
) -> Result<R, Errno> {
    // SAFETY: the sets are initialised before they are read.
    keeping_errno(|| unsafe {
        let [mut only, mut pending]: [libc::sigset_t; 2] = mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        let _blocked = block(|set| *set = only);
        let result = call();
        let failed = result.as_ref().is_err_and(|found| found.0 == error);
        if failed && libc::sigpending(&mut pending) == 0 && has(&pending, signal) {
            libc::sigwait(&only, &mut 0);
        }
        result
    })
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
