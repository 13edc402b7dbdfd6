//! Questions about a launcher's variable. An empty one counts as unset.

use std::ffi::CStr;
use std::str::FromStr;

use crate::sys;

pub fn with<R>(name: &CStr, look: impl FnOnce(&[u8]) -> Option<R>) -> Option<R> {
    sys::with_variable(name, |value| Some(value.trim_ascii()).filter(|value| !value.is_empty()).and_then(look))?
}

pub fn holds(name: &CStr, test: impl FnOnce(&[u8]) -> bool) -> bool {
    with(name, |value| Some(test(value))) == Some(true)
}

pub fn is_set(name: &CStr) -> bool {
    holds(name, |_| true)
}

pub fn number<T: FromStr>(name: &CStr) -> Option<T> {
    with(name, |value| str::from_utf8(value).ok()?.parse().ok())
}
