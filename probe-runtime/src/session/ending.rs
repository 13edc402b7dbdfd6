//! Flushes, and the end of a run: the report on stderr, the decoders, and the sealed file.

use std::panic::{AssertUnwindSafe, catch_unwind};

use probe_report::process::{Liveness, State};
use probe_report::text::{Options, Style, View, render_exited};
use probe_report::{Process, Profile};

use super::decoders::decoders;
use super::{Session, faults};
use crate::lock::lock;
use crate::settings::Settings;
use crate::text::warn;
use crate::{recorder, state, sys};

/// What fits a screen. A pipe or a file gets every row.
const ROWS_ON_A_TERMINAL: usize = 30;
/// How long to wait for another thread's flush, whose decoder may be waiting for this thread.
const PATIENCE_MS: usize = 5000;

/// `atexit` also runs after `process::exit`, and frees nothing that other threads may still use.
pub(super) extern "C" fn at_exit() {
    // A decoder that reads a thread-local panics by now, which would abort a program that cannot unwind.
    end(cfg!(panic = "unwind"));
}

pub fn finish() {
    // A program that has met no probe yet still gets its report.
    state::with(|_| {});
    end(true);
}

pub fn flush() {
    let session = lock().and_then(|mut state| state.beat().and(state.session()));
    if let Some(session) = session.filter(|_| !recorder::is_suspended()) {
        guarded(|| session.save(true));
    }
}

fn end(may_decode: bool) {
    // Not `state::with`, which would start a session in a forked child that has met no probe.
    let Some((session, settings)) = lock().and_then(|mut state| state.finish().zip(state.settings)) else { return };
    recorder::end_forwarding();
    let may_decode = may_decode && !recorder::is_suspended();
    session.release_reserve();
    guarded(|| session.save(false));
    guarded(|| session.report(settings));
    guarded(|| session.save(may_decode));
    guarded(|| session.file.iter().for_each(|file| file.seal(session)));
    super::heartbeat::drop_request(session);
}

/// The program's allocator may panic, and that must not change how the program goes on.
fn guarded(work: impl FnOnce()) {
    let _ = recorder::suspended(|| catch_unwind(AssertUnwindSafe(work)));
}

impl Session {
    fn save(&self, decode: bool) {
        let Some(file) = &self.file else { return };
        file.checkpoint(self);
        if !decode || self.sink.is_none() || !faults::can_afford(0) || decoders().is_empty() {
            return;
        }
        // They read the segments back, which takes a few copies.
        if !faults::can_afford(self.segments().map(|segment| 4 * size_of_val(segment.words)).sum()) {
            return faults::tell(format_args!("there is no memory to run the decoders; events show their fields"));
        }
        let try_lock = |_| self.decoding.try_lock().inspect_err(|_| sys::sleep(1_000_000)).ok();
        // A file that cannot be read back has had its warning, or gets it when it is sealed.
        if let Some(mut decoding) = (0..PATIENCE_MS).find_map(try_lock) {
            let _ = decoding.get_or_insert_default().catch_up(self, file);
        }
    }

    fn report(&self, settings: &Settings) {
        let first_rank = settings.placement.is_none_or(|placement| placement.rank == 0);
        if let Some(view) = settings.view(self.is_unsaved()).filter(|_| first_rank)
            && let Some(process) = self.own_process()
        {
            print(&Profile::of(&process), view);
        }
    }

    pub fn is_unsaved(&self) -> bool {
        self.file.as_ref().is_none_or(|file| file.lacks_statistics(self))
    }

    /// The statistics of the finished run, or a warning.
    pub fn own_process(&self) -> Option<Process> {
        if !faults::can_afford_report(self.statistics().map(|(_, block)| size_of_val(block)).sum()) {
            warn(format_args!("there is no memory left to print the report; check `ulimit -v`"));
            return None;
        }
        let parsed = Process::parse(&self.image(|_, _| true), |_, _| Liveness::certain(State::Exited));
        parsed.inspect_err(|error| warn(format_args!("there is no report: {error}"))).ok()
    }
}

pub fn print(profile: &Profile, view: View) {
    let width = sys::stderr_width();
    let most_rows = width.map(|_| ROWS_ON_A_TERMINAL);
    let options = Options { view, most_rows, style: Style::choose(width), ..Options::default() };
    sys::write_stderr(render_exited(profile, &options).as_bytes());
}
