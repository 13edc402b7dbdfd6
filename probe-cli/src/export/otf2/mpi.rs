//! MPI as OTF2 has it: communicators as groups of locations, and events inside the calls' regions.
//!
//! An event names its peer by the place in the communicator's group. A group has only the ranks that are exported, so
//! a message to any other is left out.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use probe_format::layout::mpi::Exchange;

use super::definitions::Definitions;
use super::library::{self, Definition, UNDEFINED};
use super::spool::{Kind, Transfer};
use crate::export::job::{Job, Member};

const ROLE_BARRIER: u8 = 15;
const ROLE_ONE_TO_ALL: u8 = 23;
const ROLE_ALL_TO_ONE: u8 = 24;
const ROLE_ALL_TO_ALL: u8 = 25;
const ROLE_OTHER_COLLECTIVE: u8 = 26;
const ROLE_FILE: u8 = 27;
const ROLE_POINT_TO_POINT: u8 = 28;
const ROLE_ONE_SIDED: u8 = 29;

/// In the order of `OTF2_CollectiveOp`, whose next number is that for making a handle.
const COLLECTIVES: [(&str, u8); 17] = [
    ("Barrier", ROLE_BARRIER),
    ("Bcast", ROLE_ONE_TO_ALL),
    ("Gather", ROLE_ALL_TO_ONE),
    ("Gatherv", ROLE_ALL_TO_ONE),
    ("Scatter", ROLE_ONE_TO_ALL),
    ("Scatterv", ROLE_ONE_TO_ALL),
    ("Allgather", ROLE_ALL_TO_ALL),
    ("Allgatherv", ROLE_ALL_TO_ALL),
    ("Alltoall", ROLE_ALL_TO_ALL),
    ("Alltoallv", ROLE_ALL_TO_ALL),
    ("Alltoallw", ROLE_ALL_TO_ALL),
    ("Allreduce", ROLE_ALL_TO_ALL),
    ("Reduce", ROLE_ALL_TO_ONE),
    ("Reduce_scatter", ROLE_ALL_TO_ALL),
    ("Scan", ROLE_OTHER_COLLECTIVE),
    ("Exscan", ROLE_OTHER_COLLECTIVE),
    ("Reduce_scatter_block", ROLE_ALL_TO_ALL),
];

/// Without `MPI_`, and without the ending of a form with large counts.
fn stem(name: &str) -> &str {
    name.trim_start_matches("MPI_").trim_end_matches("_c")
}

/// The role of an MPI call's region.
pub fn role(name: &str) -> u8 {
    let name = stem(name);
    let has = |parts: &[&str]| parts.iter().any(|part| name.to_ascii_lowercase().contains(part));
    match COLLECTIVES.iter().find(|(known, _)| *known == name) {
        Some(&(_, role)) => role,
        None if has(&["file_"]) => ROLE_FILE,
        None if has(&["request_"]) => library::ROLE_FUNCTION,
        None if has(&["win_", "put", "get", "accumulate", "_and_"]) => ROLE_ONE_SIDED,
        None if has(&["send", "recv", "probe", "start"]) => ROLE_POINT_TO_POINT,
        None => library::ROLE_FUNCTION,
    }
}

struct Communicator {
    id: u32,
    /// By their ranks in the world.
    places: HashMap<u32, u32>,
}

pub struct Communicators<'a> {
    job: &'a Job,
    /// By launch and by their ids in the run.
    known: HashMap<(usize, u64), Communicator>,
    /// The first location of each.
    pub locations: BTreeMap<Member, u64>,
}

impl<'a> Communicators<'a> {
    pub fn new(job: &'a Job, definitions: &mut Definitions) -> Result<Self> {
        if job.communicators().next().is_some() {
            let name = definitions.string("MPI")?;
            definitions.archive.define(Definition::Paradigm { name })?;
        }
        let known = job.communicators().zip(0..).map(|((key, members), id)| {
            (key, Communicator { id, places: members.iter().map(|member| member.rank).zip(0..).collect() })
        });
        Ok(Self { job, known: known.collect(), locations: BTreeMap::new() })
    }

