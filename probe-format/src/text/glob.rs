//! Spells a path as a glob, for the filters that reports suggest.

use super::characters::drives_terminal;

/// A glob for a probe's path. Globs have no escapes, so `*` stands in for whatever a filter would misread.
pub fn glob(path: &str) -> String {
    let last = path.chars().count().saturating_sub(1);
    let misread = |at: usize, character: char| {
        let is_trimmed = character.is_whitespace() && (at == 0 || at == last);
        character == ',' || drives_terminal(character) || is_trimmed || (at == 0 && character == '-')
    };
    path.chars().enumerate().map(|(at, character)| if misread(at, character) { '*' } else { character }).collect()
}
