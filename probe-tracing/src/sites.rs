//! A region for each place in the source that makes spans.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use probe::host::{Description, SpanSite};
use rustc_hash::{FxBuildHasher, FxHashMap};
use tracing_core::callsite::Identifier;
use tracing_core::{Level, Metadata};

type Sites = FxHashMap<Identifier, SpanSite>;

static ALL: Mutex<Sites> = Mutex::new(Sites::with_hasher(FxBuildHasher));

thread_local! {
    /// Those that this thread has met, so that it needs no lock for them.
    static MET: RefCell<Sites> = const { RefCell::new(Sites::with_hasher(FxBuildHasher)) };
}

/// `None` for an event, and while the region is off.
#[inline]
pub fn recorded(metadata: &Metadata<'_>) -> Option<SpanSite> {
    metadata.is_span().then_some(())?;
    let met = MET.try_with(|met| met.try_borrow().ok()?.get(&metadata.callsite()).copied());
    met.ok().flatten().or_else(|| meet(metadata)).filter(|site| site.is_on())
}

#[cold]
fn meet(metadata: &Metadata<'_>) -> Option<SpanSite> {
    let (all, callsite) = (|| ALL.lock().unwrap_or_else(PoisonError::into_inner), metadata.callsite());
    let known = all().get(&callsite).copied();
    // Outside the lock, since the first probe starts the run. Two that are made at once share their row.
    let site =
        known.or_else(|| SpanSite::new(metadata.module_path().unwrap_or(metadata.target()), describe(metadata)))?;
    probe::host::unrecorded(|| {
        all().insert(callsite.clone(), site);
        let _ = MET.try_with(|met| met.try_borrow_mut().map(|mut met| met.insert(callsite, site)));
    });
    Some(site)
}

fn describe<'a>(metadata: &Metadata<'a>) -> Description<'a> {
    let finer_than =
        [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG].iter().filter(|&level| metadata.level() > level);
    Description {
        cpp_path: None,
        name: metadata.name(),
        level: finer_than.count() as u8,
        category: "tracing",
        file: metadata.file().unwrap_or_default(),
        line: metadata.line().unwrap_or(0),
    }
}
