//! `drhook.prof.N`: a row for each region and thread, in the columns that `drhook-merge` reads.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use probe::host;
use probe_format::characters::escape;
use probe_report::Profile;
use probe_report::profile::{Merger, Owner, Region, Split};

use super::options::number;
use super::regions::size_counter;
use crate::text::Shown;

pub struct Request {
    pub pattern: Pattern,
    /// The one task that writes, counted from 1.
    pub only: Option<i64>,
    /// A forked child must not write over its parent's file.
    pub pid: u32,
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
    if request.pid != std::process::id() {
        return;
    }
    let Some(process) = host::process() else {
        return host::warn(format_args!("there is no DrHook profile, because the level is off"));
    };
    let task = u64::from(process.facts.rank.unwrap_or(0)) + 1;
    if request.only.is_some_and(|only| only != task as i64) {
        return;
    }
    let mut merger = Merger::new(Split::Thread);
    merger.add(&process);
    let path = request.pattern.path(task);
    if let Err(error) = std::fs::write(&path, Listing { profile: &merger.finish(), task }.to_string()) {
        let path = Shown(path.as_os_str().as_encoded_bytes());
        host::warn(format_args!("cannot write the DrHook profile \"{path}\": {error}; DR_HOOK_PROFILE names another"));
    }
}

struct Listing<'a> {
    profile: &'a Profile,
    task: u64,
}

struct Row<'a> {
    region: &'a Region,
    /// Counted from 1.
    thread: usize,
    size: Option<i128>,
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

/// Never divides by zero, since traps are on.
fn ratio(amount: f64, whole: u64) -> f64 {
    amount / whole.max(1) as f64
}

impl Listing<'_> {
    /// The largest self time first.
    fn rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        for subprofile in &self.profile.subprofiles {
            let Owner::Thread { thread, .. } = subprofile.owner else { continue };
            let sums: HashMap<_, _> = subprofile.counters.iter().map(|sum| (&sum.probe.name, sum.value)).collect();
            rows.extend(subprofile.regions.iter().map(|region| Row {
                region,
                thread: thread + 1,
                size: sums.get(&size_counter(&region.probe.name)).copied(),
            }));
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.region.self_ns));
        rows
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Some(process), task, rows) = (self.profile.processes.first(), self.task, self.rows()) else {
            return Ok(());
        };
        let program = escape(process.facts.command.first().unwrap_or(&process.facts.program));
        let (wall, tasks, threads) = (seconds(process.wall_ns), process.facts.size.unwrap_or(1), process.threads.len());
        writeln!(out, "Profiling information for program='{program}', proc#{task}:")?;
        writeln!(out, "\tNo. of instrumented routines called : {}", rows.len())?;
        writeln!(out, "\tWall-time is {wall:.3} sec on proc#{task} ({tasks} procs, {threads} threads)\n")?;
        let mut heading = |[rank, share, sum, own, total, calls, each, whole, name]: [&str; 9]| {
            let line =
                format!("{rank:>5} {share:>8} {sum:>12} {own:>12} {total:>12} {calls:>14} {each:>11} {whole:>11}");
            writeln!(out, "{}", format!("{line}    {name}").trim_end())
        };
        heading(["#", "% Time", "Cumul", "Self", "Total", "# of calls", "Self", "Total", "Routine@<thread-id>"])?;
        heading(["", "(self)", "(sec)", "(sec)", "(sec)", "", "ms/call", "ms/call", "(Size; Size/sec; Size/call)"])?;
        writeln!(out)?;

        let all_ns = rows.iter().map(|row| row.region.self_ns).sum();
        let mut so_far = 0.0;
        for (rank, Row { region, thread, size }) in (1..).zip(rows) {
            let (own, total, calls) = (seconds(region.self_ns), seconds(region.total_ns), region.calls + region.open);
            let share = ratio(100.0 * region.self_ns as f64, all_ns);
            so_far += own;
            write!(out, " {rank:>4} {share:>8.2} {so_far:>12.3} {own:>12.3} {total:>12.3} {calls:>14}")?;
            write!(out, " {:>11.2} {:>11.2}", ratio(1e3 * own, calls), ratio(1e3 * total, calls))?;
            // DrHook leaves out the file's directory.
            let file = region.probe.file.rsplit('/').next().unwrap_or_default();
            let (name, file) = (escape(&region.probe.name), escape(file));
            writeln!(out, "    {name}@{thread}{}{file}", if file.is_empty() { "" } else { ":" })?;
            if let Some(size) = size {
                let (rate, each) = (ratio(1e9 * size as f64, region.self_ns), ratio(size as f64, calls));
                writeln!(out, "{:96}({size}; {rate:.0}; {each:.0})", "")?;
            }
        }
        Ok(())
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