    /// The events of an exchange in the call with this name, each with whether it belongs at the call's end.
    pub fn events(&self, own: Member, name: &str, exchange: &Exchange) -> Option<Vec<(bool, Kind, Transfer)>> {
        let communicator = self.known.get(&(own.launch, exchange.communicator))?;
        let peer = exchange.rank().and_then(|rank| communicator.places.get(&rank).copied());
        // A request whose sender is not known yet may turn out to be of an exported rank.
        (peer.is_some() || exchange.rank().is_none() || exchange.kind == Exchange::COLLECTIVE).then_some(())?;
        let transfer = Transfer {
            peer: peer.unwrap_or(UNDEFINED),
            communicator: communicator.id,
            tag: exchange.tag as u32,
            sent: exchange.bytes,
            received: exchange.bytes,
            request: exchange.number,
        };
        let (at_end, kind) = match (exchange.kind, exchange.number) {
            (Exchange::SEND, 0) => peer.and(Some((false, Kind::Send)))?,
            (Exchange::SEND, _) => peer.and(Some((false, Kind::Isend)))?,
            (Exchange::SENT, _) => peer.and(Some((true, Kind::IsendComplete)))?,
            (Exchange::POST, _) => (false, Kind::IrecvRequest),
            (Exchange::RECEIVE, 0) => peer.and(Some((true, Kind::Recv)))?,
            (Exchange::RECEIVE, _) => peer.and(Some((true, Kind::Irecv)))?,
            (Exchange::CANCEL, _) => (true, Kind::Cancelled),
            (Exchange::COLLECTIVE, _) => return collective(own, name, exchange, transfer),
            _ => return None,
        };
        Some(vec![(at_end, kind, transfer)])
    }

    pub fn define(&self, definitions: &mut Definitions) -> Result<()> {
        if self.locations.is_empty() {
            return Ok(());
        }
        let nothing = definitions.string("")?;
        let members = Vec::from_iter(self.locations.values().copied());
        definitions.archive.define(Definition::Ranks {
            id: 0,
            name: nothing,
            are_locations: true,
            members: &members,
        })?;
        let places: HashMap<_, _> = self.locations.keys().zip(0..).collect();
        for (((_, known_as), members), id) in self.job.communicators().zip(0..) {
            let members = Vec::from_iter(members.iter().filter_map(|member| places.get(member).copied()));
            let name = if known_as == Exchange::WORLD { "MPI_COMM_WORLD".to_owned() } else { format!("Comm {id}") };
            let (name, group) = (definitions.string(&name)?, id + 1);
            definitions.archive.define(Definition::Ranks {
                id: group,
                name: nothing,
                are_locations: false,
                members: &members,
            })?;
            definitions.archive.define(Definition::Communicator { id, name, group })?;
        }
        Ok(())
    }
}

/// The operation goes in the place of the tag. OTF2 has none for those among neighbours.
fn collective(own: Member, name: &str, exchange: &Exchange, transfer: Transfer) -> Option<Vec<(bool, Kind, Transfer)>> {
    (!stem(name).starts_with("Neighbor")).then_some(())?;
    let operation = COLLECTIVES.iter().position(|(known, _)| *known == stem(name)).unwrap_or(COLLECTIVES.len());
    let of_root = if exchange.rank() == Some(own.rank) { exchange.bytes } else { 0 };
    let end = match role(name) {
        ROLE_ONE_TO_ALL => Transfer { sent: of_root, ..transfer },
        ROLE_ALL_TO_ONE => Transfer { received: of_root, ..transfer },
        _ => transfer,
    };
    Some(vec![
        (false, Kind::CollectiveBegin, transfer),
        (true, Kind::CollectiveEnd, Transfer { tag: operation as u32, ..end }),
    ])
}
