//! The process: its variables, its clocks, and hooks into its life.

use std::ffi::{CStr, c_void};
use std::num::NonZeroUsize;
use std::{mem, ptr};

use super::{checked, flavour, keeping_errno, until_nul};

pub(super) const HEARTBEAT_NAME: &CStr = c"probe-heartbeat";

/// Looks at an environment variable.
pub fn with_variable<R>(name: &CStr, look: impl FnOnce(&[u8]) -> R) -> Option<R> {
    // SAFETY: the value ends in a zero byte. Whoever changes variables while other threads run answers for the race.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        (!value.is_null()).then(|| look(CStr::from_ptr(value).to_bytes()))
    }
}

#[inline]
fn clock_ns(clock: libc::clockid_t) -> u64 {
    // SAFETY: zeros are a valid `timespec`, which the call fills in. It cannot fail for these clocks.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        libc::clock_gettime(clock, &mut time);
        time
    };
    (time.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec as u64)
}

#[inline]
pub fn monotonic_ns() -> u64 {
    clock_ns(libc::CLOCK_MONOTONIC)
}

pub fn unix_ns() -> u64 {
    clock_ns(libc::CLOCK_REALTIME)
}

/// May end early, at a signal.
pub fn sleep(nanos: u64) {
    // SAFETY: zeros are a valid `timespec`, and the remainder may be null.
    keeping_errno(|| unsafe {
        let mut time: libc::timespec = mem::zeroed();
        (time.tv_sec, time.tv_nsec) = ((nanos / 1_000_000_000) as _, (nanos % 1_000_000_000) as _);
        libc::nanosleep(&time, ptr::null_mut())
    });
}

pub fn process_id() -> u32 {
    std::process::id()
}

pub fn host_name(buffer: &mut [u8]) -> &[u8] {
    // SAFETY: the length is the buffer's.
    let _ = checked(|| unsafe { libc::gethostname(buffer.as_mut_ptr().cast(), buffer.len()) });
    until_nul(buffer)
}

pub fn at_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a safe function.
    keeping_errno(|| unsafe { libc::atexit(hook) });
}

pub fn at_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the hooks are safe functions.
    keeping_errno(|| unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
}

/// A hook for the end of threads. It runs after Rust's thread-local destructors, and again if it is armed again. Its
/// argument's address is the `note` that it was armed with.
#[derive(Clone, Copy)]
pub struct ThreadEnd(libc::pthread_key_t);

impl ThreadEnd {
    pub fn new(hook: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: the hook is a safe function, and this library is never unloaded once it records.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
    }

    pub fn arm_for_this_thread(self, note: NonZeroUsize) {
        // SAFETY: the key is live, and its value is never followed.
        keeping_errno(|| unsafe { libc::pthread_setspecific(self.0, ptr::without_provenance(note.get())) });
    }
}

/// Starts a detached thread that takes no signal meant for the program. Returns whether it could.
pub fn spawn_quiet(work: fn()) -> bool {
    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        flavour::name_this_thread(HEARTBEAT_NAME);
        // SAFETY: this is the function that `spawn_quiet` passed.
        let work: fn() = unsafe { mem::transmute(work) };
        work();
        ptr::null_mut()
    }
    // SAFETY: the sets are initialised before they are read, and the mask is put back.
    keeping_errno(|| unsafe {
        let [mut all, mut before]: [libc::sigset_t; 2] = mem::zeroed();
        let mut thread = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let started = libc::pthread_create(&mut thread, ptr::null(), run, work as *mut c_void);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        started == 0 && libc::pthread_detach(thread) == 0
    })
}

/// If this code is in a shared library, keeps that loaded: its hooks, its thread and its names outlive a `dlclose`.
pub fn pin_library() {
    // SAFETY: zeros are a valid `Dl_info`, and `RTLD_NOLOAD` runs no code. The handle is leaked, which is the pin.
    keeping_errno(|| unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        if libc::dladdr(pin_library as *const c_void, &mut found) != 0
            && !found.dli_fname.is_null()
            && !flavour::is_main_program(found.dli_fbase)
            && libc::dlopen(found.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE).is_null()
        {
            // The main program is no library; the program must not find our error as its own.
            libc::dlerror();
        }
    });
}
