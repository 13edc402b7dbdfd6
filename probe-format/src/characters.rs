//! Tidies users' text, and makes it harmless on a terminal.

use std::borrow::Cow;

/// Spells out, as Rust would, the characters that could move the cursor, end the line or reorder it.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(drives_terminal) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if drives_terminal(character) { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    Cow::Owned(escaped)
}

/// As [`str::trim`], which is compiled again in each module that calls it.
#[inline(never)]
pub fn trim(text: &str) -> &str {
    text.trim()
}

/// Whether this is a control character, a line or paragraph separator, or one that changes the direction of text.
pub fn drives_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_drive_a_terminal_is_spelled_out_and_the_rest_is_kept() {
        assert_eq!(escape("a\nb\t\x1b[2J\u{9b}\u{202e}"), r"a\nb\t\u{1b}[2J\u{9b}\u{202e}");
        assert_eq!(escape(r#"größe "格子" \ 'a"#), r#"größe "格子" \ 'a"#);
    }
}
