//! AMD's ROCTX, found at run time. It takes the name anew with every call.

use std::ffi::{CStr, c_char, c_int};

use super::{BackEnd, Label, Target};
use crate::memory::Arena;
use crate::sys::{self, Library};

/// That of rocprofiler-sdk, for `rocprofv3`; then that of roctracer, for the older tools.
const LIBRARIES: &[&CStr] =
    &[c"librocprofiler-sdk-roctx.so.1", c"librocprofiler-sdk-roctx.so", c"libroctx64.so.4", c"libroctx64.so"];
const OF_ROCTRACER: &[&CStr] = LIBRARIES.split_at(2).1;

const ABSENT: &str = "neither librocprofiler-sdk-roctx.so nor libroctx64.so could be loaded; install ROCm, \
                      and add its libraries (often /opt/rocm/lib) to LD_LIBRARY_PATH";

struct Roctx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: extern "C" fn() -> c_int,
    mark: Option<unsafe extern "C" fn(*const c_char)>,
    ranges: Option<(unsafe extern "C" fn(*const c_char) -> u64, extern "C" fn(u64))>,
}

struct Named(&'static Roctx, &'static CStr);

pub(super) fn load(arena: &Arena) -> Result<Option<&'static dyn BackEnd>, &'static str> {
    // SAFETY: the fields have the types that `roctx.h` gives these functions.
    let take = |library: Library| unsafe {
        Some(Roctx {
            push: library.function(c"roctxRangePushA")?,
            pop: library.function(c"roctxRangePop")?,
            mark: library.function(c"roctxMarkA"),
            ranges: library.function(c"roctxRangeStartA").zip(library.function(c"roctxRangeStop")),
        })
    };
    let heard = if is_under_roctracer() { Library::load(OF_ROCTRACER, take) } else { None };
    let found = heard.or_else(|| Library::search(LIBRARIES, take));
    Ok(arena.keep(found.ok_or(ABSENT)?).map(|roctx| roctx as _))
}

/// `rocprof --roctx-trace` hears only roctracer's library, and loads it only when the program first uses the GPU.
fn is_under_roctracer() -> bool {
    let has_roctx = |domains: &[u8]| domains.split(|&byte| byte == b':').any(|domain| domain == b"roctx");
    sys::with_variable(c"ROCTRACER_DOMAIN", has_roctx) == Some(true)
}

impl BackEnd for Roctx {
    fn register(&'static self, label: &Label, arena: &Arena) -> Option<&'static dyn Target> {
        Some(arena.keep(Named(self, label.name))?)
    }

    fn stop(&self, range: u64) {
        self.ranges.inspect(|(_, stop)| stop(range));
    }
}

impl Target for Named {
    fn push(&self) {
        // SAFETY: the name ends in a zero byte, and is never freed.
        unsafe { (self.0.push)(self.1.as_ptr()) };
    }

    fn pop(&self) {
        (self.0.pop)();
    }

    fn mark(&self) {
        // SAFETY: as for `push`.
        self.0.mark.inspect(|mark| unsafe { mark(self.1.as_ptr()) });
    }

    fn start(&self) -> Option<u64> {
        // SAFETY: as for `push`.
        self.0.ranges.map(|(start, _)| unsafe { start(self.1.as_ptr()) })
    }
}
