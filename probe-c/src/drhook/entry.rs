//! The functions of `drhook.h`, which documents them, and those that the module `YOMHOOK` calls.
//!
//! # Safety
//!
//! Every text is null, or has the length that is given, or is a C string. A handle is null or points to a `double`.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "drhook.h is the reference, and the one rule is above")]

use std::ffi::{CString, c_char, c_int};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Mutex, OnceLock, PoisonError};

use probe::host;
use probe_format::layout::header::flag;

use super::options::Options;
use super::{calls, fiat, profile, signals};
use crate::guarded;
use crate::text::{self, Shown, counted, string};

pub(super) type Text = *const c_char;
pub(super) type AbortHandler = unsafe extern "C" fn(Text, c_int, Text);

/// True until the first call finds DrHook off, so that callers who test it get that far.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals, reason = "DrHook's name")]
pub static drhook_lhook: AtomicI32 = AtomicI32::new(1);

static ABORT_HANDLER: Mutex<Option<AbortHandler>> = Mutex::new(None);

/// `None` if DrHook is off.
#[inline]
pub(super) fn options() -> Option<&'static Options> {
    static OPTIONS: OnceLock<Option<Options>> = OnceLock::new();
    OPTIONS.get_or_init(start).as_ref()
}

#[cold]
fn start() -> Option<Options> {
    extern "C" fn at_exit() {
        end();
    }

    super::keep_host_linked();
    let Some(options) = guarded(Options::read).flatten() else {
        drhook_lhook.store(0, Relaxed);
        return None;
    };
    guarded(|| host::note_use(flag::DRHOOK | if fiat::is_loaded() { flag::FIAT } else { 0 }));
    host::pin_library();
    signals::install(&options.signals);
    if options.profile.is_some() {
        // SAFETY: the function stays loaded.
        unsafe { libc::atexit(at_exit) };
    }
    Some(options)
}

/// Each of the exported functions that fiat has too is defined by this. Only the plain one's address is sure to be
/// ours: the loader may give the exported name to fiat, even here.
macro_rules! also_in_fiat {
    ($($exported:ident = fn $plain:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $exported($($argument: $type),*) $(-> $result)? {
                // SAFETY: the module's rule.
                unsafe { $plain($($argument),*) }
            }

            #[inline(always)]
            unsafe extern "C" fn $plain($($argument: $type),*) $(-> $result)? $body
        )*

        /// The names, with zero bytes after them, and our functions.
        pub(super) fn replacements() -> Vec<(&'static str, *const ())> {
            vec![$((concat!(stringify!($exported), "\0"), $plain as *const ())),*]
        }
    };
}
pub(super) use also_in_fiat;

also_in_fiat! {
    Dr_Hook = fn hook_from_c(
        name: Text, option: c_int, handle: *mut f64, file: Text, size: c_int, name_length: c_int, file_length: c_int
    ) {
        // SAFETY: the module's rule.
        unsafe { hook::<false>(name, option, handle, file, size, name_length, file_length) };
    }

    drhook_init = fn init(count: c_int, arguments: *mut *mut c_char) {
        prepare();
        // SAFETY: the program gave these for that function.
        unsafe { fiat::init_from_c(count, arguments) };
    }

    drhook_active = fn is_active() -> c_int {
        options().is_some().into()
    }

    drhook_calltree = fn print_own_calls() {
        print_calls(0);
    }

    drhook_set_abort = fn set_abort(handler: Option<AbortHandler>) {
        *ABORT_HANDLER.lock().unwrap_or_else(PoisonError::into_inner) = handler;
    }

    drhook_abort = fn abort_as_asked(file: Text, line: c_int, message: Text) -> ! {
        // SAFETY: the module's rule.
        let (file, message) = unsafe { (string(file), string(message)) };
        calls::print_stack(format_args!("probe: aborting at {}:{line}: {}\n", Shown(file), Shown(message)));
        end_program(file, line, message)
    }
}

/// As [`Dr_Hook`], and returns whether DrHook is on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_drhook(
    name: Text,
    option: c_int,
    handle: *mut f64,
    file: Text,
    size: c_int,
    name_length: c_int,
    file_length: c_int,
) -> c_int {
    // SAFETY: the module's rule.
    unsafe { hook::<true>(name, option, handle, file, size, name_length, file_length) }
}

/// Tries the usual cases first. Inlined, since one exported function would call the other through the loader's table.
#[inline(always)]
pub(super) unsafe fn hook<const FORTRAN: bool>(
    name: Text,
    option: c_int,
    handle: *mut f64,
    file: Text,
    size: c_int,
    name_length: c_int,
    file_length: c_int,
) -> c_int {
    // SAFETY: the module's rule.
    unsafe {
        match option {
            0 if !handle.is_null() => enter::<FORTRAN>(name, file_length, handle, file, name_length),
            1 if !handle.is_null() && size <= 0 => leave(name, file_length, handle, file, name_length),
            _ => hook_generally(name, option, handle, file, size, name_length, file_length),
        }
    }
}

/// This and [`leave`] are apart, so that each saves only the registers that it needs. Their arguments stay in the
/// registers that [`Dr_Hook`] got them in, as far as can be.
#[inline(never)]
unsafe extern "C" fn enter<const FORTRAN: bool>(
    name: Text,
    file_length: c_int,
    handle: *mut f64,
    file: Text,
    name_length: c_int,
) -> c_int {
    // SAFETY: the module's rule, and the handle is not null.
    unsafe {
        match calls::enter_plainly(counted(name, name_length)) {
            Some(entered) => handle.write(entered),
            None if FORTRAN => return enter_from_fortran(name, file_length, handle, file, name_length),
            None => return hook_generally(name, 0, handle, file, 0, name_length, file_length),
        }
    }
    1
}

