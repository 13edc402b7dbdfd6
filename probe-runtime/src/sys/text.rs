//! Text without an allocator.

use std::fmt::{self, Write};
use std::hash::{DefaultHasher, Hasher};

use probe_format::schema::CUT_MARK;

/// Writes into a fixed buffer. What does not fit is cut on a character boundary, and marked.
pub struct Bounded<'a> {
    buffer: &'a mut [u8],
    length: usize,
    cut: bool,
}

impl<'a> Bounded<'a> {
    pub fn format(buffer: &'a mut [u8], text: impl fmt::Display) -> &'a str {
        Self::format_any(buffer, &text)
    }

    #[inline(never)]
    fn format_any(buffer: &'a mut [u8], text: &dyn fmt::Display) -> &'a str {
        let mut this = Self { buffer, length: 0, cut: false };
        let _ = write!(this, "{text}");
        str::from_utf8(&this.buffer[..this.length]).unwrap_or_default()
    }

    fn append(&mut self, text: &str) {
        if let Some(place) = self.buffer.get_mut(self.length..self.length + text.len()) {
            place.copy_from_slice(text.as_bytes());
            self.length += text.len();
        }
    }
}

impl Write for Bounded<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if !self.cut {
            let kept = prefix(text, self.buffer.len().saturating_sub(self.length + CUT_MARK.len()));
            self.append(kept);
            self.cut = kept.len() < text.len();
            self.append(if self.cut { CUT_MARK } else { "" });
        }
        Ok(())
    }
}

/// The longest start of `text` that has at most `bytes` bytes.
pub fn prefix(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

/// The same in every process of one build.
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// Bytes from the system as text, with U+FFFD for what is not UTF-8.
pub struct Lossy<'a>(pub &'a [u8]);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            out.write_str(chunk.valid())?;
            out.write_str(if chunk.invalid().is_empty() { "" } else { "\u{fffd}" })
        })
    }
}

/// A user's bytes in quotes: one short line that cannot drive a terminal.
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", Bounded::format(&mut [0; 240], Lossy(self.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_between_characters_and_marked() {
        assert_eq!(Bounded::format(&mut [0; 13], "größer als das"), "grö…[cut]");
        assert_eq!(Bounded::format(&mut [0; 13], "grö"), "grö");
    }

    #[test]
    fn quoted_text_is_one_harmless_line() {
        assert_eq!(Quoted(b"a\n\x1b[31m\xff").to_string(), "\"a\\n\\u{1b}[31m\u{fffd}\"");
    }
}
