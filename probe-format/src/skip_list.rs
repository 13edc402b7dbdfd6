//! The list of regions to build out, which `probe fit` writes and `PROBE_BUILD_SKIP` names.
//!
//! Each line is `PATH in FILE`, and `#` starts a comment. It has no line numbers, so it survives most edits.

use std::fmt;
use std::path::Path;

use crate::characters::trim;

/// The variable that names it.
pub const VARIABLE: &str = "PROBE_BUILD_SKIP";
const BETWEEN: &str = " in ";

/// One line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// The region's path, as filters know it.
    pub path: String,
    /// Its source file, or the last parts of that file's path.
    pub file: String,
}

impl Entry {
    /// `None` for a line that is not of that form.
    pub fn parse(line: &str) -> Option<Self> {
        let (path, file) = line.rsplit_once(BETWEEN)?;
        let (path, file) = (trim(path).to_owned(), trim(file).to_owned());
        let is_path = path.split_once("::").is_some_and(|(first, rest)| !first.contains(' ') && !rest.is_empty());
        (is_path && !file.is_empty()).then_some(Self { path, file })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{BETWEEN}{}", self.path, self.file)
    }
}

/// The distinct entries of a file, in order of their paths. The error names the file, and the line if there is one.
pub fn read(path: &Path) -> Result<Vec<Entry>, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read the list {}: {error}", path.display()))?;
    parse(&String::from_utf8_lossy(&bytes)).map_err(|problem| format!("{}:{problem}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Entry>, String> {
    let mut entries = Vec::new();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let line = format!(" {}", line.replace('\t', " "));
        let line = trim(line.split(" #").next().unwrap_or_default());
        if !line.is_empty() {
            let start: String = line.chars().take(60).flat_map(char::escape_debug).collect();
            let problem = || format!("{number}: expected a line like `app::Grid::at in src/grid.rs`, not `{start}`");
            entries.push(Entry::parse(line).ok_or_else(problem)?);
        }
    }
    entries.sort();
    entries.dedup();
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_list_as_editors_save_it_reads_like_a_clean_one() {
        let clean = parse("a::r#in in src/a b.rs\na::wait in line in src/lib.rs").unwrap();
        let saved = "\u{feff}# why\r\n\r\n  a::wait in line\tin\tsrc/lib.rs\t# 3 calls\r\na::r#in  in  src/a b.rs \r\n";
        assert_eq!(parse(&saved.repeat(2).replace("\n\u{feff}", "\n")).unwrap(), clean);
        assert_eq!((&*clean[1].path, &*clean[0].file), ("a::wait in line", "src/a b.rs"));
    }

    #[test]
    fn a_garbled_line_is_named() {
        for line in ["a::f", "f in src/lib.rs", "a::f in ", "<<<<<<< HEAD", "this is a::f in a.rs"] {
            assert!(parse(&format!("# one\n{line}")).unwrap_err().starts_with("2: expected"), "{line}");
        }
    }
}
