//! What keeps an MPI job's ranks from their work: a slower rank, or the calls themselves.

use probe_format::layout::mpi::{UNMARKED, begins_or_ends, is_call, is_poll};
use probe_format::metrics;
use probe_report::Profile;
use probe_report::profile::{Loss, Mpi, Region, Stall, TreeNode};
use probe_report::text::{Hang, Labels, bytes, count, first_to_end, name_ranks, percent, time};

use super::rerun::Rerun;
use super::{Advice, MILLISECOND, Subject, glob};
use crate::shell;

const LEAST_GAIN_NS: u64 = 20 * MILLISECOND;
/// Of the job's time, for all imbalance together.
const LEAST_IMBALANCE_PERCENT: u64 = 8;
const LEAST_TRANSFER_PERCENT: u64 = 20;
/// With fewer, the rounds say little about when a rank was slow.
const ENOUGH_ROUNDS: usize = 8;
/// Under so many bytes, a call's time is the network's latency.
const SMALL_MESSAGE: u64 = 4096;

fn share(nanos: u64, mpi: &Mpi) -> String {
    format!("{} ({} of the job)", time(nanos), percent(nanos.min(mpi.efficiency.elapsed_ns), mpi.efficiency.elapsed_ns))
}

pub fn imbalance(subject: &Subject) -> Option<Advice> {
    let mpi = subject.profile.mpi.as_ref().filter(|_| subject.stop.is_none())?;
    let floor_ns = LEAST_GAIN_NS.max(mpi.efficiency.elapsed_ns / 100 * LEAST_IMBALANCE_PERCENT);
    let loss = mpi.losses.first().filter(|_| mpi.imbalance_ns() >= floor_ns)?;
    let row = subject
        .subprofile
        .regions
        .iter()
        .find(|row| loss.probe.as_ref().is_some_and(|it| std::ptr::eq(&**it, &*row.probe)));
    let place_of = |loss: &Loss| {
        loss.probe
            .as_ref()
            .map_or("the code outside any region".to_owned(), |it| format!("`{}`", subject.labels.of(it)))
    };
    let place = place_of(loss);
    // Evening out one of two such regions would load the rank that is slow in the other.
    let is_rival = |other: &&Loss| {
        other.steady.is_some() && other.gain_ns > loss.gain_ns / 3 && other.ranks.ranges() != loss.ranks.ranges()
    };
    let (ranks, gain) = (name_ranks(loss.ranks.ranges(), false), share(loss.gain_ns, mpi));
    let verb = if loss.ranks.count() == 1 { "makes" } else { "make" };
    let stall = stall(loss, row, mpi);
    let cause = match (stall, loss.steady) {
        (Some(Stall { rank, excess_ns, step, span_ns }), _) => {
            let when =
                step.map_or_else(|| format!("{} into the run", time(span_ns[0])), |step| format!("in step {step}"));
            format!(
                "rank {rank} stalled once in {place}, {when}, and the others waited. Without that the job would gain {}",
                share(excess_ns, mpi)
            )
        }
        (None, Some([slow_ns, others_ns])) => {
            let theirs = if others_ns < slow_ns / 50 {
                ", where they have next to none".to_owned()
            } else {
                format!(" against their {}", time(others_ns))
            };
            let remedy = match mpi.losses.get(1).filter(is_rival) {
                Some(rival) => format!(
                    "So {} {} in {}. Sharing the work of both evenly would gain {}",
                    if rival.ranks.count() == 1 { "does" } else { "do" },
                    name_ranks(rival.ranks.ranges(), false),
                    place_of(rival),
                    share(loss.gain_ns.saturating_add(rival.gain_ns), mpi)
                ),
                None => format!("Evening that out would gain {gain}"),
            };
            let blocked = if loss.is_blocked { " Most of that lead is spent asleep or blocked." } else { "" };
            format!("{ranks} {verb} the others wait: {} in {place}{theirs}.{blocked} {remedy}", time(slow_ns))
        }
        (None, None) if loss.ranks.count() == 1 => {
            format!(
                "{ranks} makes the others wait by being slower in {place} at times. Evening that out would gain {gain}"
            )
        }
        (None, None) => format!(
            "{place} makes ranks wait, and the slow one changes from step to step ({ranks} in turn), so totals hide it. \
             Evening out each step would gain {gain}"
        ),
    };
    let report = |words: &[&str]| shell::on_run("report", subject.run, words.iter().copied());
    let is_unmarked = row.is_none_or(|row| row.probe.name == UNMARKED);
    let (next, command) = match (stall.and_then(|stall| stall.step), row) {
        (Some(_), Some(row)) => ("Compare the steps", report(&["--by", "step", "--filter", &glob(&row.probe.path)])),
        (_, Some(row)) if is_unmarked && loss.is_blocked => (
            "Samples see only CPU time, so mark the functions to find which one waits. Compare the ranks",
            report(&["--by", "rank", "--filter", &glob(&row.probe.path)]),
        ),
        (_, Some(row)) if is_unmarked && row.inside.sum().samples > 0 => {
            ("See what each rank ran", report(&["--by", "rank", "--inside"]))
        }
        (_, Some(_)) if is_unmarked => {
            ("Samples can name the functions", Rerun { sample: true, ..Rerun::of(subject)? }.command())
        }
        (_, Some(row)) if loss.steady.is_some() => {
            ("Compare the ranks", report(&["--by", "rank", "--filter", &glob(&row.probe.path)]))
        }
        (_, Some(_)) => ("See what else is lost", report(&["--sort", "lost"])),
        (_, None) => ("Mark that code, or see where the others wait", report(&["--tree", "--sort", "waiting"])),
    };
    Some(Advice { finding: format!("{cause}. {next}:"), command })
}

