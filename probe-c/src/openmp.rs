//! Puts the regions of OpenMP's workers under those that were open where their parallel section began.
//!
//! GCC starts every section by a call that takes the section's body and its data. We put our own in between.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_long, c_uint, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use probe::{Parent, host};

use crate::loader::{self, Address};

type Body = unsafe extern "C-unwind" fn(*mut c_void);

/// If the program calls one of these, it has tasks.
const TASKS: [&CStr; 3] = [c"GOMP_task", c"GOMP_taskloop", c"GOMP_taskloop_ull"];

/// The address of `GOMP_barrier`, if the program has tasks. It stays zero if sections may be cancelled, since some
/// threads would then never reach the barrier.
static BARRIER: AtomicUsize = AtomicUsize::new(0);
/// The process that has looked at the loader's list. In a forked child, that may be locked for good.
static PROCESS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// An adoption that has to outlast its section, since the worker has left a call open for a later one.
    static KEPT: Cell<u64> = const { Cell::new(0) };
}

#[repr(C)]
struct Section {
    /// For a section with reductions, the runtime reads the first word of its data.
    reductions: usize,
    body: Body,
    data: *mut c_void,
    parent: Parent,
    starter: libc::pthread_t,
    barrier: Option<Address>,
}

unsafe extern "C-unwind" fn run(section: *mut c_void) {
    // SAFETY: the starter keeps its section until all threads have finished. The barrier takes no arguments, and the
    // whole team comes to it.
    unsafe {
        let section = &*section.cast::<Section>();
        let is_worker = libc::pthread_self() != section.starter;
        if is_worker && KEPT.get() == 0 {
            KEPT.set(host::adopt(section.parent));
        }
        (section.body)(section.data);
        // The remaining tasks would otherwise run at the runtime's own barrier, after the adoption.
        section.barrier.inspect(|barrier| barrier.function::<extern "C-unwind" fn()>()());
        if is_worker && host::end_adoption_unless_in_use(KEPT.get()) {
            KEPT.set(0);
        }
    }
}

/// A function of the runtime that starts a section.
struct Start {
    name: &'static CStr,
    ours: *const (),
    theirs: &'static AtomicUsize,
}

macro_rules! start {
    ($name:literal $(, $argument:ident: $type:ty)* $(=> $result:ty, $has_reductions:literal)?) => {{
        static THEIRS: AtomicUsize = AtomicUsize::new(0);
        unsafe extern "C-unwind" fn ours(body: Body, data: *mut c_void, $($argument: $type),*) $(-> $result)? {
            // SAFETY: the types are those of libgomp's ABI. `THEIRS` is set before any call comes here.
            unsafe {
                let reductions = if false $(|| $has_reductions)? { data.cast::<usize>().read() } else { 0 };
                let (parent, starter, barrier) = (probe::parent(), libc::pthread_self(), Address::new(BARRIER.load(Acquire)));
                let mut section = Section { reductions, body, data, parent, starter, barrier };
                let theirs: unsafe extern "C-unwind" fn(Body, *mut c_void, $($type),*) $(-> $result)? = Address::new(THEIRS.load(Acquire)).unwrap_unchecked().function();
                theirs(run, (&raw mut section).cast(), $($argument),*)
            }
        }
        Start { name: $name, ours: ours as *const (), theirs: &THEIRS }
    }};
}

macro_rules! start_of_loop {
    ($name:literal $(, $chunk:ident)?) => {
        start!($name, threads: c_uint, from: c_long, to: c_long, step: c_long, $($chunk: c_long,)? flags: c_uint)
    };
}

fn starts() -> [Start; 11] {
    [
        start!(c"GOMP_parallel", threads: c_uint, flags: c_uint),
        start!(c"GOMP_parallel_reductions", threads: c_uint, flags: c_uint => c_uint, true),
        start!(c"GOMP_parallel_sections", threads: c_uint, count: c_uint, flags: c_uint),
        start_of_loop!(c"GOMP_parallel_loop_static", chunk),
        start_of_loop!(c"GOMP_parallel_loop_dynamic", chunk),
        start_of_loop!(c"GOMP_parallel_loop_guided", chunk),
        start_of_loop!(c"GOMP_parallel_loop_nonmonotonic_dynamic", chunk),
        start_of_loop!(c"GOMP_parallel_loop_nonmonotonic_guided", chunk),
        start_of_loop!(c"GOMP_parallel_loop_runtime"),
        start_of_loop!(c"GOMP_parallel_loop_nonmonotonic_runtime"),
        start_of_loop!(c"GOMP_parallel_loop_maybe_nonmonotonic_runtime"),
    ]
}

/// Whether this process may look at the loader's list.
fn is_first_process() -> bool {
    let own = std::process::id();
    PROCESS.compare_exchange(0, own, Relaxed, Relaxed).err().is_none_or(|first| first == own)
}

/// To be called with the id of each region that is registered. A new one may be a new library's.
pub fn follow_for(region: u32) {
    static LATEST: AtomicU32 = AtomicU32::new(0);
    if LATEST.fetch_max(region, Relaxed) < region {
        follow();
    }
}

/// Takes over the sections of all that is loaded, if the program records.
pub fn follow() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    if !host::is_recording() || !is_first_process() {
        return;
    }
    let loads = loader::loads();
    if LOADS.load(Relaxed) != loads && take_over() {
        LOADS.store(loads, Relaxed);
    }
}

/// Returns `false` if it has to be done again.
fn take_over() -> bool {
    let starts = starts();
    // Python's packages may each bring a runtime. With several, we cannot tell which one a library calls.
    let [runtime] = loader::find_all(starts[0].name)[..] else { return true };
    let theirs = starts.each_ref().map(|start| runtime.beside(start.name));
    let may_cancel = runtime.beside(c"omp_get_cancellation").is_none()
        || std::env::var("OMP_CANCELLATION").is_ok_and(|it| !it.trim().eq_ignore_ascii_case("false"));
    let barrier = runtime.beside(c"GOMP_barrier").filter(|_| !may_cancel).map_or(0, Address::number);
    // The runtime may have been unloaded, and loaded again elsewhere.
    let _ = BARRIER.fetch_update(Release, Relaxed, |before| (before != 0).then_some(barrier));
    let names = Vec::from_iter(starts.iter().map(|start| start.name).chain(TASKS));
    let choose = |index: usize| {
        let Some(start) = starts.get(index) else {
            BARRIER.store(barrier, Release);
            return None;
        };
        start.theirs.store(theirs[index]?.number(), Release);
        Address::of(start.ours)
    };
    // SAFETY: each of ours has the type of the function that it is named for.
    unsafe { loader::redirect(&names, choose) }
}

/// This thread's number in its team, from 0, under any OpenMP runtime that is a shared library.
pub fn thread_number() -> Option<u32> {
    let query = is_first_process().then(|| loader::find(c"omp_get_thread_num"))??;
    // SAFETY: that is its type.
    unsafe { query.function::<extern "C" fn() -> c_int>()() }.try_into().ok()
}
