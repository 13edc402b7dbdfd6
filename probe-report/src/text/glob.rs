//! Spells a path as a glob, for the filters that reports suggest.

use probe_format::characters::drives_terminal;

/// A glob for a probe's path. Globs have no escapes, so `*` stands in for whatever a filter would misread.
pub fn glob(path: &str) -> String {
    let last = path.chars().count().saturating_sub(1);
    let misread = |at: usize, character: char| {
        let is_trimmed = character.is_whitespace() && (at == 0 || at == last);
        character == ',' || drives_terminal(character) || is_trimmed || (at == 0 && character == '-')
    };
    path.chars().enumerate().map(|(at, character)| if misread(at, character) { '*' } else { character }).collect()
}

/// A filter, which may be empty, with these globs left out of it.
pub fn excluding(filter: &str, globs: impl IntoIterator<Item = String>) -> String {
    let earlier = (!filter.is_empty()).then(|| filter.to_owned());
    earlier.into_iter().chain(globs.into_iter().map(|glob| format!("-{glob}"))).collect::<Vec<_>>().join(",")
}
