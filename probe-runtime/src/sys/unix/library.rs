//! Functions that are looked for at run time.

use std::ffi::{CStr, c_int, c_void};

use super::keeping_errno;

/// A shared library, which stays loaded; or all that the process has loaded.
pub struct Library(*mut c_void);

impl Library {
    /// The first that `take` accepts: of the process's global symbols, of those of `names` that it has loaded for
    /// private use, and then of those that load.
    pub fn search<T>(names: &[&CStr], take: impl Fn(Self) -> Option<T>) -> Option<T> {
        hiding_errors(|| take(Self(libc::RTLD_DEFAULT)))
            .or_else(|| Self::open(names, libc::RTLD_NOLOAD, &take))
            .or_else(|| Self::load(names, &take))
    }

    /// The first of `names` that loads and that `take` accepts, whatever else the process has.
    pub fn load<T>(names: &[&CStr], take: impl Fn(Self) -> Option<T>) -> Option<T> {
        Self::open(names, 0, take)
    }

    fn open<T>(names: &[&CStr], flags: c_int, take: impl Fn(Self) -> Option<T>) -> Option<T> {
        let open = |name: &&CStr| {
            // SAFETY: the user asked for the library, and so for its constructors. Binding all at once makes a missing
            // symbol an error here, and not the program's death later.
            let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | flags) };
            (!handle.is_null()).then_some(Self(handle))
        };
        hiding_errors(|| names.iter().filter_map(open).find_map(take))
    }

    /// # Safety
    ///
    /// `F` is the type of a pointer to the function.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is never closed, and the caller vouches for the type.
        unsafe {
            let address = libc::dlsym(self.0, name.as_ptr());
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }
}

/// The program must not find the loader's error, or `errno`, as its own.
fn hiding_errors<T>(look: impl FnOnce() -> T) -> T {
    keeping_errno(|| {
        let found = look();
        // SAFETY: it only clears the error.
        unsafe { libc::dlerror() };
        found
    })
}
