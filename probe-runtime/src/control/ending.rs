//! Flushes, and the end of a run: the report on stderr, the decoders, and the sealed file.

use std::panic::{AssertUnwindSafe, catch_unwind};

use probe_format::collections::Map;
use probe_format::layout::page;
use probe_report::text::{Options, Style, View, render_at_exit};

use super::settings::Settings;
use super::state::State;
use super::{decoders, headroom, start_if_asked};
use crate::recorder;
use crate::store::Session;
use crate::sys::{self, Word, warn};

/// What fits a screen. A pipe or a file gets every row.
const ROWS_ON_A_TERMINAL: usize = 30;

/// `atexit` also runs after `process::exit`, and frees nothing that other threads may still use.
pub(super) extern "C" fn at_exit() {
    // A decoder that reads a thread-local panics by now, which would abort a program that cannot unwind.
    end(cfg!(panic = "unwind"));
}

pub fn finish() {
    // A program that has met no probe yet still gets its report.
    start_if_asked();
    end(true);
}

pub fn flush() {
    recorder::update_counts();
    let running = State::lock().and_then(|mut state| state.beat().and(state.session()));
    if let Some(session) = running.filter(|_| !recorder::is_suspended()) {
        guarded(|| save(session, true));
    }
}

fn end(may_decode: bool) {
    recorder::update_counts();
    // Not `with`, which would start a session in a forked child that has met no probe.
    let ended = State::lock().and_then(|mut state| state.finish().zip(state.plan.settings));
    let Some((session, settings)) = ended else { return };
    recorder::end_forwarding();
    let may_decode = may_decode && !recorder::is_suspended();
    session.release_reserve();
    guarded(|| save(session, false));
    guarded(|| report(session, settings));
    guarded(|| save(session, may_decode));
    guarded(|| session.file.iter().for_each(|file| file.seal(session)));
    guarded(|| pack(session, settings));
    super::heartbeat::drop_request(session);
}

/// Only a job has files enough to be worth it, and a trace would take too long to copy.
fn pack(session: &Session, settings: &Settings) {
    /// Packing holds the statistics twice and a history of some megabytes.
    const MOST_BYTES: usize = 16 << 20;
    let is_rank = settings.placement.is_some_and(|placement| placement.size != Some(1));
    let is_small = session.sink.is_none() && session.segment_bytes() <= MOST_BYTES;
    if let Some(file) = session.file.as_ref().filter(|_| is_rank && is_small && headroom::can_afford(4 * MOST_BYTES)) {
        file.pack();
    }
}

/// The program's allocator may panic, and that must not change how the program goes on.
fn guarded(work: impl FnOnce()) {
    let _ = recorder::suspended(|| catch_unwind(AssertUnwindSafe(work)));
}

fn save(session: &Session, decode: bool) {
    session.file.iter().for_each(|file| file.checkpoint(session));
    if decode && session.sink.is_some() && headroom::can_afford(0) {
        decoders::catch_up();
    }
}

fn report(session: &Session, settings: &Settings) {
    let first_rank = settings.placement.is_none_or(|placement| placement.rank == 0);
    let Some(view) = settings.view(session.is_unsaved()).filter(|_| first_rank && has_room_for_report(session)) else {
        return;
    };
    let mut slots = Map::<u32, Vec<_>>::default();
    session.pages().for_each(|(slot, page)| slots.get_or_default(slot).push(page));
    slots.sort();
    let pages = |show: &mut dyn FnMut(u32, &[u64])| {
        for (&slot, pages) in &slots {
            let mut copy = Vec::with_capacity(pages.iter().map(|page| page.len()).sum());
            pages.iter().for_each(|page| copy.extend(page.iter().map(Word::acquire)));
            show(slot, &copy);
        }
    };
    match render_at_exit(&session.final_image(&|kind| kind != page::KIND), &pages, &table_options(view)) {
        Ok(table) => sys::write_stderr(table.as_bytes()),
        Err(error) => warn(format_args!("there is no report: {error}")),
    }
}

/// Whether the program has the memory to print a report. If not, this warns that there will be none.
pub fn has_room_for_report(session: &Session) -> bool {
    let has_room = headroom::can_afford_report(session.statistics_bytes());
    if !has_room {
        warn(format_args!("there is no memory left to print the report; check `ulimit -v`"));
    }
    has_room
}

pub fn table_options(view: View) -> Options {
    let width = sys::stderr_width();
    Options { view, most_rows: width.map(|_| ROWS_ON_A_TERMINAL), style: Style::choose(width), ..Options::default() }
}
