//! A rank or a thread that is still at work when its peers have finished.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use probe_format::Probe;
use probe_format::collections::Set;
use probe_report::Profile;
use probe_report::profile::{Owner, Subprofile, TreeNode};
use probe_report::text::{self, percent, time};

use super::{Advice, MILLISECOND, Subject, glob};
use crate::shell;

const LEAST_LEAD_NS: u64 = 20 * MILLISECOND;
/// Of the elapsed time.
const LEAST_LEAD_PERCENT: u64 = 20;

/// One region's time on the peer that has the most of it, and the mean of the other peers.
struct Lead<'a> {
    probe: &'a Probe,
    who: String,
    most_ns: u64,
    others_ns: u64,
    /// Whether nearly all of its time was off a core.
    is_idle: bool,
    /// The longest call, and the median of the rest, if the peers share out calls and that one makes the lead.
    largest_job: Option<[u64; 2]>,
}

impl Lead<'_> {
    fn nanos(&self) -> u64 {
        self.most_ns.saturating_sub(self.others_ns)
    }

    fn others_millionths(&self) -> u128 {
        u128::from(self.others_ns) * 1_000_000 / u128::from(self.most_ns.max(1))
    }

    /// Whoever waits for others may sleep, and the last to arrive does not wait at all. Neither is proof: work may wait
    /// for a disk, and MPI spins.
    fn signs_of_waiting(&self) -> u8 {
        u8::from(self.is_idle) + u8::from(self.others_millionths() < 10_000)
    }
}

fn is_idle(cpu_ns: u64, total_ns: u64) -> bool {
    cpu_ns < total_ns / 10
}

pub fn straggler(subject: &Subject) -> Option<Advice> {
    let of_threads = |profile: Profile| advise(subject, &profile, leads_of_threads(&profile), "thread");
    // With the MPI wrappers, who waits is known and need not be guessed.
    let of_ranks = if subject.profile.mpi.is_none() { leads_of_ranks(subject) } else { Vec::new() };
    advise(subject, subject.profile, of_ranks, "rank")
        .or_else(|| may_have_busy_peers(subject).then(|| subject.by_thread().find_map(of_threads))?)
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
    leads.retain(|lead| {
        lead.nanos() >= LEAST_LEAD_NS.max(wall_ns / 100 * LEAST_LEAD_PERCENT) && lead.signs_of_waiting() < 2
    });
    let largest_ns = leads.iter().map(Lead::nanos).max()?;
    leads.retain(|lead| lead.nanos() >= largest_ns / 5 * 4);
    // A lead shows in all of a region's callers too. The shortest region that has most of it is the cause.
    leads.sort_by_key(|lead| (lead.who.clone(), lead.most_ns));
    leads.dedup_by_key(|lead| lead.who.clone());
    // Of two peers, each has a lead: one at work, and one waiting for that.
    let lead = leads.iter().min_by_key(|lead| (lead.signs_of_waiting(), Reverse(lead.others_millionths())))?;
    let labels = text::short_labels(profile);
    let (label, gap) = (labels.of(lead.probe), percent(lead.nanos().min(wall_ns), wall_ns));
    let finding = match lead.largest_job {
        Some([longest_ns, usual_ns]) => format!(
            "one call of `{label}` took {}, where {} is usual, and the other threads seem to have run out of work for \
             {gap} of the elapsed time. Split that job, or start it first. Compare the threads:",
            time(longest_ns),
            time(usual_ns),
        ),
        None => format!(
            "{peer} {} {} the rest up: {} in `{label}` against their mean of {}, a gap of {gap} of the elapsed time. Compare them:",
            lead.who,
            if leads.len() > 1 { "probably holds" } else { "holds" },
            time(lead.most_ns),
            time(lead.others_ns),
        ),
    };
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
        let is_idle = is_idle(row.cpu_ns, row.total_ns);
        Some(Lead { probe: &row.probe, who, most_ns: spread.max, others_ns, is_idle, largest_job: None })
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
            (thread.occupants <= 1).then(|| {
                subprofile.tree.iter().zip(numbers).map(move |(node, &chain)| (chain, node, (thread, subprofile)))
            })
        });
        // A thread that has only adopted a region has a row for it too.
        of_threads.flatten().filter(|(_, node, _)| node.calls | node.open != 0)
    };
    let wall_ns = profile.wall_ns();
    let busy = calls().filter(|(_, node, _)| is_busy(node.total_ns, wall_ns));
    let regions = busy
        .filter_map(|(chain, node, _)| Some((chain, node.probe.as_deref().filter(|probe| probe.kind.is_region())?)));
    let mut totals: BTreeMap<_, _> = regions.map(|(chain, probe)| (chain, (probe, Vec::new()))).collect();
    for (chain, node, thread) in calls() {
        if let Some((_, peers)) = totals.get_mut(&chain) {
            peers.push((node, thread));
        }
    }
    let leads = totals.into_values().filter_map(|(probe, mut peers)| {
        peers.sort_by_key(|(node, _)| node.total_ns);
        let (node, (thread, own)) = peers.pop()?;
        let (most_ns, (least, (_, other))) = (node.total_ns, *peers.first()?);
        let others_ns = peers.iter().map(|(node, _)| node.total_ns / peers.len() as u64).sum::<u64>();
        let who = format!("{} (tid {})", thread.name, thread.tid).trim_start().to_owned();
        let lead_ns = most_ns.saturating_sub(others_ns);
        let peers_preempted_ns = peers.iter().map(|(_, (_, peer))| peer.preempted_ns() / peers.len() as u64).sum();
        let lacked_a_core = own.preempted_ns().saturating_sub(peers_preempted_ns) > lead_ns / 2;
        let stands_out = lead_ns > others_ns.saturating_sub(least.total_ns) && !lacked_a_core;
        // With one call each, the work was split up beforehand, and did not come from a queue of jobs.
        let share_jobs = peers.iter().map(|&(node, _)| node).chain([node]).any(|node| node.calls > 1);
        let job = longest_and_usual(probe, own, other).filter(|&[longest_ns, _]| longest_ns >= lead_ns / 5 * 4);
        let (is_idle, largest_job) = (is_idle(node.cpu_ns, most_ns), job.filter(|_| share_jobs));
        stands_out.then_some(Lead { probe, who, most_ns, others_ns, is_idle, largest_job })
    });
    leads.collect()
}

/// A region's longest call on one thread, and its median on another.
fn longest_and_usual(probe: &Probe, one: &Subprofile, other: &Subprofile) -> Option<[u64; 2]> {
    let [one, other] = [one, other].map(|thread| thread.regions.iter().find(|row| std::ptr::eq(&*row.probe, probe)));
    Some([one?.max_ns, other?.percentile_ns(50)])
}
