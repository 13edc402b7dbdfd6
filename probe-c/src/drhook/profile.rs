//! `drhook.prof.N`: who writes it, and under which name.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use probe::host;
use probe_report::profile::{Merger, Split};

use super::listing::Listing;
use super::options::number;
use crate::text::Shown;

pub struct Request {
    pub pattern: Pattern,
    /// The one task that writes, counted from 1.
    pub only: Option<i64>,
    /// Whether it has CPU times, and not elapsed ones.
    pub is_of_cpu: bool,
}

/// A file name around the task's number. It is parsed here, and never given to `printf`.
pub struct Pattern {
    before: Vec<u8>,
    digits: u8,
    after: Vec<u8>,
}

impl Default for Pattern {
    fn default() -> Self {
        Self { before: b"drhook.prof.".into(), digits: 0, after: Vec::new() }
    }
}

impl Pattern {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut parts = text.split(|&byte| byte == b'%');
        let before = parts.next()?;
        let Some(rest) = parts.next() else { return Some(Self { before: [before, b"."].concat(), ..Self::default() }) };
        let (width, after) = rest.split_at(rest.iter().position(|&byte| byte == b'd')?);
        let digits = match width {
            [] => 0,
            [b'0' | b'.', digits @ ..] => number(digits)?,
            _ => return None,
        };
        parts.next().is_none().then(|| Self { before: before.into(), digits, after: after[1..].into() })
    }

    fn path(&self, task: u64) -> PathBuf {
        let task = format!("{task:0digits$}", digits = self.digits.into());
        OsString::from_vec([&self.before, task.as_bytes(), &self.after].concat()).into()
    }
}

pub fn write(request: &Request) {
    let Some(process) = host::process() else {
        return host::warn(format_args!("there is no DrHook profile, because the level is off"));
    };
    let task = u64::from(process.facts.rank.unwrap_or(0)) + 1;
    if request.only.is_some_and(|only| only != task as i64) {
        return;
    }
    let mut merger = Merger::new(Split::Thread);
    merger.add(&process);
    let (profile, path) = (merger.finish(), request.pattern.path(task));
    let is_of_cpu = request.is_of_cpu && profile.has_cpu_time();
    if is_of_cpu != request.is_of_cpu {
        host::warn(format_args!(
            "the DrHook profile has elapsed times, since CPU time was not measured; see PROBE_METRICS"
        ));
    }
    if let Err(error) = std::fs::write(&path, Listing::new(&profile, task, is_of_cpu).to_string()) {
        let path = Shown(path.as_os_str().as_encoded_bytes());
        host::warn(format_args!("cannot write the DrHook profile \"{path}\": {error}; DR_HOOK_PROFILE names another"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_has_one_number_and_no_other_conversion() {
        let path = |text: &str| Some(Pattern::parse(text.as_bytes())?.path(12).to_str()?.to_owned());
        for (text, expected) in [("out/p", "out/p.12"), ("p%d.txt", "p12.txt"), ("%04d", "0012"), ("d%.3dd", "d012d")] {
            assert_eq!(path(text).as_deref(), Some(expected));
        }
        assert_eq!(["%s", "%n%d", "%d%d", "p%", "%0999d", "%sd"].map(path), [const { None }; 6]);
    }
}
