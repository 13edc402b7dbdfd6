//! What several ranks add to a report: columns for their spread, and notes on those that are absent or hurt.

use super::page::{Ink, Page};
use super::rank_names::name_ranks;
use super::table::{ByRow, Columns, Need, Table};
use super::units::{count, percent, time_cell};
use super::{Options, Section, Sort, View, marked};
use crate::process::State;
use crate::profile::Profile;
use crate::profile::{Origin, RankSet, Spread, Summary};

/// What a spread is of.
#[derive(Clone, Copy)]
pub enum Unit {
    Time,
    EstimatedTime,
    Count,
}

impl Unit {
    pub fn of_time(estimated: bool) -> Self {
        if estimated { Self::EstimatedTime } else { Self::Time }
    }

    fn show(self, figure: u64) -> String {
        match self {
            Self::Time => time_cell(figure),
            Self::EstimatedTime => Section::time_cell(figure, true),
            Self::Count => count(figure),
        }
    }
}

/// The columns are empty, and so left out, where rows have no spread.
pub fn add_columns<R>(table: &mut Table<R>, section: &Section, of_row: impl Fn(&R) -> Option<(Spread, Unit)>) {
    section
        .extras
        .inspect(|extras| (extras.spreads)(&mut table.columns, section, &|row: usize| of_row(&table.rows[row])));
}

pub type AddSpreads = fn(&mut Columns, &Section, &dyn ByRow<Option<(Spread, Unit)>>);

pub fn add_spreads(columns: &mut Columns, section: &Section, of_row: &dyn ByRow<Option<(Spread, Unit)>>) {
    // The lost time says the same better, and a rank that only waits has the largest imbalance.
    let has_lost = section.subprofile.regions.first().is_some_and(|row| row.lost_ns.is_some());
    let need = section.need(Sort::Imbalance, if has_lost { Need::Detail } else { Need::Essential });
    let mut add = |heading, need, show: fn(Spread, Unit) -> String| {
        columns
            .figures(heading, need, &|row| of_row.at(row).map(|(spread, unit)| show(spread, unit)).unwrap_or_default());
    };
    add("min/rank", Need::Useful, |spread, unit| unit.show(spread.min));
    add("mean/rank", Need::Useful, |spread, unit| unit.show(spread.mean));
    add("max/rank", Need::Important, |spread, unit| unit.show(spread.max));
    add("slowest", need, |spread, _| spread.slowest_rank.map(|rank| rank.to_string()).unwrap_or_default());
    add("imbalance", need, |spread, unit| {
        marked(percent(spread.max - spread.min, spread.max), matches!(unit, Unit::EstimatedTime))
    });
}

/// Says what the columns mean, if there are any.
pub fn print_legend(page: &mut Page, profile: &Profile, options: &Options) {
    let legend = match profile.mpi {
        _ if !profile.has_spreads() => return,
        Some(_) if options.view == View::Table && options.sort == Sort::Cost => {
            "Time in MPI counts as waiting, and not in its callers' figures by rank. Lost is how long other ranks waited \
             because a region was uneven. Rows are in the order of CPU time plus the waiting that they cause."
        }
        Some(_) => "Time in MPI counts as waiting. Lost is how long other ranks waited because a region was uneven.",
        None => "Imbalance is (max - min) / max of the ranks' totals; the slowest rank has the max.",
    };
    page.paragraph(Ink::Faint, legend);
}

/// As `ranks 1-3 are`, or nothing for no ranks.
fn subject(ranks: &RankSet, one: &str, several: &str) -> Option<String> {
    let verb = if ranks.count() == 1 { one } else { several };
    (ranks.count() > 0).then(|| format!("{} {verb}", name_ranks(ranks.ranges(), false)))
}

pub fn note_missing(profile: &Profile, notes: &mut Vec<String>) {
    let Some(missing) = subject(&profile.ranks.missing(), "is", "are") else { return };
    notes.push(match profile.ranks.origin {
        Origin::Files => format!("{missing} missing (no readable file), and not counted."),
        Origin::Reduction => format!("{missing} missing (nothing recorded), and not counted."),
        Origin::OneProcess => format!(
            "this covers {} only; {missing} missing. To see all, start the job with `probe run`, or call {}.",
            name_ranks(profile.ranks.present.ranges(), false),
            profile.language().call("mpi::finish")
        ),
    });
}

pub fn note_troubles(profile: &Profile, notes: &mut Vec<String>) {
    let those = |wanted: fn(&Summary) -> bool| -> RankSet {
        profile.processes.iter().filter(|process| wanted(process)).filter_map(|process| process.facts.rank).collect()
    };
    let ranks = &profile.ranks;
    let stands_alone = ranks.origin == Origin::Files
        && ranks.missing().count() > 0
        && profile.processes.iter().all(|process| process.facts.is_own_run());
    let troubles = [
        stands_alone.then(|| {
            format!(
                "the launcher named no job, so each rank is a run of its own. To join them, start the job with \
             `probe run`, give all ranks one PROBE_RUN, or call {}.",
                profile.language().call("mpi::init")
            )
        }),
        subject(&those(|process| process.liveness.state == State::Killed), "was", "were")
            .map(|ranks| format!("{ranks} killed; what was recorded until then is counted.")),
        super::first_to_end(profile).filter(|first| first.ranks.count() == 0).map(|first| first.note),
        subject(&those(|process| process.damaged), "has a damaged file", "have damaged files")
            .map(|ranks| format!("{ranks}; what is whole is counted.")),
        subject(&ranks.repeated, "was", "were").map(|ranks| {
            format!(
                "{ranks} started by more than one launch, whose figures are added up. To keep launches apart, give \
                 each a PROBE_RUN of its own."
            )
        }),
    ];
    notes.extend(troubles.into_iter().flatten());
    super::mpi::add_notes(profile, notes);
}
