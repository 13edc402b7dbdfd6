//! What a timeline of an MPI job has to know of all ranks before it writes one: which send belongs to which receive,
//! who is in each communicator, and how the ranks' clocks differ. That takes a first pass over their traces.

mod clocks;
mod evidence;

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use probe_format::Clock;
use probe_format::layout::header::flag;
use probe_format::layout::mpi::{self, Exchange};
use probe_report::Process;
use probe_report::trace::{Span, Step, Timeline};
use rustc_hash::FxHashMap;

use super::interrupt;
use crate::runs::{self, Loaded};
use evidence::Evidence;

/// An exchange as formats are given it.
#[derive(Clone, Copy)]
pub struct Message {
    pub exchange: Exchange,
    /// What a send and its receive share, where they can be matched.
    pub flow: Option<u64>,
}

/// A rank in one launch. A run has several launches if it was repeated.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    pub launch: usize,
    pub rank: u32,
}

/// MPI delivers the messages of one channel in order, so its n-th send is its n-th receive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Channel {
    from: Member,
    to: Member,
    communicator: u64,
    tag: i64,
}

/// Numbers one member's messages.
pub struct Counter {
    member: Member,
    /// Sends and receives.
    counts: FxHashMap<Channel, [u64; 2]>,
}

impl Counter {
    pub fn new(member: Member) -> Self {
        Self { member, counts: FxHashMap::default() }
    }

    /// The channel of a send or a receive, which of the two it is, and the message's id.
    fn count(&mut self, exchange: &Exchange) -> Option<(Channel, usize, u64)> {
        let (own, peer) = (self.member, Member { rank: exchange.rank()?, ..self.member });
        let side = [Exchange::SEND, Exchange::RECEIVE].iter().position(|&kind| kind == exchange.kind)?;
        let (from, to) = if side == 0 { (own, peer) } else { (peer, own) };
        let channel = Channel { from, to, communicator: exchange.communicator, tag: exchange.tag };
        let count = &mut self.counts.entry(channel).or_default()[side];
        *count += 1;
        Some((channel, side, id_of((channel, *count))))
    }
}

fn id_of(what: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(what)
}

struct Rank {
    clock: Clock,
    end_tick: u64,
    boot: String,
    /// Whether its trace has every message from the first on.
    is_countable: bool,
    /// Whether that is in the order in which MPI saw them, as it is on one thread.
    is_ordered: bool,
}

#[derive(Default)]
pub struct Job {
    members: HashMap<PathBuf, Member>,
    ranks: BTreeMap<Member, Rank>,
    /// By launch and id: each member's rank in it, where the trace has that.
    communicators: BTreeMap<(usize, u64), BTreeMap<Member, Option<u32>>>,
}

