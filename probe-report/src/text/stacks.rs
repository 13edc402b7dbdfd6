//! Where threads are, or were: equal stacks once, the rarest first. The futures that wait follow.

mod fold;
mod groups;
mod hang;
mod members;

pub use groups::{Group, Member, Place, Stacks};
pub use hang::{Hang, mpi_call};
pub use members::{name_processes, name_threads};

use probe_format::characters::escape;
use probe_format::collections::Set;

use super::characters::{width, wrap};
use super::labels::{Labels, Start};
use super::page::{Ink, Page};
use super::rank_names::name_ranks;
use super::signature::fit;
use super::units::{count, counted, time, time_cell};
use super::{Options, heading, notes, shown_probes};
use crate::process::State;
use crate::profile::Profile;
use fold::{Stretch, fold};
use members::some_of;

const MOST_IN_A_REPORT: usize = 32;
const MOST_IN_A_SHORT_REPORT: usize = 4;
/// A stack that is still long after folding keeps so many stretches at each end.
const STRETCHES_AT_EACH_END: usize = 12;
/// On a narrower page a remark goes on a line of its own.
const LEAST_LABEL_WIDTH: usize = 16;

/// The output of `probe stacks`, ending in a newline.
pub fn render_stacks(profile: &Profile, options: &Options) -> String {
    let mut page = Page::new(options.style);
    heading::print(&mut page, profile);
    let labels = Labels::new(shown_probes(profile), Start::of(options.full));
    print_all(&mut page, profile, &labels, options);
    notes::print(&mut page, profile);
    page.finish()
}

/// Every thread, and the processes and ranks that have none to show.
pub(super) fn print_all(page: &mut Page, profile: &Profile, labels: &Labels, options: &Options) {
    super::ending::print(page, profile);
    print_hang(page, Hang::of(profile, labels));
    let stacks = Stacks::of(profile);
    let (inside, others) = stacks.groups.split_at(stacks.groups.partition_point(|group| group.place == Place::Inside));
    Printer { profile, labels, whole: options.full }.print(page, inside.iter().chain(&stacks.tasks));
    page.blank_line();
    if inside.is_empty() {
        page.paragraph(Ink::Plain, "No thread has an open call.");
    }
    for group in others {
        let place = if group.place == Place::Ended { "Ended" } else { "Outside any region" };
        page.paragraph(Ink::Plain, &format!("{place}: {}", title(profile, group, options.full)));
    }
    if stacks.earlier_threads > 0 {
        let earlier =
            counted(stacks.earlier_threads, "earlier thread, whose name is", "earlier threads, whose names are");
        page.paragraph(Ink::Plain, &format!("Ended: {earlier} not kept"));
    }
    let silent: Vec<_> = profile.processes.iter().filter(|process| process.threads.is_empty()).collect();
    if !silent.is_empty() {
        let silent = name_processes(silent.iter().map(|process| &process.facts), options.full);
        page.paragraph(Ink::Plain, &format!("No thread has recorded anything in {silent}"));
    }
    if !stacks.missing_ranks.is_empty() {
        page.paragraph(Ink::Warning, &format!("No file of {}", name_ranks(&stacks.missing_ranks, options.full)));
    }
}

pub(super) fn print_hang(page: &mut Page, hang: Option<Hang>) {
    for finding in hang.into_iter().flat_map(|hang| hang.findings) {
        page.paragraph(Ink::Warning, &finding);
    }
}

/// The part of a report about processes that have not exited.
pub fn print(page: &mut Page, profile: &Profile, labels: &Labels, options: &Options) {
    if profile.processes.iter().all(|process| process.liveness.state == State::Exited) {
        return;
    }
    let stacks = Stacks::of(profile);
    let outside = stacks.ranks_outside();
    let Stacks { mut groups, tasks, .. } = stacks;
    groups.extend(tasks);
    groups.retain(|group| matches!(group.place, Place::Inside | Place::Pending) && group.state != State::Exited);
    let most = if options.most_rows.is_some() { MOST_IN_A_SHORT_REPORT } else { MOST_IN_A_REPORT };
    Printer { profile, labels, whole: options.full }.print(page, groups.iter().take(most));
    if let rest @ 1.. = groups.len().saturating_sub(most) {
        page.blank_line();
        page.paragraph(
            Ink::Faint,
            &format!("… {}; `probe stacks` shows all", counted(rest, "more stack", "more stacks")),
        );
    }
    if outside.count() > 0 {
        page.blank_line();
        page.paragraph(Ink::Strong, &format!("Outside any region: {}", name_ranks(outside.ranges(), options.full)));
    }
}

pub fn add_notes(profile: &Profile, notes: &mut Vec<String>) {
    if let futures @ 1.. = profile.unlisted_tasks() {
        let more = counted(futures, "more future is", "more futures are");
        notes.push(format!("{more} waiting, for which the recorder had no room."));
    }
}

/// How long ago the futures of a group were polled.
pub fn last_polled(group: &Group) -> String {
    format!("last polled {} ago", range(group.idle_ns(), time))
}

fn title(profile: &Profile, group: &Group, whole: bool) -> String {
    let is_of_futures = group.place == Place::Pending;
    let (one, several) = if is_of_futures { ("waiting task", "waiting tasks") } else { ("thread", "threads") };
    let mut title = counted(group.members.len(), one, several);
    if profile.processes.len() > 1 || group.members[0].process.facts.rank.is_some() {
        title += " of ";
        title += &name_processes(group.members.iter().map(|member| &member.process.facts), whole);
    }
    let state = match group.state {
        State::Running if is_of_futures => String::new(),
        _ if group.place == Place::Ended => String::new(),
        State::Unknown => ", state unknown".to_owned(),
        state => format!(", {}", state.word()),
    };
    format!("{title}{state}: {}", if is_of_futures { last_polled(group) } else { name_threads(&group.members, whole) })
}

