//! Where the threads of a process that has not exited are, or were.

use std::sync::Arc;

use super::Options;
use super::heading::thread_title;
use super::labels::Labels;
use super::page::{Ink, Page};
use super::table::{Name, Need, Table};
use super::units::{count, counted, time_cell};
use crate::Profile;
use crate::process::State;
use crate::profile::OpenCall;

const MOST_THREADS: usize = 32;
const MOST_THREADS_WHEN_FOLDING: usize = 4;
/// A longer stack keeps so many rows at each end.
const ROWS_AT_EACH_END: usize = 8;

enum Row<'a> {
    Thread(String),
    /// A call, with those that it made of itself.
    Calls(&'a [OpenCall]),
    Omitted(usize),
}

pub fn print(page: &mut Page, profile: &Profile, labels: &Labels, options: &Options) {
    let processes = profile.processes.iter().filter(|process| process.liveness.state != State::Exited);
    let threads = processes.flat_map(|process| process.threads.iter().map(move |thread| (process, thread)));
    let mut threads = threads.filter(|(_, thread)| !thread.open.is_empty());
    let most = if options.most_rows.is_some() { MOST_THREADS_WHEN_FOLDING } else { MOST_THREADS };
    let mut rows = Vec::new();
    for (process, thread) in threads.by_ref().take(most) {
        rows.push(Row::Thread(format!(
            "{}, {}",
            thread_title(profile, process, thread),
            process.liveness.state.word()
        )));
        rows.extend(stack(&thread.open));
    }
    if rows.is_empty() {
        return;
    }
    page.gap();
    let mut table = Table::new(&rows);
    table.figures("so far", Need::Essential, |row| match row {
        Row::Calls([outermost, ..]) => time_cell(outermost.open_ns),
        _ => String::new(),
    });
    table.print(page, "open calls, outermost first", options.full, |row| {
        let name = match row {
            Row::Thread(title) => return Name::new(title),
            Row::Calls([only]) => Name::new(labels.of(&only.probe)),
            Row::Calls(calls) => Name::new(labels.of(&calls[0].probe)).with_open(calls.len() as u64),
            Row::Omitted(calls) => Name::new(&format!("… {} more", count(*calls as u64))),
        };
        Name { guides: "  ".to_owned(), ..name }
    });
    if let rest @ 1.. = threads.count() {
        let rest = counted(rest, "more thread", "more threads");
        page.paragraph(Ink::Faint, &format!("… {rest}; `probe report --json` has all"));
    }
}

fn stack(open: &[OpenCall]) -> Vec<Row<'_>> {
    let groups: Vec<_> = open.chunk_by(|a, b| Arc::ptr_eq(&a.probe, &b.probe)).collect();
    let mut rows: Vec<_> = groups.iter().copied().map(Row::Calls).collect();
    if groups.len() > 2 * ROWS_AT_EACH_END + 1 {
        let middle = ROWS_AT_EACH_END..groups.len() - ROWS_AT_EACH_END;
        rows.splice(middle.clone(), [Row::Omitted(groups[middle].iter().map(|calls| calls.len()).sum())]);
    }
    rows
}
