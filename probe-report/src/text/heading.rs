//! What a report is about: the run, each subprofile's owner, and what the program noted.

use probe_format::Kind;
use probe_format::collections::{Map, Set};

use super::overhead;
use super::page::{Ink, Page};
use super::units::{count, counted, time};
use crate::process::State;
use crate::profile::Profile;
use crate::profile::{Origin, Owner, Ranks, Subprofile, Summary, ThreadSummary};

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
    format!("{}{}: {}", programs(profile), states(processes), parts.join(", "))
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
        Owner::Rank(rank) => Some(rank.map_or("Without a rank".to_owned(), |rank| format!("Rank {rank}"))),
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
        format!(
            "Percentages are of the {} spent in {spent_in}{whose}.{}",
            time(subprofile.busy_ns),
            overhead::sentence(subprofile)
        )
    })
}

fn process_title(process: &Summary) -> String {
    let facts = &process.facts;
    facts.rank.map_or_else(|| format!("{} (pid {})", facts.program, facts.pid), |rank| format!("rank {rank}"))
}

/// Names may repeat, so the title has the thread's id too.
pub fn thread_title(profile: &Profile, process: &Summary, thread: &ThreadSummary) -> String {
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