struct Row {
    times: String,
    /// The bracket around a cycle.
    guide: &'static str,
    label: String,
    remark: String,
    ink: Ink,
}

struct Printer<'a> {
    profile: &'a Profile,
    labels: &'a Labels,
    /// Whether to cut and omit nothing.
    whole: bool,
}

impl Printer<'_> {
    fn print<'g>(&self, page: &mut Page, groups: impl Iterator<Item = &'g Group<'g>>) {
        let stacks: Vec<_> = groups.map(|group| (group, self.rows(group))).collect();
        let Some(times_width) = stacks.iter().flat_map(|(_, rows)| rows).map(|row| row.times.chars().count()).max()
        else {
            return;
        };
        page.blank_line();
        page.paragraph(Ink::Faint, "Time so far in open calls, outermost first.");
        for (group, rows) in stacks {
            page.blank_line();
            page.paragraph(Ink::Strong, &title(self.profile, group, self.whole));
            rows.iter().for_each(|row| self.print_row(page, row, times_width));
            for label in group.awaited(self.whole) {
                let row = Row { times: String::new(), guide: "  ", label, remark: String::new(), ink: Ink::Plain };
                Printer { whole: true, ..*self }.print_row(page, &row, times_width);
            }
        }
    }

    fn print_row(&self, page: &mut Page, row: &Row, times_width: usize) {
        let times = format!("  {:>times_width$}  ", row.times);
        let blank = " ".repeat(width(&times) + width(row.guide));
        let room = page.width().saturating_sub(blank.len()).max(1);
        let label = escape(&row.label);
        let beside = room.checked_sub(width(&row.remark)).filter(|&rest| rest >= width(&label).min(LEAST_LABEL_WIDTH));
        let cut = fit(&label, beside.unwrap_or(room));
        let lines = if self.whole { wrap(&label, beside.unwrap_or(room)) } else { vec![&*cut] };
        for (number, line) in lines.iter().enumerate() {
            let (times, guide) = if number == 0 { (&times, row.guide) } else { (&blank, "") };
            let remark = if beside.is_some() && number + 1 == lines.len() { &*row.remark } else { "" };
            page.line(&[(Ink::Plain, times), (Ink::Faint, guide), (row.ink, line), (Ink::Warning, remark)]);
        }
        if beside.is_none() {
            for line in wrap(row.remark.trim_start(), room) {
                page.line(&[(Ink::Plain, &blank), (Ink::Warning, line)]);
            }
        }
    }

    fn rows(&self, group: &Group) -> Vec<Row> {
        let stretches = fold(&groups::identities(group.calls()));
        if self.whole || stretches.len() <= 2 * STRETCHES_AT_EACH_END + 1 {
            return stretches.iter().flat_map(|stretch| self.stretch(group, stretch)).collect();
        }
        let (outer, inner) =
            (&stretches[..STRETCHES_AT_EACH_END], &stretches[stretches.len() - STRETCHES_AT_EACH_END..]);
        let omitted = stretches[STRETCHES_AT_EACH_END].start..inner[0].start;
        let labels = group.calls()[omitted.clone()].iter().map(|call| self.labels.of(&call.probe));
        let labels = some_of(Set::from_iter(labels).into_sorted().into_iter().map(str::to_owned), false);
        let middle = Row {
            times: String::new(),
            guide: "",
            label: format!("… {} more calls of {labels}", count(omitted.len() as u64)),
            remark: departure(group, omitted).to_owned(),
            ink: Ink::Faint,
        };
        let rows =
            |stretches: &[Stretch]| -> Vec<_> { stretches.iter().flat_map(|it| self.stretch(group, it)).collect() };
        rows(outer).into_iter().chain([middle]).chain(rows(inner)).collect()
    }

    /// A row for each call of the first round.
    fn stretch(&self, group: &Group, stretch: &Stretch) -> Vec<Row> {
        let &Stretch { start, period, rounds } = stretch;
        let row = |offset: usize| {
            let (depth, last) = (start + offset, offset + 1 == period);
            let mut remark = String::new();
            if rounds > 1 && offset == 0 {
                remark = format!(" x{}", count(rounds as u64));
            }
            if rounds > 1 && last && stretch.end() == group.calls().len() {
                remark += &format!(" (innermost: {})", times(group, stretch.end() - 1, time));
            }
            remark += departure(group, depth..if last { stretch.end() } else { depth + 1 });
            let guide = match offset {
                _ if period == 1 => "",
                0 => "┌ ",
                _ if last => "└ ",
                _ => "│ ",
            };
            let ink = if group.departs_at.is_some_and(|at| depth >= at) { Ink::Hot } else { Ink::Plain };
            let label = self.labels.of(&group.calls()[depth].probe).to_owned();
            Row { times: times(group, depth, time_cell), guide, label, remark, ink }
        };
        (0..period).map(row).collect()
    }
}

fn departure(group: &Group, depths: std::ops::Range<usize>) -> &'static str {
    match group.departs_at {
        Some(at) if depths.contains(&at) => "  ← differs here",
        Some(at) if at == group.calls().len() && depths.end == at => "  ← others are deeper",
        _ => "",
    }
}

fn times(group: &Group, depth: usize, show: fn(u64) -> String) -> String {
    let extremes @ (_, longest) = group.open_ns(depth);
    if group.is_timed(depth) { range(extremes, show) } else { format!("under {}", show(longest)) }
}

fn range((shortest, longest): (u64, u64), show: fn(u64) -> String) -> String {
    if time(shortest) == time(longest) { show(longest) } else { format!("{} to {}", time(shortest), show(longest)) }
}
