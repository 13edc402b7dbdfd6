//! What a reader must know before trusting the figures.

use probe_format::Language;
use probe_format::layout::header::flag;

use super::overhead;
use super::page::{Ink, Page};
use super::units::{count, counted, time};
use crate::process::{Shortfalls, State};
use crate::profile::Profile;

pub fn print(page: &mut Page, profile: &Profile) {
    let mut on_ranks = Vec::new();
    super::ranks::note_troubles(profile, &mut on_ranks);
    print_after(page, profile, on_ranks);
}

pub fn print_after(page: &mut Page, profile: &Profile, mut notes: Vec<String>) {
    add(profile, &mut notes);
    if !notes.is_empty() {
        page.blank_line();
    }
    for note in &notes {
        page.paragraph(Ink::Warning, &format!("Note: {note}"));
    }
}

pub fn add(profile: &Profile, notes: &mut Vec<String>) {
    notes.append(&mut super::misuse::notes(profile));
    super::metrics::add_notes(profile.flags(), notes);
    super::inside::add_notes(profile, notes);
    super::stacks::add_notes(profile, notes);
    let shortfall = |figure: fn(&Shortfalls) -> u64, one: &str, several: &str, rest: &str| {
        let sum = profile.processes.iter().fold(0u64, |sum, process| sum.saturating_add(figure(&process.shortfalls)));
        (sum > 0).then(|| format!("{} {rest}", counted(sum, one, several)))
    };
    let losers = profile.processes.iter().filter(|process| process.shortfalls.lost_events > 0);
    let (lost, flags) = losers.fold((0u64, 0), |(lost, flags), process| {
        (lost.saturating_add(process.shortfalls.lost_events), flags | process.flags)
    });
    let folded = profile.subprofiles.iter().flat_map(|subprofile| &subprofile.tree).any(|node| node.probe.is_none());
    let slept_ns = profile.processes.iter().map(|process| process.shortfalls.slept_ns).max().unwrap_or(0);
    let states = || profile.processes.iter().map(|process| process.liveness);
    let mut note = |text: Option<String>| notes.extend(text);
    note(super::lost_events(lost, flags).map(|why| format!("{why}. The statistics are not affected.")));
    note(shortfall(
        |counts| counts.missed,
        "probe was",
        "probes were",
        "missed: the recorder was interrupted, as by a signal handler, or was out of memory.",
    ));
    note(shortfall(
        |counts| counts.too_deep,
        "call was",
        "calls were",
        "nested too deeply to be timed, and only counted.",
    ));
    note((slept_ns > 0).then(|| {
        format!(
            "the machine slept for {}, which counts in the elapsed time and in the calls that were open. \
             PROBE_CLOCK=monotonic leaves sleep out.",
            time(slept_ns)
        )
    }));
    note(when(
        profile.has(flag::COUNTER_RESET),
        "the CPU's counter was reset, as when a machine sleeps. The times of what was open then or soon after may be \
         wrong. PROBE_CLOCK=monotonic avoids that.",
    ));
    note(when(
        profile.has(flag::CPU_CLOCK_REFUSED),
        "there is no CPU time, since the system refused a thread its CPU clock or has only a coarse one, as some \
         sandboxes do. The times include waiting.",
    ));
    note(super::absent::throttled_note(profile));
    note(super::absent::built_out_note(profile));
    note(overhead::estimates_note(profile));
    note(overhead::over_budget_note(profile));
    note(super::forwarding::held_back_note(profile));
    note(when(folded, "a call tree was full, so some calls are kept without their callers."));
    note(when(
        profile.has(flag::INCOMPLETE),
        "the run file could not grow, so it lacks some statistics; check the disk and `ulimit -f`.",
    ));
    // Damaged ranks have a note of their own, which names them.
    let is_damaged = profile.processes.iter().any(|process| process.damaged && process.facts.rank.is_none());
    note(when(is_damaged, "a run file is damaged; what is whole is counted."));
    note(when(
        states().any(|liveness| liveness.inferred),
        "the state is inferred from the file's last heartbeat, since the process cannot be seen from here.",
    ));
    note(when(
        states().any(|liveness| liveness.state == State::Unknown),
        "a process stopped recording without ending its run, as happens when it calls `exec`.",
    ));
}

#[inline(never)]
fn when(holds: bool, note: &str) -> Option<String> {
    holds.then(|| note.to_owned())
}

pub fn why_empty(profile: &Profile) -> String {
    let known = profile.catalog.len();
    let why = match profile.catalog.iter().filter(|listed| listed.reached).count() {
        _ if known == 0 && profile.language() != Language::Rust => {
            "the program reached no region. In C and C++, put `PROBE_FUNCTION(0);` in a function, and check \
             PROBE_BUILD_LEVEL; in Fortran, call `probe_enter`. DrHook's regions need DR_HOOK=1."
                .to_owned()
        }
        _ if known == 0 => {
            "the program has no probes. Put `#[probe::region]` on a function, and check PROBE_BUILD_LEVEL.".to_owned()
        }
        0 => format!(
            "the program reached no probe (it has {}). Put `#[probe::region]` on `main`, or try other input.",
            count(known as u64)
        ),
        reached => format!(
            "{} reached, but off. Try PROBE_LEVEL=all, and check PROBE_FILTER, PROBE_CATEGORIES and PROBE_COUNTERS.",
            counted(reached, "probe was", "probes were")
        ),
    };
    format!("Nothing was recorded: {why}")
}
