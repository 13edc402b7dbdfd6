//! Puts the regions of OpenMP's workers under those that were open where their parallel section began.
//!
//! GCC starts every section by a call that takes the section's body and its data. We put our own in between.

use std::ffi::{CStr, c_int, c_long, c_uint, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use probe::{Parent, host};

use crate::loader::{self, Address};

type Body = unsafe extern "C-unwind" fn(*mut c_void);

/// If the program calls one of these, it has tasks.
const TASKS: [&CStr; 3] = [c"GOMP_task", c"GOMP_taskloop", c"GOMP_taskloop_ull"];

/// Set if the program has tasks. It is `None` where a section may be cancelled, and some threads would not come.
static BARRIER: OnceLock<Option<Address>> = OnceLock::new();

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
        let adoption = if libc::pthread_self() == section.starter { 0 } else { host::adopt(section.parent) };
        (section.body)(section.data);
        // The remaining tasks would otherwise run at the runtime's own barrier, after the adoption.
        section.barrier.inspect(|barrier| barrier.function::<extern "C-unwind" fn()>()());
        host::exit_any(adoption);
    }
}

/// A function of the runtime that starts a section.
struct Start {
    name: &'static CStr,
    ours: *const (),
    theirs: &'static OnceLock<Address>,
}

macro_rules! start {
    ($name:literal $(, $argument:ident: $type:ty)* $(=> $result:ty, $has_reductions:literal)?) => {{
        static THEIRS: OnceLock<Address> = OnceLock::new();
        unsafe extern "C-unwind" fn ours(body: Body, data: *mut c_void, $($argument: $type),*) $(-> $result)? {
            // SAFETY: the types are those of libgomp's ABI. `THEIRS` is set before any call comes here.
            unsafe {
                let reductions = if false $(|| $has_reductions)? { data.cast::<usize>().read() } else { 0 };
                let (parent, starter, barrier) = (probe::parent(), libc::pthread_self(), BARRIER.get().copied().flatten());
                let mut section = Section { reductions, body, data, parent, starter, barrier };
                let theirs: unsafe extern "C-unwind" fn(Body, *mut c_void, $($type),*) $(-> $result)? = THEIRS.wait().function();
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

/// Takes over the sections of all that is loaded. To be called for each new region, which may be a new library's.
pub fn follow() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    // Not a lock, since a thread that holds the loader's may come here.
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    let loads = loader::loads();
    if LOADS.load(Relaxed) == loads || !host::is_recording() || IS_BUSY.swap(true, Acquire) {
        return;
    }
    let starts = starts();
    let names = Vec::from_iter(starts.iter().map(|start| start.name).chain(TASKS));
    let mut has_tasks = false;
    loader::redirect(&names, |index, reached| {
        let Some(start) = starts.get(index) else {
            has_tasks = true;
            return None;
        };
        // Callers of a second runtime are left alone.
        let is_first = |known: &Start| known.theirs.get().is_none_or(|it| reached.beside(known.name) == Some(*it));
        Address::new(start.ours)
            .filter(|_| starts.iter().all(is_first) && *start.theirs.get_or_init(|| reached) == reached)
    });
    if let Some(runtime) = starts.iter().find_map(|start| start.theirs.get()).filter(|_| has_tasks) {
        let may_cancel = || runtime.beside(c"omp_get_cancellation").is_none_or(|function| ask(function) != 0);
        BARRIER.get_or_init(|| runtime.beside(c"GOMP_barrier").filter(|_| !may_cancel()));
    }
    LOADS.store(loads, Relaxed);
    IS_BUSY.store(false, Release);
}

fn ask(function: Address) -> c_int {
    // SAFETY: OpenMP's queries have this type.
    unsafe { function.function::<extern "C" fn() -> c_int>()() }
}

/// This thread's number in its team, from 0, under any OpenMP runtime that is a shared library.
#[inline]
pub fn thread_number() -> Option<u32> {
    static QUERY: OnceLock<Option<Address>> = OnceLock::new();
    let name = c"omp_get_thread_num";
    ask((*QUERY.get_or_init(|| loader::find(name).map(|found| found.beside(name).unwrap_or(found))))?).try_into().ok()
}
