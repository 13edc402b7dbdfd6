//! The one thread of the recorder, there only while a file is.
//!
//! It stores the time, without which an hour's deadlock would read as no time at all. It also takes the checkpoints
//! and the snapshots of the history, applies the throttle, and looks for the file that `probe set` leaves.

use probe_format::layout::header;
use probe_format::{Filter, values};

use super::settings::{Settings, parse_level};
use super::with;
use crate::store::Session;
use crate::{recorder, sys};

/// Longer requests are cut short, and so not taken.
const MAX_REQUEST_BYTES: usize = 64 << 10;

pub fn start() {
    if !sys::spawn_quiet(run) {
        sys::warn_of_fault(format_args!(
            "cannot start the heartbeat thread; if the program is killed, its open calls will read too short"
        ));
    }
}

fn run() {
    let Some(session) = with(|state| state.session()).flatten() else { return };
    let Some(file) = &session.file else { return };
    let started = sys::monotonic_ns();
    let (mut checkpointed, mut request) = (started, Request::default());
    let mut buffer = [0; MAX_REQUEST_BYTES];
    let mut periods = recorder::Periods::new(session);
    recorder::suspended(|| {
        loop {
            let pause = header::heartbeat_ns(sys::monotonic_ns() - started);
            let until_checkpoint = file
                .checkpoints
                .map(|plan| checkpointed.saturating_add(plan.every_ns).saturating_sub(sys::monotonic_ns()));
            sys::sleep(pause.min(until_checkpoint.unwrap_or(pause)).max(header::heartbeat_ns(0)));
            if with(|state| state.beat()).flatten().is_none() {
                return;
            }
            // A process ends with its last thread, and this one must not keep it alive.
            if sys::only_heartbeats_remain() {
                return;
            }
            periods.take_if_due();
            recorder::throttle_if_due(session);
            // `probe set` is waiting for the answer, which only a checkpoint shows.
            let answered = request.look(session, file.request, &mut buffer).is_some();
            if file.checkpoints.is_some_and(|plan| answered || plan.is_due(sys::monotonic_ns() - checkpointed)) {
                file.checkpoint(session);
                checkpointed = sys::monotonic_ns();
            }
        }
    });
}

/// At the end of a run, when a request can no longer be answered.
pub fn drop_request(session: &Session) {
    session.file.iter().for_each(|file| sys::remove(file.request));
}

/// The latest request that was carried out. The file has lines of `key=value`: `level`, `filter`,
/// `throttle`, and last `request`, a number above all earlier ones, which goes into the header as the answer.
#[derive(Default)]
struct Request(u64);

impl Request {
    fn look(&mut self, session: &Session, path: &std::ffi::CStr, buffer: &mut [u8]) -> Option<()> {
        let text = str::from_utf8(sys::read_own_file(path, buffer)?).ok()?;
        let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        let number = value("request")?.parse().ok()?;
        // Should this hit a newer request, `probe set` finds that gone without an answer, and repeats it.
        sys::remove(path);
        self.0 = Some(number).filter(|&number| number > self.0)?;
        with(|state| {
            let filter = value("filter").and_then(|globs| state.catalog.arena().text(globs));
            // Reports build on the filter to suggest the next run.
            if let Some(globs) = filter {
                state.replace_facts(&[("filter", globs)]);
                state.change_settings(|settings| Settings { filter, ..settings });
            }
            if let Some(throttle) = value("throttle").and_then(values::throttle) {
                state.change_settings(|settings| Settings { throttle, ..settings });
                state.set_throttle(throttle);
            }
            state.change_selection(|selection| {
                selection.level = value("level").and_then(parse_level).or(selection.level);
                selection.filter = filter.map_or(selection.filter, Filter::new);
            });
        });
        session.header[header::REQUEST].set(self.0);
        Some(())
    }
}