/// Fortran seldom names its file, by which a report would know the language.
#[inline(never)]
unsafe extern "C" fn enter_from_fortran(
    name: Text,
    file_length: c_int,
    handle: *mut f64,
    file: Text,
    name_length: c_int,
) -> c_int {
    static NOTED: AtomicBool = AtomicBool::new(false);
    if !NOTED.load(Relaxed) && options().is_some() {
        NOTED.store(true, Relaxed);
        guarded(|| host::note_use(flag::FORTRAN));
    }
    // SAFETY: the module's rule.
    unsafe { hook_generally(name, 0, handle, file, 0, name_length, file_length) }
}

#[inline(never)]
unsafe extern "C" fn leave(name: Text, file_length: c_int, handle: *mut f64, file: Text, name_length: c_int) -> c_int {
    // SAFETY: the module's rule, and the handle is not null.
    unsafe {
        match calls::leave_plainly(handle.read()) {
            Some(()) => 1,
            None => hook_generally(name, 1, handle, file, 0, name_length, file_length),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn hook_generally(
    name: Text,
    option: c_int,
    handle: *mut f64,
    file: Text,
    size: c_int,
    name_length: c_int,
    file_length: c_int,
) -> c_int {
    let Some(options) = options() else { return 0 };
    // SAFETY: the module's rule. Texts are measured only when they are needed.
    let (name, file) = (|| unsafe { counted(name, name_length) }, || unsafe { counted(file, file_length) });
    let mistake = match option {
        _ if handle.is_null() => format_null_handle(name()),
        0 => {
            // SAFETY: the module's rule.
            unsafe { handle.write(calls::enter(name(), file, options)) };
            return 1;
        }
        // SAFETY: the module's rule.
        1 => match calls::leave(name, unsafe { handle.read() }, size) {
            Ok(()) => return 1,
            Err(mistake) => mistake,
        },
        _ => {
            warn_of_option(name(), option);
            return 1;
        }
    };
    abort(file(), 0, mistake.as_bytes())
}

#[cold]
fn format_null_handle(name: &[u8]) -> String {
    format!("Dr_Hook got a null handle for \"{}\"; pass the address of a double", Shown(text::name(name)))
}

#[cold]
fn warn_of_option(name: &[u8], option: c_int) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if !WARNED.swap(true, Relaxed) {
        let name = Shown(text::name(name));
        host::warn(format_args!("ignoring Dr_Hook's option {option} for \"{name}\": 0 enters and 1 leaves"));
    }
}

/// `message` is fit for a terminal.
#[cold]
fn abort(file: &[u8], line: c_int, message: &[u8]) -> ! {
    calls::print_stack(format_args!("probe: {}\n", text::Decoded(message)));
    end_program(file, line, message)
}

fn end_program(file: &[u8], line: c_int, message: &[u8]) -> ! {
    signals::ABORTING.store(true, Relaxed);
    probe::flush();
    // Taken, so that a handler which calls `drhook_abort` does not come back here for ever.
    let handler = ABORT_HANDLER.lock().unwrap_or_else(PoisonError::into_inner).take();
    if let Some(handler) = handler {
        let [file, message] = [file, message].map(|text| CString::new(text::unpadded(text)).unwrap_or_default());
        // SAFETY: the program gave this function for these arguments.
        unsafe { handler(file.as_ptr(), line, message.as_ptr()) };
    }
    std::process::abort()
}

pub(super) fn prepare() {
    options().inspect(|options| calls::prepare_thread(options));
}

/// Takes DrHook's number of a thread, or 0 for this one.
pub(super) fn print_calls(thread: c_int) {
    options().inspect(|options| calls::print_stack_of(thread.try_into().unwrap_or(0), options));
}

/// Writes the profile now, if one is asked for and the program is not aborting.
pub(super) fn end() {
    let request = options().filter(|options| options.pid == std::process::id()).and_then(|it| it.profile.as_ref());
    request.filter(|_| !signals::ABORTING.load(Relaxed)).and_then(|request| guarded(|| profile::write(request)));
}

/// Even `DR_HOOK_SILENT` does not hide this, since the program counts on being stopped.
pub(super) fn refuse_watch(name: &[u8]) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if options().is_some() && !WARNED.swap(true, Relaxed) {
        let name = Shown(text::name(name));
        host::warn(format_args!(
            "this DrHook has no watch points, so \"{name}\" is not watched; use a debugger's `watch`"
        ));
    }
}

/// Returns whether DrHook is on.
#[unsafe(no_mangle)]
pub extern "C" fn probe_drhook_init() -> c_int {
    prepare();
    fiat::init_from_fortran();
    options().is_some().into()
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_drhook_calltree(thread: c_int) {
    print_calls(thread);
}

/// The call that has just begun stands for so many threads.
#[unsafe(no_mangle)]
pub extern "C" fn probe_drhook_share(threads: c_int) {
    options().inspect(|options| calls::share_innermost(threads.try_into().unwrap_or(0), options));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_drhook_watch(name: Text) {
    // SAFETY: the module's rule.
    refuse_watch(unsafe { string(name) });
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_drhook_end() {
    end();
}
