//! Living beside fiat, the library that has the real DrHook among much else.
//!
//! Its Fortran reaches its C through the loader, by the names below. We take those calls, so its own DrHook never
//! starts, whichever compiler built it.
//!
//! # Safety
//!
//! Arguments are as Fortran passes them: by reference, and with the lengths of texts at the end.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "the names are fiat's, and the one rule is above")]
#![allow(non_snake_case, reason = "fiat's names")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use probe::host;

use super::entry::{self, Text, also_in_fiat};
use crate::guarded;
use crate::loader::{self, Address};
use crate::text::counted;

/// Every release of fiat has this, and we do not.
const MARK: &CStr = c"cdrhookinit_";
/// What `c_drhook_print_` is asked for.
const CALL_TREE: c_int = 2;
const PROFILE: c_int = 3;

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
pub(super) static AT_LOAD: extern "C" fn() = take_over;

/// Where fiat came first on the link line, the loader has given it the names that we share.
extern "C" fn take_over() {
    let Some(fiat) = loader::find(MARK) else { return };
    guarded(|| {
        let all = [entry::replacements(), replacements()].concat();
        let names =
            Vec::from_iter(all.iter().map(|(name, _)| CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default()));
        let targets = Vec::from_iter(names.iter().zip(&all).map(|(name, &(_, ours))| {
            Address::of(ours).filter(|_| fiat.beside(name).is_some_and(|its| loader::find(name) == Some(its)))
        }));
        // SAFETY: each of ours has the type of the function that it is named for.
        unsafe { loader::redirect(&names, |at| targets[at]) };
    });
}

pub(super) fn is_loaded() -> bool {
    loader::find(MARK).is_some()
}

/// Fiat's own also starts its OpenMP layer and keeps the program's arguments, which the rest of it counts on.
pub(super) fn init_from_fortran() {
    // SAFETY: it takes no arguments.
    of_fiat(c"dr_hook_init_").inspect(|init| unsafe { init.function::<extern "C" fn()>()() });
}

/// # Safety
///
/// The arguments are those of `main`, or none.
pub(super) unsafe fn init_from_c(count: c_int, arguments: *mut *mut c_char) {
    // SAFETY: that is its type in fiat's `drhook.h`.
    of_fiat(c"drhook_init")
        .inspect(|init| unsafe { init.function::<extern "C" fn(c_int, *mut *mut c_char)>()(count, arguments) });
}

fn of_fiat(name: &CStr) -> Option<Address> {
    loader::find(MARK)?.beside(name)
}

/// To C, a length of zero means a text that ends in a zero byte.
fn or_null(text: Text, length: c_int) -> Text {
    if length > 0 { text } else { std::ptr::null() }
}

also_in_fiat! {
    c_drhook_init_ = fn init(_program: Text, _threads: &c_int, _length: c_int) {
        entry::prepare();
    }

    c_drhook_start_ = fn start(
        name: Text, _thread: &c_int, handle: *mut f64, file: Text, _size: &c_int, name_length: c_int, file_length: c_int
    ) {
        let (name, file) = (or_null(name, name_length), or_null(file, file_length));
        // SAFETY: the module's rule.
        unsafe { entry::hook::<true>(name, 0, handle, file, 0, name_length, file_length) };
    }

    c_drhook_end_ = fn end(
        name: Text, _thread: &c_int, handle: *mut f64, file: Text, size: &c_int, name_length: c_int, file_length: c_int
    ) {
        let (name, file) = (or_null(name, name_length), or_null(file, file_length));
        // SAFETY: the module's rule.
        unsafe { entry::hook::<true>(name, 1, handle, file, *size, name_length, file_length) };
    }

    c_drhook_print_ = fn print(_unit: &c_int, thread: Option<&c_int>, what: &c_int, _level: &c_int) {
        static WARNED: AtomicBool = AtomicBool::new(false);
        match *what {
            CALL_TREE => entry::print_calls(thread.copied().unwrap_or(0)),
            PROFILE => entry::end(),
            _ if WARNED.swap(true, Relaxed) => {}
            _ => host::warn(format_args!("this DrHook prints only call trees and profiles, and not listing {what}")),
        }
    }

    c_drhook_prof_ = fn write_profile() {
        entry::end();
    }

    c_drhook_init_signals_ = fn init_signals(_enforce: &c_int) {
        entry::prepare();
    }

    c_drhook_watch_ = fn watch(
        _is_on: &c_int, name: Text, _data: *const c_void, _bytes: &c_int, _aborts: &c_int, _prints: &c_int,
        _count: &c_int, _traces: &c_int, length: c_int
    ) {
        // SAFETY: the module's rule.
        entry::refuse_watch(unsafe { counted(or_null(name, length), length) });
    }

    // Nothing is watched, as setting a watch point has said.
    c_drhook_check_watch_ = fn check_watch(_place: Text, _aborts: &c_int, _length: c_int) {}

    // Fiat's tracebacks begin their lines with these two. Without them, a static fiat would bring all of its DrHook.
    drhook_PREFIX = fn prefix(_thread: c_int) -> Text {
        c"".as_ptr()
    }

    drhook_TIMESTR = fn time(_thread: c_int) -> Text {
        c"".as_ptr()
    }
}
