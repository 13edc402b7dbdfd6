//! The spans that have been entered and not closed, by their ids. The registry has room for such data too, but that
//! takes several times as long.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use probe::host::{Entry, SpanCall, SpanSite};
use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARDS: usize = 256;

thread_local! {
    /// The span that this thread has made last, unless it has entered one since.
    static LATEST: Cell<Option<(u64, SpanSite)>> = const { Cell::new(None) };
}

struct Span {
    call: SpanCall,
    /// The entry that has not ended, with its thread.
    entry: Option<(usize, Entry)>,
    /// The same for earlier ones, since a span may be entered inside itself or on several threads at once.
    earlier_entries: Vec<(usize, Entry)>,
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<FxHashMap<u64, Span>>);

pub struct Spans(Box<[Shard]>);

impl Default for Spans {
    fn default() -> Self {
        Self((0..SHARDS).map(|_| Shard::default()).collect())
    }
}

/// An address that no other living thread has. Unlike `thread::current`, it is there at any time in a thread's life.
fn this_thread() -> usize {
    LATEST.with(|own| std::ptr::from_ref(own).addr())
}

impl Spans {
    fn shard(&self, id: u64) -> MutexGuard<'_, FxHashMap<u64, Span>> {
        // The registry reuses an id with other high bits. Without those, a thread keeps to the shards in its cache.
        let hash = FxBuildHasher.hash_one(id & (u64::MAX >> 16));
        self.0[hash as usize % SHARDS].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `site` is asked at the first entry.
    pub fn enter(&self, id: u64, site: impl Fn() -> Option<SpanSite>) {
        let enter = |span: &mut Span| {
            span.earlier_entries.extend(span.entry.take());
            span.entry = Some((this_thread(), span.call.enter()));
        };
        let new = |site| Span { call: SpanCall::new(site), entry: None, earlier_entries: Vec::new() };
        // Most spans are entered right after they were made.
        let site = match LATEST.take().filter(|&(latest, _)| latest == id) {
            Some((_, site)) => Some(site),
            None if self.shard(id).get_mut(&id).map(enter).is_some() => return,
            // Outside the lock, since the registry may close a span here.
            None => site(),
        };
        site.inspect(|&site| enter(self.shard(id).entry(id).or_insert_with(|| new(site))));
    }

    pub fn note_new(id: u64, site: Option<SpanSite>) {
        LATEST.set(site.map(|site| (id, site)));
    }

    pub fn exit(&self, id: u64) {
        if let Some(Span { call, entry, earlier_entries }) = self.shard(id).get_mut(&id) {
            let is_ours = |&(thread, _): &(usize, Entry)| thread == this_thread();
            let earlier = || Some(earlier_entries.remove(earlier_entries.iter().rposition(is_ours)?));
            entry.take_if(|entry| is_ours(entry)).or_else(earlier).inspect(|&(_, entry)| call.exit(entry));
        }
    }

    pub fn close(&self, id: u64) {
        let span = self.shard(id).remove(&id);
        span.into_iter().for_each(|span| span.call.close());
    }
}
