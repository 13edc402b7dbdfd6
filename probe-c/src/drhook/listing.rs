//! The text of a profile: a row for each routine and thread, with DrHook's meanings, as `drhook-merge` reads it.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};

use probe_format::Probe;
use probe_format::characters::escape;
use probe_report::Profile;
use probe_report::profile::{Owner, Subprofile};

use super::regions::size_counter;
use super::threads;
use super::usage::{Memory, local_time};

pub struct Listing<'a> {
    profile: &'a Profile,
    task: u64,
    is_of_cpu: bool,
    /// The largest self time first.
    rows: Vec<Row<'a>>,
}

#[derive(Clone, Copy)]
struct Row<'a> {
    probe: &'a Probe,
    /// DrHook's number.
    thread: u32,
    calls: u64,
    self_ns: u64,
    total_ns: u64,
    size: Option<i128>,
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

/// Never divides by zero, since traps are on.
fn ratio(amount: f64, whole: u64) -> f64 {
    amount / whole.max(1) as f64
}

/// The time that a thread spent in calls under a region that it had adopted.
fn time_under(thread: &Subprofile, name: &str) -> u64 {
    let mut is_within = Vec::with_capacity(thread.tree.len());
    let below = thread.tree.iter().filter(|node| {
        let is_below = node.parent.is_some_and(|parent| is_within[parent]);
        is_within.push(is_below || node.probe.as_ref().is_some_and(|probe| probe.name == name));
        is_below
    });
    below.map(|node| node.self_ns).sum()
}

