//! Asks the system for the samples and the perf events that the variables want, and says what it refuses.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use probe_format::metrics::PerfEvent;
use probe_format::metrics::event::CONTEXT_SWITCHES;

use super::settings::Settings;
use crate::recorder::{self, Options};
use crate::store::Session;
use crate::sys::{self, Lossy, Refusal, warn};

/// The options without what cannot be had.
pub(super) fn options(settings: &Settings, session: &Session) -> Options {
    // Forks and other ranks would only say the same again.
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    let speaks = !HAS_ASKED.swap(true, Relaxed) && settings.placement.is_none_or(|placement| placement.rank == 0);
    let tell = |message: fmt::Arguments| {
        if speaks {
            warn(message);
        }
    };
    let mut options = settings.recording;
    if let Some(Err(refusal)) = options.sample_interval_ns.map(|_| recorder::try_sampling(session)) {
        tell(format_args!("PROBE_SAMPLE takes no samples: {refusal}"));
        options.sample_interval_ns = None;
    }
    if options.perf_events != 0 && options.budget_millionths.is_some() {
        tell(format_args!(
            "the events of PROBE_METRICS are not counted under PROBE_BUDGET, since they need every call; use PROBE_THROTTLE"
        ));
        options.perf_events = 0;
    }
    let refused = |index, event: &PerfEvent, refusal| {
        let name = event.figure.key;
        let Refusal::Forbidden = refusal else {
            return tell(format_args!("`{name}` of PROBE_METRICS is not counted: {refusal}"));
        };
        let mut buffer = [0; 16];
        let setting = sys::read_file(c"/proc/sys/kernel/perf_event_paranoid", &mut buffer).trim_ascii();
        tell(format_args!(
            "`{name}` of PROBE_METRICS is not counted: {refusal}. It needs kernel.perf_event_paranoid at {} or less \
             (it is {}), or CAP_PERFMON; a container's seccomp profile must allow perf_event_open too",
            if index == CONTEXT_SWITCHES { 1 } else { 2 },
            Lossy(if setting.is_empty() { b"hidden" } else { setting })
        ));
    };
    Options { perf_events: recorder::try_perf_events(session, options.perf_events, &refused), ..options }
}
