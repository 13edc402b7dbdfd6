//! Threads that wait for a core, or for each other.

use probe_report::Profile;
use probe_report::profile::{Region, Subprofile};
use probe_report::text::{counted, percent, time};

use super::{Advice, MILLISECOND, Subject};
use crate::shell;

const LEAST_WAITING_NS: u64 = 50 * MILLISECOND;
/// Higher where the program has cores enough, since any busy machine takes them for a while.
const LEAST_TAKEN_BY_OTHERS_NS: u64 = 500 * MILLISECOND;
/// Fewer calls cannot show that threads take turns.
const LEAST_CALLS: u64 = 8;

fn sum(figures: impl Iterator<Item = u64>) -> u64 {
    figures.fold(0, u64::saturating_add)
}

pub fn lack_of_cores(subject: &Subject) -> Option<Advice> {
    let Subject { profile, subprofile, .. } = subject;
    let (preempted_ns, cpu_ns) = (subprofile.preempted_ns(), subprofile.cpu_ns);
    let wanted = cpu_ns.saturating_add(preempted_ns) as f64 / sum(profile.processes.iter().map(|it| it.wall_ns)) as f64;
    let cores = profile.longest_process()?.facts.cores.filter(|&cores| wanted > 1.2 * f64::from(cores));
    let (least_ns, cause) = match cores {
        Some(cores) => (
            LEAST_WAITING_NS.max(cpu_ns / 4),
            format!("On average {wanted:.1} threads of a process wanted its {}", counted(cores, "core", "cores")),
        ),
        None => (
            LEAST_TAKEN_BY_OTHERS_NS.max(cpu_ns / 2),
            "Other processes, or a limit on CPU time, probably took the cores".to_owned(),
        ),
    };
    let finding = format!(
        "threads seem to lack a core: they waited at least {} for one, beside {} of CPU time, which stretches every \
         elapsed time. {cause}. See who waited:",
        time(preempted_ns),
        time(cpu_ns),
    );
    let command = shell::on_run("report", subject.run, ["--by", "thread", "--sort", "waiting"]);
    (preempted_ns >= least_ns).then_some(Advice { finding, command })
}

fn blocked_ns(row: &Region) -> u64 {
    row.waiting_ns().saturating_sub(row.preempted_ns)
}

/// A region in which several threads are blocked for much of the run, while only one at a time gets on.
pub fn contention(subject: &Subject) -> Option<Advice> {
    let least_ns = LEAST_WAITING_NS.max(subject.profile.wall_ns() / 5 * 2);
    let rows = subject.subprofile.regions.iter().filter(|row| row.calls >= LEAST_CALLS && !row.is_mpi_call());
    let row = rows.max_by_key(|row| blocked_ns(row)).filter(|row| blocked_ns(row) >= least_ns.max(row.self_ns / 3))?;
    let threads = subject.by_thread().find_map(|process| threads_taking_turns(&process, row))?;
    let finding = format!(
        "`{}` may be contended: {threads} threads waited {} in it, {} of its self time, while on average only one got \
         on. A lock does that, and so does slow input or output. See who calls it:",
        subject.labels.of(&row.probe),
        time(row.waiting_ns()),
        percent(row.waiting_ns(), row.self_ns),
    );
    Some(Advice { finding, command: subject.callers_command(&row.probe) })
}

/// Threads that take turns fill the elapsed time about once with all that is not waiting for a turn. Threads that
/// each sleep or read by themselves fill it several times, and those that lack work do not fill it.
/// Reads of uneven length can fill it once by chance, which no total tells from a lock.
fn threads_taking_turns(process: &Profile, region: &Region) -> Option<usize> {
    let wall_ns = process.wall_ns();
    let waiters = process.subprofiles.iter().filter_map(|thread| {
        let row = thread.regions.iter().find(|row| row.probe.identity() == region.probe.identity())?;
        (blocked_ns(row) >= wall_ns / 10).then_some((thread, row))
    });
    let waiters: Vec<(&Subprofile, &Region)> = waiters.collect();
    // What even the shortest call takes may be a wait while the lock is held.
    let for_turn =
        |row: &Region| blocked_ns(row).min(row.total_ns.saturating_sub(region.min_ns.saturating_mul(row.calls)));
    let for_turns_ns = sum(waiters.iter().map(|(_, row)| for_turn(row)));
    let unmarked_ns =
        process.usage()?.cpu_ns.saturating_sub(sum(process.subprofiles.iter().map(|thread| thread.cpu_ns)));
    // The lock may be held inside the region, or after it.
    let inside_ns = sum(waiters.iter().map(|(_, row)| row.total_ns));
    let anywhere_ns = sum(waiters.iter().map(|(thread, _)| thread.busy_ns).chain([unmarked_ns]));
    let fills_once = |nanos: u64| (wall_ns / 2..=wall_ns / 10 * 14).contains(&nanos.saturating_sub(for_turns_ns));
    let takes_turns = for_turns_ns >= wall_ns / 3 && (fills_once(inside_ns) || fills_once(anywhere_ns));
    (waiters.len() > 1 && takes_turns).then_some(waiters.len())
}
