//! Who waits for whom in MPI: a cycle, or a rank that has not come.

use std::collections::{BTreeMap, BTreeSet};

use probe_format::layout::mpi::{self, Exchange};

use crate::process::State;
use crate::profile::{OpenCall, Profile, RankSet, Summary, ThreadSummary};
use crate::text::first_to_end;
use crate::text::labels::Labels;
use crate::text::rank_names::{more, name_ranks};
use crate::text::units::count;

/// The files of a running job are read one after another, so shorter waits need not have been at one time.
const LEAST_WAIT_NS: u64 = 250_000_000;
/// A collective is taken to wait for so many of the ranks that it lacks. Thousands would find no other cycle.
const MOST_FOLLOWED: usize = 8;
const MOST_TOLD: usize = 4;

/// The MPI call that a thread is in.
pub fn mpi_call(thread: &ThreadSummary) -> Option<&OpenCall> {
    thread.open.last().filter(|call| mpi::is_call(&call.probe.category, &call.probe.name))
}

/// What that call waits for, as in `from rank 3 (tag 7)`.
pub fn awaited(thread: &ThreadSummary) -> Option<String> {
    mpi_call(thread)?;
    let some = Vec::from_iter(thread.position.awaited().take(MOST_TOLD).map(describe));
    (!some.is_empty()).then(|| some.join(", ") + &more(thread.position.count() - some.len() as u64))
}

fn describe(exchange: Exchange) -> String {
    let peer = exchange.rank().map_or("any rank".to_owned(), |rank| format!("rank {rank}"));
    let tag = if exchange.tag < 0 { "any tag".to_owned() } else { format!("tag {}", exchange.tag) };
    match exchange.kind {
        Exchange::SEND => format!("to {peer} ({tag})"),
        Exchange::RECEIVE => format!("from {peer} ({tag})"),
        _ => {
            let place = if exchange.communicator == Exchange::WORLD { "the world" } else { "its communicator" };
            let root = exchange.rank().map(|rank| format!(", with root {rank}")).unwrap_or_default();
            format!("collective {} of {place}{root}", count(exchange.number))
        }
    }
}

/// Why a job does not get on.
#[derive(Default)]
pub struct Hang {
    /// Each of these ranks waits for the next, and the last for the first.
    pub cycle: Vec<u32>,
    /// The ranks that others wait for, and that wait for nobody.
    pub absent: RankSet,
    /// All that in sentences. They are not escaped.
    pub findings: Vec<String>,
    /// Whether it is more than one of the job's usual waits, at which a live run or a time limit may catch it.
    is_stuck: bool,
}

/// A rank that has waited long.
struct Waiter<'a> {
    thread: &'a ThreadSummary,
    call: &'a str,
    open_ns: u64,
    /// Those that it waits for, each with whether that is certain. Some of a call's several requests may be complete.
    peers: BTreeMap<u32, bool>,
}

type Ranks<'a> = BTreeMap<u32, &'a Summary>;

impl Hang {
    /// As [`Self::of`], for a report, which is about more than this moment.
    pub fn if_stuck(profile: &Profile, labels: &Labels) -> Option<Self> {
        Self::of(profile, labels).filter(|hang| hang.is_stuck && profile.stretch().is_none())
    }

