//! A thread that stands still in a function of the C library, while others need the recorder.
//!
//! The functions here take the place of the library's own, which only glibc lets them call in turn.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::thread;

use probe_tests::child::wait_until;

use crate::processes::{childs_work, in_child};
use crate::step;

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "stall-in-calloc" => stall_in_calloc,
        "fork-in-mid-change" => fork_in_mid_change,
        _ => return None,
    })
}

/// Holds up the first thread that comes to it while it is armed.
struct Trap(AtomicU8);

const ARMED: u8 = 1;
const HOLDING: u8 = 2;

impl Trap {
    fn arm(&self) {
        self.0.store(ARMED, SeqCst);
    }

    fn pass(&self) {
        if self.0.compare_exchange(ARMED, HOLDING, SeqCst, SeqCst).is_ok() {
            wait_until(|| self.0.load(SeqCst) != HOLDING);
        }
    }

    fn await_catch(&self) {
        wait_until(|| self.0.load(SeqCst) == HOLDING);
    }

    fn release(&self) {
        self.0.store(0, SeqCst);
    }
}

static IN_CALLOC: Trap = Trap(AtomicU8::new(0));
static IN_GETHOSTNAME: Trap = Trap(AtomicU8::new(0));

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    unsafe extern "C" {
        safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    }
    IN_CALLOC.pass();
    __libc_calloc(count, size)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gethostname(name: *mut c_char, length: usize) -> c_int {
    IN_GETHOSTNAME.pass();
    // SAFETY: zeros are a valid `utsname`, and the caller gives room for `length` bytes.
    unsafe {
        let mut system: libc::utsname = std::mem::zeroed();
        let status = libc::uname(&mut system);
        libc::strncpy(name, system.nodename.as_ptr(), length);
        status
    }
}

/// Past its first 32 keys, `pthread_setspecific` allocates. The allocator's holder then meets a new region.
fn stall_in_calloc() {
    // So that the standard library's own key is among the first.
    thread::spawn(|| ()).join().unwrap();
    // SAFETY: the call writes the key only.
    (0..32).for_each(|_| assert_eq!(unsafe { libc::pthread_key_create(&mut 0, None) }, 0));
    step();
    let stalled = thread::spawn(|| {
        IN_CALLOC.arm();
        step();
    });
    IN_CALLOC.await_catch();
    probe::scope!("meanwhile");
    IN_CALLOC.release();
    stalled.join().unwrap();
}

/// A fork takes so long that another thread goes ahead, and is halfway through starting the run when it happens.
fn fork_in_mid_change() {
    static IS_FORKING: AtomicBool = AtomicBool::new(false);
    extern "C" fn before_fork() {
        IS_FORKING.store(true, SeqCst);
        IN_GETHOSTNAME.await_catch();
    }
    // SAFETY: the hook is a safe function. Those that are added later, as by this flush, run before it.
    unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
    probe::flush();
    IN_GETHOSTNAME.arm();
    let starter = thread::spawn(|| {
        wait_until(|| IS_FORKING.load(SeqCst));
        step();
    });
    in_child(childs_work);
    IN_GETHOSTNAME.release();
    starter.join().unwrap();
}
