//! Where threads waited. For a program that waits on a disk or a lock, that is the answer.

use std::cmp::Reverse;

use probe_format::collections::sort_by_key;

use super::labels::Labels;
use super::page::{Ink, Page};
use super::units::time;
use crate::profile::{Owner, Profile, Subprofile};

const MOST_NAMED: usize = 3;
const LEAST_NS: u64 = 1_000_000;
/// Waiting is worth a word from one part in so many: of all time for the sentence, and of the waiting for a detail.
const PARTS: u64 = 20;

/// `None` if there was little of it.
pub fn sentence(subprofile: &Subprofile, labels: &Labels) -> Option<String> {
    let all_ns = subprofile.busy_ns.saturating_sub(subprofile.cpu_ns);
    if !subprofile.has_cpu_time || all_ns < LEAST_NS.max(subprofile.busy_ns / PARTS) {
        return None;
    }
    let mut rows = Vec::from_iter(subprofile.regions.iter().filter(|row| row.waiting_ns() >= all_ns / PARTS));
    sort_by_key(&mut rows, |row| Reverse(row.waiting_ns()));
    let mut text = format!("Waiting took {}", time(all_ns));
    for (place, row) in rows.iter().take(MOST_NAMED).enumerate() {
        text += &format!(
            "{} {} in `{}`",
            if place == 0 { ":" } else { "," },
            time(row.waiting_ns()),
            labels.of(&row.probe)
        );
    }
    let preempted_ns = subprofile.preempted_ns();
    if preempted_ns >= all_ns / PARTS {
        text += &format!(". At least {} of it was for a core", time(preempted_ns));
    }
    if subprofile.regions.iter().any(|row| row.estimated) {
        text += ". Under a budget, the wait of a call that was not timed counts for its caller";
    }
    Some(text + ".")
}

/// Below a table.
pub fn print(page: &mut Page, sentence: Option<String>) {
    if let Some(sentence) = sentence {
        page.blank_line();
        page.paragraph(Ink::Plain, &sentence);
    }
}

/// Whether all threads together ran for so little of the elapsed time that the rows of CPU time explain nothing.
pub fn waiting_is_the_answer(profile: &Profile, subprofile: &Subprofile) -> bool {
    let whole = profile.usage().filter(|_| subprofile.owner == Owner::All);
    whole.map_or(subprofile.cpu_ns, |usage| usage.cpu_ns) < subprofile.wall_ns / 4
}