    /// `None` unless some rank has waited long in MPI.
    pub fn of(profile: &Profile, labels: &Labels) -> Option<Self> {
        profile.mpi.as_ref()?;
        // Of a rank's processes, the last that has used MPI.
        let users =
            profile.processes.iter().filter(|process| process.flags & probe_format::layout::header::flag::MPI != 0);
        let ranks: Ranks = users.filter_map(|process| Some((process.facts.rank?, process))).collect();
        let (waiters, mut absent) = waiters(&ranks);
        // That a rank has died says more than that it has not come.
        let dead = first_to_end(profile).map(|first| first.ranks).unwrap_or_default();
        absent.retain(|rank, _| !dead.ranges().iter().any(|range| range.contains(rank)));
        let mut hang = Self { absent: absent.keys().copied().collect(), ..Self::default() };
        hang.findings.extend(mismatch(&waiters));
        hang.cycle = cycle(&waiters, true);
        hang.findings.extend(tell_cycle("Deadlock", &hang.cycle, &waiters));
        let longest_ended =
            |call: &str| profile.regions().filter(|row| row.probe.name == call).map(|row| row.max_ns).max();
        let longest = waiters.values().max_by_key(|waiter| waiter.open_ns);
        hang.is_stuck =
            !hang.findings.is_empty() || longest.is_some_and(|it| it.open_ns / 2 > longest_ended(it.call).unwrap_or(0));
        hang.findings.extend(tell_absent(&absent, &ranks, labels));
        if dead.count() > 0 {
            return (!hang.findings.is_empty()).then_some(hang);
        }
        if hang.findings.is_empty() {
            hang.cycle = cycle(&waiters, false);
            hang.findings.extend(tell_cycle("Probably a deadlock", &hang.cycle, &waiters));
        }
        if hang.findings.is_empty() && waiters.len() == ranks.len() && !waiters.is_empty() {
            hang.findings
                .push("Every rank waits in MPI, so probably none will send what another waits for.".to_owned());
        }
        (!hang.findings.is_empty()).then_some(hang)
    }
}

/// Those that wait, and for each other rank that they wait for, who does.
fn waiters<'a>(ranks: &Ranks<'a>) -> (BTreeMap<u32, Waiter<'a>>, BTreeMap<u32, Vec<u32>>) {
    let (mut waiters, mut latecomers) = (BTreeMap::new(), BTreeMap::new());
    for (&rank, process) in ranks.iter().filter(|(_, process)| process.liveness.state != State::Exited) {
        let calls = process.threads.iter().filter_map(|thread| Some((thread, mpi_call(thread)?)));
        let long = calls.filter(|(thread, call)| call.open_ns >= LEAST_WAIT_NS && thread.position.count() > 0);
        let Some((thread, call)) = long.max_by_key(|(_, call)| call.open_ns) else { continue };
        // Another thread may yet send what this one's peer is waiting for.
        let callers = process.threads.iter().filter(|thread| !thread.ended && thread.position.is_known()).count();
        let (mut peers, is_certain) = (BTreeMap::new(), thread.position.count() == 1 && callers == 1);
        for exchange in thread.position.awaited() {
            if exchange.kind == Exchange::COLLECTIVE {
                let late =
                    latecomers.entry((exchange.communicator, exchange.number)).or_insert_with(|| late(ranks, exchange));
                peers.extend(late.iter().take(MOST_FOLLOWED).map(|&peer| (peer, is_certain)));
            } else {
                peers.extend(exchange.rank().map(|peer| (peer, is_certain)));
            }
        }
        waiters.insert(rank, Waiter { thread, call: &call.probe.name, open_ns: call.open_ns, peers });
    }
    let mut absent = BTreeMap::<u32, Vec<u32>>::new();
    for (&rank, waiter) in &waiters {
        waiter.peers.keys().for_each(|&peer| absent.entry(peer).or_default().push(rank));
    }
    latecomers.into_values().flatten().for_each(|rank| _ = absent.entry(rank).or_default());
    absent.retain(|rank, _| !waiters.contains_key(rank));
    (waiters, absent)
}

/// The members that have not begun a collective.
fn late(ranks: &Ranks, collective: Exchange) -> Vec<u32> {
    let is_late = |process: &Summary| {
        let begun = process.threads.iter().filter_map(|thread| thread.position.collectives_on(collective.communicator));
        begun.max().map_or(collective.communicator == Exchange::WORLD, |number| number < collective.number)
    };
    ranks.iter().filter(|(_, process)| is_late(process)).map(|(&rank, _)| rank).collect()
}

/// Ranks that have come to one collective, but by different calls.
fn mismatch(waiters: &BTreeMap<u32, Waiter>) -> Option<String> {
    let mut collectives = BTreeMap::<_, BTreeMap<_, Vec<u32>>>::new();
    for (&rank, waiter) in waiters.iter().filter(|(_, waiter)| !waiter.call.starts_with("MPI_Wait")) {
        for exchange in waiter.thread.position.awaited().filter(|exchange| exchange.kind == Exchange::COLLECTIVE) {
            let calls = collectives.entry((exchange.communicator, exchange.number)).or_default();
            calls.entry((waiter.call, exchange.rank())).or_default().push(rank);
        }
    }
    let calls = collectives.into_values().find(|calls| calls.len() > 1)?.into_iter().take(MOST_TOLD);
    let calls = calls.map(|((call, root), ranks)| {
        let root = root.map(|root| format!(" with root {root}")).unwrap_or_default();
        format!("{} in `{call}`{root}", name(ranks))
    });
    Some(format!("Deadlock: the ranks disagree on a collective: {}.", Vec::from_iter(calls).join("; ")))
}

