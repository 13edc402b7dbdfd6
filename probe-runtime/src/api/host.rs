//! What `probe-c` and `probe-tracing` need beyond the public interface. It may change in any release.
//!
//! Other languages have no guards and no linked list of sites, so here calls end by token and counters are made at run
//! time.

use std::fmt;
use std::num::NonZeroU64;

use probe_format::Kind;
use probe_report::Process;
use probe_report::process::{Liveness, State};

#[cfg(feature = "ranks")]
pub use super::ranks;
pub use super::span::{Entry, SpanCall, SpanSite};
pub use crate::catalog::Description;
use crate::catalog::{About, Site};
pub use crate::control::Host;
pub use crate::recorder::end_adoption_unless_in_use;
use crate::store::{self, Session};
use crate::sys::{self, Bounded};
use crate::{control, recorder};

/// The region with this name, and an id that no other region has.
pub fn region(description: Description) -> Option<(&'static Site, u32)> {
    // A linker takes from a static library only what something refers to.
    std::hint::black_box(&super::wrappers::AT_LOAD);
    control::with(|state| {
        let site = &state.catalog.named_site(description)?.scope;
        Some((site, state.probe_of_site(site)?.id))
    })?
}

/// Sets one of the header's flags, by which reports word their advice, in this run and in later ones.
pub fn note_use(flag: u64) {
    if store::note_use(flag) {
        control::with(|state| state.running_session().map(Session::show_uses));
    }
}

/// Begins a call. The token is zero if it is not recorded.
#[inline(always)]
pub fn enter(region: &'static Site) -> u64 {
    if region.is_off() { 0 } else { recorder::enter::<recorder::InRuntime>(region, "") }
}

#[inline(always)]
pub fn exit(token: u64) {
    if let Some(token) = NonZeroU64::new(token).filter(|_| !recorder::ends_latest_leaf(token)) {
        recorder::exit::<recorder::InRuntime>(token);
    }
}

/// Returns the token for [`exit_any`], or zero if there is nothing to do.
pub fn adopt(parent: super::parent::Parent) -> u64 {
    recorder::adopt(parent.0)
}

/// Ends a call or an adoption.
#[inline(always)]
pub fn exit_any(token: u64) {
    if recorder::is_top_adoption(token) { recorder::end_adoption(token) } else { exit(token) }
}

/// This thread's id in the system, as profiles have it.
pub fn thread_id() -> u32 {
    sys::thread_identity(&mut [0; _]).0
}

/// The counter of this kind with this name.
pub fn counter(kind: Kind, description: Description, meaning: &str) -> Option<&'static Site> {
    let Description { name, level, category, file, line, .. } = description;
    control::with(|state| {
        let mut sites = state.catalog.registry.probes().iter().map(|probe| probe.site);
        sites.find(|site| site.kind == kind && site.name() == Some(name) && site.texts()[0].is_empty()).or_else(|| {
            let arena = state.catalog.arena();
            let text = arena.text(Bounded::format(&mut [0; 1024], format_args!("\0{file}")))?;
            let about = About::counter(text, arena.text(name)?, arena.text(meaning)?).category(arena.text(category)?);
            let site = arena.keep(Site::stored(kind, line, arena.keep(about)?).level(level))?;
            Some(state.probe_of_site(site)?.site)
        })
    })?
}

#[inline(always)]
pub fn add(sum: &'static Site, amount: u64) {
    if !sum.is_off() {
        recorder::add(sum, amount);
    }
}

#[inline(always)]
pub fn record(histogram: &'static Site, value: u64) {
    if !histogram.is_off() {
        recorder::record(histogram, value);
    }
}

#[inline(always)]
pub fn change_gauge(gauge: &'static Site, change: impl Fn(i64) -> i64) {
    if !gauge.is_off() {
        recorder::change_gauge(gauge, change);
    }
}

/// Zero if the timing is not recorded.
#[inline(always)]
pub fn start_timer(timer: &'static Site) -> u64 {
    if timer.is_off() { 0 } else { recorder::start_timer(timer) }
}

#[inline(always)]
pub fn stop_timer(timer: &'static Site, started: u64) {
    if started != 0 {
        recorder::stop_timer(timer, started);
    }
}

/// Gives the id, name, file and line of this thread's recorded open calls, outermost first. Safe in a signal handler.
pub fn each_open_call(mut visit: impl FnMut(u32, &str, &str, u32)) {
    recorder::inspect(|recorder| {
        recorder.open_probes().for_each(|probe| visit(probe.id, probe.name, probe.site.file(), probe.site.line));
    });
}

/// Whether a run has started. Like a probe, this starts one if the variables ask for it.
pub fn is_recording() -> bool {
    control::with(|state| state.session()).flatten().is_some()
}

/// The figures so far, also after the run has finished.
pub fn process() -> Option<Process> {
    let session = control::with(|state| state.session())??;
    recorder::suspended(|| Process::parse(&session.image(&|_, _| true), Liveness::certain(State::Running)).ok())
}

/// Runs `work` with this thread's probes off, so that what it allocates is not charged to the program.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    recorder::suspended(work)
}

/// Keeps this code loaded, for the sake of handlers.
pub fn pin_library() {
    sys::pin_library();
}

/// One line on stderr. Safe in a signal handler.
pub fn warn(message: fmt::Arguments) {
    sys::warn(message);
}

/// Bytes on stderr, in one write if the system allows. Safe in a signal handler.
pub fn write_stderr(bytes: &[u8]) {
    sys::write_stderr(bytes);
}

/// Whether this runs on a signal stack that has less than so many bytes left.
pub fn signal_stack_lacks(bytes: usize) -> bool {
    sys::signal_stack_lacks(bytes)
}