impl Job {
    /// It is empty unless the MPI wrappers recorded these files. Those that cannot be read are named later.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        const NEEDED: u64 = flag::MPI | flag::TRACED;
        let (mut job, mut evidence, mut launches) = (Self::default(), Evidence::new(files.len()), HashMap::new());
        for path in files.iter().filter(|path| runs::identify(path).is_ok_and(|it| it.flags & NEEDED == NEEDED)) {
            let Ok(loaded) = runs::load(path) else { continue };
            let Some(rank) = loaded.process.facts.rank.filter(|_| loaded.process.mpi_span[0] != 0) else { continue };
            let launch = *launches.entry(rank).and_modify(|launch| *launch += 1).or_insert(0);
            job.add(Member { launch, rank }, loaded, &mut evidence)?;
        }
        clocks::align(&mut job.ranks, &evidence);
        Ok(job)
    }

    fn add(
        &mut self,
        member: Member,
        Loaded { path, file, image, process }: Loaded,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let (mut counter, mut pending) = (Counter::new(member), BTreeMap::<_, Vec<_>>::new());
        let (mut has_start, mut is_cut) = (false, false);
        self.communicators.entry((member.launch, Exchange::WORLD)).or_default().insert(member, Some(member.rank));
        let visit = |step: Step| {
            match step {
                Step::Exchange(thread, exchange) => pending.entry(thread).or_default().push(*exchange),
                Step::End(span) if process.is_mpi_call(span.probe) => {
                    let exchanges = pending.get_mut(&span.thread).map(std::mem::take).unwrap_or_default();
                    has_start |= process.probes[&span.probe].name.starts_with("MPI_Init");
                    is_cut |= span.is_cut;
                    exchanges.iter().for_each(|exchange| self.note_membership(member, exchange));
                    weigh(&process, span, &exchanges, &mut counter, evidence);
                }
                Step::Passed(_) => interrupt::check()?,
                _ => {}
            }
            Ok::<_, io::Error>(())
        };
        let broken = Timeline::open(file, &image).and_then(|timeline| timeline.replay(process.end_tick, visit));
        interrupt::check()?;
        let is_whole = has_start && !is_cut && broken.is_ok_and(|chunks| chunks == 0) && !process.has_estimates();
        let was_paused = process.window.end != process.end_tick;
        let is_filtered = process.unrecorded_mpi_calls(&Vec::from_iter(&process.threads)).next().is_some();
        let Process { clock, end_tick, facts, .. } = process;
        let (is_countable, is_ordered) = (is_whole && !was_paused && !is_filtered, pending.len() <= 1);
        self.ranks.insert(member, Rank { clock, end_tick, boot: facts.boot + &facts.host, is_countable, is_ordered });
        self.members.insert(path, member);
        Ok(())
    }

    fn note_membership(&mut self, member: Member, exchange: &Exchange) {
        let own =
            self.communicators.entry((member.launch, exchange.communicator)).or_default().entry(member).or_default();
        *own = own.or(exchange.rank().filter(|_| exchange.kind == Exchange::JOIN));
    }

    pub fn member(&self, path: &Path) -> Option<Member> {
        self.members.get(path).copied()
    }

    /// The clock of a file's process, set right against the other ranks'.
    pub fn clock(&self, path: &Path) -> Option<Clock> {
        Some(self.ranks[self.members.get(path)?].clock)
    }

    /// The members of each communicator in the order of their ranks there, by launch and id.
    pub fn communicators(&self) -> impl Iterator<Item = ((usize, u64), Vec<Member>)> {
        self.communicators.iter().map(|(&key, members)| {
            let mut members = Vec::from_iter(members);
            members.sort_by_key(|&(member, rank)| (rank, member));
            (key, members.into_iter().map(|(&member, _)| member).collect())
        })
    }

    /// How many ranks' messages cannot be matched.
    pub fn uncountable(&self) -> usize {
        self.ranks.values().filter(|rank| !rank.is_countable).count()
    }

    /// To be called for each exchange of a member, in order.
    pub fn message(&self, counter: &mut Counter, exchange: Exchange) -> Message {
        let is_countable = |member| self.ranks.get(&member).is_some_and(|rank| rank.is_countable);
        let counted =
            counter.count(&exchange).filter(|(channel, ..)| is_countable(channel.from) && is_countable(channel.to));
        Message { exchange, flow: counted.map(|(.., id)| id) }
    }
}

/// Adds to the evidence what a call shows of the order of events on different ranks.
fn weigh(process: &Process, call: &Span, exchanges: &[Exchange], counter: &mut Counter, evidence: &mut Evidence) {
    let (name, times) =
        (&*process.probes[&call.probe].name, [call.begin, call.end].map(|tick| process.clock.common_ns(tick)));
    if mpi::begins_or_ends(name) && !call.unfinished && !call.is_cut {
        evidence.add_end(counter.member, name == "MPI_Finalize", times);
    }
    for exchange in exchanges {
        if let Some((channel, side, id)) = counter.count(exchange) {
            evidence.add_message([channel.from, channel.to], side, id, times[side]);
        }
        // No rank leaves one of these before all have come, unless it needs no data from them.
        let is_meeting = match name {
            "MPI_Barrier" => exchange.communicator == Exchange::WORLD,
            "MPI_Allreduce" | "MPI_Allgather" | "MPI_Alltoall" => exchange.bytes > 0,
            _ => false,
        };
        if is_meeting && exchange.kind == Exchange::COLLECTIVE {
            evidence.add_meeting(counter.member, id_of((exchange.communicator, exchange.number)), times);
        }
    }
}
