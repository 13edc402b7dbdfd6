//! Functions that are looked for at run time.

use std::ffi::{CStr, c_void};

use super::keeping_errno;

/// A shared library, which stays loaded; or all that the process has loaded.
pub struct Library(*mut c_void);

impl Library {
    /// The first that `take` accepts: of what the process has already, and then of each of `names` that loads.
    pub fn search<T>(names: &[&CStr], take: impl Fn(Self) -> Option<T>) -> Option<T> {
        let open = |name: &&CStr| {
            // SAFETY: the user asked for the library, and so for its constructors. Binding all at once makes a missing
            // symbol an error here, and not the program's death later.
            let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
            (!handle.is_null()).then_some(Self(handle))
        };
        keeping_errno(|| {
            let found = std::iter::once(Self(libc::RTLD_DEFAULT)).chain(names.iter().filter_map(open)).find_map(take);
            // SAFETY: it only clears the error, which the program must not find as its own.
            unsafe { libc::dlerror() };
            found
        })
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
