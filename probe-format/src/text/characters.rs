//! Users' text on a terminal: making it harmless.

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

/// Whether this is a control character, a line or paragraph separator, or one that changes the direction of text.
pub fn drives_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
