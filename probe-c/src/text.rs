//! Text from C and Fortran, which may be null, padded with blanks or in any encoding.

use std::ffi::{CStr, c_char, c_int};
use std::fmt::{self, Display, Write};

use probe_format::characters::drives_terminal;

const UNNAMED: &[u8] = b"(unnamed)";

/// The bytes of a C string; none for null.
///
/// # Safety
///
/// `text` is null, or ends in a zero byte and outlives the result.
#[inline]
pub unsafe fn string<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// So many bytes, or a C string if the length is not positive.
///
/// # Safety
///
/// As for [`string`], or `text` has `length` bytes.
#[inline]
pub unsafe fn counted<'a>(text: *const c_char, length: c_int) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe {
        if length <= 0 || text.is_null() {
            string(text)
        } else {
            std::slice::from_raw_parts(text.cast(), length as usize)
        }
    }
}

/// Looks at a variable's trimmed value, unless it is unset or blank. This does not allocate.
pub fn with_variable<R>(name: &CStr, look: impl FnOnce(&[u8]) -> R) -> Option<R> {
    // SAFETY: the value is null or a C string. Whoever changes variables while other threads run answers for the race.
    Some(unsafe { string(libc::getenv(name.as_ptr())) }.trim_ascii()).filter(|value| !value.is_empty()).map(look)
}

/// What is in a buffer: up to any zero byte, without blanks around it.
pub fn unpadded(buffer: &[u8]) -> &[u8] {
    buffer.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii()
}

/// As [`unpadded`], but never empty.
pub fn name(buffer: &[u8]) -> &[u8] {
    Some(unpadded(buffer)).filter(|name| !name.is_empty()).unwrap_or(UNNAMED)
}

/// Bytes that are not UTF-8 are spelt as `\xE9`, so that names which differ only in them stay apart.
pub struct Decoded<'a>(pub &'a [u8]);

impl Display for Decoded<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            out.write_str(chunk.valid())?;
            chunk.invalid().iter().try_for_each(|byte| write!(out, "\\x{byte:02X}"))
        })
    }
}

/// For a message: short, on one line, and unable to drive a terminal. This does not allocate.
pub struct Shown<'a>(pub &'a [u8]);

impl Display for Shown<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_BYTES: usize = 400;
        let (kept, cut) = self.0.split_at(self.0.len().min(MOST_BYTES));
        for chunk in kept.utf8_chunks() {
            for next in chunk.valid().chars() {
                if drives_terminal(next) { next.escape_default().fmt(out) } else { out.write_char(next) }?;
            }
            Decoded(chunk.invalid()).fmt(out)?;
        }
        out.write_str(if cut.is_empty() { "" } else { probe_format::schema::CUT_MARK })
    }
}
