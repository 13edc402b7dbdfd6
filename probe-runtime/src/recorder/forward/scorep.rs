//! Score-P's user regions, found at run time. They have neither marks nor ranges that do not nest.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{self, NonNull};

use probe_format::Kind;

use super::{BackEnd, Label, Target};
use crate::memory::Arena;
use crate::sys::Library;

const LIBRARIES: &[&CStr] = &[c"libscorep_adapter_user_event.so"];

const ABSENT: &str = "Score-P's user adapter is not in the program and could not be loaded; \
                      link with `scorep --user --thread=pthread --nocompiler` \
                      and `-Wl,--no-as-needed -lscorep_adapter_user_event`";

const COMMON_REGION: u32 = 0;
const FUNCTION_REGION: u32 = 1;

type Init = unsafe extern "C" fn(
    handle: *mut *mut c_void,
    last_file_name: *mut *const c_char,
    last_file: *mut u32,
    name: *const c_char,
    region_type: u32,
    file: *const c_char,
    line: u32,
);

struct ScoreP {
    init: Init,
    enter: unsafe extern "C" fn(*mut c_void),
    end: unsafe extern "C" fn(*mut c_void),
}

/// Entering a null handle is fatal.
struct Region(&'static ScoreP, NonNull<c_void>);

// SAFETY: Score-P's own macros keep a handle in a static, which all threads use.
unsafe impl Sync for Region {}

pub(super) fn load(arena: &Arena) -> Result<Option<&'static dyn BackEnd>, &'static str> {
    // SAFETY: the fields have the types that `SCOREP_User_Functions.h` gives these functions.
    let found = Library::search(LIBRARIES, |library| unsafe {
        Some(ScoreP {
            init: library.function(c"SCOREP_User_RegionInit")?,
            enter: library.function(c"SCOREP_User_RegionEnter")?,
            end: library.function(c"SCOREP_User_RegionEnd")?,
        })
    });
    Ok(arena.keep(found.ok_or(ABSENT)?).map(|scorep| scorep as _))
}

impl BackEnd for ScoreP {
    fn register(&'static self, label: &Label, arena: &Arena) -> Option<&'static dyn Target> {
        let Label { name, file, line, kind } = *label;
        let region_type = if matches!(kind, Kind::Function | Kind::Future) { FUNCTION_REGION } else { COMMON_REGION };
        let (mut handle, no_name, no_file) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: a handle starts as null, the cache of the last file may be null, and the texts are never freed.
        unsafe { (self.init)(&mut handle, no_name, no_file, name.as_ptr(), region_type, file.as_ptr(), line) };
        Some(arena.keep(Region(self, NonNull::new(handle)?))?)
    }
}

impl Target for Region {
    fn push(&self) {
        // SAFETY: the handle is one that Score-P gave.
        unsafe { (self.0.enter)(self.1.as_ptr()) }
    }

    fn pop(&self) {
        // SAFETY: as for `push`.
        unsafe { (self.0.end)(self.1.as_ptr()) }
    }
}
