//! A profile as text for a terminal.
//!
//! The recorder prints this inside the user's program, so nothing here panics, recurses on the profile or computes
//! with floats. Sections fill a `Table`, which fits itself to the `Page`.

mod absent;
mod at_exit;
mod catalog;
mod categories;
mod characters;
mod counters;
mod cpp_labels;
mod ending;
mod events;
mod forwarding;
mod glob;
mod heading;
mod inside;
mod labels;
mod latency;
pub mod live;
mod losses;
mod metrics;
mod misuse;
mod mpi;
mod notes;
mod options;
mod overhead;
mod page;
mod rank_names;
mod ranks;
mod regions;
mod signature;
mod stacks;
mod synopsis;
mod table;
mod tree;
mod units;
mod waiting;

pub use absent::THROTTLED_MARK;
pub use at_exit::{EachThreadsPages, render_at_exit};
pub use catalog::render_catalog;
pub use ending::{FirstToEnd, first_to_end};
pub use glob::{excluding, glob};
pub use heading::some_of;
pub use inside::rough_percent;
pub use labels::{Labels, Start};
pub use latency::{CALLS_OF_A_REQUEST, latency_is_the_answer};
pub use losses::lost_events;
pub use misuse::Remedies;
pub use options::{Options, Sort, Style};
pub use overhead::{budget_filter, cost_in_words, is_distorted, marked, to_leave_out};
pub use page::{Ink, Page};
pub use probe_format::values::View;
pub use rank_names::{name_ranks, rank_ranges};
pub use stacks::{
    Group, Hang, Member, Place, Stacks, last_polled, mpi_call, name_processes, name_threads, render_stacks,
};
pub use synopsis::Synopsis;
pub use table::{Name, Need, Table};
pub use tree::FOLDED_LABEL;
pub use units::{bytes, count, counted, exact_percent, percent, time, time_cell};
pub use waiting::waiting_is_the_answer;

use std::cmp::Reverse;

use probe_format::collections::sort_by_key;
use probe_format::layout::header::flag;

use crate::profile::{Owner, Profile, Region, Subprofile};

/// The parts of a report that only several processes, a split, named samples or a process that has not exited can
/// have. They are pointers so that the table at exit does not link them.
struct Extras {
    lead: fn(&mut Page, &Profile, &Labels),
    efficiencies: fn(&mut Page, &Section),
    title: fn(&mut Page, &Profile, &Subprofile),
    spreads: ranks::AddSpreads,
    stacks: fn(&mut Page, &Profile, &Labels, &Options),
    notes: fn(&Profile, &mut Vec<String>),
    hottest: fn(&mut Page, &Section),
    categories: fn(&mut Page, &Section),
    inside: fn(&mut Page, &Section),
}

const EXTRAS: Option<&Extras> = Some(&Extras {
    lead: print_lead,
    efficiencies: mpi::print_regions,
    title: heading::print_title,
    spreads: ranks::add_spreads,
    stacks: stacks::print,
    notes: ranks::note_troubles,
    hottest: inside::print_sentence,
    categories: categories::print,
    inside: inside::print,
});

/// The whole report, ending in a newline.
pub fn render(profile: &Profile, options: &Options) -> String {
    render_with(profile, options, EXTRAS)
}

fn render_with(profile: &Profile, options: &Options, extras: Option<&Extras>) -> String {
    let mut page = Page::new(options.style);
    let labels = Labels::new(shown_probes(profile), Start::of(options.full));
    heading::print(&mut page, profile);
    extras.inspect(|extras| (extras.lead)(&mut page, profile, &labels));
    overhead::warning(profile).inspect(|warning| page.paragraph(Ink::Warning, warning));
    for subprofile in profile.subprofiles.iter().filter(|subprofile| has_rows(subprofile)) {
        extras.inspect(|extras| (extras.title)(&mut page, profile, subprofile));
        heading::print_basis(&mut page, profile, subprofile);
        ranks::print_legend(&mut page, profile, options);
        let wall_ns = if let Owner::Steps { .. } = subprofile.owner { subprofile.wall_ns } else { profile.wall_ns() };
        let section = Section { subprofile, labels: &labels, options, wall_ns, flags: profile.flags(), extras };
        let (waits, lead) = (waiting::sentence(subprofile, &labels), waiting_is_the_answer(profile, subprofile));
        waits.iter().filter(|_| lead).for_each(|waits| page.paragraph(Ink::Warning, waits));
        extras.inspect(|extras| (extras.hottest)(&mut page, &section));
        extras.inspect(|extras| (extras.categories)(&mut page, &section));
        match options.view {
            View::Table if options.inside => {}
            View::Table => print_tables(&mut page, &section, regions::print, false),
            View::Tree => tree::print(&mut page, &section),
        }
        extras.filter(|_| options.inside).inspect(|extras| (extras.inside)(&mut page, &section));
        waiting::print(&mut page, waits.filter(|_| !lead));
        extras.inspect(|extras| (extras.efficiencies)(&mut page, &section));
        events::print_events(&mut page, &section);
        events::print_phases(&mut page, &section);
        counters::print(&mut page, &section);
    }
    if !has_figures(profile) {
        page.paragraph(Ink::Plain, &notes::why_empty(profile));
    }
    heading::print_metadata(&mut page, profile);
    let mut first_notes = Vec::new();
    ranks::note_missing(profile, &mut first_notes);
    if let Some(extras) = extras {
        // The calls that were open at the end of an earlier stretch are not where the program is or died.
        if profile.stretch().is_none() {
            (extras.stacks)(&mut page, profile, &labels, options);
        }
        (extras.notes)(profile, &mut first_notes);
    } else if profile.has(flag::SAMPLES) {
        first_notes.push("the samples are in the run file, and `probe report --inside` names them.".to_owned());
    }
    notes::print_after(&mut page, profile, first_notes);
    page.finish()
}

