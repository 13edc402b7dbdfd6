//! How well an MPI job used its ranks: the first thing that its report says, and a table of the regions that hold calls.

use std::cmp::Reverse;

use probe_format::layout::mpi::{UNMARKED, is_poll};

use super::Section;
use super::heading::some_of;
use super::page::{Ink, Page};
use super::table::{Name, Need, Table};
use super::units::{count, counted, percent, time, time_cell};
use crate::profile::{Efficiency, Profile, Region};

const MOST_REGIONS: usize = 8;
/// With more, ranks mostly poll in vain.
const POLLS_FOR_A_CALL: u64 = 10;
const HEADINGS: [&str; 3] = ["parallel", "balance", "communication"];

/// The three efficiencies, and what they mean for this job.
pub fn sentence(profile: &Profile) -> Option<String> {
    let mpi = profile.mpi.as_ref()?;
    let [parallel, balance, communication] = mpi.efficiency.fractions().map(|[part, whole]| percent(part, whole));
    let (unused_ns, imbalance_ns) = (mpi.efficiency.unused_ns(), mpi.imbalance_ns());
    let mut text = format!(
        "Parallel efficiency {parallel}: load balance {balance}, communication efficiency {communication}. A rank spent {} \
         of {} in MPI",
        time(unused_ns),
        time(mpi.efficiency.elapsed_ns),
    );
    if mpi.ranks > 1 && imbalance_ns > 0 {
        text += &format!(", {} of that waiting for a slower rank", percent(imbalance_ns.min(unused_ns), unused_ns));
    }
    // The load balance compares totals, and would seem to rule that out.
    let by_totals_ns = mpi.efficiency.max_useful_ns.saturating_sub(mpi.efficiency.mean_useful_ns);
    if imbalance_ns / 2 > by_totals_ns && imbalance_ns > mpi.efficiency.elapsed_ns / 20 {
        text += ", which is not always the same one";
    }
    let polling = polls(profile).map(|polls| {
        format!(
            " The ranks polled {} times, and what they do between polls passes for useful, even if it is to wait.",
            count(polls)
        )
    });
    Some(text + "." + &polling.unwrap_or_default())
}

/// How many, if they are nearly all of the job's calls.
fn polls(profile: &Profile) -> Option<u64> {
    let calls = |wanted: bool| {
        let rows = profile.regions().filter(|row| row.is_mpi_call() && is_poll(&row.probe.name) == wanted);
        rows.fold(0u64, |sum, row| sum.saturating_add(row.calls))
    };
    Some(calls(true)).filter(|polls| polls / POLLS_FOR_A_CALL > calls(false))
}

pub fn print_sentence(page: &mut Page, profile: &Profile) {
    sentence(profile).inspect(|sentence| page.paragraph(Ink::Strong, sentence));
}

pub fn print_regions(page: &mut Page, section: &Section) {
    let holders = section.subprofile.regions.iter().filter_map(|row| Some((row, row.efficiency?)));
    let mut rows: Vec<(&Region, Efficiency)> = holders.collect();
    // That one would only repeat the sentence above.
    if rows.iter().all(|(row, _)| row.probe.name == UNMARKED) {
        return;
    }
    rows.sort_by_key(|(row, efficiency)| (Reverse(efficiency.mean_in_mpi_ns), row.total_ns));
    let (shown, rest) = rows.split_at(if section.options.full { rows.len() } else { rows.len().min(MOST_REGIONS) });
    let mut table = Table::new(shown);
    table.figures("elapsed", Need::Useful, |(_, efficiency)| time_cell(efficiency.elapsed_ns));
    table.figures("MPI/rank", Need::Important, |(_, efficiency)| time_cell(efficiency.mean_in_mpi_ns));
    for (place, heading) in HEADINGS.into_iter().enumerate() {
        table.figures(heading, if place == 0 { Need::Essential } else { Need::Important }, |(_, efficiency)| {
            let [part, whole] = efficiency.fractions()[place];
            percent(part, whole)
        });
    }
    page.blank_line();
    table.print(page, "efficiency inside", section.options.full, |(row, _)| Name::new(section.labels.of(&row.probe)));
    if !rest.is_empty() {
        page.paragraph(
            Ink::Faint,
            &format!("… {}; `--full` shows all", counted(rest.len(), "more region", "more regions")),
        );
    }
}

pub fn add_notes(profile: &Profile, notes: &mut Vec<String>) {
    let Some(mpi) = &profile.mpi else { return };
    if !mpi.unrecorded.is_empty() {
        let calls = some_of(mpi.unrecorded.iter().map(String::as_str).collect());
        notes.push(format!(
            "a filter left out {calls}. Time there passes for useful, so the efficiencies are too high."
        ));
    }
    if mpi.has_threads {
        notes.push(
            "several threads of a rank call MPI. The job's efficiencies go by the one that spent most time there."
                .into(),
        );
    }
}
