//! Finds what other libraries define, and redirects the calls that they make.
//!
//! This reads their tables itself. `dlsym` and `dlopen` would clear the program's `dlerror`, keep its plugins from being
//! unloaded, and wait for a thread that is in a library's constructor, which may be waiting for this one.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod elf;

/// Other systems have other tables.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod elf {
    use super::{Address, CStr};

    pub enum Object {}

    pub fn each_object(_: &mut dyn FnMut(&Object) -> bool) {}

    impl Object {
        pub fn loads(&self) -> u64 {
            match *self {}
        }

        pub fn offset_of(&self, _: Address) -> Option<usize> {
            match *self {}
        }

        pub fn definition(&self, _: &CStr) -> Option<Address> {
            match *self {}
        }

        pub fn redirect(&self, _: &[&CStr], _: &mut dyn FnMut(usize) -> Option<Address>) -> bool {
            match *self {}
        }
    }
}

use std::ffi::CStr;
use std::num::NonZeroUsize;

use elf::{Object, each_object};

/// That of a function or a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address(NonZeroUsize);

impl Address {
    pub fn new(number: usize) -> Option<Self> {
        NonZeroUsize::new(number).map(Self)
    }

    pub fn of<T>(pointer: *const T) -> Option<Self> {
        Self::new(pointer.expose_provenance())
    }

    pub fn number(self) -> usize {
        self.0.get()
    }

    /// # Safety
    ///
    /// `F` is the type of a pointer to the function, whose library is still loaded.
    pub unsafe fn function<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<Self>()) };
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&std::ptr::with_exposed_provenance::<()>(self.number())) }
    }

    /// From the start of its program or library, which is the same in every process.
    pub fn offset(self) -> usize {
        first(|object| object.offset_of(self)).unwrap_or(self.number())
    }

    /// A symbol of the same library.
    pub fn beside(self, name: &CStr) -> Option<Self> {
        first(|object| object.offset_of(self).and_then(|_| object.definition(name)))
    }
}

fn first<T>(look: impl Fn(&Object) -> Option<T>) -> Option<T> {
    let mut found = None;
    each_object(&mut |object| {
        found = look(object);
        found.is_none()
    });
    found
}

/// How many libraries have ever been loaded.
pub fn loads() -> u64 {
    first(|object| Some(object.loads())).unwrap_or(0)
}

/// The first definition, in the order of loading. That is the one that the program's calls reach.
pub fn find(name: &CStr) -> Option<Address> {
    first(|object| object.definition(name))
}

/// Every definition, in the order of loading.
pub fn find_all(name: &CStr) -> Vec<Address> {
    let mut found = Vec::new();
    each_object(&mut |object| {
        found.extend(object.definition(name));
        true
    });
    found
}

/// Sends the calls of these functions where `choose` says, which gets a name's index. Returns `false` if a library has
/// to be left for later, since another thread is still loading it.
///
/// Defining such a function would catch its calls only if we came first on the link line, and would clash in a static
/// link. This works in any order, and only when it is wanted.
///
/// # Safety
///
/// What `choose` gives can stand for the function.
pub unsafe fn redirect(names: &[&CStr], mut choose: impl FnMut(usize) -> Option<Address>) -> bool {
    let mut is_whole = true;
    each_object(&mut |object| {
        is_whole &= object.redirect(names, &mut choose);
        true
    });
    is_whole
}