/// What comes before all else in an MPI job.
fn print_lead(page: &mut Page, profile: &Profile, labels: &Labels) {
    ending::print(page, profile);
    stacks::print_hang(page, Hang::if_stuck(profile, labels));
    mpi::print_sentence(page, profile);
}

/// The table of all regions, and that of the async ones. The one that explains more comes first.
fn print_tables(page: &mut Page, section: &Section, print_regions: fn(&mut Page, &Section), as_rates: bool) {
    let latency_leads = latency_is_the_answer(section.subprofile);
    if latency_leads {
        latency::print(page, section, as_rates);
    }
    print_regions(page, section);
    if !latency_leads {
        latency::print(page, section, as_rates);
    }
}

/// Any text, escaped and wrapped, ending in a newline.
pub fn paragraph(text: &str, style: Style) -> String {
    let mut page = Page::new(style);
    page.paragraph(Ink::Plain, text);
    page.finish()
}

/// The shortest labels that tell the profile's rows apart, as its tables show them.
pub fn short_labels(profile: &Profile) -> Labels {
    Labels::new(shown_probes(profile), Start::Short)
}

/// Whether the profile has a row of any kind.
pub fn has_figures(profile: &Profile) -> bool {
    profile.subprofiles.iter().any(has_rows)
}

fn has_rows(subprofile: &Subprofile) -> bool {
    let Subprofile { regions, events, phases, counters, left_out, .. } = subprofile;
    regions.len() + events.len() + phases.len() + counters.len() + left_out[0] > 0
}

fn shown_probes(profile: &Profile) -> impl Iterator<Item = &probe_format::Probe> {
    let in_rows = profile.catalog.iter().filter(|listed| listed.recorded).map(|listed| &listed.probe);
    let in_trees =
        profile.subprofiles.iter().flat_map(|subprofile| &subprofile.tree).filter_map(|node| node.probe.as_ref());
    let threads = profile.processes.iter().flat_map(|process| &process.threads);
    let open = threads.flat_map(|thread| thread.tasks.iter().flat_map(|task| &task.open).chain(&thread.open));
    in_rows.chain(in_trees).chain(open.map(|open| &open.probe)).map(|probe| &**probe)
}

/// What each table of one subprofile needs.
struct Section<'a> {
    subprofile: &'a Subprofile,
    labels: &'a Labels,
    options: &'a Options,
    /// The time that rates are over.
    wall_ns: u64,
    /// Those that any process has.
    flags: u64,
    extras: Option<&'a Extras>,
}

impl Section<'_> {
    /// A time, marked if it is an estimate.
    fn time_cell(nanos: u64, estimated: bool) -> String {
        marked(units::time_cell(nanos), estimated)
    }

    /// How much a column is needed, given that the rows may be in its order.
    fn need(&self, sort: Sort, otherwise: Need) -> Need {
        if self.options.sort == sort { Need::Essential } else { otherwise }
    }

    /// The regions in the order that the options ask for.
    fn sorted_regions(&self) -> Vec<&Region> {
        let mut rows = Vec::from_iter(&self.subprofile.regions);
        // MPI calls have no CPU time of their own, and nothing is lost to most regions.
        let then = |row: &Region| {
            if matches!(self.options.sort, Sort::Cost | Sort::Cpu | Sort::Lost) { row.self_ns } else { 0 }
        };
        sort_by_key(&mut rows, |&row| {
            (Reverse((self.options.sort.figure(row), then(row))), self.labels.of(&row.probe))
        });
        rows
    }

    /// The rows to show, and those to leave out. A single row is never left out, since saying so takes a line too.
    fn split<'r, R>(&self, rows: &'r [R]) -> (&'r [R], &'r [R]) {
        rows.split_at(self.options.most_rows.filter(|&most| most < rows.len().saturating_sub(1)).unwrap_or(rows.len()))
    }
}

/// The line for rows that `--min-share` or `--depth` left out, or that a tree has no room for.
fn print_left_out(page: &mut Page, rows: usize, (one, several): (&str, &str), flags: &str) {
    if rows > 0 {
        page.paragraph(Ink::Faint, &format!("… {}; a report with `{flags}` has all", counted(rows, one, several)));
    }
}

/// The line in place of rows that were left out.
fn print_folded(page: &mut Page, rows: usize, what: &str) {
    if rows > 0 {
        let more = units::count(rows as u64);
        page.paragraph(Ink::Faint, &format!("… {more} more {what}; `probe run`, then `probe report`, shows all"));
    }
}
