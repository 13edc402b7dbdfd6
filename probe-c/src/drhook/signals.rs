//! Prints the open regions at a signal, and then lets the signal do what it would have done.
//!
//! The handler neither allocates nor locks. It saves nothing: the run file is mapped, or has its checkpoints.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use libc::{SIG_DFL, SIG_IGN, sigaction, siginfo_t};
use probe::host;

use super::calls::print_stack;

/// Linux's last; other systems refuse the numbers that they lack.
pub const LAST: c_int = 64;

macro_rules! fatal {
    ($($signal:ident),*) => {
        /// Those that DrHook catches by default.
        pub const FATAL: [c_int; 12] = [$(libc::$signal),*];
        const NAMES: [&str; 12] = [$(concat!(" (", stringify!($signal), ")")),*];
    };
}

fatal!(SIGABRT, SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS);

/// These end no process, and a handler in the place of their default would change what they do.
const HARMLESS: [c_int; 7] =
    [libc::SIGCHLD, libc::SIGCONT, libc::SIGURG, libc::SIGWINCH, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// A stack overflow raises these, so only they need the thread's spare stack.
const AT_OVERFLOW: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

/// The program is ending through `drhook_abort`, which has printed the regions.
pub static ABORTING: AtomicBool = AtomicBool::new(false);

static BEFORE: [OnceLock<sigaction>; LAST as usize + 1] = [const { OnceLock::new() }; _];

pub fn install(signals: &[c_int]) {
    for &signal in signals.iter().filter(|signal| !HARMLESS.contains(signal)) {
        // SAFETY: zeros are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: sigaction = mem::zeroed();
            let is_heeded = sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction != SIG_IGN;
            if is_heeded && BEFORE[signal as usize].set(action).is_ok() {
                // The mask and the other flags stay, so that an earlier handler runs as it was meant to.
                action.sa_sigaction = handle as *const () as usize;
                action.sa_flags |= libc::SA_SIGINFO;
                if AT_OVERFLOW.contains(&signal) {
                    action.sa_flags |= libc::SA_ONSTACK;
                }
                sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(before) = BEFORE.get(signal as usize).and_then(OnceLock::get) else { return };
    if host::signal_stack_lacks(SpareStack::BYTES_TO_PRINT) {
        host::write_stderr(b"probe: this thread's signal stack is too small to list its open regions on\n");
    } else if !ABORTING.load(Relaxed) {
        explain(signal);
    }
    // SAFETY: these calls are async-signal-safe, and an earlier handler is called in the form that its flags declare.
    unsafe {
        match before.sa_sigaction {
            SIG_DFL => {
                libc::signal(signal, SIG_DFL);
                libc::raise(signal);
            }
            earlier if before.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(earlier)(
                    signal, info, context,
                );
            }
            earlier => mem::transmute::<usize, extern "C" fn(c_int)>(earlier)(signal),
        }
    }
}

/// Apart, so that the handler's own frame stays small.
#[inline(never)]
fn explain(signal: c_int) {
    let name = FATAL.iter().position(|&fatal| fatal == signal).map_or("", |at| NAMES[at]);
    let hint = if signal == libc::SIGFPE { "; DR_HOOK_TRAPFPE=0 turns floating-point traps off" } else { "" };
    print_stack(format_args!("probe: process {} got signal {signal}{name}{hint}\n", std::process::id()));
}

/// Room for the handler on a thread whose own stack has overflowed.
pub struct SpareStack(Vec<u8>);

impl SpareStack {
    /// Enough for gfortran's handler too, which walks the stack. It is untouched until then.
    const BYTES: usize = 256 << 10;
    /// With a margin, in a build without optimisation.
    const BYTES_TO_PRINT: usize = 16 << 10;

    fn current() -> libc::stack_t {
        // SAFETY: zeros are a valid `stack_t`, which the call fills in.
        unsafe {
            let mut current = mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut current);
            current
        }
    }

    /// `None` if the thread has as large a one already. Rust gives its threads 8 kB, half of which the kernel may take.
    pub fn install() -> Option<Self> {
        let current = Self::current();
        (current.ss_flags & libc::SS_DISABLE != 0 || current.ss_size < Self::BYTES).then_some(())?;
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(Self::BYTES).ok()?;
        let stack = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: Self::BYTES };
        // SAFETY: the room lasts until `drop` has taken it back from the system.
        (unsafe { libc::sigaltstack(&stack, ptr::null_mut()) } == 0).then_some(Self(room))
    }
}

impl Drop for SpareStack {
    fn drop(&mut self) {
        let current = Self::current();
        let none = libc::stack_t { ss_flags: libc::SS_DISABLE, ..current };
        // SAFETY: the call only reads its argument.
        if current.ss_sp == self.0.as_mut_ptr().cast() && unsafe { libc::sigaltstack(&none, ptr::null_mut()) } != 0 {
            // A handler that calls `exit` is still running on it.
            mem::forget(mem::take(&mut self.0));
        }
    }
}
