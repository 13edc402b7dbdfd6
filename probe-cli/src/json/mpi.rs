//! What the MPI wrappers add.

use probe_format::layout::mpi::Exchange;
use probe_report::Profile;
use probe_report::profile::{self, ThreadSummary};
use probe_report::text::{self, rank_ranges};
use serde::{Serialize, Serializer};

#[derive(Serialize)]
pub struct Mpi<'a> {
    #[serde(flatten)]
    efficiency: Efficiency,
    losses: Vec<Loss<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peers: Option<Peers<'a>>,
}

/// There may be millions, so they are not copied.
struct Peers<'a>(&'a [profile::Peers]);

#[derive(Serialize)]
struct Pair {
    from: u32,
    to: u32,
    messages: u64,
    bytes: u64,
}

#[derive(Serialize)]
pub struct Efficiency {
    parallel_efficiency: f64,
    load_balance: f64,
    communication_efficiency: f64,
    elapsed_ns: u64,
    in_mpi_ns: u64,
}

#[derive(Serialize)]
struct Loss<'a> {
    path: Option<&'a str>,
    gain_ns: u64,
    ranks: String,
    in_turn: bool,
}

impl<'a> Mpi<'a> {
    pub fn of(mpi: &'a profile::Mpi, with_peers: bool) -> Self {
        let losses = mpi.losses.iter().map(|loss| Loss {
            path: loss.probe.as_ref().map(|probe| probe.path.as_str()),
            gain_ns: loss.gain_ns,
            ranks: rank_ranges(loss.ranks.ranges()),
            in_turn: loss.steady.is_none() && loss.ranks.count() > 1,
        });
        Self {
            efficiency: Efficiency::of(mpi.efficiency),
            losses: losses.collect(),
            peers: with_peers.then_some(Peers(&mpi.peers)),
        }
    }
}

impl Serialize for Peers<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.iter().map(|&profile::Peers { from, to, messages, bytes }| Pair {
            from,
            to,
            messages,
            bytes,
        }))
    }
}

impl Efficiency {
    pub fn of(figures: profile::Efficiency) -> Self {
        let [parallel_efficiency, load_balance, communication_efficiency] =
            figures.fractions().map(|[part, whole]| part as f64 / whole as f64);
        Self {
            parallel_efficiency,
            load_balance,
            communication_efficiency,
            elapsed_ns: figures.elapsed_ns,
            in_mpi_ns: figures.mean_in_mpi_ns,
        }
    }
}

#[derive(Serialize)]
pub struct Hang {
    cycle: Vec<u32>,
    absent: String,
    findings: Vec<String>,
}

impl Hang {
    pub fn of(profile: &Profile) -> Option<Self> {
        let text::Hang { cycle, absent, findings, .. } = text::Hang::of(profile, &text::short_labels(profile))?;
        Some(Self { cycle, absent: rank_ranges(absent.ranges()), findings })
    }
}

/// Something that a thread's MPI call waits for.
#[derive(Serialize)]
pub struct Awaited {
    kind: &'static str,
    peer: Option<u32>,
    tag: Option<i64>,
}

impl Awaited {
    pub fn of(thread: &ThreadSummary) -> Vec<Self> {
        let all = thread.position.awaited().filter(|_| text::mpi_call(thread).is_some()).map(|exchange| {
            let (kind, has_tag) = match exchange.kind {
                Exchange::SEND => ("send", true),
                Exchange::RECEIVE => ("receive", exchange.tag >= 0),
                _ => ("collective", false),
            };
            Self { kind, peer: exchange.rank(), tag: has_tag.then_some(exchange.tag) }
        });
        all.collect()
    }
}
