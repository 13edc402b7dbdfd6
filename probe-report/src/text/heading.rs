//! What a report is about: the run, each subprofile's owner, and what the program noted.

use std::ops::RangeInclusive;

use probe_format::Kind;
use probe_format::collections::{Map, Set};

use super::overhead;
use super::page::{Ink, Page};
use super::units::{bytes, count, counted, time};
use crate::process::{State, Usage};
use crate::profile::{Origin, Owner, Profile, Ranks, Subprofile, Summary, ThreadSummary};

const MOST_LISTED: usize = 3;

pub fn print(page: &mut Page, profile: &Profile) {
    page.paragraph(Ink::Strong, &headline(profile));
}

pub fn headline(profile: &Profile) -> String {
    let processes = &profile.processes;
    let repeats = profile.repeats();
    let mut parts = Vec::from_iter((repeats > 1).then(|| format!("the sum of {} repeats", count(repeats as u64))));
    parts.extend(members(profile));
    let threads = processes.iter().flat_map(|process| &process.threads);
    let threads = threads.fold(0u64, |sum, thread| sum.saturating_add(thread.occupants.max(1)));
    parts.extend((threads > 0).then(|| counted(threads, "thread", "threads")));
    let longest = if processes.len() > 1 && repeats == 1 { " in the longest" } else { "" };
    parts.push(format!("{} elapsed{longest}", time(profile.wall_ns())));
    parts.extend(profile.stretch().map(|[from, to]| format!("from {} to {} of the run", time(from), time(to))));
    parts.extend(profile.usage().map(|usage| used(usage, processes.len() > 1)));
    format!("{}{}: {}", programs(profile), states(processes), parts.join(", "))
}

fn used(Usage { cpu_ns, peak_bytes }: Usage, several: bool) -> String {
    let whose = if several { " in the largest" } else { "" };
    format!("{} of CPU time, a peak of {}{whose}", time(cpu_ns), bytes(peak_bytes))
}

pub fn programs(profile: &Profile) -> String {
    let names = profile.processes.iter().map(|process| process.facts.program.as_str());
    some_of(names.map(|name| if name.is_empty() { "a program" } else { name }).collect())
}

/// The first few in the alphabet, and how many more there are.
pub fn some_of(all: Set<&str>) -> String {
    let all = all.into_sorted();
    let first = all[..all.len().min(MOST_LISTED)].join(", ");
    if all.len() > MOST_LISTED {
        format!("{first} and {} more", count((all.len() - MOST_LISTED) as u64))
    } else {
        first
    }
}

fn states(processes: &[Summary]) -> String {
    let words = [State::Running, State::Killed, State::Unknown].into_iter().filter_map(|state| {
        let word = if state == State::Unknown { "state unknown" } else { state.word() };
        match processes.iter().filter(|process| process.liveness.state == state).count() {
            0 => None,
            number if number == processes.len() => Some(word.to_owned()),
            number => Some(format!("{} {}", count(number as u64), state.word())),
        }
    });
    let words: Vec<_> = words.collect();
    if words.is_empty() { String::new() } else { format!(" ({})", words.join(", ")) }
}

fn members(profile: &Profile) -> Option<String> {
    let Ranks { present, size, origin, .. } = &profile.ranks;
    let processes = if *origin == Origin::Reduction { present.count() } else { profile.processes.len() as u64 };
    let of_size = size.filter(|&size| u64::from(size) != present.count()).map(|size| format!(" of {}", count(size)));
    let ranks = match present.ranges() {
        [] => None,
        [only] if present.count() == 1 => Some(format!("rank {}{}", only.start(), of_size.unwrap_or_default())),
        _ => Some(format!("{}{} ranks", count(present.count()), of_size.unwrap_or_default())),
    };
    let others = (processes != present.count().max(1)).then(|| counted(processes, "process", "processes"));
    ranks.into_iter().chain(others).reduce(|ranks, processes| format!("{ranks}, {processes}"))
}

/// Says whose figures follow.
pub fn print_title(page: &mut Page, profile: &Profile, subprofile: &Subprofile) {
    let process = |index: usize| profile.processes.get(index);
    let title = match subprofile.owner {
        Owner::All => None,
        Owner::Rank(rank) => Some(rank_title(profile, rank)),
        Owner::Steps { first, last, to_end } => Some(steps_title(profile, first..=last, to_end, subprofile.wall_ns)),
        Owner::Process(index) => process(index).map(|process| format!("All threads of {}", process_title(process))),
        Owner::Thread { process: index, thread } => {
            process(index).and_then(|process| Some(thread_title(profile, process, process.threads.get(thread)?)))
        }
    };
    if let Some(title) = title {
        page.blank_line();
        page.paragraph(Ink::Strong, &title);
    }
}

