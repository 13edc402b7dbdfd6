//! Which rank ended first. A launcher ends all ranks when one dies, so that one is where to look.

use std::collections::BTreeMap;

use probe_format::layout::header;

use super::page::{Ink, Page};
use super::rank_names::name_ranks;
use super::stacks::mpi_call;
use super::units::time;
use crate::process::State;
use crate::profile::{Profile, RankSet, Summary};

/// The start of a job's end.
pub struct FirstToEnd {
    /// Empty if the ranks ended too close together to tell.
    pub ranks: RankSet,
    /// What is known, as a note for a report.
    pub note: String,
}

/// `None` unless it is a job of several ranks, of which some were killed.
pub fn first_to_end(profile: &Profile) -> Option<FirstToEnd> {
    let mut latest = BTreeMap::new();
    // A rank's helpers and earlier programs end before it does.
    for (rank, process) in profile.processes.iter().filter_map(|process| Some((process.facts.rank?, process))) {
        let known = latest.entry(rank).or_insert(process);
        let order = |process: &Summary| (process.last_sign.is_in_mpi, process.last_sign.at_ns);
        *known = std::cmp::max_by_key(*known, process, |it| order(it));
    }
    let mut ranks = Vec::from_iter(latest);
    ranks.sort_by_key(|(_, process)| process.last_sign.at_ns);
    let is_killed = |process: &Summary| process.liveness.state == State::Killed;
    if ranks.len() < 2 || profile.stretch().is_some() || !ranks.iter().any(|(_, process)| is_killed(process)) {
        return None;
    }
    let found = |ranks: RankSet, how: String| {
        Some(FirstToEnd { note: format!("{} ended first{how}.", name_ranks(ranks.ranges(), false)), ranks })
    };
    let gone = Vec::from_iter(ranks.iter().filter(|(_, process)| process.liveness.state != State::Running));
    // The latest that any of the first can have ended.
    let bound = |process: &Summary| {
        process.last_sign.at_ns.saturating_add(if is_killed(process) { process.last_sign.doubt_ns } else { 0 })
    };
    let first_bound = gone.iter().map(|(_, process)| bound(process)).min()?;
    let early = Vec::from_iter(gone.into_iter().filter(|(_, process)| process.last_sign.at_ns <= first_bound));
    if let Some((rank, cause)) = early.iter().find_map(|(rank, process)| Some((*rank, cause(process)?))) {
        return found([rank].into_iter().collect(), format!(": it {cause}"));
    }
    let (first_ns, last_ns) = (ranks[0].1.last_sign.at_ns, ranks[ranks.len() - 1].1.last_sign.at_ns);
    if early.len() < ranks.len() {
        let lead = time(last_ns.saturating_sub(early[early.len() - 1].1.last_sign.at_ns));
        return found(
            early.iter().map(|(rank, _)| *rank).collect(),
            format!(", about {lead} before the last sign of life"),
        );
    }
    let mut note = format!(
        "the ranks ended within about {} of each other, too close to tell which was first.",
        time(last_ns - first_ns)
    );
    let outside = ranks.iter().filter(|(_, process)| !process.threads.iter().any(|thread| mpi_call(thread).is_some()));
    if let [(rank, _)] = Vec::from_iter(outside)[..] {
        note += &format!(" Only rank {rank} was outside MPI.");
    }
    Some(FirstToEnd { ranks: RankSet::default(), note })
}

/// For the top of a report, if it is known who was first.
pub fn headline(profile: &Profile) -> Option<String> {
    let note = first_to_end(profile).filter(|first| first.ranks.count() > 0)?.note;
    Some(format!("{}{} The others' figures include their wait for the end.", note[..1].to_uppercase(), &note[1..]))
}

pub fn print(page: &mut Page, profile: &Profile) {
    headline(profile).inspect(|headline| page.paragraph(Ink::Warning, headline));
}

fn cause(process: &Summary) -> Option<String> {
    match (process.liveness.state, process.last_sign.fault) {
        (_, Some(header::ABORT)) => Some("called `MPI_Abort`".to_owned()),
        (State::Killed, Some(signal)) => Some(format!("got {}", signal_name(signal))),
        (State::Exited, _) if process.last_sign.is_in_mpi => Some("exited without `MPI_Finalize`".to_owned()),
        _ => None,
    }
}

/// By Linux's numbers, since only there do the wrappers run.
fn signal_name(signal: u8) -> String {
    let known = [(4, "SIGILL"), (6, "SIGABRT"), (7, "SIGBUS"), (8, "SIGFPE"), (11, "SIGSEGV")];
    known.iter().find(|it| it.0 == signal).map_or_else(|| format!("signal {signal}"), |it| it.1.to_owned())
}
