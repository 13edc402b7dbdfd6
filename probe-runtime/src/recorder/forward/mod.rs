//! Other profilers, to which calls are mirrored.
//!
//! A back end is one file with a `load` function, and a line in [`KNOWN`]. It makes a [`Target`] of each probe, once
//! for the process. Back ends are foreign code, so none is called under the state's lock, and no thread waits here for
//! another that is inside one: threads that come first together each do the work, and one result is kept.

mod nvtx;
mod ranges;
#[allow(unsafe_code)]
mod roctx;
#[allow(unsafe_code)]
mod scorep;
mod spam;

use std::ffi::CStr;
use std::fmt;
use std::sync::OnceLock;

use probe_format::Kind;
use probe_format::characters::trim;

pub use spam::{History, SpamRule};

use crate::catalog::Probe;
use crate::memory::Arena;
use crate::sys::{self, keeping_errno, warn};
use ranges::Ranges;

const KNOWN: &[(&str, Load)] = &[("nvtx", nvtx::load), ("roctx", roctx::load), ("scorep", scorep::load)];

/// The error says why the back end is absent, and how to get it.
type Load = fn(&Arena) -> Result<Option<&'static dyn BackEnd>, &'static str>;
/// One for each of [`KNOWN`].
type Each<T> = [T; KNOWN.len()];

trait BackEnd: Sync {
    /// `None` if the back end refuses the probe, or there is no memory.
    fn register(&'static self, label: &Label, arena: &Arena) -> Option<&'static dyn Target>;

    /// Ends a range that [`Target::start`] began, on any thread.
    fn stop(&self, _range: u64) {}
}

/// A probe as one back end knows it.
trait Target: Sync {
    fn push(&self);

    fn pop(&self);

    fn mark(&self) {}

    /// Begins a range that need not nest, if the back end has those.
    fn start(&self) -> Option<u64> {
        None
    }
}

struct Label {
    name: &'static CStr,
    file: &'static CStr,
    line: u32,
    kind: Kind,
}

/// The back ends that `PROBE_FORWARD` names.
#[derive(Clone, Copy)]
pub struct Wanted(Each<bool>);

impl Wanted {
    pub const NONE: Self = Self([false; _]);

    pub fn parse(list: &str) -> Option<Self> {
        let mut wanted = Self::NONE;
        for word in list.split(',').map(trim).filter(|word| !word.is_empty()) {
            wanted.0[KNOWN.iter().position(|(name, _)| name.eq_ignore_ascii_case(word))?] = true;
        }
        Some(wanted)
    }

    pub fn is_any(self) -> bool {
        self.0.contains(&true)
    }
}

/// What [`Wanted::parse`] takes.
pub struct Accepted;

impl fmt::Display for Accepted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("`none`, or any of")?;
        KNOWN.iter().try_for_each(|(name, _)| write!(out, " `{name}`,"))?;
        out.write_str(" with commas between")
    }
}

/// The back ends that were wanted and found: at least one.
pub struct BackEnds {
    each: Each<Option<&'static dyn BackEnd>>,
    ranges: Ranges,
}

static LOADED: OnceLock<Option<BackEnds>> = OnceLock::new();

/// Looks for the back ends, the first time. Callers have their probes off, and do not hold the lock.
///
/// In a signal handler it does not look yet, since the signal may have interrupted the loader or `malloc`.
pub fn load(wanted: Wanted) -> Option<&'static BackEnds> {
    if wanted.is_any() && LOADED.get().is_none() && !sys::is_in_signal_handler() {
        let arena = Arena::new();
        let results: Each<_> =
            std::array::from_fn(|at| if wanted.0[at] { keeping_errno(|| KNOWN[at].1(&arena)) } else { Ok(None) });
        let each = results.map(|result| result.ok().flatten());
        let found = each.iter().any(Option::is_some).then(|| Some(BackEnds { each, ranges: Ranges::new(&arena)? }));
        if LOADED.set(found.flatten()).is_ok() {
            for (advice, (name, _)) in
                results.iter().zip(KNOWN).filter_map(|(result, known)| Some((result.err()?, known)))
            {
                warn(format_args!("nothing is forwarded to {name}: {advice}"));
            }
        }
    }
    loaded()
}

pub fn loaded() -> Option<&'static BackEnds> {
    LOADED.get()?.as_ref()
}

impl BackEnds {
    pub fn targets(&self, probe: &'static Probe, arena: &Arena) -> Option<&'static Targets> {
        if let Some(targets) = probe.targets.get() {
            return targets.downcast_ref();
        }
        let (name, file) = (c_text(probe.name, arena)?, c_text(probe.site.file(), arena)?);
        let label = Label { name, file, line: probe.site.line, kind: probe.kind() };
        let targets = keeping_errno(|| self.each.map(|back_end| back_end?.register(&label, arena)));
        let targets = arena.keep(Targets(targets))?;
        probe.targets.get_or_init(|| targets).downcast_ref()
    }

    /// Begins the ranges of a detached interval. Returns whether any began, or `None` if too many are open.
    pub fn start(&self, key: u64, targets: &Targets) -> Option<bool> {
        self.ranges.open(key, || keeping_errno(|| targets.0.map(|target| target?.start())))
    }

    /// Ends the ranges of a detached interval, if it has any.
    pub fn stop(&self, key: u64) {
        self.ranges.close(key).into_iter().for_each(|ids| self.stop_each(ids));
    }

    pub fn stop_all(&self) {
        self.ranges.close_all().for_each(|ids| self.stop_each(ids));
    }

    /// In a forked child, where the open ranges are the parent's to end.
    pub fn forget_ranges(&self) {
        self.ranges.close_all().for_each(drop);
    }

    fn stop_each(&self, ids: Each<Option<u64>>) {
        let begun = self.each.into_iter().zip(ids).filter_map(|(back_end, id)| back_end.zip(id));
        keeping_errno(|| begun.for_each(|(back_end, id)| back_end.stop(id)));
    }
}

/// A probe as all back ends know it.
pub struct Targets(Each<Option<&'static dyn Target>>);

impl Targets {
    pub fn push(&self) {
        keeping_errno(|| self.0.iter().flatten().for_each(|target| target.push()));
    }

    pub fn pop(&self) {
        keeping_errno(|| self.0.iter().flatten().rev().for_each(|target| target.pop()));
    }

    pub fn mark(&self) {
        keeping_errno(|| self.0.iter().flatten().for_each(|target| target.mark()));
    }
}

/// A zero byte would end the text early, so it is spelt `\0`.
fn c_text(text: &str, arena: &Arena) -> Option<&'static CStr> {
    let spelt = text.as_bytes().iter().flat_map(|byte| if *byte == 0 { br"\0" } else { std::slice::from_ref(byte) });
    CStr::from_bytes_with_nul(arena.collect(spelt.copied(), 1)?).ok()
}
