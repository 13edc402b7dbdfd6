//! Timers that stop a thread after so much of its CPU time.
//!
//! The *tick timer* needs no privilege, but fires only at the scheduler's tick. Where `perf_event` is allowed, the *fine
//! timer* takes over the time in the program's own code, and the tick timer keeps that in the kernel.
//!
//! Neither breaks into a system call, so the program sees no `EINTR`: their signal is raised while the thread is in its
//! own code, or on its way back there. The signal is `SIGURG`, which leaves `SIGPROF` to the program. It is ignored by
//! default, so one that is pending at an `exec` does no harm.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use super::perf::{self, Attributes, Page};
use crate::sys::platform::flavour::thread_id;
use crate::sys::platform::signals::{all_but_faults, has};
use crate::sys::platform::{Delayed, checked, cpu_ns, file, keeping_errno, until_nul};
use crate::sys::{Interrupt, Refusal};

const SIGNAL: c_int = libc::SIGURG;
/// The calling thread's CPU time with and without that in the kernel, as the ticks have found it.
const ALL_TICKS: libc::clockid_t = -4;
const USER_TICKS: libc::clockid_t = -3;
const TASK_CLOCK: u64 = 1;
const SET_SIGNAL: c_int = 10;
const SET_OWNER: c_int = 15;
const OWNER_IS_THREAD: c_int = 0;
const POLL_IN: c_int = 1;
/// A signal that was blocked for long says nothing of where all that time went.
const MOST_INTERVALS_IN_A_SAMPLE: u64 = 4;

static LISTENER: OnceLock<fn(Interrupt)> = OnceLock::new();

extern "C" fn handle(_: c_int, about: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both to a handler with `SA_SIGINFO`.
    let (cause, registers) = unsafe { ((*about).si_code, &(*context.cast::<libc::ucontext_t>()).uc_mcontext) };
    #[cfg(target_arch = "x86_64")]
    let address = registers.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    let address = registers.pc as usize;
    if let Some(listener) = LISTENER.get().filter(|_| [libc::SI_TIMER, POLL_IN].contains(&cause)) {
        keeping_errno(|| listener(Interrupt { address, is_fine: cause == POLL_IN }));
    }
}

fn handler() -> usize {
    handle as *const () as usize
}

fn present_action() -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, which the call fills in. It changes nothing.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(SIGNAL, ptr::null(), &mut action);
        action
    }
}

/// Has `listener` called in a signal handler whenever a timer fires. No other handler interrupts it.
pub fn on_interrupt(listener: fn(Interrupt)) -> Result<(), Refusal> {
    let mut action = present_action();
    if ![libc::SIG_DFL, libc::SIG_IGN, handler()].contains(&action.sa_sigaction) {
        return Err(Refusal::SignalTaken);
    }
    LISTENER.get_or_init(|| listener);
    // Not on the signal stack, which Rust makes just large enough for its own handler.
    (action.sa_sigaction, action.sa_flags) = (handler(), libc::SA_SIGINFO | libc::SA_RESTART);
    all_but_faults(&mut action.sa_mask);
    // SAFETY: the handler has the signature that the flags say.
    checked(|| unsafe { libc::sigaction(SIGNAL, &action, ptr::null_mut()) }).map(drop).map_err(Refusal::Other)
}

/// Older kernels raise a timer's signal at once, also inside a system call. There only the program's own code is timed.
pub fn samples_kernel() -> bool {
    // SAFETY: zeros are a valid `utsname`, which the call fills in.
    let release = unsafe {
        let mut names: libc::utsname = mem::zeroed();
        libc::uname(&mut names);
        names.release.map(|character| character.to_ne_bytes()[0])
    };
    let mut numbers = until_nul(&release).split(|byte| !byte.is_ascii_digit());
    let version = [(); 2].map(|()| str::from_utf8(numbers.next()?).ok()?.parse::<u32>().ok());
    version >= if cfg!(target_arch = "x86_64") { [5, 9] } else { [5, 16] }.map(Some)
}

/// Those of one thread. They stop when this is dropped.
pub struct Timers {
    tick_timer: c_int,
    clock: libc::clockid_t,
    /// The interval of the tick timer as it really is.
    coarse_ns: u64,
    /// With its period, if it is of use and allowed.
    fine: Option<(Page, u64)>,
    /// The tick timer's clock and [`USER_TICKS`], when it last fired.
    latest: [u64; 2],
}

