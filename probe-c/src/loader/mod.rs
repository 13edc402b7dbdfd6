//! Finds what other libraries define, and turns the calls that they make.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod imports;

/// Other systems have other tables.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod imports {
    pub fn loads() -> u64 {
        0
    }

    pub fn redirect(_: &[&std::ffi::CStr], _: impl FnMut(usize, super::Address) -> Option<super::Address>) {}
}

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

pub use imports::{loads, redirect};

/// That of a function or a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address(NonNull<c_void>);

// SAFETY: it is only a number, until `function` makes something of it.
unsafe impl Send for Address {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address {}

impl Address {
    pub fn new(pointer: *const ()) -> Option<Self> {
        NonNull::new(pointer.cast_mut().cast()).map(Self)
    }

    pub fn number(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// # Safety
    ///
    /// `F` is the type of a pointer to the function, whose library is still loaded.
    pub unsafe fn function<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<Self>()) };
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&self) }
    }

    /// What the loader knows of its library.
    fn about(self) -> Option<libc::Dl_info> {
        // SAFETY: zeros are a valid `Dl_info`, which the call fills in.
        unsafe {
            let mut about = std::mem::zeroed();
            (libc::dladdr(self.0.as_ptr(), &mut about) != 0).then_some(about)
        }
    }

    /// From the start of its program or library, which is the same in every process.
    pub fn offset(self) -> usize {
        self.number().wrapping_sub(self.about().map_or(0, |about| about.dli_fbase.addr()))
    }

    /// A symbol of the same library, which stays loaded from now on.
    pub fn beside(self, name: &CStr) -> Option<Self> {
        // SAFETY: the loader gives a C string.
        symbol(keep(unsafe { CStr::from_ptr(self.about()?.dli_fname) })?.as_ptr(), name)
    }
}

/// The symbol that a call from the program would reach.
pub fn find(name: &CStr) -> Option<Address> {
    symbol(libc::RTLD_DEFAULT, name)
}

/// The handle of a loaded library, which stays loaded from now on. An empty name is the program's.
fn keep(library: &CStr) -> Option<NonNull<c_void>> {
    let name = if library.is_empty() { std::ptr::null() } else { library.as_ptr() };
    // SAFETY: nothing is loaded, so no code runs.
    NonNull::new(hiding_errors(|| unsafe { libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD) }))
}

fn symbol(handle: *mut c_void, name: &CStr) -> Option<Address> {
    // SAFETY: handles are never closed.
    NonNull::new(hiding_errors(|| unsafe { libc::dlsym(handle, name.as_ptr()) })).map(Address)
}

/// The program must not find the loader's error as its own.
fn hiding_errors(look: impl FnOnce() -> *mut c_void) -> *mut c_void {
    let found = look();
    // SAFETY: it only clears the error.
    unsafe { libc::dlerror() };
    found
}
