//! Users' text on a terminal: measuring it, and making it fit.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

/// The columns that escaped text takes at most.
#[inline(never)]
pub(super) fn width(text: &str) -> usize {
    text.chars().map(columns).sum()
}

/// At least one, since a mark may widen the character before it, and so that a limit in columns limits bytes too.
#[inline(never)]
fn columns(character: char) -> usize {
    character.width().unwrap_or(1).max(1)
}

/// The length in bytes of as many characters as fit in `room` columns.
fn fitting(characters: impl Iterator<Item = char>, mut room: usize) -> usize {
    let fits = |&character: &char| room.checked_sub(columns(character)).map(|rest| room = rest).is_some();
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// Cuts out the middle, since both ends of a label tell it from others.
pub(super) fn shorten(text: &str, room: usize) -> Cow<'_, str> {
    if width(text) <= room {
        return Cow::Borrowed(text);
    }
    let Some(room) = room.checked_sub(1) else { return Cow::Borrowed("") };
    let head = &text[..fitting(text.chars(), room / 2)];
    let tail = &text[text.len() - fitting(text.chars().rev(), room - width(head))..];
    Cow::Owned(format!("{head}…{tail}"))
}

/// Lines of at most `room` columns, broken at spaces where there are any. There is always one.
pub(super) fn wrap(mut text: &str, room: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    loop {
        let end = fitting(text.chars(), room);
        if end == text.len() {
            lines.push(text);
            return lines;
        }
        let space = if text[end..].starts_with(' ') { Some(end) } else { text[..end].rfind(' ') };
        // A word that no line can hold is broken in any case, so it may as well start on this one.
        let fits_a_line = |at: usize| {
            let word = text[at + 1..].split(' ').next().unwrap_or_default();
            fitting(word.chars(), room) == word.len()
        };
        let (line, rest) = match space.filter(|&at| at > 0 && fits_a_line(at)) {
            Some(at) => text.split_at(at),
            None if end > 0 => text.split_at(end),
            None => ("…", &text[text.chars().next().map_or(0, char::len_utf8)..]),
        };
        lines.push(line.trim_end_matches(' '));
        text = rest.trim_start_matches(' ');
        if text.is_empty() {
            return lines;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_and_wrapped_by_columns() {
        assert_eq!(["größe", "格子", "ｶﾅ", "✓", "🦀", "✈\u{fe0f}"].map(width), [5, 4, 2, 1, 2, 2]);
        assert_eq!(shorten("Parser::parse_group", 12), "Parse…_group");
        assert_eq!(shorten("格子を計算する", 8), "格…する");
        assert_eq!(wrap("fn step(grid: &Grid, dt: f64)", 13), ["fn step(grid:", "&Grid, dt:", "f64)"]);
        assert_eq!(wrap("格子を", 5), ["格子", "を"]);
        assert_eq!(wrap("fn heat::step()", 8), ["fn heat:", ":step()"]);
        assert_eq!(wrap("a格", 1), ["a", "…"]);
    }
}
