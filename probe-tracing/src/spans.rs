//! The spans that are open, by their ids. The registry has room for such data too, but that takes several times as long.

use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use probe::host::{Entry, SpanCall, SpanSite};
use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARDS: usize = 256;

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
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl Spans {
    fn shard(&self, id: u64) -> MutexGuard<'_, FxHashMap<u64, Span>> {
        // The table inside goes by the hash's lowest and highest bits.
        self.0[(FxBuildHasher.hash_one(id) >> 32) as usize % SHARDS].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, id: u64, site: SpanSite) {
        self.shard(id).insert(id, Span { call: SpanCall::new(site), entry: None, earlier_entries: Vec::new() });
    }

    pub fn enter(&self, id: u64) {
        if let Some(span) = self.shard(id).get_mut(&id) {
            span.earlier_entries.extend(span.entry.take());
            span.entry = Some((this_thread(), span.call.enter()));
        }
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
