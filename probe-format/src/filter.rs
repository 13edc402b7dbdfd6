//! Lists of globs, as in `PROBE_FILTER`. Matching never allocates, since the recorder does it inside allocators.

use crate::characters::trim;

/// Comma-separated globs. `*` matches any text, `-` excludes, and the last match wins. What nothing matches is out,
/// unless the first glob excludes. An empty list lets everything in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    list: &'a str,
    any_case: bool,
    /// The word `all` stands for `*`.
    knows_all: bool,
}

impl<'a> Filter<'a> {
    /// A filter in which case matters, as it does in paths.
    pub const fn new(list: &'a str) -> Self {
        Self { list, any_case: false, knows_all: false }
    }

    /// A filter that ignores ASCII case.
    pub const fn any_case(list: &'a str) -> Self {
        Self { any_case: true, ..Self::new(list) }
    }

    /// A filter of categories, which ignores ASCII case and takes `all` for every category.
    pub const fn of_categories(list: &'a str) -> Self {
        Self { knows_all: true, ..Self::any_case(list) }
    }

    /// Each glob, with whether it includes.
    pub fn globs(self) -> impl Iterator<Item = (&'a str, bool)> {
        let entries = self.list.split(',').map(trim).filter(|entry| !entry.is_empty());
        entries.map(|entry| entry.strip_prefix('-').map_or((entry, true), |glob| (trim(glob), false)))
    }

    /// Whether `text` is in.
    pub fn admits(self, text: &str) -> bool {
        self.admits_any(&[text])
    }

    /// Whether something that goes by several names is in.
    pub fn admits_any(self, names: &[&str]) -> bool {
        let last = self.globs().filter(|(glob, _)| names.iter().any(|name| self.matches(glob, name))).last();
        match last {
            Some((_, includes)) => includes,
            None => self.globs().next().is_none_or(|(_, includes)| !includes),
        }
    }

    /// Whether one glob matches all of `text`.
    pub fn matches(self, glob: &str, text: &str) -> bool {
        if self.knows_all && glob.eq_ignore_ascii_case("all") {
            return true;
        }
        let same = |a: &[u8], b: &[u8]| if self.any_case { a.eq_ignore_ascii_case(b) } else { a == b };
        let mut text = text.as_bytes();
        let mut pieces = glob.split('*').map(str::as_bytes);
        let first = pieces.next().unwrap_or_default();
        if !text.split_off(..first.len()).is_some_and(|start| same(start, first)) {
            return false;
        }
        let Some(last) = pieces.next_back() else { return text.is_empty() };
        for piece in pieces.filter(|piece| !piece.is_empty()) {
            let Some(at) = text.windows(piece.len()).position(|window| same(window, piece)) else { return false };
            text = &text[at + piece.len()..];
        }
        text.len().checked_sub(last.len()).is_some_and(|at| same(&text[at..], last))
    }
}

#[cfg(test)]
mod tests {
    use super::Filter;

    fn admitted(list: &str) -> Vec<&'static str> {
        let paths = ["heat::step", "heat::Grid::len", "io::len", "io::größe"];
        paths.into_iter().filter(|path| Filter::new(list).admits(path)).collect()
    }

    #[test]
    fn the_last_match_wins_and_the_first_glob_sets_the_default() {
        assert_eq!(admitted("heat::*,-*::len"), ["heat::step"]);
        assert_eq!(admitted("-*::len"), ["heat::step", "io::größe"]);
        assert_eq!(admitted("-*::len, io::*,"), ["heat::step", "io::len", "io::größe"]);
        assert_eq!(admitted(" , ").len(), 4);
    }

    #[test]
    fn a_glob_matches_the_whole_path() {
        assert_eq!(admitted("step,heat,HEAT::*"), [""; 0]);
        assert_eq!(admitted("*G*d**n"), ["heat::Grid::len"]);
        assert_eq!(admitted("*öß*"), ["io::größe"]);
        assert!(!Filter::new("ab*ba").admits("aba"));
        assert!(Filter::any_case("USER").admits("user"));
    }
}
