//! A rank or a thread that is still at work when its peers have finished.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use probe_format::Probe;
use probe_format::collections::Set;
use probe_report::Profile;
use probe_report::profile::{Merger, Owner, Split, TreeNode};
use probe_report::text::{self, percent, time};

use super::{Advice, MILLISECOND, Subject, glob};
use crate::{runs, shell};

const LEAST_LEAD_NS: u64 = 20 * MILLISECOND;
/// Of the elapsed time.
const LEAST_LEAD_PERCENT: u64 = 20;
/// Each is read a second time, split by thread.
const MOST_PROCESSES_TO_SPLIT: usize = 8;
/// Whoever spends longest in such a region is held up, and holds nobody up.
const WORDS_FOR_WAITING: [&str; 14] = [
    "wait",
    "waitall",
    "waitany",
    "barrier",
    "recv",
    "sendrecv",
    "receive",
    "exchange",
    "halo",
    "allreduce",
    "allgather",
    "bcast",
    "idle",
    "steal",
];

/// One region's time on the peer that has the most of it, and the mean of the other peers.
struct Lead<'a> {
    probe: &'a Probe,
    who: String,
    most_ns: u64,
    others_ns: u64,
}

impl Lead<'_> {
    fn nanos(&self) -> u64 {
        self.most_ns.saturating_sub(self.others_ns)
    }

    fn holds_up(&self, wall_ns: u64) -> bool {
        let own_name = self.probe.path.rsplit("::").next().unwrap_or_default().to_lowercase();
        let waits =
            own_name.split(|letter: char| !letter.is_alphabetic()).any(|word| WORDS_FOR_WAITING.contains(&word));
        !waits && self.nanos() >= LEAST_LEAD_NS.max(wall_ns / 100 * LEAST_LEAD_PERCENT)
    }
}

pub fn straggler(subject: &Subject) -> Option<Advice> {
    let of_process = |path: &PathBuf| {
        let mut merger = Merger::new(Split::Thread);
        merger.consume(runs::load(path).ok()?.into_process());
        let profile = merger.finish();
        advise(subject, &profile, leads_of_threads(&profile), "thread")
    };
    let has_threads = subject.profile.processes.iter().any(|process| process.threads.len() > 1);
    let mut files = subject.files.iter().take(if has_threads && may_have_busy_peers(subject) {
        MOST_PROCESSES_TO_SPLIT
    } else {
        0
    });
    advise(subject, subject.profile, leads_of_ranks(subject), "rank").or_else(|| files.find_map(of_process))
}

/// Whether the merged tree leaves room for a thread that holds others up. If not, the files need not be read again.
fn may_have_busy_peers(subject: &Subject) -> bool {
    let processes = &subject.profile.processes;
    // Of a process that has several files, each may cover less time than the whole.
    let has_file_each = processes.len() == subject.files.len();
    let least_wall_ns = processes.iter().map(|process| process.wall_ns).min().filter(|_| has_file_each).unwrap_or(0);
    subject
        .subprofile
        .tree
        .iter()
        .any(|node| is_busy(node.total_ns, least_wall_ns) && node.calls.saturating_add(node.open) > 1)
}

/// An executor or a pool that is short of work leaves threads idle, and nobody waits for that.
fn is_busy(nanos: u64, wall_ns: u64) -> bool {
    nanos >= wall_ns / 2
}

fn advise(subject: &Subject, profile: &Profile, mut leads: Vec<Lead>, peer: &str) -> Option<Advice> {
    let wall_ns = profile.wall_ns();
    leads.retain(|lead| lead.holds_up(wall_ns));
    // A lead shows in all of a region's callers too. The shortest region that has most of it is the cause.
    let largest_ns = leads.iter().map(Lead::nanos).max()?;
    let lead = leads.iter().filter(|lead| lead.nanos() >= largest_ns / 5 * 4).min_by_key(|lead| lead.most_ns)?;
    let finding = format!(
        "{peer} {} holds the rest up: {} in `{}` against their mean of {}, a gap of {} of the elapsed time. Compare them:",
        lead.who,
        time(lead.most_ns),
        text::short_labels(profile).of(lead.probe),
        time(lead.others_ns),
        percent(lead.nanos().min(wall_ns), wall_ns),
    );
    Some(Advice {
        finding,
        command: shell::on_run("report", subject.run, ["--by", peer, "--filter", &glob(&lead.probe.path)]),
    })
}

fn leads_of_ranks<'a>(subject: &Subject<'a>) -> Vec<Lead<'a>> {
    let ranks = subject.profile.ranks.present.count();
    let leads = subject.subprofile.regions.iter().filter_map(|row| {
        let spread = row.spread?;
        let others_ns = (spread.mean.saturating_mul(ranks).saturating_sub(spread.max)).checked_div(ranks - 1)?;
        // Where most ranks have much of a region and one has little, they are waiting for that one.
        let stands_out = ranks == 2 || spread.max.saturating_sub(spread.mean) >= spread.mean.saturating_sub(spread.min);
        let who = spread.slowest_rank.filter(|_| stands_out)?.to_string();
        Some(Lead { probe: &row.probe, who, most_ns: spread.max, others_ns })
    });
    leads.collect()
}

/// Threads are peers where they came to a region by the same chain of calls: others have other jobs.
fn leads_of_threads(profile: &Profile) -> Vec<Lead<'_>> {
    let mut chains = Set::default();
    let mut numbered = |tree: &[TreeNode]| {
        let mut numbers: Vec<u32> = Vec::with_capacity(tree.len());
        for node in tree {
            let caller = node.parent.map(|parent| numbers[parent]);
            numbers.push(chains.position_or_add((caller, node.probe.as_ref().map(Arc::as_ptr))) as u32);
        }
        numbers
    };
    let numbers = Vec::from_iter(profile.subprofiles.iter().map(|subprofile| numbered(&subprofile.tree)));
    let calls = || {
        let of_threads = profile.subprofiles.iter().zip(&numbers).filter_map(|(subprofile, numbers)| {
            let Owner::Thread { process, thread } = subprofile.owner else { return None };
            let thread = &profile.processes[process].threads[thread];
            (thread.occupants <= 1)
                .then(|| subprofile.tree.iter().zip(numbers).map(move |(node, &chain)| (chain, node, thread)))
        });
        of_threads.flatten()
    };
    let wall_ns = profile.wall_ns();
    let busy = calls().filter(|(_, node, _)| is_busy(node.total_ns, wall_ns));
    let regions = busy
        .filter_map(|(chain, node, _)| Some((chain, node.probe.as_deref().filter(|probe| probe.kind.is_region())?)));
    let mut totals: BTreeMap<_, _> = regions.map(|(chain, probe)| (chain, (probe, Vec::new()))).collect();
    for (chain, node, thread) in calls() {
        if let Some((_, peers)) = totals.get_mut(&chain) {
            peers.push((node.total_ns, thread));
        }
    }
    let leads = totals.into_values().filter_map(|(probe, mut peers)| {
        peers.sort_by_key(|(total_ns, _)| *total_ns);
        let (most_ns, thread) = peers.pop()?;
        let (least_ns, _) = *peers.first()?;
        let others_ns = peers.iter().map(|(total_ns, _)| total_ns / peers.len() as u64).sum::<u64>();
        let who = format!("{} (tid {})", thread.name, thread.tid).trim_start().to_owned();
        let stands_out = most_ns.saturating_sub(others_ns) > others_ns.saturating_sub(least_ns);
        stands_out.then_some(Lead { probe, who, most_ns, others_ns })
    });
    leads.collect()
}