/// It starts at its lowest rank.
fn cycle(waiters: &BTreeMap<u32, Waiter>, only_certain: bool) -> Vec<u32> {
    let peers = |rank: u32| {
        waiters[&rank]
            .peers
            .iter()
            .filter(move |(peer, is_certain)| waiters.contains_key(peer) && (**is_certain || !only_certain))
    };
    let mut seen = BTreeSet::new();
    for &start in waiters.keys() {
        let mut path = Vec::from_iter(seen.insert(start).then(|| (start, peers(start))));
        let mut on_path = BTreeSet::from([start]);
        while let Some((rank, rest)) = path.last_mut() {
            match rest.next() {
                Some((peer, _)) if on_path.contains(peer) => {
                    let mut cycle = Vec::from_iter(path.iter().map(|step| step.0).skip_while(|rank| rank != peer));
                    let lowest = (0..cycle.len()).min_by_key(|&place| cycle[place]).unwrap_or(0);
                    cycle.rotate_left(lowest);
                    return cycle;
                }
                Some((&peer, _)) if seen.insert(peer) => {
                    on_path.insert(peer);
                    path.push((peer, peers(peer)));
                }
                Some(_) => {}
                None => {
                    on_path.remove(rank);
                    path.pop();
                }
            }
        }
    }
    Vec::new()
}

fn tell_cycle(verdict: &str, cycle: &[u32], waiters: &BTreeMap<u32, Waiter>) -> Option<String> {
    let steps = cycle.iter().zip(cycle.iter().cycle().skip(1)).take(MOST_TOLD);
    let steps = steps.map(|(rank, next)| format!("rank {rank} waits in `{}` for rank {next}", waiters[rank].call));
    let rest = if cycle.len() > MOST_TOLD {
        format!(", and so on through {} ranks", count(cycle.len() as u64))
    } else {
        String::new()
    };
    (!cycle.is_empty()).then(|| format!("{verdict}, in a cycle: {}{rest}.", Vec::from_iter(steps).join(", ")))
}

fn tell_absent(absent: &BTreeMap<u32, Vec<u32>>, ranks: &Ranks, labels: &Labels) -> Vec<String> {
    let mut by_place = BTreeMap::<String, [Vec<u32>; 2]>::new();
    for (&rank, waiting) in absent {
        let [there, all_waiting] = by_place.entry(whereabouts(ranks.get(&rank).copied(), labels)).or_default();
        there.push(rank);
        all_waiting.extend(waiting);
    }
    let mut places = Vec::from_iter(by_place);
    places.sort_by_key(|(_, [there, waiting])| (there.len(), std::cmp::Reverse(waiting.len())));
    let findings = places.into_iter().take(MOST_TOLD).map(|(place, [there, waiting])| {
        let (verb, waiting) = (if there.len() == 1 { "has" } else { "have" }, RankSet::from_iter(waiting));
        let who = match waiting.count() {
            0 => "others wait".to_owned(),
            ranks => format!("{} {}", name_ranks(waiting.ranges(), false), if ranks == 1 { "waits" } else { "wait" }),
        };
        format!("R{} {verb} not come ({place}), while {who} in MPI.", &name(there)[1..])
    });
    findings.collect()
}

fn whereabouts(process: Option<&Summary>, labels: &Labels) -> String {
    let Some(process) = process else { return "no MPI calls on file".to_owned() };
    let caller = process.threads.iter().find(|thread| thread.position.is_known());
    match caller.and_then(|thread| thread.open.last()) {
        _ if process.liveness.state == State::Exited => "exited".to_owned(),
        Some(call) => format!("in `{}`", labels.of(&call.probe)),
        None => "outside any region".to_owned(),
    }
}

fn name(ranks: Vec<u32>) -> String {
    name_ranks(RankSet::from_iter(ranks).ranges(), false)
}
