//! Stands in for ROCTX, or with `--cfg scorep` for Score-P. `tests/tests/forward.rs` builds it as a shared library.
//!
//! Each call appends the thread, a verb and a text to `ROCTX.log` or `SCOREP.log`. Like the real ones, it allocates,
//! changes `errno`, and stops recording in a hook of its own at exit.

use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::sync::{Once, OnceLock};

static CALLBACK: OnceLock<extern "C" fn()> = OnceLock::new();

unsafe extern "C" {
    safe fn atexit(hook: extern "C" fn()) -> c_int;
    safe fn gettid() -> c_int;
}

/// The program's function, to be run inside every call.
#[unsafe(no_mangle)]
extern "C" fn stand_in_call_back(callback: extern "C" fn()) {
    CALLBACK.set(callback).unwrap();
}

fn append(verb: &str, text: &str) {
    let path = if cfg!(scorep) { "SCOREP.log" } else { "ROCTX.log" };
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{}\t{verb}\t{text}\n", gettid()).as_bytes()).unwrap();
}

fn log(verb: &str, text: &str) {
    extern "C" fn close() {
        append("close", "");
    }
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| assert_eq!(atexit(close), 0));
    append(verb, text);
    CALLBACK.get().inspect(|callback| callback());
    std::fs::File::open("").unwrap_err();
}

fn text(text: *const c_char) -> String {
    // SAFETY: every caller passes on a C string.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap().to_owned()
}

#[cfg(not(scorep))]
mod roctx {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;

    #[unsafe(no_mangle)]
    extern "C" fn roctxRangePushA(name: *const c_char) -> c_int {
        log("push", &text(name));
        0
    }

    #[unsafe(no_mangle)]
    extern "C" fn roctxRangePop() -> c_int {
        log("pop", "");
        0
    }

    #[unsafe(no_mangle)]
    extern "C" fn roctxMarkA(name: *const c_char) {
        log("mark", &text(name));
    }

    #[unsafe(no_mangle)]
    extern "C" fn roctxRangeStartA(name: *const c_char) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Relaxed);
        log("start", &format!("{id} {}", text(name)));
        id
    }

    #[unsafe(no_mangle)]
    extern "C" fn roctxRangeStop(id: u64) {
        log("stop", &id.to_string());
    }
}

#[cfg(scorep)]
mod scorep {
    use super::*;

    #[unsafe(no_mangle)]
    extern "C" fn SCOREP_User_RegionInit(
        handle: &mut Option<&'static String>,
        _last_file_name: *mut *const c_char,
        _last_file: *mut u32,
        name: *const c_char,
        region_type: u32,
        file: *const c_char,
        line: u32,
    ) {
        assert!(handle.is_none());
        log("init", &format!("{region_type} {}:{line} {}", text(file), text(name)));
        *handle = Some(text(name)).filter(|name| name != "refused").map(|name| &*Box::leak(Box::new(name)));
    }

    #[unsafe(no_mangle)]
    extern "C" fn SCOREP_User_RegionEnter(handle: Option<&String>) {
        log("push", handle.unwrap());
    }

    #[unsafe(no_mangle)]
    extern "C" fn SCOREP_User_RegionEnd(handle: Option<&String>) {
        log("pop", handle.unwrap());
    }
}