/// A long round is a stall only if it is one call. Otherwise it is just a phase without collectives.
fn stall(loss: &Loss, row: Option<&Region>, mpi: &Mpi) -> Option<Stall> {
    let stall = loss.stall?;
    match row.filter(|row| row.calls > 2 * mpi.ranks) {
        Some(row) => (row.max_ns >= stall.excess_ns / 5 * 4).then_some(stall),
        None => (mpi.rounds >= ENOUGH_ROUNDS).then_some(stall),
    }
}

/// Time in MPI that no slower rank explains.
pub fn transfer(subject: &Subject) -> Option<Advice> {
    let (mpi, tree) = (subject.profile.mpi.as_ref().filter(|_| subject.stop.is_none())?, &subject.subprofile.tree);
    let rest_ns = mpi.efficiency.unused_ns().saturating_sub(mpi.imbalance_ns());
    if rest_ns < LEAST_GAIN_NS.max(mpi.efficiency.elapsed_ns / 100 * LEAST_TRANSFER_PERCENT).max(mpi.imbalance_ns() / 2)
    {
        return None;
    }
    let name =
        |node: &TreeNode| node.probe.as_ref().filter(|it| is_call(&it.category, &it.name)).map(|it| it.name.clone());
    let (node, call) = tree
        .iter()
        .filter_map(|node| Some((node, name(node).filter(|name| !begins_or_ends(name))?)))
        .max_by_key(|it| it.0.self_ns)?;
    let caller = node.parent.and_then(|parent| tree[parent].probe.as_ref()).filter(|probe| probe.name != UNMARKED);
    let caller = caller.map(|probe| format!(" under `{}`", subject.labels.of(probe))).unwrap_or_default();
    let calls = Some(node.calls).filter(|&calls| calls > 0)?;
    let [moved] = node.amounts.of(&metrics::MPI);
    let size = if moved >= calls { format!(" and {}", bytes(moved / calls).trim_end()) } else { String::new() };
    let remedy = match moved / calls {
        _ if call.starts_with("MPI_File") => "That is input and output",
        _ if is_poll(&call) => "That is polling",
        _ if mpi.ranks > 1 && mpi.rounds < ENOUGH_ROUNDS => &format!(
            "Ranks that are slow in turn would look the same; a call of {} at the end of each step would tell",
            subject.profile.language().call("step")
        ),
        _ if node.spinning.self_ns() < node.self_ns / 2 && subject.subprofile.has_cpu_time => {
            "The ranks were off their cores for most of that: for want of cores, or because something in the call blocks, \
             such as a reduction's own operator"
        }
        SMALL_MESSAGE.. => "Move less, or compute meanwhile",
        _ if node.self_ns / calls < MILLISECOND => "Make fewer calls that each do more",
        _ => "Calls so small and so slow wait for something else, such as a chain of ranks that work one after another",
    };
    let finding = format!(
        "a rank spends {} in MPI that no imbalance explains. The most is in `{call}`{caller}: {} calls of {}{size}. {remedy}. \
         See all calls under their callers:",
        share(rest_ns, mpi),
        count(calls),
        time(node.self_ns / calls),
    );
    Some(Advice { finding, command: shell::on_run("report", subject.run, ["--tree", "--sort", "waiting"]) })
}

pub fn why_it_stopped(profile: &Profile, labels: &Labels) -> Option<String> {
    profile.mpi.as_ref()?;
    let crash = first_to_end(profile).filter(|first| first.ranks.count() > 0).map(|first| first.note);
    let hang = || Hang::if_stuck(profile, labels)?.findings.into_iter().next();
    crash.or_else(|| hang().map(|finding| finding[..1].to_lowercase() + &finding[1..]))
}

/// A crash or a hang. The waits that it causes are no imbalance, so the other two rules then keep quiet.
pub fn stop(subject: &Subject) -> Option<Advice> {
    let finding = format!("{} See where each rank is or was:", subject.stop.as_ref()?);
    Some(Advice { finding, command: shell::on_run("stacks", subject.run, [""; 0]) })
}
