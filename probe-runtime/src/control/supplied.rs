//! Values for unset variables, from a library that brings another language's probes.

use std::ffi::CStr;

/// Gives the value of an unset variable to the callback, if it has one. It runs under the lock, and must not allocate.
pub type Supplier = fn(&CStr, &mut dyn FnMut(&[u8]));

/// A library that brings another language's probes. It submits itself, so that it is known before the first probe.
pub struct Host(pub Supplier);

inventory::collect!(&'static Host);

pub(super) fn is_linked() -> bool {
    inventory::iter::<&Host>.into_iter().next().is_some()
}

pub(super) fn with_supplied<R>(name: &CStr, look: impl Fn(&[u8]) -> Option<R>) -> Option<R> {
    let mut seen = None;
    inventory::iter::<&Host>.into_iter().next()?.0(name, &mut |value| seen = look(value));
    seen
}