fn rank_title(profile: &Profile, rank: Option<u32>) -> String {
    let usages = Vec::from_iter(profile.processes.iter().filter(|it| it.facts.rank == rank).map(|it| it.usage));
    let usage = Usage::of_all(usages.iter().copied()).map(|usage| format!(": {}", used(usage, usages.len() > 1)));
    rank.map_or("Without a rank".to_owned(), |rank| format!("Rank {rank}")) + &usage.unwrap_or_default()
}

fn steps_title(profile: &Profile, steps: RangeInclusive<u64>, to_end: bool, wall_ns: u64) -> String {
    let (first, last, elapsed) = (*steps.start(), *steps.end(), time(wall_ns));
    if profile.is_after_steps(first) {
        return format!("After step {}: {elapsed}", first.saturating_sub(1));
    }
    let rest = if to_end { " and what followed" } else { "" };
    if first == last {
        return format!("Step {first}{rest}: {elapsed}");
    }
    let listed = profile.processes.iter().flat_map(|process| &process.slowest_steps);
    let slowest = listed.filter(|(number, _)| steps.contains(number)).max_by_key(|(_, nanos)| nanos);
    let slowest = slowest.map(|&(number, nanos)| format!(", of which step {number} took {}", time(nanos)));
    format!("Steps {first} to {last}{rest}: {elapsed}{}", slowest.unwrap_or_default())
}

/// Says what the percentages are of.
pub fn print_basis(page: &mut Page, profile: &Profile, subprofile: &Subprofile) {
    if let Some(basis) = basis(profile, subprofile) {
        page.paragraph(Ink::Faint, &basis);
    }
}

pub fn basis(profile: &Profile, subprofile: &Subprofile) -> Option<String> {
    (subprofile.busy_ns > 0).then(|| {
        let mut nested = subprofile.tree.iter().filter_map(|node| node.probe.as_ref());
        let spent_in = if nested.any(|probe| probe.kind == Kind::Event) { "regions and events" } else { "regions" };
        let whose = match subprofile.owner {
            Owner::Thread { .. } => " on this thread",
            _ if profile.has_spreads() => ", summed over ranks and threads",
            _ if profile.processes.iter().flat_map(|process| &process.threads).nth(1).is_some() => {
                ", summed over threads"
            }
            _ => "",
        };
        let what = if subprofile.has_cpu_time { "of CPU time" } else { "spent" };
        let spent_in = if subprofile.spinning_ns() > 0 { "regions outside MPI" } else { spent_in };
        let whole_ns = if subprofile.has_cpu_time { subprofile.cpu_ns } else { subprofile.busy_ns };
        let (outside, overhead) = (outside_regions(profile, subprofile), overhead::sentence(profile, subprofile));
        format!("Percentages are of the {} {what} in {spent_in}{whose}.{outside}{overhead}", time(whole_ns))
    })
}

/// Where much of the work is not marked, the top row need not be the cause.
fn outside_regions(profile: &Profile, subprofile: &Subprofile) -> String {
    const LEAST_NS: u64 = 20_000_000;
    let all_ns = profile.usage().filter(|_| subprofile.owner == Owner::All).map_or(0, |usage| usage.cpu_ns);
    // The recorder's own work is outside them too.
    let known_ns = [subprofile.cpu_ns, subprofile.spinning_ns(), subprofile.overhead_ns];
    match known_ns.into_iter().fold(all_ns, u64::saturating_sub) {
        outside_ns if subprofile.has_cpu_time && outside_ns >= LEAST_NS.max(all_ns / 10) => {
            format!(" Another {} was outside any region.", time(outside_ns))
        }
        _ => String::new(),
    }
}

fn process_title(process: &Summary) -> String {
    let facts = &process.facts;
    facts.rank.map_or_else(|| format!("{} (pid {})", facts.program, facts.pid), |rank| format!("rank {rank}"))
}

/// Names may repeat, so the title has the thread's id too.
fn thread_title(profile: &Profile, process: &Summary, thread: &ThreadSummary) -> String {
    let mut title = match thread.name.as_str() {
        "" => format!("Thread {}", thread.tid),
        name => format!("Thread {name} (tid {})", thread.tid),
    };
    if thread.occupants > 1 {
        title += &format!(" and {}", counted(thread.occupants - 1, "earlier thread", "earlier threads"));
    }
    if profile.processes.len() > 1 {
        title += &format!(" of {}", process_title(process));
    }
    title
}

pub fn print_metadata(page: &mut Page, profile: &Profile) {
    let mut values: Map<&str, Set<&str>> = Map::default();
    for (key, value) in profile.processes.iter().flat_map(|process| &process.facts.metadata) {
        values.get_or_default(key).insert(value);
    }
    if !values.is_empty() {
        page.blank_line();
        page.paragraph(Ink::Strong, "Metadata");
    }
    values.sort();
    for (key, values) in values {
        let varies = if values.as_slice().len() > 1 { " (differs between processes)" } else { "" };
        page.paragraph(Ink::Plain, &format!("{key} = {}{varies}", some_of(values)));
    }
}
