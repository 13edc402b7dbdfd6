//! Hands this runtime to the MPI wrappers of `probe run --mpi`, so that their calls are in the program's own tree.
//!
//! An executable exports no symbols for them to find. So the runtime looks for them as it is loaded, which is before
//! `MPI_Init` even where no probe is. Their `recorder.h` documents each function.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::Kind;
use probe_format::layout::header::{self, flag};
use probe_format::layout::mpi::{self, Exchange, position};

use super::host;
use crate::catalog::{About, Site};
use crate::store::Session;
use crate::sys::{self, Library};
use crate::{control, recorder};

/// The number in the name changes with [`Entries`], so that wrappers of another release do not take them.
const ATTACH: &CStr = c"probe_mpi_attach_1";
const MOST_AWAITED: usize = (position::AWAITED.end - position::AWAITED.start) / Exchange::WORDS;

#[repr(C)]
struct Entries {
    region: unsafe extern "C" fn(*const c_char) -> Option<&'static Site>,
    enter: extern "C" fn(Option<&'static Site>, Option<&[Exchange; MOST_AWAITED]>, usize) -> u64,
    note: extern "C" fn(&Exchange),
    leave: extern "C" fn(u64, u64, u64),
    begin: extern "C" fn(u32, u32, bool),
    end: extern "C" fn(),
    fault: extern "C" fn(c_int),
}

static ENTRIES: Entries = Entries { region, enter, note, leave, begin, end, fault };
/// The session in which MPI was initialised. A signal handler cannot take the lock to find it.
static SESSION: OnceLock<&'static Session> = OnceLock::new();
static UNMARKED_CALL: AtomicU64 = AtomicU64::new(0);

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
pub static AT_LOAD: extern "C" fn() = attach;

extern "C" fn attach() {
    // SAFETY: that is the type in `recorder.h`.
    let find = || Library::search(&[], |all| unsafe { all.function::<extern "C" fn(&Entries)>(ATTACH) });
    // Other programs are spared the search.
    if let Some(attach) = sys::with_variable(c"LD_PRELOAD", |_| ()).and_then(|()| find()) {
        sys::pin_library();
        attach(&ENTRIES);
    }
}

unsafe extern "C" fn region(name: *const c_char) -> Option<&'static Site> {
    // SAFETY: the wrappers pass literals, and are never unloaded.
    site(unsafe { CStr::from_ptr(name) }.to_str().ok()?, mpi::CATEGORY)
}

/// Its kind keeps it apart from any scope that the program has given the same name.
fn site(name: &'static str, category: &'static str) -> Option<&'static Site> {
    control::with(|state| {
        state.running_session().inspect(|session| session.flag(flag::MPI));
        let arena = state.catalog.arena();
        arena.keep(Site::stored(Kind::Function, 0, arena.keep(About::named("\0", name).category(category))?))
    })?
}

extern "C" fn enter(region: Option<&'static Site>, awaited: Option<&[Exchange; MOST_AWAITED]>, count: usize) -> u64 {
    let awaited = awaited.map_or(&[][..], |all| &all[..count.min(MOST_AWAITED)]);
    region.map_or(0, |region| recorder::mpi::enter(region, awaited, count))
}

extern "C" fn note(exchange: &Exchange) {
    recorder::mpi::note(exchange);
}

extern "C" fn leave(token: u64, bytes: u64, border: u64) {
    recorder::mpi::leave(token, bytes, border);
}

extern "C" fn begin(rank: u32, size: u32, is_unmarked: bool) {
    let session = control::with(|state| {
        state.set_rank(rank, size);
        state.running_session()
    });
    if let Some(session) = session.flatten() {
        SESSION.get_or_init(|| session);
        pass(header::MPI_SPAN[0]);
    }
    // Without it the program's own time would have no row, and samples no region to be in.
    if is_unmarked {
        UNMARKED_CALL.store(site(mpi::UNMARKED, "user").map_or(0, host::enter), Relaxed);
    }
}

extern "C" fn end() {
    pass(header::MPI_SPAN[1]);
    host::exit(UNMARKED_CALL.swap(0, Relaxed));
}

/// The word's place serves as the border, which only has to be the same on all ranks.
fn pass(word: usize) {
    if let Some((session, now)) = SESSION.get().zip(recorder::mpi::pass_border(word as u64)) {
        session.header[word].set(now);
    }
}

extern "C" fn fault(signal: c_int) {
    SESSION.get().inspect(|session| session.header[header::FAULT].set(session.now() & !0xff | signal as u64 & 0xff));
}
