//! Environment variables, read as the recorder reads them.

use std::env;
use std::ffi::{OsStr, OsString};

/// A variable of this process. An empty one counts as unset.
pub fn inherited(variable: &str) -> Option<OsString> {
    env::var_os(variable).and_then(trimmed)
}

/// Without the white space around it, and `None` if that leaves nothing.
pub fn trimmed(value: impl AsRef<OsStr>) -> Option<OsString> {
    let value = value.as_ref();
    Some(value.to_str().map_or(value, |text| text.trim().as_ref()).to_owned()).filter(|value| !value.is_empty())
}
