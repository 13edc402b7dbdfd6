//! A large self time, and what the samples found in it.

use probe_report::profile::{ENOUGH_SAMPLES, Part};
use probe_report::text::{percent, rough_percent, time, waiting_is_the_answer};

use super::{Advice, MILLISECOND, Subject};
use crate::shell;

const LEAST_SELF_PERCENT: u64 = 20;
const LEAST_SELF_NS: u64 = 20 * MILLISECOND;
const MOST_NAMED: usize = 3;
/// After the first, a function is named from one part in so many of the self time.
const PARTS: u64 = 10;

pub fn large_self_time(subject: &Subject) -> Option<Advice> {
    let subprofile = subject.subprofile;
    let floor_ns = LEAST_SELF_NS.max(subprofile.cpu_ns / 100 * LEAST_SELF_PERCENT);
    let largest = subprofile.regions.iter().max_by_key(|row| row.self_cpu_ns)?;
    let is_telling = largest.self_cpu_ns >= floor_ns && largest.inside.sum().samples >= ENOUGH_SAMPLES;
    // Beside a rank that holds the job up off its core, the samples would point at code that is not to blame.
    let is_outweighed = subject.profile.mpi.as_ref().is_some_and(|mpi| {
        mpi.losses.iter().any(|loss| loss.is_blocked && loss.gain_ns > largest.self_cpu_ns / mpi.ranks.max(1))
    });
    if !is_telling || is_outweighed || waiting_is_the_answer(subject.profile, subprofile) {
        return None;
    }
    let describe = |Part { place, cpu_ns, .. }: &Part| {
        let what = if place.is_in(&largest.probe) { "its own code".to_owned() } else { format!("`{}`", place.label()) };
        let line = if place.line > 0 { format!(" (most at {})", place.source(false)) } else { String::new() };
        format!("{} in {what}{line}", rough_percent(*cpu_ns, largest.self_cpu_ns))
    };
    let parts = subprofile.parts_of(largest);
    let large = parts.iter().take(MOST_NAMED).take_while(|part| part.cpu_ns >= largest.self_cpu_ns / PARTS).count();
    let finding = format!(
        "`{}` has {} of the {} to itself ({}): {}. See inside each region:",
        subject.labels.of(&largest.probe),
        percent(largest.self_cpu_ns, subprofile.cpu_ns),
        if subprofile.has_cpu_time { "CPU time" } else { "time" },
        time(largest.self_cpu_ns),
        Vec::from_iter(parts.iter().take(large.max(1)).map(describe)).join(", "),
    );
    Some(Advice { finding, command: shell::on_run("report", subject.run, ["--inside"]) })
}