impl Timers {
    /// `None` if the system refuses, or the program has blocked or taken the signal.
    pub fn start(interval_ns: u64, signals: &Delayed) -> Option<Self> {
        if has(&signals.before, SIGNAL) || present_action().sa_sigaction != handler() {
            return None;
        }
        let (clock, tick_ns) = (if samples_kernel() { ALL_TICKS } else { USER_TICKS }, tick_ns()?);
        // An odd period keeps step neither with the tick nor with a loop of the program.
        let period = (interval_ns < tick_ns).then(|| interval_ns + interval_ns / 61);
        let fine = period.and_then(start_fine_timer).zip(period);
        let latest = [cpu_ns(clock)?, cpu_ns(USER_TICKS)?];
        let timers =
            Self { tick_timer: create_timer(clock)?, clock, coarse_ns: interval_ns.max(tick_ns), fine, latest };
        let time =
            |nanos: u64| libc::timespec { tv_sec: (nanos / 1_000_000_000) as _, tv_nsec: (nanos % 1_000_000_000) as _ };
        let plan = libc::itimerspec { it_interval: time(interval_ns), it_value: time(1) };
        // SAFETY: the call only reads the plan.
        checked(|| unsafe { libc::syscall(libc::SYS_timer_settime, timers.tick_timer, 0, &plan, 0usize) }).ok()?;
        Some(timers)
    }

    /// The CPU time that an interrupt stands for. Zero if the other timer has that.
    pub fn weight(&mut self, interrupt: Interrupt) -> u64 {
        if interrupt.is_fine {
            return self.fine.as_ref().map_or(0, |&(_, period)| period);
        }
        let now = [self.clock, USER_TICKS].map(|clock| cpu_ns(clock).unwrap_or(0));
        let before = mem::replace(&mut self.latest, now);
        let [all, user] = [0, 1].map(|clock| now[clock].saturating_sub(before[clock]));
        let nanos = match all.saturating_sub(user) {
            _ if self.fine.is_none() => all,
            in_kernel if in_kernel > user => in_kernel,
            _ => 0,
        };
        nanos.min(self.coarse_ns.saturating_mul(MOST_INTERVALS_IN_A_SAMPLE))
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        // SAFETY: the call touches no memory.
        let _ = checked(|| unsafe { libc::syscall(libc::SYS_timer_delete, self.tick_timer) });
    }
}

fn tick_ns() -> Option<u64> {
    let mut step = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only the step.
    checked(|| unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut step) }).ok()?;
    Some(step.tv_nsec as u64)
}

/// By the system call, since the C library's function may allocate.
fn create_timer(clock: libc::clockid_t) -> Option<c_int> {
    let mut timer: c_int = 0;
    // SAFETY: zeros are a valid `sigevent`. The call reads that, and writes only the timer's id.
    unsafe {
        let mut event: libc::sigevent = mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
        event.sigev_notify_thread_id = thread_id();
        checked(|| libc::syscall(libc::SYS_timer_create, clock, &event, &raw mut timer)).ok().map(|_| timer)
    }
}

/// It keeps no descriptor, which the program could close or run short of.
fn start_fine_timer(period: u64) -> Option<Page> {
    let flags = perf::EXCLUDE_KERNEL | perf::EXCLUDE_HYPERVISOR;
    let attributes = Attributes { kind: perf::SOFTWARE, config: TASK_CLOCK, period, flags, ..Attributes::default() };
    let (descriptor, owner) = (perf::open(attributes).ok()?, [OWNER_IS_THREAD, thread_id()]);
    // SAFETY: only the first call touches memory, and it reads an `f_owner_ex`, which is these two numbers.
    let signals = unsafe {
        checked(|| libc::fcntl(descriptor, SET_OWNER, &owner))
            .and_then(|_| checked(|| libc::fcntl(descriptor, SET_SIGNAL, SIGNAL)))
            .and_then(|_| checked(|| libc::fcntl(descriptor, libc::F_SETFL, libc::O_ASYNC)))
    };
    let page = signals.ok().and_then(|_| Page::map(descriptor));
    file::close(descriptor);
    page
}
