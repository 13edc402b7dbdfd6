//! Values that are valid, but probably not what was meant.

use std::fmt;

use super::number::Decimal;

/// A trace is kept in chunks of this size, so a smaller limit keeps next to nothing.
const CHUNK_BYTES: u64 = 64 << 10;
const OPENING_QUOTES: [char; 4] = ['"', '\'', '“', '‘'];

/// Why a value deserves a warning. It is shown after the value's name and text, and says what they mean as they stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt<'a> {
    /// A path that starts with a character that a shell would have expanded.
    Unexpanded(char),
    /// A path that starts with a quote that a shell would have removed.
    Quoted,
    /// A bare budget below 1, which may have been meant as a fraction.
    Fraction(&'a str),
    /// A bare trace limit so small that it was probably meant in megabytes.
    Bytes(&'a str),
}

impl<'a> Doubt<'a> {
    /// Of a directory for run files.
    pub fn of_directory(path: &[u8]) -> Option<Self> {
        match path.utf8_chunks().next()?.valid().chars().next()? {
            first @ ('~' | '$') => Some(Self::Unexpanded(first)),
            first => OPENING_QUOTES.contains(&first).then_some(Self::Quoted),
        }
    }

    /// Of a trimmed budget.
    pub fn of_budget(text: &'a str) -> Option<Self> {
        (super::budget(text)? < 10_000 && !text.ends_with('%')).then_some(Self::Fraction(text))
    }

    /// Of a trimmed trace limit.
    pub fn of_trace_limit(text: &'a str) -> Option<Self> {
        let (bytes, unit) = Decimal::split(text)?;
        (unit.is_empty() && (1..CHUNK_BYTES).contains(&bytes.times(1)?)).then_some(Self::Bytes(text))
    }
}

impl fmt::Display for Doubt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unexpanded(first) => write!(
                out,
                "is a directory under the current one, since no shell has expanded its `{first}`; write the whole path"
            ),
            Self::Quoted => write!(out, "is a directory with quotes in its name, since no shell has removed them"),
            Self::Fraction(text) => {
                let meant = super::budget(text).unwrap_or(0);
                write!(out, "means {text}%, and is no fraction; write `{text}%` for that, or `{}", meant / 100)?;
                match meant % 100 {
                    0 => write!(out, "%`"),
                    hundredths => write!(out, ".{hundredths:02}%`"),
                }
            }
            Self::Bytes(text) => {
                write!(out, "is in bytes, and too small for one chunk of events; write `{text}M` for megabytes")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_say_what_they_mean_are_not_doubted() {
        let paths = ["", "runs", "./~", "runs~", "/home/o'brien/runs", "/a/\"b\""];
        assert_eq!(paths.map(|path| Doubt::of_directory(path.as_bytes())), [None; 6]);
        assert_eq!(["0.02%", "1", "2.5", "0", "none"].map(Doubt::of_budget), [None; 5]);
        assert_eq!(["64M", "64B", "0", "65536", "lots"].map(Doubt::of_trace_limit), [None; 5]);
    }

    #[test]
    fn a_fraction_is_offered_as_a_percentage() {
        for (text, percentage) in [("0.02", "`2%`"), (".5", "`50%`"), ("0.0105", "`1.05%`")] {
            assert!(Doubt::of_budget(text).unwrap().to_string().ends_with(percentage), "{text}");
        }
    }
}
