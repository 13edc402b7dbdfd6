//! The end of a run: the report on stderr, and the sealed file.

use std::panic::{AssertUnwindSafe, catch_unwind};

use probe_format::process::{Liveness, State};
use probe_format::text::{Options, Style, render};
use probe_format::{Process, Profile};

use super::Session;
use crate::lock::lock;
use crate::text::warn;
use crate::{recorder, sys};

/// What fits a screen. A pipe or a file gets every row.
const ROWS_ON_A_TERMINAL: usize = 30;

/// `atexit` also runs after `process::exit`, and frees nothing that other threads may still use.
pub(super) extern "C" fn at_exit() {
    finish();
}

pub fn finish() {
    // Not `state::with`, which would start a session in a forked child that has met no probe.
    let Some(session) = lock().and_then(|mut state| state.finish()) else { return };
    recorder::suspended(|| {
        // The program's allocator may panic, and that must not change how the program ends.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            session.file.as_ref().inspect(|file| file.seal(session));
            print(session);
        }));
    });
}

fn print(session: &Session) {
    let first_rank = session.settings.placement.is_none_or(|placement| placement.rank == 0);
    let Some(view) = session.settings.report.filter(|_| first_rank) else { return };
    match Process::parse(&session.image(|_, _| true), |_, _| Liveness::certain(State::Exited)) {
        Ok(process) => {
            let width = sys::stderr_width();
            let most_rows = width.map(|_| ROWS_ON_A_TERMINAL);
            let options = Options { view, most_rows, style: Style::choose(width), ..Options::default() };
            sys::write_stderr(render(&Profile::of(&process), &options).as_bytes());
        }
        Err(error) => warn(format_args!("there is no report: {error}")),
    }
}