impl<'a> Listing<'a> {
    pub fn new(profile: &'a Profile, task: u64, is_of_cpu: bool) -> Self {
        let known = threads::known().clone();
        let numbers = known.numbers(profile.processes.iter().flat_map(|process| &process.threads).map(|it| it.tid));
        let threads = || {
            profile.subprofiles.iter().filter_map(|subprofile| {
                let Owner::Thread { thread, .. } = subprofile.owner else { return None };
                Some((*numbers.get(thread)?, subprofile))
            })
        };
        // OpenMP ends and starts threads as its teams shrink and grow, so several may have had one number.
        let mut rows = BTreeMap::<_, Row>::new();
        let mut add = |row: Row<'a>| {
            let empty = Row { calls: 0, self_ns: 0, total_ns: 0, size: None, ..row };
            let sum = rows.entry((&row.probe.name, row.thread)).or_insert(empty);
            (sum.calls, sum.self_ns, sum.total_ns) =
                (sum.calls + row.calls, sum.self_ns + row.self_ns, sum.total_ns + row.total_ns);
            sum.size = sum.size.into_iter().chain(row.size).reduce(i128::saturating_add);
        };
        for (thread, subprofile) in threads() {
            let sums: HashMap<_, _> = subprofile.counters.iter().map(|sum| (&sum.probe.name, sum.value)).collect();
            for region in subprofile.regions.iter().filter(|region| region.calls + region.open > 0) {
                let [total_ns, self_ns] =
                    if is_of_cpu { region.measured_cpu_ns() } else { [region.total_ns, region.self_ns] };
                let (probe, calls) = (&*region.probe, region.calls + region.open);
                let row = Row {
                    probe,
                    thread,
                    calls,
                    self_ns,
                    total_ns,
                    size: sums.get(&size_counter(&probe.name)).copied(),
                };
                add(row);
                // With an array of handles, DrHook has a region open on each of so many threads, busy or not.
                for other in 2..=known.shared.get(&probe.name).copied().filter(|_| thread == 1).unwrap_or(0) {
                    let total_ns = if is_of_cpu { 0 } else { total_ns };
                    let its = threads().filter(|&(number, _)| number == other);
                    let self_ns = total_ns.saturating_sub(its.map(|(_, its)| time_under(its, &probe.name)).sum());
                    add(Row { thread: other, self_ns, total_ns, ..row });
                }
            }
        }
        let mut rows = Vec::from_iter(rows.into_values());
        rows.sort_by_key(|row| std::cmp::Reverse(row.self_ns));
        Self { profile, task, is_of_cpu, rows }
    }

    /// For each routine, its slowest thread and how many threads called it.
    fn routines(&self) -> HashMap<&str, (u32, usize)> {
        let mut routines = HashMap::new();
        self.rows.iter().for_each(|row| routines.entry(&*row.probe.name).or_insert((row.thread, 0)).1 += 1);
        routines
    }

    fn write_heading(&self, out: &mut fmt::Formatter<'_>, routines: usize, all_ns: u64) -> fmt::Result {
        let (Some(process), task) = (self.profile.processes.first(), self.task) else { return Ok(()) };
        let program = escape(process.facts.command.first().unwrap_or(&process.facts.program));
        writeln!(out, "Profiling information for program='{program}', proc#{task}:")?;
        writeln!(out, "\tNo. of instrumented routines called : {routines}")?;
        writeln!(out, "\tInstrumentation started : {}", local_time(process.started_unix_ns / 1_000_000_000))?;
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        writeln!(out, "\tInstrumentation   ended : {}", local_time(now.as_secs()))?;
        let overhead_ns =
            self.profile.subprofiles.iter().map(|thread| thread.overhead_ns).max().unwrap_or(0).min(all_ns / 2);
        writeln!(out, "\tInstrumentation overhead: {:.2}%", ratio(100.0 * overhead_ns as f64, all_ns - overhead_ns))?;
        let Memory { heap, resident, stack, mapped, pages_read } = Memory::read();
        writeln!(
            out,
            "\tMemory usage : {heap} MB (heap), {resident} MB (rss), {stack} MB (stack), {mapped} MB (vmpeak), {pages_read} (paging)"
        )?;
        let (clock, tasks) = (if self.is_of_cpu { "Total CPU" } else { "Wall" }, process.facts.size.unwrap_or(1));
        let threads = self.rows.iter().map(|row| row.thread).fold(1, u32::max);
        writeln!(
            out,
            "\t{clock}-time is {:.3} sec on proc#{task} ({tasks} procs, {threads} threads)",
            seconds(all_ns)
        )?;
        for thread in 1..=threads {
            let own_ns = self.rows.iter().filter(|row| row.thread == thread).map(|row| row.self_ns).sum();
            writeln!(
                out,
                "\tThread#{thread}: {:11.2} sec ({:.2}%)",
                seconds(own_ns),
                ratio(100.0 * own_ns as f64, all_ns)
            )?;
        }
        writeln!(out)?;
        let mut line = |[rank, share, sum, own, total, calls, each, whole, name]: [&str; 9]| {
            let line =
                format!("{rank:>5} {share:>8} {sum:>12} {own:>12} {total:>12} {calls:>14} {each:>11} {whole:>11}");
            writeln!(out, "{}", format!("{line}    {name}").trim_end())
        };
        line(["#", "% Time", "Cumul", "Self", "Total", "# of calls", "Self", "Total", "Routine@<thread-id>"])?;
        line(["", "(self)", "(sec)", "(sec)", "(sec)", "", "ms/call", "ms/call", "(Size; Size/sec; Size/call)"])?;
        writeln!(out)
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let routines = self.routines();
        // Threads run side by side, so of elapsed times only a routine's longest counts.
        let counted_ns =
            |row: &Row| if self.is_of_cpu || routines[&*row.probe.name].0 == row.thread { row.self_ns } else { 0 };
        let (all_ns, mut so_far) = (self.rows.iter().map(counted_ns).sum(), 0);
        self.write_heading(out, routines.len(), all_ns)?;
        for (rank, row @ &Row { probe, thread, calls, self_ns, total_ns, size }) in (1..).zip(&self.rows) {
            so_far += counted_ns(row);
            let ([sum, own, total], share) =
                ([so_far, self_ns, total_ns].map(seconds), ratio(100.0 * self_ns as f64, all_ns));
            write!(out, " {rank:>4} {share:>8.2} {sum:>12.3} {own:>12.3} {total:>12.3} {calls:>14}")?;
            write!(out, " {:>11.2} {:>11.2}", ratio(1e3 * own, calls), ratio(1e3 * total, calls))?;
            let mark = if matches!(routines[&*probe.name], (slowest, 2..) if slowest == thread) { '*' } else { ' ' };
            // DrHook leaves out the file's directory.
            let (name, file) = (escape(&probe.name), escape(probe.file.rsplit('/').next().unwrap_or_default()));
            writeln!(out, "   {mark}{name}@{thread}{}{file}", if file.is_empty() { "" } else { ":" })?;
            if let Some(size) = size {
                let (rate, each) = (ratio(1e9 * size as f64, self_ns), ratio(size as f64, calls));
                writeln!(out, "{:96}({size}; {rate:.0}; {each:.0})", "")?;
            }
        }
        Ok(())
    }
}
